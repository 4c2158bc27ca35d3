//! Turns a clock that has run out into an agent's failure.

use tokio_util::sync::CancellationToken;

use super::{AgentError, Cause};
use crate::process::{Clock, Stop};

impl Clock<'_> {
    /// Awaits work that ends soon once `stop` is cancelled, as it is when this clock runs out.
    pub async fn watch<T>(
        &self,
        stop: &CancellationToken,
        work: impl Future<Output = T>,
    ) -> Result<T, AgentError> {
        tokio::pin!(work);
        let reason = tokio::select! {
            done = &mut work => return Ok(done),
            reason = self.expiry() => reason,
        };
        stop.cancel();
        work.await;
        Err(self.failure(reason))
    }

    /// Awaits work that is safe to drop when this clock runs out.
    pub async fn race<T>(&self, work: impl Future<Output = T>) -> Result<T, AgentError> {
        tokio::select! {
            biased;
            reason = self.expiry() => Err(self.failure(reason)),
            done = work => Ok(done),
        }
    }

    pub fn failure(&self, stop: Stop) -> AgentError {
        let words = |limit: Option<_>| humantime::format_duration(limit.unwrap_or_default());
        let (cause, message) = match stop {
            Stop::Cancelled => (Cause::Cancelled, "the agent was stopped".into()),
            Stop::TimedOut => {
                (Cause::TimedOut, format!("no answer in {}", words(self.limits.total)))
            }
            Stop::Stalled => (Cause::Stalled, format!("silent for {}", words(self.limits.idle))),
            Stop::Flooded => (Cause::Program, "it wrote more output than can be kept".into()),
        };
        AgentError::new(cause, message)
    }
}
