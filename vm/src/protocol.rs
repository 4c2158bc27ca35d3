//! What passes between the VM and its host.

use std::sync::Arc;

use moonflow_graphs::plan::{NodeId, Plan, Position};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The default for [`Setup::memory_limit`].
pub const MEMORY_LIMIT: usize = 1 << 30;

/// Everything that a script can learn of the world without asking.
pub struct Setup {
    /// Becomes `args`, `cwd`, `runId`, `runDir`, `limits` and `budget`.
    pub context: Context,
    /// Where `Date` starts, in milliseconds since 1970.
    pub started_at_ms: i64,
    pub time_zone: jiff::tz::TimeZone,
    /// Feeds `Math.random` and `crypto`.
    pub seed: u64,
    pub memory_limit: usize,
    /// Reads an agent's `stdout` or `stderr`, given its `artifactPath` and that name, when a script asks.
    pub read_stream: ReadStream,
    /// Whether these options of an agent come to `isolation: "worktree"`.
    pub is_isolated: IsIsolated,
}

pub type IsIsolated = Box<dyn Fn(&Options) -> bool + Send>;
pub type ReadStream = Box<dyn Fn(&str, &str) -> String + Send>;

#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    pub args: Value,
    pub cwd: String,
    pub run_id: String,
    pub run_dir: String,
    pub limits: Value,
    pub token_budget: Option<u64>,
}

/// What the script did between being woken and having to wait again.
#[derive(Debug, Default)]
pub struct Turn {
    pub events: Vec<Event>,
    /// Set once the script has ended. Its output is `None` for `undefined`.
    pub end: Option<Result<Option<Value>, Failure>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RequestId(pub u32);

/// Where in a plan something happened.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub struct Site {
    /// The [`Call::Workflow`] request that loaded the plan; `None` for the run's own.
    pub workflow: Option<RequestId>,
    pub node: Option<NodeId>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "event", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    Request(Request),
    /// The script no longer waits for this request, and nothing may be delivered for it.
    Cancel {
        id: RequestId,
    },
    Log {
        site: Site,
        message: String,
        details: Option<Value>,
    },
    Phase {
        site: Site,
        label: String,
    },
    Verdict {
        site: Site,
        passed: bool,
        reason: String,
    },
    /// An item of a combinator threw, and its slot became `null`. `cause` is the request whose
    /// error it was, if any.
    BranchFailed {
        site: Site,
        index: u32,
        failure: Failure,
        cause: Option<RequestId>,
    },
    /// The number of items that wait for a slot in their combinator has changed by this much.
    Backlog {
        change: i32,
    },
    /// This branch has won its race, so what failed in its rivals no longer matters.
    RaceWon {
        branch: String,
    },
    WorkflowEnded {
        id: RequestId,
        error: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Request {
    pub id: RequestId,
    pub site: Site,
    /// The branch that asks: a `/combinator.item` step for each level, so empty at the root.
    pub branch: String,
    /// The highest [`Delivery::epoch`] that the branch has been handed.
    pub epoch: u32,
    /// The branch's latest `phase()`.
    pub phase: Option<String>,
    pub call: Call,
}

pub type Options = Map<String, Value>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Call {
    /// Gives an AgentResult.
    Agent {
        prompt: String,
        options: Options,
        batch: Option<Batch>,
    },
    Ask {
        question: String,
        options: Options,
    },
    Bash {
        command: String,
        options: Options,
    },
    /// Gives [`Outcome::Workflow`]. `name` is a path when `is_path` is set.
    Workflow {
        name: String,
        is_path: bool,
        input: Value,
    },
    /// Gives [`Data`].
    ReadFile {
        path: String,
        as_text: bool,
    },
    WriteFile {
        path: String,
        data: Data,
    },
    AppendFile {
        path: String,
        data: Data,
    },
    ListFiles {
        dir: String,
        options: Options,
    },
    WriteArtifact {
        name: String,
        data: Data,
    },
    AppendArtifact {
        name: String,
        data: Data,
    },
    ListWorkflows,
    CheckWorkflow {
        source: String,
    },
    /// `name` is unique in the run, and the same in every attempt.
    Worktree {
        name: String,
        action: WorktreeAction,
    },
    Checkpoint {
        name: String,
        action: CheckpointAction,
    },
    /// Gives `{status, statusText, url, redirected, headers: [[name, value]], body: Data}`.
    Fetch {
        url: String,
        method: String,
        headers: Vec<(String, String)>,
        body: Option<Data>,
        once: Option<bool>,
    },
    /// `sleep` and the timers.
    Timer {
        ms: f64,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "camelCase")]
pub enum WorktreeAction {
    /// Gives `{path, branch}`, and the copy of `dir` under that name.
    Open {
        dir: Option<String>,
        setup: Option<String>,
        ignore: Vec<String>,
    },
    /// Gives text.
    Diff,
    /// Gives a MergeResult.
    Merge {
        keep: bool,
    },
    Discard,
    /// Discards it unless it has edits. Gives whether it is kept.
    Release,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "camelCase")]
pub enum CheckpointAction {
    Mark,
    /// Gives text.
    Diff,
    /// Gives a list of paths.
    Files,
    /// Gives `{files}`.
    Restore {
        files: Option<Vec<String>>,
    },
}

/// An agent's place in an `agents()` call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub id: u32,
    pub index: u32,
    pub total: u32,
    pub label: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Data {
    Text(String),
    Base64(String),
}

/// The answer to a request.
#[derive(Debug, Clone)]
pub struct Delivery {
    pub id: RequestId,
    pub outcome: Outcome,
    /// The attempt that produced it. A branch that has seen it cannot trust older records blindly.
    pub epoch: u32,
    /// `Date` moves here, unless it is already later.
    pub time_ms: i64,
    /// Added to `budget.spent()`.
    pub tokens: u64,
}

#[derive(Debug, Clone)]
pub enum Outcome {
    Value(Value),
    /// Rejects with a plain `Error`.
    Error(String),
    Workflow(Arc<Plan>),
}

/// An uncaught error, or a limit that ended the script.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// Such as `TypeError: x is not a function`.
    pub message: String,
    /// Innermost first.
    pub stack: Vec<Frame>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    pub file: String,
    pub position: Position,
    /// The source of that line, clipped if it is very long.
    pub line_text: String,
}
