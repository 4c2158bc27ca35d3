//! Takes in the runs that release 0.1.0 kept in one database beside their folders.
//!
//! That database stays where it is, since it may be the only copy that another home directory or
//! machine can reach. A run leaves it when the run is deleted.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::Connection;

use super::database::{self, Draft};
use super::location::{Location, is_run_id};
use super::lock::{self, RunLock};
use super::read::rows;
use super::{delete, repair};
use crate::model::format::count;
use crate::project::private;

const FILE: &str = "moonflow.db";
const FORMAT: u32 = 1;
/// In the home: how the database looked when all its runs had been taken in.
const GATHERED: &str = ".first-format";

#[derive(Clone, Copy, PartialEq)]
enum Condition {
    Sound,
    Damaged,
}

fn path(location: &Location) -> PathBuf {
    location.runs_dir.join(FILE)
}

/// Changes whenever the database does. `None` if there is none.
fn stamp(location: &Location) -> Option<String> {
    let file = path(location).symlink_metadata().ok().filter(|found| found.is_file())?;
    let log = location.runs_dir.join(format!("{FILE}-wal")).metadata().map_or(0, |it| it.len());
    Some(format!("{} {}.{} {log}", file.len(), file.mtime(), file.mtime_nsec()))
}

fn is_gathered(location: &Location) -> bool {
    let noted = || fs::read_to_string(location.home.join(GATHERED)).unwrap_or_default();
    stamp(location).is_none_or(|stamp| stamp == noted())
}

fn note_gathered(location: &Location) -> Result<()> {
    private::write(&location.home.join(GATHERED), stamp(location).unwrap_or_default())
}

pub(super) fn gather(location: &Location) -> Result<()> {
    if is_gathered(location) {
        return Ok(());
    }
    let _turn = location.lock_for_gathering()?;
    if is_gathered(location) {
        return Ok(());
    }
    let path = path(location);
    let gather = || {
        let left = match examine(&path)? {
            None => convert_all(location, &path, Condition::Sound)?,
            Some(cause) => salvage(location, &path, &cause)?,
        };
        fs::set_permissions(&path, Permissions::from_mode(private::FILE_MODE)).ok();
        if left == 0 { note_gathered(location) } else { Ok(()) }
    };
    gather().with_context(|| format!("cannot read the store {}", path.display()))
}

/// What is wrong with it, if it is damaged.
fn examine(path: &Path) -> Result<Option<anyhow::Error>> {
    let opened = database::connect(path).and_then(|connection| {
        database::format_of(&connection, FORMAT)?;
        Ok(connection)
    });
    match opened {
        Ok(connection) => Ok(repair::check(&connection).and_then(|()| runs(&connection)).err()),
        Err(error) if database::is_damage(&error) => Ok(Some(error)),
        Err(error) => Err(error),
    }
}

fn salvage(location: &Location, path: &Path, cause: &anyhow::Error) -> Result<usize> {
    let draft = Draft::new(&location.home, include_str!("sql/first_format.sql"))?;
    repair::copy_readable_rows(path, &draft.connection)?;
    draft.connection.execute_batch("COMMIT")?;
    let kept = count(runs(&draft.connection)?.len(), "run");
    let left = convert_all(location, &draft.path, Condition::Damaged)?;
    let note = format!(
        "The store {} is damaged ({}). What could be read was kept: {kept}. The file is unchanged.",
        path.display(),
        cause.root_cause()
    );
    repair::report(&location.home, &note)?;
    Ok(left)
}

/// Each run's key, id and last announced attempt.
fn runs(old: &Connection) -> Result<Vec<(i64, String, u32)>> {
    let sql = "SELECT id, run_id, announced_attempt FROM runs";
    rows(old, sql, [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))
}

/// Gives the number of runs that have to wait, because the old program is still running them.
fn convert_all(location: &Location, old: &Path, condition: Condition) -> Result<usize> {
    let connection = database::connect(old)?;
    let mut left = 0;
    for (key, id, announced) in runs(&connection)? {
        if !is_run_id(&id) || location.journal(&id).exists() {
            continue;
        }
        if lock::is_live(&location.folder(&id)) {
            left += 1;
            continue;
        }
        let lock = RunLock::take(location.clone(), &id)?;
        delete::note_announced(&lock.private_dir(), announced)?;
        lock.keep_files();
        convert(&lock, old, key, condition).with_context(|| format!("cannot convert run {id}"))?;
    }
    Ok(left)
}

fn convert(lock: &RunLock, old: &Path, key: i64, condition: Condition) -> Result<()> {
    let draft = Draft::journal(&lock.private_dir())?;
    let journal = &draft.connection;
    journal.execute("ATTACH CAST(?1 AS TEXT) AS old", [old.as_os_str().as_encoded_bytes()])?;
    for statement in include_str!("sql/from_first_format.sql").split_terminator(";\n") {
        journal.execute(statement, [key])?;
    }
    if condition == Condition::Damaged {
        repair::mend(journal, &lock.location, &lock.id)?;
    }
    draft.install(&lock.journal())
}

/// Removes a run that is being deleted, so that its data goes and it is not taken in again.
pub(super) fn forget(location: &Location, id: &str) {
    if stamp(location).is_none() {
        return;
    }
    let was_gathered = is_gathered(location);
    let remove = || -> Result<()> {
        let old = database::connect(&path(location))?;
        database::sync_commits(&old, false)?;
        old.pragma_update(None, "foreign_keys", true)?;
        if old.execute("DELETE FROM runs WHERE run_id = ?1", [id])? > 0 {
            // It frees a page at each step.
            old.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
        }
        Ok(())
    };
    // A damaged database cannot be changed, and is not read again unless it does change.
    if remove().is_ok() && was_gathered {
        note_gathered(location).ok();
    }
}
