//! Changes to runs that have ended.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::lock::{self, RunLock};
use super::{Run, Store, database};

const RELEASE_PATIENCE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(10);

impl Store {
    /// A run records its end a moment before its process lets go of it. This waits that moment
    /// out, so that a run which is seen to have ended can be resumed or deleted at once.
    pub fn wait_for_release(&self, run: &Run) -> Result<()> {
        let deadline = Instant::now() + RELEASE_PATIENCE;
        while lock::is_live(&run.dir) && !self.refresh(run)?.is_live() && Instant::now() < deadline
        {
            sleep(POLL);
        }
        Ok(())
    }

    /// Deletes a run's records and directory. Refuses a live run.
    pub fn delete(&self, run: &Run) -> Result<()> {
        self.delete_records_and_files(run)?;
        self.reclaim_space()
    }

    pub fn delete_records_and_files(&self, run: &Run) -> Result<()> {
        self.wait_for_release(run)?;
        let _lock = RunLock::reserve(&run.dir)?;
        // The records go first: once the lock's file is gone, a resume could start.
        let connection = self.connection(run)?;
        // Syncing each deletion is most of a cleanup's time, and one that is lost can be repeated.
        database::sync_commits(connection, false)?;
        let deleted = connection.execute("DELETE FROM runs WHERE id = ?1", [run.row]);
        database::sync_commits(connection, true)?;
        deleted?;
        fs::remove_dir_all(&run.dir).with_context(|| format!("cannot remove {}", run.dir.display()))
    }

    pub fn reclaim_space(&self) -> Result<()> {
        for (_, connection) in self.databases()? {
            // It frees a page at each step.
            connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
        }
        Ok(())
    }

    /// Notes that a run's host has told its user how the latest attempt ended.
    pub fn mark_announced(&self, run: &Run, attempt: u32) -> Result<()> {
        let sql = "UPDATE runs SET announced_attempt = max(announced_attempt, ?2) WHERE id = ?1";
        self.connection(run)?.execute(sql, (run.row, attempt))?;
        Ok(())
    }
}
