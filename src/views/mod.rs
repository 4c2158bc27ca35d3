//! What a run leaves for people to read, and the facts that the dashboard shares with it.

pub mod exchange;
mod html;
pub mod index;
pub mod ledger;
mod metrics;
pub mod phases;
pub mod picture;
pub mod progress;
pub mod record;
pub mod standing;
pub mod text;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use ledger::Ledger;
use metrics::write_metrics;
use serde_json::Value;

use crate::project::{Project, layout, now_ms, write_atomically};
use crate::store::{Run, Store};

pub const WATCH_INTERVAL: Duration = Duration::from_secs(2);

/// The files in an ended run's directory that people and their scripts open.
pub fn write_at_end(project: &Project, store: &Store, run: &Run) -> Result<()> {
    let agents = store.agents(run)?;
    let record = Value::from(store.record_with(run, &agents)?);
    write_atomically(&run.dir.join(layout::RESULT), format!("{record:#}\n"))?;
    write_atomically(&run.dir.join(layout::SUMMARY), store.summary(run)?)?;
    write_metrics(&run.dir, agents.iter(), &run.totals)?;
    if run.launch.background {
        write(project, store, run, None)?;
    }
    Ok(())
}

/// Writes a run's report, into its directory unless `out` is given, and returns the path.
pub fn write(project: &Project, store: &Store, run: &Run, out: Option<&Path>) -> Result<PathBuf> {
    let report = Report::new(project, store, run, out)?;
    report.write(None)?;
    Ok(report.path)
}

/// Hands a report to the user's browser.
pub fn open(path: &Path) -> Result<()> {
    ::open::that_detached(path)
        .with_context(|| format!("cannot open {} in a browser", path.display()))
}

/// A report that can be written again as its run goes on.
pub struct Report<'a> {
    pub path: PathBuf,
    project: &'a Project,
    store: &'a Store,
    ledger: Ledger,
}

impl<'a> Report<'a> {
    pub fn new(
        project: &'a Project,
        store: &'a Store,
        run: &Run,
        out: Option<&Path>,
    ) -> Result<Self> {
        let path = match out.map(|out| project.cwd.join(out)) {
            Some(dir) if dir.is_dir() => dir.join(layout::REPORT),
            Some(file) => file,
            None => run.dir.join(layout::REPORT),
        };
        Ok(Self { path, project, store, ledger: Ledger::load(store, run)? })
    }

    /// The run as it was last written.
    pub fn run(&self) -> &Run {
        &self.ledger.run
    }

    /// Writes how the run stands now, and returns whether it is live. If so, the page reloads
    /// itself, and this is to be called again after [`WATCH_INTERVAL`].
    pub fn watch_once(&mut self) -> Result<bool> {
        self.ledger.update(self.store, &self.store.refresh(self.run())?)?;
        self.write(self.run().is_live().then_some(WATCH_INTERVAL.as_secs()))?;
        Ok(self.run().is_live())
    }

    /// For a run that crashed before it could. A live run will write its own.
    pub fn write_metrics(&self) -> Result<()> {
        if self.run().is_live() {
            return Ok(());
        }
        write_metrics(&self.run().dir, self.ledger.calls.values(), &self.run().totals)
    }

    pub fn write(&self, refresh_seconds: Option<u64>) -> Result<()> {
        let Self { project, store, ledger, path } = self;
        write_atomically(
            path,
            html::Page { project, store, ledger, now: now_ms(), refresh_seconds }.render()?,
        )
    }
}
