//! The command line.

mod check;
mod control;
mod doctor;
mod graph;
mod hosts;
mod running;
mod runs;
mod trust;
mod watching;
mod worker;
mod workflows;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::ops::{Problem, ProblemKind};
use crate::project::console::{Console, Terminal};
use crate::project::{Project, Trust, terminal};
use crate::runtime::prepare::Rejected;

const AFTER_HELP: &str = "\
Try it without an agent or a key:  moonflow run hello --dry-run

Exit codes: 0 completed, 1 failed, 2 bad usage or a failed check,
3 completed with failed calls or branches, 4 paused, 5 completed with the verdict no, 130 cancelled";

/// Runs multi-agent workflows written in plain JavaScript.
#[derive(Parser)]
#[command(name = "moonflow", version, after_help = AFTER_HELP, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
pub struct Global {
    /// Act as if started in this directory
    #[arg(short = 'C', global = true, value_name = "DIR", display_order = 899)]
    directory: Option<PathBuf>,
    /// Ignore the project's workflows, personas and settings, and keep its runs elsewhere
    #[arg(long, global = true, display_order = 900)]
    pub untrusted: bool,
}

impl Global {
    fn enter_directory(&self) -> anyhow::Result<()> {
        let Some(dir) = &self.directory else { return Ok(()) };
        std::env::set_current_dir(dir)
            .map_err(|error| crate::usage!("-C {}: {error}", dir.display()))
    }

    pub fn project(&self) -> anyhow::Result<Project> {
        Project::current(if self.untrusted { Trust::Untrusted } else { Trust::AsRecorded })
    }
}

#[derive(Args, Clone, Copy)]
pub struct Json {
    /// Print one JSON value
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Clone, Copy)]
pub struct Yes {
    /// Do not ask for confirmation
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
enum Command {
    #[command(flatten)]
    Check(check::Command),
    #[command(flatten)]
    Graph(graph::Command),
    #[command(flatten)]
    Running(running::Command),
    #[command(flatten)]
    Runs(runs::Command),
    #[command(flatten)]
    Control(control::Command),
    #[command(flatten)]
    Watching(watching::Command),
    #[command(flatten)]
    Workflows(workflows::Command),
    #[command(flatten)]
    Hosts(hosts::Command),
    #[command(flatten)]
    Doctor(doctor::Command),
    /// Make the calls of runs that other machines start with --remote
    Worker(worker::Options),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// The exit codes, which people's scripts rely on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failed = 1,
    /// Bad usage, or the check found an error.
    Usage = 2,
    /// Completed, but with failed calls or branches.
    Partial = 3,
    Paused = 4,
    /// Completed, with the verdict no.
    Rejected = 5,
    Cancelled = 130,
}

pub fn main() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(Cli { global, command }) => {
            let ran = global.enter_directory().and_then(|()| command.run(&global, &mut Terminal));
            ran.unwrap_or_else(|error| report(&error))
        }
        Err(error) if error.use_stderr() && wants_json() => report(&misuse(&error)),
        Err(error) => error.exit(),
    };
    ExitCode::from(exit as u8)
}

impl Command {
    fn run(self, global: &Global, console: &mut dyn Console) -> anyhow::Result<Exit> {
        match self {
            Self::Check(command) => command.run(global),
            Self::Graph(command) => command.run(global),
            Self::Running(command) => command.run(global),
            Self::Runs(command) => {
                command.perform(&global.project()?, console).map(|()| Exit::Success)
            }
            Self::Control(command) => command.run(&global.project()?, console),
            Self::Watching(command) => command.run(global, console),
            Self::Workflows(command) => {
                command.perform(&global.project()?, console).map(|()| Exit::Success)
            }
            Self::Hosts(command) => command.run(global),
            Self::Doctor(command) => command.run(global),
            Self::Worker(options) => options.run(global),
            Self::Completions { shell } => completions(shell),
        }
    }
}

fn report(error: &anyhow::Error) -> Exit {
    let problem = Problem::of(error);
    match error.downcast_ref() {
        Some(Rejected(diagnostics)) => check::print_diagnostics(diagnostics),
        None => terminal::note(format_args!("error: {problem}")),
    }
    // `--json` promises one value, and a command may fail after printing its own.
    if wants_json() && !terminal::has_printed() {
        let mut value = serde_json::json!(problem);
        value["ok"] = false.into();
        terminal::print_json(&value).ok();
    }
    match problem.kind {
        ProblemKind::Usage => Exit::Usage,
        ProblemKind::Failure => Exit::Failed,
    }
}

/// Read from the words themselves, since they may not parse.
fn wants_json() -> bool {
    std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json")
}

/// clap words its errors with a prefix of its own.
fn misuse(error: &clap::Error) -> anyhow::Error {
    crate::usage!("{}", error.to_string().trim_start_matches("error: ").trim_end())
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "moonflow", &mut script);
    terminal::print(String::from_utf8(script)?).map(|()| Exit::Success)
}

#[test]
fn the_command_line_is_consistent() {
    Cli::command().debug_assert();
}
