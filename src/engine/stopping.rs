//! Cancels calls, and ends an attempt with the disk in order.

use moonflow_vm::RequestId;

use super::protocol::{Command, Conclusion};
use super::records::rank;
use super::reusing::{Reason, flaw};
use super::{Engine, Phase, Stage};
use crate::model::facts::Fact;
use crate::model::files::FilePath;
use crate::model::format::{clip, count};
use crate::model::{Call, CallKind, LogKind, Standing};

impl Engine<'_> {
    /// The first reason to stop is the one that the run ends with.
    pub(super) fn stop(&mut self, conclusion: Conclusion) {
        let is_pause = matches!(conclusion, Conclusion::Paused(_));
        if matches!(self.phase, Phase::Going) {
            if matches!(conclusion, Conclusion::Completed(_)) {
                self.warn_of_unawaited();
            }
            if let Conclusion::Paused(cause) = &conclusion {
                self.commands.push(Command::HoldAgents(cause.clone()));
            }
            self.phase = Phase::Stopping(conclusion);
            self.commands.push(Command::Interrupt);
            self.on_commits_answer(false);
        }
        let launched = self.queues.starting.iter().chain(&self.queues.in_flight);
        for request in Vec::from_iter(launched.copied()) {
            let Some(open) = self.calls.get(&request) else { continue };
            // A pause lets work finish that is being paid for, or would be left half done.
            let finishes = is_pause
                && matches!(open.stage, Stage::Running(_))
                && matches!(open.call.kind, CallKind::Agent | CallKind::Bash);
            if !finishes {
                self.cancel(request);
            }
        }
    }

    /// The script's own writes are too short to stop, and always finish.
    pub(super) fn cancel(&mut self, request: RequestId) {
        let Some(open) = self.calls.get_mut(&request) else { return };
        let is_broken = matches!(self.phase, Phase::Broken(_));
        match open.stage {
            Stage::Starting { .. } if is_broken || !open.call.kind.writes() => {
                self.unstart(request);
                self.end_without_result(request);
            }
            Stage::Running(_) => {
                if open.call.agent.as_ref().is_some_and(|agent| agent.batch.is_some()) {
                    self.queues.stopping_items.insert(request);
                }
                self.commands.push(Command::Cancel(request));
            }
            _ => {}
        }
    }

    /// A script that ends without awaiting a write still meant it.
    pub(super) fn finish_unawaited_writes(&mut self) {
        let is_waiting_write =
            |open: &super::Open| open.call.kind.writes() && matches!(open.stage, Stage::Waiting(_));
        let writes = self.calls.iter().filter(|(_, open)| is_waiting_write(open));
        let mut has_launched = false;
        for request in Vec::from_iter(writes.map(|(request, _)| *request)) {
            match self.calls.get(&request).map(|open| self.usable_record(request, open)) {
                Some(Ok(usable)) if !has_launched => self.reuse(request, usable),
                _ => has_launched = self.launch(request).is_none(),
            }
        }
    }

    /// Nothing more may be done that a resume could not know of.
    pub(super) fn on_broke(&mut self, cause: String) {
        if !matches!(self.phase, Phase::Broken(_) | Phase::Finished) {
            self.phase = Phase::Broken(cause);
            self.commands.push(Command::Interrupt);
            self.stop(Conclusion::Cancelled);
            self.finish_checked();
        }
    }

    pub(super) fn settle_when_idle(&mut self) {
        let is_idle = self.queues.in_flight.is_empty() && self.queues.starting.is_empty();
        self.phase = match std::mem::replace(&mut self.phase, Phase::Finished) {
            Phase::Broken(cause) if self.queues.in_flight.is_empty() => {
                return self.commands.push(Command::Finish(Conclusion::Failed(cause)));
            }
            Phase::Stopping(conclusion)
                if is_idle && !self.disk.is_checking() && !self.disk.is_writing() =>
            {
                Phase::Settling(self.put_files_in_order(conclusion))
            }
            phase => phase,
        };
        let goes_on_writing = self.disk.is_writing()
            || matches!(self.phase, Phase::Settling(_))
            || (matches!(self.phase, Phase::Going) && self.do_calls_share_the_disk());
        if !goes_on_writing || matches!(self.phase, Phase::Broken(_) | Phase::Finished) {
            return;
        }
        if self.make_disk_match()
            && let Phase::Settling(conclusion) = &mut self.phase
        {
            let conclusion = std::mem::replace(conclusion, Conclusion::Cancelled);
            self.phase = Phase::Finished;
            self.tree.history.add(Fact::Settled);
            self.save_facts();
            self.commands.push(Command::Finish(conclusion));
        }
    }

    /// Calls in flight must not work on files that are behind the replay for longer than it takes
    /// to find what else can be reused.
    fn do_calls_share_the_disk(&self) -> bool {
        let uses_files =
            |request| self.calls.get(request).is_some_and(|open| open.call.kind != CallKind::Timer);
        self.queues.reused.is_none()
            && self.queues.with_record.is_empty()
            && matches!(self.script, super::ScriptState::Waiting)
            && self.queues.in_flight.iter().any(uses_files)
    }

    fn put_files_in_order(&mut self, conclusion: Conclusion) -> Conclusion {
        let conclusion = self.unless_a_write_failed(conclusion);
        self.warn_of_outdated_testers();
        let is_completed = matches!(conclusion, Conclusion::Completed(_));
        if is_completed && self.replay.is_script_the_same {
            self.count_forgotten_failures();
        }
        let has_ended_well = is_completed && !self.failures.integrity().has_failures();
        for record in Vec::from_iter(self.records.unused().into_iter().cloned()) {
            if is_completed && let Some(path) = self.made_by_another(&record) {
                self.failures.used_stale_result();
                let label = &record.label;
                let message =
                    format!("{path} may hold an edit by {label:?}, which was not asked for again");
                self.log(LogKind::Warning, message);
            }
            if has_ended_well {
                self.take_off(record);
            } else if let Some(patched) = self.tree.patch_exactly(&record) {
                self.tree.apply(patched, record.id);
                self.unmerged.merge_after(Some(record.journal.slot), &mut self.tree);
            }
        }
        self.tree.catch_up_with_commits();
        let leftovers = self.unmerged.merge_rest(&mut self.tree, has_ended_well);
        let has_only_replayed = self.counts.calls_launched == 0
            && matches!(conclusion, Conclusion::Paused(_) | Conclusion::Cancelled);
        if has_only_replayed {
            self.tree.give_up_writes();
        }
        match conclusion {
            _ if !leftovers.conflicts.is_empty() => {
                Conclusion::paused(self.conflict_words(&leftovers.conflicts, &conclusion))
            }
            Conclusion::Paused(cause) if cause.to_string().is_empty() => {
                Conclusion::paused("A change of yours did not merge where it belongs.")
            }
            _ if leftovers.are_tied_anew => Conclusion::ReplayAgain,
            conclusion => conclusion,
        }
    }

    fn conflict_words(&self, files: &[FilePath], conclusion: &Conclusion) -> String {
        let names = Vec::from_iter(files.iter().map(ToString::to_string)).join(", ");
        let resume = &self.setup.resume_command;
        let other_cause = match conclusion {
            Conclusion::Paused(pause) => pause.to_string(),
            Conclusion::Failed(cause) => cause.clone(),
            _ => String::new(),
        };
        let words = format!(
            "Your change to {names} conflicts with the run's, and your version is on the disk. \
             `{resume} --redo` starts from it and runs the calls that wrote it again; \
             `{resume} --reapply` takes the run's version and saves yours as a patch.\n{other_cause}"
        );
        words.trim_end().into()
    }

    /// The script has ended without this record, so its edits stay off the disk.
    fn take_off(&mut self, mut record: Call) {
        if !self.tree.has_unapplied_edits(&record) {
            return;
        }
        if !record.kind.writes_artifact() {
            let what = format!("the script no longer asks for {} {:?}", record.kind, record.label);
            self.save_patch(record.id, &what);
        }
        record.journal.standing = Standing::TakenOff;
        self.keep(record);
    }

    /// A failed call that an unchanged script does not ask for again has not been done. Those are
    /// excused that were only made because of an earlier failure, or that another has replaced.
    fn count_forgotten_failures(&mut self) {
        let is_open_failure = |call: &&Call| {
            call.kind == CallKind::Agent
                && flaw(call, &self.setup, &self.records) == Some(Reason::Failed)
                && call.asked_in >= self.replay.last_divergence.max(1)
        };
        let failures: Vec<&Call> = self.records.all().filter(is_open_failure).collect();
        let is_forgotten = |call: &&Call| {
            let came_before = |other: &&Call| {
                rank(other) < rank(call)
                    && !other.journal.branch.is_sibling_of(&call.journal.branch)
            };
            !failures.iter().any(came_before) && !self.records.is_superseded(call)
        };
        let unasked = self.records.unasked().filter(is_open_failure).filter(is_forgotten);
        let forgotten: Vec<Call> = unasked.cloned().collect();
        for call in forgotten {
            let mut call = Call { asked_in: self.setup.attempt, ..call };
            self.failures.delivered(&call);
            self.log(
                LogKind::Warning,
                format!(
                    "agent {:?} had failed, and the script did not ask for it again",
                    call.label
                ),
            );
            // The person is told once: a later resume may well have no use for it.
            call.journal.standing = Standing::Barred;
            self.show(call);
        }
    }

    /// A write that the script did not wait for has nobody else to tell of its failure.
    fn unless_a_write_failed(&self, conclusion: Conclusion) -> Conclusion {
        let mut writes = self.calls.values().filter(|it| it.call.kind.writes() && it.is_awaited);
        match (&conclusion, writes.find_map(|write| write.call.error.as_ref())) {
            (Conclusion::Completed(_), Some(error)) => Conclusion::Failed(format!(
                "A write that the script did not wait for failed: {error}"
            )),
            _ => conclusion,
        }
    }

    fn warn_of_outdated_testers(&mut self) {
        if !self.outdated_testers.is_empty() {
            let names = clip(&self.outdated_testers.join(", "), 400).into_owned();
            let message = format!(
                "These agents' edits were reused after other files had changed, so what they said \
                 about tests may be out of date: {names}"
            );
            self.log(LogKind::Warning, message);
        }
    }

    fn warn_of_unawaited(&mut self) {
        let unawaited = self.calls.values().filter(|open| {
            open.is_awaited
                && matches!(open.call.kind, CallKind::Agent | CallKind::Bash)
                && !matches!(open.stage, Stage::Ready { .. })
        });
        let name = |call: &Call| match call.label.as_str() {
            "" => format!("{} (unlabelled)", call.kind),
            label => format!("{} {label}", call.kind),
        };
        let names: Vec<String> = unawaited.map(|open| name(&open.call)).collect();
        if !names.is_empty() {
            let (calls, names) = (count(names.len(), "call"), names.join(", "));
            let names = clip(&names, 400);
            let message = format!("cancelled {calls} that the script did not wait for: {names}");
            self.log(LogKind::Warning, message);
        }
    }
}
