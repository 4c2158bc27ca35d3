//! The folders of a run's worktrees. They lie outside the project, where its tools do not find
//! them, and outside the run, so that deleting a run never deletes an agent's work.

mod checkout;
mod listing;
mod mirror;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub(super) use self::checkout::Checkout;
pub(super) use self::listing::{Stamp, Unignored, changed};
pub(super) use self::mirror::Mirror;
use self::mirror::remove;
use super::names;
use crate::model::files::{Content, FilePath};
use crate::project::{Project, private};

/// No worktree's name has a dot.
const RECORD: &str = "json";
const SPARE: &str = "spare";
/// No run's id has this.
const COPY: char = '+';
const LONGEST_NAME: usize = 48;

/// The worktrees of one run.
#[derive(Debug, Clone)]
pub struct Worktrees {
    pub home: PathBuf,
}

/// How a script asked for a worktree.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WorktreeOptions {
    pub setup: Option<String>,
    pub ignore: Vec<String>,
}

/// What a worktree's folder was made from. Without a record, the folder is only half made.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    /// The project's root, and its path from the top of the repository, ending with `/`.
    pub root: PathBuf,
    pub prefix: String,
    pub checkout: Option<Checkout>,
    pub options: WorktreeOptions,
    pub is_set_up: bool,
    /// The project's files were those of this commit, but for `unlike_head`.
    pub head: Option<Content>,
    pub unlike_head: BTreeMap<FilePath, Option<Content>>,
    /// By names from the top of the folder.
    pub stamps: BTreeMap<String, Stamp>,
}

#[derive(Debug, Clone)]
pub struct Worktree {
    pub name: String,
    /// The project's folder in it.
    pub path: PathBuf,
    pub branch: Option<String>,
    pub holds: Holds,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Nothing,
    /// Only edits that the project has too.
    Merged,
    Work,
}

impl Worktrees {
    pub fn of_run(project: &Project, run_id: &str) -> Self {
        let homes = Self::all_homes(project);
        let first = Self { home: homes.join(run_id) };
        // A copy of a project has the same runs, and must leave the original's worktrees alone.
        let root = hex::encode(&Sha256::digest(project.cwd.as_os_str().as_encoded_bytes())[..4]);
        let of_copy = Self { home: homes.join(format!("{run_id}{COPY}{root}")) };
        let is_taken = first.root().is_some_and(|root| root != project.cwd && root.exists());
        if is_taken || of_copy.home.exists() { of_copy } else { first }
    }

    fn root(&self) -> Option<PathBuf> {
        Some(self.record(self.names().first()?)?.root)
    }

    /// The runs that have worktrees of this project, also those that have been deleted.
    pub fn runs(project: &Project) -> Vec<String> {
        let homes = Self::all_homes(project).read_dir().into_iter().flatten().flatten();
        let is_ours =
            |home: &fs::DirEntry| Self { home: home.path() }.root().as_ref() == Some(&project.cwd);
        let run_id =
            |home: fs::DirEntry| Some(home.file_name().to_str()?.split(COPY).next()?.into());
        homes.filter(is_ours).filter_map(run_id).collect()
    }

    /// A name that is safe for a folder and a branch, and as unique as the one that was wanted.
    pub fn name_for(wanted: &str) -> String {
        let letter =
            |it: char| if it.is_ascii_alphanumeric() { it.to_ascii_lowercase() } else { '-' };
        let name: String = wanted.chars().map(letter).collect();
        let name = name[name.len().saturating_sub(LONGEST_NAME)..].trim_start_matches('-');
        if name == wanted && !name.is_empty() {
            return name.to_owned();
        }
        format!("{name}_{}", hex::encode(&Sha256::digest(wanted)[..4]))
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        self.home.join(name)
    }

    pub fn branch(&self, name: &str) -> String {
        let run_id = self.home.file_name().unwrap_or_default().to_string_lossy();
        // Git refuses some uses of dots.
        format!("moonflow/{}/{name}", run_id.replace("..", "--"))
    }

