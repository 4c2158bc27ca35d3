//! What cuts work short: a cancel, a time limit, or too long a silence.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Stop;
use crate::agents::{Cause, Failure};

#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct TimeLimits {
    pub total: Option<Duration>,
    /// The longest silence.
    pub idle: Option<Duration>,
}

pub struct Clock<'a> {
    limits: TimeLimits,
    pub cancel: &'a CancellationToken,
    started: Instant,
    last_heard: Instant,
}

impl<'a> Clock<'a> {
    pub fn start(limits: TimeLimits, cancel: &'a CancellationToken) -> Self {
        let now = Instant::now();
        Self { limits, cancel, started: now, last_heard: now }
    }

    /// Notes a sign of life.
    pub fn heard(&mut self) {
        self.last_heard = Instant::now();
    }

    pub fn expired(&self) -> Option<Stop> {
        if self.cancel.is_cancelled() {
            return Some(Stop::Cancelled);
        }
        self.deadline().filter(|(at, _)| *at <= Instant::now()).map(|(_, stop)| stop)
    }

    pub async fn expiry(&self) -> Stop {
        let Some((at, stop)) = self.deadline() else {
            self.cancel.cancelled().await;
            return Stop::Cancelled;
        };
        self.cancel.run_until_cancelled(sleep_until(at)).await.map_or(Stop::Cancelled, |()| stop)
    }

    /// Awaits work that ends soon once `stop` is cancelled, as it is when this clock runs out.
    pub async fn watch<T>(
        &self,
        stop: &CancellationToken,
        work: impl Future<Output = T>,
    ) -> Result<T, Failure> {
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
    pub async fn race<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        tokio::select! {
            biased;
            reason = self.expiry() => Err(self.failure(reason)),
            done = work => Ok(done),
        }
    }

    fn deadline(&self) -> Option<(Instant, Stop)> {
        let total = self.limits.total.and_then(|limit| self.started.checked_add(limit));
        let idle = self.limits.idle.and_then(|limit| self.last_heard.checked_add(limit));
        let both = [total.map(|at| (at, Stop::TimedOut)), idle.map(|at| (at, Stop::Stalled))];
        both.into_iter().flatten().min_by_key(|(at, _)| *at)
    }

    pub fn failure(&self, stop: Stop) -> Failure {
        let words = |limit: Option<_>| humantime::format_duration(limit.unwrap_or_default());
        let (cause, message) = match stop {
            Stop::Cancelled => (Cause::Cancelled, "the agent was stopped".into()),
            Stop::TimedOut => {
                (Cause::TimedOut, format!("no answer in {}", words(self.limits.total)))
            }
            Stop::Stalled => (Cause::Stalled, format!("silent for {}", words(self.limits.idle))),
            Stop::Flooded => (Cause::Program, "it wrote more output than can be kept".into()),
        };
        Failure::new(cause, message)
    }
}
