//! How a job tells its run what it does.

use std::path::Path;
use std::sync::Arc;

use moonflow_vm::RequestId;
use tokio::task::JoinHandle;

use crate::engine::protocol::{Activity, Ended, Event, Use};
use crate::model::files::FilePath;
use crate::model::touch::Touch;
use crate::model::{CallId, Usage};
use crate::project::now_ms;
use crate::runtime::disk::Disk;
use crate::runtime::driver::{Message, Outbox};

/// What an agent at work shows to people. The engine has no use for it.
pub enum News {
    Text(String),
    Tool(Option<String>),
    Note(String),
}

#[derive(Clone)]
pub struct Reporter {
    pub request: RequestId,
    pub call: CallId,
    pub outbox: Outbox,
    pub disk: Arc<Disk>,
}

impl Reporter {
    pub fn tell(&self, activity: Activity) {
        self.disk.heard.add(self.call, &activity);
        self.outbox.tell(Event::Activity { request: self.request, activity, at_ms: now_ms() });
    }

    /// `words` are a command's, or whatever else says what the tool was given. Gives the files that
    /// it edits.
    pub fn tool_started(&self, touches: &[Touch], words: &str) -> Vec<FilePath> {
        let uses: Vec<Use> = touches.iter().filter_map(|it| self.disk.use_of(it, words)).collect();
        let edited = uses.iter().filter_map(|used| match used {
            Use::Edit(path) => Some(path.clone()),
            _ => None,
        });
        let edited: Vec<_> = edited.collect();
        self.tell(Activity::ToolStarted(uses));
        self.disk.around_edit(&edited);
        edited
    }

    pub fn tool_ended(&self, edited: &[FilePath]) {
        self.tell(Activity::ToolEnded);
        self.disk.around_edit(edited);
    }

    /// A file that the agent loads without a tool.
    pub fn read(&self, path: &Path) {
        if let Some(used) = self.disk.use_of(&Touch::Read(path.into()), "") {
            self.outbox.tell(Event::Used(self.request, used));
        }
    }

    pub fn spent(&self, usage: Usage) {
        self.outbox.tell(Event::Spent(self.request, usage));
    }

    pub fn show(&self, news: News) {
        self.outbox.send(Message::News(self.request, news));
    }

    pub fn end(&self, ended: Ended) {
        self.outbox.tell(Event::Ended(self.request, ended.into()));
    }

    /// A task that dies fails its call, where it would otherwise leave the run waiting.
    pub fn end_with(self, task: JoinHandle<Ended>) {
        tokio::spawn(async move { self.end(Ended::of(task.await.map_err(Into::into))) });
    }
}
