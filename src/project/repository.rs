//! Finds a git repository's folders without starting git.

use std::fs;
use std::path::{Path, PathBuf};

use super::paths::absolute;

#[derive(Debug, Clone)]
pub struct Repository {
    /// The folder that holds `.git`.
    pub top: PathBuf,
    /// Holds this working tree's `HEAD` and index.
    pub git_dir: PathBuf,
    /// Holds the objects, hooks and configuration. It differs from `git_dir` in a linked worktree.
    pub common_dir: PathBuf,
}

impl Repository {
    pub fn around(dir: &Path) -> Option<Self> {
        dir.ancestors().find_map(Self::at)
    }

    fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let git_dir = match fs::read_to_string(&dot_git) {
            Ok(pointer) => absolute(top, pointer.strip_prefix("gitdir:")?.trim()),
            Err(_) => dot_git,
        };
        if !git_dir.join("HEAD").is_file() {
            return None;
        }
        let common = fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
        Some(Self { top: top.into(), common_dir: absolute(&git_dir, common.trim()), git_dir })
    }
}
