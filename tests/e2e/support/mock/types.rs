//! Checks requests with the makers' published types, which `.ci/provider-types` installs and names.

use std::collections::HashMap;
use std::sync::LazyLock;

use jsonschema::Validator;
use serde_json::Value;

use super::{Protocol, Request};

static TYPES: LazyLock<Option<HashMap<String, Validator>>> = LazyLock::new(|| {
    let file = std::fs::read(std::env::var_os("MOCK_REQUEST_TYPES")?).unwrap();
    let schemas: HashMap<String, Value> = serde_json::from_slice(&file).unwrap();
    let compile = |(name, schema)| (name, jsonschema::validator_for(&schema).unwrap());
    Some(schemas.into_iter().map(compile).collect())
});

pub fn objection(request: &Request) -> Option<String> {
    // These are served by OpenRouter and DeepSeek, which add fields and publish no such types.
    let model = request.model();
    if request.protocol == Protocol::Chat
        && (model.starts_with("anthropic/") || model.contains("deepseek"))
    {
        return None;
    }
    let validator = &TYPES.as_ref()?[&format!("{:?}", request.protocol)];
    let error = validator.validate(&request.body).err()?;
    Some(format!("not of the published type, at {}: {}", error.instance_path(), error.masked()))
}
