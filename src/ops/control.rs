//! Steering and stopping runs.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};

use crate::project::Project;
use crate::project::settings::LimitSettings;
pub use crate::runtime::control::Directive;
use crate::runtime::control::send;
use crate::runtime::prepare::limits;
use crate::store::journal::{Batch, Journal};
use crate::store::lock::RunLock;
use crate::store::{Run, Store, ambiguous, lock};
use crate::usage;

/// Enough for agents to use their grace period, and for the run to write its last records.
const CANCEL_PATIENCE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(10);

/// Has a run carry out a directive, and says what has been done. A pause is only begun.
pub fn direct(
    project: &Project,
    store: &Store,
    run: &Run,
    directive: &Directive,
) -> Result<String> {
    match directive {
        Directive::Steer { text, .. } if text.trim().is_empty() => {
            return Err(usage!("there is nothing to tell the agent"));
        }
        Directive::Limits { limits, .. } if *limits == LimitSettings::default() => {}
        Directive::Limits { limits, is_from_model } if !run.is_live() => {
            change_stored_limits(project, store, run, *limits, *is_from_model)?;
        }
        _ => send(run, directive)?,
    }
    Ok(match directive {
        Directive::Pause => {
            format!("Run {} pauses when its agents have finished their turns.", run.id)
        }
        Directive::Skip { agent } => format!("Agent {agent} is skipped."),
        Directive::Retry { agent } => format!("Agent {agent} starts over."),
        Directive::Steer { agent, .. } => format!("Agent {agent} reads that before its next turn."),
        Directive::Limits { .. } => {
            format!("Limits: {}.", store.refresh(run)?.launch.limits)
        }
    })
}

/// For the next resume.
fn change_stored_limits(
    project: &Project,
    store: &Store,
    run: &Run,
    given: LimitSettings,
    is_from_model: bool,
) -> Result<()> {
    store.wait_for_release(run)?;
    let lock = RunLock::acquire(project, &run.dir)?;
    let mut launch = store.refresh(run)?.launch;
    launch.limits = limits::changed(launch.limits, given, is_from_model)?;
    Journal::amend(&lock, &Batch { launch: Some(launch), ..Batch::default() })
}

pub enum Stopping {
    /// It was live, and is now in this state.
    Stopped(Run),
    NotLive(Run),
}

impl Stopping {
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
pub fn cancel(store: &Store, run: &Run) -> Result<Stopping> {
    if !run.is_live() || !request_cancel(run)? {
        return Ok(Stopping::NotLive(store.refresh(run)?));
    }
    let has_stopped = stops_by(run, Instant::now() + CANCEL_PATIENCE);
    ensure!(has_stopped, "run {} was told to stop, but is still going", run.id);
    Ok(Stopping::Stopped(store.refresh(run)?))
}

impl std::fmt::Display for Stopping {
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
