//! Makes a value that fits a JSON Schema.

use serde_json::{Value, json};

/// The last JSON object of the text that starts a line.
pub fn find(instructions: &str) -> Option<Value> {
    let starts = instructions.rmatch_indices("\n{").map(|(start, _)| &instructions[start..]);
    starts.chain([instructions]).find_map(|rest| {
        serde_json::Deserializer::from_str(rest)
            .into_iter::<Value>()
            .next()?
            .ok()
            .filter(Value::is_object)
    })
}

pub fn sample(schema: &Value, root: &Value, number: u64) -> Value {
    let referred = schema["$ref"].as_str().and_then(|path| root.pointer(&path[1..]));
    let alternative = ["anyOf", "oneOf", "allOf"].iter().find_map(|key| schema[key].get(0));
    if let Some(inner) = referred.or(alternative.filter(|_| schema["type"].is_null())) {
        return sample(inner, root, number);
    }
    if let Some(value) = schema.get("const").or(schema["enum"].get(0)) {
        return value.clone();
    }
    let bounded = |usual: u64, low: &str, high: &str| {
        usual.max(schema[low].as_u64().unwrap_or(0)).min(schema[high].as_u64().unwrap_or(u64::MAX))
    };
    match schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
        Some("string") => {
            let text = format!("text {number}");
            let length = bounded(text.len() as u64, "minLength", "maxLength") as usize;
            json!(format!("{text:x<length$.length$}"))
        }
        Some("integer" | "number") => json!(bounded(number, "minimum", "maximum")),
        Some("boolean") => json!(true),
        Some("null") => Value::Null,
        Some("array") => {
            let numbers = 1..=bounded(2, "minItems", "maxItems");
            numbers.map(|number| sample(&schema["items"], root, number)).collect()
        }
        _ => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            properties.map(|(name, schema)| (name.clone(), sample(schema, root, number))).collect()
        }
    }
}
