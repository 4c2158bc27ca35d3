//! The outline of a workflow or a run, and what the run did laid over it.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use moonflow_graphs::draw::Tone;
use moonflow_graphs::outline::Outline;
use moonflow_graphs::overlay::{Activity, Interval, Locator, Overlay, critical_path};
use serde_json::Value;

use super::reading::Reading;
use super::standing::Standing;
use crate::catalog::Workflow;
use crate::catalog::preflight::{self, Style};
use crate::model::{Call, CallKind, Spend, format};
use crate::project::Project;
use crate::project::input::Input;
use crate::store::{Run, Store};
use crate::usage;

/// Fails only if the workflow cannot be read or parsed.
pub fn outline_of_workflow(
    project: &Project,
    workflow: &Workflow,
    input: Option<Input>,
) -> Result<Outline> {
    let input = input.map(|input| input.args(workflow.dialect()));
    outline(project, &workflow.name, Some(workflow), &workflow.source()?, input.as_ref())
}

/// From the source and input that the run was launched with. Its sub-workflows are as they are now.
pub fn outline_of_run(project: &Project, store: &Store, run: &Run) -> Result<Outline> {
    let (workflow, input) = (run.current_workflow(project).ok(), store.input(run)?);
    outline(project, &run.workflow, workflow.as_ref(), &run.launched_source()?, Some(&input))
}

fn outline(
    project: &Project,
    name: &str,
    workflow: Option<&Workflow>,
    source: &str,
    input: Option<&Value>,
) -> Result<Outline> {
    let compiled = match workflow {
        Some(workflow) => preflight::compile(project, workflow, source),
        None => moonflow_compiler::compile(name, source),
    };
    let plan = compiled.map_err(|errors| {
        usage!("{name} cannot be drawn\n\n{}", preflight::render(&errors, Style::Plain))
    })?;
    Ok(Outline { name: name.to_owned(), ..preflight::outline(project, workflow, &plan, input) })
}

/// The calls of the run's latest attempt, by item. Those still running are measured to `now`.
pub fn overlay(outline: &Outline, reading: &Reading, now: i64) -> Overlay {
    let calls =
        || reading.calls.values().filter(|call| reading.standing(call) != Standing::Superseded);
    // What held a run up is known only once it has stopped.
    let path = if reading.run.is_live() {
        Vec::new()
    } else {
        critical_path(calls().filter_map(|call| interval(reading, call, now)).collect())
    };
    let (locator, critical) = (Locator::new(outline), path.iter().copied().collect::<HashSet<_>>());
    let (mut by_item, mut unplaced) = (BTreeMap::<_, Vec<&Call>>::new(), Vec::new());
    for call in calls() {
        match locator.find(call.workflow.as_deref(), call.node, &call.label) {
            Some(item) => by_item.entry(item).or_default().push(call),
            None => unplaced.push(call),
        }
    }
    let mut rows = vec![("run", format!("{} · {}", reading.run.id, reading.run.status()))];
    rows.push((
        "took",
        format!("{} · {}", format::duration(reading.run.elapsed_ms()), reading.run.totals.spend),
    ));
    if !unplaced.is_empty() {
        let text = activity(reading, &unplaced, &critical, now).text;
        rows.push(("other", format!("calls that the picture does not show: {text}")));
    }
    Overlay {
        rows,
        items: by_item
            .into_iter()
            .map(|(item, calls)| (item, activity(reading, &calls, &critical, now)))
            .collect(),
        critical_path: path,
        unplaced: unplaced.iter().map(|call| call.id.0).collect(),
    }
}

/// The run did not wait for a call that was reused or cancelled.
fn interval(reading: &Reading, call: &Call, now: i64) -> Option<Interval> {
    if matches!(reading.standing(call), Standing::Cached | Standing::Cancelled) {
        return None;
    }
    let start = call.started_at?;
    Some(Interval {
        call: call.id.0,
        start,
        end: start.saturating_add_unsigned(reading.elapsed_ms(call, now)?),
    })
}

fn activity(reading: &Reading, calls: &[&Call], critical: &HashSet<u32>, now: i64) -> Activity {
    let (mut counts, mut spend) = (BTreeMap::<Standing, u32>::new(), Spend::default());
    // The call of a sub-workflow only loads it.
    let timed = calls.iter().filter(|call| call.kind != CallKind::Workflow);
    let elapsed_ms =
        timed.filter_map(|call| reading.elapsed_ms(call, now)).reduce(u64::saturating_add);
    for call in calls {
        *counts.entry(reading.standing(call)).or_default() += 1;
        spend += call.spend();
    }
    let states =
        counts.iter().map(|(standing, count)| format!("{} {count} {standing}", standing.icon()));
    let paid = (spend.tokens > 0).then(|| spend.to_string());
    Activity {
        calls: calls.iter().map(|call| call.id.0).collect(),
        states: counts.iter().map(|(standing, count)| (standing.to_string(), *count)).collect(),
        elapsed_ms: elapsed_ms.unwrap_or(0),
        tokens: spend.tokens,
        cost: spend.cost(),
        is_critical: calls.iter().any(|call| critical.contains(&call.id.0)),
        text: states
            .chain(elapsed_ms.map(format::duration))
            .chain(paid)
            .collect::<Vec<_>>()
            .join(" · "),
        tone: tone(counts.keys().copied()),
    }
}

fn tone(mut standings: impl Iterator<Item = Standing> + Clone) -> Tone {
    if standings.clone().any(|it| it.is_failure() || it == Standing::Interrupted) {
        Tone::Failed
    } else if standings.clone().any(Standing::is_pending) {
        Tone::Active
    } else if standings.all(|it| it == Standing::Cancelled) {
        Tone::Muted
    } else {
        Tone::Done
    }
}
