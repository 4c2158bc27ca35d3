//! What cuts work short: a cancel, a time limit, or too long a silence.

use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::Stop;

/// How often a thread shows that this process is running.
const PULSE: Duration = Duration::from_millis(400);
/// A longer gap between two readings means that it was not.
const LONGEST_GAP: Duration = Duration::from_secs(1);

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
    pub limits: TimeLimits,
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

    fn deadline(&self) -> Option<(Duration, Stop)> {
        let total = self.limits.total.and_then(|limit| self.started.checked_add(limit));
        let idle = self.limits.idle.and_then(|limit| self.last_heard.checked_add(limit));
        let both = [total.map(|at| (at, Stop::TimedOut)), idle.map(|at| (at, Stop::Stalled))];
        both.into_iter().flatten().min_by_key(|(at, _)| *at)
    }
}
