//! Who holds a run.
//!
//! There are two file locks. Only the run's process holds `run.pid`, so it says whether the run is
//! live, and that the pid in it is not some later process's. The guardian also holds `run.lock`,
//! until the children of a dead run are gone.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::unistd::Pid;

use crate::project::layout;
use crate::usage;

const GUARDIAN_PATIENCE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(5);

pub struct RunLock {
    process: File,
    family: File,
}

impl RunLock {
    /// Takes a run in order to run it, making its directory if need be. Refuses a live run, and
    /// waits for the children of a dead one to end.
    pub fn acquire(run_dir: &Path) -> Result<Self> {
        let mut lock = Self::reserve(run_dir)?;
        let pid = format!("{}\n", std::process::id());
        lock.process.write_all(pid.as_bytes()).context("cannot write the run's pid")?;
        Ok(lock)
    }

    /// Takes a run only to keep others from it: `cancel` will not signal this process.
    pub fn reserve(run_dir: &Path) -> Result<Self> {
        let run = run_dir.file_name().unwrap_or_default().display();
        let open = |name| {
            fs::create_dir_all(run_dir)
                .and_then(|()| {
                    File::options().read(true).append(true).create(true).open(run_dir.join(name))
                })
                .with_context(|| format!("cannot lock {}", run_dir.display()))
        };
        let (process, family) = (open(layout::PID)?, open(layout::LOCK)?);
        while !was_granted(process.try_lock())? {
            // Only a holder excludes a probe, so if a probe gets in, another probe was in the way.
            if is_held(&process)? {
                return Err(Self::refusal(run_dir));
            }
            sleep(RETRY);
        }
        process.set_len(0)?;
        let start = Instant::now();
        while !was_granted(family.try_lock())? {
            ensure!(
                start.elapsed() < GUARDIAN_PATIENCE,
                "the agents of run {run} have not ended yet"
            );
            sleep(RETRY);
        }
        Ok(Self { process, family })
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
}

impl Drop for RunLock {
    fn drop(&mut self) {
        // A child between fork and exec shares the file, so closing it might not be enough.
        let _ = self.process.unlock();
    }
}

pub fn is_live(run_dir: &Path) -> bool {
    File::open(run_dir.join(layout::PID)).and_then(|file| is_held(&file)).unwrap_or(false)
}

/// The process that is running the run.
pub fn holder(run_dir: &Path) -> Option<Pid> {
    if !is_live(run_dir) {
        return None;
    }
    let pid = fs::read_to_string(run_dir.join(layout::PID)).ok()?.trim().parse().ok()?;
    // Zero and below would signal whole groups of processes.
    (pid > 0).then(|| Pid::from_raw(pid))
}

fn is_held(file: &File) -> io::Result<bool> {
    let is_free = was_granted(file.try_lock_shared())?;
    if is_free {
        file.unlock()?;
    }
    Ok(!is_free)
}

fn was_granted(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_run_is_live_and_refused() {
        let dir = tempfile::tempdir().unwrap();
        let lock = RunLock::acquire(dir.path()).unwrap();
        assert_eq!(holder(dir.path()), Some(Pid::this()));
        assert!(RunLock::acquire(dir.path()).is_err());
        drop(lock);
        assert!(!is_live(dir.path()));
        let _reserved = RunLock::reserve(dir.path()).unwrap();
        assert_eq!(holder(dir.path()), None);
    }

    #[test]
    fn a_probe_or_a_guardian_only_delays_the_next_holder() {
        let dir = tempfile::tempdir().unwrap();
        let guardian = RunLock::acquire(dir.path()).unwrap().for_guardian().unwrap();
        let probe = File::open(dir.path().join(layout::PID)).unwrap();
        probe.lock_shared().unwrap();
        std::thread::scope(|scope| {
            let next = scope.spawn(|| RunLock::acquire(dir.path()));
            for obstacle in [probe, guardian] {
                sleep(Duration::from_millis(30));
                assert!(!next.is_finished());
                drop(obstacle);
            }
            assert!(next.join().unwrap().is_ok());
        });
    }
}
