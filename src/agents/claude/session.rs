//! A session as the file that `claude --resume` reads.

use std::io::{self, Write};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::agents::job::Job;
use crate::agents::program::list;

const SESSION_ID: &str = "00000000-0000-4000-8000-000000000000";

/// What the session keeps of one of Claude Code's events.
pub fn entry(event: &Value) -> Value {
    let keys = ["type", "uuid", "message", "supersedes", "compact_metadata"];
    keys.iter().filter_map(|key| Some((*key, event.get(key)?.clone()))).collect()
}

pub fn file_to_resume(job: &Job<'_>, entries: Vec<Value>) -> io::Result<Option<NamedTempFile>> {
    if entries.is_empty() {
        return Ok(None);
    }
    let mut file = NamedTempFile::with_suffix_in(".jsonl", job.run.scratch.folder()?)?;
    let now = jiff::Timestamp::now().to_string();
    let mut parent = Value::Null;
    for (index, entry) in in_context(entries).iter().enumerate() {
        let uuid = format!("00000000-0000-4000-8000-{:012x}", index + 1);
        let line = json!({
            "type": entry["type"],
            "message": entry["message"],
            "uuid": uuid,
            "parentUuid": parent,
            "sessionId": SESSION_ID,
            "timestamp": now,
        });
        file.write_all(format!("{line}\n").as_bytes())?;
        parent = uuid.into();
    }
    Ok(Some(file))
}

/// The messages that the model still sees: a compaction leaves its summary, and those it names.
fn in_context(entries: Vec<Value>) -> Vec<Value> {
    let mut messages: Vec<Value> = Vec::new();
    let mut entries = entries.into_iter();
    while let Some(entry) = entries.next() {
        if let Some(compaction) = entry.get("compact_metadata") {
            let kept = list(&compaction["preserved_messages"]["uuids"]);
            messages.retain(|message| kept.contains(&message["uuid"]));
            messages.splice(..0, entries.next());
        } else {
            if let Some(replaced) = entry["supersedes"].as_array() {
                messages.retain(|message| !replaced.contains(&message["uuid"]));
            }
            messages.push(entry);
        }
    }
    messages
}
