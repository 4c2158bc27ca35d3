//! Whether a record answers a call, and what follows if it does.

use std::fmt;

use moonflow_vm::RequestId;

use super::consent::is_freed;
use super::looks::Comparison;
use super::protocol::{Answer, Command, CommitId, Conclusion};
use super::records::{LineId, Records, turn_in};
use super::sharing::Sharing;
use super::tree::Patched;
use super::{Claim, Engine, Open, Setup, Stage};
use crate::model::facts::Seen;
use crate::model::files::{FilePath, Look, Place};
use crate::model::{
    Call, CallId, CallKind, CallState, JournalMarks, LogKind, QuestionKind, Standing,
};

/// Why a record does not answer its call.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Failed,
    Unfinished,
    Refused,
    Barred,
    HeldBack,
    AlwaysRuns,
    BeforeFailure,
    Unattended,
    HasMoreTime,
    FollowsNews,
    Overtaken,
    SessionChanged,
    FileChanged(FilePath),
    GitChanged,
    Conflict(FilePath),
    Restarted(FilePath),
    SharedEdit(FilePath),
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Failed => write!(out, "it failed"),
            Self::Unfinished => write!(out, "it had not finished"),
            Self::Refused => write!(out, "a limit had refused it"),
            Self::Barred => write!(out, "it was asked to run again"),
            Self::HeldBack => write!(out, "it had been held back"),
            Self::AlwaysRuns => write!(out, "it is never reused"),
            Self::BeforeFailure => write!(out, "the run failed just after it"),
            Self::Unattended => write!(out, "nobody could be asked then"),
            Self::HasMoreTime => write!(out, "it timed out, and now has more time"),
            Self::FollowsNews => write!(out, "it follows a new result"),
            Self::Overtaken => write!(out, "another call has run in its place since"),
            Self::SessionChanged => write!(out, "an earlier call of its session ran again"),
            Self::FileChanged(path) => write!(out, "{path} has changed"),
            Self::GitChanged => write!(out, "git's branch, index or commits have changed"),
            Self::Conflict(path) => write!(out, "its edit to {path} no longer merges"),
            Self::Restarted(path) => write!(out, "its edit to {path} was undone"),
            Self::SharedEdit(path) => write!(out, "it or a call beside it changed {path}"),
        }
    }
}

/// A record that will do.
pub struct Usable {
    pub record: CallId,
    pub patched: Patched,
    /// It is part of the last attempt's line of events.
    is_retraced: bool,
    /// Why it would not do, had the person or the script not insisted on it.
    stale: Option<Reason>,
}

/// Why a call would run again whatever the files hold.
pub fn flaw(call: &Call, setup: &Setup, records: &Records) -> Option<Reason> {
    let came_last =
        setup.failed_attempt.and_then(|failed| turn_in(call, failed)) > records.last_agent_turn;
    let failure_counts = call.kind == CallKind::Agent || call.journal.broke_branch;
    match (call.journal.standing, call.state) {
        (Standing::Barred, _) => Some(Reason::Barred),
        (Standing::SkippedByPerson, _) => None,
        (Standing::AwaitsConsent, _) => Some(Reason::HeldBack),
        _ if is_freed(call, setup) => Some(Reason::HeldBack),
        (_, CallState::Skipped) => Some(Reason::Refused),
        (_, CallState::Failed) if call.kind == CallKind::Ask => Some(Reason::Failed),
        (_, CallState::Failed) if failure_counts => {
            (!call.retried && !setup.keep_failures).then_some(Reason::Failed)
        }
        (_, CallState::Failed) => came_last.then_some(Reason::BeforeFailure),
        (_, CallState::Completed) if came_last && sees_beyond_the_files(call) => {
            Some(Reason::BeforeFailure)
        }
        (_, CallState::Completed) => {
            (call.journal.unattended && setup.can_ask).then_some(Reason::Unattended)
        }
        _ => Some(Reason::Unfinished),
    }
}

/// A read whose answer can change while the known files stay as they are.
fn sees_beyond_the_files(call: &Call) -> bool {
    match call.kind {
        CallKind::ListFiles | CallKind::ListWorkflows => true,
        CallKind::Fetch => matches!(call.label.split(' ').next(), Some("GET" | "HEAD")),
        _ => false,
    }
}

