//! The limits on spending, over the calls on workers and those on this machine together.

use std::collections::HashMap;

use crate::engine::budget::Appetite;
use crate::model::{CallId, Limits, Pause, Spend, Usage};
use crate::runtime::agent::pause_at_limit;

/// Its methods take what has been spent on this machine and by earlier attempts as `local`.
pub struct Allowance {
    pub limits: Limits,
    /// Why no further agent may start.
    pub hold: Option<Pause>,
    /// Of this attempt's remote tries that have ended.
    pub settled: Spend,
    /// It is not journaled, since the attempt that collects a call counts all of it.
    at_work: HashMap<CallId, Spend>,
    appetite: Appetite,
    resume_command: String,
}

impl Allowance {
    pub fn new(limits: Limits, resume_command: String) -> Self {
        let (hold, settled, at_work, appetite) = Default::default();
        Self { limits, hold, settled, at_work, appetite, resume_command }
    }

    /// Counts an agent among those at work, if what is left is likely to cover it. The error is
    /// why the run pauses.
    pub fn admit(&mut self, call: CallId, local: Spend) -> Result<bool, Pause> {
        if let Some(cause) = self.hold.clone().or_else(|| self.exhaustion(local)) {
            return Err(cause);
        }
        let at_work: Vec<Spend> = self.at_work.values().copied().collect();
        let has_room = self.appetite.leaves_room(&self.limits, self.total(local), &at_work);
        if has_room {
            self.at_work.insert(call, Spend::default());
        }
        Ok(has_room)
    }

    /// Takes a try's usage so far.
    pub fn count(&mut self, call: CallId, usage: &Usage) {
        self.at_work.insert(call, Spend::of(usage));
    }

    pub fn settle(&mut self, call: CallId, usage: &Usage) {
        self.at_work.remove(&call);
        self.settled += Spend::of(usage);
        self.appetite.learn(Spend::of(usage));
    }

    /// For a call that this attempt no longer follows.
    pub fn forget(&mut self, call: CallId) {
        self.at_work.remove(&call);
    }

    /// Why the run must pause, if it has reached a limit.
    pub fn exhaustion(&self, local: Spend) -> Option<Pause> {
        pause_at_limit(&self.limits, self.total(local), &self.resume_command)
    }

    /// The flags that hold one call to what is left.
    pub fn flags(&self, local: Spend) -> Vec<String> {
        let (spend, limits) = (self.total(local), &self.limits);
        let tokens = limits.max_tokens.map(|most| most.saturating_sub(spend.tokens).max(1));
        let cost = limits.max_cost.map(|most| (most - spend.known_cost).max(1e-6));
        let tokens = tokens.map(|left| format!("--max-tokens={left}"));
        tokens.into_iter().chain(cost.map(|left| format!("--max-cost={left}"))).collect()
    }

    fn total(&self, mut local: Spend) -> Spend {
        local += self.settled;
        self.at_work.values().for_each(|spend| local += *spend);
        local
    }
}
