//! Stopping runs.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};

use crate::store::{Run, Store, ambiguous, lock};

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

/// Asks a run's process to stop, without waiting. False if it has none.
pub fn request_cancel(run: &Run) -> Result<bool> {
    let Some(pid) = lock::holder(&run.private_dir) else { return Ok(false) };
    // A run suspended with Ctrl-Z has to wake up to hear it.
    match kill(pid, Signal::SIGTERM).and_then(|()| kill(pid, Signal::SIGCONT)) {
        Ok(()) | Err(Errno::ESRCH) => Ok(true),
        Err(error) => Err(error).with_context(|| format!("cannot signal process {pid}")),
    }
}

/// Waits for its present process to end. False if the deadline came first.
pub fn stops_by(run: &Run, deadline: Instant) -> bool {
    let Some(pid) = lock::holder(&run.private_dir) else { return true };
    while lock::holder(&run.private_dir) == Some(pid) {
        if Instant::now() > deadline {
            return false;
        }
        sleep(POLL);
    }
    true
}

/// As [`Store::find`], but no reference or a workflow's name means its live run, if it has one.
pub fn find_live(store: &Store, reference: Option<&str>) -> Result<Run> {
    let mut live = store.live()?;
    live.retain(|run| reference.is_none_or(|name| run.workflow == name));
    if live.len() > 1 {
        return Err(ambiguous("several runs are live", &live));
    }
    live.pop().map_or_else(|| store.find(reference), Ok)
}

/// Stops a run and waits until it has stopped. It can be resumed.
pub fn cancel(store: &Store, run: &Run) -> Result<Cancellation> {
    if !run.is_live() || !request_cancel(run)? {
        return Ok(Cancellation::NotLive(store.refresh(run)?));
    }
    let has_stopped = stops_by(run, Instant::now() + CANCEL_PATIENCE);
    ensure!(has_stopped, "run {} was told to stop, but is still going", run.id);
    Ok(Cancellation::Stopped(store.refresh(run)?))
}

impl std::fmt::Display for Cancellation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let run = self.run();
        match self {
            Self::Stopped(_) => write!(f, "Run {} stopped: {}.", run.id, run.status())?,
            Self::NotLive(_) => write!(f, "Run {} is not running: {}.", run.id, run.status())?,
        }
        if run.is_resumable() {
            write!(f, " Continue it with: {}", run.resume_command())?;
        }
        Ok(())
    }
}
