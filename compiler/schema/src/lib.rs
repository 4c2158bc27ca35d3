//! What counts as a JSON Schema, for a script's check and for its agents' answers alike.
//!
//! This is a crate of its own because the library's code is generic. In a crate that is built for
//! speed, such as the compiler, all of that code would be built a second time.

use jsonschema::Draft;
pub use jsonschema::error::ValidationErrorKind;
pub use jsonschema::{ValidationError, Validator};
use rustc_hash::FxHashSet;
use serde_json::Value;

pub const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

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

/// Whether a schema has only the most common keywords, each in its simplest form.
pub fn is_plainly_valid(schema: &Value) -> bool {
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
