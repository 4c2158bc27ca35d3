//! The current commit: reading it, making a run's commits again, and moving the branch.

use anyhow::{Context, Result, bail};

use super::KnownFiles;
use crate::files::git::{self, Git};
use crate::files::names;
use crate::files::objects::{Change, content, id_of, mode_of};
use crate::model::files::{Content, Contents, Coverage, Edit, FilePath, Place};
use crate::project::locked;

/// A call that brings more commits than this has fetched them.
const MOST_COMMITS: usize = 1000;

impl KnownFiles {
    /// A repository that was made after the snapshot does not count.
    pub(super) fn covered_repository(&self) -> Option<&Git> {
        match self.snapshot.get() {
            Some(snapshot) if snapshot.coverage != Coverage::Repository => None,
            _ => self.objects.repository(),
        }
    }

    pub(super) fn head(&self) -> Result<Option<Content>> {
        let head = self.covered_repository().map_or(Ok(None), Git::head)?;
        Ok(head.map(|id| Content(id.into())))
    }

    pub(super) fn path_in_repository(&self, name: &str) -> Option<FilePath> {
        let name = name.strip_prefix(&self.objects.repository()?.prefix)?;
        let path = self.places.path_of(&self.places.root.join(names::to_path(name)))?;
        matches!(path.place(), Place::Project(_)).then_some(path)
    }

    pub(super) fn in_commit(
        &self,
        commit: Option<&Content>,
        path: &FilePath,
    ) -> Result<Option<Content>> {
        let (Some(commit), Place::Project(name)) = (commit, path.place()) else { return Ok(None) };
        let prefix = self.objects.repository().map_or("", |repository| &repository.prefix);
        self.objects.file_in(&commit.0, &format!("{prefix}{name}"))
    }

    /// Looks through the snapshot's commit.
    pub(super) fn any_committed_in(
        &self,
        folder: &FilePath,
        counts: &dyn Fn(&FilePath) -> bool,
    ) -> Result<bool> {
        let commit = self.snapshot.get().and_then(|snapshot| snapshot.head.as_ref());
        let (Some(commit), Some(repository), Place::Project(name)) =
            (commit, self.objects.repository(), folder.place())
        else {
            return Ok(false);
        };
        let counts = |name: &str| self.path_in_repository(name).is_some_and(|path| counts(&path));
        self.objects.any_file_in(&commit.0, &format!("{}{name}", repository.prefix), &counts)
    }

    /// What the first known commit and the last have at this path.
    pub(super) fn committed_blobs(&self, path: &FilePath) -> Result<Vec<Content>> {
        let first = match self.snapshot.get() {
            Some(snapshot) => snapshot.head.as_ref(),
            None => self.head_before_snapshot.get_or_init(|| self.head().ok()?).as_ref(),
        };
        let last = self.known(&FilePath::head())?.flatten();
        // The last one may have been rewritten and pruned since.
        let in_last = self.in_commit(last.as_ref(), path).unwrap_or_default();
        Ok(self.in_commit(first, path)?.into_iter().chain(in_last).collect())
    }

    /// A committed file as it was on the disk, which differs where git converts it.
    pub(super) fn as_checked_out(
        &self,
        commit: &Content,
        path: &FilePath,
    ) -> Result<Option<Content>> {
        let Some(blob) = self.in_commit(Some(commit), path)? else { return Ok(None) };
        let first = self.snapshot.get().and_then(|it| it.files.get(path).cloned()).flatten();
        let versions: Vec<_> = {
            let state = locked(&self.state);
            let logged = state.log.iter().rev().filter(|edit| edit.path == *path);
            logged.filter_map(|edit| edit.after.clone()).chain(first).collect()
        };
        let Some(repository) = self.objects.repository() else { return Ok(Some(blob)) };
        if versions.contains(&blob) {
            return Ok(Some(blob));
        }
        let as_path = format!("--path={}{path}", repository.prefix);
        for version in versions {
            let Ok(bytes) = self.bytes(path, &version) else { continue };
            let converted = repository.ask(&["hash-object", "--stdin", &as_path], &bytes)?;
            if converted == id_of(&blob) {
                return Ok(Some(content(mode_of(&blob), id_of(&version))));
            }
            if converted == id_of(&version) {
                break;
            }
        }
        Ok(Some(blob))
    }

    pub(super) fn files_between(
        &self,
        from: Option<&Content>,
        to: Option<&Content>,
    ) -> Result<Vec<FilePath>> {
        let changes = self.objects.changes(from.map(id_of), to.map(id_of))?;
        Ok(changes.iter().filter_map(|(name, _)| self.path_in_repository(name)).collect())
    }

