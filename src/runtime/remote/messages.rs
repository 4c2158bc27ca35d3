//! What a run and a worker say to each other.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use moonflow_vm::Options;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Call, CallKind, Usage};

/// Stands for the project's folder, which is elsewhere on each machine.
const ROOT: &str = "\\u0000project\\u0000";

/// A call as the script made it. The worker works it out afresh, so that its own keys are used.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub kind: CallKind,
    /// A prompt or a command.
    pub text: String,
    pub options: Options,
    /// For `moonflow run`.
    pub flags: Vec<String>,
}

/// The edits are the difference between its parcel's files and their parent.
#[derive(Default, Serialize, Deserialize)]
pub struct Reply {
    pub worker: String,
    /// As the worker's own journal has it.
    pub call: Call,
    pub result: Option<Value>,
    /// Why the worker's own run stopped, if the call never ended.
    pub stopped_by: Option<String>,
    pub page: Option<String>,
    pub streams: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    pub worker: String,
    /// From 1. It grows when the task goes to another worker.
    pub try_number: u32,
    pub usage: Usage,
    pub tool: Option<String>,
}

pub const STREAMS: [&str; 3] = ["stdout", "stderr", "transcript"];

pub fn request_parcel(task: &str) -> String {
    format!("{task}/request")
}

pub fn encode(message: &impl Serialize, root: &Path) -> Result<String> {
    // A longer name that merely starts like the root is another folder's.
    let root = regex::Regex::new(&format!(r"{}([^\w.-]|\.\W)", regex::escape(&in_json(root)?)))?;
    Ok(root.replace_all(&serde_json::to_string(message)?, format!("{ROOT}${{1}}")).into_owned())
}

pub fn decode<T: DeserializeOwned>(message: &str, root: &Path) -> Result<T> {
    Ok(serde_json::from_str(&message.replace(ROOT, &in_json(root)?))?)
}

fn in_json(path: &Path) -> Result<String> {
    let quoted = serde_json::to_string(path)?;
    Ok(quoted[1..quoted.len() - 1].into())
}
