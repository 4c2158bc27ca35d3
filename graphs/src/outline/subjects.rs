//! The part of a prompt that tells it from the others.

use super::{Item, Kind, descend, for_each_mut};
use crate::words::{excerpt, head};

pub const SUBJECT_COLUMNS: usize = 160;
/// A shared start of this many bytes would fill an excerpt.
const LONG_PREAMBLE: usize = 60;

/// The first paragraph of a text, or more if that says little. Whole sentences, if it is too long.
pub fn opening(text: &str) -> String {
    let text = head(text, 8 * SUBJECT_COLUMNS);
    let says_enough = |(at, _): (usize, _)| (at > 30).then_some(at);
    let end = text.match_indices("\n\n").find_map(says_enough);
    let mut opening = excerpt(&text[..end.unwrap_or(text.len())], SUBJECT_COLUMNS);
    if opening.ends_with('…')
        && let Some(stop) = opening.rmatch_indices(". ").find_map(says_enough)
    {
        opening.replace_range(stop + 2.., "…");
    }
    opening
}

/// Starts each agent's excerpt after the preamble that its prompt shares with another's.
pub fn skip_preambles(items: &mut [Item]) {
    let agents = descend(items).filter_map(|item| item.effect()?.agent.as_ref());
    let mut prompts: Vec<_> = agents.map(|agent| agent.prompt.clone()).collect();
    prompts.sort();
    prompts.dedup();
    for_each_mut(items, |item| {
        let Kind::Effect(effect) = &mut item.kind else { return };
        let Some(prompt) = effect.agent.as_ref().map(|agent| &agent.prompt) else { return };
        // A retry often adds to the first prompt, and is not what tells that from the others.
        let at = prompts.partition_point(|other| other < prompt);
        let differs = |other: &&std::sync::Arc<str>| {
            !other.starts_with(&**prompt) && !prompt.starts_with(&***other)
        };
        let before = prompts[..at].iter().rev().take(4).find(differs);
        let after = prompts[at..].iter().take(4).find(differs);
        let shared = before.into_iter().chain(after).map(|other| preamble(prompt, other)).max();
        if let Some(shared) = shared.filter(|&shared| shared >= LONG_PREAMBLE) {
            effect.subject = format!("… {}", opening(&prompt[shared..]));
        }
    });
}

/// The length of the whole lines or sentences that both texts start with.
fn preamble(text: &str, other: &str) -> usize {
    let same = text.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let shared = head(text, same);
    let ends = ["\n", ". ", "。", "…"].map(|end| shared.rfind(end).map_or(0, |at| at + end.len()));
    ends.into_iter().max().unwrap_or(0)
}
