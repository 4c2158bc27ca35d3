//! What an agent has used. Each reports it in a way of its own, and some not at all.

use serde_json::Value;

use crate::agents::prices::cost_of_turn;
use crate::agents::program::count;
use crate::agents::recorder::Recorder;
use crate::model::Usage;

/// What the usage at the end of a prompt covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UsageCovers {
    Prompt,
    Session,
}

pub struct Spending {
    totals: UsageCovers,
    /// What was reported exactly, as against guessed from the size of the context.
    exact: Usage,
    /// By the agent itself.
    cost: Option<f64>,
}

impl Spending {
    pub fn new(totals: UsageCovers) -> Self {
        Self { totals, exact: Usage::default(), cost: None }
    }

    /// The size of the context is about what a turn reads, and stands in until the totals come.
    pub fn context_changed(&mut self, update: &Value, recorder: &mut Recorder<'_>) {
        if update["cost"]["currency"] == "USD" {
            self.cost = update["cost"]["amount"].as_f64().filter(|cost| *cost > 0.0);
        }
        if self.exact.turns == 0 {
            recorder
                .spent(Usage { input: count(&update["used"]), ..Usage::default() }.as_one_turn());
        }
        if self.cost.is_some() {
            recorder.reply.usage.cost = self.cost;
            recorder.spent(Usage::default());
        }
    }

    /// Takes all of the session's turns so far, and counts those that are new.
    pub fn turns_read(&mut self, turns: &[Usage], recorder: &mut Recorder<'_>) {
        for turn in turns.iter().skip(self.exact.turns as usize) {
            self.turn_ended(*turn, recorder);
        }
    }

    pub fn turn_ended(&mut self, turn: Usage, recorder: &mut Recorder<'_>) {
        let turn = turn.as_one_turn();
        self.exact += turn;
        recorder.spent(turn);
    }

    pub fn prompt_ended(&mut self, tokens: &Value, recorder: &mut Recorder<'_>) {
        if !tokens.is_object() || self.exact.turns > 0 {
            return;
        }
        match self.totals {
            UsageCovers::Session => self.exact = usage(tokens),
            UsageCovers::Prompt => self.exact += usage(tokens),
        }
        let Usage { input, output, cache_read, cache_write, .. } = self.exact;
        let model = recorder.reply.model.as_deref().unwrap_or_default();
        let peak_input = recorder.reply.usage.peak_input;
        let cost = cost_of_turn(model, &Usage { cost: self.cost, peak_input, ..self.exact });
        let so_far = &mut recorder.reply.usage;
        *so_far = Usage {
            input,
            output,
            cache_read,
            cache_write,
            cost,
            turns: so_far.turns.max(1),
            ..*so_far
        };
        recorder.spent(Usage::default());
    }
}

/// Only the total tells whether the cached and reasoning tokens are inside the other counts.
pub fn usage(tokens: &Value) -> Usage {
    let [input, output, thought, cache_read, cache_write, total] =
        ["input", "output", "thought", "cachedRead", "cachedWrite", "total"]
            .map(|kind| count(&tokens[format!("{kind}Tokens")]));
    let cached = cache_read.saturating_add(cache_write);
    let beyond = total.saturating_sub(input).saturating_sub(output);
    let is_cache_apart = beyond != thought && beyond >= cached;
    Usage {
        input: if is_cache_apart { input } else { input.saturating_sub(cached) },
        output: output.saturating_add(beyond - if is_cache_apart { cached } else { 0 }),
        cache_read,
        cache_write,
        ..Usage::default()
    }
}
