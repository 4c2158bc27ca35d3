//! Turns what an agent does into live progress, stream logs and an outcome.

use std::collections::BTreeMap;

use serde_json::Value;

use super::streams::Log;
use super::{Attempt, Cause, Failure, Observer, Outcome, Progress};
use crate::model::Usage;
use crate::model::tools::Reach;
use crate::process::Secrets;
use crate::project::agent_settings::Price;

pub struct Recorder<'a> {
    pub outcome: Outcome,
    pub stdout: Log<'a>,
    pub stderr: Log<'a>,
    observer: Observer<'a>,
    secrets: &'a Secrets,
    prices: &'a BTreeMap<String, Price>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        attempt: &'a Attempt,
        observer: Observer<'a>,
        secrets: &'a Secrets,
        prices: &'a BTreeMap<String, Price>,
    ) -> Self {
        let logs = attempt.logs.as_ref();
        Self {
            outcome: Outcome { access: attempt.access.clone(), ..Outcome::default() },
            stdout: Log::new(logs.map(|logs| logs.stdout.as_path()), secrets),
            stderr: Log::new(logs.map(|logs| logs.stderr.as_path()), secrets),
            observer,
            secrets,
            prices,
        }
    }

    pub fn masked<'b>(&self, bytes: &'b [u8]) -> std::borrow::Cow<'b, [u8]> {
        self.secrets.mask_bytes(bytes)
    }

    pub fn streamed(&self, text: &str) {
        (self.observer)(Progress::Text(text));
    }

    /// A whole message. The last that is not blank is the answer.
    pub fn said(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.outcome.text = text.trim().into();
        }
    }

    pub fn tool_started(&mut self, name: &str, arguments: &Value) {
        self.outcome.usage.tool_calls += 1;
        match Reach::of(name) {
            Reach::Looks => {}
            Reach::Edits => self.outcome.activity.edited = true,
            Reach::Anything => self.outcome.activity.used_shell = true,
        }
        let telling = ["command", "pattern", "path", "file_path", "query", "url"];
        let detail = telling.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default();
        (self.observer)(Progress::ToolStarted { name, detail });
    }

    pub fn tool_ended(&mut self, failed: bool) {
        self.outcome.usage.tool_errors += u64::from(failed);
        (self.observer)(Progress::ToolEnded);
    }

    pub fn spent(&mut self, usage: Usage) {
        self.outcome.usage += usage;
        // A configured price wins over the agent's own estimate.
        if let Some(price) = self.outcome.model.as_ref().and_then(|model| self.prices.get(model)) {
            self.outcome.usage.cost = Some(price.of(&self.outcome.usage));
        }
        (self.observer)(Progress::Usage(&self.outcome.usage));
    }

    pub fn retrying(&mut self, failure: &Failure) {
        self.outcome.usage.auto_retries += 1;
        let rate_limit = failure.cause == Cause::RateLimit;
        (self.observer)(Progress::Retrying { message: &failure.message, rate_limit });
    }

    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.outcome.notes.contains(&note) {
            self.outcome.notes.push(note);
        }
    }

    pub fn finish(self, result: Result<(), Failure>) -> Outcome {
        let mut outcome = self.outcome;
        outcome.notes.extend([self.stdout.close(), self.stderr.close()].into_iter().flatten());
        outcome.failure = result.err().map(|failure| Failure {
            message: self.secrets.mask(&failure.message).into(),
            ..failure
        });
        if outcome.killed() {
            outcome.code = crate::process::SIGNALLED;
        } else if outcome.failure.is_some() && outcome.code == 0 {
            outcome.code = 1;
        }
        outcome
    }
}
