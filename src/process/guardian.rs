//! The guardian: a second process that shares the run's lock and, if the run dies, ends its
//! processes before letting the lock go. So a resume never overlaps a dead run's agents.
//!
//! It reads the ids of the run's process groups from a pipe, until the run's death closes it. A
//! child started too late to be reported holds that pipe open up to its `exec`, and from then on
//! bears the run's mark.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

use super::ending::Undertaker;
use crate::project::program;

/// Time for a child caught in the middle of `exec` to show its environment.
const SETTLING: Duration = Duration::from_millis(20);

pub(super) enum Guardian {
    /// A run that starts no process needs none.
    Unposted(File),
    Posted(Child),
    Absent,
}

impl Guardian {
    pub(super) fn new(run_lock: Option<File>) -> Self {
        run_lock.map_or(Self::Absent, Self::Unposted)
    }

    pub(super) fn post(&mut self, run_mark: &str) -> io::Result<()> {
        if let Self::Unposted(lock) = self {
            let mut command = program::command()?;
            command.args(["guardian", run_mark]).env_clear().current_dir("/").process_group(0);
            // It never writes: its stdout is only a place to hold the lock.
            command.stdin(Stdio::piped()).stdout(lock.try_clone()?).stderr(Stdio::null());
            *self = Self::Posted(command.spawn()?);
        }
        Ok(())
    }

    /// Reports a new group by its id, or one that has ended by the negative.
    pub(super) fn tell(&mut self, change: i32) {
        if let Self::Posted(Child { stdin: Some(pipe), .. }) = self {
            // A run goes on if somebody has killed its guardian.
            pipe.write_all(format!("{change}\n").as_bytes()).ok();
        }
    }

    pub(super) fn dismiss(&mut self) {
        if let Self::Posted(mut process) = std::mem::replace(self, Self::Absent) {
            process.kill().and_then(|()| process.wait()).ok();
        }
    }
}

/// The guardian's own `main`.
pub fn stand_guard(run_mark: &str) -> anyhow::Result<()> {
    anyhow::ensure!(run_mark.ends_with('/'), "the guardian is started by a run, not by hand");
    SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]).thread_block()?;
    let mut groups = HashSet::new();
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        match line.parse()? {
            id @ 1.. => groups.insert(Pid::from_raw(id)),
            id => groups.remove(&Pid::from_raw(-id)),
        };
    }
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
        let undertaker = Undertaker::default();
        undertaker.end(run_mark, groups).await;
        tokio::time::sleep(SETTLING).await;
        undertaker.end(run_mark, HashSet::new()).await;
    });
    Ok(())
}
