//! Merging a worktree's edits into the project.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use diffy::{ConflictStyle, IncompleteHunkStyle, MergeOptions};
use ignore::WalkBuilder;
use serde::Serialize;

use super::KnownFiles;
use super::merge::is_rewritten;
use super::worktrees::Patch;
use super::write::net_edits;
use crate::files::objects::{LINK, PLAIN, mode_of};
use crate::model::files::{Content, Contents, Edit, FilePath, Place};

const PROJECTS_SIDE: &[u8] = b"<<<<<<< the project";
const WORKTREES_SIDE: &[u8] = b">>>>>>> this worktree";

/// What `merge()` gives.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Merged {
    pub ok: bool,
    pub conflicts: Vec<String>,
    pub files: Vec<String>,
    pub set_aside: Vec<String>,
}

impl KnownFiles {
    pub fn worktree_diff(&self, name: &str) -> Result<String> {
        self.patch(&self.known_patch(name)?.edits)
    }

    pub fn worktree_has_edits(&self, name: &str) -> Result<bool> {
        Ok(!self.known_patch(name)?.is_empty())
    }

    /// The project's files that a merge depends on.
    pub fn worktree_files(&self, name: &str) -> Result<Vec<FilePath>> {
        let Patch { edits, ignored, .. } = self.known_patch(name)?;
        let all = edits.into_iter().map(|edit| edit.path).chain(ignored.into_keys());
        Ok(all.filter(|path| self.is_in_project(path)).collect())
    }

    /// The edits that end a worktree, or bring it to `after`.
    pub fn change_worktree(&self, name: &str, after: Option<Content>) -> Result<Edit> {
        let path = FilePath::worktree(name);
        Ok(Edit { before: self.known(&path)?.flatten(), path, after })
    }

    /// The edits that make a merge, by what is known of `worktree_files`. On a conflict they change
    /// only the worktree, which gets the project's changes, with markers where they conflict.
    pub fn plan_merge(&self, name: &str, keep: bool) -> Result<(Merged, Vec<Edit>)> {
        let patch = self.known_patch(name)?;
        let removed = self.files_removed_by(&patch.edits)?;
        let is_blocked = |path: &FilePath| is_blocked(&self.absolute(path), &removed);
        let blocked = patch.edits.iter().filter(|it| it.after.is_some() && is_blocked(&it.path));
        let conflicts: Vec<_> = blocked.map(|edit| edit.path.to_string()).collect();
        if !conflicts.is_empty() {
            // No folder can hold both sides, so the worktree stays as it is too.
            return Ok((Merged { conflicts, ..Merged::default() }, Vec::new()));
        }
        let (mut merged, mut edits, mut rebased) = (Merged::default(), Vec::new(), Vec::new());
        for edit in &patch.edits {
            if !self.is_in_project(&edit.path) {
                bail!(
                    "the worktree has changed {}, which is not the project's to change",
                    edit.path
                );
            }
            let (path, before) = (edit.path.clone(), self.known(&edit.path)?.flatten());
            match self.merge(edit, before.as_ref()) {
                Ok(after) if !self.has_markers(edit) => edits.push(Edit { path, before, after }),
                _ => {
                    merged.conflicts.push(path.to_string());
                    rebased.push(self.with_markers(edit, before).unwrap_or_else(|| edit.clone()));
                }
            }
        }
        edits = net_edits(&edits);
        if !merged.conflicts.is_empty() {
            rebased.extend(edits);
            rebased.sort_by(|a, b| a.path.cmp(&b.path));
            let after = self.name_patch(&Patch { edits: rebased, ..patch })?;
            return Ok((merged, vec![self.change_worktree(name, Some(after))?]));
        }
        for (path, content) in patch.ignored {
            let own = self.is_in_project(&path).then(|| self.known(&path)).transpose()?;
            let place = match own.map(Option::flatten) {
                Some(None) if !is_blocked(&path) => path,
                Some(Some(same)) if same == content => continue,
                // Such as a database that the tests have used.
                _ => {
                    let inside = path.to_string().replace("../", "");
                    merged.set_aside.push(path.to_string());
                    FilePath::artifact(&format!("worktrees/{name}/{inside}"))
                }
            };
            edits.push(Edit {
                before: self.known(&place)?.flatten(),
                path: place,
                after: Some(content),
            });
        }
        let in_project = edits.iter().filter(|edit| matches!(edit.path.place(), Place::Project(_)));
        merged.files = in_project.map(|edit| edit.path.to_string()).collect();
        merged.ok = true;
        if !keep {
            edits.push(self.change_worktree(name, None)?);
        }
        Ok((merged, edits))
    }

