//! The actions on what a run changed in the project.

use anyhow::Result;
use serde_json::json;

use super::{Parameters, ToolResult};
use crate::hosts::Host;
use crate::model::format::{clip, count};
use crate::ops::undo::{self, Direction};
use crate::views::changes::Changes;
use crate::views::text::MAX_OUTPUT_CHARS;

pub fn diff(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let Host { project, store, .. } = host;
    let run = store.find(given.name())?;
    let changes = match given.agent {
        Some(number) => Changes::of_agent(project, store, &run, number)?,
        None => Changes::load(project, store, &run, None)?,
    };
    let text = format!(
        "{} changed.\n{}",
        count(changes.files().len(), "file"),
        clip(&changes.patch()?, MAX_OUTPUT_CHARS)
    );
    Ok(ToolResult::new(text, json!({ "runId": run.id, "files": Vec::from_iter(changes.files()) })))
}

pub fn undo(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let run = host.store.find(given.name())?;
    host.insist(&format!("Take the edits of run {} off the project's files?", run.id))?;
    let undone = undo::undo(&host.project, &host.store, &run, Direction::TakeOff)?;
    let details = json!({ "runId": run.id, "files": undone.files, "commits": undone.commits });
    Ok(ToolResult::new(undone.words(&run, Direction::TakeOff), details))
}
