//! What an agent may do, given its options.

use serde_json::{Value, json};

use super::Touch;
use crate::primitives::restrictions::Options;
use crate::primitives::tools::{EDITING, ToolChoice};

/// The options that decide it, each with the value that allows the most. That value stands in for
/// one that cannot be read off the script.
pub fn widest() -> [(&'static str, Value); 6] {
    [
        ("tools", json!(["*"])),
        ("excludeTools", json!([])),
        ("extensions", json!(["*"])),
        ("includeExtensions", json!(true)),
        ("sandbox", json!("off")),
        ("network", json!(true)),
    ]
}

pub fn touches(options: &Options) -> Vec<Touch> {
    let option = |name: &str| options.get(name).unwrap_or(&Value::Null);
    let list = |name: &str| serde_json::from_value::<Vec<String>>(option(name).clone()).ok();
    let (listed, mut excluded) = (list("tools"), list("excludeTools").unwrap_or_default());
    let has_extensions =
        list("extensions").is_some_and(|it| !it.is_empty()) || option("includeExtensions") == true;
    let choice = ToolChoice { listed: listed.as_deref(), excluded: &excluded, has_extensions };
    let has_shell = choice.allows("bash");
    let uses_network = choice.allows("web_search")
        || choice.allows("web_fetch")
        || has_shell && option("network") != false;
    if option("sandbox") == "read-only" {
        excluded.extend(EDITING.into_iter().chain(["bash"]).map(String::from));
    }
    let unconfined = ToolChoice { listed: listed.as_deref(), excluded: &excluded, has_extensions };
    if !unconfined.is_read_only() {
        return vec![Touch::AgentTools];
    }
    let possible =
        [(true, Touch::Reads), (has_shell, Touch::Shell), (uses_network, Touch::Network)];
    possible.into_iter().filter_map(|(holds, touch)| holds.then_some(touch)).collect()
}
