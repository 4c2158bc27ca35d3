//! Which older answers the edits of later attempts have put out of date.

use std::collections::HashMap;
use std::path::Path;

use crate::store::journal::Record;
use crate::store::model::{Call, CallKind, CallState};

/// For each sort of edit, the latest attempt of which the script has seen one.
#[derive(Default)]
pub struct Edits {
    /// By an agent or a command.
    made_in: u32,
    /// A script's write, or a command of which it is not known.
    suspected_in: u32,
    /// By the names of the file and its folder. Most appends are to logs, which no agent reads.
    appended_in: HashMap<String, u32>,
}

impl Edits {
    pub fn note(&mut self, call: &Call) {
        let attempt = edited_in(call);
        let raise = |latest: &mut u32| *latest = attempt.max(*latest);
        match call.kind {
            // Nothing is older than the first attempt.
            _ if attempt <= 1 => {}
            CallKind::AppendFile => {
                for name in Path::new(&call.label).iter().rev().take(2).filter(|&name| name != ".")
                {
                    raise(self.appended_in.entry(name.to_string_lossy().into()).or_default());
                }
            }
            CallKind::WriteFile => raise(&mut self.suspected_in),
            CallKind::Bash if !call.journal.edited => raise(&mut self.suspected_in),
            _ => raise(&mut self.made_in),
        }
    }

    pub fn outdate(&self, Record { call, request, .. }: &Record) -> bool {
        let is_named = |name: &str| request.as_ref().is_none_or(|request| request.contains(name));
        let may_have_changed = || {
            call.attempt < self.suspected_in
                || self.appended_in.iter().any(|(name, &at)| call.attempt < at && is_named(name))
        };
        !call.journal.edited
            && (call.attempt < self.made_in || (may_have_looked(call) && may_have_changed()))
    }
}

/// The latest attempt in which a call, or an earlier try at it, edited files. 0 if none did.
pub fn edited_in(call: &Call) -> u32 {
    // A crash leaves no word of what was done. An agent is marked as soon as it may edit.
    let was_cut_off = call.state == CallState::Running
        && matches!(call.kind, CallKind::Bash | CallKind::WriteFile);
    if call.journal.edited || was_cut_off { call.attempt } else { call.journal.may_have_edited_in }
}

/// A program that answers in plain text reports no turns, and no tools either.
fn may_have_looked(call: &Call) -> bool {
    call.agent.as_ref().is_none_or(|agent| agent.usage.tool_calls > 0 || agent.usage.turns == 0)
}
