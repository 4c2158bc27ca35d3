//! The input, as the script's `meta.input` reads it.

use serde_json::Value;

use super::Plan;

impl Plan {
    /// Leaves out each key that is `null` where its schema wants something else. Models and
    /// templates write that for an option that they do not set.
    pub fn drop_null_options(&self, input: &mut Value) {
        let (Some(meta), Some(fields)) = (&self.meta, input.as_object_mut()) else { return };
        let schemas = &meta["input"]["properties"];
        fields.retain(|name, value| !value.is_null() || takes_null(&schemas[name]));
    }
}

fn takes_null(schema: &Value) -> bool {
    let fits_type = match &schema["type"] {
        Value::String(name) => name == "null",
        Value::Array(names) => names.contains(&"null".into()),
        _ => true,
    };
    let choices = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
    fits_type
        && schema["enum"].as_array().is_none_or(|values| values.contains(&Value::Null))
        && choices.is_none_or(|choices| choices.iter().any(takes_null))
}
