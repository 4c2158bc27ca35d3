//! The commands that put moonflow inside other agents.

use std::path::PathBuf;

use clap::{CommandFactory, Parser};

use super::{Exit, Global, misuse};
use crate::dashboard::{Ending, Options};
use crate::hosts::pi::dashboard::{Choice, Request};
use crate::hosts::pi::{CommandLine, Performed};
use crate::hosts::setup::Setup;
use crate::hosts::{mcp, pi};
use crate::project::console::{Console, Terminal};
use crate::project::{Project, terminal};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add moonflow to Pi, Claude Code or Codex
    Setup(Setup),
    /// Serve the dynamic_workflow tool to an MCP client, over stdio
    Mcp {
        /// How long a call waits for a run before it says that the run goes on [default: 50s, and
        /// no limit for Claude Code]
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
        patience: Option<std::time::Duration>,
    },
    /// Serve one request of Pi's extension
    #[command(hide = true)]
    PiRequest,
    /// Show the dashboard for Pi's extension
    #[command(hide = true)]
    PiDashboard { request: PathBuf },
}

impl Command {
    pub fn run(self, global: &Global) -> anyhow::Result<Exit> {
        let project = global.project()?;
        match self {
            Self::Setup(setup) => {
                terminal::print(setup.perform(&project, &mut Terminal)?.join("\n"))?
            }
            Self::Mcp { patience } => mcp::serve(project, patience)?,
            Self::PiRequest => pi::serve(project, global)?,
            Self::PiDashboard { request } => {
                pi::dashboard::serve(&request, |request| show_dashboard(project, request))?
            }
        }
        Ok(Exit::Success)
    }
}

fn show_dashboard(project: Project, request: Request) -> anyhow::Result<Option<Choice>> {
    let options =
        Options { session: Some(request.session), ..serde_json::from_value(request.options)? };
    Ok(match super::watching::watch(project, options)? {
        Ending::Closed => None,
        Ending::Switch(file) => Some(Choice::Switch { file }),
        Ending::Draft { draft, scaffold } => {
            Some(Choice::Draft { name: draft.name, pattern: scaffold.name })
        }
    })
}

// It has no global flags, so what is typed in Pi cannot change the project or its trust.
#[derive(Parser)]
#[command(name = "/workflow", no_binary_name = true, max_term_width = 100)]
struct SlashCommand {
    #[command(subcommand)]
    command: super::Command,
}

impl CommandLine for Global {
    fn definition(&self) -> clap::Command {
        // A subcommand has no arguments until it is built.
        SlashCommand::command().mut_subcommands(|mut subcommand| {
            subcommand.build();
            subcommand
        })
    }

    fn perform(&self, words: Vec<String>, console: &mut dyn Console) -> anyhow::Result<Performed> {
        match SlashCommand::try_parse_from(words).map(|parsed| parsed.command) {
            Ok(super::Command::Running(command)) if !command.is_dry() => {
                Ok(Performed::Launch(Box::new(command.request()?.0)))
            }
            Ok(super::Command::Watching(command)) if let Some(options) = command.dashboard() => {
                Ok(Performed::Dashboard(serde_json::json!(options)))
            }
            Ok(command) => Ok(match command.run(self, console)? {
                Exit::Success => Performed::Succeeded,
                _ => Performed::Failed,
            }),
            Err(help) if !help.use_stderr() => {
                console.show(&help.to_string()).map(|()| Performed::Succeeded)
            }
            Err(error) => Err(misuse(&error)),
        }
    }
}
