//! JSON Schemas that are written in the source.

use std::cell::Cell;

use moonflow_graphs::plan::Expr;
use moonflow_graphs::primitives::restrictions::Refusal;
use moonflow_schema::{
    TYPES, ValidationError, ValidationErrorKind, Validator, is_plainly_valid, validator,
};
use serde_json::Value;

use crate::diagnostic::{Code, Finding};
use crate::literal::{Gaps, Literals};
use moonflow_graphs::spelling::suggest;

/// Checks as much of a schema as is literal.
pub fn check<'p>(literals: &Literals<'p>, written: &'p Expr) -> Option<Finding> {
    let has_gaps = Cell::new(false);
    let schema = literals.json(written, &Gaps::Omit(&has_gaps)).ok().filter(|s| !s.is_null())?;
    let error = fault(&schema, has_gaps.get())?;
    Some(explain(literals, written, &error))
}

/// The same for a schema that has been worked out, of which some parts may be missing.
pub fn refusal(schema: &Value) -> Option<Refusal> {
    fault(schema, true).as_ref().map(describe)
}

fn fault(schema: &Value, has_gaps: bool) -> Option<ValidationError<'static>> {
    // The library's first use takes as long as all the rest of a usual check.
    if is_plainly_valid(schema) {
        return None;
    }
    let error = validator(schema).err()?;
    // What a `$ref` names may be in a gap.
    let is_doubtful = has_gaps && matches!(error.kind(), ValidationErrorKind::Referencing(_));
    (!is_doubtful).then_some(error)
}

pub fn compile<'p>(
    literals: &Literals<'p>,
    written: &'p Expr,
    schema: &Value,
) -> Result<Validator, Finding> {
    validator(schema).map_err(|error| explain(literals, written, &error))
}

fn explain<'p>(literals: &Literals<'p>, written: &'p Expr, error: &ValidationError) -> Finding {
    let span = literals.part(written, error.instance_path().as_str()).span;
    Code::InvalidSchema.refusing(span, describe(error))
}

fn describe(error: &ValidationError) -> Refusal {
    let pointer = error.instance_path().as_str();
    let keyword = pointer.rsplit('/').next().unwrap_or_default();
    let (problem, help) = match (keyword, error.instance().as_str()) {
        ("type", Some(name)) if !TYPES.contains(&name) => {
            (format!("`{name}` is not a type"), suggest(name, TYPES))
        }
        (_, Some(name)) if TYPES.contains(&name) => {
            ("a schema is an object".to_owned(), format!("write `{{ type: \"{name}\" }}`"))
        }
        ("required", _) => (
            error.to_string(),
            "list the required names beside `properties`: `required: [\"name\"]`".to_owned(),
        ),
        _ => (error.to_string(), "correct it to follow JSON Schema".to_owned()),
    };
    Refusal::new(format!("invalid schema: {problem}"), help)
}
