//! The changes that the person made between attempts, and where each belongs in the replay.

use super::history::{Change, History};
use super::records::Records;
use super::tree::{Tree, reversed};
use crate::model::facts::{Author, Fact, Version};
use crate::model::files::{Contents, Edit, FilePath, Place};
use crate::model::{Call, CallId};

/// What to do where the person has undone the run's edit, or changed it in a way that conflicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// Take the run's version.
    Reapply,
    /// Start from the person's version, and run the calls that wrote the file again.
    Redo,
}

/// The changes on which the person has to choose.
#[derive(Default)]
pub struct InDoubt {
    pub undone: Vec<Change>,
    pub conflicting: Vec<Change>,
}

/// Takes the changes that no call explains for the person's, but for those that are in doubt.
pub fn take_in(history: &mut History, records: &Records, contents: &dyn Contents) -> InDoubt {
    let mut doubt = InDoubt::default();
    let is_open = |change: &&Change| {
        matches!(change.by, Author::Unknown | Author::Person { conflicts: true, .. })
    };
    let open: Vec<Change> = history.own_changes().iter().filter(is_open).cloned().collect();
    for change in open {
        if change.by != Author::Unknown {
            doubt.conflicting.push(change);
        } else if let Some(by) = author_of(&change, history, records, contents) {
            history.add(Fact::Reassigned { change: change.version, by });
        } else {
            doubt.undone.push(change);
        }
    }
    doubt
}

/// `None` if the change undoes an edit that the run still counts on.
fn author_of(
    change: &Change,
    history: &History,
    records: &Records,
    contents: &dyn Contents,
) -> Option<Author> {
    let Edit { path, after, .. } = &change.edit;
    let earlier = history.of_path(path).take_while(|it| it.version < change.version);
    let edits = Vec::from_iter(earlier.filter(|it| !it.calls().is_empty()));
    let is_artifact = matches!(path.place(), Place::Artifact(_));
    let Some(writer) = history.last_writer(path, change.version) else {
        let is_gone = is_artifact && after.is_none();
        let start = Author::Person { after: None, conflicts: false };
        return Some(if is_gone { Author::Replay { of: None } } else { start });
    };
    if after.is_none() && (is_artifact || edits.iter().all(|edit| edit.is_output())) {
        return Some(Author::Replay { of: None });
    }

    let is_current = |edit: &&Change| edit.calls().iter().any(|&id| records.is_current(id));
    let undone = edits.iter().copied().filter(|it| undoes(&change.edit, &it.edit, contents));
    let undone = Vec::from_iter(undone);
    if undone.iter().any(is_current) {
        return None;
    }
    // What is left are edits that the replay would take off anyway.
    if let Some(first) = undone.iter().find(|undone| undone.edit.before == *after) {
        return Some(Author::Replay { of: history.last_writer(path, first.version) });
    }
    if !undone.is_empty() && !edits.iter().any(is_current) {
        return Some(Author::Restart);
    }
    let is_done = |id: CallId| records.get(id).is_some_and(Call::is_done);
    let after = if is_done(writer) || path.place() == Place::Head {
        Some(writer)
    } else {
        // That call's edit will be taken off, so the change follows the last edit that stays.
        let writers = edits.iter().rev().flat_map(|edit| edit.calls()).copied();
        writers.filter(|&id| records.is_current(id)).find(|&id| is_done(id))
    };
    Some(Author::Person { after, conflicts: false })
}

fn undoes(change: &Edit, edit: &Edit, contents: &dyn Contents) -> bool {
    // Taking an edit off changes nothing in a file that is already without it.
    let is_without = |content: &Option<_>| {
        *content == edit.before
            || (*content != edit.after
                && edit.path.place() != Place::Head
                && contents.merge(&reversed(edit), content.as_ref()).as_ref() == Ok(content))
    };
    edit.before != edit.after && is_without(&change.after) && !is_without(&change.before)
}

impl InDoubt {
    /// Gives the person's edits that are dropped.
    pub fn choose(self, choice: Choice, history: &mut History) -> Vec<Edit> {
        let mut dropped = Vec::new();
        for Change { version, edit, .. } in self.undone.into_iter().chain(self.conflicting) {
            let later = history.of_path(&edit.path).filter(|it| it.version >= version);
            let theirs =
                later.filter(|it| matches!(it.by, Author::Person { .. } | Author::Unknown));
            for change in Vec::from_iter(theirs.cloned()) {
                let by = if choice == Choice::Redo { Author::Restart } else { Author::Overruled };
                dropped.extend((choice == Choice::Reapply).then_some(change.edit));
                history.add(Fact::Reassigned { change: change.version, by });
            }
        }
        dropped
    }
}

/// The person's changes that the replay has yet to merge in.
#[derive(Default)]
pub struct Unmerged(Vec<Pending>);

/// One or more changes in a row to one file.
struct Pending {
    edit: Edit,
    versions: Vec<Version>,
    after: Option<CallId>,
    /// The slot of that call, since it may be run again.
    slot: Option<CallId>,
}

