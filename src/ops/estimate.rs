//! What a run is likely to cost, by phase.

use std::collections::HashMap;

use anyhow::Result;
use moonflow_graphs::outline::{Item, Kind, Outline};

use crate::agents::{AgentRequest, Backends, prices};
use crate::catalog::Workflow;
use crate::catalog::preflight::{self, Checked};
use crate::engine::estimate::{Count, Range, Tools, from_history, likely_usage};
use crate::model::{Call, CallState};
use crate::project::Project;
use crate::project::agent_settings::{Price, Settings};
use crate::runtime::agent::Configuration;
use crate::store::Store;
use crate::views::estimate::{Basis, Estimate, Line};

const MOST_RUNS: usize = 10;
/// Once a few runs have this many calls, older ones would add little.
const ENOUGH_CALLS: usize = 2000;
const FEW_RUNS: usize = 3;

/// Agent calls that are made at one place in a script, and alike.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Site {
    workflow: Option<String>,
    line: Option<u32>,
    phase: Option<String>,
    backend: Option<String>,
    model: Option<String>,
    effort: Option<String>,
    tools: Tools,
}

/// The agent calls that a run would pay for, in order of first use.
#[derive(Default)]
pub struct Planned {
    /// Each with the bytes of all its prompts, if they are known.
    sites: Vec<(Site, Count, Option<u64>)>,
    places: HashMap<Site, usize>,
}

/// `None` unless the check could tell how many agents there will be.
pub fn of_checked(
    project: &Project,
    workflow: &Workflow,
    checked: &Checked,
    input: Option<&serde_json::Value>,
    agents: Settings,
) -> Result<Option<Estimate>> {
    let (Some(plan), Some(summary)) = (&checked.plan, &checked.summary) else { return Ok(None) };
    let bound = &summary.agents;
    // Without an input, a bound holds for the largest that the workflow would take.
    let is_known = matches!(bound.most, Some(1..)) && (input.is_some() || bound.is(bound.least));
    if !is_known || !checked.is_ok() {
        return Ok(None);
    }
    let planned = Planned::of_outline(&preflight::outline(project, Some(workflow), plan, input));
    planned.map(|it| it.estimate(project, &workflow.name, agents)).transpose()
}

impl Planned {
    /// Adds a call that a dry run has made.
    pub fn add_call(&mut self, call: &Call, fields: &serde_json::Value, count: Count) {
        let Some(agent) = &call.agent else { return };
        let tools = match agent.configuration.parse::<Configuration>() {
            asked if asked.tools.as_ref().is_some_and(Vec::is_empty) => Tools::None,
            asked if asked.is_read_only() => Tools::Reading,
            _ => Tools::Editing,
        };
        let site = Site {
            workflow: call.workflow.clone(),
            line: call.line,
            phase: call.phase.clone(),
            backend: agent.backend.clone(),
            model: agent.model.clone(),
            effort: agent.effort.clone(),
            tools,
        };
        let texts =
            ["prompt", "systemPrompt", "appendSystemPrompt"].map(|name| fields[name].as_str());
        let bytes = texts.into_iter().flatten().map(str::len).sum::<usize>();
        self.add(site, count, Some(bytes as u64));
    }

    /// `None` if some call could be made any number of times.
    fn of_outline(outline: &Outline) -> Option<Self> {
        let mut planned = Self::default();
        planned.add_items(&outline.items, 1, Some(1), &mut None)?;
        Some(planned)
    }

    fn add_items(
        &mut self,
        items: &[Item],
        least: u64,
        most: Option<u64>,
        phase: &mut Option<String>,
    ) -> Option<()> {
        for item in items {
            if let Kind::Phase { title, .. } = &item.kind {
                *phase = Some(title.clone());
            }
            if let Some(agent) = item.effect().and_then(|effect| effect.agent.as_ref()) {
                let site = Site {
                    workflow: item.workflow.as_deref().map(String::from),
                    line: Some(item.line),
                    phase: agent.phase.clone().or_else(|| phase.clone()),
                    backend: agent.backend.clone(),
                    model: agent.model.clone(),
                    effort: agent.effort.clone(),
                    tools: if agent.is_read_only { Tools::Reading } else { Tools::Editing },
                };
                self.add(site, Count { least, most: most? }, None);
            }
            let is_sure = !matches!(item.kind, Kind::Branch | Kind::Race);
            for lane in item.lanes.iter().filter(|lane| !lane.times.is(0)) {
                let least = if is_sure { least.saturating_mul(lane.times.least) } else { 0 };
                let most = most.zip(lane.times.most).map(|(a, b)| a.saturating_mul(b));
                self.add_items(&lane.items, least, most, phase)?;
            }
        }
        Some(())
    }

