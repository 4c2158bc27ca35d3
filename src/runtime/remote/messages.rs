//! What a run and a worker say to each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use moonflow_vm::Options;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::files::courier::{Commit, Tree};
use crate::model::files::FilePath;
use crate::model::{Call, CallKind, Usage};
use crate::runtime::trace::Step;

/// Stands for the project's folder, which is elsewhere on each machine.
const ROOT: &str = "\\u0000project\\u0000";

/// What goes on the queue.
#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    /// Its parcel's.
    pub name: String,
    /// The parcel with the [`Request`]. Its parent is the snapshot of the files.
    pub request: Commit,
    /// The one that the run has checked out.
    pub branch: Option<String>,
    /// It must not go to a second worker.
    pub is_once: bool,
}

#[derive(Serialize, Deserialize)]
pub enum TaskEnd {
    /// With the parcel that holds the [`Reply`].
    Replied(Commit),
    /// The call stopped on its worker without a result.
    Halted(Halt, Box<Progress>),
    /// It was cancelled while no worker had it.
    Withdrawn,
    /// The queue has given it up, for this reason.
    Abandoned(String),
}

#[derive(Serialize, Deserialize)]
pub enum Halt {
    /// It may repeat an earlier call, and could not be made within the sandbox.
    NeedsConsent,
    Stopped(String),
}

/// A call as the script made it. The worker works it out afresh, so that its own keys are used.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub kind: CallKind,
    /// A prompt or a command.
    pub text: String,
    pub options: Options,
    /// It may repeat an earlier call, and must be confined.
    pub is_repeat: bool,
    /// For `moonflow run`.
    pub flags: Vec<String>,
}

impl Request {
    /// The project may be at a path as short as `/app`, which is also the end of other paths.
    pub fn encode(&self, root: &Path) -> Result<String> {
        encode(self, root, may_precede_a_path)
    }

    pub fn once(&self) -> Option<bool> {
        self.options.get("once").and_then(Value::as_bool)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    /// As it was at the end.
    pub progress: Progress,
    /// As the worker's own journal has it.
    pub call: Call,
    pub result: Option<Value>,
    /// The call's edits lead from these to the files of the reply's parcel.
    pub files_before: Tree,
    /// The untracked files that only its shell wrote.
    pub outputs: BTreeSet<FilePath>,
    /// The files that it put a secret in, in words. Its edits to them are not in the parcel.
    pub withheld: Option<String>,
    pub warning: Option<String>,
    pub page: Option<String>,
    pub streams: BTreeMap<String, String>,
    pub steps: Vec<Step>,
}

impl Reply {
    /// A worker's folder has a random name, so it is meant wherever it stands.
    pub fn encode(&self, root: &Path) -> Result<String> {
        encode(self, root, |_| true)
    }
}

/// Of one worker's try at a task.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub worker: String,
    /// From 1. It grows when the task goes to another worker.
    pub try_number: u32,
    pub usage: Usage,
    pub tool: Option<String>,
    pub has_run_shell: bool,
}

pub const STREAMS: [&str; 2] = ["stdout", "stderr"];

fn encode(message: &impl Serialize, root: &Path, may_precede: fn(&str) -> bool) -> Result<String> {
    // A longer name that merely starts like the root is another folder's.
    let root = regex::Regex::new(&format!(r"{}([^\w.-]|\.\W)", regex::escape(&in_json(root)?)))?;
    let json = serde_json::to_string(message)?;
    let rewrite = |found: &regex::Captures| {
        let start = found.get(0).map_or(0, |whole| whole.start());
        if may_precede(&json[..start]) { format!("{ROOT}{}", &found[1]) } else { found[0].into() }
    };
    Ok(root.replace_all(&json, rewrite).into_owned())
}

/// Whether a `/` after this JSON starts a path, and does not go on with one.
fn may_precede_a_path(json: &str) -> bool {
    // These may also close a part of a path, as in `"$DIR"/app` and `<root>/app`.
    let before = json.trim_end_matches(['"', '\'', '`', '\\', '>']);
    let is_separator =
        |it: char| " ([{<=:,;|&".contains(it) || !(it.is_ascii() || it.is_alphanumeric());
    before.ends_with(is_separator)
        || [r"\n", r"\r", r"\t", "file://"].iter().any(|lead| before.ends_with(lead))
        || json.ends_with(" 2>")
}

pub fn decode<T: DeserializeOwned>(message: &str, root: &Path) -> Result<T> {
    Ok(serde_json::from_str(&message.replace(ROOT, &in_json(root)?))?)
}

fn in_json(path: &Path) -> Result<String> {
    let quoted = serde_json::to_string(path)?;
    Ok(quoted[1..quoted.len() - 1].into())
}
