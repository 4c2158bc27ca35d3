//! Passes on to the run what an agent does and spends.

use std::sync::Mutex;

use crate::agents::Progress;
use crate::model::Usage;
use crate::project::locked;
use crate::runtime::agent::Observer;
use crate::runtime::driver::{Message, Outbox};

/// What an agent at work tells its run.
pub enum News {
    Started,
    Text(String),
    Tool(Option<String>),
    MayEdit,
    Usage(Usage),
    /// An attempt has ended, and the call may queue for another.
    Stopped,
    Note(String),
}

pub struct Meter {
    call: u32,
    outbox: Outbox,
    /// Of the tries that have ended.
    settled: Mutex<Usage>,
}

impl Meter {
    pub fn new(call: u32, outbox: Outbox) -> Self {
        Self { call, outbox, settled: Mutex::default() }
    }

    fn tell(&self, news: News) {
        self.outbox.send(Message::Agent(self.call, news));
    }

    /// Takes the current try's usage so far, and gives the call's.
    fn count(&self, usage: &Usage) -> Usage {
        let mut total = *locked(&self.settled);
        total += *usage;
        self.tell(News::Usage(total));
        total
    }
}

impl Observer for Meter {
    fn attempt_started(&self) {
        self.tell(News::Started);
    }

    fn progress(&self, progress: Progress<'_>) {
        match progress {
            Progress::Text(text) => self.tell(News::Text(text.into())),
            Progress::ToolStarted { name, detail, .. } => {
                self.tell(News::Tool(Some(format!("{name} {detail}"))));
            }
            Progress::GoesOn | Progress::ContextFile(_) | Progress::ToolsUnknown => {}
            Progress::ToolEnded { .. } => self.tell(News::Tool(None)),
            Progress::Usage(usage) => drop(self.count(usage)),
            Progress::Retrying { message, .. } => {
                self.tell(News::Tool(Some(format!("retrying: {message}"))));
            }
        }
    }

    fn may_edit(&self) {
        self.tell(News::MayEdit);
    }

    fn attempt_ended(&self, usage: &Usage) {
        let total = self.count(usage);
        *locked(&self.settled) = total;
        self.tell(News::Stopped);
    }

    fn note(&self, message: String) {
        self.tell(News::Note(message));
    }
}
