//! `listFiles`: depth first and by name, so that one tree always gives one list.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use moonflow_vm::Options;
use serde::Deserialize;

use super::walk::{is_never_walked, walker};
use crate::model::{format, options};

const DEFAULT_MAX_FILES: usize = 10_000;

#[derive(Debug, PartialEq, Eq)]
pub struct Listing {
    /// Relative to the run's `cwd`.
    pub files: Vec<String>,
    /// A line for the run's log, when files were left out.
    pub notice: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListOptions {
    max_files: Option<f64>,
    gitignore: Option<bool>,
    ranked: Option<bool>,
}

pub(super) struct Query<'a> {
    pub cwd: &'a Path,
    pub dir: &'a Path,
    pub run_dir: &'a Path,
    /// Files that exist only in a dry run's overlay.
    pub written: Vec<PathBuf>,
}

impl Query<'_> {
    pub fn run(&self, options: &Options) -> Result<Listing> {
        let options: ListOptions = options::parse(options)?;
        let most = options.max_files.map_or(DEFAULT_MAX_FILES, |most| most as usize);
        let mut found: BTreeSet<PathBuf> =
            self.written.iter().filter(|path| self.shows(path)).cloned().collect();
        let mut unreadable = Vec::new();
        if found.is_empty() || self.dir.exists() {
            ensure!(self.dir.metadata()?.is_dir(), "it is not a directory");
            self.dir.read_dir()?;
            let walk = self.walk(options.gitignore == Some(true));
            let paths = walk.filter_map(|path| path.map_err(|error| unreadable.push(error)).ok());
            found.extend(paths.take(most.saturating_add(1)));
        }
        let mut notices = Vec::new();
        if let Some(first) = unreadable.first() {
            let folders = format::count(unreadable.len(), "folder");
            notices
                .push(format!("listFiles passed over {folders} that it could not read: {first}"));
        }
        if found.len() > most {
            notices.push(format!(
                "listFiles stopped at {most} files, and there are more: raise maxFiles"
            ));
        }
        let relative = found.iter().take(most).filter_map(|path| path.strip_prefix(self.cwd).ok());
        let mut files: Vec<_> = relative.map(|path| path.display().to_string()).collect();
        if options.ranked == Some(true) {
            super::ranking::rank(self.cwd, &mut files);
        }
        Ok(Listing { files, notice: (!notices.is_empty()).then(|| notices.join("\n")) })
    }

    fn walk(&self, gitignore: bool) -> impl Iterator<Item = Result<PathBuf, ignore::Error>> {
        let runs = self.hidden_runs().map(Path::to_owned);
        walker(self.cwd, self.dir, gitignore, move |path| Some(path) != runs.as_deref())
            .sort_by_file_name(OsStr::cmp)
            .build()
            .filter_map(|entry| match entry {
                Ok(entry) => entry.file_type()?.is_file().then(|| Ok(entry.into_path())),
                // Git, too, passes over a line of .gitignore that it cannot understand.
                Err(error) => error.is_io().then_some(Err(error)),
            })
    }

    /// The records of runs change under the script's feet, so they show only when asked for.
    fn hidden_runs(&self) -> Option<&Path> {
        self.run_dir.parent().filter(|runs| !self.dir.starts_with(runs))
    }

    fn shows(&self, path: &Path) -> bool {
        let mut below_dir = path.ancestors().take_while(|ancestor| *ancestor != self.dir);
        path.starts_with(self.dir)
            && !below_dir.any(|part| is_never_walked(part) || Some(part) == self.hidden_runs())
    }
}
