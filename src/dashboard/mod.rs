//! The full-screen view of every run.
//!
//! [`App`] holds the state and takes events, `feed` has the store read on other threads, `draw` turns
//! both into a screen, and `terminal` connects them to a real one.

mod actions;
mod app;
mod changes;
mod dialog;
mod draw;
mod feed;
mod keys;
mod list;
mod listing;
mod markdown;
mod offers;
mod pages;
mod plan;
mod reader;
mod runs;
mod sheet;
mod steering;
mod tasks;
mod terminal;
mod text;
mod theme;
mod viewer;

use anyhow::Result;
pub use app::App;
use serde::{Deserialize, Serialize};
pub use terminal::FullScreen;

use crate::catalog::{Scope, Workflow, edit};
use crate::project::console::{Console, Terminal};
use crate::project::{Project, now_ms};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::EnumCount,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
pub enum Tab {
    #[default]
    Monitor,
    Agents,
    Sessions,
    Runs,
    Workflows,
    Patterns,
    Activity,
}

impl Tab {
    fn keys(self) -> &'static str {
        match self {
            Self::Monitor => "m",
            Self::Agents => "A n",
            Self::Sessions => "s",
            Self::Runs => "R",
            Self::Workflows => "w",
            Self::Patterns => "p",
            Self::Activity => "a",
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, clap::Args)]
pub struct Options {
    /// A run's id or part of it, or a workflow's name [default: an active run, else the newest]
    pub run: Option<String>,
    /// The tab to open on
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub tab: Tab,
    /// The heartbeat id of the Pi session that opened the dashboard
    #[arg(skip)]
    pub session: Option<String>,
}

/// Why the dashboard closed.
#[derive(Debug)]
pub enum Ending {
    Closed,
    /// To this session file.
    Switch(String),
    /// For an editor to start the draft from the scaffold.
    Draft {
        draft: Workflow,
        scaffold: Workflow,
    },
}

/// Shows the dashboard until it is closed.
pub fn open(project: Project, options: Options) -> Result<Ending> {
    let mut app = App::new(project, options, now_ms())?;
    let ending = terminal::run(&mut app);
    app.finish_work();
    Ok(ending?)
}

impl Ending {
    /// Does what is left to do, where there is no Pi to do it.
    pub fn carry_out(self, project: &Project) -> Result<()> {
        match self {
            Self::Closed => Ok(()),
            Self::Switch(file) => {
                Terminal.show(&format!("Open it with: pi --session {}", shell_words::quote(&file)))
            }
            Self::Draft { draft, scaffold } => {
                let source = edit::from_scaffold(&scaffold, &draft.name)?;
                edit::write_editor_types(project, Scope::Project)?;
                Terminal.edit(draft.writable_path()?, Some(&source))?;
                crate::catalog::rights::note_saved(project, &draft)?;
                Terminal.show(&format!("Saved {}", draft.file_label(project)))
            }
        }
    }
}
