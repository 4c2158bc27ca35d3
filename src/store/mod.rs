//! The SQLite store and the run directories beside it.
//!
//! A running run writes through its journal. Everything else, in any process, uses a [`Store`].

mod answer;
pub mod database;
mod delete;
pub mod heartbeats;
pub mod journal;
pub mod lock;
mod read;
mod run;

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::{Context, Result};
pub use read::{Log, Part, ambiguous};
pub use run::Run;
use rusqlite::Connection;

use crate::project::Project;

/// The runs of one project. It creates nothing, and notices a database that appears later.
pub struct Store {
    locations: Vec<Location>,
}

struct Location {
    dir: PathBuf,
    connection: OnceCell<Connection>,
}

impl Store {
    pub fn new(project: &Project) -> Self {
        Self::in_dirs(project.runs_dirs())
    }

    /// The runs under these directories.
    pub fn in_dirs(dirs: impl IntoIterator<Item = PathBuf>) -> Self {
        let location = |dir| Location { dir, connection: OnceCell::new() };
        Self { locations: dirs.into_iter().map(location).collect() }
    }

    /// A number that changes whenever another connection commits. A run that dies commits
    /// nothing, so a watcher also asks [`Run::has_died`].
    pub fn version(&self) -> Result<i64> {
        let versions = self.databases()?.into_iter().map(|(_, connection)| {
            connection.pragma_query_value(None, "data_version", |row| row.get::<_, i64>(0))
        });
        Ok(versions.sum::<Result<_, _>>()?)
    }

    /// The database that holds a run.
    pub fn connection(&self, run: &Run) -> Result<&Connection> {
        let location = self.locations.iter().find(|location| location.dir == run.runs_dir());
        let connection = location.map(Location::connect).transpose()?.flatten();
        connection.with_context(|| format!("the store of run {} is gone", run.id))
    }

    fn databases(&self) -> Result<Vec<(&Location, &Connection)>> {
        let mut databases = Vec::new();
        for location in &self.locations {
            databases.extend(location.connect()?.map(|connection| (location, connection)));
        }
        Ok(databases)
    }
}

impl Location {
    fn connect(&self) -> Result<Option<&Connection>> {
        if let Some(connection) = self.connection.get() {
            return Ok(Some(connection));
        }
        Ok(database::open(&self.dir)?.map(|opened| self.connection.get_or_init(|| opened)))
    }
}
