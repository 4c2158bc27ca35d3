//! Starts the calls that no record answers.

use moonflow_vm::RequestId;

use super::consent::Permission;
use super::protocol::{Command, Conclusion, Ended, Reach, Replaced, Start};
use super::records::LineId;
use super::reusing::Reason;
use super::running::Running;
use super::{Claim, Engine, Phase, Stage, lookalikes};
use crate::model::facts::Fact;
use crate::model::{Call, CallId, CallKind, CallState, LogKind, Repeat, Standing, Usage};

/// What happens once the disk and the journal are ready for a call.
pub struct Plan {
    repeat: Option<Repeat>,
    continues: Option<CallId>,
    /// What it may repeat.
    earlier: Option<LineId>,
    /// The end that it is given in place of running.
    kept: Option<Box<Ended>>,
}

impl Engine<'_> {
    pub(super) fn launch_waiting(&mut self) {
        if !self.queues.stopping_items.is_empty() {
            return;
        }
        // A pause lets the rest of the round through, so that it shows all that need consent.
        let mut held_back = Vec::new();
        while let Some(request) = self.queues.to_launch.pop_first() {
            held_back.extend(self.launch(request));
        }
        for (call, earlier, why) in held_back {
            self.ask_consent(&call, earlier, why);
        }
    }

    /// Gives a call that needs consent, what it may repeat, and why it needs it.
    pub(super) fn launch(
        &mut self,
        request: RequestId,
    ) -> Option<(Call, Option<LineId>, &'static str)> {
        if !self.may_launch(request) {
            return None;
        }
        self.open_record(request);
        let open = self.calls.get(&request)?;
        let own = open.line.map(|claim| claim.line);
        let sites = open.intent.script_sites.as_deref();
        let earlier = self.records.repeated_by(&open.call, own, sites);
        let resumed = if open.intent.once == Some(true) { None } else { own };
        let continued = resumed.and_then(|line| self.continuable(open, line));
        let permission =
            if continued.is_some() { Permission::Free } else { self.permission(open, earlier) };
        let mut plan = Plan { repeat: None, continues: None, earlier, kept: None };
        match permission {
            Permission::Free => {}
            Permission::Confined(repeat) => plan.repeat = Some(repeat),
            Permission::Keep => plan.kept = Some(self.keep_earlier(request, earlier?).into()),
            Permission::Ask(why) => return Some((self.hold_back(request, earlier)?, earlier, why)),
        }
        match continued {
            Some(usable) => {
                plan.continues = Some(usable.record);
                self.take_over(request, usable.record, usable.patched);
            }
            None => self.save_unfinished_edits(request),
        }

        self.mark_reach(request, earlier);
        let open = self.calls.get_mut(&request)?;
        open.call.journal.repeated_freely =
            earlier.is_some() && plan.repeat.is_none() && plan.kept.is_none();
        let (reach, is_once) = (open.intent.reach, open.intent.once == Some(true));
        self.announce(request);
        // After a crash, the journal must know of a call that may have changed something.
        let commit = match reach {
            Reach::Reads if !is_once => self.commits.done,
            Reach::Tools if !is_once => self.commit(false),
            _ => self.commit(true),
        };
        self.calls.get_mut(&request)?.stage = Stage::Starting { plan, commit };
        self.queues.starting.push_back(request);
        None
    }

    fn may_launch(&mut self, request: RequestId) -> bool {
        let Some(open) = self.calls.get(&request) else { return false };
        if open.intent.once == Some(true)
            && self.failures.integrity().has_failures()
            && !self.setup.keep_failures
        {
            let (kind, label, resume) =
                (open.call.kind, &open.call.label, &self.setup.resume_command);
            self.stop(Conclusion::paused(format!(
                "The {kind} {label:?} runs only once, so it does not start while calls have failed. \
                 `{resume}` tries those again; with --keep-failures it goes on without them."
            )));
            return false;
        }
        if open.call.kind == CallKind::Agent {
            if self.counts.agents_launched >= self.setup.max_agents {
                self.queues.over_limit.insert(request);
                return false;
            }
            self.counts.agents_launched += 1;
        }
        true
    }

    /// Gives the call its ids, and the reason why it runs again.
    fn open_record(&mut self, request: RequestId) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        if let Some(Claim { line, is_own: false }) = open.line
            && self.records.has_others_with_key(line)
        {
            self.records.release(line);
            open.line = None;
        }
        self.counts.last_call.0 += 1;
        self.counts.calls_launched += 1;
        let call = &mut open.call;
        (call.id, call.created_at) = (self.counts.last_call, self.now_ms);
        if open.line.is_none() {
            self.records.note_new_call(call);
        }
        let earlier = open.line.map(|claim| self.records.latest(claim.line));
        call.journal.slot = earlier.map_or(call.id, |earlier| earlier.journal.slot);

        if let Some(agent) = &mut call.agent {
            // A call that never started has no files, so its number is still free.
            let unused = earlier.filter(|it| it.started_at.is_none() && !it.inherited);
            agent.id = unused.and_then(|it| Some(it.agent.as_ref()?.id)).unwrap_or_else(|| {
                self.counts.last_agent += 1;
                self.counts.last_agent
            });
            if call.label.is_empty() {
                call.label = format!("agent-{}", agent.id);
            }
        }
        // The script's own write, made again, gives what it gave before.
        call.journal.is_no_news = earlier.is_some_and(|it| it.kind.writes() && it.is_done());
        call.rerun_reason = match &open.stage {
            // A worker may have finished it since.
            Stage::Waiting(Some(Reason::Unfinished)) if self.setup.is_remote => None,
            Stage::Waiting(Some(reason)) => Some(reason.to_string()),
            _ => (self.records.take_lookalike(call))
                .and_then(|id| self.lookups.request(id))
                .and_then(|before| lookalikes::describe(&before, &open.intent.fields)),
        };
    }

    fn mark_reach(&mut self, request: RequestId, earlier: Option<LineId>) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        let (marks, intent) = (&mut open.call.journal, &open.intent);
        marks.ran_shell |= intent.reach == Reach::Shell;
        marks.reached_outside =
            intent.reach == Reach::Server || intent.once == Some(true) || earlier.is_some();
        let replaced = earlier.map(|line| self.records.latest(line).journal.slot);
        marks.replaces = replaced.filter(|slot| *slot != marks.slot);
        if let Some(line) = earlier {
            self.records.mark_superseded(line);
        }
    }

    fn announce(&mut self, request: RequestId) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        let (call, fields) = (open.call.clone(), open.intent.fields.clone());
        self.note_agent_asked(&call);
        if call.kind.is_notable()
            && let Some(reason) = &call.rerun_reason
        {
            self.log(LogKind::Note, format!("{} {:?} runs again: {reason}", call.kind, call.label));
        }
        self.commands.push(Command::Asked(call.clone().into(), fields));
        self.keep(call);
    }

    /// Ends a call before it starts, as one that the person is asked about.
    fn hold_back(&mut self, request: RequestId, earlier: Option<LineId>) -> Option<Call> {
        self.mark_reach(request, earlier);
        self.announce(request);
        let mut call = self.close(request)?.call;
        (call.state, call.ended_at) = (CallState::Cancelled, Some(self.now_ms));
        call.journal.standing = Standing::AwaitsConsent;
        self.commands.push(Command::Forget(request));
        self.show(call.clone());
        Some(call)
    }

    /// `--commands keep`: the earlier result, with its edits where they merge.
    fn keep_earlier(&mut self, request: RequestId, earlier: LineId) -> Ended {
        let Some(record) = self.records.done(earlier).cloned() else {
            return Ended::thrown("it was cut off, and you chose not to run it again".into());
        };
        self.records.mark_replaced(record.journal.slot);
        if let Ok(patched) = self.tree.patch(&record) {
            self.take_over(request, record.id, patched);
        }
        let mut looks = Vec::new();
        if let Some(open) = self.calls.get_mut(&request) {
            open.call.journal.saw.clear();
            open.call.journal.ran_shell = false;
            looks.clone_from(&open.intent.everything);
        }
        match self.recorded_answer(&record) {
            Ok(answer) => {
                let Call { state, error, .. } = record;
                Ended { state, error, result: answer.ok(), looks, ..Ended::default() }
            }
            Err(error) => Ended::paused(error),
        }
    }

    /// Makes an earlier record's edits and looks the call's own.
    fn take_over(&mut self, request: RequestId, from: CallId, patched: super::tree::Patched) {
        let (Some(open), Some(record)) = (self.calls.get_mut(&request), self.records.get(from))
        else {
            return;
        };
        let (marks, call) = (&record.journal, open.call.id);
        let own = &mut open.call.journal;
        own.saw.clone_from(&marks.saw);
        (own.ran_shell, own.asked_git, own.used_web) =
            (marks.ran_shell, marks.asked_git, marks.used_web);
        self.tree.history.add(Fact::Continued { call, from });
        self.tree.apply(patched, call);
    }

    /// A call starts clean, so the edits of its unfinished try are off the disk.
    fn save_unfinished_edits(&mut self, request: RequestId) {
        let Some(claim) = self.calls.get(&request).and_then(|open| open.line) else { return };
        let record = self.records.latest(claim.line);
        if record.kind.is_notable() && !record.is_done() {
            let words = format!("{} {:?} starts clean", record.kind, record.label);
            self.save_patch(record.id, &words);
        }
    }

    pub(super) fn save_patch(&mut self, call: CallId, what: &str) {
        let edits: Vec<_> = self.tree.history.of_call(call).map(|it| it.edit.clone()).collect();
        if !edits.is_empty() {
            let words = format!("{what}; its earlier edits are saved in");
            self.commands.push(Command::SavePatch { name: format!("call-{call}"), edits, words });
        }
    }

    /// Starts calls in the order of their launch, which is that of the script's requests.
    pub(super) fn start_launched(&mut self) {
        if matches!(self.phase, Phase::Broken(_) | Phase::Settling(_) | Phase::Finished) {
            return;
        }
        while let Some(&request) = self.queues.starting.front() {
            if let Some(open) = self.calls.get(&request)
                && let Stage::Starting { commit, .. } = open.stage
            {
                let needs_disk = !matches!(open.call.kind, CallKind::Timer | CallKind::Workflow);
                let needs_snapshot = matches!(open.intent.reach, Reach::Tools | Reach::Shell)
                    || (self.setup.is_remote && open.call.kind.is_notable());
                let has_snapshot = !needs_snapshot || self.want_snapshot();
                let has_disk = !needs_disk || self.make_disk_match();
                if !has_snapshot || !has_disk || commit > self.commits.done {
                    return;
                }
                self.start(request);
            }
            self.queues.starting.pop_front();
        }
    }

    fn start(&mut self, request: RequestId) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        let running = Stage::Running(Running::default());
        let Stage::Starting { plan, .. } = std::mem::replace(&mut open.stage, running) else {
            return;
        };
        let Plan { repeat, continues, earlier, kept } = plan;
        open.stage = Stage::Running(Running::new(repeat, earlier));
        self.queues.in_flight.insert(request);
        let call = &mut open.call;
        call.journal.was_confined = repeat.is_some();
        if call.kind != CallKind::Agent {
            call.state =
                if call.question.is_some() { CallState::Waiting } else { CallState::Running };
            call.started_at = Some(self.now_ms);
        }
        if let Some(ended) = kept {
            self.commands.push(Command::Forget(request));
            return self.on_ended(request, ended);
        }
        let (call, claim) = (call.clone(), open.line);
        let replaced = claim.map(|Claim { line, is_own }| Replaced {
            calls: self.records.cut_off(line).into(),
            is_retraced: is_own && self.is_retraced(self.records.latest(line)),
        });
        self.commands.push(Command::Start(Start {
            request,
            call: call.id,
            agent: call.agent.clone(),
            repeat,
            continues,
            follows: call.journal.follows,
            replaced: replaced.unwrap_or_default(),
        }));
        let is_question = call.question.is_some();
        self.show(call);
        if is_question {
            self.commit(false);
        }
    }

    /// A call that never started has reached nothing, and has none of the edits that it took over.
    pub(super) fn unstart(&mut self, request: RequestId) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        let Stage::Starting { plan, .. } = &open.stage else { return };
        let (marks, id) = (&mut open.call.journal, open.call.id);
        (marks.ran_shell, marks.reached_outside) = (false, plan.earlier.is_some());
        self.tree.revert(id);
    }

    /// Pauses once the agents that the limit let through have ended.
    pub(super) fn pause_at_limit(&mut self) {
        let queues = &self.queues;
        let is_working = |request| {
            let kind = self.calls.get(request).map(|open| open.call.kind);
            !matches!(kind, Some(CallKind::Timer | CallKind::Ask))
        };
        if queues.over_limit.is_empty()
            || !matches!((&self.phase, &self.script), (Phase::Going, super::ScriptState::Waiting))
            || !queues.ready.is_empty()
            || !queues.starting.is_empty()
            || queues.in_flight.iter().any(is_working)
        {
            return;
        }
        let (most, resume) = (self.setup.max_agents, &self.setup.resume_command);
        let needed = queues.over_limit.len() as u32 + self.totals.waiting_items;
        let enough = (2 * most).max(needed).min(super::MOST_AGENTS);
        self.stop(Conclusion::paused(format!(
            "The run has reached --max-agents {most}. To go on: {resume} --max-agents {enough}"
        )));
    }

    /// The try that was cancelled for another leaves nothing behind, and the call starts anew.
    pub(super) fn launch_again(&mut self, request: RequestId, running: Running) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        self.counts.last_call.0 += 1;
        let call = &mut open.call;
        (call.id, call.created_at) = (self.counts.last_call, self.now_ms);
        (call.state, call.started_at, call.ended_at) = (CallState::Queued, None, None);
        (call.journal.standing, call.journal.saw) = (Standing::Usual, Vec::new());
        call.rerun_reason = Some(Reason::Barred.to_string());
        if let Some(agent) = &mut call.agent {
            self.counts.last_agent += 1;
            (agent.id, agent.usage) = (self.counts.last_agent, Usage::default());
        }
        self.announce(request);
        let commit = self.commit(false);
        self.calls.entry(request).and_modify(|open| {
            let Running { repeat, earlier, .. } = running;
            let plan = Plan { repeat, continues: None, earlier, kept: None };
            open.stage = Stage::Starting { plan, commit };
        });
        self.queues.starting.push_back(request);
    }
}
