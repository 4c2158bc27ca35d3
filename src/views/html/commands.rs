//! A row for each of the script's commands, which opens into what it printed.

use anyhow::Result;
use maud::{Markup, html};

use super::agents::anchor;
use super::text::{PROMPT_LIMIT, Room, STDERR_LIMIT};
use super::{Page, more};
use crate::model::format;
use crate::views::exchange::{Exchange, end};

const MOST_COMMANDS: usize = 200;

impl Page<'_> {
    pub(super) fn commands(&self, room: &mut Room) -> Result<Option<Markup>> {
        let commands: Vec<_> = self.reading.commands().collect();
        let earlier = commands.len().saturating_sub(MOST_COMMANDS);
        let page = html! {
            @for call in &commands[earlier..] {
                @let exchange = Exchange::load(self.store, &self.reading.run, call)?;
                @let time = self.reading.elapsed_ms(call, self.now).map(format::duration);
                details {
                    summary.row.file {
                        span { code { (call.label) } }
                        span.number.muted {
                            (exchange.ending(self.reading.standing(call)))
                            @if let Some(time) = time { " · " (time) }
                        }
                    }
                    .body id=(anchor(call)) {
                        (room.code(&exchange.prompt(), PROMPT_LIMIT))
                        h3 { "Output" }
                        (room.code(&end(&exchange.output(), STDERR_LIMIT), PROMPT_LIMIT))
                    }
                }
            }
            (more(commands.len(), MOST_COMMANDS))
        };
        Ok((!commands.is_empty()).then_some(page))
    }
}
