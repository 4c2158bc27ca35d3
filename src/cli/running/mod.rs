//! `run`, `start`, `resume` and `fork`.

mod dry;
mod flags;

use std::ffi::OsString;

use anyhow::Result;
use serde_json::{Value, json};

use self::flags::Flags;
use super::check::print_diagnostics;
use super::progress::Progress;
use super::{Exit, Global};
use crate::model::{Call, LogEntry, RunState, Totals, format};
use crate::ops::launch;
use crate::project::input::InputArgs;
use crate::project::{Project, terminal};
use crate::runtime::attempt::Finished;
use crate::runtime::prepare::{Order, Prepared, Rejected};
use crate::runtime::{Watcher, attempt, prepare};
use crate::store::{Run, Store};
use crate::views::record::{Failure, brief};
use crate::views::text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a workflow, and print its result
    Run(New),
    /// Run a workflow in the background
    #[command(aliases = ["bg", "background"])]
    Start(New),
    /// Continue a run, reusing what it has finished
    Resume {
        /// A run's id or part of it, or a workflow's name [default: the latest run]
        run: Option<String>,
        /// Also resume a run that completed with nothing failed
        #[arg(short, long)]
        force: bool,
        #[command(flatten)]
        again: Again,
    },
    /// Make a new run that reuses another's results
    Fork {
        /// A run's id or part of it, or a workflow's name
        run: String,
        #[command(flatten)]
        input: InputArgs,
        /// Reuse only what came before this phase, label or agent number
        #[arg(long, value_name = "CALL_OR_PHASE")]
        before: Option<String>,
        #[command(flatten)]
        again: Again,
    },
}

#[derive(clap::Args)]
pub struct New {
    /// A name, or the path of a file
    workflow: String,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub struct Again {
    /// Hand the script its failed calls again, and do not retry them
    #[arg(long)]
    keep_failures: bool,
    /// Run in the background
    #[arg(long)]
    background: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Command {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let project = global.project()?;
        let (flags, input, again) = match &self {
            Self::Run(new) | Self::Start(new) => (&new.flags, new.input.read_if_given()?, None),
            Self::Resume { again, .. } => (&again.flags, None, Some(again)),
            Self::Fork { input, again, .. } => (&again.flags, input.read_if_given()?, Some(again)),
        };
        let wants_background =
            matches!(self, Self::Start(_)) || again.is_some_and(|it| it.background);
        if wants_background && !flags.detached && !flags.dry_run {
            return start(&project, input, flags);
        }
        let order =
            Order { keep_failures: again.is_some_and(|it| it.keep_failures), ..flags.order() };
        let prepared = match &self {
            Self::Run(new) | Self::Start(new) => {
                prepare::new_run(project, &new.workflow, input.unwrap_or_else(|| json!({})), order)
            }
            Self::Resume { run, force, .. } => {
                prepare::resume(project, run.as_deref(), *force, order)
            }
            Self::Fork { run, before, .. } => {
                prepare::fork(project, run, before.as_deref(), input, order)
            }
        };
        let prepared = match prepared.map_err(anyhow::Error::downcast::<Rejected>) {
            Ok(prepared) => prepared,
            Err(rejected) => return reject(&rejected?, flags),
        };
        print_diagnostics(&prepared.script.warnings);
        if flags.dry_run { dry::run(prepared, flags) } else { run(prepared, flags) }
    }
}

fn reject(Rejected(diagnostics): &Rejected, flags: &Flags) -> Result<Exit> {
    print_diagnostics(diagnostics);
    if flags.json && !flags.detached {
        terminal::print_json(&json!({"ok": false, "diagnostics": diagnostics}))?;
    }
    Ok(Exit::Usage)
}

/// Runs this same command line again, detached.
fn start(project: &Project, input: Option<Value>, flags: &Flags) -> Result<Exit> {
    let mut arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if terminal::is_interactive() {
        launch::add_flag(&mut arguments, "--wait-for-answers");
    }
    if input.is_some() {
        launch::add_flag(&mut arguments, "--input-piped");
    }
    let started =
        launch::detach_with_notes(project, &arguments, input.map(|it| it.to_string()).as_deref())?;
    let run = Store::new(project).find(Some(&started.run_id))?;
    let [dashboard, view, cancel] = ["dashboard", "view", "cancel"].map(|name| run.command(name));
    terminal::note(format_args!(
        "{}\nDirectory: {}\nFollow it with `{dashboard}` or `{view}`; stop it with `{cancel}`.",
        started.notes,
        run.dir.display()
    ));
    if flags.json { terminal::print_json(&brief(&run)) } else { terminal::print(&run.id) }?;
    Ok(Exit::Success)
}

fn run(prepared: Prepared, flags: &Flags) -> Result<Exit> {
    let store = Store::new(&prepared.project);
    let mut progress = Progress::on_stderr();
    let finished = attempt::run(prepared, None, &mut progress);
    progress.finish();
    let Finished { run, output, is_stored, .. } = finished?;
    let stored = is_stored.then(|| store.refresh(&run)).transpose()?;
    let failures = stored.as_ref().map(|run| store.failures(run)).transpose()?.unwrap_or_default();
    let (time, spend) = (format::duration(run.totals.elapsed_ms), run.totals.spend);
    let (agents, reused) =
        (format::count(run.totals.agent_count, "agent"), run.totals.cached_calls);
    let reused = if reused > 0 { format!(" · {reused} reused") } else { String::new() };
    tell_ending(&run, &format!("{time} · {agents}{reused} · {spend}"), &failures);
    if run.is_resumable() {
        terminal::note(format_args!("Continue it with: {}", run.command("resume")));
    }
    match (flags.json, stored) {
        (true, Some(run)) => terminal::print_json(&store.record(&run)?)?,
        (true, None) => terminal::print_json(&brief(&run))?,
        (false, _) => print_output(output.as_ref())?,
    }
    Ok(exit_of(&run))
}

fn tell_ending(run: &Run, figures: &str, failures: &[Failure]) {
    let name = terminal::safe_line(&run.workflow);
    terminal::note(format_args!("{} {name} {} · {figures}", run.icon(), run.status()));
    let integrity = text::integrity_text(&run.totals.integrity);
    for line in integrity.into_iter().chain(text::failure_lines(failures)) {
        terminal::note(format_args!("  {line}"));
    }
    if let Some(error) = &run.error {
        terminal::note(format_args!("error: {}", error.strip_prefix("Error: ").unwrap_or(error)));
    }
}

fn print_output(output: Option<&Value>) -> Result<()> {
    output.map_or(Ok(()), |output| terminal::print(text::output_text(output)))
}

fn exit_of(run: &Run) -> Exit {
    match run.state {
        RunState::Completed if run.is_partial() => Exit::Partial,
        RunState::Completed => Exit::Success,
        RunState::Paused => Exit::Paused,
        RunState::Cancelled => Exit::Cancelled,
        RunState::Failed | RunState::Running | RunState::Stale => Exit::Failed,
    }
}

impl Watcher for Progress {
    fn call(&mut self, call: &Call) {
        Progress::call(self, call);
    }

    fn log(&mut self, entry: &LogEntry) {
        Progress::log(self, entry);
    }

    fn tick(&mut self, totals: &Totals) {
        self.totals(totals);
        Progress::tick(self);
    }

    fn hold(&mut self, is_held: bool) {
        if is_held { self.suspend() } else { self.resume() }
    }
}
