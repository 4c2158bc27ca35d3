//! `--dry-run`: what a run would do.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Flags, exit_of, print_output, tell_ending};
use crate::cli::Exit;
use crate::engine::estimate::Count;
use crate::model::format::count;
use crate::model::{Call, CallId, CallKind, CallState, LogEntry, Totals};
use crate::ops::estimate::Planned;
use crate::project::terminal::{self, note, safe_line};
use crate::runtime::agent::Answers;
use crate::runtime::attempt::Finished;
use crate::runtime::prepare::Prepared;
use crate::runtime::{Watcher, attempt};
use crate::views::Reading;
use crate::views::estimate::Estimate;
use crate::views::failures::FailedWork;
use crate::views::progress::Progress;
use crate::views::record::brief;
use crate::views::standing::is_reused;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    dry_run: bool,
    #[serde(flatten)]
    run: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<Value>,
    failures: Vec<FailedWork<'a>>,
    estimate: Value,
    calls: &'a [Seen],
    logs: &'a [LogEntry],
    artifacts: BTreeMap<String, String>,
    files: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct Seen {
    kind: CallKind,
    label: String,
    state: CallState,
    phase: Option<String>,
    workflow: Option<String>,
    node: Option<u32>,
    line: Option<u32>,
    model: Option<String>,
    effort: Option<String>,
    tools: Option<Vec<String>>,
    prompt: Option<String>,
    error: Option<String>,
    retried: bool,
    reused: bool,
    /// Why a resume would not reuse it.
    reason: Option<String>,
}

struct Onlooker {
    progress: Progress,
    calls: Vec<Seen>,
    planned: Planned,
    has_records: bool,
    has_made_up_a_result: bool,
    positions: HashMap<CallId, usize>,
    failed: BTreeMap<CallId, Call>,
    logs: Vec<LogEntry>,
}

pub fn run(prepared: Prepared, flags: &Flags) -> Result<Exit> {
    let answers = flags.answers.as_deref().map(Answers::load).transpose()?.unwrap_or_default();
    let has_records = prepared.origin.has_records();
    note("Dry run: the answers are made up, and nothing is launched, fetched or written.");
    let mut seen = Onlooker {
        progress: Progress::on_stderr(),
        calls: Vec::new(),
        planned: Planned::default(),
        has_records,
        has_made_up_a_result: false,
        positions: HashMap::new(),
        failed: BTreeMap::new(),
        logs: Vec::new(),
    };
    let (project, settings) = (prepared.project.clone(), prepared.agents.clone());
    let finished = attempt::run(prepared, Some(answers), &mut seen);
    seen.progress.finish();
    let Finished { run, output, files, .. } = finished?;
    let estimate = seen.planned.estimate(&project, &run.workflow, settings)?;
    seen.tell_calls(flags.show_prompts, &estimate);
    let reading = Reading::in_memory(run, seen.failed, seen.logs);
    tell_ending(&reading, "dry run, nothing spent");
    if flags.json {
        terminal::print_json(&Record {
            dry_run: true,
            run: brief(&reading.run),
            output,
            failures: reading.failures().collect(),
            estimate: estimate.json(),
            calls: &seen.calls,
            logs: &reading.logs,
            artifacts: files.dry_artifacts(),
            files: files.dry_files(),
        })?;
    } else {
        print_output(output.as_ref())?;
    }
    let mut run = reading.run;
    let is_made_up = run.totals.agent_count > 0 && flags.answers.is_none();
    if is_made_up && run.totals.verdict.take().is_some_and(|verdict| !verdict.passed) {
        note("The verdict rests on made-up answers, so it does not set the exit code.");
    }
    Ok(exit_of(&run))
}

impl Onlooker {
    fn tell_calls(&self, shows_prompts: bool, estimate: &Estimate) {
        let has_records = self.has_records;
        for call in self.calls.iter().filter(|call| call.kind.is_notable()) {
            let (kind, label) = (call.kind, safe_line(&call.label));
            if has_records && call.reused {
                note(format_args!("reuse {kind} {label}"));
            } else if has_records {
                note(format_args!(
                    "run   {kind} {label}: {}",
                    call.reason.as_deref().unwrap_or("it is new")
                ));
            }
            if shows_prompts && let Some(prompt) = &call.prompt {
                note(format_args!("\n── {label} ──\n{prompt}"));
            }
        }
        note(format_args!("\n{}", estimate.table()));
        if has_records && self.live().next().is_some() && self.calls.iter().any(|it| it.reused) {
            note(
                "Real answers may lead to other calls, and real edits put reused answers out of date.",
            );
        }
        let outside = self
            .live()
            .filter(|call| matches!(call.kind, CallKind::Bash | CallKind::Fetch))
            .count();
        if outside > 0 {
            note(format_args!(
                "{} to bash or fetch did not really run, so these counts may be low.",
                count(outside, "call")
            ));
        }
    }

    fn live(&self) -> impl Iterator<Item = &Seen> {
        self.calls.iter().filter(|call| !call.reused)
    }
}

impl Watcher for Onlooker {
    fn asked(&mut self, call: &Call, fields: &Value) {
        let agent = call.agent.as_deref();
        // After a made-up result, a real one could leave a call unmade or put a record out of date.
        if self.has_records && self.has_made_up_a_result {
            self.planned.add_call(call, fields, Count { least: 0, most: 1 });
        } else if !is_reused(call) {
            self.planned.add_call(call, fields, Count { least: 1, most: 1 });
        }
        self.positions.insert(call.id, self.calls.len());
        self.calls.push(Seen {
            kind: call.kind,
            label: call.label.clone(),
            state: call.state,
            phase: call.phase.clone(),
            workflow: call.workflow.clone(),
            node: call.node,
            line: call.line,
            model: agent.and_then(|agent| agent.model.clone()),
            effort: agent.and_then(|agent| agent.effort.clone()),
            tools: serde::Deserialize::deserialize(&fields["tools"]).ok(),
            prompt: fields["prompt"].as_str().map(String::from),
            error: None,
            retried: false,
            reused: is_reused(call),
            reason: if call.asked_in == call.attempt { call.rerun_reason.clone() } else { None },
        });
    }

    fn call(&mut self, call: &Call) {
        self.has_made_up_a_result |=
            call.kind.is_notable() && call.ended_at.is_some() && !is_reused(call);
        if call.error.is_some() {
            self.failed.insert(call.id, call.clone());
        }
        if let Some(seen) = self.positions.get(&call.id).and_then(|&at| self.calls.get_mut(at)) {
            (seen.state, seen.error, seen.retried) = (call.state, call.error.clone(), call.retried);
        }
    }

    fn log(&mut self, entry: &LogEntry) {
        self.progress.log(entry);
        self.logs.push(entry.clone());
    }

    fn tick(&mut self, _: &Totals) {
        self.progress.tick();
    }

    fn hold(&mut self, _: bool) {}
}
