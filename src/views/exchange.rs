//! What a call was asked and what it answered, with secrets masked, and the facts about it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value};

use super::metrics::Figures;
use super::reading::Reading;
use super::standing::Standing;
use super::text::output_text;
use crate::model::{Call, CallKind, format};
use crate::runtime::agent::{page_path, stream_path};
use crate::store::{Part, Run, Store};

const STDERR_TAIL_BYTES: u64 = 6000;

#[derive(Debug, Default)]
pub struct Exchange {
    pub request: Value,
    pub result: Value,
    /// The end of it.
    pub stderr: String,
}

impl Exchange {
    pub fn load(store: &Store, run: &Run, call: &Call) -> Result<Self> {
        let result = match store.call_value(run, call.id, Part::ShownResult)? {
            None => store.call_value(run, call.id, Part::Result)?,
            masked => masked,
        };
        let stderr = page(call)
            .map(|page| tail(&stream_path(&run.dir.join(page), "stderr"), STDERR_TAIL_BYTES));
        Ok(Self {
            request: store.call_value(run, call.id, Part::Request)?.unwrap_or_default(),
            result: result.unwrap_or_default(),
            // A stream on which nothing was written has no file.
            stderr: stderr.and_then(Result::ok).unwrap_or_default(),
        })
    }

    /// An agent's prompt, a command, or the whole request of another kind of call.
    pub fn prompt(&self) -> String {
        let text = self.request.get("prompt").or(self.request.get("command"));
        text_of(text.unwrap_or(&self.request))
    }

    /// An agent's answer, what a command printed, or the whole result of another kind of call.
    pub fn output(&self) -> String {
        let stream = |name: &str| self.result[name].as_str().map(str::trim_end);
        match (self.result.get("output"), stream("stdout"), stream("stderr")) {
            (Some(answer), ..) => text_of(answer),
            (None, Some(stdout), Some("")) => stdout.to_owned(),
            (None, Some(stdout), Some(stderr)) => {
                format!("{stdout}\n[stderr]\n{stderr}").trim_start_matches('\n').to_owned()
            }
            _ => text_of(&self.result),
        }
    }

    /// How a command ended, or else how it stands.
    pub fn ending(&self, standing: Standing) -> String {
        match self.result["code"].as_i64() {
            _ if self.result["killed"] == true => "killed".to_owned(),
            Some(code) => format!("exit {code}"),
            None => standing.to_string(),
        }
    }

    /// The value that a schema asked for.
    pub fn data(&self) -> Option<&Value> {
        self.result.get("data").filter(|data| !data.is_null())
    }

    /// Short labels: what is unusual about the call, then how it was set up.
    pub fn chips(&self, call: &Call) -> Vec<String> {
        let mut chips = Vec::new();
        let is_set = |name: &str| self.result[name] == true;
        let flags =
            [("outputEmpty", "empty"), ("outputTruncated", "truncated"), ("timedOut", "timed out")];
        chips.extend(
            flags.iter().filter(|(name, _)| is_set(name)).map(|(_, chip)| (*chip).to_owned()),
        );
        chips.extend((self.result["schemaOk"] == false).then(|| "invalid answer".to_owned()));
        let prompt = self.request["prompt"].as_str();
        chips.extend(prompt.map(|prompt| format!("prompt {}", format::bytes(prompt.len() as u64))));
        chips.extend(setup_chips(call));
        chips
    }
}

fn text_of(value: &Value) -> String {
    if value.is_null() { String::new() } else { output_text(value) }
}

/// An agent's page, from the run's directory.
pub fn page(call: &Call) -> Option<PathBuf> {
    let (Some(agent), Some(_)) = (&call.agent, call.started_at) else { return None };
    Some(page_path(Path::new(""), agent.id, agent.first_label.as_ref().unwrap_or(&call.label)))
}

/// An agent's turns, tool calls and results so far: the last `room` bytes of them.
pub fn transcript(run: &Run, call: &Call, room: usize) -> String {
    let Some(page) = page(call) else { return String::new() };
    let (path, room) = (run.dir.join(page), room as u64);
    let text = tail(&path, room).unwrap_or_default();
    if path.metadata().is_ok_and(|file| file.len() > room) {
        let whole_lines = text.split_once('\n').map_or("", |(_, rest)| rest);
        return format!("[the start is in {}]\n{whole_lines}", path.display());
    }
    text
}

