//! Takes a result to the disk, and then to the script.

use moonflow_vm::{Delivery, Outcome};

use super::{Conclusion, Driver, Open, Ready};
use crate::engine::replay;
use crate::files::Edited;
use crate::model::{Call, CallKind, CallState, LogKind};
use crate::runtime::ended::Ended;
use crate::runtime::ledger::Committed;
use crate::store::Part;

/// A result that is committed but not delivered yet ranks after those that have been.
const UNDELIVERED: u64 = 1 << 40;

impl Driver<'_> {
    pub(super) fn on_ended(&mut self, id: u32, ended: Ended) {
        let Some(Open { request, mut call, plan, found_before, edited_before, .. }) =
            self.open.remove(&id)
        else {
            return;
        };
        self.stopping_items.remove(&id);
        self.file_in_hand.take_if(|in_hand| *in_hand == id);
        let Ended { state, result, error, edited, unattended, warning, pause, agent } = ended;
        call.state = state;
        call.ended_at = Some(self.clock.now_ms());
        call.error = error.as_deref().map(|error| self.mask(error));
        call.journal.unattended = unattended;
        call.journal.edited = edited == Edited::Yes;
        call.journal.may_have_edited_in =
            if edited == Edited::No { edited_before } else { call.attempt };
        call.journal.same_since = found_before
            .filter(|(found, _)| result.as_ref() == Some(found))
            .map(|(_, epoch)| epoch);
        if let Some(record) = &mut call.agent {
            (record.tool, record.streamed) = (None, None);
            agent.into_iter().for_each(|end| end.record_on(record));
        }
        if let Some(warning) = warning {
            self.log(LogKind::Warning, &warning);
        }
        if state == CallState::Skipped && !std::mem::replace(&mut self.has_refused, true) {
            let cause = error.as_deref().unwrap_or_default();
            self.log(LogKind::Warning, &format!("no more agents start: {cause}"));
        }
        if state == CallState::Cancelled {
            self.count_as_ended(&call);
            self.parts.ledger.show(&call);
            return pause.into_iter().for_each(|cause| self.stop(Conclusion::Paused(cause)));
        }
        match &result {
            Some(answer) if call.is_secret() => {
                answer.as_str().into_iter().for_each(|it| self.parts.secrets.add(it))
            }
            Some(result) => {
                self.parts.ledger.keep_value(id, Part::Result, result);
                if let Some(masked) = self.masked(result) {
                    self.parts.ledger.keep_value(id, Part::ShownResult, &masked);
                }
            }
            None => {}
        }
        call.journal.delivered = Some((self.parts.attempt, UNDELIVERED + self.next_turn()));
        self.parts.ledger.show(&call);
        self.parts.ledger.await_commit(id);
        let outcome = (plan.map(Outcome::Workflow).or(result.map(Outcome::Value)))
            .unwrap_or_else(|| Outcome::Error(error.unwrap_or_default()));
        self.committing.insert(id, Ready { request, call, outcome });
    }

    pub(super) fn on_committed(&mut self, committed: Committed) {
        let calls = match self.parts.ledger.committed(committed) {
            Ok(calls) => calls,
            Err(error) => return self.lose_journal(&error),
        };
        for id in calls {
            if let Some(ready) = self.committing.remove(&id) {
                self.committed.push_back(ready);
            } else if self.file_in_hand == Some(id) {
                self.start_file();
            }
        }
    }

    pub(super) fn deliver(&mut self, Ready { request, mut call, outcome }: Ready) {
        self.count_as_ended(&call);
        self.parts.replay.edits.note(&call);
        if self.awaited.remove(&request).is_none() {
            return;
        }
        call.journal.delivered = Some((self.parts.attempt, self.next_turn()));
        // Judged afresh, as an edited script may no longer retry what it once did.
        (call.retried, call.journal.broke_branch) = (false, false);
        if call.attempt < self.parts.attempt {
            self.parts.ledger.show(&call);
        } else {
            self.parts.ledger.keep(&call);
        }
        let delivery = Delivery {
            id: request,
            outcome,
            epoch: replay::epoch(&call),
            time_ms: call.ended_at.unwrap_or_default(),
            tokens: call.agent.as_ref().map_or(0, |agent| agent.usage.tokens()),
        };
        let mended = self.failures.delivered(&call);
        self.mark_mended(mended);
        self.spinning.delivered(&call);
        if call.state != CallState::Completed {
            self.failed_requests.insert(request, call.id);
            self.failed.insert(call.id, call);
        } else if call.kind == CallKind::Timer {
            self.fired = Some(call);
        }
        if let Err(error) = self.parts.script.deliver(delivery) {
            self.stop(Conclusion::Failed(format!("{error:#}")));
        }
    }

    pub(super) fn mark_mended(&mut self, calls: Vec<u32>) {
        for call in calls.iter().filter_map(|id| self.failed.remove(id)) {
            self.parts.ledger.show(&Call { retried: true, ..call });
        }
    }

    pub(super) fn count_as_ended(&mut self, call: &Call) {
        let totals = &mut self.parts.ledger.totals;
        match (call.kind, call.state) {
            (CallKind::Agent, _) => totals.agents_ended += 1,
            (CallKind::Bash, _) => totals.commands += 1,
            (CallKind::WriteArtifact | CallKind::AppendArtifact, CallState::Completed) => {
                totals.artifacts += 1
            }
            _ => {}
        }
    }

    fn next_turn(&mut self) -> u64 {
        self.turns += 1;
        self.turns
    }
}
