//! The record of launches, which also lets one launch count those before it.

use std::fs::File;
use std::io::{Seek, Write};

use serde_json::{Value, json};

const NAME: &str = "stand-in.jsonl";

/// Gives the length of the log up to and with this launch.
pub fn record(prompt: &str, arguments: &[String]) -> usize {
    let entry = json!({
        "pid": std::process::id(),
        "prompt": prompt,
        "args": arguments,
        "cwd": std::env::current_dir().unwrap(),
        "depth": std::env::var("PI_DYNAMIC_WORKFLOWS_DEPTH").ok(),
    });
    let mut file = File::options().create(true).append(true).open(crate::home_file(NAME)).unwrap();
    file.write_all(format!("{entry}\n").as_bytes()).unwrap();
    file.stream_position().unwrap().try_into().unwrap()
}

pub fn prompts(length: usize) -> Vec<String> {
    let log = std::fs::read(crate::home_file(NAME)).unwrap();
    let entries = serde_json::Deserializer::from_slice(&log[..length]).into_iter::<Value>();
    entries.map(|entry| entry.unwrap()["prompt"].as_str().unwrap().into()).collect()
}
