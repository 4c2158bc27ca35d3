//! Nothing that reached outside the project happens twice without the person's consent.

use serde::{Deserialize, Serialize};

use super::protocol::{Conclusion, Reach};
use super::records::LineId;
use super::{Engine, Open, Phase, Setup};
use crate::model::files::Place;
use crate::model::format::clip;
use crate::model::{Call, CallKind, CallState, LogKind, Repeat, Standing};

const SHOWN_LENGTH: usize = 400;

/// The person's word on calls that may repeat something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Commands {
    /// Run them, unconfined
    Again,
    /// Use their earlier results
    Keep,
}

pub enum Permission {
    Free,
    Confined(Repeat),
    /// The earlier result stands for it.
    Keep,
    /// Only with consent, for this reason.
    Ask(&'static str),
}

/// The sandbox may have made a call fail in a way that nobody noticed, so `--commands again` also
/// covers those that failed in it.
pub fn is_freed(record: &Call, setup: &Setup) -> bool {
    setup.commands == Some(Commands::Again)
        && record.journal.was_confined
        && record.state == CallState::Failed
}

impl Engine<'_> {
    pub(super) fn note_confined_failure(&mut self, call: &Call) {
        if call.journal.was_confined
            && call.kind == CallKind::Bash
            && call.state == CallState::Failed
        {
            let (label, resume) = (&call.label, &self.setup.resume_command);
            let message = format!(
                "{label:?} failed in the sandbox, where it ran as a possible repeat. If that was the \
                 cause, use `{resume} --commands again`"
            );
            self.log(LogKind::Note, message);
        }
    }

    /// `earlier` is what the call may repeat.
    pub(super) fn permission(&self, open: &Open, earlier: Option<LineId>) -> Permission {
        let Open { intent, line, .. } = open;
        let is_harmless = matches!(intent.reach, Reach::Reads | Reach::NamedFiles);
        let Some(earlier) = earlier else { return Permission::Free };
        if intent.once == Some(false) || (is_harmless && intent.once.is_none()) {
            return Permission::Free;
        }
        let own = line.map(|claim| self.records.latest(claim.line));
        if own.is_some_and(|own| is_freed(own, &self.setup)) {
            return Permission::Free;
        }
        if own.is_some_and(|own| own.journal.standing == Standing::AwaitsConsent) {
            match self.setup.commands {
                Some(Commands::Again) => return Permission::Free,
                Some(Commands::Keep) => return Permission::Keep,
                None => return Permission::Ask("it is waiting for your word"),
            }
        }
        match (intent.once, intent.reach) {
            (Some(true), _) => Permission::Ask("it is to run only once"),
            (_, Reach::Server) => Permission::Ask("it sends something to a server"),
            _ if !self.lookups.has_sandbox() => Permission::Ask("there is no sandbox to try it in"),
            _ => Permission::Confined(Repeat { may_commit: self.may_commit(open, earlier) }),
        }
    }

    /// A commit is no repeat where the run's own commits are taken off and made again.
    fn may_commit(&self, open: &Open, earlier: LineId) -> bool {
        let tries = [Some(self.records.latest(earlier)), self.records.done(earlier)];
        let mut changes =
            tries.into_iter().flatten().flat_map(|call| self.tree.history.of_call(call.id));
        let words = ["command", "prompt"].map(|name| open.intent.fields[name].as_str());
        !self.tree.are_commits_pinned()
            && (changes.any(|change| change.edit.path.place() == Place::Head)
                || words.iter().flatten().any(|text| text.to_lowercase().contains("commit")))
    }

    /// Pauses, or adds the call to those that a pause already shows.
    pub(super) fn ask_consent(&mut self, call: &Call, earlier: Option<LineId>, why: &str) {
        let shown = |call: &Call| {
            let request = self.lookups.request(call.id);
            let command = request.as_ref().and_then(|request| request["command"].as_str());
            clip(command.unwrap_or(&call.label), SHOWN_LENGTH).into_owned()
        };
        let earlier =
            earlier.map(|line| self.records.last_to_run(line).unwrap_or(self.records.latest(line)));
        let lines = format!(
            "\n  before: {}\n  now:    {}\n  It was held back, as {why}.",
            earlier.map(shown).unwrap_or_default(),
            clip(&call.label, SHOWN_LENGTH),
        );
        let resume = &self.setup.resume_command;
        let opening = format!(
            "A call may repeat something outside the project. To run it, use `{resume} --commands \
             again`; to keep its earlier result, use `{resume} --commands keep`."
        );
        match &mut self.phase {
            Phase::Stopping(Conclusion::Paused(pause)) if pause.to_string().contains(&opening) => {
                pause.more += &lines
            }
            Phase::Stopping(Conclusion::Paused(pause)) => {
                pause.more += &format!("\n{opening}{lines}")
            }
            _ => self.stop(Conclusion::paused(opening + &lines)),
        }
    }
}
