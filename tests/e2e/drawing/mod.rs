//! `graph`, and whether what it says of a workflow is true of its runs.

mod command;
mod generator;
mod real_tools;
mod truth;

use crate::support::Sandbox;

/// The name and sample input of each built-in workflow.
fn scaffolds() -> Vec<(String, String)> {
    let patterns = Sandbox::bare().moonflow(&["patterns", "--json"]).exits(0).json();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let all: Vec<_> = patterns
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (text(&it["key"]), text(&it["inputHint"])))
        .collect();
    assert_eq!(all.len(), 26);
    all
}
