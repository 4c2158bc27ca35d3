//! Why a try failed and what to do about it: one classification for every back end.

mod codes;
mod reading;
mod wording;

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
#[error("{cause}: {message}")]
pub struct AgentError {
    pub cause: Cause,
    pub message: String,
    /// How long the provider asked to be left alone.
    pub retry_after: Option<Duration>,
    /// When a spent quota is renewed, if the provider said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// Nothing ran: the program is missing, or the back end cannot do what the call asks.
    #[strum(to_string = "could not start")]
    NotStarted,
    #[strum(to_string = "cancelled")]
    Cancelled,
    #[strum(to_string = "timed out")]
    TimedOut,
    #[strum(to_string = "stalled")]
    Stalled,
    /// The program exited with an error, or without an answer.
    #[strum(to_string = "agent program failed")]
    Program,
    #[strum(to_string = "rate limit")]
    RateLimit,
    /// A server error, or no connection.
    #[strum(to_string = "provider unavailable")]
    Unavailable,
    #[strum(to_string = "cut stream")]
    CutStream,
    #[strum(to_string = "quota exhausted")]
    Quota,
    #[strum(to_string = "bad credentials")]
    Credentials,
    #[strum(to_string = "untrusted certificate")]
    Certificate,
    /// The model, or the provider's filter, declined.
    #[strum(to_string = "refused")]
    Refused,
    /// The agent ended without a last message.
    #[strum(to_string = "no answer")]
    Empty,
    #[strum(to_string = "token limit")]
    TokenLimit,
    #[strum(to_string = "context overflow")]
    ContextOverflow,
    #[strum(to_string = "turn limit")]
    TurnLimit,
    /// Any other error from the provider.
    #[strum(to_string = "provider error")]
    Provider,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// The same try may well work after a wait.
    Retry {
        after: Option<Duration>,
        rate_limit: bool,
    },
    /// No call will work until a person acts.
    Pause,
    Fail,
}

impl AgentError {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), retry_after: None, resets_at: None }
    }

    pub fn not_started(message: impl Into<String>) -> Self {
        Self::new(Cause::NotStarted, message)
    }

    pub(super) fn token_limit() -> Self {
        Self::new(Cause::TokenLimit, "the answer was cut off at the model's limit on output")
    }

    pub fn class(&self) -> Class {
        match self.cause {
            Cause::RateLimit | Cause::Unavailable | Cause::CutStream => {
                Class::Retry { after: self.retry_after, rate_limit: self.cause == Cause::RateLimit }
            }
            Cause::Quota | Cause::Credentials | Cause::Certificate => Class::Pause,
            Cause::NotStarted
            | Cause::Cancelled
            | Cause::TimedOut
            | Cause::Stalled
            | Cause::Program
            | Cause::Refused
            | Cause::Empty
            | Cause::TokenLimit
            | Cause::ContextOverflow
            | Cause::TurnLimit
            | Cause::Provider => Class::Fail,
        }
    }
}

/// A program or a file that a try needs could not be had.
impl From<std::io::Error> for AgentError {
    fn from(error: std::io::Error) -> Self {
        Self::not_started(error.to_string())
    }
}

#[cfg(test)]
mod tests;
