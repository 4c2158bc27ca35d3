//! JSON Schemas that are written in the source.

use std::cell::Cell;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, ValidationError, Validator};
use moonflow_graphs::plan::Expr;
use moonflow_graphs::primitives::restrictions::Refusal;
use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::diagnostic::{Code, Finding};
use crate::literal::{Gaps, Literals};
use moonflow_graphs::spelling::suggest;

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/// Reads a schema as Pi's TypeBox does: formats count, and a list under `items` is a tuple.
pub fn validator(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    let options = || jsonschema::options().should_validate_formats(true);
    options().build(schema).or_else(|error| {
        if error.instance().is_array() && error.instance_path().as_str().ends_with("/items") {
            options().with_draft(Draft::Draft7).build(schema)
        } else {
            Err(error)
        }
    })
}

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

/// Whether a schema has only the most common keywords, each in its simplest form.
fn is_plainly_valid(schema: &Value) -> bool {
    let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
    let are_distinct = |all: &[Value]| all.iter().collect::<FxHashSet<_>>().len() == all.len();
    let is_valid = |(keyword, value): (&String, &Value)| match (keyword.as_str(), value) {
        ("type", Value::Array(all)) => {
            !all.is_empty() && all.iter().all(is_type) && are_distinct(all)
        }
        ("type", name) => is_type(name),
        ("required" | "enum", Value::Array(all)) => {
            all.iter().all(Value::is_string) && are_distinct(all)
        }
        ("properties", Value::Object(all)) => all.values().all(is_plainly_valid),
        ("anyOf", Value::Array(all)) => !all.is_empty() && all.iter().all(is_plainly_valid),
        ("items" | "additionalProperties", inner) => is_plainly_valid(inner),
        ("minItems" | "maxItems" | "minLength" | "maxLength", count) => count.is_u64(),
        ("minimum" | "maximum", Value::Number(_)) | ("description" | "title", Value::String(_)) => {
            true
        }
        (keyword, _) => keyword == "default",
    };
    schema.is_boolean() || schema.as_object().is_some_and(|all| all.iter().all(is_valid))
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Mostly common keywords, with values that are right for some and wrong for others.
    fn random_schema(random: &mut fastrand::Rng, depth: u32) -> Value {
        let keywords = "type required enum properties anyOf items additionalProperties minItems \
            maxItems minLength maxLength minimum maximum description title default pattern $ref";
        let keywords: Vec<_> = keywords.split(' ').collect();
        let leaves = json!([
            "string", "text", "(", 0, 3, -1, 1.5, u64::MAX, true, null, [], {}, [1], ["a", "b"],
            ["a", "a"], ["string", "null"], ["null", "null"], { "$ref": "#/none" }, { "$id": 1 }
        ]);
        let entry = |_| {
            let value = match random.u32(..if depth == 0 { 1 } else { 4 }) {
                0 => leaves[random.usize(..19)].clone(),
                1 => random_schema(random, depth - 1),
                2 => json!([random_schema(random, depth - 1)]),
                _ => json!({ "name": random_schema(random, depth - 1) }),
            };
            (keywords[random.usize(..keywords.len())], value)
        };
        (0..=depth % 2).map(entry).collect()
    }

    #[test]
    fn the_library_accepts_every_plainly_valid_schema() {
        let mut random = fastrand::Rng::with_seed(1);
        let schemas = (0..20_000).map(|round| random_schema(&mut random, round % 3));
        let plain: Vec<_> = schemas.filter(is_plainly_valid).collect();
        assert!(plain.len() > 1000);
        for schema in plain {
            assert!(validator(&schema).is_ok(), "{schema}");
        }
    }
}