    fn add(&mut self, site: Site, more: Count, prompt_bytes: Option<u64>) {
        let place = *self.places.entry(site).or_insert_with_key(|site| {
            self.sites.push((site.clone(), Count::default(), Some(0)));
            self.sites.len() - 1
        });
        let (_, count, bytes) = &mut self.sites[place];
        count.least = count.least.saturating_add(more.least);
        count.most = count.most.saturating_add(more.most);
        *bytes = bytes.zip(prompt_bytes).map(|(a, b)| a + b);
    }

    pub fn estimate(
        &self,
        project: &Project,
        workflow: &str,
        settings: Settings,
    ) -> Result<Estimate> {
        if self.sites.is_empty() {
            return Ok(Estimate::default());
        }
        let runs = earlier_calls(&Store::new(project), workflow)?;
        let backends = Backends::for_prices(project, settings);
        let line = |(site, count, bytes): &(Site, Count, Option<u64>)| {
            let request = AgentRequest {
                backend: site.backend.clone(),
                model: site.model.clone(),
                ..AgentRequest::default()
            };
            let model = backends.model_of(&request);
            let price = model.as_deref().and_then(|model| backends.price(model));
            let costs = runs.iter().map(|calls| site.costs_in(calls, model.as_deref(), price));
            let learnt = from_history(*count, &costs.collect::<Vec<_>>());
            let guess = |price| by_prompts(price, site.tools, *count, *bytes);
            let (cost, basis) = match (learnt, &model) {
                (Some(range), _) => (Some(range), Basis::EarlierRuns),
                (None, Some(_)) => (price.map(guess), Basis::Prompts),
                (None, None) => (prices::of_a_usual_model().map(guess), Basis::UsualModel),
            };
            let Site { phase, model, effort, .. } = site.clone();
            Line { phase, model, effort, agents: *count, cost, basis }
        };
        Ok(Estimate::of(self.sites.iter().map(line)))
    }
}

impl Site {
    /// What the calls of an earlier run that were most like these would cost on this model.
    fn costs_in(&self, calls: &[Call], model: Option<&str>, price: Option<Price>) -> Vec<f64> {
        let cost = |call: &Call| {
            let agent = call.agent.as_ref()?;
            let is_same_model = model.is_none() || agent.model.as_deref() == model;
            let repriced = price.map(|price| price.of(&agent.usage));
            if is_same_model {
                agent.usage.cost.or(repriced)
            } else {
                repriced.or(agent.usage.cost)
            }
        };
        let in_phase =
            || calls.iter().filter(|it| it.workflow == self.workflow && it.phase == self.phase);
        let here: Vec<f64> =
            in_phase().filter(|it| it.line == self.line).filter_map(cost).collect();
        // An edit may have moved the line.
        if here.is_empty() { in_phase().filter_map(cost).collect() } else { here }
    }
}

fn by_prompts(price: Price, tools: Tools, count: Count, all_bytes: Option<u64>) -> Range {
    let [least, most] = likely_usage(all_bytes.map(|bytes| bytes / count.most.max(1)), tools);
    Range { low: price.of(&least) * count.least as f64, high: price.of(&most) * count.most as f64 }
}

/// The finished agent calls that each of the workflow's latest runs paid for.
fn earlier_calls(store: &Store, workflow: &str) -> Result<Vec<Vec<Call>>> {
    let mut runs: Vec<Vec<Call>> = Vec::new();
    for run in store.newest_of(workflow, MOST_RUNS)? {
        if runs.len() >= FEW_RUNS && runs.iter().map(Vec::len).sum::<usize>() >= ENOUGH_CALLS {
            break;
        }
        // A journal that cannot be read is only one witness fewer.
        let mut calls = store.calls_where(&run, "kind = 'agent'").unwrap_or_default();
        calls.retain(|call| call.state == CallState::Completed && call.spend().tokens > 0);
        runs.push(calls);
    }
    Ok(runs)
}
