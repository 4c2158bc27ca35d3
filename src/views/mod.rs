//! One [`Reading`] of a run, and its formats: text, Markdown, JSON and HTML.

pub mod calls;
pub mod changes;
mod denials;
pub mod estimate;
pub mod exchange;
pub mod failures;
mod html;
pub mod index;
mod markdown;
mod metrics;
pub mod page;
pub mod phases;
pub mod picture;
pub mod progress;
mod reading;
pub mod record;
pub mod standing;
pub mod summary;
pub mod text;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use metrics::write_metrics;
pub use reading::Reading;
use serde_json::Value;

use crate::project::{Project, layout, now_ms, private, write_atomically};
use crate::store::{Run, Store};

pub const WATCH_INTERVAL: Duration = Duration::from_secs(2);

/// The files in an ended run's directory that people and their scripts open.
pub fn write_at_end(project: &Project, store: &Store, reading: &Reading) -> Result<()> {
    let run = &reading.run;
    let record = Value::from(record::whole(store, reading)?);
    private::write(&run.dir.join(layout::RESULT), format!("{record:#}\n"))?;
    private::write(&run.dir.join(layout::SUMMARY), summary::summary(store, reading)?)?;
    write_metrics(&run.dir, reading.calls.values(), &run.totals)?;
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
    reading: Reading,
}

impl<'a> Report<'a> {
    pub fn new(
        project: &'a Project,
        store: &'a Store,
        run: &Run,
        out: Option<&Path>,
    ) -> Result<Self> {
        let path = match out.map(|out| project.start_dir.join(out)) {
            Some(dir) if dir.is_dir() => dir.join(layout::REPORT),
            Some(file) => file,
            None => run.dir.join(layout::REPORT),
        };
        Ok(Self { path, project, store, reading: Reading::load(store, run)? })
    }

    /// The run as it was last written.
    pub fn run(&self) -> &Run {
        &self.reading.run
    }

    /// Writes how the run stands now, and returns whether it is live. If so, the page reloads
    /// itself, and this is to be called again after [`WATCH_INTERVAL`].
    pub fn watch_once(&mut self) -> Result<bool> {
        self.reading.update(self.store, &self.store.refresh(self.run())?)?;
        self.write(self.run().is_live().then_some(WATCH_INTERVAL.as_secs()))?;
        Ok(self.run().is_live())
    }

    /// For a run that crashed before it could. A live run will write its own.
    pub fn write_metrics(&self) -> Result<()> {
        if self.run().is_live() {
            return Ok(());
        }
        write_metrics(&self.run().dir, self.reading.calls.values(), &self.run().totals)
    }

    pub fn write(&self, refresh_seconds: Option<u64>) -> Result<()> {
        let Self { project, store, reading, path } = self;
        let page = html::Page {
            project,
            store,
            reading,
            now: now_ms(),
            refresh_seconds,
            secrets: Default::default(),
        }
        .render()?;
        match path.starts_with(&reading.run.dir) {
            true => private::write(path, page),
            false => write_atomically(path, page),
        }
    }
}
