//! Finding how the disk differs from what is known of it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};

use super::KnownFiles;
use super::look::{Keep, changed_at, file_metadata};
use crate::files::git::{Git, Status};
use crate::files::objects::id_of;
use crate::files::staging;
use crate::files::walk::walker;
use crate::model::files::{Content, Coverage, Edit, FilePath, Found, Place, Snapshot, Staging};
use crate::project::locked;

/// Without git, a folder with more files or bytes than this is not scanned.
const MOST_FILES: usize = 20_000;
/// Also the most that one snapshot or scan keeps. Further files are only named.
const MOST_BYTES: u64 = 512 << 20;

/// A path that is not known to be as it is now.
struct Difference {
    path: FilePath,
    known: Option<Option<Content>>,
    now: Option<Content>,
}

impl KnownFiles {
    /// Gives the snapshot once, to the caller that took it.
    pub fn take_snapshot(&self) -> Result<Option<Snapshot>> {
        if self.snapshot.get().is_some() {
            return Ok(None);
        }
        let _scanning = locked(&self.scanning);
        if self.snapshot.get().is_some() {
            return Ok(None);
        }
        let taken_at = SystemTime::now();
        let (coverage, head, paths) = match self.objects.repository() {
            Some(repository) => {
                let (head, paths) = self.unlike_head(repository)?;
                (Coverage::Repository, head, paths)
            }
            None => match self.small_folder() {
                Some(paths) => (Coverage::Folder, None, paths),
                None => (Coverage::Nothing, None, Vec::new()),
            },
        };
        let (mut files, mut room) = (BTreeMap::new(), MOST_BYTES);
        for path in
            self.artifacts().chain(paths).filter(|path| !staging::sweep(&self.absolute(path)))
        {
            let committed = self.in_commit(head.as_ref(), &path)?;
            if committed.is_some() && self.look(&path, Keep::Name)? == committed {
                continue;
            }
            let now = self.look(&path, self.keep_within(&path, &mut room))?;
            files.insert(path, now);
        }
        self.objects.sync()?;
        Ok(Some(self.snapshot.get_or_init(|| Snapshot { coverage, head, files, taken_at }).clone()))
    }

    /// Fails if the repository, or the commit that the snapshot builds on, is no longer there.
    pub fn check_snapshot(&self) -> Result<()> {
        let Some(snapshot) = self.snapshot.get() else { return Ok(()) };
        ensure!(
            snapshot.coverage != Coverage::Repository || self.objects.repository().is_some(),
            "the run began in a git repository, and now there is none here, or git is not on PATH"
        );
        if let Some(Content(commit)) = &snapshot.head {
            ensure!(
                self.objects.read(commit)?.is_some(),
                "the run began at commit {commit}, which the repository no longer has; fetch it, or \
                 start a new run"
            );
        }
        Ok(())
    }

    /// All differences but those in worktrees, which then count as known.
    pub fn scan(&self) -> Result<Vec<Found>> {
        let _scanning = locked(&self.scanning);
        let mut paths: BTreeSet<_> = {
            let mut state = locked(&self.state);
            state.scans_began = [state.scans_began[1], Some(SystemTime::now())];
            state.latest.keys().cloned().collect()
        };
        paths.retain(|path| !matches!(path.place(), Place::Worktree(_)));
        let mut listed: HashSet<_> = self.artifacts().collect();
        if let Some(snapshot) = self.snapshot.get() {
            paths.extend(snapshot.files.keys().cloned());
            match snapshot.coverage {
                Coverage::Repository => {
                    let (head, changed) = self.changed_since(snapshot)?;
                    listed.extend(changed);
                    paths.remove(&FilePath::head());
                    if self.known(&FilePath::head())? != Some(head) {
                        paths.insert(FilePath::head());
                    }
                }
                Coverage::Folder => listed.extend(self.walk(&self.places.root, true, |_| true)),
                Coverage::Nothing => {}
            }
        }
        listed.retain(|path| !staging::sweep(&self.absolute(path)));
        paths.extend(listed.iter().cloned());
        self.put_back_artifacts(&paths, &locked(&self.turn))?;
        // The slow part holds nobody up. It leaves the second look little to read or keep.
        let differences = self.differences(&paths, Keep::Name)?;
        let suspects = self.explain(differences, &listed)?;
        let suspects = suspects.into_iter().map(|found| found.edit.path).collect();
        let _turn = locked(&self.turn);
        self.accept(self.differences(&suspects, Keep::Name)?, &listed)
    }

    /// What the latest snapshot or scan saw. It is given once.
    pub fn take_staging(&self) -> Option<Staging> {
        locked(&self.state).staging.take()
    }

