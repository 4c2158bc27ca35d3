//! Opens the database of a runs directory, and keeps its schema current.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use crate::project::write_atomically;

pub const FILE: &str = "moonflow.db";

/// A store's `user_version` is the number of these that it has had. Only ever add to the end.
const MIGRATIONS: &[&str] = &[include_str!("migrations/001_runs.sql")];

/// Writers take turns, and a turn is one short commit; a slow disk must not fail a paid-for run.
const BUSY_TIMEOUT: Duration = Duration::from_secs(120);

/// Whether this is a store's file. Even to read one would drop this process's locks on it.
pub fn is_part_of_one(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()?.strip_prefix(FILE));
    matches!(name, Some("" | "-wal" | "-shm")) && path.with_file_name(FILE).exists()
}

/// Opens the database, making it and its directory if need be.
pub fn create(runs_dir: &Path) -> Result<Connection> {
    if let Some(connection) = open(runs_dir)? {
        return Ok(connection);
    }
    let path = runs_dir.join(FILE);
    install(runs_dir)
        .and_then(|()| connect(&path))
        .with_context(|| format!("cannot create the store {}", path.display()))
}

/// `None` if there is no database yet.
pub fn open(runs_dir: &Path) -> Result<Option<Connection>> {
    let path = runs_dir.join(FILE);
    let connection = match fs::metadata(&path) {
        Err(error) if crate::project::is_missing(&error) => return Ok(None),
        _ => connect(&path),
    };
    connection.map(Some).map_err(|error| {
        let hint = if lacks_room(&error) { ", as its disk is full" } else { "" };
        error.context(format!("cannot open the store {}{hint}", path.display()))
    })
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

/// Makes a directory, and keeps all of it out of git.
pub(super) fn create_ignored_dir(dir: &Path) -> Result<()> {
    let file = dir.join(".gitignore");
    if file.exists() { Ok(()) } else { write_atomically(&file, "*\n") }
}

/// The database is built aside and then given its name, because SQLite does not wait for other
/// connections when it turns to WAL mode: of many first runs at once, some would fail.
fn install(runs_dir: &Path) -> Result<()> {
    create_ignored_dir(runs_dir)?;
    let draft = tempfile::NamedTempFile::new_in(runs_dir)?.into_temp_path();
    let mut connection = Connection::open(&draft)?;
    // Deleting runs then gives their space back.
    connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA synchronous = OFF")?;
    migrate(&mut connection)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.close().map_err(|(_, error)| error)?;
    fs::File::open(&draft)?.sync_all()?;
    match draft.persist_noclobber(runs_dir.join(FILE)) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => {
            Err(failure.error.into())
        }
        _ => Ok(()),
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    if version(&connection)? < MIGRATIONS.len() {
        migrate(&mut connection)?;
    }
    connection.pragma_update(None, "foreign_keys", true)?;
    Ok(connection)
}

fn migrate(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read again under the write lock: another process may have migrated meanwhile.
    for migration in MIGRATIONS.iter().skip(version(&transaction)?) {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
    Ok(transaction.commit()?)
}

/// Refuses a store from a later release.
fn version(connection: &Connection) -> Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let is_known = version as usize <= MIGRATIONS.len();
    if !is_known {
        // Even closing it would otherwise write to it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    }
    ensure!(
        is_known,
        "a newer moonflow made it (format {version}; this release reads up to {}). \
         It was left untouched: upgrade moonflow",
        MIGRATIONS.len()
    );
    Ok(version as usize)
}
