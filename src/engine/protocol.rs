//! What passes between the engine and the runtime that carries out its commands.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use moonflow_vm::RequestId;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::facts::Fact;
use crate::model::files::{Content, Edit, FilePath, Found, Look, Snapshot, Staging};
use crate::model::{Agent, Branch, Call, CallId, CallState, LogEntry, Pause, Repeat, Usage};

pub enum Event {
    /// The script has had to wait, or has ended.
    Turn(Turn),
    /// `at_ms` is when it was heard, which on a busy machine is well before it gets here.
    Activity {
        request: RequestId,
        activity: Activity,
        at_ms: i64,
    },
    /// What a call does without a tool.
    Used(RequestId, Vec<Use>),
    /// What an agent has used so far.
    Spent(RequestId, Usage),
    Ended(RequestId, Box<Ended>),
    /// The runtime has looked at these files by itself.
    Noticed {
        paths: Vec<FilePath>,
        sightings: Vec<Sighting>,
    },
    /// What git had staged when the disk was last scanned.
    Staging(Staging),
    /// Answers [`Command::Check`].
    Checked {
        snapshot: Option<Snapshot>,
        sightings: Vec<Sighting>,
    },
    /// Answers [`Command::Write`]. Nothing is made if a file was not as expected.
    Written {
        made: Vec<Edit>,
        sightings: Vec<Sighting>,
    },
    /// The journal has everything up to this commit.
    Committed(CommitId),
    /// Answers [`Command::AskToTakeCommitsOff`].
    MayTakeCommitsOff(bool),
    Control(Control),
    Stop(Conclusion),
    /// The journal or the files can no longer be kept up, for this reason.
    Broke(String),
}

pub enum Command {
    /// Hands the script a result. A [`Event::Turn`] follows.
    Deliver(Delivery),
    /// An [`Event::Ended`] follows, also if it is cancelled.
    Start(Start),
    Cancel(RequestId),
    /// This request will not be started, or started again.
    Forget(RequestId),
    /// No queued agent may start, as the run pauses for this reason.
    HoldAgents(Pause),
    /// The script is not wanted any more.
    Interrupt,
    /// Looks for changes on the disk.
    Check(Check),
    Write(Vec<Edit>),
    AskToTakeCommitsOff(usize),
    /// Saves edits that are off the disk, and says so: the words lead up to the patch's path.
    SavePatch {
        name: String,
        edits: Vec<Edit>,
        words: String,
    },
    /// A call has been made or reused, with the arguments that affect its answer.
    Asked(Box<Call>, Value),
    Journal(Entry),
    /// An [`Event::Committed`] follows. Unless it is durable, it need only outlive this process.
    Commit {
        id: CommitId,
        is_durable: bool,
    },
    /// The last command.
    Finish(Conclusion),
}

pub enum Entry {
    /// A change that people may want to see.
    Shown(Box<Call>),
    Kept(Box<Call>),
    Result(CallId, Value),
    Log(LogEntry),
    Fact(Fact),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommitId(pub u64);

#[derive(Debug, Clone)]
pub enum Conclusion {
    Completed(Option<Value>),
    Failed(String),
    Paused(Pause),
    Cancelled,
    /// A change by the person has only now found its place, so the script must be replayed.
    ReplayAgain,
}

impl Conclusion {
    pub fn paused(words: impl Into<String>) -> Self {
        Self::Paused(words.into().into())
    }
}

/// What a person asks of a live run. Agents go by their numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Pause,
    Skip(u32),
    Retry(u32),
    MaxAgents(u32),
}

#[derive(Default)]
pub struct Turn {
    pub events: Vec<ScriptEvent>,
    /// Its output, or its error in words.
    pub end: Option<Result<Option<Value>, String>>,
}

pub enum ScriptEvent {
    Asked(RequestId, Box<Intent>),
    /// The script no longer waits for this request.
    Withdrawn(RequestId),
    Log(LogEntry),
    /// An item of a combinator threw. `cause` is the request whose error it was.
    BranchFailed {
        entry: LogEntry,
        cause: Option<RequestId>,
    },
    Backlog(i32),
    Verdict {
        passed: bool,
        reason: String,
        workflow: Option<String>,
    },
    RaceWon(Branch),
}

/// A call as the script asks for it.
#[derive(Clone, Default)]
pub struct Intent {
    /// With its kind, label, key and place. An agent without a label is named by its number.
    pub call: Call,
    /// The arguments that affect its answer.
    pub fields: Value,
    /// The newest attempt of which its branch has been handed a result.
    pub epoch: u32,
    /// `cache: false`, or a secret question.
    pub always_runs: bool,
    pub once: Option<bool>,
    pub reach: Reach,
    /// What it has read if it runs a command of which nothing is known.
    pub everything: Vec<Look>,
    /// Its `session`, with the request of the sub-workflow that it is in.
    pub session: Option<(Option<RequestId>, String)>,
    pub timeout_ms: Option<u64>,
    /// The site of every call in its script, if it may repeat one outside the project.
    pub script_sites: Option<Arc<BTreeSet<String>>>,
}

