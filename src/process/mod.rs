//! The supervisor of every process that a run starts. Nothing that it starts outlives the run.

mod child;
mod clock;
mod credentials;
mod env_files;
mod environment;
pub mod guardian;
pub mod sandbox;
mod secrets;
mod table;
mod temporary;
mod terminator;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::Pid;
use tempfile::TempDir;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

pub use self::child::{Child, Heard, SIGNALLED};
pub use self::clock::{Clock, TimeLimits, awake};
pub use self::credentials::{is_credential, names_a_credential};
pub use self::env_files::is_env_file;
pub use self::environment::{DEPTH_VARIABLE, Environment, depth};
use self::guardian::Guardian;
pub use self::guardian::{Guard, run_guardian};
use self::sandbox::{Denial, Right, Rules, Sandbox, Site};
pub use self::secrets::Secrets;
pub use self::table::OWNER_VARIABLE;
use self::terminator::Terminator;
use crate::model::{Blocked, Confinement, SandboxLevel};
use crate::project::locked;
use crate::project::task_thread::TaskThread;

/// The most output that `capture` keeps of one stream.
pub const CAPTURE_LIMIT: usize = 256 << 20;
const SANDBOX_RESTARTS: u32 = 5;
/// Enough for the pipes and logs of the widest run. macOS may refuse more than its `OPEN_MAX`.
const OPEN_FILES: u64 = if cfg!(target_os = "macos") { 10_240 } else { 16_384 };

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Launch {
    /// A path, or a name to look for on this process's `PATH`.
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub cwd: PathBuf,
    pub environment: Environment,
    /// Variables that are not inherited.
    pub withheld: Vec<String>,
    pub sandbox: Confinement,
    /// What the program itself needs inside the sandbox, such as its login.
    pub own_files: Vec<(PathBuf, Right)>,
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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ended {
    /// 143 if a signal ended it.
    pub code: i32,
    pub stop: Option<Stop>,
    pub blocked: Blocked,
    /// What the sandbox is known to have denied.
    pub denial: Option<Denial>,
}

impl Ended {
    fn new(code: i32, stop: Option<Stop>, sandbox: Option<Sandbox>) -> Self {
        let (blocked, denial) = sandbox.map(Sandbox::finish).unwrap_or_default();
        Self { code, stop, blocked, denial }
    }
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
    /// A thread waits until its child has loaded the program, and the run has better to do.
    spawning: TaskThread,
    terminator: Terminator,
    site: OnceLock<Site>,
    /// Where confined processes keep their temporary files. Made when first needed.
    scratch: Mutex<Option<TempDir>>,
}

struct Children {
    groups: HashSet<Pid>,
    guardian: Guardian,
}

/// How many files this process may have open.
pub fn open_file_limit() -> u64 {
    getrlimit(Resource::RLIMIT_NOFILE).map_or(OPEN_FILES, |(soft, _)| soft)
}

impl Supervisor {
    /// With a guard, a guardian holds the run's lock from the first child on, and ends
    /// the run's processes should this process die.
    pub fn new(guard: Option<Guard>) -> Self {
        if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
            // If this is refused, a launch that runs out of files says so.
            setrlimit(Resource::RLIMIT_NOFILE, soft.max(OPEN_FILES.min(hard)), hard).ok();
        }
        let run_mark = format!("{}-{:016x}/", std::process::id(), fastrand::u64(..));
        let children = Children { groups: HashSet::new(), guardian: Guardian::new(guard) };
        Self(Arc::new(Shared {
            run_mark,
            started: AtomicU64::new(0),
            children: Mutex::new(children),
            spawning: TaskThread::named("processes"),
            terminator: Terminator::default(),
            site: OnceLock::new(),
            scratch: Mutex::default(),
        }))
    }

    /// Without a site, a confined process takes its own directory for the project.
    pub fn at(self, site: Site) -> Self {
        self.0.site.get_or_init(|| site);
        self
    }

    pub fn site(&self) -> &Site {
        self.0.site.get_or_init(Site::default)
    }

    /// What a process that is so confined may read and write.
    pub fn rules(&self, confinement: Confinement, cwd: &Path) -> io::Result<Rules> {
        Ok(Rules::new(confinement, cwd, self.site(), &self.scratch()?))
    }

    fn scratch(&self) -> io::Result<PathBuf> {
        let mut slot = locked(&self.0.scratch);
        let folder = match &*slot {
            Some(folder) => folder,
            None => slot.insert(self.temporary_folder()?),
        };
        Ok(folder.path().into())
    }

    /// A private folder with a short path, which the guardian removes if the run dies.
    pub fn temporary_folder(&self) -> io::Result<TempDir> {
        temporary::create(&self.0.run_mark)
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
        whole_input: &[u8],
        clock: &mut Clock<'_>,
        mut read: impl FnMut(Stream, &[u8]) -> bool + Send,
    ) -> io::Result<Ended> {
        if let Some(stop) = clock.expired() {
            return Ok(Ended::new(SIGNALLED, Some(stop), None));
        }
        let mut sandbox = self.sandbox(launch)?;
        let mut child = self.start(launch, sandbox.as_ref())?;
        let (mut input, mut restarts) = (whole_input, 0);
        loop {
            if input.is_empty() {
                child.close_input();
            }
            let heard = child.listen(&mut input, clock).await;
            // Setting up fails if another program closes a socket that the sandbox is about to hide.
            let may_restart =
                restarts < SANDBOX_RESTARTS && sandbox.as_ref().is_some_and(Sandbox::is_setting_up);
            let stop = match heard {
                Heard::Output(..) if may_restart => continue,
                Heard::Exit(1) if may_restart => {
                    sandbox = self.sandbox(launch)?;
                    child = self.start(launch, sandbox.as_ref())?;
                    (input, restarts) = (whole_input, restarts + 1);
                    continue;
                }
                Heard::Output(stream, bytes) => {
                    if let Some(sandbox) = &mut sandbox {
                        sandbox.hear(bytes);
                    }
                    if read(stream, bytes) {
                        continue;
                    }
                    Stop::Flooded
                }
                Heard::InputTaken => continue,
                Heard::Exit(code) => return Ok(Ended::new(code, None, sandbox)),
                Heard::Stop(stop) => stop,
            };
            return Ok(Ended::new(child.end().await, Some(stop), sandbox));
        }
    }

    /// Starts a child that may serve many calls. If it is confined, each call needs
    /// [`sandbox::Originals`] of its own.
    pub async fn spawn(&self, launch: &Launch) -> io::Result<Child> {
        let (supervisor, launch, runtime) = (self.clone(), launch.clone(), Handle::current());
        let (sender, child) = oneshot::channel();
        self.0.spawning.queue(move || {
            let _inside = runtime.enter();
            let start = || supervisor.start(&launch, supervisor.sandbox(&launch)?.as_ref());
            if !sender.is_closed() {
                sender.send(start()).ok();
            }
        })?;
        child.await.map_err(io::Error::other)?
    }

    fn sandbox(&self, launch: &Launch) -> io::Result<Option<Sandbox>> {
        if launch.sandbox == Confinement::NONE {
            return Ok(None);
        }
        let mut rules = self.rules(launch.sandbox, &launch.cwd)?;
        rules.allow(&launch.own_files);
        Sandbox::new(rules).map(Some)
    }

    /// In a process group of its own.
    fn start(&self, launch: &Launch, sandbox: Option<&Sandbox>) -> io::Result<Child> {
        // With a whole path and no hook before `exec`, std uses `posix_spawn` in place of `fork`.
        let program = match launch.program.is_absolute() {
            true => launch.program.clone(),
            false => which::which(&launch.program).map_err(|_| {
                let message = format!("{} was not found", launch.program.display());
                io::Error::new(io::ErrorKind::NotFound, message)
            })?,
        };
        self.post_guardian()?;
        let mark =
            format!("{}{}/", self.0.run_mark, self.0.started.fetch_add(1, Ordering::Relaxed));
        let mut command = match sandbox {
            Some(sandbox) => sandbox.command(&program),
            None => tokio::process::Command::new(&program),
        };
        command.args(&launch.arguments).current_dir(&launch.cwd).process_group(0);
        command.env_clear().envs(self.variables(launch)).env(OWNER_VARIABLE, &mark);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let process = match sandbox {
            Some(sandbox) => sandbox.spawn(&mut command),
            None => command.spawn(),
        };
        let process = process.map_err(|error| {
            let message = match launch.cwd.is_dir() {
                true => format!("{}: {error}", program.display()),
                false => format!("there is no directory {}", launch.cwd.display()),
            };
            io::Error::new(error.kind(), message)
        })?;
        Child::new(process, mark, self.clone())
    }

    /// Of a launch's variables, the credentials that neither its call nor the person has named.
    pub fn unnamed_credentials(&self, environment: &Environment) -> Vec<String> {
        let variables = environment.variables().into_iter();
        let credentials = variables.filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            is_credential(&name, &value.to_string_lossy()).then_some(name)
        });
        credentials.filter(|name| !self.is_named(name, environment)).collect()
    }

    fn is_named(&self, name: &String, environment: &Environment) -> bool {
        environment.set.contains_key(name) || self.site().settings.keys.contains(name)
    }

    fn variables(&self, launch: &Launch) -> Vec<(OsString, OsString)> {
        let mut variables = launch.environment.variables();
        let mut withheld = launch.withheld.clone();
        withheld.retain(|name| !self.is_named(name, &launch.environment));
        if launch.sandbox.level != SandboxLevel::Off {
            withheld.extend(self.unnamed_credentials(&launch.environment));
            let keys = self.site().settings.keys.iter();
            let keys = keys.filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
            variables.splice(..0, keys);
        }
        variables.retain(|(name, _)| !withheld.iter().any(|it| name == it.as_str()));
        variables
    }

    /// Starts the guardian, unless it is there. The first child does so too.
    pub fn post_guardian(&self) -> io::Result<()> {
        self.children().guardian.start(&self.0.run_mark)
    }

    /// From now on nothing is given time to stop by itself: for a second Ctrl-C.
    pub fn kill_at_once(&self) {
        self.0.terminator.skip_grace();
    }

    /// Ends whatever is left, such as a server that a command put in the background, and
    /// stops the guardian, so that the run's lock goes with this process.
    pub async fn shutdown(&self) {
        if self.0.started.load(Ordering::Relaxed) > 0 {
            let groups = self.children().groups.clone();
            self.0.terminator.end(&self.0.run_mark, groups).await;
        }
        locked(&self.0.scratch).take();
        self.children().guardian.stop();
    }

    fn track(&self, group: Pid) {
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
        locked(&self.0.children)
    }
}