    /// Whether an edit of the current commit only added commits, of which none is pushed.
    pub fn can_take_off(&self, edit: &Edit) -> bool {
        let oldest = self.new_commits(edit).ok().and_then(|commits| commits.into_iter().next());
        oldest.is_some_and(|oldest| !self.is_pushed(&Content(oldest.into())))
    }

    /// The commits that an edit put on top, oldest first. Fails if it did anything else.
    pub(super) fn new_commits(&self, edit: &Edit) -> Result<Vec<String>> {
        let mut commits = Vec::new();
        let mut next = edit.after.as_ref().map(|commit| commit.0.to_string());
        while next.as_deref() != edit.before.as_ref().map(id_of) {
            let id = next.context("the commits are on another branch")?;
            let commit = self.objects.commit(&id)?;
            let mut parents = commit.lines().skip(1).map_while(|line| line.strip_prefix("parent "));
            next = parents.next().map(str::to_owned);
            if parents.next().is_some() || commits.len() == MOST_COMMITS {
                bail!("the commits come from another branch");
            }
            commits.push(id);
        }
        commits.reverse();
        Ok(commits)
    }

    pub(super) fn make_commits_again(
        &self,
        edit: &Edit,
        onto: Option<&Content>,
    ) -> Result<Content> {
        let repository = self.covered_repository().context("there is no repository")?;
        let scratch = tempfile::tempdir()?;
        let in_scratch_index = |arguments: &[&str], input: &[u8]| {
            let mut command = repository.command(arguments);
            git::line(command.env("GIT_INDEX_FILE", scratch.path().join("index")), input)
        };
        in_scratch_index(&["read-tree", onto.map_or("--empty", id_of)], &[])?;
        let mut old_parent = edit.before.as_ref().map(|commit| commit.0.to_string());
        let mut tip = onto.map(|commit| commit.0.to_string());
        for id in self.new_commits(edit)? {
            let changes = self.objects.changes(old_parent.as_deref(), Some(&id))?;
            in_scratch_index(&UPDATE_INDEX, &index_entries(&changes, id.len()))?;
            let tree = in_scratch_index(&["write-tree"], &[])?;
            let commit = moved_commit(&self.objects.commit(&id)?, &tree, tip.as_deref());
            let store = ["hash-object", "-t", "commit", "-w", "--stdin"];
            tip = Some(repository.ask(&store, &names::to_bytes(&commit))?);
            old_parent = Some(id);
        }
        Ok(Content(tip.context("there is no commit")?.into()))
    }

    /// Moves the current branch. What else the person has staged stays staged.
    pub(super) fn move_head(&self, edit: &Edit) -> Result<()> {
        let repository = self.covered_repository().context("there is no repository")?;
        let (old, new) = (edit.before.as_ref().map(id_of), edit.after.as_ref().map(id_of));
        let stage = |from: Option<&str>, to: Option<&str>| {
            let id_length = from.or(to).unwrap_or_default().len();
            let entries = index_entries(&self.objects.changes(from, to)?, id_length);
            repository.ask(&UPDATE_INDEX, &entries)
        };
        if let Some(old) = old {
            repository.ask(&["update-ref", &format!("refs/moonflow/tips/{old}"), old], &[])?;
        }
        stage(old, new)?;
        let expected = old.unwrap_or_default();
        let moved = match new {
            Some(new) => {
                repository.ask(&["update-ref", "-m", "moonflow", "HEAD", new, expected], &[])
            }
            None => repository.ask(&["update-ref", "-d", "HEAD", expected], &[]),
        };
        if moved.is_err() {
            stage(new, old)?;
        }
        moved.map(drop)
    }
}

const UPDATE_INDEX: [&str; 3] = ["update-index", "-z", "--index-info"];

fn index_entries(changes: &[Change], id_length: usize) -> Vec<u8> {
    let entry = |(name, file): &Change| match file {
        Some(file) => format!("{} {}\t{name}\0", mode_of(file), id_of(file)),
        None => format!("0 {}\t{name}\0", "0".repeat(id_length)),
    };
    names::to_bytes(&changes.iter().map(entry).collect::<String>())
}

/// The same commit with another tree and parent. A signature would no longer hold.
fn moved_commit(commit: &str, tree: &str, parent: Option<&str>) -> String {
    let (headers, message) = commit.split_once("\n\n").unwrap_or((commit, ""));
    let stays =
        |line: &&str| ["author ", "committer ", "encoding "].iter().any(|it| line.starts_with(it));
    let parent = parent.map(|parent| format!("parent {parent}\n")).unwrap_or_default();
    let headers: Vec<_> = headers.lines().filter(stays).collect();
    format!("tree {tree}\n{parent}{}\n\n{message}", headers.join("\n"))
}
