//! Stopping and deleting runs.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};

use super::lock::{self, RunLock};
use super::read::ambiguous;
use super::{Run, Store, database};

/// Enough for agents to use their grace period, and for the run to write its last records.
const CANCEL_PATIENCE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(10);

pub enum Cancellation {
    /// It was live, and is now in this state.
    Stopped(Run),
    NotLive(Run),
}

impl Cancellation {
    pub fn run(&self) -> &Run {
        let (Self::Stopped(run) | Self::NotLive(run)) = self;
        run
    }
}

impl Run {
    /// Asks its process to stop, without waiting. False if it has none.
    pub fn request_cancel(&self) -> Result<bool> {
        let Some(pid) = lock::holder(&self.dir) else { return Ok(false) };
        // A run suspended with Ctrl-Z has to wake up to hear it.
        match kill(pid, Signal::SIGTERM).and_then(|()| kill(pid, Signal::SIGCONT)) {
            Ok(()) | Err(Errno::ESRCH) => Ok(true),
            Err(error) => Err(error).with_context(|| format!("cannot signal process {pid}")),
        }
    }

    /// Waits for its present process to end. False if the deadline came first.
    pub fn stops_by(&self, deadline: Instant) -> bool {
        let Some(pid) = lock::holder(&self.dir) else { return true };
        while lock::holder(&self.dir) == Some(pid) {
            if Instant::now() > deadline {
                return false;
            }
            sleep(POLL);
        }
        true
    }
}

impl Store {
    /// As [`Self::find`], but no reference or a workflow's name means its live run, if it has one.
    pub fn find_live(&self, reference: Option<&str>) -> Result<Run> {
        let mut live = self.live()?;
        live.retain(|run| reference.is_none_or(|name| run.workflow == name));
        if live.len() > 1 {
            return Err(ambiguous("several runs are live", &live));
        }
        live.pop().map_or_else(|| self.find(reference), Ok)
    }

    /// Stops a run and waits until it has stopped. It can be resumed.
    pub fn cancel(&self, run: &Run) -> Result<Cancellation> {
        if !run.is_live() || !run.request_cancel()? {
            return Ok(Cancellation::NotLive(self.refresh(run)?));
        }
        let has_stopped = run.stops_by(Instant::now() + CANCEL_PATIENCE);
        ensure!(has_stopped, "run {} was told to stop, but is still going", run.id);
        Ok(Cancellation::Stopped(self.refresh(run)?))
    }

    /// A run records its end a moment before its process lets go of it. This waits that moment
    /// out, so that a run which is seen to have ended can be resumed or deleted at once.
    pub fn wait_for_release(&self, run: &Run) -> Result<()> {
        let deadline = Instant::now() + CANCEL_PATIENCE;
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

    pub(super) fn delete_records_and_files(&self, run: &Run) -> Result<()> {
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

    pub(super) fn reclaim_space(&self) -> Result<()> {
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
