//! Cancels calls, and ends an attempt.

use std::time::Duration;

use serde_json::Value;

use super::Driver;
use crate::model::{CallKind, LogKind, RunState, format};
use crate::runtime::ended::Ended;
use crate::store::journal::Closing;

#[derive(Debug, Clone)]
pub enum Conclusion {
    Completed(Option<Value>),
    Failed(String),
    Paused(String),
    Cancelled,
}

impl From<Conclusion> for Closing {
    fn from(conclusion: Conclusion) -> Self {
        let (state, error, output) = match conclusion {
            Conclusion::Completed(output) => (RunState::Completed, None, output),
            Conclusion::Failed(error) => (RunState::Failed, Some(error), None),
            Conclusion::Paused(cause) => (RunState::Paused, Some(cause), None),
            Conclusion::Cancelled => (RunState::Cancelled, None, None),
        };
        Self { state, error, output }
    }
}

impl Driver<'_> {
    /// The first reason to stop is the one that the run ends with.
    pub(super) fn stop(&mut self, conclusion: Conclusion) {
        let is_pause = matches!(conclusion, Conclusion::Paused(_));
        if self.conclusion.is_none() {
            if matches!(conclusion, Conclusion::Completed(_)) {
                self.warn_of_unawaited();
            }
            self.conclusion = Some(conclusion);
            self.parts.script.interrupt("The run has ended");
        }
        // A pause lets work finish that is being paid for, or would be left half done.
        let finishes = |kind| is_pause && matches!(kind, CallKind::Agent | CallKind::Bash);
        let calls = self.open.values().map(|open| &open.call);
        let doomed: Vec<u32> =
            calls.filter(|call| !finishes(call.kind)).map(|call| call.id).collect();
        doomed.into_iter().for_each(|id| self.cancel(id));
    }

    /// File calls are too short to stop, and always finish.
    pub(super) fn cancel(&mut self, id: u32) {
        let Some(open) = self.open.get(&id) else { return };
        open.cancel.cancel();
        if open.call.agent.as_ref().is_some_and(|agent| agent.batch.is_some()) {
            self.stopping_items.insert(id);
        }
        let was_timer = open.timer.is_some_and(|due| self.clock.clear(id, due));
        if was_timer || self.parts.questions.withdraw(id, &mut *self.parts.ledger.watcher) {
            self.on_ended(id, Ended::cancelled());
        }
    }

    pub(super) fn on_signal(&mut self) {
        self.signals += 1;
        if let (2.., Some(real)) = (self.signals, self.parts.world.real()) {
            real.supervisor.kill_at_once();
        }
        self.stop(Conclusion::Cancelled);
    }

    pub(super) fn enforce_timeout(&mut self) {
        let limit = self.parts.launch.limits.timeout_ms;
        let runner = self.parts.world.real().and_then(|real| real.runner());
        let is_excused =
            self.parts.questions.len() > 0 || runner.is_some_and(|it| it.is_waiting_for_quota());
        if self.clock.tick(is_excused) >= Duration::from_millis(limit) && limit > 0 {
            let limit = format::duration(limit);
            self.stop(Conclusion::Failed(format!(
                "The run timed out after {limit}: raise --timeout"
            )));
        }
    }

    /// Nothing more may be done that a resume could not know of.
    pub(super) fn lose_journal(&mut self, error: &anyhow::Error) {
        for (id, _) in std::mem::take(&mut self.file_lane) {
            self.on_ended(id, Ended::cancelled());
        }
        self.conclusion = None;
        self.stop(Conclusion::Failed(format!("{error:#}")));
    }

    /// A write that the script did not wait for has nobody else to tell of its failure.
    pub(super) fn unless_a_write_failed(&self, conclusion: Conclusion) -> Conclusion {
        let unseen = self.committed.iter().chain(self.replayed.values());
        let mut writes =
            unseen.filter(|it| it.call.kind.writes() && self.awaited.contains_key(&it.request));
        match (&conclusion, writes.find_map(|write| write.call.error.as_ref())) {
            (Conclusion::Completed(_), Some(error)) => Conclusion::Failed(format!(
                "A write that the script did not wait for failed: {error}"
            )),
            _ => conclusion,
        }
    }

    fn warn_of_unawaited(&mut self) {
        let launched =
            self.open.values().map(|open| (open.request, open.call.kind, open.call.label.clone()));
        let held =
            self.held.iter().map(|held| (held.request, held.call.kind, held.intent.label.clone()));
        let unawaited: Vec<String> = (launched.chain(held))
            .filter(|(request, kind, _)| {
                self.awaited.contains_key(request)
                    && matches!(kind, CallKind::Agent | CallKind::Bash)
            })
            .map(|(_, kind, label)| format!("{kind} {label}"))
            .collect();
        if !unawaited.is_empty() {
            let calls = format::count(unawaited.len(), "call");
            let names = format::clip(&unawaited.join(", "), 400).into_owned();
            self.log(
                LogKind::Warning,
                &format!("cancelled {calls} that the script did not wait for: {names}"),
            );
        }
    }
}
