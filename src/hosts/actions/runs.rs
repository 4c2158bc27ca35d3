//! The actions on runs.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Parameters, ToolResult, workflows};
use crate::catalog::{Scope, describe, without_extension};
use crate::hosts::launch::Launched;
use crate::hosts::link::Event;
use crate::hosts::{Host, Kind};
use crate::ops::launch::{Request, Source};
use crate::ops::{child, control};
use crate::views::calls::{self, Numbered};
use crate::views::{Reading, Report, WATCH_INTERVAL, page, record, summary, text};

/// It judges a request before anything else runs, so a project must not be able to stand in for it.
const CONTRACT_GATE: &str = "contract-gate";

pub fn run(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let is_gate = given.name().map(without_extension) == Some(CONTRACT_GATE);
    let workflow = match is_gate && given.scope != Some(Scope::Project) {
        true => describe::scaffold(CONTRACT_GATE)?,
        false => workflows::named(host, given)?,
    };
    let mut result = launch(host, given, Source::new(workflow.reference(), given.input()?))?;
    result.details["workflow"] = workflow.record();
    Ok(result)
}

pub fn resume(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let run = host.store.find(given.name())?;
    if let Some(consent) = given.consent {
        let why = run.error.as_deref().unwrap_or_default();
        host.insist(&format!("Resume run {}. {why}\n{}", run.id, consent.question()))?;
    }
    launch(host, given, Source::Resume { run: Some(run.id), force: given.force == Some(true) })
}

fn launch(host: &Host, given: &Parameters, source: Source) -> Result<ToolResult> {
    let request = Request { source, order: given.order() };
    if request.order.is_dry {
        let rehearsal = child::rehearse(&host.project, request)?;
        let text = crate::model::format::clip(&rehearsal.text, text::MAX_OUTPUT_CHARS).into_owned();
        ensure!(rehearsal.is_ok, text);
        return Ok(ToolResult::new(text, json!({ "dryRun": true })));
    }
    match host.launch(request)? {
        Launched::Started { run, notice } => {
            let next = match host.kind {
                Kind::Client { .. } => {
                    "To wait for its end, use the wait action, or view with watch: true."
                }
                Kind::Session { .. } | Kind::OneShot => {
                    "A notice arrives when it ends; do not poll."
                }
            };
            Ok(ToolResult::new(
                format!("{notice}\n{next}"),
                json!({ "status": record::brief(&run) }),
            ))
        }
        Launched::Awaited(reading) => awaited(host, &reading),
    }
}

pub fn wait(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let run = host.follow(control::find_live(&host.store, given.name())?)?;
    awaited(host, &Reading::load_agents(&host.store, &run)?)
}

fn awaited(host: &Host, reading: &Reading) -> Result<ToolResult> {
    let (run, summary) = (&reading.run, summary::summary(&host.store, reading)?);
    if run.is_live() {
        let next = format!(
            "The run goes on. For its result, use the wait action with name {}.",
            run.short_id()
        );
        return Ok(ToolResult::new(
            format!("{summary}\n{next}"),
            json!({ "status": record::brief(run) }),
        ));
    }
    ensure!(run.is_ok(), summary);
    Ok(ToolResult::new(summary, json!({ "result": record::whole(&host.store, reading)? })))
}

pub fn direct(
    host: &Host,
    given: &Parameters,
    directive: control::Directive,
) -> Result<ToolResult> {
    let run = control::find_live(&host.store, given.name())?;
    let message = control::direct(&host.project, &host.store, &run, &directive)?;
    Ok(ToolResult::new(message, json!({ "run": record::brief(&host.store.refresh(&run)?) })))
}

pub fn cancel(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let cancellation =
        control::cancel(&host.store, &control::find_live(&host.store, given.name())?)?;
    let message = cancellation.to_string();
    Ok(ToolResult::new(
        &message,
        json!({ "message": message, "run": record::brief(cancellation.run()) }),
    ))
}

pub fn list(host: &Host) -> Result<ToolResult> {
    let runs = host.store.newest(text::LISTED_RUNS)?;
    let records: Vec<_> = runs.iter().map(record::brief).map(Value::from).collect();
    Ok(ToolResult::new(text::runs_table(&runs, host.columns()), json!({ "runs": records })))
}

pub fn view(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let mut run = host.store.find(given.name())?;
    if given.watch == Some(true) {
        run = host.follow(run)?;
    }
    let (store, reading) = (&host.store, &Reading::load(&host.store, &run)?);
    let page = match given.agent.map(Numbered::Agent).or(given.command.map(Numbered::Command)) {
        Some(number) => {
            calls::page(store, reading, reading.numbered(number)?, text::MAX_OUTPUT_CHARS)?
        }
        None => page::view(&host.project, store, reading)?,
    };
    Ok(ToolResult::new(page, json!({ "run": record::brief(&run) })))
}

pub fn report(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let run = host.store.find(given.name())?;
    let mut report = Report::new(&host.project, &host.store, &run, None)?;
    let mut writes = 1;
    while given.watch == Some(true) && !host.is_out_of_time() && report.watch_once()? {
        writes += 1;
        if let Some(Event::Gone) = host.link.wait(WATCH_INTERVAL) {
            break;
        }
    }
    report.write(None)?;
    let (run, path) = (report.run(), report.path.to_string_lossy());
    let details = json!({
        "runId": run.id,
        "reportPath": path,
        "state": run.state,
        "iterations": writes,
        "refreshing": false,
    });
    Ok(ToolResult::new(format!("Wrote {path}\nThe run is {}.", run.status()), details))
}
