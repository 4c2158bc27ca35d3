//! How a call stands, as the progress lines, the dashboard and the report all show it.

use crate::model::{Call, CallState};

/// In the order in which they deserve attention.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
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
            Self::Queued => "○",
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

/// `#3 review` for an agent, and the label of anything else.
pub fn title(call: &Call) -> String {
    match &call.agent {
        Some(agent) if agent.id > 0 => format!("#{} {}", agent.id, call.label),
        _ => call.label.clone(),
    }
}