    /// As [`Self::scan`], for these paths. With `may_write`, the bytes of ignored files are kept.
    pub fn refresh(&self, paths: &[FilePath], may_write: bool) -> Result<Vec<Found>> {
        let paths: BTreeSet<_> = paths.iter().cloned().collect();
        let turn = locked(&self.turn);
        self.put_back_artifacts(&paths, &turn)?;
        if may_write {
            locked(&self.state).writable.extend(paths.iter().cloned());
        }
        let keep = if may_write { Keep::Bytes } else { Keep::Name };
        self.accept(self.differences(&paths, keep)?, &HashSet::new())
    }

    pub(super) fn is_tracked(&self, path: &FilePath) -> Result<bool> {
        match self.snapshot.get() {
            Some(snapshot) if snapshot.coverage == Coverage::Folder => {
                let is_artifact = matches!(path.place(), Place::Artifact(_));
                Ok(!is_artifact && snapshot.files.contains_key(path))
            }
            _ if locked(&self.state).in_index.contains(path) => Ok(true),
            _ => Ok(!self.committed_blobs(path)?.is_empty()),
        }
    }

    fn differences(&self, paths: &BTreeSet<FilePath>, keep: Keep) -> Result<Vec<Difference>> {
        let mut differences = Vec::new();
        for path in paths {
            if locked(&self.state).pretended.contains(path) {
                continue;
            }
            let (known, now) = (self.known(path)?, self.look(path, keep)?);
            if known.as_ref() != Some(&now) {
                differences.push(Difference { path: path.clone(), known, now });
            }
        }
        Ok(differences)
    }

    fn accept(
        &self,
        differences: Vec<Difference>,
        listed: &HashSet<FilePath>,
    ) -> Result<Vec<Found>> {
        let found = self.explain(differences, listed)?;
        self.objects.sync()?;
        self.note(found.iter().map(|found| &found.edit));
        Ok(found)
    }

    /// Keeps what may be kept, and works out what was there before. `listed` are not ignored.
    fn explain(
        &self,
        differences: Vec<Difference>,
        listed: &HashSet<FilePath>,
    ) -> Result<Vec<Found>> {
        let mut in_doubt = Vec::new();
        for Difference { path, known, now } in &differences {
            let matters = now.is_some() && (known.is_none() || !self.was_kept(path, known));
            if matters && !listed.contains(path) && !self.is_tracked(path)? {
                in_doubt.push(path);
            }
        }
        let ignored = self.ignored(&in_doubt)?;
        let has_new_rules = locked(&self.state).has_changed_rules
            || differences.iter().any(|it| self.holds_ignore_rules(&it.path));
        let (mut found, mut room) = (Vec::new(), MOST_BYTES);
        for Difference { path, known, now } in differences {
            let is_ignored = ignored.contains(&path);
            let is_held = now.as_ref().is_none_or(|now| self.objects.is_kept(id_of(now)));
            let after = if is_held || is_ignored || path.place() == Place::Head {
                now
            } else {
                self.look(&path, self.keep_within(&path, &mut room))?
            };
            let before = match known {
                Some(known) if known == after => continue,
                Some(known) => known,
                // Git may have listed a file that is gone by now.
                None if after.is_none() && listed.contains(&path) => continue,
                // What is not kept must not be taken off.
                None if is_ignored && !is_held => after.clone(),
                None if self.is_new(&path, is_ignored, has_new_rules) => None,
                None => after.clone(),
            };
            let is_tracked = (before.is_some() || after.is_some()) && self.is_tracked(&path)?;
            found.push(Found { edit: Edit { path, before, after }, is_tracked });
        }
        Ok(found)
    }

    fn was_kept(&self, path: &FilePath, known: &Option<Option<Content>>) -> bool {
        locked(&self.state).writable.contains(path)
            || matches!(known, Some(Some(known)) if self.objects.is_kept(id_of(known)))
    }

    /// Whether a file that nothing has named came after the snapshot.
    fn is_new(&self, path: &FilePath, is_ignored: bool, has_new_rules: bool) -> bool {
        let Some(snapshot) = self.snapshot.get() else { return false };
        let Some(file) = file_metadata(&self.absolute(path)) else { return true };
        if matches!(path.place(), Place::Artifact(_)) {
            true
        } else if is_ignored || snapshot.coverage == Coverage::Nothing {
            file.created().is_ok_and(|born| born >= snapshot.taken_at)
        } else {
            // A rule that has gone may have hidden it.
            !has_new_rules || changed_at(&file) >= snapshot.taken_at
        }
    }

