//! Starts and follows runs. Each is a process of its own.

use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::dialogs::Dialogs;
use super::link::{Event, Message};
use super::progress::Look;
use super::{Host, Kind};
use crate::ops::child::{self, Started};
use crate::ops::launch::Request;
use crate::project::locked;
use crate::store::Run;
use crate::usage;
use crate::views::Reading;

/// How often a run is looked at.
pub const TICK: Duration = Duration::from_millis(200);
const SHOWN_LOGS: usize = 8;

pub enum Launched {
    Started {
        run: Box<Run>,
        notice: String,
    },
    /// It was waited for. It is still live if the host could wait no longer.
    Awaited(Box<Reading>),
}

impl Host {
    pub fn launch(&self, request: Request) -> Result<Launched> {
        let mut request = if self.can_ask() { request.attended() } else { request };
        match (&self.kind, request.order.is_background) {
            (Kind::OneShot, true) => {
                return Err(usage!("print and JSON modes have no background; use run"));
            }
            (Kind::OneShot | Kind::Client { .. }, false) => {
                return self
                    .run_in_front(&request)
                    .map(|reading| Launched::Awaited(reading.into()));
            }
            (Kind::Session { id, .. }, _) => request.order.owner = Some(id.clone()),
            (Kind::Client { .. }, true) => {}
        }
        let Started { run_id, notes } = child::start_in_background(&self.project, request)?;
        let run = self.store.find(Some(&run_id))?;
        let notice = self.start_notice(&run, &notes);
        Ok(Launched::Started { run: run.into(), notice })
    }

    fn run_in_front(&self, request: &Request) -> Result<Reading> {
        let (started, process) = child::start(&self.project, request)?;
        let mut follower = Follower::new(self);
        let run = || self.store.find(Some(&started.run_id));
        self.wait_for(process, |event| follower.step(Some(&run()?), event))?;
        follower.step(None, None)?;
        Reading::load_agents(&self.store, &run()?)
    }

    /// Waits for a run that is already going. Giving up leaves it going.
    pub fn follow(&self, mut run: Run) -> Result<Run> {
        let mut follower = Follower::new(self);
        let mut event = None;
        while run.is_live() && !self.is_out_of_time() && !matches!(event, Some(Event::Gone)) {
            follower.step(Some(&run), event)?;
            event = self.link.wait(TICK);
            run = self.store.refresh(&run)?;
        }
        follower.step(None, None)?;
        Ok(run)
    }

    /// Calls `attend` at each event and tick. If the host goes away, the process is cancelled.
    fn wait_for(
        &self,
        child: Child,
        mut attend: impl FnMut(Option<Event>) -> Result<()>,
    ) -> Result<()> {
        let mut child = Cancelling(child);
        let start = Instant::now();
        let mut attended = start;
        loop {
            if child.0.try_wait()?.is_some() {
                return Ok(());
            }
            if let (true, Kind::Client { left_running, .. }) = (self.is_out_of_time(), &self.kind) {
                left_running.keep(child);
                return Ok(());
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
        }
    }
}

/// The runs that outlasted the calls that started them. They go on while their client is there.
#[derive(Clone, Default)]
pub struct LeftRunning(Arc<Mutex<Vec<Cancelling>>>);

impl LeftRunning {
    fn keep(&self, child: Cancelling) {
        let mut children = locked(&self.0);
        children.retain_mut(|child| matches!(child.0.try_wait(), Ok(None)));
        children.push(child);
    }

    pub fn cancel_all(&self) {
        // Side by side, since the client may not wait for this process to end.
        std::thread::scope(|scope| {
            for child in locked(&self.0).drain(..) {
                scope.spawn(|| drop(child));
            }
        });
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
