//! How a job tells its run what it does.

use std::path::PathBuf;
use std::sync::Arc;

use moonflow_vm::RequestId;
use tokio::task::JoinHandle;

use crate::engine::protocol::{Activity, Ended, Event, Replaced, Use};
use crate::model::files::{FilePath, Look, Place};
use crate::model::touch::Touch;
use crate::model::{CallId, Usage};
use crate::project::now_ms;
use crate::runtime::disk::Disk;
use crate::runtime::driver::{Message, Outbox};
use crate::runtime::trace::Step;
use crate::runtime::worktrees::Workplaces;

/// What an agent at work shows to people. The engine has no use for it.
pub enum News {
    Text(String),
    Tool(Option<String>),
    Note(String),
    Step(Step),
}

#[derive(Clone)]
pub struct Reporter {
    pub request: RequestId,
    pub call: CallId,
    pub replaced: Replaced,
    pub outbox: Outbox,
    pub disk: Arc<Disk>,
    pub worktrees: Workplaces,
}

impl Reporter {
    pub fn tell(&self, activity: Activity) {
        self.disk.heard.add(self.call, &activity);
        self.outbox.tell(Event::Activity { request: self.request, activity, at_ms: now_ms() });
    }

    /// A try has begun. An agent that may write gives its prompt.
    pub fn started(&self, may_write: Option<&str>) {
        let beyond = may_write.filter(|it| !self.worktrees.stays_inside(&self.disk.known, it));
        self.tell(Activity::Started { may_write: beyond.map(str::to_owned) });
        for worktree in self.worktrees.paths() {
            match may_write {
                // As if by one tool that lasts the whole try, whatever it reports of its tools.
                Some(_) => self.tell(Activity::ToolStarted(vec![Use::Edit(worktree)])),
                None => self
                    .outbox
                    .tell(Event::Used(self.request, vec![Use::Look(Look::File(worktree))])),
            }
        }
    }

    /// `words` are a command's, or whatever else says what the tool was given. Gives the files that
    /// it edits.
    pub fn tool_started(&self, touches: &[Touch], words: &str) -> Vec<FilePath> {
        let uses: Vec<Use> =
            touches.iter().flat_map(|it| self.worktrees.uses(&self.disk, it, words)).collect();
        let edited = uses.iter().filter_map(|used| match used {
            Use::Edit(path) if !matches!(path.place(), Place::Worktree(_)) => Some(path.clone()),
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

    /// Files that the agent loads without a tool.
    pub fn read(&self, paths: &[PathBuf]) {
        let uses = |path: &PathBuf| self.worktrees.uses(&self.disk, &Touch::Read(path.clone()), "");
        self.outbox.tell(Event::Used(self.request, paths.iter().flat_map(uses).collect()));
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
