//! A call that a script made, and what a resume needs to know of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, IntoStaticStr};

use super::Usage;

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum CallKind {
    #[default]
    Agent,
    Ask,
    Bash,
    Workflow,
    ReadFile,
    WriteFile,
    AppendFile,
    ListFiles,
    WriteArtifact,
    AppendArtifact,
    ListWorkflows,
    CheckWorkflow,
    Fetch,
    Timer,
}

impl CallKind {
    /// Whether a person cares if it is made twice.
    pub fn is_notable(self) -> bool {
        matches!(self, Self::Agent | Self::Ask | Self::Bash | Self::Fetch)
    }

    pub fn writes_artifact(self) -> bool {
        matches!(self, Self::WriteArtifact | Self::AppendArtifact)
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::WriteFile | Self::AppendFile) || self.writes_artifact()
    }
}

/// In a run that is not live, a call stored as queued or running was interrupted.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CallState {
    #[default]
    Queued,
    Running,
    /// A question that nobody has answered yet.
    Waiting,
    Completed,
    Failed,
    /// It lost a race, or its run ended.
    Cancelled,
    /// Refused by `maxAgents` or a budget.
    Skipped,
}

/// A call, without its request and result.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Call {
    /// From 1 within its run, over calls of every kind.
    pub id: u32,
    pub kind: CallKind,
    pub state: CallState,
    /// An agent's name, a question, a command or a path, clipped.
    pub label: String,
    pub phase: Option<String>,
    /// The sub-workflow that made it; `None` for the run's own script.
    pub workflow: Option<String>,
    /// Its node in that workflow's plan, and the node's line.
    pub node: Option<u32>,
    pub line: Option<u32>,
    /// The attempt that made it.
    pub attempt: u32,
    /// The latest attempt that asked for it: later than `attempt` when it was reused, and earlier
    /// than the run's when the script no longer (or not yet) asks for it.
    pub asked_in: u32,
    pub created_at: i64,
    pub started_at: Option<i64>,
    pub ended_at: Option<i64>,
    pub error: Option<String>,
    /// It failed, but the script made the same call again, with success.
    pub retried: bool,
    /// Why a resume made it again.
    pub rerun_reason: Option<String>,
    /// Copied from the run that this one was forked from, which paid for it.
    pub inherited: bool,
    pub agent: Option<Box<Agent>>,
    pub question: Option<Box<Question>>,
    pub journal: JournalMarks,
}

impl Call {
    pub fn is_secret(&self) -> bool {
        self.question.as_ref().is_some_and(|question| question.secret)
    }
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Agent {
    /// The number in its AgentResult and its files' names.
    pub id: u32,
    pub backend: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Tools, skills, extensions, key names and the like, for display.
    pub configuration: Value,
    /// Its position in an `agents()` call, from 1, and that call's size.
    pub batch: Option<(u32, u32)>,
    pub usage: Usage,
    pub exit_code: Option<i32>,
    pub empty_output: bool,
    pub fault: Option<Fault>,
    /// While it runs: the tool in use, and the end of the text streamed so far.
    pub tool: Option<String>,
    pub streamed: Option<String>,
    /// The branch and path of a worktree that was kept.
    pub worktree: Option<String>,
}

/// The kinds of an agent's failure that [`Integrity`] counts apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fault {
    TimedOut,
    Truncated,
    Schema,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Question {
    pub text: String,
    pub kind: QuestionKind,
    pub choices: Vec<String>,
    pub placeholder: Option<String>,
    pub default: Option<Value>,
    pub secret: bool,
    pub timeout_ms: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QuestionKind {
    #[default]
    Input,
    Select,
    Confirm,
}

/// What a resume needs to know of a call.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct JournalMarks {
    /// The hash of its kind and of the arguments that affect its answer.
    pub key: String,
    pub branch: String,
    /// The id of the first call in the line of reruns that this one ends.
    pub slot: u32,
    /// The latest attempt that handed its result to the script, and its turn in that attempt.
    pub delivered: Option<(u32, u64)>,
    /// It is known to have edited the project's files.
    pub edited: bool,
    /// The latest attempt in which it, or a try that it replaces, may have.
    pub may_have_edited_in: u32,
    /// A read that found what an earlier try had found is only as new as that try's attempt.
    pub same_since: Option<u32>,
    /// A timer whose firing made the script do nothing, as when a timeout is never cleared.
    pub idle: bool,
    /// A default taken because nobody could be asked.
    pub unattended: bool,
    /// Its error ended a branch.
    pub broke_branch: bool,
    /// Where in its file an append starts.
    pub offset: Option<u64>,
}

/// A call with the large values that a resume may need.
#[derive(Debug, Clone, Default)]
pub struct Record {
    pub call: Call,
    /// As JSON text, since it is seldom read.
    pub request: Option<String>,
    /// `None` for a call that threw or never ended.
    pub result: Option<Value>,
    pub answer: Option<Value>,
}
