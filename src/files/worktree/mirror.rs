//! Making one folder a copy of another. Files are cloned where the file system can do that, and
//! never linked, since a write to a hard link would reach the original.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use anyhow::{Context, Result};
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;

use super::listing::{Stamp, Unignored, is_build_cache};
use crate::files::walk::OWN_FOLDERS;
use crate::files::{names, staging};
use crate::project::{is_missing, locked};

/// An ignored file or folder above this size is data, such as uploads, unless it holds dependencies.
const LARGEST_IGNORED: u64 = 256 << 20;
const MOST_THREADS: usize = 8;

pub struct Mirror<'a> {
    pub from: &'a Path,
    /// What it already has right is not copied again.
    pub to: &'a Path,
    pub unignored: &'a Unignored,
    pub left_out: &'a [PathBuf],
}

#[derive(Default)]
pub struct Mirrored {
    /// Of every file that is not a dependency.
    pub stamps: BTreeMap<String, Stamp>,
    pub too_large: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Source,
    Ignored,
    Dependency,
}

struct Folder {
    name: PathBuf,
    kind: Kind,
    is_new: bool,
}

impl Mirror<'_> {
    pub fn run(&self) -> Result<Mirrored> {
        let done = Mutex::new(Mirrored::default());
        let mut level = vec![Folder { name: PathBuf::new(), kind: Kind::Source, is_new: false }];
        while !level.is_empty() {
            let below = in_parallel(level, |folder| {
                let copied = self.folder(&folder, &done);
                copied.with_context(|| format!("cannot copy {:?}", self.from.join(&folder.name)))
            })?;
            level = below.into_iter().flatten().collect();
        }
        Ok(std::mem::take(&mut locked(&done)))
    }

    /// Gives the folders in it, which are made but not yet filled.
    fn folder(&self, folder: &Folder, done: &Mutex<Mirrored>) -> io::Result<Vec<Folder>> {
        let (from, to) = (self.from.join(&folder.name), self.to.join(&folder.name));
        let mut old = if folder.is_new { HashMap::new() } else { entries(&to)? };
        let mut below = Vec::new();
        for (entry, source) in entries(&from)? {
            let name = folder.name.join(&entry);
            let kind = self.kind(&name, folder.kind);
            if self.is_left_out(&name, &source, folder.kind) {
                continue;
            }
            let is_first_ignored = kind == Kind::Ignored && folder.kind == Kind::Source;
            if is_first_ignored && self.size(&name, &source) > LARGEST_IGNORED {
                locked(done).too_large.push(names::from_path(&name));
                continue;
            }
            let old = old.remove(&entry);
            if source.is_dir() {
                below.push(Folder { is_new: make_folder(&to.join(entry), old)?, name, kind });
                continue;
            }
            match self.file(&name, &source, old, kind) {
                Ok(()) if kind == Kind::Dependency => {}
                Ok(()) => {
                    let stamp = Stamp::of(&to.join(entry).symlink_metadata()?);
                    locked(done).stamps.insert(names::from_path(&name), stamp);
                }
                Err(error) if is_out_of_reach(&error) => {}
                Err(error) => return Err(error),
            }
        }
        for (entry, stale) in old {
            let is_own_link = entry == ".git" && folder.name.as_os_str().is_empty();
            if !is_own_link && !is_build_cache(&to.join(&entry), &stale) {
                remove(&to.join(entry))?;
            }
        }
        Ok(below)
    }

    fn kind(&self, name: &Path, above: Kind) -> Kind {
        if above == Kind::Dependency || self.unignored.is_dependency(name) {
            Kind::Dependency
        } else if self.unignored.has(name) {
            Kind::Source
        } else {
            Kind::Ignored
        }
    }

    fn is_left_out(&self, name: &Path, source: &Metadata, above: Kind) -> bool {
        let path = self.from.join(name);
        let can_be_copied = source.is_dir() || source.is_file() || source.is_symlink();
        let may_be_cache = above != Kind::Dependency && !self.unignored.has(name);
        !can_be_copied
            || name.ends_with(".git")
            || staging::sweep(&path)
            || self.left_out.contains(&path)
            || (source.is_dir() && OWN_FOLDERS.iter().any(|own| name.ends_with(own)))
            || (may_be_cache && is_build_cache(&path, source))
    }

    /// Stops counting once it is too large.
    fn size(&self, name: &Path, source: &Metadata) -> u64 {
        if !source.is_dir() {
            return source.len();
        }
        let mut total = 0;
        for (entry, inner) in entries(&self.from.join(name)).unwrap_or_default() {
            let name = name.join(entry);
            if total <= LARGEST_IGNORED && !self.is_left_out(&name, &inner, Kind::Ignored) {
                total += self.size(&name, &inner);
            }
        }
        total
    }

    fn file(
        &self,
        name: &Path,
        source: &Metadata,
        old: Option<Metadata>,
        kind: Kind,
    ) -> io::Result<()> {
        let (from, to) = (self.from.join(name), self.to.join(name));
        if let Some(old) = &old {
            if source.is_file() && Stamp::of(old) == Stamp::of(source) {
                return Ok(());
            }
            remove(&to)?;
        }
        if source.is_symlink() {
            return symlink(self.link_target(name, from.read_link()?), to);
        }
        fs::copy(from, &to)?;
        // A build cache that has seen the old file must not take this one for older.
        let modified = match SystemTime::UNIX_EPOCH.elapsed() {
            Ok(now) if old.is_some() && kind == Kind::Source => now.into(),
            _ => TimeSpec::new(source.mtime(), source.mtime_nsec()),
        };
        let here = nix::fcntl::AT_FDCWD;
        Ok(utimensat(here, &to, &modified, &modified, UtimensatFlags::FollowSymlink)?)
    }

    /// A link into the original leads into the copy, and one that leads out still gets there.
    fn link_target(&self, name: &Path, target: PathBuf) -> PathBuf {
        if let Ok(inside) = target.strip_prefix(self.from) {
            return self.to.join(inside);
        }
        let folder = name.parent().unwrap_or(name);
        let ups = target.components().take_while(|part| *part == Component::ParentDir).count();
        if ups > folder.components().count() { self.from.join(folder).join(target) } else { target }
    }
}

