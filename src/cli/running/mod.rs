//! `run`, `start`, `resume` and `fork`.

mod dry;

use std::path::PathBuf;

use anyhow::{Result, bail};
use nix::unistd::{getpgrp, tcgetpgrp};
use serde_json::Value;

use super::check::print_diagnostics;
use super::{Exit, Global};
use crate::model::{RunState, format};
use crate::ops::Problem;
use crate::ops::child::{self, Parent, Reply};
use crate::ops::launch::{self, Ended, Order, Request, ResumeOptions, Source};
use crate::project::input::InputArgs;
use crate::project::{Project, terminal};
use crate::runtime::Audience;
use crate::runtime::prepare::Prepared;
use crate::store::{Run, Store};
use crate::views::record::{self, brief};
use crate::views::{Reading, text};

#[derive(clap::Subcommand)]
#[command(defer = true)]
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
    /// Carry out the request of another moonflow process
    #[command(name = child::COMMAND, hide = true)]
    Child,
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
    #[command(flatten)]
    options: ResumeOptions,
    /// Run in the background
    #[arg(long)]
    background: bool,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Default, clap::Args)]
pub struct Flags {
    /// Print the run's record as JSON
    #[arg(long)]
    json: bool,
    /// Let questions wait for `moonflow answer`
    #[arg(long)]
    wait_for_answers: bool,
    #[command(flatten)]
    order: Order,
    /// Script the answers and failures by label
    #[arg(long, value_name = "FILE", requires = "dry_run", help_heading = "Dry run")]
    answers: Option<PathBuf>,
    /// Show each prompt
    #[arg(long, requires = "dry_run", help_heading = "Dry run")]
    show_prompts: bool,
}

impl Command {
    pub fn run(self, global: &Global) -> Result<Exit> {
        if matches!(self, Self::Child) {
            return serve(global);
        }
        let project = global.project()?;
        let (mut request, flags) = self.request()?;
        if request.order.is_background {
            return start(&project, request, &flags);
        }
        // A shell's background job would be stopped for reading its terminal.
        if terminal::is_interactive() && tcgetpgrp(std::io::stdin()) == Ok(getpgrp()) {
            request.order.audience = Audience::Terminal;
        }
        let prepared = request.prepare(project)?;
        print_diagnostics(&prepared.script.warnings);
        if prepared.order.is_dry { dry::run(prepared, &flags) } else { run(prepared, &flags, None) }
    }

    pub fn is_dry(&self) -> bool {
        match self {
            Self::Run(new) | Self::Start(new) => new.flags.order.is_dry,
            Self::Resume { again, .. } | Self::Fork { again, .. } => again.flags.order.is_dry,
            Self::Child => false,
        }
    }

    /// What is asked for, and the flags that say how to show it.
    pub fn request(self) -> Result<(Request, Flags)> {
        let first = |new: New, background| -> Result<_> {
            let again = Again { options: ResumeOptions::default(), background, flags: new.flags };
            Ok((Source::new(new.workflow, new.input.read_if_given()?), again))
        };
        let (source, Again { options, background, flags }) = match self {
            Self::Run(new) => first(new, false)?,
            Self::Start(new) => first(new, true)?,
            Self::Resume { run, force, again } => (Source::Resume { run, force }, again),
            Self::Fork { run, input, before, again } => {
                (Source::Fork { run, before, input: input.read_if_given()? }, again)
            }
            Self::Child => bail!("this command reads its request from stdin"),
        };
        let order = Order {
            resume: options,
            is_background: background && !flags.order.is_dry,
            audience: if flags.wait_for_answers { Audience::Remote } else { Audience::Nobody },
            ..flags.order.clone()
        };
        Ok((Request { source, order }, flags))
    }
}

/// The other end of [`child`].
fn serve(global: &Global) -> Result<Exit> {
    let mut parent = Parent::attach()?;
    let result = serve_request(global, &mut parent);
    // A run that has started has replied already.
    parent.reply(&match &result {
        Ok(exit) => Reply::Rehearsed { is_ok: *exit == Exit::Success },
        Err(error) => Reply::Refused(Problem::of(error)),
    })?;
    result
}

fn serve_request(global: &Global, parent: &mut Parent) -> Result<Exit> {
    let (prepared, flags) = (parent.request()?.prepare(global.project()?)?, &Flags::default());
    print_diagnostics(&prepared.script.warnings);
    if prepared.order.is_dry {
        dry::run(prepared, flags)
    } else {
        run(prepared, flags, Some(parent))
    }
}

fn start(project: &Project, request: Request, flags: &Flags) -> Result<Exit> {
    let request = if terminal::is_interactive() { request.attended() } else { request };
    let started = child::start_in_background(project, request)?;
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

fn run(prepared: Prepared, flags: &Flags, parent: Option<&mut Parent>) -> Result<Exit> {
    let store = Store::new(&prepared.project);
    conclude(&store, &launch::run(prepared, parent)?, flags.json)
}

/// Says how a run ended, and prints its result.
pub fn conclude(store: &Store, ended: &Ended, as_json: bool) -> Result<Exit> {
    let Ended { reading, output, is_stored } = ended;
    let run = &reading.run;
    let (time, spend) = (format::duration(run.totals.elapsed_ms), run.totals.spend);
    let (agents, reused) =
        (format::count(run.totals.agent_count, "agent"), run.totals.cached_calls);
    let reused = if reused > 0 { format!(" · {reused} reused") } else { String::new() };
    let nested = match spend.nested_agents {
        0 => String::new(),
        count => format!(" · {count} more in runs that they started"),
    };
    tell_ending(reading, &format!("{time} · {agents}{nested}{reused} · {spend}"));
    let names_a_command = run.state == crate::model::RunState::Paused
        && run.error.as_ref().is_some_and(|cause| cause.contains(&run.command("resume")));
    if run.is_resumable() && !names_a_command {
        terminal::note(format_args!("Continue it with: {}", run.resume_command()));
    }
    match (as_json, is_stored) {
        (true, true) => terminal::print_json(&record::whole(store, reading)?)?,
        (true, false) => terminal::print_json(&brief(run))?,
        (false, _) => print_output(output.as_ref())?,
    }
    Ok(exit_of(run))
}

fn tell_ending(reading: &Reading, figures: &str) {
    let run = &reading.run;
    let name = terminal::safe_line(&run.workflow);
    terminal::note(format_args!("{} {name} {} · {figures}", run.icon(), run.status()));
    let integrity = text::integrity_text(&run.totals.integrity);
    for line in integrity.into_iter().chain(reading.failure_lines()) {
        terminal::note(format_args!("  {line}"));
    }
    if let Some(verdict) = text::verdict_text(run) {
        terminal::note(format_args!("  Verdict: {verdict}"));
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
        RunState::Completed if run.is_rejected() => Exit::Rejected,
        RunState::Completed if run.is_partial() => Exit::Partial,
        RunState::Completed => Exit::Success,
        RunState::Paused => Exit::Paused,
        RunState::Cancelled => Exit::Cancelled,
        RunState::Failed | RunState::Running | RunState::Stale => Exit::Failed,
    }
}
