//! The dashboard's styles. They use the terminal's own palette, so they suit light and dark alike.

use ratatui::style::{Modifier, Style};

use crate::model::{LogKind, RunState};
use crate::store::Run;
use crate::views::standing::Standing;

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().add_modifier(Modifier::DIM);
pub const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub const ACCENT: Style = Style::new().cyan();
pub const HEADING: Style = ACCENT.add_modifier(Modifier::BOLD);
pub const CODE: Style = Style::new().magenta();
pub const GOOD: Style = Style::new().green();
pub const BAD: Style = Style::new().red();
pub const WARNING: Style = Style::new().yellow();
pub const REUSED: Style = Style::new().blue();
pub const SELECTED: Style = Style::new().add_modifier(Modifier::REVERSED);

pub fn of_standing(standing: Standing) -> Style {
    match standing {
        Standing::Running => ACCENT,
        Standing::Completed => GOOD,
        Standing::Failed | Standing::Skipped => BAD,
        Standing::Waiting | Standing::Interrupted => WARNING,
        Standing::Cached => REUSED,
        Standing::Retried | Standing::Cancelled | Standing::Queued | Standing::Superseded => DIM,
    }
}

pub fn of_run(run: &Run) -> Style {
    match run.state {
        RunState::Running if run.totals.waiting_questions == 0 => ACCENT,
        RunState::Completed if run.is_ok() => GOOD,
        RunState::Completed if run.is_rejected() => BAD,
        RunState::Failed => BAD,
        RunState::Cancelled => PLAIN,
        RunState::Running | RunState::Completed | RunState::Paused | RunState::Stale => WARNING,
    }
}

pub fn of_log(kind: LogKind) -> Style {
    match kind {
        LogKind::Script => PLAIN,
        LogKind::Phase => HEADING,
        LogKind::Note => DIM,
        LogKind::Warning => WARNING,
        LogKind::BranchFailed => BAD,
    }
}
