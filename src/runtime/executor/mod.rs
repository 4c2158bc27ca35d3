//! Where agents, commands and fetches are carried out.

mod dry;
mod local;
mod meter;
mod reporter;
mod worktrees;

use async_trait::async_trait;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub use self::dry::Dry;
pub use self::local::Local;
pub use self::reporter::{News, Reporter};
use super::agent::AgentCall;
use super::bash::BashCall;
use super::fetch::Fetch;
use crate::engine::protocol::Ended;
use crate::model::{Agent, Limits, Pause, Question, Spend};

#[derive(Serialize, Deserialize)]
pub enum Job {
    Agent(AgentJob),
    Bash(Box<BashCall>),
    Fetch(Box<Fetch>),
}

#[derive(Serialize, Deserialize)]
pub struct AgentJob {
    pub call: Box<AgentCall>,
    /// What the journal has of it, with its number.
    pub record: Box<Agent>,
}

#[async_trait(?Send)]
pub trait Executor {
    /// Every job ends with [`Reporter::end`], also one that is cancelled.
    fn start(&mut self, job: Job, reporter: Reporter, cancel: CancellationToken);

    /// Makes the reporter's worktrees fit to work in, as [`Self::start`] does for a job. The error
    /// is how the call ends instead.
    fn prepare_worktrees(
        &self,
        _: Reporter,
        _: CancellationToken,
    ) -> BoxFuture<'static, Result<(), Box<Ended>>> {
        Box::pin(async { Ok(()) })
    }

    /// An answer in place of a person's.
    fn answer(&mut self, _question: &Question) -> Option<Ended> {
        None
    }

    /// No queued agent starts from now on, and each ends as paused for this reason.
    fn hold_agents(&mut self, _cause: Pause) {}

    /// Agents at work end as paused before their next turns. Their sessions keep the rest.
    fn stop_agents_between_turns(&mut self) {}

    fn set_limits(&mut self, _limits: Limits) {}

    /// The run is about to change files, so they need putting in order if its process dies.
    fn expect_changes(&mut self) {}

    /// For a second Ctrl-C.
    fn kill_at_once(&mut self) {}

    /// The run's time limit stands still meanwhile.
    fn is_waiting_for_quota(&self) -> bool {
        false
    }

    fn spend(&self) -> Option<Spend> {
        None
    }

    /// The script has run to its end, so no call of an earlier attempt is wanted any more.
    fn note_completion(&mut self) {}

    /// Ends whatever is left, and gives warnings for the run's log.
    async fn shutdown(&mut self) -> Vec<String>;
}
