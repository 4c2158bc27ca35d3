//! The four protocols: how each is asked, and how its stream of events is read.

mod anthropic;
mod chat;
mod extras;
mod gemini;
mod responses;

use std::borrow::Cow;

use serde_json::Value;

pub use self::extras::Extras;
use super::history::{Message, ToolCall, ToolResult, Turn};
use super::providers::Target;
use crate::agents::{AgentError, Cause};
use crate::model::Usage;
use crate::project::agent_settings::Protocol;

/// Protocols refuse a blank message, and some chat templates two in a row from the user.
const BLANK: &str = "(nothing)";

pub struct Question<'a> {
    pub target: &'a Target,
    pub extras: &'a Extras,
    pub system: &'a str,
    pub tools: &'a [Tool],
    pub messages: &'a [Message],
    /// How the first message begins in other calls too.
    pub shared_prefix: &'a str,
}

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: Value,
}

pub struct HttpRequest {
    /// From the endpoint's address.
    pub path: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

/// One request in a protocol, and what has been read of its reply.
pub trait Exchange: Send {
    fn request(&self, question: &Question<'_>) -> HttpRequest;

    /// Gives any text that the event adds.
    fn event<'e>(&mut self, event: &'e Value) -> Result<&'e str, AgentError>;

    /// Also of a reply that broke off, which is paid for all the same.
    fn usage(&self) -> Usage;

    /// The turn as far as it got, and why it is no use, if it is not.
    fn finish(&mut self) -> (Turn, Option<AgentError>);
}

pub fn exchange(protocol: Protocol) -> Box<dyn Exchange> {
    match protocol {
        Protocol::OpenAi => Box::new(chat::Chat::default()),
        Protocol::Responses => Box::new(responses::Responses::default()),
        Protocol::Anthropic => Box::new(anthropic::Anthropic::default()),
        Protocol::Gemini => Box::new(gemini::Gemini::default()),
    }
}

/// One side's part in the conversation.
enum Part<'a> {
    User(Cow<'a, str>),
    /// A turn that is only its text.
    Plain(&'a str),
    Native(&'a [Value]),
    Results(Vec<&'a ToolResult>),
}

impl<'a> Question<'a> {
    fn parts(&self) -> Vec<Part<'a>> {
        let mut parts = Vec::new();
        for message in self.messages {
            match (message, parts.last_mut()) {
                (Message::Model(turn), _) if turn.native.is_empty() => {
                    parts.push(Part::Plain(if is_blank(&turn.text) { BLANK } else { &turn.text }));
                }
                (Message::Model(turn), _) => parts.push(Part::Native(&turn.native)),
                (Message::Result(result), Some(Part::Results(results))) => results.push(result),
                (Message::Result(result), _) => parts.push(Part::Results(vec![result])),
                (words, Some(Part::User(text))) => {
                    *text.to_mut() += &format!("\n\n{}", words.as_text())
                }
                (words, _) => parts.push(Part::User(words.as_text())),
            }
        }
        parts
    }

    /// The header that holds the key, if there is one.
    fn key_header(&self, name: &'static str, prefix: &str) -> Vec<(&'static str, String)> {
        Vec::from_iter(
            self.target.endpoint.key.as_ref().map(|key| (name, format!("{prefix}{key}"))),
        )
    }
}

impl ToolCall {
    fn parse(id: &str, name: &str, arguments: &str) -> Self {
        let json = if is_blank(arguments) { "{}" } else { arguments };
        let arguments =
            serde_json::from_str(json).ok().filter(Value::is_object).unwrap_or(json.into());
        Self { id: id.into(), name: name.into(), arguments }
    }

    /// Servers refuse a conversation in which the model's arguments are broken.
    fn arguments_to_replay(&self) -> Value {
        self.arguments.as_object().cloned().unwrap_or_default().into()
    }
}

/// Why a reply that stopped for this reason is no use. One with no reason was cut.
fn judge(reason: &str, turn: &Turn) -> Option<AgentError> {
    if matches!(reason, "tool_calls" | "tool_use") && turn.calls.is_empty() {
        return Some(AgentError::new(
            Cause::CutStream,
            "the reply lacks the tool call that it ends for",
        ));
    }
    match reason {
        "" => Some(AgentError::new(
            Cause::CutStream,
            "the provider's stream ended before its reply did",
        )),
        reason => AgentError::of_stop(reason),
    }
}

fn refusal(words: &str) -> Option<AgentError> {
    (!is_blank(words)).then(|| AgentError::new(Cause::Refused, words.trim()))
}

fn failure_in(event: &Value) -> AgentError {
    AgentError::of_provider(None, &event.to_string())
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// Adds a streamed piece to a string.
fn append(to: &mut Value, piece: &str) {
    match to {
        Value::String(text) => *text += piece,
        _ => *to = piece.into(),
    }
}

/// For the protocols that count cached tokens inside the input.
fn usage_of(whole_input: u64, cache_read: u64, cache_write: u64, output: u64) -> Usage {
    let input = whole_input.saturating_sub(cache_read).saturating_sub(cache_write);
    Usage { input, output, cache_read, cache_write, ..Usage::default() }
}
