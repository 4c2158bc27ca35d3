//! Which older answers the edits of later attempts have put out of date.

use std::collections::HashMap;
use std::path::Path;

use crate::model::{Call, CallKind, CallState, Record};

const IN_A_RUNS_PATH: &str = "workflows/runs/";

/// For each sort of edit, the latest attempt of which the script has seen one.
#[derive(Default)]
pub struct Edits {
    /// By an agent or a command.
    made_in: u32,
    /// A script's write, or a command of which it is not known.
    suspected_in: u32,
    /// Most are logs and results, which no agent reads unless it is told of them.
    appends: Names,
    artifacts: Names,
}

/// The names of edited files and of their folders, each with its latest attempt.
#[derive(Default)]
struct Names(HashMap<String, u32>);

impl Names {
    fn add(&mut self, path: &str, attempt: u32) {
        for name in Path::new(path).iter().rev().take(2).filter(|&name| name != ".") {
            let latest = self.0.entry(name.to_string_lossy().into()).or_default();
            *latest = attempt.max(*latest);
        }
    }

    fn is_newer_one_in(&self, text: &str, attempt: u32) -> bool {
        self.0.iter().any(|(name, &latest)| attempt < latest && text.contains(name))
    }
}

impl Edits {
    pub fn note(&mut self, call: &Call) {
        let attempt = edited_in(call);
        let raise = |latest: &mut u32| *latest = attempt.max(*latest);
        match call.kind {
            // Nothing is older than the first attempt.
            _ if attempt <= 1 => {}
            CallKind::AppendFile => self.appends.add(&call.label, attempt),
            kind if kind.writes_artifact() => self.artifacts.add(&call.label, attempt),
            CallKind::WriteFile => raise(&mut self.suspected_in),
            CallKind::Bash if !call.journal.edited => raise(&mut self.suspected_in),
            _ => raise(&mut self.made_in),
        }
    }

    /// A script that asks the same thing twice expects the answer to depend on the files.
    pub fn outdate(&self, Record { call, request, .. }: &Record, is_repeated: bool) -> bool {
        let request = request.as_deref().unwrap_or_default();
        let may_have_changed = || {
            call.attempt < self.suspected_in
                || self.appends.is_newer_one_in(request, call.attempt)
                || (request.contains(IN_A_RUNS_PATH)
                    && self.artifacts.is_newer_one_in(request, call.attempt))
        };
        !call.journal.edited
            && (call.attempt < self.made_in
                || ((is_repeated || may_have_looked(call)) && may_have_changed()))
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