/// The most that a call can do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reach {
    /// It changes nothing.
    #[default]
    Reads,
    /// It changes files that it names beforehand.
    NamedFiles,
    /// An agent that may edit or use a shell.
    Tools,
    /// A command that is more than plain reading.
    Shell,
    /// A request that changes something on a server.
    Server,
}

pub struct Start {
    pub request: RequestId,
    pub call: CallId,
    /// An agent's record, with its number.
    pub agent: Option<Box<Agent>>,
    /// It may repeat an earlier call, and must be confined.
    pub repeat: Option<Repeat>,
    /// The cut-off call whose session it goes on with.
    pub continues: Option<CallId>,
    /// The call before it in its named session.
    pub follows: Option<CallId>,
    pub replaced: Replaced,
}

/// The cut-off calls whose place a call takes. A person or a worker may have answered meanwhile.
#[derive(Clone, Default)]
pub struct Replaced {
    /// The latest first.
    pub calls: Vec<CallId>,
    /// Nothing has been new since the latest was made.
    pub is_retraced: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Activity {
    /// A try has begun. An agent that may write gives its prompt.
    Started {
        may_write: Option<String>,
    },
    /// The agent has shown that it reports its tools.
    Reported,
    /// It has shown that it does not.
    ToolsUnknown,
    ToolStarted(Vec<Use>),
    ToolEnded,
    /// The try has ended. The call may queue for another.
    Stopped,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Use {
    Look(Look),
    Edit(FilePath),
    Web,
    /// A command or a tool whose effects are not known, in its own words.
    Shell(String),
    /// The same, where its edits are those of a worktree.
    ShellInWorktree,
}

impl Use {
    pub fn is_shell(&self) -> bool {
        matches!(self, Self::Shell(_))
    }

    pub fn asks_git(&self) -> bool {
        matches!(self, Self::Shell(command) if super::staging::asks_git(command))
    }
}

/// A change, and when it happened.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sighting {
    pub found: Found,
    /// Unknown for what is no file, such as the current commit.
    pub at_ms: Option<i64>,
}

#[derive(Debug, Clone, Default)]
pub struct Check {
    /// Takes the first snapshot, unless there is one.
    pub snapshot: bool,
    /// All the files, and not only those named here.
    pub scan: bool,
    pub read: BTreeSet<FilePath>,
    pub written: BTreeSet<FilePath>,
}

/// How a live call ended, whatever its kind.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Ended {
    pub state: CallState,
    /// What the script is handed. Without one, it is handed `error` to catch.
    pub result: Option<Value>,
    pub error: Option<String>,
    pub warning: Option<String>,
    /// Why no call can work until a person acts.
    pub pause: Option<Pause>,
    /// What the sandbox kept a possible repeat from doing.
    pub blocked: Option<String>,
    /// A default taken because nobody could be asked.
    pub unattended: bool,
    pub timed_out: bool,
    /// What it is known to have read and written, beyond what its activity told.
    pub looks: Vec<Look>,
    pub edits: Vec<Edit>,
    pub remote: Option<Box<RemoteWork>>,
    /// An agent's record, as it is to be kept.
    pub agent: Option<Box<Agent>>,
}

/// What the engine learns only at the end of a call that another machine has made.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RemoteWork {
    /// Where its copy of the files differed from the disk.
    pub saw_instead: BTreeMap<FilePath, Option<Content>>,
    /// Its shell's edits to files that git does not track.
    pub outputs: Vec<Edit>,
    pub asked_git: bool,
    pub used_web: bool,
    pub elapsed_ms: i64,
}

impl Ended {
    pub fn value(value: Value) -> Self {
        Self { state: CallState::Completed, result: Some(value), ..Self::default() }
    }

    pub fn thrown(message: String) -> Self {
        Self { state: CallState::Failed, error: Some(message), ..Self::default() }
    }

    /// The script is handed the value, whether or not there is an error.
    pub fn judged(value: Value, error: Option<String>) -> Self {
        let state = if error.is_some() { CallState::Failed } else { CallState::Completed };
        Self { state, error, ..Self::value(value) }
    }

    pub fn cancelled() -> Self {
        Self { state: CallState::Cancelled, ..Self::default() }
    }

    pub fn paused(cause: impl Into<Pause>) -> Self {
        Self { pause: Some(cause.into()), ..Self::cancelled() }
    }

    pub fn of(result: anyhow::Result<Self>) -> Self {
        result.unwrap_or_else(|error| Self::thrown(format!("{error:#}")))
    }
}

pub struct Delivery {
    pub request: RequestId,
    pub answer: Answer,
    /// The attempt that produced it, or 0 if it says nothing of the world.
    pub epoch: u32,
    pub time_ms: i64,
    pub tokens: u64,
}

pub type Answer = Result<Value, String>;

/// What the engine looks up only when it needs it. None of it changes during an attempt.
pub trait Lookups {
    fn request(&self, call: CallId) -> Option<Value>;
    /// `None` for a call that threw or never ended.
    fn result(&self, call: CallId) -> Result<Option<Value>, String>;
    /// Whether a cut-off agent has left a conversation to go on with.
    fn has_session(&self, call: CallId) -> bool;
    fn has_sandbox(&self) -> bool;
}
