//! What the script did in a turn.

use std::collections::{HashMap, VecDeque};

use moonflow_vm::RequestId;

use super::protocol::{Command, Conclusion, Entry, Intent, ScriptEvent, Turn};
use super::records::rank;
use super::{Claim, Engine, Open, Phase, ScriptState, Stage, hash};
use crate::model::{Call, CallId, CallKind, CallState, LogEntry, LogKind};

/// The named conversations. The calls of each take turns.
#[derive(Default)]
pub struct Sessions(HashMap<(Option<RequestId>, String), Session>);

#[derive(Default)]
struct Session {
    /// Its last call that had an answer, with that call's key.
    last: Option<(CallId, String)>,
    /// The first has its turn.
    calls: VecDeque<RequestId>,
}

impl Engine<'_> {
    pub(super) fn on_turn(&mut self, Turn { events, end }: Turn) {
        let was = std::mem::replace(&mut self.script, ScriptState::Waiting);
        if !matches!(self.phase, Phase::Going) {
            return;
        }
        let does_nothing = events.iter().all(|event| matches!(event, ScriptEvent::Log(_)));
        if let ScriptState::Busy(Some(mut timer)) = was
            && does_nothing
            && end.is_none()
        {
            timer.journal.idle = true;
            self.keep(*timer);
        }

        let mut asked = Vec::new();
        for event in events {
            match event {
                ScriptEvent::Asked(request, intent) => {
                    self.on_asked(request, *intent);
                    asked.push(request);
                }
                ScriptEvent::Withdrawn(request) => self.on_withdrawn(request),
                ScriptEvent::Log(entry) => self.on_log(entry),
                ScriptEvent::BranchFailed { entry, cause } => self.on_branch_failed(entry, cause),
                ScriptEvent::Backlog(change) => {
                    let waiting = &mut self.totals.waiting_items;
                    *waiting = waiting.saturating_add_signed(change);
                }
                ScriptEvent::Verdict { passed, reason, workflow } => {
                    self.totals.give_verdict(passed, &reason, workflow);
                }
                ScriptEvent::RaceWon(winner) => {
                    let losers = self.failures.race_won(&winner);
                    self.mark_mended(losers);
                }
            }
        }
        // Only now, so that no item takes a record whose own item asks for it in this turn.
        asked.into_iter().for_each(|request| self.enqueue(request));

        if let Some(end) = end {
            self.finish_unawaited_writes();
            self.stop(end.map_or_else(Conclusion::Failed, Conclusion::Completed));
        }
    }

    fn on_asked(&mut self, request: RequestId, mut intent: Intent) {
        let mut call = std::mem::take(&mut intent.call);
        (call.attempt, call.asked_in) = (self.setup.attempt, self.setup.attempt);
        self.totals.agents_asked += u32::from(call.kind == CallKind::Agent);
        let spin = self.spinning.asked(&call);
        let has_turn = intent.session.clone().is_none_or(|name| {
            let session = self.sessions.0.entry(name).or_default();
            session.calls.push_back(request);
            session.calls.len() == 1
        });
        let open = Open { call, intent, line: None, is_awaited: true, stage: Stage::Parked };
        self.calls.insert(request, open);
        if has_turn {
            self.unpark(request);
        }
        spin.into_iter().for_each(|reason| self.stop(Conclusion::Failed(reason)));
    }

    fn unpark(&mut self, request: RequestId) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        let session = open.intent.session.as_ref().and_then(|name| self.sessions.0.get(name));
        if let Some((id, key)) = session.and_then(|session| session.last.as_ref()) {
            let marks = &mut open.call.journal;
            (marks.follows, marks.key) = (Some(*id), hash(&format!("{key}\n{}", marks.key)));
        }
        open.line = self.records.claim_own(&open.call).map(|line| Claim { line, is_own: true });
        open.stage = Stage::Waiting(None);
    }

    fn enqueue(&mut self, request: RequestId) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        if !matches!(open.stage, Stage::Waiting(_)) {
            return;
        }
        if open.line.is_none() {
            let line = self.records.claim_any(&open.call);
            open.line = line.map(|line| Claim { line, is_own: false });
        }
        match open.line {
            Some(Claim { line, .. }) => {
                self.queues.with_record.insert((rank(self.records.latest(line)), request))
            }
            None => self.queues.to_launch.insert(request),
        };
    }

    /// Removes a call for good, and gives the next of its session its turn.
    pub(super) fn close(&mut self, request: RequestId) -> Option<Open> {
        let open = self.calls.remove(&request)?;
        self.queues.over_limit.remove(&request);
        self.count_as_ended(&open.call);
        let session = open.intent.session.as_ref().and_then(|name| self.sessions.0.get_mut(name));
        if let Some(session) = session {
            let had_turn = session.calls.front() == Some(&request);
            session.calls.retain(|other| *other != request);
            if open.call.state == CallState::Completed {
                session.last = Some((open.call.id, open.call.journal.key.clone()));
            }
            if let (true, Some(&next), Phase::Going) =
                (had_turn, session.calls.front(), &self.phase)
            {
                self.unpark(next);
                self.enqueue(next);
            }
        }
        Some(open)
    }

    fn count_as_ended(&mut self, call: &Call) {
        let totals = &mut self.totals;
        match (call.kind, call.state) {
            (CallKind::Agent, _) => totals.agents_ended += 1,
            (CallKind::Bash, _) if call.started_at.is_some() => totals.commands += 1,
            (kind, CallState::Completed) if kind.writes_artifact() => totals.artifacts += 1,
            _ => {}
        }
    }

    fn on_withdrawn(&mut self, request: RequestId) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        open.is_awaited = false;
        open.call.journal.withdrawn = true;
        match open.stage {
            Stage::Parked | Stage::Waiting(_) => {
                self.retrace_withdrawn(request);
                self.close(request);
                self.commands.push(Command::Forget(request));
            }
            _ => self.cancel(request),
        }
    }

    fn on_log(&mut self, entry: LogEntry) {
        if entry.kind == LogKind::Phase {
            self.totals.phase = Some(entry.message.clone());
        }
        self.commands.push(Command::Journal(Entry::Log(entry)));
    }

    fn on_branch_failed(&mut self, entry: LogEntry, cause: Option<RequestId>) {
        let cause = cause.and_then(|request| self.failed_requests.get(&request)).copied();
        let mut is_told_as_an_agents = false;
        if let Some(id) = cause {
            // A race tells of its failures late, when a retry may have mended them.
            let Some(call) = self.failed.get_mut(&id) else { return };
            call.journal.broke_branch = true;
            is_told_as_an_agents = call.agent.is_some();
            let call = call.clone();
            self.keep(call);
        }
        self.failures.branch_failed(cause);
        if !is_told_as_an_agents {
            self.on_log(entry);
        }
    }
}
