//! The commands that put moonflow inside other agents.

use super::{Exit, Global};
use crate::hosts::setup::Setup;
use crate::hosts::{mcp, pi};
use crate::project::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add moonflow to Pi, Claude Code or Codex
    Setup(Setup),
    /// Serve the dynamic_workflow tool to an MCP client, over stdio
    Mcp,
    /// Serve one request of Pi's extension
    #[command(hide = true)]
    PiRequest,
}

impl Command {
    pub fn run(self, global: &Global) -> anyhow::Result<Exit> {
        let project = global.project()?;
        match self {
            Self::Setup(setup) => terminal::print(setup.perform(&project)?.join("\n"))?,
            Self::Mcp => mcp::serve(project)?,
            Self::PiRequest => pi::serve(project)?,
        }
        Ok(Exit::Success)
    }
}
