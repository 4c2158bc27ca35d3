//! Agents counted by standing and by phase.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::standing::Standing;
use crate::model::{Call, LogEntry, LogKind, Spend, Totals};

/// `13/21`. An item that waits for a slot is taken to need one agent.
pub fn agents_done(totals: &Totals) -> String {
    format!("{}/{}", totals.agents_ended, agents_expected(totals))
}

pub fn agents_expected(totals: &Totals) -> u32 {
    totals.agents_asked + totals.waiting_items
}

#[derive(Debug, Clone, Default)]
pub struct Tally {
    pub counts: BTreeMap<Standing, u32>,
    /// The agents that began, in any attempt, and what they cost.
    pub started: u32,
    pub spend: Spend,
}

impl Tally {
    /// A superseded call is not counted, but what it cost is.
    pub fn add(&mut self, call: &Call, standing: Standing) {
        if standing != Standing::Superseded {
            *self.counts.entry(standing).or_default() += 1;
        }
        self.started += u32::from(call.started_at.is_some());
        self.spend += call.spend();
    }

    /// Items of a fan-out that have not started. Each is taken to need one agent.
    pub fn add_queued(&mut self, count: u32) {
        if count > 0 {
            *self.counts.entry(Standing::Queued).or_default() += count;
        }
    }

    pub fn count(&self, is_counted: impl Fn(Standing) -> bool) -> u32 {
        self.counts
            .iter()
            .filter(|(standing, _)| is_counted(**standing))
            .map(|(_, count)| count)
            .sum()
    }

    pub fn total(&self) -> u32 {
        self.count(|_| true)
    }

    pub fn ended(&self) -> u32 {
        self.count(|standing| !standing.is_pending() && standing != Standing::Interrupted)
    }

    /// The counts in the order of a progress bar: what has ended, then what has not.
    pub fn segments(&self) -> Vec<(Standing, u32)> {
        let mut segments: Vec<_> =
            self.counts.iter().map(|(standing, count)| (*standing, *count)).collect();
        segments.sort_by_key(|(standing, _)| {
            (standing.is_pending(), *standing < Standing::Completed && !standing.is_pending())
        });
        segments
    }
}

#[derive(Debug, Clone, Default)]
pub struct Phase {
    /// `None` for the agents outside every phase.
    pub name: Option<String>,
    /// From `meta.phases`.
    pub detail: Option<String>,
    pub is_reached: bool,
    pub tally: Tally,
}

impl Phase {
    pub fn title(&self) -> &str {
        self.name.as_deref().unwrap_or("(no phase)")
    }

    /// The standing that most deserves attention.
    pub fn standing(&self) -> Standing {
        let fallback = if self.is_reached { Standing::Completed } else { Standing::Queued };
        self.tally.counts.keys().next().copied().unwrap_or(fallback)
    }
}

/// Those that `meta` declares, then the others as they were met. If there are any, agents outside
/// them come last, so that the phases add up to the run.
pub fn phases<'a>(
    meta: &Value,
    logs: &[LogEntry],
    agents: impl Iterator<Item = (&'a Call, Standing)>,
) -> Vec<Phase> {
    let mut phases = Phases::default();
    for declared in meta["phases"].as_array().into_iter().flatten() {
        if let Some(title) = declared.as_str().or(declared["title"].as_str()) {
            phases.named(title).detail = declared["detail"].as_str().map(str::to_owned);
        }
    }
    for entry in logs.iter().filter(|entry| entry.kind == LogKind::Phase) {
        phases.named(&entry.message).is_reached = true;
    }
    let mut outside = Phase::default();
    for (call, standing) in agents {
        let phase = call.phase.as_ref().map_or(&mut outside, |title| phases.named(title));
        phase.is_reached |= standing != Standing::Superseded;
        phase.tally.add(call, standing);
    }
    if !phases.all.is_empty() && (outside.is_reached || outside.tally.spend.tokens > 0) {
        phases.all.push(outside);
    }
    phases.all
}

#[derive(Default)]
struct Phases {
    all: Vec<Phase>,
    places: HashMap<String, usize>,
}

impl Phases {
    fn named(&mut self, title: &str) -> &mut Phase {
        let place = self.places.get(title).copied().unwrap_or(self.all.len());
        if place == self.all.len() {
            self.places.insert(title.to_owned(), place);
            self.all.push(Phase { name: Some(title.to_owned()), ..Phase::default() });
        }
        &mut self.all[place]
    }
}
