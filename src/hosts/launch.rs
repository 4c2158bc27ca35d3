//! Starts and follows runs. Each is a process of its own, made by the same command line as ever.

use std::fs::File;
use std::io::{self, Seek};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::dialogs::Dialogs;
use super::link::{Event, Message};
use super::progress::Look;
use super::{Host, Kind};
use crate::ops::launch::{Detached, detach_with_notes};
use crate::project::program;
use crate::store::Run;
use crate::usage;

/// How often a run is looked at.
pub const TICK: Duration = Duration::from_millis(200);
const SHOWN_LOGS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// Wherever this host usually puts a run.
    Usual,
    Background,
}

pub enum Launched {
    Started { run: Run, notice: String },
    Ended(Run),
}

pub struct Captured {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Captured {
    pub fn text(&self) -> String {
        format!("{}\n{}", self.stderr.trim(), self.stdout.trim_end()).trim_start().to_owned()
    }
}

impl Host {
    /// `arguments` start with `run`, `resume` or `fork`.
    pub fn launch(&self, mut arguments: Vec<String>, placement: Placement) -> Result<Launched> {
        let mut add = |flags: &[&str]| {
            arguments.splice(1..1, flags.iter().map(|flag| (*flag).to_owned()));
        };
        if self.can_ask() {
            add(&["--wait-for-answers"]);
        }
        match (&self.kind, placement) {
            (Kind::OneShot, Placement::Background) => {
                return Err(usage!("print and JSON modes have no background; use run"));
            }
            (Kind::OneShot | Kind::Client { .. }, Placement::Usual) => {
                // A name of its own finds the run in the store once the child has made it.
                let owner = format!("front-{:016x}", fastrand::u64(..));
                add(&["--owner", &owner]);
                return self.run_in_front(&arguments, &owner).map(Launched::Ended);
            }
            (Kind::Session { id, .. }, _) => add(&["--owner", id]),
            (Kind::Client { .. }, Placement::Background) => {}
        }
        let Detached { run_id, notes } = detach_with_notes(&self.project, &arguments, None)?;
        let run = self.store.find(Some(&run_id))?;
        let notice = self.start_notice(&run, &notes);
        Ok(Launched::Started { run, notice })
    }

    fn run_in_front(&self, arguments: &[String], owner: &str) -> Result<Run> {
        let mut follower = Follower::new(self);
        let captured = self.capture_while(arguments, |event| {
            follower.step(self.store.unannounced(owner)?.first(), event)
        })?;
        follower.step(None, None)?;
        match self.store.unannounced(owner)?.pop() {
            Some(run) => Ok(run),
            None => bail!("{}", captured.text().trim_start_matches("error: ")),
        }
    }

    /// Waits for a run that is already going. Giving up leaves it going.
    pub fn follow(&self, mut run: Run) -> Result<Run> {
        let mut follower = Follower::new(self);
        let mut event = None;
        while run.is_live() && !matches!(event, Some(Event::Gone)) {
            follower.step(Some(&run), event)?;
            event = self.link.wait(TICK);
            run = self.store.refresh(&run)?;
        }
        follower.step(None, None)?;
        Ok(run)
    }

    /// Runs a command of this program, and collects what it prints.
    pub fn capture(&self, arguments: &[String]) -> Result<Captured> {
        self.capture_while(arguments, |_| Ok(()))
    }

    /// Calls `attend` at each event and tick. If the host goes away, the command is cancelled.
    fn capture_while(
        &self,
        arguments: &[String],
        mut attend: impl FnMut(Option<Event>) -> Result<()>,
    ) -> Result<Captured> {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let child = program::command()?
            .args((!self.project.is_trusted()).then_some("--untrusted"))
            .args(arguments)
            .current_dir(&self.project.cwd)
            .stdin(Stdio::null())
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?)
            .spawn();
        let mut child = Cancelling(child.context("cannot start moonflow")?);
        let start = Instant::now();
        let mut attended = start;
        let status = loop {
            if let Some(status) = child.0.try_wait()? {
                break status;
            }
            // Its end is noticed within a small part of the time that it took.
            match self.link.wait((start.elapsed() / 50).clamp(Duration::from_millis(1), TICK)) {
                Some(Event::Gone) => bail!("cancelled"),
                None if attended.elapsed() < TICK => {}
                event => {
                    attend(event)?;
                    attended = Instant::now();
                }
            }
        };
        Ok(Captured { succeeded: status.success(), stdout: read(stdout)?, stderr: read(stderr)? })
    }
}

/// However its scope is left, the child does not go on spending unseen.
struct Cancelling(Child);

impl Drop for Cancelling {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            let _ = kill(Pid::from_raw(self.0.id().cast_signed()), Signal::SIGTERM);
            let _ = self.0.wait();
        }
    }
}

fn read(mut file: File) -> io::Result<String> {
    file.rewind()?;
    io::read_to_string(file)
}

/// Passes one run's progress and questions to the host.
struct Follower<'a> {
    host: &'a Host,
    dialogs: Dialogs,
    shown: Vec<String>,
}

impl<'a> Follower<'a> {
    fn new(host: &'a Host) -> Self {
        Self { host, dialogs: Dialogs::default(), shown: Vec::new() }
    }

    fn step(&mut self, run: Option<&Run>, event: Option<Event>) -> Result<()> {
        if let Some(Event::Reply { id, value }) = event {
            self.dialogs.reply(self.host, id, &value);
        }
        if self.host.can_ask() {
            // A session's attendant asks the questions of that session's own runs.
            let session = self.host.session_id();
            let ours = run.filter(|run| session.is_none() || run.owner.as_deref() != session);
            self.dialogs.update(self.host, ours.map(std::slice::from_ref).unwrap_or_default())?;
        }
        let Some(run) = run else { return Ok(()) };
        let lines = self.host.progress_lines(run, SHOWN_LOGS, Look::Plain)?;
        if lines != self.shown {
            self.shown.clone_from(&lines);
            self.host.link.send(Message::Progress { lines });
        }
        Ok(())
    }
}
