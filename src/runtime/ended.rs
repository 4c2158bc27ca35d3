//! How a live call ended, whatever its kind.

use anyhow::Result;
use serde_json::{Value, json};

use super::agent::{AgentResult, Ending, Finished};
use super::bash::BashResult;
use crate::files::Edited;
use crate::model::{Agent, CallState, Fault, Usage};

#[derive(Debug, Default)]
pub struct Ended {
    pub state: CallState,
    /// What the script is handed. Without one, it is handed `error` to catch.
    pub result: Option<Value>,
    pub error: Option<String>,
    pub edited: Edited,
    /// A default taken because nobody could be asked.
    pub unattended: bool,
    pub warning: Option<String>,
    /// Why no call can work until a person acts.
    pub pause: Option<String>,
    pub agent: Option<Box<AgentEnd>>,
}

#[derive(Debug)]
pub struct AgentEnd {
    usage: Usage,
    worktree: Option<String>,
    /// Without its answer.
    result: Option<AgentResult>,
}

impl Ended {
    pub fn value(value: Value) -> Self {
        Self { state: CallState::Completed, result: Some(value), ..Self::default() }
    }

    pub fn thrown(message: String) -> Self {
        Self { state: CallState::Failed, error: Some(message), ..Self::default() }
    }

    pub fn skipped(reason: String) -> Self {
        Self { state: CallState::Skipped, ..Self::thrown(reason) }
    }

    pub fn cancelled() -> Self {
        Self { state: CallState::Cancelled, ..Self::default() }
    }

    pub fn paused(cause: String) -> Self {
        Self { pause: Some(cause), ..Self::cancelled() }
    }

    pub fn of(result: Result<Self>) -> Self {
        result.unwrap_or_else(|error| Self::thrown(format!("{error:#}")))
    }

    fn judged(value: Value, error: Option<String>) -> Self {
        let state = if error.is_some() { CallState::Failed } else { CallState::Completed };
        Self { state, error, ..Self::value(value) }
    }
}

impl From<BashResult> for Ended {
    fn from(result: BashResult) -> Self {
        let error = match (result.ok, result.killed) {
            (true, _) => None,
            (_, true) => Some("it was killed".into()),
            _ => Some(format!("exit code {}", result.code)),
        };
        Self { edited: result.edited, ..Self::judged(json!(result), error) }
    }
}

impl From<Finished> for Ended {
    fn from(Finished { ending, usage, edited, worktree }: Finished) -> Self {
        let (ended, result) = match ending {
            Ending::Result(result) => {
                (Self::judged(json!(result), result.error.clone()), Some(result))
            }
            Ending::Thrown { message, result } => (Self::thrown(message), result),
            Ending::Paused(cause) => (Self::paused(cause), None),
            Ending::Cancelled => (Self::cancelled(), None),
        };
        let result =
            result.map(|result| AgentResult { output: String::new(), data: None, ..*result });
        let worktree = worktree.map(|kept| kept.to_string());
        Self { edited, agent: Some(AgentEnd { usage, worktree, result }.into()), ..ended }
    }
}

impl AgentEnd {
    pub fn record_on(self, agent: &mut Agent) {
        (agent.usage, agent.worktree) = (self.usage, self.worktree);
        let Some(result) = self.result else { return };
        agent.exit_code = Some(result.code);
        agent.empty_output = result.ok && result.output_empty;
        agent.fault = [
            (result.timed_out, Fault::TimedOut),
            (result.output_truncated, Fault::Truncated),
            (result.schema_failed, Fault::Schema),
        ]
        .into_iter()
        .find_map(|(holds, fault)| holds.then_some(fault));
        agent.configuration = json!(result.configuration);
        agent.model = result.configuration.model.or(agent.model.take());
        agent.effort = result.configuration.thinking.or(agent.effort.take());
    }
}
