//! `metrics.json` and `metrics.md`: what each agent used, and the sums.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::standing::elapsed_ms;
use crate::model::{Call, CallState, Totals, Usage, format};
use crate::project::terminal::safe_line;
use crate::project::{layout, private};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metrics<'a> {
    pub agent_count: u32,
    pub cached_calls: u32,
    pub measured_agents: usize,
    pub ok_agents: usize,
    pub failed_agents: usize,
    /// Agents whose cost is unknown, and so missing from `costTotal`.
    pub unpriced_agents: u32,
    pub agent_elapsed_ms_total: u64,
    pub tool_error_rate: f64,
    #[serde(flatten)]
    pub figures: Figures,
    pub agents: Vec<AgentMetrics<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentMetrics<'a> {
    id: u32,
    name: &'a str,
    ok: bool,
    elapsed_ms: u64,
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    turns: u64,
    input_tokens_peak: u64,
    /// The most of one turn. `tokensTotal` is the sum.
    total_tokens: u64,
    tokens_total: u64,
    output_tokens_total: u64,
    cache_read_total: u64,
    cache_write_total: u64,
    cost_total: Option<f64>,
    tool_calls: u64,
    tool_errors: u64,
    auto_retries: u64,
}

impl From<Usage> for Figures {
    fn from(usage: Usage) -> Self {
        Self {
            turns: usage.turns,
            input_tokens_peak: usage.peak_input,
            total_tokens: usage.peak_total,
            tokens_total: usage.tokens(),
            output_tokens_total: usage.output,
            cache_read_total: usage.cache_read,
            cache_write_total: usage.cache_write,
            cost_total: usage.cost,
            tool_calls: usage.tool_calls,
            tool_errors: usage.tool_errors,
            auto_retries: usage.auto_retries,
        }
    }
}

impl Figures {
    const NAMES: [&str; 10] = [
        "Turns",
        "Tokens",
        "Peak input",
        "Output",
        "Cache read",
        "Cache write",
        "Cost",
        "Tool calls",
        "Tool errors",
        "Retries",
    ];

    pub fn fields(&self) -> Vec<(String, String)> {
        Self::NAMES.map(String::from).into_iter().zip(self.cells()).collect()
    }

    fn cells(&self) -> [String; 10] {
        [
            self.turns.to_string(),
            format::tokens(self.tokens_total),
            format::tokens(self.input_tokens_peak),
            format::tokens(self.output_tokens_total),
            format::tokens(self.cache_read_total),
            format::tokens(self.cache_write_total),
            format::cost(self.cost_total),
            self.tool_calls.to_string(),
            self.tool_errors.to_string(),
            self.auto_retries.to_string(),
        ]
    }
}

impl<'a> Metrics<'a> {
    /// Measures each agent that the run paid for, in any attempt, once.
    pub fn of(calls: impl Iterator<Item = &'a Call>, totals: &Totals) -> Self {
        let (mut usage, mut agents) = (Usage::default(), Vec::new());
        let (mut failed_agents, mut unpriced_agents) = (0, 0);
        for call in calls.filter(|call| !call.inherited && call.started_at.is_some()) {
            let Some(agent) = &call.agent else { continue };
            usage += agent.usage;
            failed_agents += usize::from(call.state == CallState::Failed);
            unpriced_agents += call.spend().unpriced_calls;
            agents.push(AgentMetrics {
                id: agent.id,
                name: &call.label,
                ok: call.state == CallState::Completed,
                elapsed_ms: elapsed_ms(call, 0).unwrap_or(0),
                figures: agent.usage.into(),
            });
        }
        agents.sort_by_key(|agent| agent.id);
        Self {
            agent_count: totals.agent_count,
            cached_calls: totals.cached_calls,
            measured_agents: agents.len(),
            ok_agents: agents.iter().filter(|agent| agent.ok).count(),
            failed_agents,
            unpriced_agents,
            agent_elapsed_ms_total: agents.iter().map(|agent| agent.elapsed_ms).sum(),
            tool_error_rate: usage.tool_errors as f64 / usage.tool_calls.max(1) as f64,
            figures: usage.into(),
            agents,
        }
    }

    fn markdown(&self) -> Result<String> {
        let mut page = String::from("# Metrics\n\n");
        let Self { measured_agents, ok_agents, failed_agents, cached_calls, .. } = self;
        writeln!(
            page,
            "- Agents measured: {measured_agents} ({ok_agents} ok, {failed_agents} failed)"
        )?;
        writeln!(page, "- Calls reused: {cached_calls}")?;
        writeln!(page, "- Agents of unknown cost: {}", self.unpriced_agents)?;
        writeln!(page, "- Agent time: {}", format::duration(self.agent_elapsed_ms_total))?;
        for (name, cell) in self.figures.fields() {
            writeln!(page, "- {name}: {cell}")?;
        }
        writeln!(page, "\n| # | Agent | Ok | Time | {} |", Figures::NAMES.join(" | "))?;
        writeln!(page, "|--:|---|---|--:|{}", "--:|".repeat(Figures::NAMES.len()))?;
        for agent in &self.agents {
            let (name, time) = (table_cell(agent.name), format::duration(agent.elapsed_ms));
            let (ok, figures) =
                (if agent.ok { "yes" } else { "no" }, agent.figures.cells().join(" | "));
            writeln!(page, "| {} | {name} | {ok} | {time} | {figures} |", agent.id)?;
        }
        Ok(page)
    }
}

/// A code span, in which a name can neither end the cell nor become markup or a link.
fn table_cell(text: &str) -> String {
    format!("` {} `", safe_line(text).replace('`', "'").replace('|', "\\|"))
}

/// Writes both files into a run's directory.
pub fn write_metrics<'a>(
    dir: &Path,
    calls: impl Iterator<Item = &'a Call>,
    totals: &Totals,
) -> Result<()> {
    let metrics = Metrics::of(calls, totals);
    private::write(
        &dir.join(layout::METRICS_JSON),
        serde_json::to_string_pretty(&metrics)? + "\n",
    )?;
    private::write(&dir.join(layout::METRICS_MARKDOWN), metrics.markdown()?)
}
