//! How a try at an agent call ended, and what it used.

use serde::{Deserialize, Serialize};

use super::AgentError;
use crate::model::{Access, Blocked, Usage};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentReply {
    /// The whole answer, trimmed. After a failure, whatever had been said.
    pub text: String,
    pub failure: Option<AgentError>,
    /// 0 for an answer, 143 if it was stopped, else the program's own failing code or 1.
    pub code: i32,
    /// The model that answered, as `provider/id` where that is known.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// What was asked for, with whatever the back end added.
    pub access: Access,
    pub activity: Activity,
    pub usage: Usage,
    /// The session holds the prompt and a turn on it, so the next try can go on from there.
    pub is_in_session: bool,
    /// The uses of tools that the agent was refused, as `bash: npm test`.
    pub denials: Vec<String>,
    /// The worst of its commands. It says something only of a possible repeat.
    pub blocked: Blocked,
    /// For the run's log. A run is told each of them once.
    pub notes: Vec<String>,
}

impl AgentReply {
    pub fn failed(failure: AgentError) -> Self {
        Self { failure: Some(failure), code: 1, ..Self::default() }
    }

    /// Whether it was stopped from outside, by a cancel or a time limit.
    pub fn killed(&self) -> bool {
        self.timed_out() || self.cause() == Some(super::Cause::Cancelled)
    }

    pub fn timed_out(&self) -> bool {
        matches!(self.cause(), Some(super::Cause::TimedOut | super::Cause::Stalled))
    }

    pub fn cause(&self) -> Option<super::Cause> {
        self.failure.as_ref().map(|failure| failure.cause)
    }
}

/// What an agent did that may have changed files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    /// It used an editing tool.
    pub edited: bool,
    /// It used a shell, or a tool whose effects are not known.
    pub used_shell: bool,
}
