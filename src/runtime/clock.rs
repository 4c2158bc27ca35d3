//! A run's timers and its time limit.

use std::collections::BTreeSet;
use std::time::Duration;

use moonflow_vm::RequestId;
use tokio::time::Instant;

use crate::process::awake;
use crate::project::now_ms;

pub struct Clock {
    start: Instant,
    /// What a dry run has jumped over.
    skipped: Duration,
    /// Toward the time limit.
    counted: Duration,
    last_tick: Duration,
    /// Timers set in one turn count from one moment, so they fire in the order of their delays.
    turn_began: Duration,
    timers: BTreeSet<(Duration, RequestId)>,
}

impl Clock {
    pub fn start() -> Self {
        let zero = Duration::ZERO;
        let timers = BTreeSet::new();
        Self {
            start: Instant::now(),
            skipped: zero,
            counted: zero,
            last_tick: awake(),
            turn_began: zero,
            timers,
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed() + self.skipped
    }

    pub fn now_ms(&self) -> i64 {
        now_ms() + self.skipped.as_millis() as i64
    }

    /// Gives the time that counts toward the limit. The time since the last tick does not if the
    /// run is waiting for a person or for quota.
    pub fn tick(&mut self, is_excused: bool) -> Duration {
        let now = awake() + self.skipped;
        let since = now - std::mem::replace(&mut self.last_tick, now);
        if !is_excused {
            self.counted += since;
        }
        self.counted
    }

    pub fn begin_turn(&mut self) {
        self.turn_began = self.elapsed();
    }

    /// Gives the moment that `clear` needs.
    pub fn set(&mut self, request: RequestId, delay: Duration) -> Duration {
        let due = self.turn_began + delay;
        self.timers.insert((due, request));
        due
    }

    pub fn clear(&mut self, request: RequestId, due: Duration) -> bool {
        self.timers.remove(&(due, request))
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.timers.first().map(|&(due, _)| self.start + due.saturating_sub(self.skipped))
    }

    /// Takes the next timer. If it is not due yet, time jumps to it.
    pub fn fire(&mut self) -> Option<RequestId> {
        let (due, request) = self.timers.pop_first()?;
        self.skipped += due.saturating_sub(self.elapsed());
        Some(request)
    }
}
