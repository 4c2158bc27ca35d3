//! Adding up and showing tokens and money.

use std::fmt;
use std::ops::AddAssign;

use super::{Call, Spend, Usage, format};

impl Spend {
    pub fn of(usage: &Usage) -> Self {
        Self {
            tokens: usage.tokens(),
            known_cost: usage.cost.unwrap_or(0.0),
            unpriced_calls: u32::from(usage.cost.is_none() && usage.tokens() > 0),
            nested_agents: 0,
        }
    }

    /// `None` if any part of it is unknown.
    pub fn cost(&self) -> Option<f64> {
        (self.unpriced_calls == 0).then_some(self.known_cost)
    }

    /// Rounds far below any price, so that ten times a cent reaches a limit of ten cents.
    pub fn add_cost(&mut self, dollars: f64) {
        const PARTS_OF_A_DOLLAR: f64 = 1e10;
        let parts = ((self.known_cost + dollars) * PARTS_OF_A_DOLLAR).round();
        self.known_cost = parts / PARTS_OF_A_DOLLAR;
    }

    /// `$1.20`, `$1.20+` if some calls have no known price, or `unknown`.
    pub fn cost_text(&self) -> String {
        match self.cost() {
            None if self.known_cost > 0.0 => format::cost(Some(self.known_cost)) + "+",
            cost => format::cost(cost),
        }
    }
}

/// `12.3k tokens · $1.20`.
impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let label = if self.cost().is_none() && self.known_cost == 0.0 { "cost " } else { "" };
        write!(f, "{} tokens · {label}{}", format::tokens(self.tokens), self.cost_text())
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, more: Self) {
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.add_cost(more.known_cost);
        self.unpriced_calls = self.unpriced_calls.saturating_add(more.unpriced_calls);
        self.nested_agents = self.nested_agents.saturating_add(more.nested_agents);
    }
}

impl Call {
    /// What its own run paid for it.
    pub fn spend(&self) -> Spend {
        match &self.agent {
            Some(agent) if !self.inherited => Spend::of(&agent.usage),
            _ => Spend::default(),
        }
    }
}
