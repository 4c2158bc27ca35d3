//! Starts, resumes and forks runs. [`super::child`] does the same in another process.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::child::Parent;
use super::notify::Notifier;
use crate::model::{Call, CallState, LogEntry, Totals};
use crate::project::input::Input;
use crate::project::{Project, terminal};
use crate::runtime::attempt::{self, Finished};
use crate::runtime::prepare::{self, Prepared};
pub use crate::runtime::prepare::{Order, ResumeOptions};
use crate::runtime::{Audience, Watcher};
use crate::store::Store;
use crate::store::lock::RunLock;
use crate::views::progress::Progress;
use crate::views::{self, Reading};

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub source: Source,
    pub order: Order,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Source {
    New {
        /// A name, or the path of a file.
        workflow: String,
        input: Input,
    },
    Resume {
        run: Option<String>,
        force: bool,
    },
    Fork {
        run: String,
        before: Option<String>,
        /// `None` keeps the original's.
        input: Option<Input>,
    },
}

impl Source {
    pub fn new(workflow: String, input: Option<Input>) -> Self {
        Self::New { workflow, input: input.unwrap_or(Input::Absent) }
    }
}

impl Request {
    /// Checks the workflow and works out the attempt. Nothing is spent or created.
    pub fn prepare(self, project: Project) -> Result<Prepared> {
        let Self { source, order } = self;
        // Listing the time zones takes as long as checking a script, so the two are done at once.
        std::thread::Builder::new().spawn(jiff::tz::db).ok();
        let mut prepared = match source {
            Source::New { workflow, input } => prepare::new_run(project, &workflow, input, order),
            Source::Resume { run, force } => prepare::resume(project, run.as_deref(), force, order),
            Source::Fork { run, before, input } => {
                prepare::fork(project, &run, before.as_deref(), input, order)
            }
        }?;
        prepared.launch.by_model = prepared.order.is_from_model;
        Ok(prepared)
    }

    /// For a caller that will pass the run's questions on to a person.
    pub fn attended(mut self) -> Self {
        self.order.audience = Audience::Remote;
        self
    }
}

pub struct Ended {
    pub reading: Reading,
    pub output: Option<Value>,
    /// False if the journal could not be closed.
    pub is_stored: bool,
}

/// Carries out an attempt in this process, with its progress on stderr.
pub fn run(prepared: Prepared, parent: Option<&mut Parent>) -> Result<Ended> {
    let project = prepared.project.clone();
    let notifier = Notifier::of(&prepared);
    let mut watcher = LiveWatcher { progress: Progress::on_stderr(), parent, notifier };
    let finished = attempt::run(prepared, None, &mut watcher);
    watcher.progress.finish();
    let ended = close(&project, finished?)?;
    terminal::ring();
    if let Some(notifier) = watcher.notifier {
        notifier.end(&ended.reading);
    }
    Ok(ended)
}

/// Writes the run's last files, and only then lets go of its lock.
fn close(project: &Project, finished: Finished) -> Result<Ended> {
    let Finished { run, output, journal, lock, .. } = finished;
    let Some(journal) = journal else {
        let reading = Reading::in_memory(run, Default::default(), Vec::new());
        return Ok(Ended { reading, output, is_stored: false });
    };
    let store = Store::after(*journal, project);
    let keep_files = || lock.iter().for_each(RunLock::keep_files);
    // A wide run has many files left to keep, and as many calls to read.
    let reading = std::thread::scope(|threads| {
        threads.spawn(keep_files);
        Reading::load_agents(&store, &store.refresh(&run)?)
    })?;
    if let Err(error) = views::write_at_end(project, &store, &reading) {
        terminal::note(format_args!("warning: {error:#}"));
    }
    keep_files();
    Ok(Ended { reading, output, is_stored: true })
}

struct LiveWatcher<'a> {
    progress: Progress,
    parent: Option<&'a mut Parent>,
    notifier: Option<Notifier>,
}

impl Watcher for LiveWatcher<'_> {
    fn started(&mut self, prepared: &Prepared, backend: &str) -> Result<()> {
        terminal::note(format_args!("Run {}: {backend}", prepared.run_id));
        self.parent.take().map_or(Ok(()), |parent| parent.leave(prepared))
    }

    fn call(&mut self, call: &Call) {
        self.progress.call(call);
        if call.state == CallState::Waiting {
            terminal::ring();
            self.notifier.iter().for_each(|notifier| notifier.question(call.id));
        }
    }

    fn log(&mut self, entry: &LogEntry) {
        self.progress.log(entry);
    }

    fn tick(&mut self, totals: &Totals) {
        self.progress.totals(totals);
        self.progress.tick();
    }

    fn hold(&mut self, is_held: bool) {
        if is_held { self.progress.suspend() } else { self.progress.resume() }
    }
}
