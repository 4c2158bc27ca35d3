//! Who holds a run.
//!
//! There are two file locks in its private directory. Only the run's process holds `run.pid`, so it
//! says whether the run is live, and that the pid in it is not some later process's. The guardian
//! also holds `run.lock`, until the children of a dead run are gone.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::unistd::Pid;

use super::folder::Folder;
use super::location::Location;
use crate::project::{Project, private};
use crate::usage;

pub(super) const PID: &str = "run.pid";
pub(super) const FAMILY: &str = "run.lock";

/// A process that has just been killed holds its locks until the system has taken it apart.
const DYING_PATIENCE: Duration = Duration::from_secs(2);
const GUARDIAN_PATIENCE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(5);

pub struct RunLock {
    process: File,
    family: File,
    pub(super) location: Location,
    pub(super) id: String,
}

impl RunLock {
    /// Takes a run in order to run it, making its directories if need be. Refuses a live run, and
    /// waits for the children of a dead one to end.
    pub fn acquire(project: &Project, run_dir: &Path) -> Result<Self> {
        let mut lock = Self::reserve(project, run_dir)?;
        let pid = format!("{}\n", std::process::id());
        lock.process.write_all(pid.as_bytes()).context("cannot write the run's pid")?;
        lock.folder().create()?;
        // For people and their scripts. Nothing here believes it.
        private::write(&run_dir.join(crate::project::layout::PID), pid)?;
        Ok(lock)
    }

    /// Takes a run only to keep others from it: `cancel` will not signal this process.
    pub fn reserve(project: &Project, run_dir: &Path) -> Result<Self> {
        let (location, id) = Location::of_run(project, run_dir);
        location.gather_runs()?;
        Self::take(location, &id)
    }

    /// For the command that a dead run's guardian starts, while that holds the run for it.
    pub fn of_guardian(project: &Project, run_dir: &Path) -> Result<Self> {
        let (location, id) = Location::of_run(project, run_dir);
        let family = File::open(location.private_dir(&id).join(FAMILY))?;
        Ok(Self { process: family.try_clone()?, family, location, id })
    }

    pub(super) fn take(location: Location, id: &str) -> Result<Self> {
        location.create_home()?;
        let dir = location.private_dir(id);
        let open = |name| {
            private::append(&dir.join(name))
                .with_context(|| format!("cannot lock {}", dir.display()))
        };
        let (process, family) = (open(PID)?, open(FAMILY)?);
        if !wait_for(&process, DYING_PATIENCE)? {
            return Err(Self::refusal(&dir));
        }
        process.set_len(0)?;
        ensure!(wait_for(&family, GUARDIAN_PATIENCE)?, "the agents of run {id} have not ended yet");
        Ok(Self { process, family, location, id: id.into() })
    }

    /// The error for a run that is live.
    pub fn refusal(run_dir: &Path) -> anyhow::Error {
        let run = run_dir.file_name().unwrap_or_default().display();
        usage!("run {run} is live in another process; cancel it first")
    }

    /// The lock for the guardian to inherit.
    pub fn for_guardian(&self) -> io::Result<File> {
        self.family.try_clone()
    }

    pub fn private_dir(&self) -> PathBuf {
        self.location.private_dir(&self.id)
    }

    /// Makes the files now in the run's folder private, and safe from the folder's deletion.
    pub fn keep_files(&self) {
        self.folder().keep();
    }

    pub(super) fn folder(&self) -> Folder {
        Folder::new(&self.location, &self.id)
    }

    pub(super) fn journal(&self) -> PathBuf {
        self.location.journal(&self.id)
    }
}

impl Drop for RunLock {
    fn drop(&mut self) {
        // Without a journal it is no run, and no cleanup would ever find it.
        if matches!(self.journal().try_exists(), Ok(false)) {
            fs::remove_dir_all(self.private_dir()).ok();
        }
        // A child between fork and exec shares the file, so closing it might not be enough.
        let _ = self.process.unlock();
    }
}

/// While this lasts, nobody holds the run.
pub(super) struct Stopped(Option<File>);

impl Drop for Stopped {
    fn drop(&mut self) {
        self.0.as_ref().map(File::unlock);
    }
}

/// `None` if the run is live.
pub(super) fn probe(private_dir: &Path) -> Option<Stopped> {
    match File::open(private_dir.join(PID)) {
        Ok(file) if matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) => None,
        file => Some(Stopped(file.ok())),
    }
}

pub fn is_live(private_dir: &Path) -> bool {
    probe(private_dir).is_none()
}

/// The process that is running the run.
pub fn holder(private_dir: &Path) -> Option<Pid> {
    if !is_live(private_dir) {
        return None;
    }
    let pid = fs::read_to_string(private_dir.join(PID)).ok()?.trim().parse().ok()?;
    // Zero and below would signal whole groups of processes.
    (pid > 0).then(|| Pid::from_raw(pid))
}

/// Whether the lock was granted in time.
fn wait_for(file: &File, patience: Duration) -> io::Result<bool> {
    let deadline = Instant::now() + patience;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() > deadline => return Ok(false),
            Err(TryLockError::WouldBlock) => sleep(RETRY),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take(dir: &Path) -> Result<RunLock> {
        let [project_dir, runs_dir, home] = ["", "runs", "home"].map(|name| dir.join(name));
        let lock = RunLock::take(Location { project_dir, runs_dir, home }, "run")?;
        fs::write(lock.journal(), "")?;
        Ok(lock)
    }

    #[test]
    fn a_held_run_is_live_and_refused() {
        let dir = tempfile::tempdir().unwrap();
        let lock = take(dir.path()).unwrap();
        let private_dir = lock.private_dir();
        assert!(is_live(&private_dir));
        assert_eq!(holder(&private_dir), None);
        assert!(take(dir.path()).is_err());
        drop(lock);
        assert!(!is_live(&private_dir));
    }

    #[test]
    fn a_probe_or_a_guardian_only_delays_the_next_holder() {
        let dir = tempfile::tempdir().unwrap();
        let guardian = take(dir.path()).unwrap().for_guardian().unwrap();
        let probe = probe(&dir.path().join("home/run")).unwrap();
        std::thread::scope(|scope| {
            let next = scope.spawn(|| take(dir.path()));
            for obstacle in [Box::new(probe) as Box<dyn Send>, Box::new(guardian)] {
                sleep(Duration::from_millis(30));
                assert!(!next.is_finished());
                drop(obstacle);
            }
            assert!(next.join().unwrap().is_ok());
        });
    }
}