impl Engine<'_> {
    /// Reuses the earliest record that answers a waiting call, if one does.
    pub(super) fn reuse_next(&mut self) -> bool {
        loop {
            while let Some((rank, request)) = self.queues.with_record.pop_first() {
                let Some(open) = self.calls.get(&request) else { continue };
                match self.usable_record(request, open) {
                    Ok(usable) => {
                        self.reuse(request, usable);
                        return true;
                    }
                    Err(reason) => {
                        let (revision, outdated) = &mut self.queues.outdated;
                        if outdated.is_empty() {
                            *revision = self.tree.revision;
                        }
                        outdated.push((rank, request));
                        self.calls.entry(request).and_modify(|open| {
                            open.stage = Stage::Waiting(Some(reason));
                        });
                    }
                }
            }
            let (revision, outdated) = std::mem::take(&mut self.queues.outdated);
            if outdated.is_empty() || revision == self.tree.revision {
                self.queues.to_launch.extend(outdated.into_iter().map(|(_, request)| request));
                return false;
            }
            self.queues.with_record.extend(outdated);
        }
    }

    pub(super) fn usable_record(&self, request: RequestId, open: &Open) -> Result<Usable, Reason> {
        let Some(Claim { line, is_own }) = open.line else { return Err(Reason::Unfinished) };
        let latest = self.records.latest(line);
        let is_once = open.intent.once == Some(true);
        if open.intent.always_runs && !is_once {
            return Err(Reason::AlwaysRuns);
        }
        let usable = |record: &Call| {
            if let Some(reason) = self.objection(request, open, record) {
                return Err(reason);
            }
            self.holds(open, record, is_own && record.id == latest.id, is_once)
        };
        usable(latest).or_else(|reason| {
            self.records.answers(line).skip(1).find_map(|record| usable(record).ok()).ok_or(reason)
        })
    }

    /// What speaks against a record, apart from the files.
    fn objection(&self, request: RequestId, open: &Open, record: &Call) -> Option<Reason> {
        if let Some(reason) = flaw(record, &self.setup, &self.records) {
            return Some(reason);
        }
        let has_more_time = |then| open.intent.timeout_ms.is_none_or(|now| now > then);
        let is_confirmation =
            record.question.as_ref().is_some_and(|it| it.kind == QuestionKind::Confirm);
        let is_only_retraced = matches!(
            record.kind,
            CallKind::Timer | CallKind::ListWorkflows | CallKind::CheckWorkflow
        );
        if record.journal.timed_out_after.is_some_and(has_more_time) {
            Some(Reason::HasMoreTime)
        } else if (is_confirmation && open.intent.epoch > record.attempt)
            || (is_only_retraced && !self.is_retraced(record))
            || (record.journal.idle && self.guards_a_new_call(request, record))
        {
            Some(Reason::FollowsNews)
        } else if open.intent.once != Some(true) && self.records.is_overtaken(record) {
            Some(Reason::Overtaken)
        } else {
            None
        }
    }

    /// A timeout that once came too late to matter would now beat the retry that it guards.
    fn guards_a_new_call(&self, timer: RequestId, record: &Call) -> bool {
        let outdated = self.queues.outdated.1.iter().map(|(_, request)| request);
        let mut others = outdated.chain(&self.queues.to_launch).filter(|&&other| other != timer);
        others.any(|other| {
            self.calls.get(other).is_some_and(|open| {
                open.call.kind != CallKind::Timer
                    && !matches!(open.stage, Stage::Waiting(Some(Reason::Unfinished)))
                    && !open.call.journal.branch.is_sibling_of(&record.journal.branch)
            })
        })
    }

    pub(super) fn is_retraced(&self, record: &Call) -> bool {
        self.replay.is_retracing
            && record.asked_in >= self.replay.last_divergence.max(1)
            && matches!(record.journal.standing, Standing::Usual | Standing::SkippedByPerson)
    }

    /// The two rules: a record is taken unchecked while the last attempt is retraced, and after
    /// that if what it saw is what the files hold. Either way its edits must merge.
    pub(super) fn holds(
        &self,
        open: &Open,
        record: &Call,
        may_retrace: bool,
        is_once: bool,
    ) -> Result<Usable, Reason> {
        let id = record.id;
        let is_retraced = may_retrace && self.is_retraced(record);
        let mut usable =
            Usable { record: id, patched: Patched::default(), is_retraced, stale: None };
        if record.journal.standing == Standing::SkippedByPerson {
            return Ok(usable);
        }
        if let Some(path) = self.tree.history.restarted_file(id) {
            return Err(Reason::Restarted(path.clone()));
        }
        if record.journal.follows != open.call.journal.follows {
            return Err(Reason::SessionChanged);
        }
        match self.sharing(record, is_retraced) {
            Sharing::Harmless => {}
            Sharing::Unsure(path) => return Err(Reason::SharedEdit(path)),
            Sharing::AlreadyMade(path) => {
                // To run it again would make its edit twice.
                usable.stale = Some(Reason::SharedEdit(path));
                usable.patched = self.tree.patch(record).unwrap_or_default();
                return Ok(usable);
            }
        }
        if !is_retraced {
            let comparison = Comparison { tree: &self.tree, own_files: &self.setup.own_files };
            usable.stale = comparison.change(record);
        }
        let may_be_stale = is_once || (self.setup.keep_stale && !record.kind.writes());
        if !may_be_stale && let Some(reason) = usable.stale {
            return Err(reason);
        }
        usable.patched = self.tree.patch(record).map_err(Reason::Conflict)?;
        Ok(usable)
    }

    pub(super) fn recorded_answer(&self, record: &Call) -> Result<Answer, String> {
        let result = self.lookups.result(record.id)?;
        Ok(result.ok_or_else(|| record.error.clone().unwrap_or_default()))
    }

    pub(super) fn reuse(&mut self, request: RequestId, usable: Usable) {
        let Some(mut record) = self.records.hand_over(usable.record) else { return };
        let answer = match self.recorded_answer(&record) {
            Ok(answer) => answer,
            Err(error) => return self.stop(Conclusion::Failed(error)),
        };
        if !usable.is_retraced {
            self.diverge();
            let comparison = Comparison { tree: &self.tree, own_files: &self.setup.own_files };
            if record.kind == CallKind::Agent
                && usable.stale.is_none()
                && comparison.has_shell_seen_other_files(&record)
            {
                self.outdated_testers.push(record.label.clone());
            }
        }
        self.tree.apply(usable.patched, usable.record);
        let delivered = Some(self.next_turn());
        let Some(open) = self.calls.get_mut(&request) else { return };
        open.line.iter().for_each(|claim| self.records.mark_used(claim.line));
        let is_older = open.line.is_some_and(|it| self.records.latest(it.line).id != record.id);
        let came_back_in = is_older.then_some(self.setup.attempt).or(record.journal.came_back_in);

        let is_once = open.intent.once == Some(true);
        let standing = match (record.journal.standing, &usable.stale) {
            (Standing::SkippedByPerson, _) => Standing::SkippedByPerson,
            (_, Some(_)) if !is_once => Standing::Stale,
            _ => Standing::Usual,
        };
        let asked = std::mem::take(&mut open.call);
        if record.asked_in < self.replay.last_divergence {
            self.records.note_new_call(&asked);
        }
        if !asked.label.is_empty() {
            record.relabel(asked.label);
        }
        // `retried` and `broke_branch` are judged afresh: an edited script may not do as it did.
        let call = Call {
            phase: asked.phase,
            workflow: asked.workflow,
            node: asked.node,
            line: asked.line,
            asked_in: asked.asked_in,
            retried: false,
            journal: JournalMarks {
                branch: asked.journal.branch,
                site: asked.journal.site,
                delivered,
                came_back_in,
                standing,
                broke_branch: false,
                withdrawn: false,
                ..record.journal
            },
            ..record
        };
        open.call = call.clone();
        open.stage = Stage::Ready { answer, commit: CommitId::default() };
        let fields = open.intent.fields.take();
        let saves_work = matches!(call.kind, CallKind::Agent | CallKind::Ask | CallKind::Bash);
        self.totals.cached_calls += u32::from(saves_work);
        self.queues.ready.push_back(request);
        self.queues.reused = Some(request);
        self.commands.push(Command::Asked(call.clone().into(), fields));

        if let Some(reason) = usable.stale {
            let (kind, label) = (call.kind, &call.label);
            let how =
                if is_once { "runs only once, so it is reused" } else { "is reused, and stale" };
            self.log(LogKind::Warning, format!("{kind} {label:?} {how}: {reason}"));
        }
        self.note_agent_asked(&call);
        self.merge_persons_changes(&call);
        self.show(call);
    }

    /// The loser of a race may have left edits, which the calls after it saw.
    pub(super) fn retrace_withdrawn(&mut self, request: RequestId) {
        let Some(Claim { line, is_own }) = self.calls.get(&request).and_then(|it| it.line) else {
            return;
        };
        let record = self.records.latest(line);
        if !is_own || !record.journal.withdrawn || !self.is_retraced(record) {
            return self.records.release(line);
        }
        if let Ok(patched) = self.tree.patch(record) {
            let record = Call { asked_in: self.setup.attempt, ..record.clone() };
            self.tree.apply(patched, record.id);
            self.records.mark_used(line);
            self.keep(record);
        }
    }

    /// The cut-off try of a line, if its agent can go on from where it was.
    pub(super) fn continuable(&self, open: &Open, line: LineId) -> Option<Usable> {
        let record = self.records.latest(line);
        // A fork has worktrees of its own, and the agent remembers the folders of the original's.
        let is_in_worktree = |Seen(look, _): &Seen| matches!(look, Look::File(path) if matches!(path.place(), Place::Worktree(_)));
        let has_moved = record.inherited && record.journal.saw.iter().any(is_in_worktree);
        let can_go_on = record.kind == CallKind::Agent
            && !has_moved
            && record.is_cut_off()
            && record.journal.standing == Standing::Usual
            && !open.intent.always_runs
            && self.shared_changes(record).next().is_none()
            && self.lookups.has_session(record.id);
        if !can_go_on {
            return None;
        }
        self.holds(open, record, true, false).ok().filter(|usable| usable.stale.is_none())
    }
}
