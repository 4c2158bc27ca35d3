//! What cuts work short: a cancel, a time limit, or too long a silence.

use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::Stop;
use crate::agents::{Cause, Failure};

/// How often a thread shows that this process is running.
const PULSE: Duration = Duration::from_millis(200);
/// A longer gap between two readings means that it was not.
const LONGEST_GAP: Duration = Duration::from_millis(500);

/// The time since the first reading, less any in which the process was suspended or the machine
/// asleep. Answers that arrived meanwhile are waiting in their pipes, and are not late.
pub fn awake() -> Duration {
    static LAST_READING: LazyLock<Mutex<(Instant, Duration)>> = LazyLock::new(|| {
        let pulse = || loop {
            std::thread::sleep(PULSE);
            awake();
        };
        // Without the thread, time is only counted short.
        std::thread::Builder::new().name("pulse".into()).spawn(pulse).ok();
        Mutex::new((Instant::now(), Duration::ZERO))
    });
    let (at, total) = &mut *crate::project::locked(&LAST_READING);
    let now = Instant::now();
    let gap = now - std::mem::replace(at, now);
    *total += if gap > LONGEST_GAP { PULSE } else { gap };
    *total
}

#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct TimeLimits {
    pub total: Option<Duration>,
    /// The longest silence.
    pub idle: Option<Duration>,
}

pub struct Clock<'a> {
    limits: TimeLimits,
    pub cancel: &'a CancellationToken,
    /// By [`awake`].
    started: Duration,
    last_heard: Duration,
}

impl<'a> Clock<'a> {
    pub fn start(limits: TimeLimits, cancel: &'a CancellationToken) -> Self {
        let now = awake();
        Self { limits, cancel, started: now, last_heard: now }
    }

    /// Notes a sign of life.
    pub fn heard(&mut self) {
        self.last_heard = awake();
    }

    pub fn expired(&self) -> Option<Stop> {
        if self.cancel.is_cancelled() {
            return Some(Stop::Cancelled);
        }
        self.deadline().filter(|(at, _)| *at <= awake()).map(|(_, stop)| stop)
    }

    pub async fn expiry(&self) -> Stop {
        let Some((at, stop)) = self.deadline() else {
            self.cancel.cancelled().await;
            return Stop::Cancelled;
        };
        let sleep = async {
            while let Some(left) = at.checked_sub(awake()) {
                tokio::time::sleep(left).await;
            }
        };
        self.cancel.run_until_cancelled(sleep).await.map_or(Stop::Cancelled, |()| stop)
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

    fn deadline(&self) -> Option<(Duration, Stop)> {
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
