//! The limits on spending, over the calls on workers and those on this machine together.

use std::collections::HashMap;

use crate::model::{CallId, Limits, Spend, Usage};

pub struct Allowance {
    pub limits: Limits,
    pub resume_command: String,
    /// Why no further agent may start.
    pub hold: Option<String>,
    /// Of this attempt's remote tries that have ended.
    pub settled: Spend,
    /// It is not journaled, since the attempt that collects a call counts all of it.
    pub in_flight: HashMap<CallId, Usage>,
}

impl Allowance {
    pub fn settle(&mut self, call: CallId, usage: &Usage) {
        self.in_flight.remove(&call);
        self.settled += Spend::of(usage);
    }

    /// Why the run must pause, if it has reached a limit. `local` includes earlier attempts.
    pub fn exhaustion(&self, local: Spend) -> Option<String> {
        let spend = self.total(local);
        let flags = self.limits.flags_to_go_on(spend);
        let resume = &self.resume_command;
        (!flags.is_empty()).then(|| {
            format!("The run has reached its budget, at {spend}. To go on: {resume}{flags}")
        })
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
        self.in_flight.values().for_each(|usage| local += Spend::of(usage));
        local
    }
}
