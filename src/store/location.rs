//! The paths of a project's runs, in the working tree and outside it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::{first_format, moved};
use crate::project::paths::real_path;
use crate::project::{Project, is_missing, private, write_atomically};

/// In a directory of run folders: the name of the `home` that was last known to hold their runs.
const MARKER: &str = ".store";

#[derive(Debug, Clone)]
pub(super) struct Location {
    pub project_dir: PathBuf,
    /// Holds the runs' folders.
    pub runs_dir: PathBuf,
    /// Holds the runs' private directories. What else it holds starts with a dot.
    pub home: PathBuf,
}

impl Location {
    pub fn new(project: &Project, runs_dir: PathBuf) -> Self {
        let real = real_path(&runs_dir).unwrap_or_else(|_| runs_dir.clone());
        let hash = Sha256::digest(real.as_os_str().as_encoded_bytes());
        let home = project.state_dir.join("runs").join(hex::encode(&hash[..8]));
        Self { project_dir: project.cwd.clone(), runs_dir, home }
    }

    /// With the run's id.
    pub fn of_run(project: &Project, run_dir: &Path) -> (Self, String) {
        let id = run_dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
        (Self::new(project, run_dir.parent().unwrap_or(run_dir).to_owned()), id)
    }

    pub fn folder(&self, id: &str) -> PathBuf {
        self.runs_dir.join(id)
    }

    pub fn private_dir(&self, id: &str) -> PathBuf {
        self.home.join(id)
    }

    pub fn journal(&self, id: &str) -> PathBuf {
        self.private_dir(id).join(super::database::FILE)
    }

    pub fn index_dir(&self) -> PathBuf {
        self.home.join(".index")
    }

    /// Takes in the runs of a project that has been moved or copied here, and those of a store in
    /// the first format. Once that is done, it costs two looks at the disk.
    pub fn gather_runs(&self) -> Result<()> {
        if !self.is_marked() {
            moved::gather(self).context("cannot fetch the runs of this project's earlier place")?;
            if self.runs_dir.exists() && self.home.exists() {
                // A project that cannot be written to is searched each time.
                self.mark().ok();
            }
        }
        first_format::gather(self)
    }

    pub fn create_home(&self) -> Result<()> {
        if self.index_dir().exists() {
            return Ok(());
        }
        private::create_dir(&self.index_dir()).with_context(|| {
            format!("cannot create the store {} (XDG_STATE_HOME moves it)", self.home.display())
        })?;
        moved::note_origin(self)
    }

    pub fn create_runs_dir(&self) -> Result<()> {
        create_ignored_dir(&self.runs_dir)?;
        if self.is_marked() { Ok(()) } else { self.mark() }
    }

    /// Keeps other processes from gathering runs here until the file is dropped.
    pub fn lock_for_gathering(&self) -> Result<fs::File> {
        self.create_home()?;
        let file = private::append(&self.home.join(".gathering"))?;
        file.lock()?;
        Ok(file)
    }

    fn name(&self) -> &[u8] {
        self.home.file_name().unwrap_or_default().as_encoded_bytes()
    }

    fn is_marked(&self) -> bool {
        let marker = self.runs_dir.join(MARKER);
        // A cloned project may have anything under this name, such as a link to a device.
        marker.is_file() && fs::read(marker).is_ok_and(|name| name == self.name())
    }

    fn mark(&self) -> Result<()> {
        private::write(&self.runs_dir.join(MARKER), self.name())
    }
}

/// An id becomes part of paths that are written and removed, and can arrive with a cloned project.
pub(super) fn is_run_id(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\0'])
}

/// The names in a directory that could be runs' ids, in no order.
pub(super) fn ids_in(dir: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(dir) {
        Err(error) if is_missing(&error) => return Ok(Vec::new()),
        entries => entries.with_context(|| format!("cannot list {}", dir.display()))?,
    };
    let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    Ok(names.filter(|name| is_run_id(name)).collect())
}

/// Makes a directory, and keeps all of it out of git.
pub(super) fn create_ignored_dir(dir: &Path) -> Result<()> {
    let file = dir.join(".gitignore");
    if file.exists() { Ok(()) } else { write_atomically(&file, "*\n") }
}
