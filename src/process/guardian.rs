//! The guardian: a second process that shares the run's lock and, if the run dies, ends its
//! processes before letting the lock go. So a resume never overlaps a dead run's agents.
//!
//! It reads the ids of the run's process groups from a pipe, until the run's death closes it. A
//! child started too late to be reported holds that pipe open up to its `exec`, and from then on
//! bears the run's mark.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

use super::terminator::Terminator;
use crate::project::{now_ms, program};

/// What the command that follows a crash needs in order to find the store and to run git.
const PASSED_ON: [&str; 6] =
    ["HOME", "PATH", "TMPDIR", "PI_CODING_AGENT_DIR", "XDG_", "GIT_CONFIG"];
/// Too short for the run to fill the pipe.
const REST_MS: u8 = 20;

pub struct Guard {
    /// The run's, which the guardian shares.
    pub lock: File,
    /// The arguments with which the guardian runs this program once a dead run's processes are
    /// gone. It adds the time at which they were.
    pub after_crash: Vec<OsString>,
}

pub(super) enum Guardian {
    /// A run that starts no process needs none.
    NotStarted(Guard),
    Started(Child),
    Absent,
}

impl Guardian {
    pub(super) fn new(guard: Option<Guard>) -> Self {
        guard.map_or(Self::Absent, Self::NotStarted)
    }

    pub(super) fn start(&mut self, run_mark: &str) -> io::Result<()> {
        if let Self::NotStarted(Guard { lock, after_crash }) = self {
            let mut command = program::command()?;
            command.args(["guardian", run_mark, "--"]).args(after_crash);
            let is_passed_on = |(name, _): &(OsString, OsString)| {
                name.to_str().is_some_and(|name| PASSED_ON.iter().any(|it| name.starts_with(it)))
            };
            command.env_clear().envs(std::env::vars_os().filter(is_passed_on));
            command.current_dir("/").process_group(0);
            // It never writes: its stdout is only a place to hold the lock.
            command.stdin(Stdio::piped()).stdout(lock.try_clone()?).stderr(Stdio::null());
            *self = Self::Started(command.spawn()?);
        }
        Ok(())
    }

    /// Reports a new group by its id, or one that has ended by the negative.
    pub(super) fn tell(&mut self, change: i32) {
        if let Self::Started(Child { stdin: Some(pipe), .. }) = self {
            // A run goes on if somebody has killed its guardian.
            pipe.write_all(format!("{change}\n").as_bytes()).ok();
        }
    }

    pub(super) fn stop(&mut self) {
        if let Self::Started(mut process) = std::mem::replace(self, Self::Absent) {
            process.kill().and_then(|()| process.wait()).ok();
        }
    }
}

/// The guardian's own `main`.
pub fn run_guardian(run_mark: &str, after_crash: &[OsString]) -> anyhow::Result<()> {
    anyhow::ensure!(run_mark.ends_with('/'), "the guardian is started by a run, not by hand");
    SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]).thread_block()?;
    let mut groups = HashSet::new();
    let mut pipe = BufReader::new(io::stdin());
    while let Some(Ok(line)) = pipe.by_ref().lines().next() {
        match line.parse()? {
            id @ 1.. => groups.insert(Pid::from_raw(id)),
            id => groups.remove(&Pid::from_raw(-id)),
        };
        // Waking for each line would slow the run. The pipe's end still wakes it at once.
        if pipe.buffer().is_empty() {
            poll(&mut [PollFd::new(pipe.get_ref().as_fd(), PollFlags::empty())], REST_MS).ok();
        }
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(Terminator::default().end(run_mark, groups));
    let ended_ms = now_ms();
    super::temporary::remove_all(run_mark);
    if !after_crash.is_empty() {
        program::command()?.args(after_crash).arg(ended_ms.to_string()).status()?;
    }
    Ok(())
}
