//! A worktree is one path, whose content is a patch: the edits that were made in it. Its folder is
//! the project as it is plus that patch, so it can be made again at any time.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::KnownFiles;
use super::look::Keep;
use crate::files::names;
use crate::files::objects::{content, id_of};
use crate::files::worktree::{
    Checkout, Mirror, Record, Stamp, Unignored, WorktreeOptions, Worktrees, changed,
};
use crate::model::files::{Content, Coverage, Edit, FilePath, Found, Place};
use crate::project::locked;

/// Stands where a file's content has its mode.
const PATCH: &str = "worktree";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Patch {
    pub options: WorktreeOptions,
    /// Where its `HEAD` is, if something has moved that.
    pub commit: Option<String>,
    pub edits: Vec<Edit>,
    /// The ignored files that were written.
    pub ignored: BTreeMap<FilePath, Content>,
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.commit.is_none() && self.edits.is_empty() && self.ignored.is_empty()
    }

    fn paths(&self) -> HashSet<&FilePath> {
        self.edits.iter().map(|edit| &edit.path).chain(self.ignored.keys()).collect()
    }

    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        let edited = self.edits.iter().flat_map(|edit| edit.before.iter().chain(&edit.after));
        edited.chain(self.ignored.values())
    }
}

/// A worktree that is there for a call to work in.
pub struct Prepared {
    /// A command that must succeed in this directory first, followed by `mark_set_up`.
    pub setup: Option<(String, PathBuf)>,
    /// Ignored files and folders that were too large to copy.
    pub too_large: Vec<String>,
}

impl KnownFiles {
    pub fn with_worktrees(self, worktrees: Worktrees) -> Self {
        Self { worktrees: Some(worktrees), ..self }
    }

    pub fn worktrees(&self) -> Result<&Worktrees> {
        self.worktrees.as_ref().context("this run has no place for worktrees")
    }

    /// The copy of a folder of the project.
    pub fn in_worktree(&self, name: &str, dir: &Path) -> Result<PathBuf> {
        let inside = dir.strip_prefix(self.top());
        let inside =
            inside.ok().with_context(|| format!("{} is not in the project", dir.display()))?;
        Ok(self.worktrees()?.folder(name).join(inside).components().collect())
    }

    /// The worktree that a real path lies in, and the path in the project of which it is a copy.
    pub fn worktree_of(&self, path: &Path) -> Option<(String, PathBuf)> {
        let (name, rest) = self.worktrees.as_ref()?.locate(path)?;
        Some((name.to_owned(), self.top().join(rest)))
    }

    pub fn has_branches(&self) -> Result<bool> {
        match self.known(&FilePath::head())? {
            Some(head) => Ok(head.is_some()),
            None => Ok(self.head()?.is_some()),
        }
    }

    /// As [`Self::scan`], for the worktrees. While a run is live, its calls name those that they use.
    pub fn scan_worktrees(&self) -> Result<Vec<Found>> {
        let mut paths: Vec<_> = locked(&self.state).latest.keys().cloned().collect();
        paths.retain(|path| matches!(path.place(), Place::Worktree(_)));
        self.refresh(&paths, false)
    }

    /// The same edits, with one to a worktree as those to its files.
    pub fn unfold_worktrees(&self, edits: &[Edit]) -> Result<Vec<Edit>> {
        let inside = |content: &Option<Content>| {
            let patch =
                content.as_ref().map(|it| self.read_patch(it)).transpose()?.unwrap_or_default();
            let written = |(path, content)| Edit { path, before: None, after: Some(content) };
            anyhow::Ok(patch.edits.into_iter().chain(patch.ignored.into_iter().map(written)))
        };
        let mut unfolded = Vec::new();
        for edit in edits {
            match edit.path.place() {
                // Its end changes none of its files.
                Place::Worktree(_) if edit.after.is_none() => {}
                Place::Worktree(_) => {
                    let undone =
                        |it: Edit| Edit { path: it.path, before: it.after, after: it.before };
                    unfolded.extend(inside(&edit.before)?.map(undone).chain(inside(&edit.after)?));
                }
                _ => unfolded.push(edit.clone()),
            }
        }
        Ok(unfolded)
    }

