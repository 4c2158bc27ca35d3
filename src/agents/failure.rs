//! Why an attempt failed and what to do about it: one classification for every back end.

use std::sync::LazyLock;
use std::time::Duration;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
#[error("{cause}: {message}")]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    /// How long the provider asked to be left alone.
    pub retry_after: Option<Duration>,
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
    /// The same attempt may well work after a wait.
    Retry {
        after: Option<Duration>,
        rate_limit: bool,
    },
    /// No call will work until a person acts.
    Pause,
    Fail,
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), retry_after: None }
    }

    pub fn not_started(message: impl Into<String>) -> Self {
        Self::new(Cause::NotStarted, message)
    }

    pub(super) fn token_limit() -> Self {
        Self::new(Cause::TokenLimit, "the answer was cut off at the model's limit on output")
    }

    /// Reads a provider's error. Agent programs mostly pass on only its words.
    pub fn of_provider(status: Option<u16>, message: &str) -> Self {
        let message = message.trim();
        let cause = classify(status.or_else(|| status_in(message)), message);
        Self { cause, message: message.into(), retry_after: wait_in(message) }
    }

    pub fn class(&self) -> Class {
        match self.cause {
            Cause::RateLimit | Cause::Unavailable | Cause::CutStream => {
                Class::Retry { after: self.retry_after, rate_limit: self.cause == Cause::RateLimit }
            }
            Cause::Quota | Cause::Credentials => Class::Pause,
            Cause::NotStarted
            | Cause::Cancelled
            | Cause::TimedOut
            | Cause::Stalled
            | Cause::Program
            | Cause::TokenLimit
            | Cause::ContextOverflow
            | Cause::TurnLimit
            | Cause::Provider => Class::Fail,
        }
    }
}

/// A program or a file that an attempt needs could not be had.
impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::not_started(error.to_string())
    }
}

// Phrases are separated by `|` and matched in lower case.
const QUOTA: &str = "insufficient_quota|exceeded your current quota|quota exceeded|quota exhausted|\
    credit balance|insufficient credits|insufficient balance|out of credits|usage limit|\
    usage_limit|hit your limit|billing_error|billing_hard_limit|out of extra usage";
/// Google words a limit on the minute just as it does a spent quota.
const BRIEF_LIMIT: &str = "per minute|perminute|per min ";
const CREDENTIALS: &str = "invalid api key|invalid_api_key|incorrect api key|invalid x-api-key|\
    api key not valid|no api key|authentication_error|authentication_failed|unauthorized|\
    not logged in|/login|token has expired|token expired";
const OVERFLOW: &str = "context_length_exceeded|context length|context window|context size|\
    prompt is too long|input is too long|exceeds the maximum number of tokens|request_too_large|\
    input_too_large";
const OUTPUT_LIMIT: &str = "reason: max_output_tokens|output token maximum";
const RATE_LIMIT: &str = "rate limit|rate_limit|too many requests|resource_exhausted|throttl";
const CUT: &str = "stream ended|stream closed|stream disconnected|terminated|socket hang up|\
    other side closed|premature close|unexpected eof|stream_truncated";
const UNAVAILABLE: &str = "overloaded|high demand|server error|server_error|unavailable|\
    bad gateway|connection error|connection refused|connection reset|econnre|enotfound|\
    fetch failed|unable to connect|error sending request|network error|timed out";

fn classify(status: Option<u16>, message: &str) -> Cause {
    let message = message.to_lowercase();
    let says = |phrases: &str| phrases.split('|').any(|phrase| message.contains(phrase));
    match status {
        _ if says(QUOTA) && says(BRIEF_LIMIT) => Cause::RateLimit,
        _ if says(QUOTA) => Cause::Quota,
        Some(402) => Cause::Quota,
        Some(429) => Cause::RateLimit,
        Some(401) => Cause::Credentials,
        _ if says(OVERFLOW) => Cause::ContextOverflow,
        Some(413) => Cause::ContextOverflow,
        Some(408 | 500..=599) => Cause::Unavailable,
        _ if says(CREDENTIALS) => Cause::Credentials,
        Some(400..=499) => Cause::Provider,
        _ if says(OUTPUT_LIMIT) => Cause::TokenLimit,
        _ if says(RATE_LIMIT) => Cause::RateLimit,
        _ if says(CUT) => Cause::CutStream,
        _ if says(UNAVAILABLE) => Cause::Unavailable,
        _ => Cause::Provider,
    }
}

fn pattern(source: &str) -> Option<Regex> {
    RegexBuilder::new(source).case_insensitive(true).build().ok()
}

fn status_in(message: &str) -> Option<u16> {
    static STATUS: LazyLock<Option<Regex>> =
        LazyLock::new(|| pattern(r"(?:^|status:? |error:? \(?|http )([45][0-9]{2})(?:[^0-9]|$)"));
    STATUS.as_ref()?.captures(message)?[1].parse().ok()
}

fn wait_in(message: &str) -> Option<Duration> {
    static WAIT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        pattern(r"(?:try again in|retry in|retry.after:?) ([0-9.]+) ?(ms|s|m|h)?")
    });
    let found = WAIT.as_ref()?.captures(message)?;
    let unit = match found.get(2).map(|unit| unit.as_str()) {
        Some("ms") => 0.001,
        Some("m") => 60.0,
        Some("h") => 3600.0,
        _ => 1.0,
    };
    Duration::try_from_secs_f64(found[1].parse::<f64>().ok()? * unit).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn provider_errors_are_told_apart_by_their_words() {
        let cases = [
            (r#"429: {"message":"Rate limit reached"}"#, Cause::RateLimit),
            ("429 You exceeded your current quota, check your plan", Cause::Quota),
            ("429 Quota exceeded for metric: requests per minute", Cause::RateLimit),
            ("400 Your credit balance is too low", Cause::Quota),
            ("exceeded retry limit, last status: 429 Too Many Requests", Cause::RateLimit),
            ("API Error: 529 Overloaded", Cause::Unavailable),
            ("401 nope", Cause::Credentials),
            ("Not logged in · Please run /login", Cause::Credentials),
            ("400 prompt is too long: 250000 tokens > 200000", Cause::ContextOverflow),
            ("400 the field `timed out` is unknown", Cause::Provider),
            ("403 this model is not offered in your region", Cause::Provider),
            ("Stream ended without finish_reason", Cause::CutStream),
            ("Connection error.", Cause::Unavailable),
            ("4290 widgets", Cause::Provider),
        ];
        for (message, cause) in cases {
            assert_eq!(Failure::of_provider(None, message).cause, cause, "{message}");
        }
    }

    #[test]
    fn a_wait_is_read_from_the_message() {
        let wait = |message| Failure::of_provider(Some(429), message).retry_after;
        assert_eq!(wait("Please try again in 1.5s."), Some(Duration::from_millis(1500)));
        assert_eq!(wait("try again in 250ms"), Some(Duration::from_millis(250)));
        assert_eq!(wait("Retry-After: 3"), Some(Duration::from_secs(3)));
        assert_eq!(wait("try again later"), None);
    }
}
