//! Plays the adapter's part, so that the Rust half is tested without Node.

use serde_json::{Value, json};

use super::lines::Lines;
use crate::support::Sandbox;

pub fn open(sandbox: &Sandbox, mode: &str, request: Value) -> Lines {
    let mut program = sandbox.command(&["pi-request"]);
    if program.get_envs().all(|(name, _)| name != "MOONFLOW_PI_SESSION") {
        program.env("MOONFLOW_PI_SESSION", "{}");
    }
    let mut lines = Lines::start(program);
    let session =
        json!({ "id": "session-1", "mode": mode, "columns": (mode == "tui").then_some(60) });
    lines.send(json!({ "protocol": 3, "session": session, "request": request }));
    lines
}

pub fn command(line: &str) -> Value {
    let (name, text) = line.split_once(' ').unwrap_or((line, ""));
    json!({ "type": "command", "name": name.trim_start_matches('/'), "text": text })
}

/// The result or the error of a request.
#[track_caller]
pub fn ending(lines: &mut Lines) -> Result<Value, String> {
    let last = lines.until(|line| line["type"] == "done" || line["type"] == "failed");
    last["text"].as_str().map_or_else(|| Ok(last["value"].clone()), |text| Err(text.to_owned()))
}

#[track_caller]
pub fn ask(sandbox: &Sandbox, mode: &str, request: Value) -> Result<Value, String> {
    ending(&mut open(sandbox, mode, request))
}

/// What a slash command shows, or its error.
#[track_caller]
pub fn slash(sandbox: &Sandbox, mode: &str, line: &str) -> Result<String, String> {
    let mut lines = open(sandbox, mode, command(line));
    ending(&mut lines)?;
    Ok(lines.heard.iter().filter_map(|line| line["text"].as_str()).collect::<Vec<_>>().join("\n"))
}

/// Waits for a message of this kind, and replies to it.
#[track_caller]
pub fn reply(lines: &mut Lines, kind: &str, value: Value) -> Value {
    let message = lines.next_of(kind);
    lines.send(json!({ "type": "reply", "id": message["id"], "value": value }));
    message
}
