//! What git knows of a worktree. Its own `HEAD` is detached, so that its edits show in `git diff`
//! as they would in the project, and a branch beside it holds them as a commit.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::mirror::remove;
use crate::files::git;
use crate::files::names;
use crate::project::repository::Repository;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checkout {
    /// Git's folder for it. The worktree's own `.git` is never asked, since an agent can write that.
    git_dir: PathBuf,
    common_dir: PathBuf,
    folder: PathBuf,
    /// The commit that it began at.
    start: String,
    pub branch: String,
}

impl Checkout {
    /// `folder` must be empty. It gets the project's index, unless it is to be at a `later` commit.
    pub fn add(
        top: &Path,
        folder: &Path,
        start: &str,
        later: Option<&str>,
        branch: String,
    ) -> Result<Self> {
        let project = Repository::around(top).context("the repository has gone")?;
        {
            let _alone = lock(&project.common_dir)?;
            let mut add = git::git(top);
            add.args(["worktree", "add", "--force", "--detach", "--no-checkout", "--"]);
            git::line(add.arg(folder).arg(later.unwrap_or(start)), &[])?;
        }
        let Repository { git_dir, common_dir, .. } =
            Repository::around(folder).context("git made no worktree")?;
        let checkout =
            Self { git_dir, common_dir, folder: folder.into(), start: start.into(), branch };
        let index = project.git_dir.join("index");
        let is_split = project
            .git_dir
            .read_dir()?
            .flatten()
            .any(|entry| entry.file_name().as_encoded_bytes().starts_with(b"sharedindex."));
        if later.is_some() || is_split || fs::copy(index, checkout.git_dir.join("index")).is_err() {
            git::line(&mut checkout.git(&["read-tree", "HEAD"]), &[])?;
        }
        Ok(checkout)
    }

    /// Git's folders have moved with the repository, if they were in it.
    pub fn follow_move(&mut self, old_top: &Path, top: &Path) {
        for dir in [&mut self.git_dir, &mut self.common_dir] {
            if let Ok(inside) = dir.strip_prefix(old_top) {
                *dir = top.join(inside);
            }
        }
    }

    /// False once the project has moved, or git has been told to forget the worktree.
    pub fn is_known_to_git(&self) -> bool {
        // Git gives the folder of a forgotten worktree to the next one of that name.
        let link = fs::read_to_string(self.git_dir.join("gitdir")).unwrap_or_default();
        crate::project::paths::absolute(&self.git_dir, link.trim_end()) == self.folder.join(".git")
    }

    /// The commit that it is at, if an agent or a command has made one.
    pub fn later_commit(&self) -> Option<String> {
        let head = fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
        if head.trim_end() == self.start || !self.is_known_to_git() {
            return None;
        }
        let head = git::line(&mut self.git(&["rev-parse", "--verify", "HEAD"]), &[]).ok()?;
        (head != self.start).then_some(head)
    }

    /// Points the branch at the worktree's `HEAD`, with these files as they are now on top of it.
    pub fn commit(&self, files: &[String], message: &str) -> Result<()> {
        let index = self.git_dir.join("moonflow-index");
        // A crash may have left it, and nothing else uses it.
        remove(&index.with_extension("lock"))?;
        let ask = |arguments: &[&str], input: &[u8]| {
            git::line(
                git::as_moonflow(&mut self.git(arguments)).env("GIT_INDEX_FILE", &index),
                input,
            )
        };
        ask(&["read-tree", "HEAD"], &[])?;
        let listed: String = files.iter().flat_map(|name| [name, "\0"]).collect();
        let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        ask(&update, &names::to_bytes(&listed))?;
        let tree = ask(&["write-tree"], &[])?;
        let is_all_committed =
            self.later_commit().is_some() && ask(&["rev-parse", "HEAD^{tree}"], &[])? == tree;
        let tip = match is_all_committed {
            true => "HEAD".to_owned(),
            false => {
                ask(&["commit-tree", "--no-gpg-sign", "-p", "HEAD", &tree], message.as_bytes())?
            }
        };
        ask(&["update-ref", &format!("refs/heads/{}", self.branch), &tip], &[]).map(drop)
    }

    /// Git refuses to delete a branch that the person has checked out, and then it stays.
    pub fn delete_branch(&self) {
        let mut command = git::git(&self.common_dir);
        command.env("GIT_DIR", &self.common_dir).args(["branch", "-D", &self.branch]);
        git::line(&mut command, &[]).ok();
    }

    pub fn remove(&self) -> Result<()> {
        if self.is_known_to_git() {
            let _alone = lock(&self.common_dir)?;
            remove(&self.git_dir)?;
        }
        Ok(())
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = git::git(&self.folder);
        command.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.folder).args(arguments);
        command
    }
}

/// Git fails when it lists worktrees while another is half made, by this run or any other.
fn lock(common_dir: &Path) -> Result<File> {
    let folder = File::open(common_dir)?;
    folder.lock().with_context(|| format!("cannot lock {}", common_dir.display()))?;
    Ok(folder)
}
