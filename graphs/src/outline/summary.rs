//! What a workflow may do, in a few lines.

use std::collections::BTreeSet;
use std::fmt;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::{Agent, Amount, Item, Kind, Lane, descend, descend_into, meta_phases};
use crate::plan::Plan;
use crate::primitives::Primitive;

#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    pub phases: Vec<String>,
    /// `default` stands for the run's own model.
    pub models: Vec<String>,
    pub touches: BTreeSet<Touch>,
    /// The most holds for every run, and the least for one in which nothing fails.
    pub agents: Amount,
    /// The same for an input that sets nothing, when no input was given and this says more.
    #[serde(rename = "agentsByDefault")]
    pub by_default: Option<Amount>,
    /// What leaves the agents without an upper limit, if something does.
    #[serde(rename = "unboundedBy")]
    pub unbounded_by: Option<String>,
}

/// Something outside the run that a workflow may reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "camelCase")]
pub enum Touch {
    #[strum(to_string = "runs shell commands")]
    Shell,
    #[strum(to_string = "writes project files")]
    Writes,
    #[strum(to_string = "makes worktrees, and may merge them into the project")]
    Worktrees,
    #[strum(to_string = "may take back its own edits")]
    Checkpoints,
    #[strum(to_string = "lets agents edit and run commands")]
    AgentTools,
    #[strum(to_string = "uses the network")]
    Network,
    #[strum(to_string = "asks questions")]
    Questions,
    #[strum(to_string = "reads project files")]
    Reads,
    #[strum(to_string = "writes artifacts")]
    Artifacts,
    /// The input was not given, and `role` takes tools from it.
    #[strum(to_string = "lets its input give agents other tools")]
    InputTools,
    /// A sub-workflow or a call that could not be followed.
    #[strum(to_string = "runs code that could not be followed")]
    Unknown,
}

impl Summary {
    pub(super) fn of(plan: &Plan, items: &[Item], agents: Amount) -> Self {
        let possible = || descend_into(items, |lane| !lane.times.is(0));
        let calls = possible().filter_map(|item| item.effect()?.agent.as_ref());
        let own_items = possible().filter(|item| item.workflow.is_none());
        let phases = meta_phases(plan).map(|(title, _)| title).chain(own_items.filter_map(phase));
        Self {
            phases: distinct(phases),
            models: distinct(calls.flat_map(models)),
            touches: possible().flat_map(touches).collect(),
            unbounded_by: if agents.has_upper_bound() { None } else { cause(possible) },
            agents,
            by_default: None,
        }
    }

    /// Its lines, as a heading and a text each.
    pub fn rows(&self) -> Vec<(&'static str, String)> {
        let symbols = self.agents.symbols().into_iter();
        let ranges = symbols.filter_map(|it| Some(format!("{}: {}", it.name, it.range()?)));
        let rows = [
            ("agents", self.agents.in_full(self.by_default.as_ref())),
            ("because", self.unbounded_by.clone().unwrap_or_default()),
            ("where", ranges.collect::<Vec<_>>().join("; ")),
            ("phases", self.phases.join(", ")),
            ("models", self.models.join(", ")),
            ("access", self.touches.iter().map(Touch::to_string).collect::<Vec<_>>().join(", ")),
        ];
        let rows = rows.into_iter().filter(|(_, text)| !text.is_empty());
        rows.map(|(heading, text)| (heading, crate::words::one_line(&text))).collect()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.rows().iter().try_for_each(|(heading, text)| writeln!(out, "{heading:<8}{text}"))
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = FxHashSet::default();
    names.filter(|name| seen.insert(*name)).map(str::to_owned).collect()
}

fn phase(item: &Item) -> Option<&str> {
    match &item.kind {
        Kind::Phase { title, .. } => Some(title),
        _ => item.effect()?.agent.as_ref()?.phase.as_deref(),
    }
}

/// `{a|b}` is a choice of two.
fn models(agent: &Agent) -> Vec<&str> {
    let model = agent.model.as_deref().unwrap_or("default");
    match model.contains('|') {
        true => model.trim_matches(['{', '}']).split('|').collect(),
        false => vec![model],
    }
}

/// The first loop that launches agents without a known end, or else what hides the count.
fn cause<'a, Items: Iterator<Item = &'a Item>>(possible: impl Fn() -> Items) -> Option<String> {
    let place = |item: &Item| match &item.workflow {
        Some(workflow) => format!("line {} of {workflow}", item.line),
        None => format!("line {}", item.line),
    };
    let launches = |lane: &Lane| descend(&lane.items).any(Item::launches);
    let explain = |item: &Item| {
        let endless = || item.lanes.iter().find(|it| !it.times.has_upper_bound() && launches(it));
        let what = match &item.kind {
            Kind::Loop => format!("nothing limits the loop “{}”", endless()?.title),
            Kind::Parallel | Kind::Pipeline { .. } | Kind::Race => {
                endless().map(|_| "nothing limits the fan-out".to_owned())?
            }
            Kind::Call { name } if item.lanes.iter().any(|it| launches(it) && recurs(it, name)) => {
                format!("{name}() calls itself")
            }
            Kind::Unfollowed { .. } if item.launches() || endless().is_some() => {
                "a function could not be followed".to_owned()
            }
            Kind::Effect(effect) if effect.primitive == Primitive::Workflow => {
                "only a run can tell the sub-workflow".to_owned()
            }
            _ => return None,
        };
        Some(format!("{what}, on {}", place(item)))
    };
    let of_a_loop = possible().filter(|item| item.kind == Kind::Loop).find_map(explain);
    of_a_loop.or_else(|| possible().find_map(explain))
}

fn recurs(body: &Lane, function: &str) -> bool {
    descend(&body.items).any(|it| matches!(&it.kind, Kind::Recursion { name } if name == function))
}

fn touches(item: &Item) -> Vec<Touch> {
    match item.effect().and_then(|effect| effect.agent.as_ref()) {
        Some(agent) => agent.touches.clone(),
        None => touch(item).into_iter().collect(),
    }
}

fn touch(item: &Item) -> Option<Touch> {
    if matches!(item.kind, Kind::Unfollowed { .. })
        && item.lanes.iter().all(|lane| lane.items.is_empty())
    {
        return Some(Touch::Unknown);
    }
    match item.effect()?.primitive {
        Primitive::Bash => Some(Touch::Shell),
        Primitive::WriteFile | Primitive::AppendFile => Some(Touch::Writes),
        Primitive::Worktree => Some(Touch::Worktrees),
        Primitive::Checkpoint => Some(Touch::Checkpoints),
        Primitive::Fetch => Some(Touch::Network),
        Primitive::Ask => Some(Touch::Questions),
        Primitive::ReadFile | Primitive::ListFiles => Some(Touch::Reads),
        Primitive::WriteArtifact | Primitive::AppendArtifact => Some(Touch::Artifacts),
        Primitive::Workflow => Some(Touch::Unknown),
        _ => None,
    }
}
