//! moonflow inside other agents: Pi's extension and the MCP server.
//!
//! Both hand [`actions`] a [`Host`], and carry its messages to whoever is using them.

mod actions;
mod dialogs;
mod launch;
mod link;
pub mod mcp;
pub mod pi;
mod progress;
pub mod setup;

use std::time::Instant;

use launch::LeftRunning;
use link::Link;

use crate::project::Project;
use crate::store::Store;

struct Host {
    project: Project,
    store: Store,
    link: Link,
    kind: Kind,
}

enum Kind {
    /// Pi's TUI or RPC mode. Runs go to the background, and the session is told when they end.
    Session {
        id: String,
        /// The width of its terminal, if it has one.
        columns: Option<u16>,
    },
    /// Pi's print or JSON mode. It ends with its answer, so nothing can go to the background.
    OneShot,
    /// An MCP client, which chooses between front and background but cannot be woken.
    Client {
        can_ask: bool,
        /// When the call must be answered, lest the client give up on it.
        deadline: Option<Instant>,
        left_running: LeftRunning,
    },
}

impl Host {
    fn new(project: Project, link: Link, kind: Kind) -> Self {
        Self { store: Store::new(&project), project, link, kind }
    }

    fn can_ask(&self) -> bool {
        matches!(self.kind, Kind::Session { .. } | Kind::Client { can_ask: true, .. })
    }

    /// For what a model may ask for, but only the user may decide.
    fn insist(&self, question: &str) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.can_ask(),
            "this needs the user's confirmation, and nobody can be asked here. They can use the command line"
        );
        anyhow::ensure!(self.link.confirm(question)?, "the user declined; nothing was changed");
        Ok(())
    }

    fn is_out_of_time(&self) -> bool {
        matches!(self.kind, Kind::Client { deadline: Some(deadline), .. } if Instant::now() >= deadline)
    }

    /// The width of Pi's window, less its margins.
    fn columns(&self) -> Option<u16> {
        match self.kind {
            Kind::Session { columns, .. } => columns.map(|it| it.saturating_sub(3).max(20)),
            Kind::OneShot | Kind::Client { .. } => None,
        }
    }

    fn has_terminal(&self) -> bool {
        self.columns().is_some()
    }

    fn session_id(&self) -> Option<&str> {
        match &self.kind {
            Kind::Session { id, .. } => Some(id),
            Kind::OneShot | Kind::Client { .. } => None,
        }
    }
}
