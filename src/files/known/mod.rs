//! What the disk should hold, which is a run's first snapshot and every edit since, and how the
//! disk differs from that. Everything here blocks.

mod arrivals;
mod checkpoints;
mod commits;
mod landing;
mod look;
mod merge;
mod patch;
mod scan;
mod worktrees;
mod write;

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, RwLock};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::names;
use super::objects::{Objects, id_of};
use super::walk::{OWN_FOLDERS, walker};
use super::worktree::Worktrees;
use crate::model::files::{Content, Edit, FilePath, Place, Snapshot, Staging};
use crate::project::paths::{real_path, real_path_near};
use crate::project::{layout, locked};
pub use write::{Written, net_edits};

/// The search for links holds up the run, at each use of a tool that reads a folder.
const MOST_ENTRIES_SEARCHED: usize = 2000;

pub struct KnownFiles {
    places: Places,
    objects: Objects,
    worktrees: Option<Worktrees>,
    is_dry: bool,
    snapshot: OnceLock<Snapshot>,
    /// A run that only names files takes no snapshot, and yet need not copy what git holds.
    head_before_snapshot: OnceLock<Option<Content>>,
    state: Mutex<State>,
    /// Held from comparing a file to noting the difference, so that each is reported once.
    turn: Mutex<()>,
    /// Held for the whole of a snapshot or a scan.
    scanning: Mutex<()>,
    /// Read while the project is copied and written while it is changed, so no copy has half a merge.
    copying: RwLock<()>,
    seen: Mutex<HashMap<FilePath, look::Seen>>,
    patterns: Mutex<HashMap<String, Option<regex::bytes::Regex>>>,
}

#[derive(Default)]
struct State {
    log: Vec<Edit>,
    /// Where the log leaves each of its files.
    latest: HashMap<FilePath, Option<Content>>,
    /// The log has a change to a `.gitignore`.
    has_changed_rules: bool,
    /// The files whose bytes are kept even if git ignores them.
    writable: HashSet<FilePath>,
    /// What a dry run has written, for which the disk no longer counts.
    pretended: HashSet<FilePath>,
    /// The tracked files that git last listed as changed, some of which no commit has yet.
    in_index: HashSet<FilePath>,
    staging: Option<Staging>,
    /// Tells the run's folder from one that was made in its place.
    run_folder: Option<String>,
    /// When the last two scans began.
    scans_began: [Option<SystemTime>; 2],
    /// Each is held while that worktree's folder is made or read.
    worktree_guards: HashMap<String, Arc<Mutex<()>>>,
    /// The worktrees whose folders this attempt has made, or found to be up to date.
    current_worktrees: HashSet<String>,
}

#[derive(Clone)]
struct Places {
    root: PathBuf,
    run_dir: PathBuf,
    contents_dir: PathBuf,
    /// Moonflow's own folders, where they lie in the project.
    left_out: Vec<PathBuf>,
}

