//! Passes on to the run what an agent does and spends.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{News, Reporter};
use crate::agents::Progress;
use crate::engine::protocol::Activity;
use crate::model::Usage;
use crate::model::files::FilePath;
use crate::project::locked;
use crate::runtime::agent::{AgentCall, Observer};
use crate::runtime::trace::Steps;

pub struct Meter<'a> {
    call: &'a AgentCall,
    reporter: Reporter,
    /// Of the tries that have ended.
    settled: Mutex<Usage>,
    /// It may write, and nothing has been heard of the current try.
    is_silent: AtomicBool,
    editing: Mutex<Vec<FilePath>>,
    steps: Mutex<Steps>,
}

impl<'a> Meter<'a> {
    pub fn new(call: &'a AgentCall, reporter: Reporter) -> Self {
        Self {
            call,
            reporter,
            settled: Mutex::default(),
            is_silent: false.into(),
            editing: Mutex::default(),
            steps: Steps::begin().into(),
        }
    }

    /// Takes the current try's usage so far, and gives the call's.
    fn count(&self, usage: &Usage) -> Usage {
        let mut total = *locked(&self.settled);
        total += *usage;
        self.reporter.spent(total);
        total
    }
}

impl Observer for Meter<'_> {
    fn attempt_started(&self) {
        *locked(&self.steps) = Steps::begin();
        let may_write = !self.call.configuration.is_read_only();
        self.is_silent.store(may_write, Ordering::Relaxed);
        self.reporter.started(may_write.then(|| self.call.prompt()));
    }

    fn progress(&self, progress: Progress<'_>) {
        let reporter = &self.reporter;
        // An agent that tells of anything at all also tells of its tools.
        let is_report = !matches!(
            progress,
            Progress::GoesOn | Progress::ContextFiles(_) | Progress::ToolsUnknown
        );
        if is_report && self.is_silent.swap(false, Ordering::Relaxed) {
            reporter.tell(Activity::Reported);
        }
        if let Some(step) = locked(&self.steps).follow(progress) {
            reporter.show(News::Step(step));
        }
        match progress {
            Progress::Text(text) => reporter.show(News::Text(text.into())),
            Progress::GoesOn => {}
            Progress::ContextFiles(paths) => reporter.read(paths),
            Progress::ToolsUnknown => {
                self.is_silent.store(false, Ordering::Relaxed);
                reporter.tell(Activity::ToolsUnknown);
            }
            Progress::ToolStarted { name, touches, detail, .. } => {
                locked(&self.editing).extend(reporter.tool_started(touches, detail));
                reporter.show(News::Tool(Some(format!("{name} {detail}"))));
            }
            Progress::ToolEnded { .. } => {
                reporter.tool_ended(&std::mem::take(&mut *locked(&self.editing)));
                reporter.show(News::Tool(None));
            }
            Progress::Usage(usage) => drop(self.count(usage)),
            Progress::Retrying { message, .. } => {
                reporter.show(News::Tool(Some(format!("retrying: {message}"))));
            }
        }
    }

    fn try_ended(&self, usage: &Usage) {
        let total = self.count(usage);
        *locked(&self.settled) = total;
        for step in locked(&self.steps).end() {
            self.reporter.show(News::Step(step));
        }
        self.reporter.tell(Activity::Stopped);
    }

    fn note(&self, message: String) {
        self.reporter.show(News::Note(message));
    }
}
