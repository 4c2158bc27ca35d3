//! How an agent's last reply really ended.
//!
//! Over the protocol, the known agents report an answer that was cut off as finished, and stream
//! pieces that they then throw away. Their own records of a session say what happened.

pub mod copilot;
pub mod gemini;
pub mod opencode;
pub mod qwen;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::agents::Agent;
use crate::agents::{AgentError, Cause};
use crate::model::Usage;

/// An agent may write its record a moment after it has answered.
const LOOKS: u32 = 100;
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);

/// Where one session's records are.
#[derive(Default)]
pub struct Records {
    /// Shared by the run's workers of one agent.
    pub folder: PathBuf,
    pub worker: u64,
    pub session: String,
}

pub enum Ending {
    /// What was streamed is the whole answer.
    AsStreamed,
    Answer(String),
    /// The last request failed.
    ProviderError(AgentError),
    Failed(AgentError),
}

/// It is an error if the records do not tell, or not yet.
pub type ReadEnding = fn(&Records) -> Result<Ending>;
/// The usage of the session's finished turns, in the order in which they finished.
pub type ReadTurns = fn(&Records) -> Result<Vec<Usage>>;

impl Records {
    /// For an agent that is told at its start where to write.
    pub fn of_worker(folder: &Path, worker: u64) -> PathBuf {
        folder.join(format!("worker-{worker}"))
    }

    pub async fn ending(&self, agent: &Agent) -> Ending {
        let Some(read) = agent.read_ending else { return Ending::AsStreamed };
        let mut looks = 1;
        loop {
            match read(self) {
                Ok(ending) => return ending,
                Err(_) if looks < LOOKS => looks += 1,
                Err(error) => {
                    let message = format!("cannot tell whether its answer is whole: {error:#}");
                    return Ending::Failed(AgentError::new(Cause::Program, message));
                }
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }
}

impl Ending {
    /// This one, if the model stopped for a reason that leaves an answer whole.
    fn if_whole(self, reason: &str) -> Self {
        AgentError::of_stop(reason).map_or(self, Self::Failed)
    }

    fn cut() -> Self {
        Self::Failed(AgentError::new(Cause::CutStream, "the reply broke off before its end"))
    }
}