    /// A file that the project has changed is not removed.
    fn files_removed_by(&self, edits: &[Edit]) -> Result<HashSet<PathBuf>> {
        let mut removed = HashSet::new();
        for edit in edits.iter().filter(|edit| edit.after.is_none()) {
            if self.known(&edit.path)?.flatten() == edit.before {
                removed.insert(self.absolute(&edit.path));
            }
        }
        Ok(removed)
    }

    pub(super) fn has_markers(&self, edit: &Edit) -> bool {
        let count = |content: &Option<Content>| {
            let bytes = content.as_ref().and_then(|it| self.bytes(&edit.path, it).ok());
            let is_marker =
                |line: &&[u8]| [PROJECTS_SIDE, WORKTREES_SIDE].contains(&line.trim_ascii_end());
            bytes.map_or(0, |bytes| bytes.split(|byte| *byte == b'\n').filter(is_marker).count())
        };
        let found = count(&edit.after);
        found > 0 && found > count(&edit.before)
    }

    /// `None` if the file is not text, or already has markers.
    fn with_markers(&self, edit: &Edit, projects: Option<Content>) -> Option<Edit> {
        let text = |content: &Option<Content>| match content {
            None => Some(Vec::new()),
            Some(link) if mode_of(link) == LINK => None,
            Some(file) => self.bytes(&edit.path, file).ok().filter(|bytes| !bytes.contains(&0)),
        };
        let (old, ours, theirs) = (text(&edit.before)?, text(&projects)?, text(&edit.after)?);
        if self.has_markers(edit) {
            return None;
        }
        let can_compare = !is_rewritten(&old, &ours) && !is_rewritten(&old, &theirs);
        let mut options = MergeOptions::new();
        options
            .set_conflict_style(ConflictStyle::Merge)
            .set_incomplete_hunk_style(IncompleteHunkStyle::Git);
        let marked = match can_compare.then(|| options.merge_bytes(&old, &ours, &theirs)) {
            Some(Err(marked)) => relabelled(&marked),
            _ => both_whole(&ours, &theirs),
        };
        let mode = edit.after.as_ref().or(projects.as_ref()).map_or(PLAIN, mode_of);
        let after = Some(self.keep_made(mode, &marked, None).ok()?);
        Some(Edit { path: edit.path.clone(), before: projects, after })
    }

    fn is_in_project(&self, path: &FilePath) -> bool {
        self.places.path_of(&self.absolute(path)).as_ref() == Some(path)
    }
}

/// Whether a file is in the place of one of its folders, or a folder that stays is in its own.
fn is_blocked(file: &Path, removed: &HashSet<PathBuf>) -> bool {
    let is_file_that_stays = |path: &Path| {
        path.symlink_metadata().is_ok_and(|it| !it.is_dir()) && !removed.contains(path)
    };
    let is_empty = |path: &Path| path.read_dir().is_ok_and(|mut names| names.next().is_none());
    let inside = WalkBuilder::new(file).standard_filters(false).build().flatten().skip(1);
    let mut inside = inside.map(|entry| entry.into_path());
    file.ancestors().skip(1).any(is_file_that_stays)
        || (!file.is_symlink() && inside.any(|path| is_file_that_stays(&path) || is_empty(&path)))
}

fn relabelled(marked: &[u8]) -> Vec<u8> {
    let lines = marked.split(|byte| *byte == b'\n').map(|line| match line {
        b"<<<<<<< ours" => PROJECTS_SIDE,
        b">>>>>>> theirs" => WORKTREES_SIDE,
        other => other,
    });
    lines.collect::<Vec<_>>().join(&b'\n')
}

fn both_whole(ours: &[u8], theirs: &[u8]) -> Vec<u8> {
    let parts = [PROJECTS_SIDE, ours, b"=======", theirs, WORKTREES_SIDE];
    let parts = parts.into_iter().filter(|part| !part.is_empty());
    parts
        .flat_map(|part| [part.strip_suffix(b"\n").unwrap_or(part), b"\n"])
        .collect::<Vec<_>>()
        .concat()
}
