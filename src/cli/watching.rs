//! The commands that show runs: the dashboard and the report.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, Global};
use crate::dashboard::{self, Ending, Options, Tab};
use crate::project::Project;
use crate::project::console::Console;
use crate::store::Store;
use crate::views::Report;
use crate::{usage, views};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Watch and steer every run, full screen
    #[command(visible_alias = "tui")]
    Dashboard(Options),
    /// Open the dashboard on its Agents tab
    #[command(alias = "agent")]
    Agents(Options),
    /// Write a run's report as one HTML file
    Report(ReportArgs),
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// A run's id or part of it, or a workflow's name [default: the latest run]
    run: Option<String>,
    /// Write it again every 2 seconds until the run stops
    #[arg(long)]
    watch: bool,
    /// Where to write it [default: report.html in the run's directory]
    #[arg(short, long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Open it in a browser
    #[arg(long)]
    open: bool,
}

impl Command {
    /// The options of a command that opens the dashboard.
    pub fn dashboard(&self) -> Option<Options> {
        match self {
            Self::Dashboard(options) => Some(options.clone()),
            Self::Agents(options) => Some(Options { tab: Tab::Agents, ..options.clone() }),
            Self::Report(_) => None,
        }
    }

    pub fn run(self, global: &Global, console: &mut dyn Console) -> Result<Exit> {
        let project = global.project()?;
        if let Self::Report(arguments) = self {
            return arguments.run(&project, console);
        }
        watch(project.clone(), self.dashboard().unwrap_or_default())?.carry_out(&project)?;
        Ok(Exit::Success)
    }
}

pub fn watch(project: Project, options: Options) -> Result<Ending> {
    if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
        return Err(usage!("the dashboard needs a terminal; `runs`, `view` and `report` do not"));
    }
    dashboard::open(project, options)
}

impl ReportArgs {
    fn run(self, project: &Project, console: &mut dyn Console) -> Result<Exit> {
        let store = Store::new(project);
        let run = store.find(self.run.as_deref())?;
        let mut report = Report::new(project, &store, &run, self.out.as_deref())?;
        let mut is_watching = self.watch && run.is_live();
        report.write(is_watching.then_some(views::WATCH_INTERVAL.as_secs()))?;
        console.show(&report.path.to_string_lossy())?;
        if self.open {
            views::open(&report.path)?;
        }
        while is_watching {
            console.sleep(views::WATCH_INTERVAL)?;
            is_watching = report.watch_once()?;
        }
        report.write_metrics()?;
        Ok(Exit::Success)
    }
}
