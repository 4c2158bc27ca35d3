//! A row for each agent, which opens into its card.

use anyhow::Result;
use maud::{Markup, html};

use super::text::{MESSAGE_LIMIT, OUTPUT_LIMIT, PROMPT_LIMIT, Room, STDERR_LIMIT};
use super::{Page, fields, figures};
use crate::model::format::clip;
use crate::model::{Call, format};
use crate::views::exchange;
use crate::views::exchange::Exchange;
use crate::views::standing::{Standing, title};

/// Beyond these, an agent's row only names its file.
const MOST_CARDS: usize = 1000;

/// The target is inside the card, so that following the link opens it.
pub fn anchor(call: &Call) -> String {
    format!("call-{}", call.id)
}

pub fn link(call: &Call) -> Markup {
    html! { a href={ "#" (anchor(call)) } { (title(call)) } }
}

impl Page<'_> {
    /// Failures come first, on the page and in their claim on the room.
    pub(super) fn agents(&self, room: &mut Room) -> Result<Option<Markup>> {
        let mut agents: Vec<_> = self.reading.agents().collect();
        agents.sort_by_key(|(_, standing)| {
            (!standing.is_failure(), *standing == Standing::Superseded)
        });
        let page = html! {
            div.row {
                @for name in ["State", "Agent", "Phase", "Model"] { span { (name) } }
                @for name in ["Time", "Tokens", "Cost"] { span.number { (name) } }
            }
            @for (place, (call, standing)) in agents.iter().enumerate() {
                details.(standing) {
                    (self.row(call, *standing))
                    .body id=(anchor(call)) {
                        @if let Some(error) = &call.error {
                            pre.failed.toned { (clip(error, MESSAGE_LIMIT)) }
                        }
                        @if place < MOST_CARDS && !room.is_full() {
                            (self.card(call, room)?)
                        } @else {
                            (pointer(call, room))
                        }
                    }
                }
            }
        };
        Ok((!agents.is_empty()).then_some(page))
    }

    fn row(&self, call: &Call, standing: Standing) -> Markup {
        let spend = call.spend();
        let model = call.agent.as_ref().and_then(|agent| agent.model.as_deref());
        let time = self.reading.elapsed_ms(call, self.now).map(format::duration);
        html! {
            summary.row {
                span.toned { (standing.icon()) " " (standing) }
                span { (title(call)) }
                span.muted { (call.phase.as_deref().unwrap_or_default()) }
                span.muted { (model.unwrap_or_default()) }
                span.number { (time.unwrap_or_default()) }
                span.number { @if spend.tokens > 0 { (format::tokens(spend.tokens)) } }
                span.number { @if spend.tokens > 0 { (spend.cost_text()) } }
            }
        }
    }

    fn card(&self, call: &Call, room: &mut Room) -> Result<Markup> {
        let exchange = Exchange::load(self.store, &self.reading.run, call)?;
        let output = exchange.output();
        let transcript = exchange::transcript(&self.reading.run, call, PROMPT_LIMIT);
        Ok(html! {
            (figures(&exchange::facts(self.reading, call, self.now)))
            h3 { "Prompt" } (room.code(&exchange.prompt(), PROMPT_LIMIT))
            @if let Some(data) = exchange.data() { h3 { "Data" } (room.json(data, PROMPT_LIMIT)) }
            @if !output.is_empty() { h3 { "Output" } (room.markdown(&output, OUTPUT_LIMIT)) }
            @if !transcript.is_empty() { h3 { "Transcript" } (room.code(&transcript, OUTPUT_LIMIT)) }
            @if !exchange.stderr.is_empty() {
                h3 { "End of stderr" } (room.code(&exchange.stderr, STDERR_LIMIT))
            }
            h3 { "Configuration" } (fields(&exchange::configuration(call)))
            @let usage = exchange::usage(call);
            @if !usage.is_empty() { h3 { "Usage" } (figures(&usage)) }
        })
    }
}

/// In place of a card for which there is no room.
fn pointer(call: &Call, room: &mut Room) -> Markup {
    room.has_cut = true;
    html! { @if let Some(file) = exchange::page(call) { "See " (file.display()) } }
}