    /// What a new worktree holds.
    pub fn empty_worktree(&self, options: WorktreeOptions) -> Result<Content> {
        self.name_patch(&Patch { options, ..Patch::default() })
    }

    /// Makes the folder, which a worktree without edits need not have until a call works in it.
    pub fn prepare_worktree(&self, name: &str) -> Result<Prepared> {
        let _no_merge = self.copying.read();
        let guard = self.guard(name);
        let _alone = locked(&guard);
        let patch = self.known_patch(name)?;
        let is_usable = |record: &Record| {
            record.root == self.places.root
                && record.checkout.as_ref().is_none_or(Checkout::is_known_to_git)
        };
        let (record, too_large) = match self.record(name)?.filter(is_usable) {
            Some(record) if !self.is_behind(name, &record, &patch)? => (record, Vec::new()),
            _ => self.build(name, &patch)?,
        };
        let dir = self.in_worktree(name, &self.places.root)?;
        let setup = if record.is_set_up { None } else { record.options.setup };
        Ok(Prepared { setup: setup.map(|command| (command, dir)), too_large })
    }

    /// Whether the folder is an earlier attempt's, and lacks a change that the project has had since.
    fn is_behind(&self, name: &str, record: &Record, patch: &Patch) -> Result<bool> {
        let changed = {
            let mut state = locked(&self.state);
            if !state.current_worktrees.insert(name.into()) {
                return Ok(false);
            }
            state.latest.clone()
        };
        let (own, folder) = (patch.paths(), self.worktrees()?.folder(name));
        for (path, in_project) in changed {
            if !matches!(path.place(), Place::Project(_)) || own.contains(&path) {
                continue;
            }
            let file = folder.join(names::to_path(&record.name_of(&path)));
            if self.look_at_copy(&path, &file)? != in_project {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What the set-up command changed becomes part of what the worktree started from.
    pub fn mark_set_up(&self, name: &str) -> Result<()> {
        let guard = self.guard(name);
        let _alone = locked(&guard);
        let (patch, folder) = (self.known_patch(name)?, self.worktrees()?.folder(name));
        let mut record = self.record(name)?.context("the set-up command removed the worktree")?;
        let own = patch.paths();
        let (names, unignored) = changed(&folder, &record.stamps);
        for name in names {
            let (path, inside) = (record.path_of(&name), names::to_path(&name));
            if own.contains(&path) {
                continue;
            }
            let file = folder.join(&inside);
            if unignored.has(&inside) || self.base(&record, &path)?.is_some() {
                let now = self.look_at_copy(&path, &file)?;
                record.unlike_head.insert(path, now);
            }
            match file.symlink_metadata() {
                Ok(found) => record.stamps.insert(name, Stamp::of(&found)),
                Err(_) => record.stamps.remove(&name),
            };
        }
        record.is_set_up = true;
        self.objects.sync()?;
        self.worktrees()?.save(name, &record)
    }

    /// Its present patch. Its branch is brought up to date on the way.
    pub(super) fn look_at_worktree(&self, name: &str) -> Result<Option<Content>> {
        let known = self.known(&FilePath::worktree(name))?.flatten();
        let guard = self.guard(name);
        let _alone = locked(&guard);
        let Some(record) = self.record(name)? else {
            // A crash left it half made, and it is made again when it is needed.
            if self.worktrees()?.folder(name).exists() {
                return Ok(known);
            }
            let is_empty = |it: &Content| self.read_patch(it).is_ok_and(|patch| patch.is_empty());
            return Ok(known.filter(is_empty));
        };
        if !record.is_set_up {
            return Ok(known);
        }
        let patch = self.find_patch(name, &record)?;
        let now = Some(self.name_patch(&patch)?);
        if now != known && !self.is_dry {
            self.update_branch(name, &record, &patch)?;
        }
        Ok(now)
    }

    pub(super) fn make_worktree(&self, name: &str, content: Option<&Content>) -> Result<()> {
        // The log may have come from another machine.
        ensure!(!name.is_empty() && !name.contains(['/', '.']), "that is no name of a worktree");
        let guard = self.guard(name);
        let _alone = locked(&guard);
        match content.map(|it| self.read_patch(it)).transpose()? {
            Some(patch) if !patch.is_empty() => self.build(name, &patch).map(drop),
            _ => self.follow_move(name).and_then(|()| self.worktrees()?.retire(name, true)),
        }
    }

    /// So that what git has of a worktree can be removed after the project has moved.
    fn follow_move(&self, name: &str) -> Result<()> {
        let Some(mut record) = self.record(name)?.filter(|it| !it.root.exists()) else {
            return Ok(());
        };
        let old_top = record.top().to_owned();
        record.checkout.iter_mut().for_each(|it| it.follow_move(&old_top, self.top()));
        self.worktrees()?.save(name, &record)
    }

    pub(super) fn known_patch(&self, name: &str) -> Result<Patch> {
        let known = self.known(&FilePath::worktree(name))?.flatten();
        self.read_patch(&known.context("the worktree has been merged or discarded")?)
    }

    pub(super) fn read_patch(&self, content: &Content) -> Result<Patch> {
        let kept = self.objects.read(id_of(content))?;
        Ok(serde_json::from_slice(&kept.context("no copy was kept of the worktree's edits")?)?)
    }

    pub(super) fn name_patch(&self, patch: &Patch) -> Result<Content> {
        let bytes = serde_json::to_vec(patch)?;
        let id = self.objects.id(&bytes);
        if !self.objects.is_kept(&id) {
            self.objects.keep(&id, &bytes, None)?;
        }
        Ok(content(PATCH, &id))
    }

    fn find_patch(&self, name: &str, record: &Record) -> Result<Patch> {
        let folder = self.worktrees()?.folder(name);
        let commit = record.checkout.as_ref().and_then(Checkout::later_commit);
        let mut patch = Patch { options: record.options.clone(), commit, ..Patch::default() };
        let (names, unignored) = changed(&folder, &record.stamps);
        for name in names.into_iter().filter(|name| !record.is_left_out(name)) {
            let (path, inside) = (record.path_of(&name), names::to_path(&name));
            let before = self.base(record, &path)?;
            let after = self.look_at_copy(&path, &folder.join(&inside))?;
            if before.is_none() && !unignored.has(&inside) {
                patch.ignored.extend(after.map(|after| (path, after)));
            } else if before != after {
                patch.edits.push(Edit { path, before, after });
            }
        }
        patch.edits.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(patch)
    }

    /// A file as it was before the worktree's edits. An ignored one counts as missing.
    fn base(&self, record: &Record, path: &FilePath) -> Result<Option<Content>> {
        match (record.unlike_head.get(path), &record.head) {
            (Some(unlike), _) => Ok(unlike.clone()),
            (None, Some(head)) => self.objects.file_in(&head.0, &record.name_of(path)),
            (None, None) => Ok(None),
        }
    }

    /// Also gives what was too large to copy.
    fn build(&self, name: &str, patch: &Patch) -> Result<(Record, Vec<String>)> {
        ensure!(
            self.snapshot.get().is_none_or(|it| it.coverage != Coverage::Nothing),
            "this folder is not a git repository, and is too large to copy"
        );
        let (worktrees, repository) = (self.worktrees()?, self.covered_repository());
        self.follow_move(name)?;
        let folder = worktrees.make_folder(name)?;
        let (head, unlike) =
            repository.map(|it| self.unlike_head(it)).transpose()?.unwrap_or_default();
        let mut record = Record {
            root: self.places.root.clone(),
            prefix: repository.map(|it| it.prefix.clone()).unwrap_or_default(),
            checkout: None,
            options: patch.options.clone(),
            is_set_up: patch.options.setup.is_none(),
            head,
            unlike_head: BTreeMap::new(),
            stamps: BTreeMap::new(),
        };
        let mut unignored = Unignored::of(record.top());
        if let Some(head) = &record.head {
            let later = patch.commit.as_deref().filter(|id| self.objects.commit(id).is_ok());
            let branch = worktrees.branch(name);
            record.checkout = Some(Checkout::add(record.top(), &folder, &head.0, later, branch)?);
            for (tracked, _) in self.objects.changes(None, Some(&head.0))? {
                unignored.add(&tracked);
            }
        }
        worktrees.fill_from_spare(name)?;
        let left_out = [&self.places.left_out[..], &[worktrees.homes().to_owned()]].concat();
        let mirror =
            Mirror { from: record.top(), to: &folder, unignored: &unignored, left_out: &left_out };
        let mirrored = mirror.run()?;
        record.stamps = mirrored.stamps;
        self.note_bases(&mut record, &folder, unlike, &unignored)?;
        self.apply(&mut record, &folder, patch)?;
        self.objects.sync()?;
        self.update_branch(name, &record, patch)?;
        worktrees.save(name, &record)?;
        locked(&self.state).current_worktrees.insert(name.into());
        Ok((record, mirrored.too_large))
    }

    /// Keeps the copied files that the commit does not have as they are.
    fn note_bases(
        &self,
        record: &mut Record,
        folder: &Path,
        mut unlike: Vec<FilePath>,
        unignored: &Unignored,
    ) -> Result<()> {
        for name in record.stamps.keys().filter(|name| unignored.has(&names::to_path(name))) {
            let path = record.path_of(name);
            if self.base(record, &path)?.is_none() {
                unlike.push(path);
            }
        }
        for path in unlike {
            let copy =
                self.look_at_copy(&path, &folder.join(names::to_path(&record.name_of(&path))))?;
            record.unlike_head.insert(path, copy);
        }
        Ok(())
    }

    fn apply(&self, record: &mut Record, folder: &Path, patch: &Patch) -> Result<()> {
        let edited = patch.edits.iter().map(|edit| (&edit.path, edit.after.as_ref()));
        let ignored = patch.ignored.iter().map(|(path, content)| (path, Some(content)));
        let mut files: Vec<_> = edited.chain(ignored).collect();
        // A file may take the place of a folder.
        files.sort_by_key(|(_, content)| content.is_some());
        for (path, content) in files {
            let name = record.name_of(path);
            ensure!(
                name.split('/').all(|part| !["", "..", ".git"].contains(&part)),
                "{path} is odd"
            );
            let file = folder.join(names::to_path(&name));
            match content {
                Some(content) => self.replace(path, &file, content)?,
                None if super::look::file_metadata(&file).is_some() => fs::remove_file(file)?,
                None => {}
            }
            // No file has this stamp, so it is always read.
            record.stamps.insert(name, Stamp::default());
        }
        record
            .unlike_head
            .extend(patch.edits.iter().map(|it| (it.path.clone(), it.before.clone())));
        Ok(())
    }

    /// While a conflict is open, the branch keeps the work as it was before that.
    fn update_branch(&self, name: &str, record: &Record, patch: &Patch) -> Result<()> {
        let Some(checkout) = record.checkout.as_ref().filter(|it| it.is_known_to_git()) else {
            return Ok(());
        };
        let was_edited = || self.known_patch(name).is_ok_and(|known| !known.is_empty());
        if (patch.is_empty() && !was_edited()) || patch.edits.iter().any(|it| self.has_markers(it))
        {
            return Ok(());
        }
        let files: Vec<_> = patch.edits.iter().map(|edit| record.name_of(&edit.path)).collect();
        let message = format!("Edits made in the worktree {name}");
        let committed = checkout.commit(&files, &message);
        committed.with_context(|| format!("cannot update the branch {}", checkout.branch))
    }

    fn look_at_copy(&self, path: &FilePath, file: &Path) -> Result<Option<Content>> {
        let content = self.look_at_file(path, file, Keep::Bytes)?;
        content.iter().try_for_each(|content| self.keep_if_large(file, content))?;
        Ok(content)
    }

    /// `None` also if the folder has gone.
    fn record(&self, name: &str) -> Result<Option<Record>> {
        let worktrees = self.worktrees()?;
        Ok(if worktrees.folder(name).exists() { worktrees.record(name) } else { None })
    }

    fn top(&self) -> &Path {
        let depth = self.covered_repository().map_or(0, |it| it.prefix.matches('/').count());
        self.places.root.ancestors().nth(depth).unwrap_or(&self.places.root)
    }

    fn guard(&self, name: &str) -> Arc<Mutex<()>> {
        Arc::clone(locked(&self.state).worktree_guards.entry(name.into()).or_default())
    }
}
