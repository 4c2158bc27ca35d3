//! How a call stands, as the progress lines, the dashboard and the report all show it.

use crate::project::format;
use crate::store::model::{Call, CallState, Spend};

/// In the order in which they deserve attention.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    Waiting,
    Running,
    Failed,
    /// Refused by `maxAgents` or a budget.
    Skipped,
    /// It was in flight when its run stopped.
    Interrupted,
    Completed,
    /// Reused from an earlier attempt, at no cost.
    Cached,
    /// It failed, but the run did not need it or made it again with success.
    Retried,
    Cancelled,
    Queued,
    /// Of an earlier attempt, and not asked for by the latest.
    Superseded,
}

impl Standing {
    /// `attempt` is the run's latest.
    pub fn of(call: &Call, attempt: u32, is_live: bool) -> Self {
        match call.state {
            _ if call.asked_in < attempt => Self::Superseded,
            CallState::Queued | CallState::Running | CallState::Waiting if !is_live => {
                Self::Interrupted
            }
            CallState::Queued => Self::Queued,
            CallState::Running => Self::Running,
            CallState::Waiting => Self::Waiting,
            CallState::Completed if is_reused(call) => Self::Cached,
            CallState::Completed => Self::Completed,
            CallState::Failed if call.retried => Self::Retried,
            CallState::Failed => Self::Failed,
            CallState::Cancelled => Self::Cancelled,
            CallState::Skipped => Self::Skipped,
        }
    }

    pub fn icon(self) -> &'static str {
        match self {
            Self::Waiting => "?",
            Self::Running => "▶",
            Self::Failed => "✗",
            Self::Skipped => "⊘",
            Self::Interrupted => "!",
            Self::Completed => "✓",
            Self::Cached => "↺",
            Self::Retried => "↻",
            Self::Cancelled => "■",
            Self::Queued => "·",
            Self::Superseded => "-",
        }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Skipped)
    }

    pub fn is_pending(self) -> bool {
        matches!(self, Self::Queued | Self::Running | Self::Waiting)
    }
}

pub fn is_reused(call: &Call) -> bool {
    call.asked_in > call.attempt || call.inherited
}

/// How long it ran. One that has not ended is measured to `now`.
pub fn elapsed_ms(call: &Call, now: i64) -> Option<u64> {
    Some(call.ended_at.unwrap_or(now).saturating_sub(call.started_at?).max(0).unsigned_abs())
}

/// What this run paid for a call.
pub fn spend_of(call: &Call) -> Spend {
    match &call.agent {
        Some(agent) if !call.inherited => Spend {
            tokens: agent.usage.tokens(),
            known_cost: agent.usage.cost.unwrap_or(0.0),
            unpriced_calls: u32::from(agent.usage.cost.is_none() && agent.usage.tokens() > 0),
        },
        _ => Spend::default(),
    }
}

/// `$1.20`, `$1.20+` if some calls have no known price, or `unknown`.
pub fn cost_text(spend: &Spend) -> String {
    match spend.unpriced_calls {
        0 => format::cost(Some(spend.known_cost)),
        _ if spend.known_cost > 0.0 => format::cost(Some(spend.known_cost)) + "+",
        _ => format::cost(None),
    }
}

/// `12.3k tokens · $1.20`.
pub fn spend_text(spend: &Spend) -> String {
    let label = if spend.unpriced_calls > 0 && spend.known_cost == 0.0 { "cost " } else { "" };
    format!("{} tokens · {label}{}", format::tokens(spend.tokens), cost_text(spend))
}

/// `#3 review` for an agent, and the label of anything else.
pub fn title(call: &Call) -> String {
    match &call.agent {
        Some(agent) if agent.id > 0 => format!("#{} {}", agent.id, call.label),
        _ => call.label.clone(),
    }
}
