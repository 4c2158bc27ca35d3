//! The messages that pass between moonflow and its host while a request is served.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Question, QuestionKind};
use crate::project::terminal::safe;
use crate::store::heartbeats::About;

/// To the host. One with an `id` is answered by an [`Event::Reply`]. `protocol.ts` mirrors this.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Message {
    /// A command's result, which stays on the screen.
    Show {
        text: String,
        markdown: bool,
    },
    Notify {
        level: Level,
        text: String,
    },
    /// Of a run that is being waited for: a headline, then its latest logs.
    Progress {
        lines: Vec<String>,
    },
    /// The reply is the answer, or null.
    Ask {
        id: u64,
        question: Question,
    },
    /// Withdraws an `Ask`.
    Close {
        id: u64,
    },
    /// The reply is the new text, or null.
    Edit {
        id: u64,
        title: String,
        text: String,
    },
    Status {
        line: String,
        widget: Vec<String>,
    },
    /// A run has ended. `text` is Markdown for the person. If the model started the run, `prompt`
    /// wakes it and gives it `result`. The reply says that it was delivered.
    Notice {
        id: u64,
        level: Level,
        text: String,
        prompt: Option<String>,
        result: Option<String>,
    },
    /// The last message of a request, and its result.
    Done {
        value: Value,
    },
    Failed {
        text: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Warning,
    Error,
}

/// From the host.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Event {
    Reply {
        id: u64,
        #[serde(default)]
        value: Value,
    },
    About {
        about: About,
    },
    /// The extension is being reloaded: stop, and leave the runs to its next instance.
    Release,
    /// The request was cancelled, or the host is no more.
    #[serde(skip)]
    Gone,
}

pub struct Link {
    outbox: Box<dyn Fn(Message) + Send>,
    inbox: Receiver<Event>,
    last_id: Cell<u64>,
}

impl Link {
    /// Dropping the sender of `inbox` cancels the request.
    pub fn new(outbox: impl Fn(Message) + Send + 'static, inbox: Receiver<Event>) -> Self {
        Self { outbox: Box::new(outbox), inbox, last_id: Cell::new(0) }
    }

    pub fn send(&self, message: Message) {
        (self.outbox)(message);
    }

    pub fn show(&self, text: &str, markdown: bool) {
        self.send(Message::Show { text: safe(text.trim_end()).into_owned(), markdown });
    }

    pub fn notify(&self, level: Level, text: &str) {
        self.send(Message::Notify { level, text: safe(text.trim_end()).into_owned() });
    }

    /// Sends a message that will be replied to, and returns its id.
    pub fn post(&self, message: impl FnOnce(u64) -> Message) -> u64 {
        let id = self.last_id.get() + 1;
        self.last_id.set(id);
        self.send(message(id));
        id
    }

    /// The next event, if one comes in time.
    pub fn wait(&self, patience: Duration) -> Option<Event> {
        match self.inbox.recv_timeout(patience) {
            Ok(event) => Some(event),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Event::Gone),
        }
    }

    /// Sends a message and waits for its reply.
    pub fn request(&self, message: impl FnOnce(u64) -> Message) -> Result<Value> {
        let asked = self.post(message);
        for event in &self.inbox {
            if let Event::Reply { id, value } = event
                && id == asked
            {
                return Ok(value);
            }
        }
        bail!("cancelled")
    }

    pub fn confirm(&self, text: &str) -> Result<bool> {
        let (text, kind) = (safe(text).into_owned(), QuestionKind::Confirm);
        let question = Question { text, kind, ..Question::default() };
        Ok(self.request(|id| Message::Ask { id, question })? == true)
    }

    pub fn choose(&self, text: &str, choices: &[&str]) -> Result<Option<String>> {
        let choices = choices.iter().map(|choice| (*choice).to_owned()).collect();
        let kind = QuestionKind::Select;
        let question = Question { text: text.to_owned(), kind, choices, ..Question::default() };
        Ok(self.request(|id| Message::Ask { id, question })?.as_str().map(str::to_owned))
    }
}
