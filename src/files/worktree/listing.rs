//! The files of a folder, by kind, and which of them have changed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::walk::walker;
use crate::files::{names, staging};

/// Ignored folders of these names are filled by tools. What changes in them is nobody's work.
const DEPENDENCIES: &str = "node_modules bower_components .yarn .pnpm-store .venv venv .tox .nox \
    __pycache__ .pytest_cache .mypy_cache .ruff_cache vendor .bundle Pods deps _build .gradle \
    .terraform .dart_tool .next .nuxt .svelte-kit .turbo .parcel-cache .cache";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    length: u64,
    mode: u32,
    modified: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self { length: file.len(), mode: file.mode(), modified: (file.mtime(), file.mtime_nsec()) }
    }
}

/// The files and folders that no rule ignores, from the folder's top.
pub struct Unignored(HashSet<PathBuf>);

impl Unignored {
    pub fn of(top: &Path) -> Self {
        let entries = walker(top, top, true, |_| true).parents(false).build().flatten();
        Self(entries.filter_map(|it| Some(it.path().strip_prefix(top).ok()?.into())).collect())
    }

    /// Git tracks what it has been told to, whatever the rules say.
    pub fn add(&mut self, tracked: &str) {
        self.0.extend(names::to_path(tracked).ancestors().map(Path::to_owned));
    }

    pub fn has(&self, name: &Path) -> bool {
        self.0.contains(name)
    }

    pub fn is_dependency(&self, name: &Path) -> bool {
        let last = name.file_name().unwrap_or_default();
        DEPENDENCIES.split(' ').any(|known| last == known) && !self.has(name)
    }
}

/// Such as Cargo's `target`, which is large, and which its tool makes again.
pub fn is_build_cache(path: &Path, found: &Metadata) -> bool {
    found.is_dir() && path.join("CACHEDIR.TAG").exists() && !path.join("pyvenv.cfg").exists()
}

/// The files that are new, gone or not as their stamps say.
pub fn changed(top: &Path, stamps: &BTreeMap<String, Stamp>) -> (BTreeSet<String>, Unignored) {
    let unignored = Unignored::of(top);
    let holding: HashSet<&str> = stamps.keys().flat_map(|name| folders_of(name)).collect();
    let mut unseen: BTreeSet<&str> = stamps.keys().map(String::as_str).collect();
    let (mut changed, mut waiting) = (BTreeSet::new(), vec![PathBuf::new()]);
    while let Some(folder) = waiting.pop() {
        for entry in top.join(&folder).read_dir().into_iter().flatten().flatten() {
            let Ok(found) = entry.metadata() else { continue };
            let path = folder.join(entry.file_name());
            let name = names::from_path(&path);
            let is_new_and_ignored =
                !unignored.has(&path) && !holding.contains(&*name) && !stamps.contains_key(&name);
            let is_nobodys_work = || {
                entry.file_name() == ".git"
                    || unignored.is_dependency(&path)
                    || is_build_cache(&entry.path(), &found)
            };
            if is_new_and_ignored && is_nobodys_work() {
                continue;
            }
            if found.is_dir() {
                waiting.push(path);
            } else if (found.is_file() || found.is_symlink()) && !staging::sweep(&entry.path()) {
                unseen.remove(&*name);
                if stamps.get(&name) != Some(&Stamp::of(&found)) {
                    changed.insert(name);
                }
            }
        }
    }
    changed.extend(unseen.into_iter().map(str::to_owned));
    (changed, unignored)
}

fn folders_of(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(at, _)| &name[..at])
}
