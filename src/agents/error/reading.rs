//! Reads a provider's error: by its codes first, then by its status, and last by its words.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::wording::Wording;
use super::{AgentError, Cause, codes};

/// An error's body may be a whole web page.
const LONGEST_MESSAGE: usize = 2000;

impl AgentError {
    /// `message` is the error's body, or an agent program's words, which often quote the body.
    pub fn of_provider(status: Option<u16>, message: &str) -> Self {
        Self::of_code("", status, message)
    }

    /// As `of_provider`, where an agent program also gives a code of its own.
    pub fn of_code(code: &str, status: Option<u16>, message: &str) -> Self {
        Self::of_codes(&[code], status, message)
    }

    /// The codes go from the most exact to the least.
    pub fn of_codes(own_codes: &[&str], status: Option<u16>, message: &str) -> Self {
        let message = message.trim();
        let (error, wording) = (error_in(message), Wording::new(message));
        // In mid-stream the status was 200, so gateways give the real one as the code.
        let numeric_code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let status = status.or(numeric_code.filter(|code| (400..600).contains(code)));
        let status = status.or_else(|| wording.status());
        let by_code = codes_of(&error)
            .chain(own_codes.iter().copied())
            .find_map(|code| codes::ERRORS.iter().find_map(|table| codes::look_up(table, code)));
        let by_stop = || codes::look_up(codes::STOPS, wording.stop_reason()?);
        let cause = match by_code.or_else(by_stop) {
            Some(Cause::RateLimit) => wording.kind_of_limit(),
            // Gateways put their catch-all type on refusals too, and programs on certificates.
            Some(Cause::Unavailable) => match wording.cause(status) {
                Cause::Provider if status.is_none() => Cause::Unavailable,
                cause => cause,
            },
            Some(cause) => cause,
            None => wording.cause(status),
        };
        let shown = &message[..message.floor_char_boundary(LONGEST_MESSAGE)];
        Self { resets_at: timestamp(&error["resets_at"]), ..Self::new(cause, shown) }
            .with_wait(wording.wait())
    }

    /// Why a reply that stopped for this reason is no answer, in any maker's terms.
    pub fn of_stop(reason: &str) -> Option<Self> {
        if codes::WHOLE.iter().any(|whole| whole.eq_ignore_ascii_case(reason)) {
            return None;
        }
        Some(match codes::look_up(codes::STOPS, reason).unwrap_or(Cause::Provider) {
            Cause::TokenLimit => Self::token_limit(),
            cause => Self::new(cause, format!("the reply ended as {reason:?}")),
        })
    }

    /// Adds the wait that the provider asked for, if it did.
    pub fn with_wait(mut self, wait: Option<Duration>) -> Self {
        self.retry_after = wait.or(self.retry_after);
        // Google asks for a wait of seconds even when the quota is a day's, or nothing.
        let renewal = wait.filter(|wait| wait.as_secs() > 60);
        self.resets_at = self.resets_at.or_else(|| Timestamp::now().checked_add(renewal?).ok());
        self
    }

    /// Adds the `rate_limit_info` of Claude Code's latest `rate_limit_event`. It says `rejected` of
    /// a passing throttle too, but then names no time.
    pub fn with_claude_limit(self, info: &Value) -> Self {
        let is_limit = matches!(self.cause, Cause::RateLimit | Cause::Quota);
        match timestamp(&info["resetsAt"]) {
            Some(time) if is_limit && info["status"] == "rejected" => {
                Self { cause: Cause::Quota, resets_at: Some(time), ..self }
            }
            _ => self,
        }
    }
}

/// The error object in the first JSON of `message`, or null.
fn error_in(message: &str) -> Value {
    let json = message.find('{').map_or("", |start| &message[start..]);
    let mut values = serde_json::Deserializer::from_str(json).into_iter::<Value>();
    let mut body = values.next().and_then(Result::ok).unwrap_or_default();
    if body["error"].is_object() { body["error"].take() } else { body }
}

/// From the most exact to the least.
fn codes_of(error: &Value) -> impl Iterator<Item = &str> {
    let reasons = error["details"].as_array().into_iter().flatten().map(|it| &it["reason"]);
    let general = ["code", "type", "status"].map(|field| &error[field]);
    let exact = [&error["details"]["error_code"], &error["metadata"]["error_type"]];
    reasons.chain(exact).chain(general).filter_map(Value::as_str)
}

fn timestamp(seconds: &Value) -> Option<Timestamp> {
    Timestamp::from_second(seconds.as_i64()?).ok()
}
