//! The files, as the journal knows them: by path and by content, never by their bytes.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// A project's file, from the project's root and with `/` between its names. Whatever else a
/// resume must rewind has a path that starts with `/`, which no project's file has.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FilePath(Arc<str>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place<'a> {
    Project(&'a str),
    /// By its name in the run's directory.
    Artifact(&'a str),
    /// A worktree, by its name. Its content stands for all the edits that were made in it.
    Worktree(&'a str),
    /// The repository's current commit. Its content is that commit's id.
    Head,
}

const ARTIFACTS: &str = "/artifacts";
const WORKTREES: &str = "/worktrees/";
const HEAD: &str = "/HEAD";

impl FilePath {
    /// The empty path is the root itself.
    pub fn project(path: &str) -> Self {
        Self(path.trim_matches('/').into())
    }

    /// The empty name is the folder of all artifacts.
    pub fn artifact(name: &str) -> Self {
        Self(format!("{ARTIFACTS}/{name}").trim_end_matches('/').into())
    }

    pub fn worktree(name: &str) -> Self {
        Self(format!("{WORKTREES}{name}").into())
    }

    pub fn head() -> Self {
        Self(HEAD.into())
    }

    pub fn place(&self) -> Place<'_> {
        if let Some(name) = self.0.strip_prefix(ARTIFACTS) {
            Place::Artifact(name.trim_start_matches('/'))
        } else if let Some(name) = self.0.strip_prefix(WORKTREES) {
            Place::Worktree(name)
        } else if &*self.0 == HEAD {
            Place::Head
        } else {
            Place::Project(&self.0)
        }
    }

    /// The rest of this path, if it is `folder` or lies in it.
    pub fn within(&self, folder: &Self) -> Option<&str> {
        if folder.0.is_empty() {
            return matches!(self.place(), Place::Project(_)).then_some(&self.0);
        }
        let rest = self.0.strip_prefix(&*folder.0)?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// The entry of `folder` that this path is, or lies in.
    pub fn entry_in(&self, folder: &Self) -> Option<Self> {
        let rest = self.within(folder)?;
        let below = rest.find('/').map_or(0, |slash| rest.len() - slash);
        Some(Self(self.0[..self.0.len() - below].into()))
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.place() {
            Place::Project(path) => out.write_str(path),
            Place::Artifact(name) => write!(out, "the artifact {name}"),
            Place::Worktree(name) => write!(out, "the worktree {name}"),
            Place::Head => out.write_str("the current commit"),
        }
    }
}

/// Names a file's bytes and mode. The same file always has the same name, so equal names are all
/// that the engine needs; only `files` knows how they are made.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Content(pub Arc<str>);

/// A change to one file. `None` is no file. An edit that changes nothing makes a file known that
/// a snapshot would leave out, such as an ignored one that a call has named.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub path: FilePath,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

/// A difference between the disk and what was known of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub edit: Edit,
    /// Git tracks the file, or without a repository, the first snapshot has it.
    pub is_tracked: bool,
}

/// Something that a call has read.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Look {
    File(FilePath),
    /// The names in a folder.
    Names(FilePath),
    /// The names in a folder and in all below it.
    AllNames(FilePath),
    /// Every file in a folder and below it.
    Folder(FilePath),
    Search(Search),
    /// The project's files that match one of these.
    Globs(Vec<String>),
    /// All the project's files.
    Everything,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Search {
    /// A file or a folder.
    pub scope: FilePath,
    /// In the syntax of the `regex` crate, with its flags inside it.
    pub pattern: String,
}

/// A conflict between two changes to one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Conflict;

/// What can be worked out from contents. A content never changes, so these are pure functions of
/// their arguments, and the engine may call them. Where a content cannot be had, each gives the
/// answer that makes a call run again.
pub trait Contents {
    /// `onto`, with the edit made to it line by line.
    fn merge(&self, edit: &Edit, onto: Option<&Content>) -> Result<Option<Content>, Conflict>;

    /// `onto`, followed by what the edit added to the end of its file.
    fn append(&self, edit: &Edit, onto: Option<&Content>) -> Result<Content, Conflict>;

    fn matches(&self, path: &FilePath, content: &Content, pattern: &str) -> bool;

    /// Whether any known file in the folder, or below it, counts.
    fn any_file_in(&self, folder: &FilePath, counts: &dyn Fn(&FilePath) -> bool) -> bool;

    /// A file as a commit has it.
    fn committed(&self, commit: &Content, path: &FilePath) -> Option<Content>;

    /// The files that differ between the two commits of an edit to [`Place::Head`]. `None` unless
    /// the second is the first with new commits on top, as when a call has switched branches.
    fn files_committed(&self, commits: &Edit) -> Option<Vec<FilePath>>;

    /// Makes the commits of an edit to [`Place::Head`] again on top of another, with the same
    /// messages, authors and contents of the files that they changed. No ref moves.
    fn commit_again(&self, commits: &Edit, onto: Option<&Content>) -> Result<Content, Conflict>;

    /// Whether a remote branch has this commit.
    fn is_pushed(&self, commit: &Content) -> bool;
}

/// The files when a run first needed them: a commit, and whatever differed from it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub coverage: Coverage,
    pub head: Option<Content>,
    pub files: BTreeMap<FilePath, Option<Content>>,
    pub taken_at: SystemTime,
}

/// The branch that is checked out, and the files that the index holds unlike its commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staging {
    pub branch: String,
    pub files: BTreeMap<FilePath, Content>,
}

/// Which of the project's files a snapshot knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Coverage {
    /// Those that git tracks or does not ignore.
    Repository,
    /// Without git, those that no `.gitignore` names.
    Folder,
    /// None, since the folder is too large.
    Nothing,
}

impl Snapshot {
    pub fn notice(&self) -> Option<String> {
        (self.coverage == Coverage::Nothing).then(|| {
            "This folder is not a git repository and is too large to scan, so a resume will know \
             only the files that calls name, and not what commands read or change"
                .into()
        })
    }
}
