//! The project's files as a whole: which ones count, and whether any has changed.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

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
    /// Edits that are known of: those by editing tools, and the script's own writes.
    edits_begun: AtomicU64,
    edits_ended: AtomicU64,
}

/// Whether a call edited the project's files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edited {
    #[default]
    No,
    /// Files changed while it used a shell, but another call is known to have been editing.
    Perhaps,
    Yes,
}

impl From<bool> for Edited {
    fn from(has_edited: bool) -> Self {
        if has_edited { Self::Yes } else { Self::No }
    }
}

#[derive(Clone, Copy)]
pub struct Snapshot {
    fingerprint: Fingerprint,
    edits_ended: u64,
}

/// A known edit, which lasts until this is dropped.
pub struct Editing<'a>(&'a WorkingTree);

impl Drop for Editing<'_> {
    fn drop(&mut self) {
        self.0.forget();
        self.0.edits_ended.fetch_add(1, Ordering::SeqCst);
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Fingerprint(u64);

impl WorkingTree {
    pub(super) fn new(root: &Path, run_dir: &Path) -> Self {
        let runs = run_dir.parent().map(Path::to_owned);
        Self {
            root: root.into(),
            runs,
            latest: Mutex::default(),
            is_outdated: true.into(),
            edits_begun: 0.into(),
            edits_ended: 0.into(),
        }
    }

    /// The tree as this run last left it.
    pub async fn snapshot(&self) -> Snapshot {
        let edits_ended = self.edits_ended.load(Ordering::SeqCst);
        let mut latest = self.latest.lock().await;
        if self.is_outdated.swap(false, Ordering::SeqCst) {
            let (root, runs) = (self.root.clone(), self.runs.clone());
            let scan = tokio::task::spawn_blocking(move || scan(&root, runs.as_deref()));
            *latest = scan.await.unwrap_or_default();
        }
        Snapshot { fingerprint: *latest, edits_ended }
    }

    /// Call this when files may have changed.
    pub fn forget(&self) {
        self.is_outdated.store(true, Ordering::SeqCst);
    }

    pub fn begin_edit(&self) -> Editing<'_> {
        self.edits_begun.fetch_add(1, Ordering::SeqCst);
        Editing(self)
    }

    /// Judges a call that has used a shell since `before`.
    pub async fn edited_since(&self, before: Snapshot) -> Edited {
        self.forget();
        if self.snapshot().await.fingerprint == before.fingerprint {
            Edited::No
        } else if self.edits_begun.load(Ordering::SeqCst) > before.edits_ended {
            Edited::Perhaps
        } else {
            Edited::Yes
        }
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
