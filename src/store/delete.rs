//! Changes to runs that have ended.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::lock::{self, RunLock};
use super::{Run, Store, first_format, index};
use crate::project::{is_missing, private};

const RELEASE_PATIENCE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(10);
/// In the private directory: the last attempt whose end the run's host has announced.
const ANNOUNCED: &str = "announced";

impl Store {
    /// A run records its end a moment before its process lets go of it. This waits that moment
    /// out, so that a run which is seen to have ended can be resumed or deleted at once.
    pub fn wait_for_release(&self, run: &Run) -> Result<()> {
        let deadline = Instant::now() + RELEASE_PATIENCE;
        while lock::is_live(&run.private_dir)
            && !self.refresh(run)?.is_live()
            && Instant::now() < deadline
        {
            sleep(POLL);
        }
        Ok(())
    }

    /// Deletes a run's folder and its private directory. Refuses a live run.
    pub fn delete(&self, run: &Run) -> Result<()> {
        self.wait_for_release(run)?;
        let lock = RunLock::reserve(&self.project, &run.dir)?;
        let cannot_remove = |path: &Path| format!("cannot remove {}", path.display());
        match fs::remove_dir_all(&run.dir) {
            Err(error) if is_missing(&error) => {}
            removed => removed.with_context(|| cannot_remove(&run.dir))?,
        }
        self.journals.borrow_mut().clear();
        first_format::forget(&lock.location, &run.id);
        index::forget(&lock.location, &run.id)?;
        // The journal goes before the lock's file does, as a resume could start after that.
        fs::remove_file(lock.journal())
            .and_then(|()| fs::remove_dir_all(&run.private_dir))
            .with_context(|| cannot_remove(&run.private_dir))
    }

    /// Notes that a run's host has told its user how the latest attempt ended.
    pub fn mark_announced(&self, run: &Run, attempt: u32) -> Result<()> {
        let is_news = attempt > run.announced() && run.private_dir.exists();
        if is_news { note_announced(&run.private_dir, attempt) } else { Ok(()) }
    }
}

pub(super) fn note_announced(private_dir: &Path, attempt: u32) -> Result<()> {
    private::write(&private_dir.join(ANNOUNCED), attempt.to_string())
}

impl Run {
    pub(super) fn announced(&self) -> u32 {
        let text = fs::read_to_string(self.private_dir.join(ANNOUNCED));
        text.ok().and_then(|text| text.parse().ok()).unwrap_or(0)
    }
}
