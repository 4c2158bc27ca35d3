//! Follows a live call to its end.

use std::collections::HashSet;

use moonflow_vm::RequestId;

use super::looks::Scope;
use super::protocol::{
    Activity, Answer, Command, Conclusion, Control, Ended, Entry, RemoteWork, Use,
};
use super::records::LineId;
use super::{Engine, Phase, Stage};
use crate::model::facts::{Author, Seen, Version};
use crate::model::files::{FilePath, Look};
use crate::model::{Call, CallId, CallKind, CallState, LogKind, Repeat, Standing, Usage};

#[derive(Default)]
pub struct Running {
    pub repeat: Option<Repeat>,
    /// What it may repeat.
    pub earlier: Option<LineId>,
    looks: HashSet<Look>,
    /// The last round of looking at the disk that concerns it.
    round: u64,
    /// Why it was cancelled, if a person did that.
    order: Option<Order>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Skip,
    Retry,
}

impl Running {
    pub fn new(repeat: Option<Repeat>, earlier: Option<LineId>) -> Self {
        Self { repeat, earlier, ..Self::default() }
    }
}

impl Engine<'_> {
    pub(super) fn on_activity(&mut self, request: RequestId, activity: Activity, at_ms: i64) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        let id = open.call.id;
        let is_agent = open.call.kind == CallKind::Agent;
        self.check_what_ended(request, id, &activity, at_ms);
        match activity {
            Activity::Started { .. } if is_agent => self.on_try_started(request),
            Activity::Stopped if is_agent => {
                self.totals.parallel_agents = self.totals.parallel_agents.saturating_sub(1);
            }
            Activity::ToolStarted(uses) => self.on_uses(request, uses),
            Activity::ToolsUnknown => self.on_uses(request, vec![Use::Shell(String::new())]),
            _ => {}
        }
    }

    fn check_what_ended(
        &mut self,
        request: RequestId,
        id: CallId,
        activity: &Activity,
        at_ms: i64,
    ) {
        for means in self.disk.authors.hear(id, activity, at_ms) {
            let round = self.disk.want_check_of(means);
            self.await_round(request, round);
        }
    }

    /// The call will not end before this round of looking at the disk has.
    fn await_round(&mut self, request: RequestId, round: u64) {
        if let Some(Stage::Running(running)) = self.calls.get_mut(&request).map(|it| &mut it.stage)
        {
            running.round = running.round.max(round);
        }
    }

    fn on_try_started(&mut self, request: RequestId) {
        let totals = &mut self.totals;
        totals.parallel_agents += 1;
        totals.peak_parallel_agents = totals.peak_parallel_agents.max(totals.parallel_agents);
        let Some(open) = self.calls.get_mut(&request) else { return };
        if open.call.started_at.is_none() {
            totals.agent_count += 1;
            (open.call.state, open.call.started_at) = (CallState::Running, Some(self.now_ms));
            let call = open.call.clone();
            self.show(call);
        }
    }

    pub(super) fn on_uses(&mut self, request: RequestId, uses: Vec<Use>) {
        uses.into_iter().for_each(|used| self.on_use(request, used));
        // A session that goes on after a crash must be known to have read this.
        if let Some(call) = self.call(request).filter(|it| it.kind == CallKind::Agent).cloned() {
            self.keep(call);
        }
    }

    fn on_use(&mut self, request: RequestId, used: Use) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        let (id, marks) = (open.call.id, &mut open.call.journal);
        marks.asked_git |= used.asks_git();
        let looks = match used {
            Use::Look(look) => vec![look],
            Use::Edit(path) => {
                self.claim_late(id, &path);
                vec![Look::File(path)]
            }
            Use::Web => {
                marks.used_web = true;
                Vec::new()
            }
            Use::Shell(_) | Use::ShellInWorktree => {
                marks.ran_shell = true;
                open.intent.everything.clone()
            }
        };
        for look in looks {
            if let Look::File(path) = &look {
                let round = self.disk.want_read(request, path.clone(), self.now_ms);
                self.await_round(request, round);
            }
            self.note_look(request, look);
        }
    }

    fn note_look(&mut self, request: RequestId, look: Look) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        let Stage::Running(running) = &mut open.stage else { return };
        if !running.looks.insert(look.clone()) {
            return;
        }
        if !matches!(look, Look::File(_)) && self.tree.history.snapshot.is_none() {
            running.round = running.round.max(self.disk.want_snapshot());
        }
        let mut pinned = self.tree.pinned_paths();
        let too_early = pinned.find(|path| Scope::of(&look).covers(path)).cloned();
        drop(pinned);
        open.call.journal.saw.push(Seen(look, self.tree.history.version()));
        if let Some(path) = too_early {
            self.mark_stale(request, &path);
        }
    }

    fn mark_stale(&mut self, request: RequestId, path: &FilePath) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        if std::mem::replace(&mut open.call.journal.standing, Standing::Stale) != Standing::Stale {
            let (kind, label) = (open.call.kind, &open.call.label);
            let message = format!(
                "{kind} {label:?} is stale: it may have read {path} as a later commit has it, and \
                 that commit cannot be taken off"
            );
            self.log(LogKind::Warning, message);
        }
    }

    /// A change was found only after this call had read the file, but had happened before.
    pub(super) fn saw_newer(&mut self, request: RequestId, path: &FilePath, version: Version) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        for Seen(look, seen) in &mut open.call.journal.saw {
            if matches!(look, Look::File(read) if read == path) {
                *seen = version;
            }
        }
    }

    pub(super) fn on_spent(&mut self, request: RequestId, usage: Usage) {
        if let Some(agent) = self.calls.get_mut(&request).and_then(|it| it.call.agent.as_mut()) {
            agent.usage = usage;
        }
    }

    pub(super) fn on_ended(&mut self, request: RequestId, mut ended: Box<Ended>) {
        let Some(open) = self.calls.get(&request) else { return };
        let id = open.call.id;
        for edit in std::mem::take(&mut ended.edits) {
            self.note_change(edit, Author::Calls { ids: vec![id], is_output: false });
        }
        if let Some(work) = ended.remote.take() {
            self.note_remote_work(request, *work);
        }
        for look in std::mem::take(&mut ended.looks) {
            self.note_look(request, look);
        }
        self.check_what_ended(request, id, &Activity::Stopped, self.now_ms);
        let Some(open) = self.calls.get_mut(&request) else { return };
        let Stage::Running(running) = std::mem::replace(&mut open.stage, Stage::Parked) else {
            return;
        };
        open.stage = Stage::Checking { running, ended };
        self.queues.checking.push(request);
        self.finish_checked();
    }

    fn note_remote_work(&mut self, request: RequestId, work: RemoteWork) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        let (id, call) = (open.call.id, &mut open.call);
        call.journal.saw_instead = work.saw_instead;
        call.journal.asked_git |= work.asked_git;
        call.journal.used_web |= work.used_web;
        // The run heard of its start only some time after it.
        let began = (self.now_ms - work.elapsed_ms).max(call.created_at);
        call.started_at = call.started_at.map(|heard| heard.min(began));
        for edit in work.outputs {
            self.note_change(edit, Author::Calls { ids: vec![id], is_output: true });
        }
    }

    /// Ends the calls whose changes to the disk are all known.
    pub(super) fn finish_checked(&mut self) {
        let is_broken = matches!(self.phase, Phase::Broken(_));
        for request in std::mem::take(&mut self.queues.checking) {
            let Some(open) = self.calls.get_mut(&request) else { continue };
            match std::mem::replace(&mut open.stage, Stage::Parked) {
                Stage::Checking { running, ended } if self.disk.has_finished(running.round) => {
                    self.finish(request, running, *ended);
                }
                // Without its edits, its result would be reused on the wrong files.
                Stage::Checking { running, ended } if is_broken => {
                    self.finish(
                        request,
                        running,
                        Ended { agent: ended.agent, ..Ended::cancelled() },
                    );
                }
                waiting => {
                    open.stage = waiting;
                    self.queues.checking.push(request);
                }
            }
        }
    }

    fn finish(&mut self, request: RequestId, running: Running, mut ended: Ended) {
        self.queues.in_flight.remove(&request);
        self.queues.stopping_items.remove(&request);
        self.look_again_if_overtaken(request);
        if let Some(warning) = ended.warning.take() {
            self.log(LogKind::Warning, warning);
        }
        self.fail_if_nothing_was_done(request, &mut ended);
        let Some(open) = self.calls.get_mut(&request) else { return };
        let call = &mut open.call;
        let id = call.id;
        self.disk.authors.forget(id);
        (call.state, call.error, call.ended_at) =
            (ended.state, ended.error.clone(), Some(self.now_ms));
        call.agent = ended.agent.take().or(call.agent.take());
        call.journal.unattended = ended.unattended;
        call.journal.timed_out_after = if ended.timed_out { open.intent.timeout_ms } else { None };

        let order = if ended.state == CallState::Cancelled { running.order } else { None };
        if let Some(what) = ended.blocked {
            (call.state, call.journal.standing) = (CallState::Cancelled, Standing::AwaitsConsent);
            let call = call.clone();
            self.tree.revert(id);
            self.end_without_result(request);
            self.ask_consent(&call, running.earlier, &what);
        } else if order == Some(Order::Skip) {
            let answer = skipped(call);
            self.tree.revert(id);
            self.commit_result(request, Ok(answer));
        } else if order == Some(Order::Retry)
            && open.is_awaited
            && matches!(self.phase, Phase::Going)
        {
            call.journal.standing = Standing::Barred;
            let call = call.clone();
            self.show(call);
            self.tree.revert(id);
            self.launch_again(request, running);
        } else if ended.state == CallState::Cancelled {
            self.end_without_result(request);
            ended.pause.into_iter().for_each(|cause| self.stop(Conclusion::Paused(cause)));
        } else {
            self.commit_result(request, ended.result.ok_or(ended.error.unwrap_or_default()));
        }
    }

    /// An agent with no answer has succeeded only if it has edited files, which its shell may have.
    fn fail_if_nothing_was_done(&self, request: RequestId, ended: &mut Ended) {
        let Some(call) = self.call(request) else { return };
        if let Some(agent) = ended.agent.as_mut().filter(|agent| agent.empty_output)
            && let Some(result) = &mut ended.result
            && self.tree.history.of_call(call.id).next().is_none()
        {
            let error = "it ended with no answer, and has changed no file";
            (result["ok"], result["error"]) = (false.into(), error.into());
            (ended.state, ended.error) = (CallState::Failed, Some(error.into()));
            agent.empty_output = false;
        }
    }

    /// A shell may have read the files as they were at its start, at its end, or in between.
    fn look_again_if_overtaken(&mut self, request: RequestId) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        let (id, history) = (open.call.id, &self.tree.history);
        let is_overtaken = |Seen(look, version): &&Seen| {
            open.intent.everything.contains(look)
                && history.since(*version).iter().any(|change| !change.calls().contains(&id))
        };
        let overtaken = open.call.journal.saw.iter().filter(is_overtaken);
        let again: Vec<Seen> =
            overtaken.map(|Seen(look, _)| Seen(look.clone(), history.version())).collect();
        open.call.journal.saw.extend(again);
    }

    pub(super) fn end_without_result(&mut self, request: RequestId) {
        let Some(open) = self.close(request) else { return };
        self.commands.push(Command::Forget(request));
        self.show(Call { state: CallState::Cancelled, ended_at: Some(self.now_ms), ..open.call });
    }

    fn commit_result(&mut self, request: RequestId, answer: Answer) {
        let delivered = Some(self.next_turn());
        let Some(open) = self.calls.get_mut(&request) else { return };
        open.call.journal.delivered = delivered;
        let (call, claim) = (open.call.clone(), open.line);
        if let (Ok(result), false) = (&answer, call.is_secret()) {
            self.commands.push(Command::Journal(Entry::Result(call.id, result.clone())));
        }
        let is_same_workflow = call.kind == CallKind::Workflow && claim.is_some();
        if !(call.kind == CallKind::Timer
            || call.is_secret()
            || call.journal.is_no_news
            || is_same_workflow)
        {
            self.diverge();
        }
        if let (Some(claim), true) = (claim, call.is_done()) {
            self.records.mark_used(claim.line);
        }
        self.note_confined_failure(&call);
        self.merge_persons_changes(&call);
        self.show(call);
        let commit = self.commit(true);
        self.calls.entry(request).and_modify(|open| {
            open.stage = Stage::Ready { answer, commit };
        });
        self.queues.ready.push_back(request);
    }

    pub(super) fn on_control(&mut self, control: Control) {
        let (number, order) = match control {
            Control::Skip(number) => (number, Order::Skip),
            Control::Retry(number) => (number, Order::Retry),
            Control::Pause => {
                return self.stop(Conclusion::paused("It was paused by request."));
            }
            Control::MaxAgents(most) => {
                self.setup.max_agents = most;
                return self.queues.to_launch.append(&mut self.queues.over_limit);
            }
        };
        let Some(request) = self.live_agent(number) else { return };
        if let Some(Stage::Running(running)) = self.calls.get_mut(&request).map(|it| &mut it.stage)
        {
            running.order = Some(order);
            self.commands.push(Command::Cancel(request));
        }
    }
}

/// Marks an agent as skipped by the person, and gives the failed result that its script gets.
fn skipped(call: &mut Call) -> serde_json::Value {
    let error = "it was skipped by request";
    (call.state, call.error) = (CallState::Failed, Some(error.into()));
    call.journal.standing = Standing::SkippedByPerson;
    let id = call.agent.as_ref().map(|agent| agent.id);
    serde_json::json!({
        "id": id, "name": call.label, "ok": false, "error": error, "output": "", "killed": true,
    })
}
