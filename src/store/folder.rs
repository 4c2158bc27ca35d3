//! A run's folder lies in the working tree, where `git clean` deletes it. So its files get a second
//! name in the run's private directory, which takes no room, and the folder is made again from those.

use std::collections::HashMap;
use std::fs::{self, DirEntry, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirEntryExt, MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};

use super::location::Location;
use crate::project::{layout, private};

/// In the private directory.
pub(super) const SPARE: &str = "folder";
/// A folder of more files than this is looked through only now and then,
const SMALL: usize = 100;
/// so that it takes no more than this share of the run's time.
const SHARE_OF_TIME: u32 = 100;

pub(super) struct Folder {
    location: Location,
    id: String,
    next_look: Instant,
}

impl Folder {
    pub fn new(location: &Location, id: &str) -> Self {
        Self { location: location.clone(), id: id.into(), next_look: Instant::now() }
    }

    /// Makes the folder, with whatever it has lost.
    pub fn create(&self) -> Result<()> {
        let path = self.location.folder(&self.id);
        self.location.create_runs_dir()?;
        private::create_dir(&path).with_context(|| format!("cannot create {}", path.display()))?;
        if !path.join(layout::SOURCE).exists() {
            let spare = self.location.private_dir(&self.id).join(SPARE);
            link_all(&spare, &path, Existing::Stays);
        }
        Ok(())
    }

    /// Makes the folder again if it has been deleted, unless its whole project has gone.
    pub fn restore(&self) {
        let is_there = self.location.folder(&self.id).join(layout::SOURCE).exists();
        if !is_there && self.location.project_dir.exists() {
            // The journal has all that a resume needs, so a failure here must not stop a run.
            self.create().ok();
        }
    }

    /// Makes the folder's present files private, and safe from its deletion.
    pub fn keep(&mut self) {
        let start = Instant::now();
        let spare = self.location.private_dir(&self.id).join(SPARE);
        if link_all(&self.location.folder(&self.id), &spare, Existing::Replaced) > SMALL {
            self.next_look = start + start.elapsed() * SHARE_OF_TIME;
        }
    }

    /// For a running run.
    pub fn tend(&mut self) {
        self.restore();
        if Instant::now() >= self.next_look {
            self.keep();
        }
    }

    /// Removes a file for good.
    pub fn remove(&self, name: &str) {
        fs::remove_file(self.location.folder(&self.id).join(name)).ok();
        fs::remove_file(self.location.private_dir(&self.id).join(SPARE).join(name)).ok();
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Existing {
    Stays,
    Replaced,
}

/// Gives the number of entries met. One that vanishes meanwhile or cannot be read is passed over.
fn link_all(from: &Path, to: &Path, existing: Existing) -> usize {
    let Some(found) = from.symlink_metadata().ok().filter(|it| it.is_dir() || it.is_file()) else {
        return 1;
    };
    // A file with another name already is either kept or somebody else's.
    if found.mode() & 0o077 != 0 && (found.is_dir() || found.nlink() == 1) {
        fs::set_permissions(from, Permissions::from_mode(found.mode() & private::DIR_MODE)).ok();
    }
    if found.is_file() {
        link(from, &found, to, existing).ok();
        return 1;
    }
    if to.is_symlink() || private::create_dir(to).is_err() {
        return 1;
    }
    // A listing gives each file's inode, which spares two looks at every file that is linked already.
    let is_same_disk = to.metadata().is_ok_and(|there| there.dev() == found.dev());
    let linked: HashMap<_, _> = entries(to).map(|entry| (entry.file_name(), entry.ino())).collect();
    let met = entries(from).map(|entry| {
        let name = entry.file_name();
        if is_same_disk && linked.get(&name) == Some(&entry.ino()) {
            return 1;
        }
        link_all(&entry.path(), &to.join(name), existing)
    });
    met.sum::<usize>() + 1
}

fn entries(dir: &Path) -> impl Iterator<Item = DirEntry> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

fn link(from: &Path, found: &Metadata, to: &Path, existing: Existing) -> io::Result<()> {
    if fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    if let Ok(there) = to.symlink_metadata() {
        let is_copy = found.dev() != there.dev()
            && (found.len(), found.modified()?) == (there.len(), there.modified()?);
        let is_same = (found.dev(), found.ino()) == (there.dev(), there.ino());
        if existing == Existing::Stays || is_same || is_copy {
            return Ok(());
        }
        fs::remove_file(to)?;
    }
    // Links do not reach from one disk to another.
    fs::hard_link(from, to).or_else(|_| {
        fs::copy(from, to)?;
        fs::File::open(to)?.set_modified(found.modified()?)
    })
}
