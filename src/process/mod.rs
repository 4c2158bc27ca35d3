//! The supervisor of every process that a run starts. Nothing that it starts outlives the run.

mod census;
mod child;
mod clock;
mod ending;
mod environment;
pub mod guardian;
mod secrets;

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::Pid;
use tokio_util::sync::CancellationToken;

pub use self::census::OWNER_VARIABLE;
pub use self::child::{Child, Heard, SIGNALLED};
pub use self::clock::{Clock, TimeLimits};
use self::ending::Undertaker;
pub use self::environment::{DEPTH_VARIABLE, Environment, depth};
use self::guardian::Guardian;
pub use self::guardian::stand_guard;
pub use self::secrets::{Secrets, names_a_credential};

/// The most output that `capture` keeps of one stream.
pub const CAPTURE_LIMIT: usize = 256 << 20;
/// Enough for the pipes and logs of the widest run.
const OPEN_FILES: u64 = 16_384;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Launch {
    /// A path, or a name to look for on this process's `PATH`.
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub cwd: PathBuf,
    pub environment: Environment,
    /// Variables that are not inherited.
    pub withheld: Vec<String>,
}

/// Why the supervisor ended a child.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Cancelled,
    TimedOut,
    Stalled,
    /// It wrote more than its reader can hold.
    Flooded,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ended {
    /// 143 if a signal ended it.
    pub code: i32,
    pub stop: Option<Stop>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Debug)]
pub struct Captured {
    pub ended: Ended,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Clones share one supervisor.
#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    /// Begins the owner mark of each child.
    run_mark: String,
    started: AtomicU64,
    children: Mutex<Children>,
    undertaker: Undertaker,
}

struct Children {
    groups: HashSet<Pid>,
    guardian: Guardian,
}

impl Supervisor {
    /// With the run's locked file, a guardian holds that lock from the first child on, and ends
    /// the run's processes should this process die.
    pub fn new(run_lock: Option<File>) -> Self {
        if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
            // If this is refused, a launch that runs out of files says so.
            setrlimit(Resource::RLIMIT_NOFILE, soft.max(OPEN_FILES.min(hard)), hard).ok();
        }
        let run_mark = format!("{}-{:016x}/", std::process::id(), fastrand::u64(..));
        let children = Children { groups: HashSet::new(), guardian: Guardian::new(run_lock) };
        Self(Arc::new(Shared {
            run_mark,
            started: AtomicU64::new(0),
            children: Mutex::new(children),
            undertaker: Undertaker::default(),
        }))
    }

    /// Runs a program to its end with no input, keeping up to `CAPTURE_LIMIT` of each stream.
    pub async fn capture(
        &self,
        launch: &Launch,
        limits: TimeLimits,
        cancel: &CancellationToken,
    ) -> io::Result<Captured> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let keep = |stream, bytes: &[u8]| {
            let kept = if stream == Stream::Stdout { &mut stdout } else { &mut stderr };
            let fits = kept.len() + bytes.len() <= CAPTURE_LIMIT;
            kept.extend(if fits { bytes } else { &[] });
            fits
        };
        let ended = self.run(launch, b"", &mut Clock::start(limits, cancel), keep).await?;
        Ok(Captured { ended, stdout, stderr })
    }

    /// Runs a program to its end. `read` takes its output, and says whether it can take more.
    pub async fn run(
        &self,
        launch: &Launch,
        mut input: &[u8],
        clock: &mut Clock<'_>,
        mut read: impl FnMut(Stream, &[u8]) -> bool + Send,
    ) -> io::Result<Ended> {
        if let Some(stop) = clock.expired() {
            return Ok(Ended { code: SIGNALLED, stop: Some(stop) });
        }
        let mut child = self.spawn(launch)?;
        loop {
            if input.is_empty() {
                child.close_input();
            }
            let stop = match child.listen(&mut input, clock).await {
                Heard::Output(stream, bytes) if !read(stream, bytes) => Stop::Flooded,
                Heard::Output(..) | Heard::InputTaken => continue,
                Heard::Exit(code) => return Ok(Ended { code, stop: None }),
                Heard::Stop(stop) => stop,
            };
            return Ok(Ended { code: child.end().await, stop: Some(stop) });
        }
    }

    /// Starts a child in a process group of its own.
    pub fn spawn(&self, launch: &Launch) -> io::Result<Child> {
        // With a whole path and no hook before `exec`, std uses `posix_spawn` in place of `fork`.
        let program = match launch.program.is_absolute() {
            true => launch.program.clone(),
            false => which::which(&launch.program).map_err(|_| {
                let message = format!("{} was not found", launch.program.display());
                io::Error::new(io::ErrorKind::NotFound, message)
            })?,
        };
        self.children().guardian.post(&self.0.run_mark)?;
        let mark =
            format!("{}{}/", self.0.run_mark, self.0.started.fetch_add(1, Ordering::Relaxed));
        let mut command = tokio::process::Command::new(&program);
        command.args(&launch.arguments).current_dir(&launch.cwd).process_group(0);
        command.env_clear().envs(launch.environment.variables()).env(OWNER_VARIABLE, &mark);
        for name in &launch.withheld {
            command.env_remove(name);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let process = command.spawn().map_err(|error| {
            let message = match launch.cwd.is_dir() {
                true => format!("{}: {error}", program.display()),
                false => format!("there is no directory {}", launch.cwd.display()),
            };
            io::Error::new(error.kind(), message)
        })?;
        Child::new(process, mark, self.clone())
    }

    /// From now on nothing is given time to stop by itself: for a second Ctrl-C.
    pub fn kill_at_once(&self) {
        self.0.undertaker.hurry();
    }

    /// Ends whatever is left, such as a server that a command put in the background, and
    /// dismisses the guardian, so that the run's lock goes with this process.
    pub async fn shutdown(&self) {
        if self.0.started.load(Ordering::Relaxed) > 0 {
            let groups = self.children().groups.clone();
            self.0.undertaker.end(&self.0.run_mark, groups).await;
        }
        self.children().guardian.dismiss();
    }

    fn adopt(&self, group: Pid) {
        let mut children = self.children();
        children.groups.insert(group);
        children.guardian.tell(group.as_raw());
    }

    /// Once a child is reaped, its id may go to a stranger.
    fn forget(&self, group: Pid) {
        let mut children = self.children();
        children.groups.remove(&group);
        children.guardian.tell(-group.as_raw());
    }

    fn children(&self) -> MutexGuard<'_, Children> {
        crate::project::locked(&self.0.children)
    }
}
