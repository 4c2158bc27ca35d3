//! Keeps what is known of the disk current, and the disk at the point that the replay has reached.

use std::collections::HashMap;

use moonflow_vm::RequestId;

use super::authors::{Authors, Means};
use super::protocol::{Check, Command, CommitId, Conclusion, Sighting};
use super::{Engine, Phase};
use crate::model::facts::{Author, Fact, Rewrite, Version};
use crate::model::files::{Edit, FilePath, Snapshot};
use crate::model::{Call, CallId, LogKind};

/// The disk is looked at in rounds. One is under way at a time, and the next grows meanwhile.
#[derive(Default)]
pub struct DiskWork {
    pub authors: Authors,
    wanted: Option<Check>,
    under_way: Option<Round>,
    rounds_begun: u64,
    /// The files that calls have read since those were last looked at.
    recent_reads: Vec<Read>,
    /// When each change that no call explains happened.
    unexplained: HashMap<FilePath, (Version, i64)>,
    writing: Writing,
    has_asked_about_commits: bool,
    /// A runtime that changes nothing has no use for a snapshot, and gives none.
    has_tried_snapshot: bool,
}

struct Round {
    takes_snapshot: bool,
}

struct Read {
    request: RequestId,
    path: FilePath,
    at_ms: i64,
    round: u64,
}

#[derive(Default)]
enum Writing {
    #[default]
    No,
    Asking,
    /// Until the journal has the plan.
    Planned(Vec<Rewrite>, CommitId),
    UnderWay(Vec<Rewrite>),
}

impl DiskWork {
    /// These give the round that will do it.
    pub fn want_check_of(&mut self, means: Means) -> u64 {
        let check = self.wanted.get_or_insert_default();
        match means {
            Means::Tool(path) => drop(check.written.insert(path)),
            Means::Shell(_) | Means::Unreported(_) => check.scan = true,
        }
        self.rounds_begun + 1
    }

    pub fn want_read(&mut self, request: RequestId, path: FilePath, at_ms: i64) -> u64 {
        let round = self.rounds_begun + 1;
        self.wanted.get_or_insert_default().read.insert(path.clone());
        self.recent_reads.push(Read { request, path, at_ms, round });
        round
    }

    pub fn want_snapshot(&mut self) -> u64 {
        if self.has_tried_snapshot {
            return 0;
        }
        if self.under_way.as_ref().is_some_and(|round| round.takes_snapshot) {
            return self.rounds_begun;
        }
        self.wanted.get_or_insert_default().snapshot = true;
        self.rounds_begun + 1
    }

    pub fn has_finished(&self, round: u64) -> bool {
        round + u64::from(self.under_way.is_some()) <= self.rounds_begun
    }

    pub fn is_writing(&self) -> bool {
        !matches!(self.writing, Writing::No)
    }

    pub fn is_checking(&self) -> bool {
        self.wanted.is_some() || self.under_way.is_some()
    }
}

