//! Where runs are kept.
//!
//! Each run has a private directory outside the working tree, with its journal and its locks, and
//! a folder in the project for people to open. Runs share no file that needs a lock, so one that
//! is suspended or damaged harms no other.
//!
//! A running run writes through its journal. Everything else, in any process, uses a [`Store`].

mod answer;
pub mod archive;
pub mod database;
mod delete;
mod first_format;
mod folder;
pub mod heartbeats;
mod index;
pub mod journal;
mod location;
pub mod lock;
mod moved;
mod read;
mod repair;
mod run;
mod texts;

use std::cell::{OnceCell, RefCell};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use index::ambiguous;
pub use read::{Log, Part};
pub use run::Run;
use rusqlite::Connection;

use self::index::Index;
use self::location::Location;
use crate::project::Project;

const MOST_OPEN_JOURNALS: usize = 8;

/// The runs of one project. It notices runs that appear later.
pub struct Store {
    project: Project,
    indexes: OnceCell<Vec<Index>>,
    /// The latest used is last.
    journals: RefCell<Vec<OpenJournal>>,
}

/// A device and an inode: a repair or an import puts another file under the same name.
type FileId = (u64, u64);

struct OpenJournal {
    file: FileId,
    connection: Connection,
}

/// The private directory of the run whose folder is, or will be, `run_dir`.
pub fn private_dir(project: &Project, run_dir: &Path) -> PathBuf {
    let (location, id) = Location::of_run(project, run_dir);
    location.private_dir(&id)
}

fn file_id(path: &Path) -> std::io::Result<FileId> {
    path.metadata().map(|found| (found.dev(), found.ino()))
}

impl Store {
    pub fn new(project: &Project) -> Self {
        Self { project: project.clone(), indexes: OnceCell::new(), journals: RefCell::default() }
    }

    /// Goes on with the connection of a run that has just ended, to read that run.
    pub fn after(journal: journal::Journal, project: &Project) -> Self {
        let open = OpenJournal { file: journal.file, connection: journal.connection };
        Self { journals: vec![open].into(), ..Self::new(project) }
    }

    fn indexes(&self) -> Result<&[Index]> {
        if let Some(indexes) = self.indexes.get() {
            return Ok(indexes);
        }
        let open = |runs_dir| {
            let location = Location::new(&self.project, runs_dir);
            location.gather_runs()?;
            Ok(Index::new(location))
        };
        let indexes = self.project.runs_dirs().into_iter().map(open).collect::<Result<_>>()?;
        Ok(self.indexes.get_or_init(|| indexes))
    }

    fn with_journal<T>(
        &self,
        private_dir: &Path,
        work: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        let path = private_dir.join(database::FILE);
        let open_and_work = || {
            let file = file_id(&path)?;
            let mut journals = self.journals.borrow_mut();
            let journal = match journals.iter().position(|open| open.file == file) {
                Some(place) => journals.remove(place),
                None => OpenJournal { file, connection: database::open(&path)? },
            };
            let result = work(&journal.connection);
            if journals.len() == MOST_OPEN_JOURNALS {
                journals.remove(0);
            }
            journals.push(journal);
            result
        };
        open_and_work().with_context(|| format!("cannot read the store {}", path.display()))
    }
}
