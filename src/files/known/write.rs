//! Making the disk match.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::MutexGuard;

use anyhow::{Context, Result, ensure};
use tempfile::{Builder, NamedTempFile};

use super::KnownFiles;
use super::look::{Keep, file_metadata};
use crate::files::objects::{EXECUTABLE, LINK, id_of, mode_of};
use crate::files::packs::LARGE;
use crate::files::staging;
use crate::model::files::{Content, Edit, FilePath, Found, Place};
use crate::project::paths::real_path;
use crate::project::{locked, private};

const RUN_FOLDER: &str = "run-folder";

/// At most one of the two has anything in it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Written {
    pub made: Vec<Edit>,
    /// Files that were not as the edits expected.
    pub found: Vec<Found>,
}

impl KnownFiles {
    /// Makes all of the edits or none. What they take off is kept first.
    pub fn write(&self, edits: &[Edit]) -> Result<Written> {
        let mut edits = net_edits(edits);
        let changes_project = edits.iter().any(|it| matches!(it.path.place(), Place::Project(_)));
        let _no_copy = changes_project.then(|| self.copying.write());
        let turn = locked(&self.turn);
        self.put_back_artifacts(&edits.iter().map(|edit| edit.path.clone()).collect(), &turn)?;
        let found = self.unexpected(&edits)?;
        self.objects.sync()?;
        if !found.is_empty() {
            self.note(found.iter().map(|found| &found.edit));
            return Ok(Written { made: Vec::new(), found });
        }
        // A file may take the place of a folder, or a folder that of a file.
        // Worktrees come last, since they are made from the project.
        edits.sort_by_key(|edit| {
            let place = edit.path.place();
            (matches!(place, Place::Worktree(_)), place != Place::Head, edit.after.is_some())
        });
        if self.is_dry {
            locked(&self.state).pretended.extend(edits.iter().map(|edit| edit.path.clone()));
        } else {
            self.make_all(&edits)?;
        }
        self.note(edits.iter());
        Ok(Written { made: edits, found })
    }

    /// If the run's folder is not the one in which its artifacts were last seen, as after
    /// `git clean` or in a fork, nobody meant to remove those that are missing.
    pub(super) fn put_back_artifacts(
        &self,
        paths: &BTreeSet<FilePath>,
        _turn: &MutexGuard<()>,
    ) -> Result<()> {
        let is_artifact = |path: &&FilePath| matches!(path.place(), Place::Artifact(_));
        if !paths.iter().any(|path| is_artifact(&path)) {
            return Ok(());
        }
        let (folder, note) = (&self.places.run_dir, self.places.contents_dir.join(RUN_FOLDER));
        let last = locked(&self.state).run_folder.clone();
        let last = last.or_else(|| fs::read_to_string(&note).ok());
        if last.is_some() && last == identity(folder) {
            locked(&self.state).run_folder = last;
            return Ok(());
        }
        let first = self.snapshot.get().into_iter().flat_map(|snapshot| snapshot.files.keys());
        let mut artifacts: Vec<_> = first.filter(is_artifact).cloned().collect();
        artifacts.extend(locked(&self.state).latest.keys().filter(is_artifact).cloned());
        for path in artifacts.into_iter().filter(|path| !self.absolute(path).exists()) {
            let Some(Some(content)) = self.known(&path)? else { continue };
            if self.is_dry {
                locked(&self.state).pretended.insert(path);
            } else if self.can_give(&content)? {
                self.make(&Edit { path, before: None, after: Some(content) })?;
            }
        }
        if !self.is_dry
            && let Some(identity) = identity(folder)
        {
            private::write(&note, &identity)?;
            locked(&self.state).run_folder = Some(identity);
        }
        Ok(())
    }

