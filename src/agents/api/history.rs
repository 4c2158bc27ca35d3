//! A conversation's messages, in no protocol's terms, and the file that keeps them.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agents::recorder::Recorder;
use crate::project::{is_missing, private};

const FILE: &str = "messages.jsonl";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    User(String),
    Model(Turn),
    Result(ToolResult),
    /// Stands for all that came before it.
    Summary {
        task: String,
        progress: String,
    },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Turn {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// The reply as its protocol wants it back, with reasoning and signatures. With none, the turn
    /// is only its text.
    pub native: Vec<Value>,
    /// Names the model, instructions and tools, with which alone a signature is valid.
    pub setup: String,
    /// The size of the conversation up to its end, in tokens.
    pub tokens: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ToolCall {
    /// Empty where the protocol needs none.
    pub id: String,
    pub name: String,
    /// The model's own text, if that was not a JSON object.
    pub arguments: Value,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ToolResult {
    pub call: ToolCall,
    pub output: String,
    pub failed: bool,
}

/// A line of the file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Entry<'a> {
    Message(Cow<'a, Message>),
    /// The next tool is about to run.
    ToolStarted,
}

impl Message {
    /// What it says, for a model that is not given it in the protocol's own form.
    pub fn as_text(&self) -> Cow<'_, str> {
        match self {
            Self::User(text) | Self::Model(Turn { text, .. }) => text.into(),
            Self::Result(ToolResult { call, output, .. }) => {
                format!("You called {} with {}, which gave:\n{output}", call.name, call.arguments)
                    .into()
            }
            Self::Summary { task, progress } => format!("{task}\n\n{progress}").into(),
        }
    }
}

#[derive(Default)]
pub struct History {
    messages: Vec<Message>,
    file: Option<PathBuf>,
    /// How many of the messages the file has.
    saved: usize,
    /// Whether a tool was running when the last try ended.
    pub tool_was_cut_off: bool,
}

impl History {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let path = folder.join(FILE);
        let bytes = match fs::read(&path) {
            Err(error) if is_missing(&error) => Vec::new(),
            read => read?,
        };
        // A crash may have left half a line.
        let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        if whole < bytes.len() {
            File::options().write(true).open(&path)?.set_len(whole as u64)?;
        }
        let mut history = Self::default();
        for entry in serde_json::Deserializer::from_slice(&bytes[..whole]).into_iter() {
            let entry = entry.map_err(|error| {
                io::Error::other(format!("{} is damaged: {error}", path.display()))
            })?;
            history.tool_was_cut_off = matches!(entry, Entry::ToolStarted);
            if let Entry::Message(message) = entry {
                history.push(message.into_owned());
            }
        }
        history.saved = history.messages.len();
        Ok(Self { file: Some(path), ..history })
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn push(&mut self, message: Message) {
        if let Message::Summary { .. } = message {
            (self.messages, self.saved) = (Vec::new(), 0);
        }
        self.messages.push(message);
    }

    /// The calls of the last turn that have no result yet.
    pub fn waiting_calls(&self) -> Vec<ToolCall> {
        let answered =
            self.messages.iter().rev().take_while(|it| matches!(it, Message::Result(_))).count();
        match self.messages.iter().rev().nth(answered) {
            Some(Message::Model(turn)) => turn.calls.iter().skip(answered).cloned().collect(),
            _ => Vec::new(),
        }
    }

    /// Makes turns that had another setup fit to be sent with this one.
    pub fn adapt_to(&mut self, setup: &str) {
        let is_foreign = |it: &Message| matches!(it, Message::Model(turn) if turn.setup != setup);
        if let Some(last) = self.messages.iter().rposition(is_foreign) {
            self.retell_through(last);
        }
    }

    /// Leaves out all that is in a protocol's own form. Says whether there was any.
    pub fn retell(&mut self) -> bool {
        let is_native =
            |it: &Message| matches!(it, Message::Model(turn) if !turn.native.is_empty());
        self.messages.iter().rposition(is_native).map(|last| self.retell_through(last)).is_some()
    }

    /// Turns the messages up to the turn at `last`, and its results, into plain text.
    fn retell_through(&mut self, last: usize) {
        let results =
            self.messages[last + 1..].iter().take_while(|it| matches!(it, Message::Result(_)));
        let end = last + 1 + results.count();
        for message in &mut self.messages[..end] {
            match message {
                Message::Model(turn) => (turn.native, turn.calls) = Default::default(),
                Message::Result(_) => *message = Message::User(message.as_text().into()),
                Message::User(_) | Message::Summary { .. } => {}
            }
        }
    }

    pub fn save(&mut self, recorder: &mut Recorder<'_>) {
        let unsaved =
            self.messages[self.saved..].iter().map(|it| Entry::Message(Cow::Borrowed(it)));
        self.write(unsaved, recorder);
        self.saved = self.messages.len();
    }

    pub fn note_tool_start(&self, recorder: &mut Recorder<'_>) {
        self.write([Entry::ToolStarted], recorder);
    }

    /// A full disk is no reason to lose the turn that was just paid for.
    fn write<'a>(&self, entries: impl IntoIterator<Item = Entry<'a>>, recorder: &mut Recorder<'_>) {
        let Some(path) = &self.file else { return };
        let append = || {
            let mut lines = Vec::new();
            for entry in entries {
                let mut json = serde_json::to_value(entry)?;
                mask(&mut json, recorder);
                serde_json::to_writer(&mut lines, &json)?;
                lines.push(b'\n');
            }
            private::append(path)?.write_all(&lines)
        };
        if let Err(error) = append() {
            recorder.note(format!("a session cannot be kept: {error}"));
        }
    }
}

fn mask(json: &mut Value, recorder: &Recorder<'_>) {
    match json {
        Value::String(text) => {
            if let Cow::Owned(masked) = recorder.masked(text.as_bytes()) {
                *text = String::from_utf8_lossy(&masked).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, recorder)),
        Value::Object(members) => members.values_mut().for_each(|value| mask(value, recorder)),
        _ => {}
    }
}