impl Engine<'_> {
    pub(super) fn check_disk(&mut self) {
        if self.disk.under_way.is_some() || matches!(self.phase, Phase::Broken(_) | Phase::Finished)
        {
            return;
        }
        if let Some(check) = self.disk.wanted.take() {
            self.disk.authors.begin_check(check.scan);
            self.disk.under_way = Some(Round { takes_snapshot: check.snapshot });
            self.disk.rounds_begun += 1;
            self.commands.push(Command::Check(check));
        }
    }

    /// Says whether the first snapshot has been taken, and else asks for it.
    pub(super) fn want_snapshot(&mut self) -> bool {
        self.tree.history.snapshot.is_some() || self.disk.want_snapshot() == 0
    }

    pub(super) fn on_checked(&mut self, snapshot: Option<Snapshot>, sightings: Vec<Sighting>) {
        if let Some(snapshot) = snapshot {
            snapshot.notice().into_iter().for_each(|notice| self.log(LogKind::Note, notice));
            self.tree.history.add(Fact::Snapshot(snapshot));
            // Without it, a crash would leave no way to tell what the first calls have changed.
            self.hold_starts_for_commit();
        }
        self.note_sightings(sightings);
        if let Some(round) = self.disk.under_way.take() {
            self.disk.has_tried_snapshot |= round.takes_snapshot;
            self.disk.authors.end_check();
        }
        let finished = self.disk.rounds_begun;
        self.disk.recent_reads.retain(|read| read.round > finished);
        self.finish_checked();
    }

    fn hold_starts_for_commit(&mut self) {
        let latest = self.commit(false);
        for request in &self.queues.starting {
            if let Some(super::Stage::Starting { commit, .. }) =
                self.calls.get_mut(request).map(|open| &mut open.stage)
            {
                *commit = latest;
            }
        }
    }

    pub(super) fn note_sightings(&mut self, sightings: Vec<Sighting>) {
        if sightings.is_empty() {
            return;
        }
        for sighting in sightings {
            // A write that was refused may tell again of what a check has just found.
            let Edit { path, after, .. } = &sighting.found.edit;
            let history = &self.tree.history;
            if history.has_changed(path) && history.on_disk(path) == after.as_ref() {
                continue;
            }
            let by = self.disk.authors.of(&sighting);
            let (path, at_ms) =
                (sighting.found.edit.path.clone(), sighting.at_ms.unwrap_or(self.now_ms));
            if by == Author::Unknown {
                self.disk.unexplained.insert(path.clone(), (self.tree.history.version(), at_ms));
            }
            self.note_change(sighting.found.edit, by);
            let reads = self.disk.recent_reads.iter();
            let later = reads.filter(|read| read.path == path && read.at_ms >= at_ms);
            for request in Vec::from_iter(later.map(|read| read.request)) {
                self.saw_newer(request, &path, self.tree.history.version());
            }
        }
        self.commit(false);
    }

    pub(super) fn note_change(&mut self, edit: Edit, by: Author) {
        let path = edit.path.clone();
        if self.tree.found(edit, by).is_err() {
            self.stop(Conclusion::paused(format!(
                "{path} changed while an earlier edit was being put back into it, and the two \
                 conflict. It was left as it is."
            )));
        }
    }

    /// We may hear of an edit only after its change was found.
    pub(super) fn claim_late(&mut self, call: CallId, path: &FilePath) {
        let Some((change, at_ms)) = self.disk.unexplained.remove(path) else { return };
        let is_latest =
            self.tree.history.of_path(path).next_back().map(|it| it.version) == Some(change);
        if is_latest && self.disk.authors.can_have_written(call, at_ms, self.now_ms) {
            let by = Author::Calls { ids: vec![call], is_output: false };
            self.tree.history.add(Fact::Reassigned { change, by });
            self.tree.note_made(self.tree.history.since(change)[0].edit.clone());
        }
    }

    pub(super) fn merge_persons_changes(&mut self, call: &Call) {
        if call.is_done() && !self.unmerged.merge_after(Some(call.journal.slot), &mut self.tree) {
            self.pause_for_conflict();
        }
    }

    /// The stop finds the conflict again, and words it.
    pub(super) fn pause_for_conflict(&mut self) {
        self.stop(Conclusion::paused(String::new()));
    }

    /// Says whether the disk matches the replay, and else takes the next step toward that.
    pub(super) fn make_disk_match(&mut self) -> bool {
        match std::mem::take(&mut self.disk.writing) {
            Writing::No if self.tree.writes().next().is_none() => return true,
            Writing::No if self.must_ask_about_commits() => {
                self.disk.has_asked_about_commits = true;
                self.disk.writing = Writing::Asking;
                self.commands.push(Command::AskToTakeCommitsOff(self.tree.commits().len()));
            }
            Writing::No => {
                let writes: Vec<Rewrite> = self.tree.writes().collect();
                self.tree.history.add(Fact::Planned(writes.clone()));
                self.disk.writing = Writing::Planned(writes, self.commit(true));
            }
            Writing::Planned(writes, commit) if commit <= self.commits.done => {
                self.commands
                    .push(Command::Write(writes.iter().map(|it| it.edit.clone()).collect()));
                self.disk.writing = Writing::UnderWay(writes);
            }
            waiting => self.disk.writing = waiting,
        }
        false
    }

    fn must_ask_about_commits(&self) -> bool {
        self.setup.is_at_terminal
            && !self.disk.has_asked_about_commits
            && matches!(self.phase, Phase::Going)
            && self.tree.takes_commits_off()
    }

    pub(super) fn on_commits_answer(&mut self, may_take_off: bool) {
        if matches!(self.disk.writing, Writing::Asking) {
            self.disk.writing = Writing::No;
            if !may_take_off {
                self.tree.pin_commits();
            }
        }
    }

    pub(super) fn on_written(&mut self, made: Vec<Edit>, sightings: Vec<Sighting>) {
        let Writing::UnderWay(writes) = std::mem::take(&mut self.disk.writing) else { return };
        let mut writers: HashMap<_, _> = writes.iter().map(|it| (&it.edit.path, it.of)).collect();
        let has_written = !made.is_empty();
        for edit in made {
            let of = writers.remove(&edit.path).flatten();
            self.tree.written(Rewrite { edit, of });
        }
        self.note_sightings(sightings);
        if !has_written && self.tree.writes().eq(writes.iter().cloned()) {
            let path = writes.first().map(|it| it.edit.path.to_string()).unwrap_or_default();
            self.on_broke(format!("cannot put {path} as the run needs it"));
        }
        // A crash after the next call has begun must not leave these looking like that call's.
        self.hold_starts_for_commit();
    }
}
