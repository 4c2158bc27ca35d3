//! The commands that show runs: the dashboard and the report.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, Global};
use crate::dashboard::{self, Options, Tab};
use crate::project::Project;
use crate::project::console::Console;
use crate::store::Store;
use crate::views::Report;
use crate::{usage, views};

#[derive(clap::Subcommand)]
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
    pub fn run(self, global: &Global, console: &mut dyn Console) -> Result<Exit> {
        let project = global.project()?;
        match self {
            Self::Dashboard(options) => watch(project, options),
            Self::Agents(options) => watch(project, Options { tab: Tab::Agents, ..options }),
            Self::Report(arguments) => arguments.run(&project, console),
        }
    }
}

fn watch(project: Project, options: Options) -> Result<Exit> {
    if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
        return Err(usage!("the dashboard needs a terminal; `runs`, `view` and `report` do not"));
    }
    dashboard::open(project, options)?;
    Ok(Exit::Success)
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