/// The last `room` bytes, which is where a command says how it went.
pub fn end(text: &str, room: usize) -> String {
    match text.ceil_char_boundary(text.len().saturating_sub(room)) {
        0 => text.to_owned(),
        start => format!("…{}", &text[start..]),
    }
}

fn tail(path: &Path, room: u64) -> io::Result<String> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(room)))?;
    let mut bytes = Vec::new();
    file.take(room).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The start of a file, and whether that is all of it. A binary file is only described.
pub fn preview(path: &Path, limit: usize) -> io::Result<(String, bool)> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut bytes = Vec::new();
    file.take(limit as u64).read_to_end(&mut bytes)?;
    if bytes.contains(&0) {
        return Ok((format!("(a binary file of {})", format::bytes(size)), true));
    }
    Ok((String::from_utf8_lossy(&bytes).into_owned(), size <= limit as u64))
}

pub fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

/// The effort, and how many tools, skills, extensions and keys it was given.
pub fn setup_chips(call: &Call) -> Vec<String> {
    let Some(agent) = &call.agent else { return Vec::new() };
    let configuration: Value = agent.configuration.parse();
    let counted =
        |noun: &str| Some(format::count(configuration[format!("{noun}s")].as_array()?.len(), noun));
    let counts = ["tool", "skill", "extension", "key"].into_iter().filter_map(counted);
    let schema = (configuration["schema"] == true).then(|| "schema".to_owned());
    agent
        .effort
        .iter()
        .map(|effort| format!("{effort} effort"))
        .chain(schema)
        .chain(counts)
        .collect()
}

pub type Fields = Vec<(String, String)>;

pub fn present<const N: usize>(fields: [(&str, Option<String>); N]) -> Fields {
    fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

/// Where the call stands in its run.
pub fn facts(reading: &Reading, call: &Call, now: i64) -> Fields {
    let agent = call.agent.as_deref();
    let script = call.workflow.as_deref().unwrap_or(&reading.run.workflow);
    let queued = call.started_at.and_then(|start| u64::try_from(start - call.created_at).ok());
    present([
        ("State", Some(reading.standing(call).to_string())),
        ("Kind", (call.kind != CallKind::Agent).then(|| call.kind.to_string())),
        ("Phase", call.phase.clone()),
        (
            "Position",
            agent.and_then(|agent| agent.batch).map(|(place, size)| format!("{place} of {size}")),
        ),
        ("Called at", call.line.map(|line| format!("{script}, line {line}"))),
        ("Time", reading.elapsed_ms(call, now).map(format::duration)),
        ("Queued for", queued.filter(|ms| *ms >= 1000).map(format::duration)),
        ("Exit code", agent.and_then(|agent| agent.exit_code).map(|code| code.to_string())),
        ("Attempt", (reading.run.attempt > 1).then(|| call.attempt.to_string())),
        ("Ran again", call.rerun_reason.clone()),
        ("Worker", agent.and_then(|agent| agent.worker.clone())),
        ("Worktree", agent.and_then(|agent| agent.worktree.clone())),
        ("File", page(call).map(|page| page.display().to_string())),
    ])
}

/// The model, and what it could reach.
pub fn configuration(call: &Call) -> Fields {
    let Some(agent) = &call.agent else { return Fields::new() };
    let mut fields = present([
        ("backend", agent.backend.clone()),
        ("model", agent.model.clone()),
        ("effort", agent.effort.clone()),
    ]);
    for (name, value) in &agent.configuration.parse::<Map<_, _>>() {
        let text = match value {
            Value::Array(items) if items.is_empty() => "none".to_owned(),
            Value::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join(", "),
            other => text_of(other),
        };
        if !["backend", "model", "thinking"].contains(&name.as_str()) {
            fields.push((name.clone(), text));
        }
    }
    fields
}

pub fn usage(call: &Call) -> Fields {
    let usage = call.agent.as_ref().map(|agent| agent.usage).filter(|usage| usage.tokens() > 0);
    usage.map(|usage| Figures::from(usage).fields()).unwrap_or_default()
}
