//! The files as the replay has them: the disk, but for what is still to be written to it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::history::{Change, History};
use crate::model::facts::{Author, Fact, Rewrite, Version};
use crate::model::files::{Conflict, Content, Contents, Edit, FilePath, Place};
use crate::model::{Call, CallId, CallKind};

pub struct Tree<'a> {
    pub history: History,
    pub contents: &'a dyn Contents,
    /// The files that are not as the disk has them.
    unwritten: BTreeMap<FilePath, Option<Content>>,
    /// The last call of this attempt that wrote each file.
    writers: HashMap<FilePath, CallId>,
    /// Changes that several calls share are applied once.
    applied: HashSet<Version>,
    /// Set if the run's commits cannot be taken off. Their files then stay as they were committed
    /// until the replay has caught up with them.
    pinned: Option<HashMap<FilePath, Option<Content>>>,
    /// Grows whenever a file changes.
    pub revision: u64,
    /// The edits to the project that this attempt's calls have made or reused, for checkpoints.
    pub made: Vec<Edit>,
}

/// The files as a record would leave them.
#[derive(Default)]
pub struct Patched {
    files: BTreeMap<FilePath, Option<Content>>,
    versions: Vec<Version>,
}

impl<'a> Tree<'a> {
    /// The files as they are on the disk.
    pub fn new(history: History, contents: &'a dyn Contents) -> Self {
        Self {
            history,
            contents,
            unwritten: BTreeMap::new(),
            writers: HashMap::new(),
            applied: HashSet::new(),
            pinned: None,
            revision: 0,
            made: Vec::new(),
        }
    }

    pub fn get(&self, path: &FilePath) -> Option<&Content> {
        match self.unwritten.get(path) {
            Some(content) => content.as_ref(),
            None => self.history.on_disk(path),
        }
    }

    pub fn set(&mut self, path: &FilePath, content: Option<Content>) {
        self.revision += 1;
        if let Some(pinned) = &mut self.pinned
            && pinned.get(path) == Some(&content)
        {
            pinned.remove(path);
        }
        if self.history.on_disk(path) == content.as_ref() {
            self.unwritten.remove(path);
        } else {
            self.unwritten.insert(path.clone(), content);
        }
    }

    fn set_by_call(&mut self, path: &FilePath, content: Option<Content>) {
        let before = self.get(path).cloned();
        self.note_made(Edit { path: path.clone(), before, after: content.clone() });
        self.set(path, content);
    }

    pub fn note_made(&mut self, edit: Edit) {
        if matches!(edit.path.place(), Place::Project(_)) {
            self.made.push(edit);
        }
    }

    /// `onto`, with an edit made to it.
    pub fn merge(&self, edit: &Edit, onto: Option<&Content>) -> Result<Option<Content>, Conflict> {
        if onto == edit.before.as_ref() || onto == edit.after.as_ref() {
            return Ok(edit.after.clone());
        }
        match edit.path.place() {
            Place::Head => self.contents.commit_again(edit, onto).map(Some),
            // Two additions to the end of a file touch the same place, and yet do not conflict.
            _ if edit.before.is_some() && onto.is_some() => self
                .contents
                .merge(edit, onto)
                .or_else(|_| self.contents.append(edit, onto).map(Some)),
            _ => self.contents.merge(edit, onto),
        }
    }

    /// Makes all of a record's edits, or gives the file in which one does not merge.
    pub fn patch(&self, record: &Call) -> Result<Patched, FilePath> {
        let mut patched = Patched::default();
        for change in self.unapplied(record) {
            let edit = &change.edit;
            let onto = patched.files.get(&edit.path).map_or(self.get(&edit.path), Option::as_ref);
            let content = match record.kind {
                CallKind::WriteFile | CallKind::WriteArtifact => Ok(edit.after.clone()),
                CallKind::AppendFile | CallKind::AppendArtifact if onto != edit.before.as_ref() => {
                    self.contents.append(edit, onto).map(Some)
                }
                _ if change.is_output() => self.merge(edit, onto).or(Ok(edit.after.clone())),
                _ => self.merge(edit, onto),
            };
            patched.files.insert(edit.path.clone(), content.map_err(|_| edit.path.clone())?);
            patched.versions.push(change.version);
        }
        Ok(patched)
    }

    /// As [`Self::patch`], but only onto the very files that the record had edited.
    pub fn patch_exactly(&self, record: &Call) -> Option<Patched> {
        let mut files = HashMap::new();
        for Change { edit, .. } in self.unapplied(record) {
            let now = files.insert(&edit.path, edit.after.as_ref());
            if now.unwrap_or(self.get(&edit.path)) != edit.before.as_ref() {
                return None;
            }
        }
        self.patch(record).ok()
    }

    pub fn is_applied(&self, change: &Change) -> bool {
        self.applied.contains(&change.version)
    }

    pub fn has_unapplied_edits(&self, record: &Call) -> bool {
        self.unapplied(record).next().is_some()
    }

    fn unapplied(&self, record: &Call) -> impl Iterator<Item = &Change> {
        self.history.of_call(record.id).filter(|change| {
            let stays = self.pinned.is_some() && change.edit.path.place() == Place::Head;
            !stays && !self.applied.contains(&change.version)
        })
    }

    pub fn apply(&mut self, patched: Patched, writer: CallId) {
        self.applied.extend(patched.versions);
        for (path, content) in patched.files {
            self.set_by_call(&path, content);
            self.writers.insert(path, writer);
        }
    }

