//! Codex always asks for OpenAI's strict mode, which refuses most schemas that people write.

use serde_json::Value;

use crate::agents::program::list;

const KEYWORDS: [&str; 7] =
    ["type", "description", "enum", "items", "properties", "required", "additionalProperties"];
/// Strict mode also limits size and depth.
const LONGEST: usize = 4000;
const DEEPEST: u32 = 5;

/// Whether strict mode is sure to take the schema as it is.
pub fn is_strict(schema: &Value) -> bool {
    schema["type"] == "object" && schema.to_string().len() <= LONGEST && is_closed(schema, 0)
}

fn is_closed(schema: &Value, depth: u32) -> bool {
    let Some(members) = schema.as_object() else { return false };
    if depth > DEEPEST || !members.keys().all(|key| KEYWORDS.contains(&key.as_str())) {
        return false;
    }
    match (schema["type"].as_str(), schema["properties"].as_object()) {
        (Some("object"), Some(properties)) => {
            let required = list(&schema["required"]);
            schema["additionalProperties"] == false
                && required.len() == properties.len()
                && properties.iter().all(|(name, property)| {
                    required.iter().any(|it| it == name) && is_closed(property, depth + 1)
                })
        }
        (Some("array"), _) => is_closed(&schema["items"], depth + 1),
        (Some("object") | None, _) => false,
        (Some(_), _) => true,
    }
}
