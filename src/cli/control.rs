//! The commands that steer a live run, or wait for it.

use std::time::Duration;

use anyhow::Result;

use super::{Exit, Json, running};
use crate::ops::control::{self, Directive};
use crate::ops::launch::Ended;
use crate::project::Project;
use crate::project::console::Console;
use crate::project::settings::LimitSettings;
use crate::project::terminal::{self, safe_line};
use crate::store::{Run, Store};
use crate::views::{Reading, record};

const POLL: Duration = Duration::from_millis(50);

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Pause a run once its agents have finished their turns. It can be resumed
    Pause(LiveRun),
    /// Wait for a run to stop, then print its result and exit as it did
    Wait(LiveRun),
    /// Show or change the limits of a run, live or not
    Limits {
        #[command(flatten)]
        run: LiveRun,
        #[command(flatten)]
        limits: LimitSettings,
    },
    /// Give up on one agent of a live run. The script gets a failed call
    Skip(Agent),
    /// Start one agent of a live run over
    Retry(Agent),
    /// Send a message to one agent of a live run
    Steer {
        #[command(flatten)]
        agent: Agent,
        /// What to tell it
        #[arg(required = true, allow_negative_numbers = true)]
        text: Vec<String>,
    },
}

#[derive(clap::Args)]
pub struct LiveRun {
    /// A run's id or part of it, or a workflow's name [default: the live run]
    run: Option<String>,
    #[command(flatten)]
    json: Json,
}

#[derive(clap::Args)]
pub struct Agent {
    /// A run's id or part of it, or a workflow's name
    run: String,
    /// The agent's number, as `view` shows it
    #[arg(value_name = "N")]
    number: u32,
    #[command(flatten)]
    json: Json,
}

impl Command {
    pub fn run(self, project: &Project, console: &mut dyn Console) -> Result<Exit> {
        let store = &Store::new(project);
        let (reference, json, directive) = match self {
            Self::Wait(LiveRun { run, json }) => {
                return wait(store, &control::find_live(store, run.as_deref())?, json, console);
            }
            Self::Pause(LiveRun { run, json }) => (run, json, Directive::Pause),
            Self::Limits { run: LiveRun { run, json }, limits } => {
                // Only an agent's commands run inside a workflow.
                let is_from_model = crate::process::depth() > 0;
                (run, json, Directive::Limits { limits, is_from_model })
            }
            Self::Skip(it) => (Some(it.run), it.json, Directive::Skip { agent: it.number }),
            Self::Retry(it) => (Some(it.run), it.json, Directive::Retry { agent: it.number }),
            Self::Steer { agent: it, text } => {
                (Some(it.run), it.json, Directive::Steer { agent: it.number, text: text.join(" ") })
            }
        };
        let run = control::find_live(store, reference.as_deref())?;
        let mut message = control::direct(project, store, &run, &directive)?;
        if let Directive::Pause = directive {
            console.warn(&message)?;
            message = control::Stopping::Stopped(until_stopped(store, &run, console)?).to_string();
        }
        match json.json {
            true => console.show_json(&record::brief(&store.refresh(&run)?).into())?,
            false => console.show(&message)?,
        }
        Ok(Exit::Success)
    }
}

fn wait(store: &Store, run: &Run, json: Json, console: &mut dyn Console) -> Result<Exit> {
    let stopped = until_stopped(store, run, console)?;
    if run.is_live() {
        terminal::ring();
    }
    let (reading, output) = (Reading::load_agents(store, &stopped)?, store.output(&stopped)?);
    running::conclude(store, &Ended { reading, output, is_stored: true }, json.json)
}

/// Meanwhile it tells of each question, since the run would wait for ever.
fn until_stopped(store: &Store, run: &Run, console: &mut dyn Console) -> Result<Run> {
    let mut told = Vec::new();
    loop {
        let run = store.refresh(run)?;
        if !run.is_live() {
            store.wait_for_release(&run)?;
            return Ok(run);
        }
        let questions =
            if run.totals.waiting_questions > 0 { store.questions(&run)? } else { Vec::new() };
        for (id, question) in questions {
            if !told.contains(&id) {
                told.push(id);
                terminal::ring();
                let (text, command) =
                    (safe_line(&question.text), run.answer_command(id, &question));
                console.warn(&format!("It asks: {text}\n  {command}"))?;
            }
        }
        console.sleep(POLL)?;
    }
}
