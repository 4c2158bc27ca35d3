//! Qwen Code's log of its requests, which is a file for each.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Ending, Records};
use crate::agents::program::{list, parse, text, words};
use crate::process::Launch;

/// How it starts the messages with which it has the model go on after a cut.
const GO_ON: [&str; 2] = ["Output token limit hit.", "The connection dropped mid-response."];

pub fn keep_in(place: &Path, launch: &mut Launch) {
    launch.arguments.extend([
        "--openai-logging".into(),
        "--openai-logging-dir".into(),
        place.into(),
    ]);
}

pub fn ending(records: &Records) -> Result<Ending> {
    let folder = Records::of_worker(&records.folder, records.worker);
    let entries = folder.read_dir().context("Qwen Code logged no request")?;
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    // Their names start with the time.
    files.sort_unstable();
    // Subagents and its own chores have other ids.
    let own = format!("{}########", records.session);
    let last = files
        .iter()
        .rev()
        .filter_map(|file| parse(&fs::read_to_string(file).ok()?))
        .find(|entry| text(&entry["context"]["promptId"]).starts_with(&own))
        .context("Qwen Code logged no request of the session")?;
    // Each holds the whole conversation.
    files.iter().for_each(|file| drop(fs::remove_file(file)));
    let choice = &last["response"]["choices"][0];
    // A turn that calls a tool is not the last, so the last one's record is missing.
    let reason = choice["finish_reason"].as_str().filter(|reason| *reason != "tool_calls");
    let Some(reason) = reason else { return Ok(Ending::cut()) };
    let answer =
        earlier_pieces(list(&last["request"]["messages"])) + text(&choice["message"]["content"]);
    Ok(Ending::Answer(answer).if_whole(reason))
}

fn earlier_pieces(mut messages: &[Value]) -> String {
    let mut pieces = String::new();
    while let [before @ .., piece, request] = messages
        && request["role"] == "user"
        && piece["role"] == "assistant"
        && GO_ON.iter().any(|start| words(&request["content"]).starts_with(start))
    {
        pieces.insert_str(0, &words(&piece["content"]));
        messages = before;
    }
    pieces
}
