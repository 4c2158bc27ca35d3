//! The commands that look at, stop and delete runs.

mod answer;
mod changes;
mod cleanup;
mod transfer;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Json, Yes};
use crate::model::format;
use crate::ops::control;
use crate::project::console::Console;
use crate::project::terminal::table;
use crate::project::{Project, now_ms};
use crate::store::Store;
use crate::store::heartbeats::{self, Session};
use crate::store::lock::RunLock;
use crate::views::calls::{self, Numbered};
use crate::views::{Reading, page, record, text};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List runs, newest first
    Runs {
        /// How many to list
        #[arg(long, value_name = "N", default_value_t = text::LISTED_RUNS)]
        limit: usize,
        #[command(flatten)]
        json: Json,
    },
    /// Show a run: its state, cost, agents, timeline, files and output
    View {
        #[command(flatten)]
        run: Reference,
        /// Show one agent: its turns, tool calls and results
        #[arg(long, value_name = "N")]
        agent: Option<u32>,
        /// Show one of the script's commands, with its output
        #[arg(long, value_name = "N", conflicts_with = "agent")]
        command: Option<u32>,
        #[command(flatten)]
        json: Json,
    },
    /// Show what a run changed in the project's files, as a patch
    Diff(changes::Diff),
    /// Take a run's edits off the files, keeping what you have done since
    Undo(changes::Undo),
    /// Stop a run, so that it can be resumed later
    #[command(visible_alias = "stop")]
    Cancel {
        /// A run's id or part of it, or a workflow's name [default: the live run]
        run: Option<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Answer a run's question, or list the questions that wait
    Answer(answer::Answer),
    /// Write a run to one file, for another checkout or machine
    Export(transfer::Export),
    /// Add the run in a file that `export` wrote
    Import(transfer::Import),
    /// Delete a run, with its journal and files
    #[command(aliases = ["rm-run", "delete-run-artifacts"])]
    DeleteRun {
        #[command(flatten)]
        run: Reference,
        #[command(flatten)]
        yes: Yes,
    },
    /// List the Pi sessions that are open in this project
    #[command(alias = "session")]
    Sessions {
        #[command(flatten)]
        json: Json,
    },
    /// Delete old runs, heartbeats, drafts and temporary files
    #[command(aliases = ["prune", "gc"])]
    Cleanup(cleanup::Cleanup),
}

#[derive(clap::Args)]
pub struct Reference {
    /// A run's id or part of it, or a workflow's name [default: the latest run]
    run: Option<String>,
}

impl Command {
    pub fn perform(self, project: &Project, console: &mut dyn Console) -> Result<()> {
        let store = Store::new(project);
        match self {
            Self::Runs { limit, json } => list(&store, limit, json, console),
            Self::View { run, agent, command, json } => {
                let reading = &Reading::load(&store, &store.find(run.run.as_deref())?)?;
                let numbered = agent.map(Numbered::Agent).or(command.map(Numbered::Command));
                match (numbered.map(|it| reading.numbered(it)).transpose()?, json.json) {
                    (None, true) => console.show_json(&record::detailed(&store, reading)?.into()),
                    (None, false) => console.show_markdown(&page::view(project, &store, reading)?),
                    (Some(call), true) => console.show_json(&calls::record(&store, reading, call)?),
                    (Some(call), false) => {
                        console.show_markdown(&calls::page(&store, reading, call, usize::MAX)?)
                    }
                }
            }
            Self::Cancel { run, json } => {
                let cancellation =
                    control::cancel(&store, &control::find_live(&store, run.as_deref())?)?;
                if json.json {
                    return console.show_json(&record::brief(cancellation.run()).into());
                }
                console.show(&cancellation.to_string())
            }
            Self::Diff(diff) => diff.perform(project, &store, console),
            Self::Undo(undo) => undo.perform(project, &store, console),
            Self::Answer(answer) => answer.perform(&store, console),
            Self::DeleteRun { run, yes } => {
                let run = store.find(run.run.as_deref())?;
                if run.is_live() {
                    return Err(RunLock::refusal(&run.dir));
                }
                let question = format!("Delete run {} ({}) and its files?", run.id, run.status());
                console.insist(&question, yes.yes)?;
                let kept = crate::ops::worktrees::delete_run(project, &store, &run)?;
                console.show(&format!("Deleted run {}", run.id))?;
                kept.iter()
                    .try_for_each(|it| console.show(&format!("Unmerged work is kept in {it}")))
            }
            Self::Sessions { json } => {
                let sessions = heartbeats::sessions(project, console.session());
                if json.json {
                    return console.show_json(&json!(sessions));
                }
                console.show(&sessions_table(&sessions))
            }
            Self::Export(export) => export.perform(project, &store, console),
            Self::Import(import) => import.perform(project, &store, console),
            Self::Cleanup(cleanup) => cleanup.perform(project, &store, console),
        }
    }
}

fn list(store: &Store, limit: usize, json: Json, console: &mut dyn Console) -> Result<()> {
    let runs = store.newest(limit)?;
    if json.json {
        return console.show_json(&runs.iter().map(record::brief).map(Value::from).collect());
    }
    console.show(&text::runs_table(&runs, console.columns()))?;
    match store.count()?.saturating_sub(limit) {
        0 => Ok(()),
        older => {
            console.warn(&format!("And {}; raise --limit.", format::count(older, "older run")))
        }
    }
}

fn sessions_table(sessions: &[Session]) -> String {
    if sessions.is_empty() {
        return "No Pi session is open in this project.".to_owned();
    }
    table(sessions.iter().map(|Session { heartbeat, state, current }| {
        let about = &heartbeat.about;
        let age = (now_ms() - heartbeat.updated_at.as_millisecond()).max(0).unsigned_abs();
        [
            if *current { "current".to_owned() } else { state.to_string() },
            format!("pid {}", heartbeat.pid),
            about.mode.clone(),
            format!("seen {} ago", format::duration(age)),
            format::count(heartbeat.active_workflow_runs, "live run"),
            about.session_name.clone().unwrap_or_default(),
            about.session_file.clone().unwrap_or_default(),
        ]
    }))
}
