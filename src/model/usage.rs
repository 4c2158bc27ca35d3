//! What an agent used.

use serde::{Deserialize, Serialize};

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

    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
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
