//! `graph`, and whether what it says of a workflow is true of its runs.

mod access;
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

/// The first `count` seeds, unless the variable `SEEDS` gives others.
fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(seeds) = std::env::var("SEEDS") else { return 0..count };
    let (first, end) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}