/// A folder that is gone by now, or that the person cannot read, has none.
fn entries(folder: &Path) -> io::Result<HashMap<OsString, Metadata>> {
    let listed = match fs::read_dir(folder) {
        Err(error) if is_out_of_reach(&error) => return Ok(HashMap::new()),
        listed => listed?,
    };
    Ok(listed.flatten().filter_map(|it| Some((it.file_name(), it.metadata().ok()?))).collect())
}

fn is_out_of_reach(error: &io::Error) -> bool {
    is_missing(error) || error.kind() == io::ErrorKind::PermissionDenied
}

/// Gives whether it had to be made.
fn make_folder(path: &Path, old: Option<Metadata>) -> io::Result<bool> {
    match old {
        Some(old) if old.is_dir() && old.mode() & 0o700 == 0o700 => return Ok(false),
        Some(_) => remove(path)?,
        None => {}
    }
    fs::create_dir(path).map(|()| true)
}

/// Whatever is there, also folders that a tool has made read-only.
pub fn remove(path: &Path) -> io::Result<()> {
    let Ok(found) = path.symlink_metadata() else { return Ok(()) };
    if !found.is_dir() {
        return fs::remove_file(path);
    }
    if fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(0o700))?;
    for entry in fs::read_dir(path)? {
        remove(&entry?.path())?;
    }
    fs::remove_dir(path)
}

fn in_parallel<T: Send, R: Send>(
    items: Vec<T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let helpers = cores.min(MOST_THREADS).min(items.len()) - 1;
    let (waiting, results) = (Mutex::new(items), Mutex::new(Vec::new()));
    let next = || locked(&waiting).pop();
    let work_through = || {
        while let Some(item) = next() {
            let result = work(item);
            locked(&results).push(result);
        }
    };
    std::thread::scope(|threads| {
        for _ in 0..helpers {
            threads.spawn(work_through);
        }
        work_through();
    });
    std::mem::take(&mut *locked(&results)).into_iter().collect()
}
