//! The limits of a run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Spend, format};

/// A time of 0 is no limit.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Limits {
    pub concurrency: u32,
    pub max_agents: u32,
    pub timeout_ms: u64,
    pub agent_timeout_ms: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub agent_timing: Timing,
    pub sync_timeout_ms: u64,
    /// How long a provider may be unreachable before the run pauses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outage_timeout_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_cost: Option<f64>,
}

/// What an agent's timeout measures.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Timing {
    #[default]
    Silence,
    /// As it does once somebody has set it.
    WholeTry,
}

fn is_default(timing: &Timing) -> bool {
    *timing == Timing::default()
}

const OUTAGE_TIMEOUT_MS: u64 = 120_000;

impl Default for Limits {
    fn default() -> Self {
        Self {
            concurrency: 4,
            max_agents: 64,
            timeout_ms: 3_600_000,
            agent_timeout_ms: 600_000,
            agent_timing: Timing::Silence,
            sync_timeout_ms: 60_000,
            outage_timeout_ms: None,
            max_tokens: None,
            max_cost: None,
        }
    }
}

/// `4 at once, 64 agents, $5.00, 1h for the run, 10m for each agent`.
impl std::fmt::Display for Limits {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let parts = [
            Some(format!("{} at once", self.concurrency)),
            Some(format::count(self.max_agents, "agent")),
            self.max_tokens.map(|most| format!("{} tokens", format::tokens(most))),
            self.max_cost.map(|most| format::cost(Some(most))),
            Some(format!("{} for the run", time_limit_text(self.timeout_ms))),
            Some(format!("{} for each agent", time_limit_text(self.agent_timeout_ms))),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

impl Limits {
    pub fn timeout(&self) -> Option<Duration> {
        time(self.timeout_ms)
    }

    pub fn agent_timeout(&self) -> Option<Duration> {
        time(self.agent_timeout_ms)
    }

    /// A command is always timed as a whole, since many work in silence.
    pub fn command_timeout(&self) -> Option<Duration> {
        self.agent_timeout()
    }

    pub fn sync_timeout(&self) -> Option<Duration> {
        time(self.sync_timeout_ms)
    }

    pub fn outage_timeout(&self) -> Option<Duration> {
        time(self.outage_timeout_ms.unwrap_or(OUTAGE_TIMEOUT_MS))
    }

    /// The flags that a resume needs to get past the limits on spending that have been reached.
    /// Each allows as much again as has been spent, and starts with a space.
    pub fn flags_to_go_on(&self, spend: Spend) -> String {
        let mut flags = String::new();
        if self.max_tokens.is_some_and(|most| spend.tokens >= most) {
            flags += &format!(" --max-tokens {}", spend.tokens.saturating_mul(2).max(1_000_000));
        }
        if self.max_cost.is_some_and(|most| spend.known_cost >= most) {
            flags += &format!(" --max-cost {}", (spend.known_cost * 2.0).ceil().max(1.0));
        }
        flags
    }
}

fn time(ms: u64) -> Option<Duration> {
    (ms > 0).then(|| Duration::from_millis(ms))
}

/// A time limit in words: `10m 00s`, or `no limit`.
pub fn time_limit_text(ms: u64) -> String {
    if ms == 0 { "no limit".into() } else { format::duration(ms) }
}
