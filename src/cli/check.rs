//! `check`: what is wrong with a workflow, and what it would do.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Exit, Global};
use crate::agents::prices;
use crate::catalog::preflight::{self, Checked, Diagnostic, Launch, Style};
use crate::catalog::{self, Workflow};
use crate::model::Limits;
use crate::ops::estimate;
use crate::project::input::InputArgs;
use crate::project::settings::Settings;
use crate::project::{Project, terminal};
use crate::runtime::prepare::limits;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find a workflow's mistakes and say what it would do, without running it
    Check(Check),
}

#[derive(clap::Args)]
pub struct Check {
    /// A name, or the path of a file
    #[arg(required_unless_present = "files")]
    workflow: Option<String>,
    #[command(flatten)]
    input: InputArgs,
    /// Check several files, without input
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with_all = ["workflow", "input_file"])]
    files: Vec<PathBuf>,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

impl Command {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let (Self::Check(check), project) = (self, global.project()?);
        let is_ok = match &check.workflow {
            Some(reference) => check.one(&project, reference)?,
            None => check.several(&project)?,
        };
        Ok(if is_ok { Exit::Success } else { Exit::Usage })
    }
}

impl Check {
    fn one(&self, project: &Project, reference: &str) -> Result<bool> {
        let found = catalog::resolve(project, reference);
        let dialect = found.as_ref().map(Workflow::dialect).unwrap_or_default();
        let input = self.input.read_if_given()?.map(|input| input.args(dialect));
        let settings = project.settings()?;
        let limits = limits_of(&settings, input.as_ref())?;
        let launch = Launch { input: input.as_ref(), max_agents: Some(limits.max_agents) };
        let workflow = found.as_ref().ok().cloned();
        let checked = examine(project, reference, found, launch);
        let estimate = match &workflow {
            Some(workflow) => {
                let agents = prices::settings_under(&settings, limits.max_cost);
                estimate::of_checked(project, workflow, &checked, input.as_ref(), agents)?
            }
            None => None,
        };
        if self.json {
            let mut record = preflight::to_json(&checked);
            if let Some(estimate) = estimate {
                record["estimate"] = estimate.json();
            }
            terminal::print_json(&record)?;
        } else {
            report(reference, &checked)?;
            checked.summary.iter().try_for_each(terminal::print)?;
            if let Some(estimate) = estimate {
                terminal::print(format_args!("\n{}", estimate.table()))?;
            }
        }
        Ok(checked.is_ok())
    }

    fn several(&self, project: &Project) -> Result<bool> {
        let limits = limits_of(&project.settings()?, None)?;
        let launch = Launch { input: None, max_agents: Some(limits.max_agents) };
        let mut diagnostics = Vec::new();
        for path in &self.files {
            let name = path.display().to_string();
            let checked = examine(project, &name, Workflow::typed(project, path), launch);
            if !self.json {
                report(&name, &checked)?;
            }
            diagnostics.extend(checked.diagnostics);
        }
        let is_ok = !diagnostics.iter().any(Diagnostic::is_error);
        if self.json {
            terminal::print_json(&json!({ "ok": is_ok, "diagnostics": diagnostics }))?;
        }
        Ok(is_ok)
    }
}

/// Of a run that is given this input and no flags.
fn limits_of(settings: &Settings, input: Option<&Value>) -> Result<Limits> {
    let given = input.map(limits::in_input).unwrap_or_default().or(settings.limits);
    limits::over(given, Limits::default())
}

/// A workflow that cannot be read is a finding like any other, so that the rest are still checked.
fn examine(project: &Project, name: &str, found: Result<Workflow>, launch: Launch) -> Checked {
    found.and_then(|workflow| preflight::check(project, &workflow, launch)).unwrap_or_else(
        |error| Checked::refused(vec![moonflow_compiler::unreadable(name, &format!("{error:#}"))]),
    )
}

fn report(name: &str, checked: &Checked) -> Result<()> {
    print_diagnostics(&checked.diagnostics);
    terminal::print(format_args!("{name}: {}", preflight::verdict(checked)))
}

/// On stderr, and in colour if that is a terminal.
pub fn print_diagnostics(diagnostics: &[Diagnostic]) {
    if !diagnostics.is_empty() {
        let text = preflight::render(diagnostics, Style::Coloured) + "\n\n";
        // There is nowhere left to report a failure.
        let _ = anstream::AutoStream::auto(io::stderr()).write_all(text.as_bytes());
    }
}
