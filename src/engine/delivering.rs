//! Hands results to the script, one at a time and in the order of their turns.

use super::protocol::{Command, Delivery};
use super::{Engine, Open, ScriptState, Stage};
use crate::model::{Call, CallId, CallKind, CallState, Standing};

impl Engine<'_> {
    pub(super) fn deliver_next(&mut self) {
        while let Some(&request) = self.queues.ready.front() {
            let stage = self.calls.get(&request).map(|open| &open.stage);
            if matches!(stage, Some(Stage::Ready { commit, .. }) if *commit > self.commits.done) {
                return;
            }
            self.queues.ready.pop_front();
            self.queues.reused.take_if(|reused| *reused == request);
            let Some(Open { call, is_awaited, stage: Stage::Ready { answer, .. }, .. }) =
                self.close(request)
            else {
                continue;
            };
            if !is_awaited {
                self.commands.push(Command::Forget(request));
                self.keep(call);
                continue;
            }
            self.commands.push(Command::Deliver(Delivery {
                request,
                answer,
                epoch: epoch(&call),
                time_ms: call.ended_at.unwrap_or_default(),
                tokens: call.agent.as_ref().map_or(0, |agent| agent.usage.tokens()),
            }));
            let mended = self.failures.delivered(&call);
            self.mark_mended(mended);
            self.spinning.delivered(&call);
            if call.journal.standing == Standing::Stale {
                self.failures.used_stale_result();
            }
            self.script =
                ScriptState::Busy((call.kind == CallKind::Timer).then(|| call.clone().into()));
            if call.state != CallState::Completed {
                self.failed_requests.insert(request, call.id);
                self.failed.insert(call.id, call);
            }
            return;
        }
    }

    pub(super) fn next_turn(&mut self) -> (u32, u64) {
        self.counts.turns += 1;
        (self.setup.attempt, self.counts.turns)
    }

    pub(super) fn note_agent_asked(&mut self, call: &Call) {
        if call.kind == CallKind::Agent {
            self.failures.asked(call.id, &call.journal.key, &call.journal.branch);
        }
    }

    pub(super) fn mark_mended(&mut self, calls: Vec<CallId>) {
        for id in calls {
            if let Some(call) = self.failed.remove(&id) {
                self.show(Call { retried: true, ..call });
            }
        }
    }
}

/// How new a result is: the attempt that produced it or went back to it, or 0 if it says nothing of
/// the world.
fn epoch(call: &Call) -> u32 {
    let says_nothing = matches!(call.kind, CallKind::Timer | CallKind::Workflow)
        || call.is_secret()
        || call.journal.is_no_news;
    if says_nothing { 0 } else { call.journal.came_back_in.unwrap_or(call.attempt) }
}