    /// Takes a call's edits off again, as far as they come off cleanly.
    pub fn revert(&mut self, call: CallId) {
        let own = self.history.of_call(call).filter(|change| change.calls().len() == 1);
        let changes: Vec<Change> = own.rev().cloned().collect();
        for Change { edit, version, .. } in changes {
            let is_latest = self.get(&edit.path) == edit.after.as_ref();
            if (is_latest || edit.path.place() != Place::Head)
                && let Ok(content) = self.merge(&reversed(&edit), self.get(&edit.path))
            {
                self.set_by_call(&edit.path, content);
                self.applied.remove(&version);
                self.writers.remove(&edit.path);
            }
        }
    }

    /// Notes a change that was found on the disk. It is a conflict if it does not merge with what
    /// was still to be written to that file, which is then given up.
    pub fn found(&mut self, edit: Edit, by: Author) -> Result<(), Conflict> {
        let path = edit.path.clone();
        let was_pinned = self.pinned.as_mut().and_then(|pinned| pinned.remove(&path)).is_some();
        let unwritten = self.unwritten.remove(&path);
        let unwritten = if was_pinned { None } else { unwritten };
        let merged = unwritten.map(|content| {
            let onto = content.as_ref();
            self.merge(&edit, onto).or_else(|_| self.contents.append(&edit, onto).map(Some))
        });
        if let Author::Calls { ids, .. } = &by {
            self.note_made(edit.clone());
            self.applied.insert(self.history.version());
            self.writers.extend(ids.first().map(|&id| (path.clone(), id)));
        }
        self.history.add(Fact::Changed { edit, by });
        self.revision += 1;
        if let Some(content) = merged.transpose()? {
            self.set(&path, content);
        }
        Ok(())
    }

    /// What would make the disk match.
    pub fn writes(&self) -> impl Iterator<Item = Rewrite> {
        let is_pinned = |path| self.pinned.as_ref().is_some_and(|it| it.contains_key(path));
        let replayed = self.unwritten.iter().filter(move |(path, _)| !is_pinned(*path));
        replayed.chain(self.pinned.iter().flatten()).filter_map(|(path, after)| {
            let before = self.history.on_disk(path);
            let edit =
                || Edit { path: path.clone(), before: before.cloned(), after: after.clone() };
            (before != after.as_ref()).then(|| Rewrite { edit: edit(), of: self.writer(path) })
        })
    }

    pub fn written(&mut self, Rewrite { edit, of }: Rewrite) {
        let (path, content) = (edit.path.clone(), self.get(&edit.path).cloned());
        self.history.add(Fact::Changed { edit, by: Author::Replay { of } });
        self.set(&path, content);
    }

    pub fn writer(&self, path: &FilePath) -> Option<CallId> {
        self.writers.get(path).copied()
    }

    pub fn set_writer(&mut self, path: &FilePath, writer: CallId) {
        self.writers.insert(path.clone(), writer);
    }

    pub fn unwritten_paths(&self) -> impl Iterator<Item = &FilePath> {
        self.unwritten.keys()
    }

    /// Leaves the disk as it is.
    pub fn give_up_writes(&mut self) {
        self.unwritten.clear();
        self.pinned.iter_mut().for_each(HashMap::clear);
    }

    /// The run's commits, oldest first.
    pub fn commits(&self) -> Vec<&Change> {
        let head = FilePath::head();
        let moves = self.history.of_path(&head).rev().take_while(|change| {
            change.version >= self.history.start() && change.by != Author::Restart
        });
        let versions: Vec<Version> = moves.map(|change| change.version).collect();
        let moves = versions.into_iter().rev().flat_map(|it| self.history.since(it).first());
        moves.filter(|change| !change.calls().is_empty()).collect()
    }

    /// Whether making the disk match would take commits off the branch.
    pub fn takes_commits_off(&self) -> bool {
        let head = FilePath::head();
        self.unwritten.contains_key(&head)
            && self.history.last_writer(&head, self.history.version()).is_some()
    }

    pub fn are_commits_pinned(&self) -> bool {
        self.pinned.is_some()
    }

    /// Leaves the run's commits on the branch, and their files on the disk.
    pub fn pin_commits(&mut self) {
        let head = self.history.on_disk(&FilePath::head());
        let mut pinned = HashMap::new();
        for commit in self.commits() {
            let edited = || {
                let changes = commit.calls().iter().flat_map(|&call| self.history.of_call(call));
                changes.map(|change| change.edit.path.clone()).collect()
            };
            for path in self.contents.files_committed(&commit.edit).unwrap_or_else(edited) {
                let committed = head.and_then(|head| self.contents.committed(head, &path));
                let is_behind =
                    self.unwritten.get(&path).is_some_and(|content| *content != committed);
                if is_behind && matches!(path.place(), Place::Project(_)) {
                    pinned.insert(path, committed);
                }
            }
        }
        self.unwritten.remove(&FilePath::head());
        self.pinned = Some(pinned);
    }

    /// The committed files that are ahead of the replay.
    pub fn pinned_paths(&self) -> impl Iterator<Item = &FilePath> {
        self.pinned.iter().flat_map(HashMap::keys)
    }

    /// Moves the replay on to the committed files that it has not reached.
    pub fn catch_up_with_commits(&mut self) {
        for (path, content) in self.pinned.clone().into_iter().flatten() {
            self.set(&path, content);
        }
    }
}

pub fn reversed(edit: &Edit) -> Edit {
    Edit { path: edit.path.clone(), before: edit.after.clone(), after: edit.before.clone() }
}
