//! Puts back the files that a mechanism could not keep a process from changing.
//!
//! The change may have been the person's own, so the new version is kept beside the old.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use super::{Denial, Mechanism, Rules, mechanism};
use crate::project::locked;

const SET_ASIDE: &str = "undone";

#[derive(Debug, PartialEq, Eq)]
enum Entry {
    File(Vec<u8>, Permissions),
    Link(PathBuf),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Files(BTreeMap<PathBuf, Entry>);

impl Files {
    pub fn read(paths: &[impl AsRef<Path>]) -> Self {
        let mut files = Self::default();
        paths.iter().for_each(|path| files.add(path.as_ref()));
        files
    }

    fn add(&mut self, path: &Path) {
        let Ok(metadata) = path.symlink_metadata() else { return };
        let is_skipped = path.ends_with("workflows/runs")
            || path.ends_with("node_modules")
            || path.extension().is_some_and(|it| it == SET_ASIDE);
        if is_skipped {
            return;
        }
        if metadata.is_dir() {
            path.read_dir().into_iter().flatten().flatten().for_each(|it| self.add(&it.path()));
        } else if let Ok(target) = path.read_link() {
            self.0.insert(path.into(), Entry::Link(target));
        } else if metadata.is_file() {
            let bytes = fs::read(path).unwrap_or_default();
            self.0.insert(path.into(), Entry::File(bytes, metadata.permissions()));
        }
    }
}

/// What some paths held. Processes that overlap share one copy, or a later one would take an
/// earlier one's change for the original.
#[derive(Default)]
pub struct Originals(Vec<(PathBuf, Arc<Files>)>);

static IN_USE: Mutex<BTreeMap<PathBuf, Weak<Files>>> = Mutex::new(BTreeMap::new());

impl Originals {
    /// Of the guarded paths that this machine's mechanism cannot protect.
    pub fn of(rules: &Rules) -> Self {
        let paths = rules.guarded.iter().filter(|path| match mechanism() {
            Some(Mechanism::Bubblewrap(_)) => !rules.is_mountable(path),
            Some(Mechanism::Landlock { .. }) => true,
            Some(Mechanism::Seatbelt) | None => false,
        });
        let mut in_use = locked(&IN_USE);
        in_use.retain(|_, files| files.strong_count() > 0);
        let share = |path: PathBuf| {
            let known = in_use.get(&path).and_then(Weak::upgrade);
            let files = known.unwrap_or_else(|| Arc::new(Files::read(&[&path])));
            in_use.insert(path.clone(), Arc::downgrade(&files));
            (path, files)
        };
        Self(paths.cloned().map(share).collect())
    }

    /// Says which files had changed, if any.
    pub fn restore(&mut self) -> Option<Denial> {
        let _one_at_a_time = locked(&IN_USE);
        let mut changed = Vec::new();
        for (root, old) in std::mem::take(&mut self.0) {
            let new = Files::read(&[root]);
            // A failure leaves the path among those that are reported.
            for (path, _) in new.0.iter().filter(|(path, it)| old.0.get(*path) != Some(it)) {
                fs::rename(path, path.with_added_extension(SET_ASIDE)).ok();
                changed.push(path.clone());
            }
            for (path, entry) in old.0.iter().filter(|(path, it)| new.0.get(*path) != Some(it)) {
                put_back(path, entry).ok();
                changed.push(path.clone());
            }
        }
        changed.sort();
        changed.dedup();
        (!changed.is_empty()).then_some(Denial::Restored(changed))
    }
}

impl Drop for Originals {
    fn drop(&mut self) {
        self.restore();
    }
}

fn put_back(path: &Path, entry: &Entry) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    match entry {
        Entry::File(bytes, permissions) => {
            fs::write(path, bytes)?;
            fs::set_permissions(path, permissions.clone())
        }
        Entry::Link(target) => std::os::unix::fs::symlink(target, path),
    }
}
