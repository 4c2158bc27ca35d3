//! How an attempt ended, and what it used.

use serde::{Deserialize, Serialize};

use super::{Access, Failure};

#[derive(Debug, Clone, Default)]
pub struct Outcome {
    /// The whole answer, trimmed. After a failure, whatever had been said.
    pub text: String,
    pub failure: Option<Failure>,
    /// 0 for an answer, 143 if it was stopped, else the program's own failing code or 1.
    pub code: i32,
    /// The model that answered, as `provider/id` where that is known.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// What was asked for, with whatever the back end added.
    pub access: Access,
    pub activity: Activity,
    pub usage: Usage,
    /// For the run's log. A run is told each of them once.
    pub notes: Vec<String>,
}

impl Outcome {
    pub fn failed(failure: Failure) -> Self {
        Self { failure: Some(failure), code: 1, ..Self::default() }
    }

    /// Whether it was stopped from outside, by a cancel or a time limit.
    pub fn killed(&self) -> bool {
        self.timed_out() || self.cause() == Some(super::Cause::Cancelled)
    }

    pub fn timed_out(&self) -> bool {
        matches!(self.cause(), Some(super::Cause::TimedOut | super::Cause::Stalled))
    }

    pub fn cause(&self) -> Option<super::Cause> {
        self.failure.as_ref().map(|failure| failure.cause)
    }
}

/// What an agent did that may have changed files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    /// It used an editing tool.
    pub edited: bool,
    /// It used a shell, or a tool whose effects are not known.
    pub used_shell: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// Without the cached tokens.
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// In US dollars. `None` is unknown, which is not zero.
    pub cost: Option<f64>,
    pub turns: u64,
    pub tool_calls: u64,
    pub tool_errors: u64,
    pub auto_retries: u64,
    /// The most input of one turn, cached tokens included.
    pub peak_input: u64,
    /// The most tokens of one turn.
    pub peak_total: u64,
}

impl Usage {
    /// Every token paid for.
    pub fn tokens(&self) -> u64 {
        self.whole_input().saturating_add(self.output)
    }

    fn whole_input(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// These tokens, counted as one reply of the model.
    pub fn as_one_turn(self) -> Self {
        Self { turns: 1, peak_input: self.whole_input(), peak_total: self.tokens(), ..self }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.cost = [self.cost, more.cost].into_iter().flatten().reduce(|a, b| a + b);
        self.turns += more.turns;
        self.tool_calls += more.tool_calls;
        self.tool_errors += more.tool_errors;
        self.auto_retries += more.auto_retries;
        self.peak_input = self.peak_input.max(more.peak_input);
        self.peak_total = self.peak_total.max(more.peak_total);
    }
}
