//! Finds the runs of a project that has been moved or copied.
//!
//! They are known by the names of the run folders that came along. Those are random, so a cloned
//! project cannot lay claim to another's runs.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::location::{Location, ids_in};
use super::lock::RunLock;
use super::{database, folder};
use crate::project::private;

const ORIGIN: &str = ".origin";

/// The project that a home belongs to.
#[derive(Serialize, Deserialize)]
struct Origin {
    dir: PathBuf,
    /// Recognises it after a move, even if its run folders had been deleted.
    identity: Option<Identity>,
}

/// A directory's inode, and its time of birth since inodes are used again.
type Identity = (u64, SystemTime);

fn identity(location: &Location) -> Option<Identity> {
    // Run folders that are kept outside their project do not move with it.
    if !location.runs_dir.starts_with(&location.project_dir) {
        return None;
    }
    let found = location.project_dir.metadata().ok()?;
    Some((found.ino(), found.created().ok()?))
}

pub(super) fn note_origin(location: &Location) -> Result<()> {
    let dir = location.project_dir.to_string_lossy().into_owned().into();
    let origin = serde_json::to_vec(&Origin { dir, identity: identity(location) })?;
    private::write(&location.home.join(ORIGIN), origin)
}

pub(super) fn gather(location: &Location) -> Result<()> {
    let mut wanted: HashSet<String> = ids_in(&location.runs_dir)?.into_iter().collect();
    wanted.retain(|id| location.folder(id).is_dir() && !location.journal(id).exists());
    if wanted.is_empty() && location.home.exists() {
        return Ok(());
    }
    let own_identity = identity(location);
    let homes = location.home.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
    let mut copies = Vec::new();
    for home in homes.map(|entry| entry.path()).filter(|home| *home != location.home) {
        let Some(origin) = read_origin(&home) else { continue };
        let mut ids = if wanted.is_empty() { Vec::new() } else { ids_in(&home)? };
        ids.retain(|id| wanted.contains(id));
        let is_same_dir = own_identity.is_some() && origin.identity == own_identity;
        if (is_same_dir || !ids.is_empty()) && !origin.dir.exists() {
            let _turn = location.lock_for_gathering()?;
            move_runs(&home, location)?;
        } else {
            copies.extend(ids.into_iter().map(|id| (home.join(&id), id)));
        }
    }
    for (original, id) in copies {
        let _turn = location.lock_for_gathering()?;
        if !location.journal(&id).exists() && original.join(database::FILE).exists() {
            copy_run(&original, location, &id)?;
        }
    }
    Ok(())
}

fn read_origin(home: &Path) -> Option<Origin> {
    serde_json::from_slice(&fs::read(home.join(ORIGIN)).ok()?).ok()
}

fn move_runs(old_home: &Path, location: &Location) -> Result<()> {
    for id in ids_in(old_home)? {
        if !location.private_dir(&id).exists() {
            fs::rename(old_home.join(&id), location.private_dir(&id))?;
        }
    }
    if old_home.exists() && ids_in(old_home)?.is_empty() {
        fs::remove_dir_all(old_home)?;
    }
    Ok(())
}

fn copy_run(original: &Path, location: &Location, id: &str) -> Result<()> {
    let lock = RunLock::take(location.clone(), id)?;
    for name in belongings(original)? {
        let (from, to) = (original.join(&name), lock.private_dir().join(&name));
        let kind = from.symlink_metadata()?.file_type();
        if kind.is_dir() {
            private::create_dir(&to)?;
            continue;
        }
        // An earlier copy may have been cut short.
        fs::remove_file(&to).ok();
        if kind.is_symlink() {
            symlink(from.read_link()?, &to)?;
        } else {
            fs::copy(&from, &to)?;
        }
    }
    lock.keep_files();
    let journal = original.join(database::FILE);
    if database::copy(&journal, &location.journal(id)).is_err() {
        // A damaged journal comes along as it is, and is repaired like any other.
        fs::copy(journal, location.journal(id))?;
    }
    Ok(())
}

/// Of a name at the top of a private directory.
pub(super) fn is_the_stores_own(name: &str) -> bool {
    name.starts_with(database::FILE)
        || [super::lock::PID, super::lock::FAMILY, folder::SPARE, super::repair::NOTE]
            .contains(&name)
}

/// What other modules keep in a run's private directory, as relative paths, parents first.
pub(super) fn belongings(private_dir: &Path) -> Result<Vec<PathBuf>> {
    let mut walk = ignore::WalkBuilder::new(private_dir);
    walk.standard_filters(false).filter_entry(|entry| {
        entry.depth() != 1 || !is_the_stores_own(&entry.file_name().to_string_lossy())
    });
    let mut paths = Vec::new();
    for entry in walk.build().skip(1) {
        let entry = entry?;
        if entry.file_type().is_some_and(|it| it.is_file() || it.is_dir() || it.is_symlink()) {
            paths.push(entry.path().strip_prefix(private_dir)?.to_owned());
        }
    }
    Ok(paths)
}