/// How the changes that were left at a stop went in.
#[derive(Default)]
pub struct Leftovers {
    pub conflicts: Vec<FilePath>,
    /// Some were tied to another call, so that a replay would now differ.
    pub are_tied_anew: bool,
}

impl Unmerged {
    pub fn of(history: &History, records: &Records) -> Self {
        let mut all: Vec<Pending> = Vec::new();
        for path in history.paths().filter(|path| path.place() != Place::Head) {
            let first = all.len();
            for change in history.of_path(path).filter(|it| it.version >= history.start()) {
                let Change { version, edit, by } = change;
                let after = match by {
                    Author::Person { after, .. } => *after,
                    Author::Restart => {
                        all.truncate(first);
                        continue;
                    }
                    _ => continue,
                };
                let slot = after.and_then(|id| records.get(id)).map(|call| call.journal.slot);
                match all[first..].last_mut() {
                    Some(last) if last.slot == slot && last.edit.after == edit.before => {
                        last.edit.after.clone_from(&edit.after);
                        last.versions.push(*version);
                    }
                    _ => {
                        let versions = vec![*version];
                        all.push(Pending { edit: edit.clone(), versions, after, slot });
                    }
                }
            }
        }
        Self(all)
    }

    /// Forgets those that are known to be in the files already.
    pub fn forget(&mut self, is_merged: impl Fn(&Edit, Option<CallId>) -> bool) {
        self.0.retain(|pending| !is_merged(&pending.edit, pending.slot));
    }

    /// Merges in those that follow a slot, or the start. Says whether all of them went in.
    pub fn merge_after(&mut self, slot: Option<CallId>, tree: &mut Tree) -> bool {
        let mut is_clean = true;
        self.0.retain(|Pending { edit, slot: own, .. }| {
            if *own != slot {
                return true;
            }
            let merged = tree.merge(edit, tree.get(&edit.path));
            is_clean &= merged.is_ok();
            merged.map(|content| tree.set(&edit.path, content)).is_err()
        });
        is_clean
    }

    /// Puts all that are left into the files. If the script has ended well, their calls will never
    /// come, and they are tied to the last writers of their files.
    pub fn merge_rest(&mut self, tree: &mut Tree, has_ended_well: bool) -> Leftovers {
        let mut leftovers = Leftovers::default();
        for Pending { edit, versions, after, .. } in std::mem::take(&mut self.0) {
            let path = &edit.path;
            let by = match tree.merge(&edit, tree.get(path)) {
                Ok(_) | Err(_) if leftovers.conflicts.contains(path) => continue,
                Ok(content) => {
                    tree.set(path, content);
                    if !has_ended_well {
                        continue;
                    }
                    leftovers.are_tied_anew = true;
                    Author::Person { after: tree.writer(path), conflicts: false }
                }
                Err(_) => {
                    let is_theirs = |it: &&Change| matches!(it.by, Author::Person { .. });
                    let last = tree.history.of_path(path).rfind(is_theirs);
                    tree.set(path, last.and_then(|change| change.edit.after.clone()));
                    after.into_iter().for_each(|writer| tree.set_writer(path, writer));
                    leftovers.conflicts.push(path.clone());
                    Author::Person { after, conflicts: true }
                }
            };
            for change in versions {
                tree.history.add(Fact::Reassigned { change, by: by.clone() });
            }
        }
        leftovers
    }
}

/// Takes the tree back to the run's start, with the person's changes that count from there. Says
/// whether those merged.
pub fn rewind(tree: &mut Tree, unmerged: &mut Unmerged) -> bool {
    let history = &tree.history;
    let head = FilePath::head();
    let first_content = |path: &FilePath| {
        let own = history.of_path(path).rev().take_while(|it| it.version >= history.start());
        let mut starts = own.filter(|change| match change.by {
            Author::Restart => true,
            Author::Person { after: None, .. } => *path == head,
            _ => false,
        });
        let restart = starts.next().map(|change| change.edit.after.clone());
        restart.unwrap_or_else(|| history.content_at(path, history.start()).cloned())
    };
    let first: Vec<_> = history.paths().map(|path| (path.clone(), first_content(path))).collect();
    for (path, content) in first {
        tree.set(&path, content);
    }
    let is_clean = unmerged.merge_after(None, tree);
    if must_commits_stay(tree) {
        tree.pin_commits();
    }
    is_clean
}

/// Only plain commits that are unpushed and the branch's last can be taken off.
fn must_commits_stay(tree: &Tree) -> bool {
    let commits = tree.commits();
    let Some(first) = commits.first() else { return false };
    let head = FilePath::head();
    let mut later = tree.history.of_path(&head).filter(|it| it.version > first.version);
    later.any(|change| matches!(change.by, Author::Person { after: Some(_), .. }))
        || commits.iter().any(|Change { edit, .. }| {
            tree.contents.files_committed(edit).is_none()
                || edit.after.as_ref().is_some_and(|commit| tree.contents.is_pushed(commit))
        })
}