    fn unexpected(&self, edits: &[Edit]) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for Edit { path, before, .. } in edits {
            let known = self.known(path)?;
            let is_pretended = locked(&self.state).pretended.contains(path);
            let now =
                if is_pretended { known.clone().flatten() } else { self.look(path, Keep::Bytes)? };
            if now != *before {
                let before = known.unwrap_or_else(|| before.clone());
                let edit = Edit { path: path.clone(), before, after: now };
                found.push(Found { edit, is_tracked: self.is_tracked(path)? });
            }
        }
        Ok(found)
    }

    fn make_all(&self, edits: &[Edit]) -> Result<()> {
        let is_file =
            |edit: &&Edit| matches!(edit.path.place(), Place::Project(_) | Place::Artifact(_));
        for edit in edits.iter().filter(is_file) {
            self.prepare(edit).with_context(|| format!("cannot change {}", edit.path))?;
        }
        for (index, edit) in edits.iter().enumerate() {
            if let Err(error) = self.make(edit) {
                // A worktree's folder is gone by the time that making it anew can fail.
                let touched = index + usize::from(matches!(edit.path.place(), Place::Worktree(_)));
                for Edit { path, before, after } in edits[..touched].iter().rev().cloned() {
                    self.make(&Edit { path, before: after, after: before }).ok();
                }
                return Err(error);
            }
        }
        Ok(())
    }

    /// Makes sure that the edit can be made, and taken back.
    fn prepare(&self, edit: &Edit) -> Result<()> {
        let file = self.absolute(&edit.path);
        // The log may have come from another machine.
        ensure!(
            self.places.path_of(&file).as_ref() == Some(&edit.path),
            "it is not the run's to change"
        );
        if let Some(after) = &edit.after {
            ensure!(self.can_give(after)?, "no copy of it was kept");
        }
        edit.before.iter().try_for_each(|before| self.keep_if_large(&file, before))
    }

    pub(super) fn keep_if_large(&self, file: &Path, content: &Content) -> Result<()> {
        if let Some(copy) = self.large_copy(content).filter(|copy| !copy.exists()) {
            private::create_dir(&self.places.contents_dir)?;
            let mut staged = NamedTempFile::new_in(&self.places.contents_dir)?;
            copy_with_time(file, staged.as_file_mut())?;
            staged.as_file().sync_all()?;
            staged.persist(copy)?;
        }
        Ok(())
    }

    fn can_give(&self, content: &Content) -> Result<bool> {
        match self.large_copy(content) {
            Some(copy) => Ok(copy.exists()),
            None => Ok(self.objects.read(id_of(content))?.is_some()),
        }
    }

    fn large_copy(&self, content: &Content) -> Option<PathBuf> {
        let id = id_of(content);
        (id.starts_with(LARGE) && !id.contains('/')).then(|| self.places.contents_dir.join(id))
    }

    fn make(&self, edit: &Edit) -> Result<()> {
        let made = match (edit.path.place(), &edit.after) {
            (Place::Head, _) => self.move_head(edit),
            (Place::Worktree(name), after) => self.make_worktree(name, after.as_ref()),
            (_, Some(content)) => self.replace(&edit.path, &self.absolute(&edit.path), content),
            (_, None) => self.remove(&edit.path),
        };
        made.with_context(|| format!("cannot change {}", edit.path))
    }

    pub(super) fn replace(&self, path: &FilePath, file: &Path, content: &Content) -> Result<()> {
        let folder = file.parent().context("it has no folder")?;
        ensure!(real_path(folder)? == folder, "its folder is now a link");
        fs::create_dir_all(folder)?;
        // An empty folder may be in the way.
        fs::remove_dir(file).ok();
        let prefix = staging::prefix();
        let mut staging = Builder::new();
        staging.prefix(&prefix);
        if mode_of(content) == LINK {
            let target = self.bytes(path, content)?;
            let link = staging.make_in(folder, |link| symlink(OsStr::from_bytes(&target), link))?;
            return Ok(link.persist(file).map_err(|failed| failed.error)?);
        }
        let mut staged = staging.permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        let old = file_metadata(file).filter(fs::Metadata::is_file);
        let mode = old.map_or_else(|| staged.as_file().metadata(), Ok)?.mode() & 0o777;
        let mode = match (mode_of(content) == EXECUTABLE, mode & 0o100 != 0) {
            (true, false) => mode | 0o100 | (mode & 0o044) >> 2,
            (false, true) => mode & !0o111,
            _ => mode,
        };
        staged.as_file().set_permissions(Permissions::from_mode(mode))?;
        match self.large_copy(content) {
            Some(copy) => copy_with_time(&copy, staged.as_file_mut())?,
            None => staged.write_all(&self.bytes(path, content)?)?,
        }
        staged.as_file().sync_data()?;
        staged.persist(file)?;
        Ok(())
    }

    fn remove(&self, path: &FilePath) -> Result<()> {
        let file = self.absolute(path);
        fs::remove_file(&file)?;
        let cwd = std::env::current_dir().unwrap_or_default();
        let stays = [&self.places.root, &self.places.run_dir, &cwd];
        for folder in file.ancestors().skip(1) {
            if stays.iter().any(|dir| *dir == folder) || fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }
}

/// One edit for each path that the edits leave changed.
pub fn net_edits(edits: &[Edit]) -> Vec<Edit> {
    let mut by_path: BTreeMap<&FilePath, Edit> = BTreeMap::new();
    for edit in edits {
        by_path.entry(&edit.path).or_insert_with(|| edit.clone()).after.clone_from(&edit.after);
    }
    by_path.into_values().filter(|edit| edit.before != edit.after).collect()
}

fn identity(folder: &Path) -> Option<String> {
    let folder = folder.metadata().ok()?;
    Some(format!("{} {:?}", folder.ino(), folder.created().ok()))
}

/// A large file's time is part of its name.
fn copy_with_time(from: &Path, to: &mut File) -> io::Result<()> {
    let mut from = File::open(from)?;
    io::copy(&mut from, to)?;
    to.set_modified(from.metadata()?.modified()?)
}