    /// The worktree that a real path lies in, and the rest of the path.
    pub fn locate<'a>(&self, path: &'a Path) -> Option<(&'a str, &'a Path)> {
        let mut parts = path.strip_prefix(&self.home).ok()?.iter();
        let name = parts.next()?.to_str().filter(|name| !name.contains('.'))?;
        Some((name, parts.as_path()))
    }

    /// The worktrees whose folders a command or a prompt spells out.
    pub fn named_in(&self, text: &str) -> Vec<String> {
        let is_in_name = |letter: &char| letter.is_ascii_alphanumeric() || "-_".contains(*letter);
        let home = format!("{}/", self.home.display());
        text.split(&home)
            .skip(1)
            .map(|rest| rest.chars().take_while(is_in_name).collect())
            .collect()
    }

    pub fn list(&self) -> Vec<Worktree> {
        let describe = |name: String| {
            let (record, folder) = (self.record(&name)?, self.folder(&name));
            Some(Worktree {
                holds: record.holds(&folder),
                path: folder.join(names::to_path(&record.prefix)).components().collect(),
                branch: record.checkout.map(|checkout| checkout.branch),
                name,
            })
        };
        self.names().into_iter().filter_map(describe).collect()
    }

    /// Where the folder is gone, the branch stays: it may be all that is left of the work.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.retire(name, self.folder(name).exists())
    }

    /// Removes spare and half-made folders. The run must not be at work.
    pub fn remove_leftovers(&self) -> Result<()> {
        for entry in self.home.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            if !path.with_extension(RECORD).exists() {
                remove(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            }
        }
        fs::remove_dir(&self.home).ok();
        Ok(())
    }

    pub(super) fn record(&self, name: &str) -> Option<Record> {
        serde_json::from_slice(&fs::read(self.record_file(name)).ok()?).ok()
    }

    pub(super) fn save(&self, name: &str, record: &Record) -> Result<()> {
        let staged = tempfile::NamedTempFile::new_in(&self.home)?;
        fs::write(&staged, serde_json::to_vec(record)?)?;
        staged.persist(self.record_file(name))?;
        Ok(())
    }

    /// Gives an empty folder, after which `fill_from_spare` saves copying what an earlier one had.
    pub(super) fn make_folder(&self, name: &str) -> Result<PathBuf> {
        self.retire(name, false)?;
        private::create_dir(&self.folder(name))?;
        Ok(self.folder(name))
    }

    pub(super) fn fill_from_spare(&self, name: &str) -> Result<()> {
        let (folder, taken) = (self.folder(name), self.folder(name).with_extension("taken"));
        remove(&taken)?;
        let all = self.home.read_dir()?.flatten().map(|entry| entry.path());
        let mut spares = all.filter(|path| path.extension().is_some_and(|it| it == SPARE));
        if spares.any(|spare| fs::rename(spare, &taken).is_ok()) {
            for entry in taken.read_dir()?.flatten().filter(|entry| entry.file_name() != ".git") {
                fs::rename(entry.path(), folder.join(entry.file_name()))?;
            }
        }
        Ok(remove(&taken)?)
    }

    /// Ends a worktree. Its files are kept as a spare until the attempt ends.
    pub(super) fn retire(&self, name: &str, with_branch: bool) -> Result<()> {
        if let Some(checkout) = self.record(name).and_then(|record| record.checkout) {
            if with_branch {
                checkout.delete_branch();
            }
            checkout.remove()?;
        }
        remove(&self.record_file(name))?;
        if self.folder(name).exists() {
            let spare = self.home.join(format!("{:016x}.{SPARE}", fastrand::u64(..)));
            fs::rename(self.folder(name), spare)?;
        }
        Ok(())
    }

    pub(super) fn homes(&self) -> &Path {
        self.home.parent().unwrap_or(&self.home)
    }

    fn all_homes(project: &Project) -> PathBuf {
        let homes = project.state_dir.join("worktrees");
        crate::project::paths::real_path(&homes).unwrap_or(homes)
    }

    fn record_file(&self, name: &str) -> PathBuf {
        self.folder(name).with_extension(RECORD)
    }

    fn names(&self) -> Vec<String> {
        let files = self.home.read_dir().into_iter().flatten().flatten();
        let files = files.filter_map(|entry| entry.file_name().into_string().ok());
        let names = files.filter_map(|file| Some(file.strip_suffix(&format!(".{RECORD}"))?.into()));
        BTreeSet::from_iter(names).into_iter().collect()
    }
}

impl Record {
    /// A file's path from the project's root, which starts with `..` if it lies outside.
    pub fn path_of(&self, name: &str) -> FilePath {
        match name.strip_prefix(&self.prefix) {
            Some(inside) => FilePath::project(inside),
            None => FilePath::project(&("../".repeat(self.prefix.matches('/').count()) + name)),
        }
    }

    pub fn name_of(&self, path: &FilePath) -> String {
        let path = path.to_string();
        match path.starts_with("../") {
            true => path.trim_start_matches("../").to_owned(),
            false => format!("{}{path}", self.prefix),
        }
    }

    pub fn top(&self) -> &Path {
        self.root.ancestors().nth(self.prefix.matches('/').count()).unwrap_or(&self.root)
    }

    pub fn is_left_out(&self, name: &str) -> bool {
        let path = self.path_of(name);
        self.options.ignore.iter().any(|ignored| path.within(&FilePath::project(ignored)).is_some())
    }

    fn holds(&self, folder: &Path) -> Holds {
        if !folder.exists() {
            return Holds::Nothing;
        }
        let (mut names, _) = changed(folder, &self.stamps);
        names.retain(|name| !self.is_left_out(name));
        let differs = |name: &String| {
            let [own, projects] = [folder, self.top()].map(|top| top.join(names::to_path(name)));
            own.read_link().ok() != projects.read_link().ok()
                || fs::read(&own).ok() != fs::read(&projects).ok()
        };
        let has_commits = self.checkout.as_ref().is_some_and(|it| it.later_commit().is_some());
        match names.is_empty() {
            true if has_commits => Holds::Work,
            true => Holds::Nothing,
            false if names.iter().any(differs) => Holds::Work,
            false => Holds::Merged,
        }
    }
}

impl std::fmt::Display for Worktree {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.path.display())?;
        self.branch.as_ref().map_or(Ok(()), |branch| write!(out, " (branch {branch})"))
    }
}
