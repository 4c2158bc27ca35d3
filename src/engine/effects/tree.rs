//! The project's files as a whole: which ones count, and whether any has changed.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use ignore::WalkBuilder;
use tokio::sync::Mutex;

/// Where a trusted project keeps the worktrees of isolated agents.
pub const WORKTREES_DIR: &str = ".pi/worktrees";

/// A run in a home directory must not wait for all of it to be read.
const MOST_ENTRIES: usize = 200_000;

/// Tells whether a shell changed the files that git does not ignore. The tree is read again only
/// after something that may have changed it, so calls that use no shell cost nothing.
pub struct WorkingTree {
    root: PathBuf,
    runs: Option<PathBuf>,
    latest: Mutex<Fingerprint>,
    is_outdated: AtomicBool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fingerprint(u64);

impl WorkingTree {
    pub(super) fn new(root: &Path, run_dir: &Path) -> Self {
        let runs = run_dir.parent().map(Path::to_owned);
        Self { root: root.into(), runs, latest: Mutex::default(), is_outdated: true.into() }
    }

    /// The tree as this run last left it.
    pub async fn fingerprint(&self) -> Fingerprint {
        let mut latest = self.latest.lock().await;
        if self.is_outdated.swap(false, Ordering::SeqCst) {
            let (root, runs) = (self.root.clone(), self.runs.clone());
            let scan = tokio::task::spawn_blocking(move || scan(&root, runs.as_deref()));
            *latest = scan.await.unwrap_or_default();
        }
        *latest
    }

    /// Call this when files may have changed.
    pub fn forget(&self) {
        self.is_outdated.store(true, Ordering::SeqCst);
    }

    pub async fn changed_since(&self, before: Fingerprint) -> bool {
        self.forget();
        self.fingerprint().await != before
    }
}

fn scan(root: &Path, runs: Option<&Path>) -> Fingerprint {
    let entries = walker(root, root, runs, true).build().take(MOST_ENTRIES).flatten();
    let hashes = entries.filter_map(|entry| {
        let file = entry.metadata().ok().filter(|metadata| !metadata.is_dir())?;
        let state = (entry.path(), file.len(), file.modified().ok());
        Some(BuildHasherDefault::<DefaultHasher>::default().hash_one(state))
    });
    Fingerprint(hashes.fold(0, u64::wrapping_add))
}

pub(super) fn walker(cwd: &Path, dir: &Path, runs: Option<&Path>, gitignore: bool) -> WalkBuilder {
    let runs = runs.map(Path::to_owned);
    let mut walker = WalkBuilder::new(dir);
    walker
        .standard_filters(gitignore)
        .hidden(false)
        .ignore(false)
        // In a repository this stops at its root the search for rules; outside one it would turn
        // the rules off.
        .require_git(cwd.ancestors().any(|dir| dir.join(".git").exists()))
        .current_dir(cwd)
        .filter_entry(move |entry| !is_left_out(entry.path(), runs.as_deref()));
    walker
}

pub(super) fn is_left_out(path: &Path, runs: Option<&Path>) -> bool {
    Some(path) == runs
        || ["node_modules", ".git", WORKTREES_DIR].iter().any(|end| path.ends_with(end))
}
