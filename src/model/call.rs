//! A call that a script made, and what a resume needs to know of it.

use std::collections::BTreeMap;
use std::ops::Not;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use strum::{Display, EnumString, IntoStaticStr};

use super::facts::Seen;
use super::files::{Content, FilePath};
use super::{Branch, CallId, Usage};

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
    Worktree,
    Checkpoint,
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
    pub id: CallId,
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
    #[serde(skip_serializing_if = "Not::not")]
    pub retried: bool,
    /// Why a resume made it again.
    pub rerun_reason: Option<String>,
    /// Copied from the run that this one was forked from, which paid for it.
    #[serde(skip_serializing_if = "Not::not")]
    pub inherited: bool,
    pub agent: Option<Box<Agent>>,
    pub question: Option<Box<Question>>,
    pub journal: JournalMarks,
}

impl Call {
    pub fn relabel(&mut self, label: String) {
        let before = std::mem::replace(&mut self.label, label);
        if let Some(agent) = self.agent.as_mut().filter(|_| before != self.label) {
            agent.first_label.get_or_insert(before);
        }
    }

    /// It did what it was asked to. A command has, whatever its exit code.
    pub fn is_done(&self) -> bool {
        self.state == CallState::Completed
            || (self.state == CallState::Failed && self.kind != CallKind::Agent)
    }

    /// It was stopped, or never started. Ask only of a call that is not live.
    pub fn is_cut_off(&self) -> bool {
        !matches!(self.state, CallState::Completed | CallState::Failed | CallState::Skipped)
    }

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
    /// The label in its files' names, if a resume has given it another.
    pub first_label: Option<String>,
    pub backend: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Tools, skills, extensions, key names and the like, for display.
    pub configuration: Unparsed,
    /// Its position in an `agents()` call, from 1, and that call's size.
    pub batch: Option<(u32, u32)>,
    #[serde(skip_serializing_if = "Usage::is_nothing")]
    pub usage: Usage,
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Not::not")]
    pub empty_output: bool,
    /// The uses of tools that it was refused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<String>,
    pub fault: Option<Fault>,
    /// While it runs: the tool in use, and the end of the text streamed so far.
    pub tool: Option<String>,
    pub streamed: Option<String>,
    /// The worktree that it worked in.
    pub worktree: Option<String>,
    /// The worker that made the call, if it was made on another machine.
    pub worker: Option<String>,
}

/// JSON that stays text, since a run copies it with each of its calls and seldom looks inside.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Unparsed(Option<Arc<RawValue>>);

impl Unparsed {
    pub fn of(value: &impl Serialize) -> Self {
        Self(to_raw_value(value).ok().map(Arc::from))
    }

    pub fn parse<T: DeserializeOwned + Default>(&self) -> T {
        self.0.as_ref().and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
    }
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
    pub branch: Branch,
    /// A hash of its text in the script, which finds its place after an edit elsewhere.
    pub site: Option<String>,
    /// The first call in the line of reruns that this one ends.
    pub slot: CallId,
    /// The latest attempt that had its result for the script, and its turn in that attempt.
    pub delivered: Option<(u32, u64)>,
    /// The latest attempt that reused it after a later try had taken its place.
    pub came_back_in: Option<u32>,
    pub standing: Standing,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub saw: Vec<Seen>,
    /// It worked on a copy of the files, in which these were not as the disk had them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub saw_instead: BTreeMap<FilePath, Option<Content>>,
    /// It ran more than plain reading commands, or a tool whose effects are not known.
    #[serde(skip_serializing_if = "Not::not")]
    pub ran_shell: bool,
    /// Its shell asked git about the branch, the index or the commits.
    #[serde(skip_serializing_if = "Not::not")]
    pub asked_git: bool,
    /// It may have had an effect outside the project, whether or not it ran a shell.
    #[serde(skip_serializing_if = "Not::not")]
    pub reached_outside: bool,
    /// It ran in the sandbox, as a possible repeat.
    #[serde(skip_serializing_if = "Not::not")]
    pub was_confined: bool,
    /// It ran outside the sandbox, although it was a possible repeat.
    #[serde(skip_serializing_if = "Not::not")]
    pub repeated_freely: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub used_web: bool,
    /// The call before it in its named session.
    pub follows: Option<CallId>,
    /// The slot of the call whose place in the script it took, with another key.
    pub replaces: Option<CallId>,
    /// The time limit that ended a command, in milliseconds.
    pub timed_out_after: Option<u64>,
    /// Its result says nothing that the call which it replaces had not said.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_no_news: bool,
    /// A timer whose firing made the script do nothing, as when a timeout is never cleared.
    #[serde(skip_serializing_if = "Not::not")]
    pub idle: bool,
    /// A default taken because nobody could be asked.
    #[serde(skip_serializing_if = "Not::not")]
    pub unattended: bool,
    /// Its error ended a branch.
    #[serde(skip_serializing_if = "Not::not")]
    pub broke_branch: bool,
    /// The script stopped waiting for it, as for the loser of a race.
    #[serde(skip_serializing_if = "Not::not")]
    pub withdrawn: bool,
}

/// What has been decided about a record since its call was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    #[default]
    Usual,
    /// It answers no call: a fork starts before it, or the person asked for another try.
    Barred,
    /// It is another run's, and this incremental run has not used it yet.
    Borrowed,
    /// A script ran to its end without asking for it, so its edits are off the disk.
    TakenOff,
    /// It would have repeated something outside the project, and the person has been asked.
    AwaitsConsent,
    /// It was used although the files are not what it saw.
    Stale,
    /// The person skipped it.
    SkippedByPerson,
}
