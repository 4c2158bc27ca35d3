//! Opens and makes the SQLite file of a journal.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ToSql};
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tempfile::TempPath;

use crate::model::CallId;

pub const FILE: &str = crate::project::layout::JOURNAL;

/// A journal's `user_version`. Format 1 was one database for all of a project's runs.
const FORMAT: u32 = 2;
const SCHEMA: &str = include_str!("sql/journal.sql");

/// Most pages hold texts, which pass through once. The system's cache has them too.
const CACHE_KIB: i32 = 512;

/// Only a run that is suspended in the middle of a commit keeps another process waiting this long.
const PATIENCE: Duration = Duration::from_secs(10);

impl ToSql for CallId {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(to)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it is empty")]
struct Emptied;

pub(super) fn open(path: &Path) -> Result<Connection> {
    let connection = connect(path)?;
    let format = format_of(&connection, FORMAT).map_err(|error| match lacks_room(&error) {
        true => error.context("its disk is full"),
        false => error,
    })?;
    ensure!(format > 0, Emptied);
    connection.pragma_update(None, "cache_size", -CACHE_KIB)?;
    Ok(connection)
}

/// Opens a database of any format.
pub(super) fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(PATIENCE)?;
    // On macOS, a plain fsync leaves the data in the drive's cache.
    connection.pragma_update(None, "fullfsync", true)?;
    Ok(connection)
}

/// Refuses a database whose format is later than `known`.
pub(super) fn format_of(connection: &Connection, known: u32) -> Result<u32> {
    let format: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if format > known {
        // Even closing it would otherwise write to it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        bail!(
            "a newer moonflow made it (format {format}; this release reads up to {FORMAT}). \
             It was left untouched: upgrade moonflow"
        );
    }
    Ok(format)
}

pub(super) fn is_damage(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
        || error.is::<Emptied>()
}

/// Even a reader needs room for the index of the log, and SQLite calls its lack an I/O error.
fn lacks_room(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref().and_then(rusqlite::Error::sqlite_error);
    cause.is_some_and(|cause| cause.extended_code.get() == rusqlite::ffi::SQLITE_IOERR_SHMSIZE)
}

/// Whether commits from now on wait for the disk. The log is written in order, so a synced commit
/// also makes the earlier ones durable.
pub(super) fn sync_commits(connection: &Connection, is_durable: bool) -> Result<()> {
    Ok(connection.pragma_update(None, "synchronous", if is_durable { "FULL" } else { "NORMAL" })?)
}

/// A database that is built aside, so that nobody sees half of it.
pub(super) struct Draft {
    pub connection: Connection,
    pub path: TempPath,
}

impl Draft {
    /// An empty journal.
    pub fn journal(dir: &Path) -> Result<Self> {
        Self::new(dir, SCHEMA)
    }

    pub fn new(dir: &Path, schema: &str) -> Result<Self> {
        let path = temporary(dir)?;
        let connection = connect(&path)?;
        connection.execute_batch(&format!(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA foreign_keys = OFF;
             BEGIN; {schema}"
        ))?;
        Ok(Self { connection, path })
    }

    /// Makes it the journal at `path`, in place of any that is there.
    pub fn install(self, path: &Path) -> Result<()> {
        self.connection.execute_batch(&format!("PRAGMA user_version = {FORMAT}; COMMIT"))?;
        install(self.connection, self.path, path)
    }
}

/// Copies a journal as it stands, though its run may be writing to it.
pub(super) fn copy(from: &Path, to: &Path) -> Result<()> {
    let draft = temporary(to.parent().context("a journal has no directory")?)?;
    open(from)?.execute("VACUUM INTO CAST(?1 AS TEXT)", [draft.as_os_str().as_encoded_bytes()])?;
    install(connect(&draft)?, draft, to)
}

fn temporary(dir: &Path) -> Result<TempPath> {
    Ok(tempfile::Builder::new().prefix(&format!("{FILE}.")).tempfile_in(dir)?.into_temp_path())
}

fn install(connection: Connection, draft: TempPath, path: &Path) -> Result<()> {
    connection.pragma_update(Some("main"), "journal_mode", "WAL")?;
    connection.close().map_err(|(_, error)| error)?;
    File::open(&draft)?.sync_all()?;
    // The log of a journal that is being replaced must not be applied to this one.
    for suffix in ["-wal", "-shm"] {
        std::fs::remove_file(path.with_file_name(format!("{FILE}{suffix}"))).ok();
    }
    Ok(draft.persist(path)?)
}
