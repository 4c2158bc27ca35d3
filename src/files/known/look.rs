//! What one path holds now.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};

use super::KnownFiles;
use crate::files::objects::{EXECUTABLE, LINK, PLAIN, content, id_of};
use crate::files::packs::LARGE;
use crate::model::files::{Content, Edit, FilePath, Found, Place};
use crate::project::{is_missing, locked};

/// A larger file is named by its length and time, and copied only if it is to be taken off.
const LARGEST_KEPT: u64 = 64 << 20;
const CLOCK_TICK: Duration = Duration::from_millis(20);
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(super) enum Keep {
    Name,
    Bytes,
}

/// Spares reading a file again.
pub(super) struct Seen {
    stamp: Stamp,
    content: Content,
    kept: Keep,
}

#[derive(PartialEq, Eq)]
struct Stamp {
    inode: u64,
    length: u64,
    modified: (i64, i64),
    changed: SystemTime,
}

impl KnownFiles {
    /// When the changes that have just been found happened, where the disk can tell.
    pub fn times_of(&self, found: &[Found]) -> Vec<Option<SystemTime>> {
        let edits = || found.iter().map(|found| &found.edit);
        let removals = edits().filter(|edit| edit.after.is_none() && edit.before.is_some());
        let removals: HashMap<_, _> = removals.map(|edit| (&edit.before, edit)).collect();
        // A file keeps its time when its folder is moved, so it goes by the place that it left.
        let left_at = |edit: &Edit| self.time_of(removals.get(&edit.after)?);
        edits().map(|edit| self.time_of(edit).max(left_at(edit))).collect()
    }

    fn time_of(&self, edit: &Edit) -> Option<SystemTime> {
        let file = match edit.path.place() {
            Place::Project(_) | Place::Artifact(_) => self.absolute(&edit.path),
            Place::Worktree(_) | Place::Head => return None,
        };
        // A file that is gone has left its mark on the nearest folder that is not.
        let nearest = file.ancestors().find_map(|path| path.symlink_metadata().ok())?;
        // A file that is being overwritten is empty before it has its new time.
        let is_being_written = edit.before.is_some() && nearest.is_file() && nearest.len() == 0;
        // It may have come with its folder from somewhere that is not known.
        let last_scan = locked(&self.state).scans_began[0];
        let last_known = last_scan.or(self.snapshot.get().map(|snapshot| snapshot.taken_at));
        let time = match edit.path.place() {
            // The store links artifacts and makes them private at any moment, which counts as a change.
            Place::Artifact(_) => nearest.modified().ok()?,
            _ => changed_at(&nearest),
        };
        let is_too_early = last_known.is_some_and(|known| time + CLOCK_TICK < known);
        (!is_being_written && !is_too_early).then_some(time)
    }

    pub(super) fn look(&self, path: &FilePath, keep: Keep) -> Result<Option<Content>> {
        match path.place() {
            Place::Head => self.head(),
            Place::Worktree(name) => self.look_at_worktree(name),
            Place::Project(_) | Place::Artifact(_) => {
                match self.look_at_file(path, &self.absolute(path), keep) {
                    Err(error) if error.downcast_ref().is_some_and(is_missing) => Ok(None),
                    looked => looked.with_context(|| format!("cannot look at {path}")),
                }
            }
        }
    }

    pub(super) fn bytes_on_disk(
        &self,
        path: &FilePath,
        wanted: &Content,
    ) -> Result<Option<Vec<u8>>> {
        let file = self.absolute(path);
        let Some(metadata) = file_metadata(&file) else { return Ok(None) };
        if metadata.len() > LARGEST_KEPT {
            return Ok(None);
        }
        Ok(Some(read(&file, &metadata)?).filter(|bytes| self.objects.id(bytes) == id_of(wanted)))
    }

    /// `file` is where `path` is, or a worktree's copy of it.
    pub(super) fn look_at_file(
        &self,
        path: &FilePath,
        file: &Path,
        keep: Keep,
    ) -> Result<Option<Content>> {
        let now = SystemTime::now();
        let Some(metadata) = file_metadata(file) else { return Ok(None) };
        // A link takes no room, and may have to be put back although a call only went through it.
        let keep = if metadata.is_symlink() { Keep::Bytes } else { keep };
        let stamp = Stamp::of(&metadata);
        if let Some(seen) = locked(&self.seen).get(path)
            && seen.stamp == stamp
            && seen.kept >= keep
        {
            return Ok(Some(seen.content.clone()));
        }
        let id = match metadata.len() {
            0..=LARGEST_KEPT => match read(file, &metadata) {
                Ok(bytes) => self.name_bytes(path, &bytes, keep)?,
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    self.name_unread(path, &stamp)
                }
                Err(error) => return Err(error.into()),
            },
            length => match self.committed_blobs(path)? {
                blobs if blobs.is_empty() => self.name_unread(path, &stamp),
                blobs => Some(self.objects.id_of_stream(length, File::open(file)?)?)
                    .filter(|id| blobs.iter().any(|blob| id_of(blob) == id))
                    .unwrap_or_else(|| self.name_unread(path, &stamp)),
            },
        };
        let content = content(mode(&metadata), &id);
        if stamp.is_settled(now) {
            let seen = Seen { stamp, content: content.clone(), kept: keep };
            locked(&self.seen).insert(path.clone(), seen);
        }
        Ok(Some(content))
    }

    fn name_bytes(&self, path: &FilePath, bytes: &[u8], keep: Keep) -> Result<String> {
        let id = self.objects.id(bytes);
        if keep == Keep::Bytes
            && !self.objects.is_kept(&id)
            && !self.committed_blobs(path)?.iter().any(|blob| id_of(blob) == id)
        {
            self.objects.keep(&id, bytes, self.known(path)?.flatten().as_ref())?;
        }
        Ok(id)
    }

    fn name_unread(&self, path: &FilePath, stamp: &Stamp) -> String {
        let (seconds, nanoseconds) = stamp.modified;
        let facts = format!("{path} {} {seconds} {nanoseconds}", stamp.length);
        format!("{LARGE}{}", self.objects.id(facts.as_bytes()))
    }
}

impl Stamp {
    fn of(file: &Metadata) -> Self {
        let modified = (file.mtime(), file.mtime_nsec());
        Self { inode: file.ino(), length: file.len(), modified, changed: changed_at(file) }
    }

    /// Within one tick of the file system's clock, a file can change again and keep its stamp.
    fn is_settled(&self, now: SystemTime) -> bool {
        let has_coarse_clock = self.modified.1 == 0;
        self.changed + if has_coarse_clock { COARSE_CLOCK_TICK } else { CLOCK_TICK } < now
    }
}

pub(super) fn changed_at(file: &Metadata) -> SystemTime {
    UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32)
}

/// `None` unless it is a file or a link. As for git, what lies beyond a link is not there.
pub(super) fn file_metadata(file: &Path) -> Option<Metadata> {
    let metadata = file.symlink_metadata().ok().filter(|it| it.is_file() || it.is_symlink())?;
    let folder = file.parent()?;
    (folder.canonicalize().ok()? == folder).then_some(metadata)
}

fn mode(file: &Metadata) -> &'static str {
    match file.mode() & 0o100 {
        _ if file.is_symlink() => LINK,
        0 => PLAIN,
        _ => EXECUTABLE,
    }
}

fn read(file: &Path, metadata: &Metadata) -> io::Result<Vec<u8>> {
    if metadata.is_symlink() {
        return Ok(file.read_link()?.into_os_string().into_vec());
    }
    fs::read(file)
}
