//! What a run is likely to cost, as a table and as JSON.

use serde::Serialize;
use serde_json::{Value, json};

use crate::engine::estimate::{Count, Range};
use crate::model::format::cost;
use crate::project::terminal;

#[derive(Default)]
pub struct Estimate {
    lines: Vec<Line>,
}

/// The agents of one phase and model.
pub struct Line {
    pub phase: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub agents: Count,
    /// `None` for a model without a price.
    pub cost: Option<Range>,
    pub basis: Basis,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "camelCase")]
pub enum Basis {
    #[strum(to_string = "earlier runs")]
    EarlierRuns,
    #[strum(to_string = "prompts and prices")]
    Prompts,
    #[strum(to_string = "prompts, priced as sonnet")]
    UsualModel,
}

impl Estimate {
    /// Joins the lines that would read alike.
    pub fn of(all: impl Iterator<Item = Line>) -> Self {
        let mut lines: Vec<Line> = Vec::new();
        for line in all {
            let is_alike = |it: &&mut Line| {
                (&it.phase, &it.model, &it.effort, it.basis)
                    == (&line.phase, &line.model, &line.effort, line.basis)
            };
            let Some(known) = lines.iter_mut().find(is_alike) else {
                lines.push(line);
                continue;
            };
            known.agents = sum([known.agents, line.agents]);
            known.cost = [known.cost, line.cost].into_iter().sum();
        }
        Self { lines }
    }

    /// `None` if any part is unknown.
    pub fn total(&self) -> Option<Range> {
        self.lines.iter().map(|line| line.cost).sum()
    }

    fn agents(&self) -> Count {
        sum(self.lines.iter().map(|line| line.agents))
    }

    pub fn table(&self) -> String {
        let cell =
            |text: &Option<String>, absent: &str| text.as_deref().unwrap_or(absent).to_owned();
        let row = |line: &Line| {
            [
                cell(&line.phase, "-"),
                cell(&line.model, "default"),
                cell(&line.effort, "default"),
                count_text(line.agents),
                range_text(line.cost),
                line.cost.map_or("no price is known".into(), |_| line.basis.to_string()),
            ]
        };
        let header =
            ["PHASE", "MODEL", "EFFORT", "AGENTS", "LIKELY COST", "FROM"].map(String::from);
        let agents = count_text(self.agents());
        let footer = ["total", "", "", &agents, &range_text(self.total()), ""].map(String::from);
        terminal::table([header].into_iter().chain(self.lines.iter().map(row)).chain([footer]))
    }

    pub fn json(&self) -> Value {
        let bounds = |range: Option<Range>| (range.map(|it| it.low), range.map(|it| it.high));
        let phase = |line: &Line| {
            let (Line { phase, model, agents, basis, .. }, (low, high)) = (line, bounds(line.cost));
            json!({ "phase": phase, "model": model, "agents": agents, "low": low, "high": high, "basis": basis })
        };
        let (low, high) = bounds(self.total());
        json!({ "low": low, "high": high, "agents": self.agents(), "phases": Vec::from_iter(self.lines.iter().map(phase)) })
    }
}

fn sum(counts: impl IntoIterator<Item = Count>) -> Count {
    counts.into_iter().fold(Count::default(), |a, b| Count {
        least: a.least.saturating_add(b.least),
        most: a.most.saturating_add(b.most),
    })
}

fn count_text(Count { least, most }: Count) -> String {
    if least == most { most.to_string() } else { format!("{least} to {most}") }
}

fn range_text(range: Option<Range>) -> String {
    match range {
        Some(Range { low, high }) if high > low => {
            format!("{} to {}", cost(Some(low)), cost(Some(high)))
        }
        _ => cost(range.map(|range| range.high)),
    }
}