    fn keep_within(&self, path: &FilePath, room: &mut u64) -> Keep {
        let length = self.absolute(path).symlink_metadata().map_or(0, |file| file.len());
        // However many large files there are, small ones still find room.
        if length > *room / 4 {
            return Keep::Name;
        }
        *room -= length;
        Keep::Bytes
    }

    /// Those of `paths` that a scan would not list.
    pub(super) fn ignored(&self, paths: &[&FilePath]) -> Result<HashSet<FilePath>> {
        let in_project = paths.iter().filter(|path| matches!(path.place(), Place::Project(_)));
        let mut paths: HashSet<FilePath> = in_project.map(|path| (*path).clone()).collect();
        if paths.is_empty() {
            return Ok(paths);
        }
        let Some(repository) = self.covered_repository() else {
            let files: Vec<_> = paths.iter().map(|path| self.absolute(path)).collect();
            let on_the_way = files.iter().flat_map(|file| file.ancestors()).map(Path::to_owned);
            let on_the_way: HashSet<PathBuf> = on_the_way.collect();
            for listed in self.walk(&self.places.root, true, move |it| on_the_way.contains(it)) {
                paths.remove(&listed);
            }
            return Ok(paths);
        };
        let name = |path: &FilePath| format!("{}{path}", repository.prefix);
        let ignored = repository.ignored(&paths.iter().map(name).collect::<Vec<_>>())?;
        paths.retain(|path| {
            let file = self.absolute(path);
            let mut folders = file.ancestors().take_while(|dir| *dir != self.places.root);
            ignored.contains(&name(path)) || folders.any(|dir| dir.join(".git").exists())
        });
        Ok(paths)
    }

    /// The current commit, and the files that may differ from it.
    pub(super) fn unlike_head(&self, repository: &Git) -> Result<(Option<Content>, Vec<FilePath>)> {
        let (status, unlike) = std::thread::scope(|threads| {
            let unlike = threads.spawn(|| repository.unlike_their_blobs());
            (self.status(repository), unlike.join())
        });
        let (head, mut paths) = status?;
        let unlike = unlike.map_err(|_| anyhow!("cannot list the repository's files"))??;
        paths.extend(unlike.iter().filter_map(|name| self.path_in_repository(name)));
        Ok((head, paths))
    }

    /// The current commit, and the files that may differ from the snapshot's.
    fn changed_since(&self, snapshot: &Snapshot) -> Result<(Option<Content>, Vec<FilePath>)> {
        self.check_snapshot()?;
        let repository = self.objects.repository().context("there is no repository")?;
        let (head, mut paths) = self.status(repository)?;
        paths.extend(self.files_between(snapshot.head.as_ref(), head.as_ref())?);
        Ok((head, paths))
    }

    fn status(&self, repository: &Git) -> Result<(Option<Content>, Vec<FilePath>)> {
        let Status { head, branch, staged, changed, untracked } = repository.status()?;
        let path = |name: &String| self.path_in_repository(name);
        let mut paths: Vec<_> = changed.iter().filter_map(path).collect();
        let entry = |(name, file): (String, String)| Some((path(&name)?, Content(file.into())));
        let mut state = locked(&self.state);
        state.staging =
            Some(Staging { branch, files: staged.into_iter().filter_map(entry).collect() });
        state.in_index = paths.iter().cloned().collect();
        paths.extend(untracked.iter().filter_map(path));
        Ok((head.map(|id| Content(id.into())), paths))
    }

    fn small_folder(&self) -> Option<Vec<FilePath>> {
        let all = self.walk(&self.places.root, true, |_| true);
        let paths: Vec<_> = all.take(MOST_FILES + 1).collect();
        let files = paths.iter().filter_map(|path| self.absolute(path).symlink_metadata().ok());
        // One data set among the files should not hide the rest.
        let bytes: u64 = files.map(|file| file.len().min(MOST_BYTES / 16)).sum();
        (paths.len() <= MOST_FILES && bytes <= MOST_BYTES).then_some(paths)
    }

    fn artifacts(&self) -> impl Iterator<Item = FilePath> {
        self.walk(&self.places.run_dir, false, |_| true)
    }

    fn walk<Wanted: Fn(&Path) -> bool + Send + Sync + 'static>(
        &self,
        dir: &Path,
        gitignore: bool,
        wanted: Wanted,
    ) -> impl Iterator<Item = FilePath> + use<Wanted> {
        let places = Arc::new(self.places.clone());
        let for_filter = Arc::clone(&places);
        let wanted = move |path: &Path| wanted(path) && for_filter.path_of(path).is_some();
        let entries = walker(dir, dir, gitignore, wanted).build().flatten();
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        files.filter_map(move |entry| places.path_of(entry.path()))
    }
}
