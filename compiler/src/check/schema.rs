//! JSON Schemas that are written in the source.

use std::cell::Cell;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use moonflow_graphs::plan::Expr;
use serde_json::Value;

use super::nearest::suggest;
use crate::diagnostic::{Code, Finding};
use crate::literal::{Gaps, Literals};

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/// Checks as much of a schema as is literal.
pub fn check<'p>(literals: &Literals<'p>, written: &'p Expr) -> Option<Finding> {
    let has_gaps = Cell::new(false);
    let schema = literals.json(written, &Gaps::Omit(&has_gaps)).ok().filter(|s| !s.is_null())?;
    let error = jsonschema::validator_for(&schema).err()?;
    // What a `$ref` names may be in a gap.
    let is_doubtful = has_gaps.get() && matches!(error.kind(), ValidationErrorKind::Referencing(_));
    (!is_doubtful).then(|| explain(literals, written, &error))
}

pub fn compile<'p>(
    literals: &Literals<'p>,
    written: &'p Expr,
    schema: &Value,
) -> Result<Validator, Finding> {
    jsonschema::validator_for(schema).map_err(|error| explain(literals, written, &error))
}

fn explain<'p>(literals: &Literals<'p>, written: &'p Expr, error: &ValidationError) -> Finding {
    let pointer = error.instance_path().to_string();
    let span = literals.part(written, &pointer).span;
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
    Code::InvalidSchema.at(span, format!("invalid schema: {problem}"), help)
}
