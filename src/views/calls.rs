//! One agent or one command, as a Markdown page or as JSON.

use anyhow::Result;
use serde_json::{Value, json};

use super::exchange::{self, Exchange};
use super::markdown::{fenced, inline, prose};
use super::standing::title;
use super::{Reading, record};
use crate::model::format::clip;
use crate::model::{Call, CallId, CallKind};
use crate::project::now_ms;
use crate::store::Store;
use crate::usage;

/// A call, by the number that `view` lists it with.
#[derive(Debug, Clone, Copy)]
pub enum Numbered {
    Agent(u32),
    Command(u32),
}

impl Reading {
    pub fn numbered(&self, wanted: Numbered) -> Result<&Call> {
        let (noun, number, found) = match wanted {
            Numbered::Agent(number) => {
                // An agent that has not started has no number yet.
                let has_number = |call: &&Call| {
                    number > 0 && call.agent.as_ref().is_some_and(|it| it.id == number)
                };
                ("agent", number, self.calls.values().rfind(has_number))
            }
            Numbered::Command(number) => (
                "command",
                number,
                self.calls.get(&CallId(number)).filter(|it| it.kind == CallKind::Bash),
            ),
        };
        let (id, view) = (&self.run.id, self.run.command("view"));
        found.ok_or_else(|| usage!("run {id} has no {noun} {number}; `{view}` lists them"))
    }
}

/// `room` is the most characters of each long text.
pub fn page(store: &Store, reading: &Reading, call: &Call, room: usize) -> Result<String> {
    let exchange = Exchange::load(store, &reading.run, call)?;
    let facts = exchange::facts(reading, call, now_ms());
    let facts = [facts, exchange::configuration(call), exchange::usage(call)].concat();
    let mut page = format!("# {} {}\n\n", reading.standing(call).icon(), inline(&title(call)));
    page.extend(facts.iter().map(|(name, value)| format!("- {name}: {}\n", inline(value))));
    let transcript = exchange::transcript(&reading.run, call, room);
    let blocks = [
        ("Error", call.error.clone().unwrap_or_default()),
        (
            if call.agent.is_some() { "Prompt" } else { "Command" },
            clip(&exchange.prompt(), room).into(),
        ),
        ("Transcript", transcript),
    ];
    for (heading, text) in blocks.iter().filter(|(_, text)| !text.is_empty()) {
        page += &format!("\n## {heading}\n\n{}\n", fenced("text", text));
    }
    let output = exchange.output();
    match &call.agent {
        _ if output.is_empty() => {}
        Some(_) => page += &format!("\n## Answer\n\n{}\n", prose(&clip(&output, room))),
        None => {
            page += &format!("\n## Output\n\n{}\n", fenced("text", &exchange::end(&output, room)))
        }
    }
    Ok(page)
}

pub fn record(store: &Store, reading: &Reading, call: &Call) -> Result<Value> {
    let exchange = Exchange::load(store, &reading.run, call)?;
    if call.agent.is_none() {
        let (command, result) = (exchange.prompt(), exchange.result);
        return Ok(
            json!({ "id": call.id, "state": call.state, "command": command, "result": result }),
        );
    }
    let mut record = record::agent_record(call);
    record["prompt"] = exchange.prompt().into();
    record["transcript"] = exchange::transcript(&reading.run, call, usize::MAX).into();
    record["output"] = exchange.output().into();
    Ok(record)
}
