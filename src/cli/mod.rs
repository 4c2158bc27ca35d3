//! The command line.

mod check;
mod doctor;
mod graph;
mod hosts;
pub mod running;
pub mod runs;
mod watching;
pub mod workflows;

use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::ops::{Problem, ProblemKind};
use crate::project::{Project, Trust, terminal};

const AFTER_HELP: &str = "\
Try it without an agent or a key:  moonflow run hello --dry-run

Exit codes: 0 completed, 1 failed, 2 bad usage or a failed check,
3 completed with failed calls or branches, 4 paused, 130 cancelled";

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
    /// Ignore the project's workflows, personas and settings, and keep its runs elsewhere
    #[arg(long, global = true, display_order = 900)]
    pub untrusted: bool,
}

impl Global {
    pub fn project(&self) -> anyhow::Result<Project> {
        Project::current(if self.untrusted { Trust::Untrusted } else { Trust::Trusted })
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
    Watching(watching::Command),
    #[command(flatten)]
    Workflows(workflows::Command),
    #[command(flatten)]
    Hosts(hosts::Command),
    #[command(flatten)]
    Doctor(doctor::Command),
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
    let Cli { global, command } = Cli::parse();
    let result = match command {
        Command::Check(command) => command.run(&global),
        Command::Graph(command) => command.run(&global),
        Command::Running(command) => command.run(&global),
        Command::Runs(command) => command.run(&global),
        Command::Watching(command) => command.run(&global),
        Command::Workflows(command) => command.run(&global),
        Command::Hosts(command) => command.run(&global),
        Command::Doctor(command) => command.run(&global),
        Command::Completions { shell } => completions(shell),
    };
    let exit = result.unwrap_or_else(|error| {
        let problem = Problem::of(&error);
        terminal::note(format_args!("error: {problem}"));
        if problem.kind == ProblemKind::Usage { Exit::Usage } else { Exit::Failed }
    });
    ExitCode::from(exit as u8)
}

/// Every command, with its aliases and help.
pub fn definition() -> clap::Command {
    Cli::command()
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