impl KnownFiles {
    pub fn open<'a>(
        root: &Path,
        run_dir: &Path,
        contents_dir: &Path,
        snapshot: Option<&Snapshot>,
        log: impl Iterator<Item = &'a Edit>,
    ) -> Result<Self> {
        let places = Places::new(root, run_dir, contents_dir)?;
        let files = Self {
            objects: Objects::open(&places.root, contents_dir)?,
            places,
            worktrees: None,
            is_dry: false,
            snapshot: snapshot.cloned().map_or_else(OnceLock::new, OnceLock::from),
            head_before_snapshot: OnceLock::new(),
            state: Mutex::default(),
            turn: Mutex::default(),
            scanning: Mutex::default(),
            copying: RwLock::default(),
            seen: Mutex::default(),
            patterns: Mutex::default(),
        };
        files.note(log);
        Ok(files)
    }

    /// Keeps new contents in memory, and writes change only what it knows.
    pub fn dry(self) -> Self {
        self.objects.keep_in_memory();
        Self { is_dry: true, ..self }
    }

    /// `None` for what is neither the project's nor an artifact.
    pub fn path_of(&self, path: &Path) -> Option<FilePath> {
        self.path_and_links(path).0
    }

    /// Whoever uses a path has also read the links on its way, which may come to lead elsewhere.
    pub fn path_and_links(&self, path: &Path) -> (Option<FilePath>, Vec<FilePath>) {
        let (real, links) = real_path_near(&self.places.root, path);
        let known = |path: PathBuf| self.places.path_of(&path);
        (real.ok().and_then(known), links.into_iter().filter_map(known).collect())
    }

    /// The links in one of the project's subfolders, which may lead out of it.
    pub fn links_in(&self, folder: &Path) -> Vec<PathBuf> {
        let root = &self.places.root;
        if folder == root || !folder.starts_with(root) || !folder.is_dir() {
            return Vec::new();
        }
        let entries = walker(folder, folder, true, |_| true).build().flatten();
        let entries = entries.skip(1).take(MOST_ENTRIES_SEARCHED);
        entries.filter(|entry| entry.path_is_symlink()).map(|entry| entry.into_path()).collect()
    }

    /// The outermost folder that is missing on the way to a file. A link may yet take its place.
    pub fn missing_folder(&self, path: &FilePath) -> Option<FilePath> {
        let file = self.absolute(path);
        let is_missing = |folder: &&Path| *folder != self.places.root && !folder.exists();
        self.places.path_of(file.ancestors().skip(1).take_while(is_missing).last()?)
    }

    pub fn absolute(&self, path: &FilePath) -> PathBuf {
        let (dir, name) = match path.place() {
            Place::Project(name) => (&self.places.root, name),
            Place::Artifact(name) => (&self.places.run_dir, name),
            Place::Worktree(_) | Place::Head => (&self.places.root, ""),
        };
        if name.is_empty() { dir.clone() } else { dir.join(names::to_path(name)) }
    }

    pub fn bytes(&self, path: &FilePath, content: &Content) -> Result<Vec<u8>> {
        if let Some(kept) = self.objects.read(id_of(content))? {
            return Ok(kept);
        }
        let on_disk = self.bytes_on_disk(path, content)?;
        on_disk.with_context(|| format!("no copy was kept of {path} as it was then"))
    }

    /// Copies from the repository what the snapshot and the log need of it, so that they also
    /// serve in a clone that lacks these commits.
    pub fn make_portable(&self) -> Result<()> {
        let log = locked(&self.state).log.clone();
        if let Some(Snapshot { head, files, .. }) = self.snapshot.get() {
            head.iter().try_for_each(|commit| self.objects.copy_listing(&commit.0))?;
            files.values().flatten().try_for_each(|file| self.objects.copy(id_of(file)))?;
        }
        for edit in &log {
            for content in edit.before.iter().chain(&edit.after) {
                self.objects.copy(id_of(content))?;
                if let Place::Worktree(_) = edit.path.place() {
                    let patch = self.read_patch(content)?;
                    patch.contents().try_for_each(|file| self.objects.copy(id_of(file)))?;
                }
                if edit.path.place() == Place::Head && self.objects.is_kept(&content.0) {
                    self.objects.copy_listing(&content.0)?;
                }
            }
        }
        self.objects.sync()
    }

    fn note<'a>(&self, edits: impl Iterator<Item = &'a Edit>) {
        let mut state = locked(&self.state);
        for edit in edits {
            state.latest.insert(edit.path.clone(), edit.after.clone());
            state.has_changed_rules |= self.holds_ignore_rules(&edit.path);
            state.log.push(edit.clone());
        }
    }

    fn holds_ignore_rules(&self, path: &FilePath) -> bool {
        self.absolute(path).ends_with(".gitignore")
    }

    /// The outer `None` is a path that nothing has named.
    fn known(&self, path: &FilePath) -> Result<Option<Option<Content>>> {
        if let Some(latest) = locked(&self.state).latest.get(path) {
            return Ok(Some(latest.clone()));
        }
        let Some(snapshot) = self.snapshot.get() else { return Ok(None) };
        if path.place() == Place::Head {
            return Ok(Some(snapshot.head.clone()));
        }
        match snapshot.files.get(path) {
            Some(first) => Ok(Some(first.clone())),
            None => Ok(self.in_commit(snapshot.head.as_ref(), path)?.map(Some)),
        }
    }
}

impl Places {
    fn new(root: &Path, run_dir: &Path, contents_dir: &Path) -> Result<Self> {
        let real =
            |dir: &Path| real_path(dir).with_context(|| format!("cannot use {}", dir.display()));
        let (root, run_dir, contents_dir) = (real(root)?, real(run_dir)?, real(contents_dir)?);
        let store = contents_dir.ancestors().find(|dir| dir.ends_with("moonflow/runs"));
        let own = [run_dir.parent(), Some(&contents_dir), store.and_then(Path::parent)];
        let left_out = own.into_iter().flatten().filter(|dir| !root.starts_with(dir));
        let left_out = left_out.map(Path::to_owned).collect();
        Ok(Self { root, run_dir, contents_dir, left_out })
    }

    /// Follows no link.
    fn path_of(&self, path: &Path) -> Option<FilePath> {
        let is_odd = |part| part == Component::ParentDir;
        if path.components().any(is_odd) {
            return None;
        }
        if let Ok(name) = path.strip_prefix(&self.run_dir) {
            let top = name.iter().next().unwrap_or_default().to_string_lossy();
            return (!layout::is_reserved(&top))
                .then(|| FilePath::artifact(&names::from_path(name)));
        }
        let name = path.strip_prefix(&self.root).ok()?;
        let is_own = |dir: &Path| OWN_FOLDERS.iter().any(|own| dir.ends_with(own));
        let is_left_out = name.iter().any(|part| part.eq_ignore_ascii_case(".git"))
            || (name.iter().any(|part| part == ".pi") && name.ancestors().any(is_own))
            || self.left_out.iter().any(|dir| path.starts_with(dir));
        (!is_left_out).then(|| FilePath::project(&names::from_path(name)))
    }
}
