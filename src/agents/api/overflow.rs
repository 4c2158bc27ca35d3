//! Tells that a context is full where the server does not say so.

use super::history::Message;
use crate::agents::{AgentError, Cause};
use crate::model::Usage;

const BYTES_IN_A_TOKEN: usize = 4;
/// No context is smaller than twice this, so a lower count of input means something else.
const FEWEST_WHEN_FULL: u64 = 1024;
/// No model's own limit on output is lower.
const LEAST_OUTPUT_LIMIT: u64 = 4096;

/// Local servers report a reply that runs into the end of the context as one that is too long.
pub fn left_no_room(usage: &Usage) -> Option<AgentError> {
    let read = usage.as_one_turn().peak_input;
    let message = format!("{read} tokens of input left room for only {} of answer", usage.output);
    let is_full = read >= FEWEST_WHEN_FULL && usage.output < LEAST_OUTPUT_LIMIT.min(read / 2);
    is_full.then(|| AgentError::new(Cause::ContextOverflow, message))
}

/// Ollama drops what does not fit its context without a word. Only its count of tokens shows it.
pub fn cut_by_ollama(system: &str, messages: &[Message], usage: &Usage) -> Option<AgentError> {
    let read = usage.as_one_turn().peak_input;
    let (mut fewest, mut likely) = (0, 0);
    for text in messages.iter().map(Message::as_text).chain([system.into()]) {
        // Hardly any text has fewer tokens than this.
        fewest += text.split_whitespace().map(|word| word.len().div_ceil(8) as u64).sum::<u64>();
        likely += (text.len() / BYTES_IN_A_TOKEN) as u64;
    }
    let is_a_context_size = read.is_power_of_two() || read.saturating_add(1).is_power_of_two();
    let is_cut = read >= FEWEST_WHEN_FULL && (read < fewest || is_a_context_size && read < likely);
    let message = format!(
        "Ollama read only {read} tokens of about {}: start it with a larger OLLAMA_CONTEXT_LENGTH",
        likely.max(fewest)
    );
    is_cut.then(|| AgentError::new(Cause::ContextOverflow, message))
}

/// Stands in for the count of a server that gives none, so that limits still hold.
pub fn likely_usage(system: &str, messages: &[Message], reply: &Message) -> Usage {
    let tokens = |text: &str| text.len().div_ceil(BYTES_IN_A_TOKEN) as u64;
    let said: u64 = messages.iter().map(|message| tokens(&message.as_text())).sum();
    Usage { input: tokens(system) + said, output: tokens(&reply.as_text()), ..Usage::default() }
}

/// Whether under an eighth of a context of this size is left.
pub fn is_nearly_full(context_size: u64, messages: &[Message]) -> bool {
    tokens_in(messages) > context_size - context_size / 8
}

/// The provider's last count, and an estimate for what has been added since.
fn tokens_in(messages: &[Message]) -> u64 {
    let mut added = 0;
    for message in messages.iter().rev() {
        match message {
            Message::Model(turn) if turn.tokens > 0 => return turn.tokens.saturating_add(added),
            _ => added += (message.as_text().len() / BYTES_IN_A_TOKEN) as u64,
        }
    }
    added
}
