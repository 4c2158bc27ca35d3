//! Works out what an attempt will run, with which limits and records. Nothing is spent or created.

mod inherit;
pub mod limits;
mod order;
mod resume;
mod source;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use moonflow_graphs::plan::Plan;
use serde_json::Value;

pub use self::inherit::Inheritance;
pub use self::order::{Order, ResumeOptions};
pub use self::resume::{fork, replay_again, resume};
use crate::agents::prices;
use crate::catalog::preflight::{self, Diagnostic};
use crate::catalog::{self, Workflow};
use crate::engine::key::hash;
use crate::files::worktree::Worktrees;
use crate::model::{Launch, Limits, Totals};
use crate::project::input::Input;
use crate::project::remote_settings::RemoteSettings;
use crate::project::sandbox_settings::SandboxSettings;
use crate::project::{Project, agent_settings, names, now_ms};
use crate::store::Run;
use crate::store::lock::RunLock;
use crate::usage;

const MAX_DEPTH_VARIABLE: &str = "PI_DYNAMIC_WORKFLOWS_MAX_DEPTH";
const DEFAULT_MAX_DEPTH: u32 = 2;

pub struct Prepared {
    pub project: Project,
    pub order: Order,
    pub run_id: String,
    pub run_dir: PathBuf,
    pub started_at: i64,
    pub attempt: u32,
    pub workflow: Workflow,
    pub script: Compiled,
    pub input: Value,
    pub launch: Launch,
    pub agents: agent_settings::Settings,
    pub remote: RemoteSettings,
    /// The command that is told when the run asks, pauses or ends.
    pub notify: Option<String>,
    pub totals: Totals,
    pub origin: Origin,
    /// What a person should know before it starts.
    pub notices: Vec<String>,
}

pub enum Origin {
    New,
    /// A dry resume takes no lock.
    Resume {
        run: Box<Run>,
        lock: Option<RunLock>,
    },
    /// A fork, or an incremental run.
    Inherited(Box<Inheritance>),
}

impl Origin {
    /// Whether there are calls from before this attempt.
    pub fn has_records(&self) -> bool {
        !matches!(self, Self::New)
    }
}

pub struct Compiled {
    pub source: String,
    pub plan: Arc<Plan>,
    pub warnings: Vec<Diagnostic>,
    /// Those that its calls name.
    pub backends: BTreeSet<String>,
}

/// The check found an error.
#[derive(Debug, thiserror::Error)]
#[error("{}", preflight::render(.0, preflight::Style::Plain))]
pub struct Rejected(pub Vec<Diagnostic>);

pub fn new_run(project: Project, reference: &str, input: Input, order: Order) -> Result<Prepared> {
    let workflow = catalog::resolve(&project, reference)?;
    let input = input.args(workflow.dialect());
    let mut prepared = Prepared::new(project, workflow, input, order, None)?;
    if prepared.order.is_incremental {
        match Inheritance::incremental(&prepared.project, &prepared.workflow.name)? {
            Some(inheritance) => {
                prepared.notices.push(format!("Building on run {}.", inheritance.original.id));
                prepared.origin = Origin::Inherited(inheritance.into());
            }
            None => prepared.notices.push("There is no earlier run to build on.".into()),
        }
    }
    Ok(prepared)
}

impl Prepared {
    /// As a new run. The limits, back end and model of `earlier` hold unless `order` changes them.
    fn new(
        project: Project,
        workflow: Workflow,
        input: Value,
        order: Order,
        earlier: Option<&Launch>,
    ) -> Result<Self> {
        refuse_recursion()?;
        let project = project.running(workflow.path());
        let settings = project.settings()?;
        let (mut flags, mut in_input) = (order.limits, limits::in_input(&input));
        if order.is_from_model {
            flags = limits::for_a_model(flags).at_most(settings.limits);
            in_input = in_input.at_most(settings.limits);
        }
        let mut notices = settings.notices.clone();
        if project.start_dir != project.cwd {
            notices.push(format!("It works in the project's root, {}.", project.cwd.display()));
        }
        let limits = match earlier {
            Some(earlier) => limits::changed(earlier.limits, flags, order.is_from_model)?,
            None => limits::over(flags.or(in_input).or(settings.limits), Limits::default())?,
        };
        let carried = earlier.map(carried_settings).unwrap_or_default();
        let agents =
            order.agents().over(carried.over(prices::settings_under(&settings, limits.max_cost)));
        let script = compile(&project, &workflow, &input, limits, &order)?;
        let started_at = now_ms();
        let run_id = names::run_id(&workflow.name, started_at);
        let fresh = || Launch {
            seed: fastrand::u64(..),
            clock_start: started_at,
            time_zone: jiff::tz::TimeZone::system().iana_name().map(String::from),
            ..Launch::default()
        };
        let launch = Launch {
            scope: workflow.scope.to_string(),
            file: workflow.path().map(|path| path.to_string_lossy().into_owned()),
            project_dir: Some(project.cwd.to_string_lossy().into_owned()),
            worktrees_dir: worktrees_dir(&project, &run_id),
            code_hash: hash(&script.source),
            background: order.is_background,
            limits,
            backend: agents.backend.clone(),
            model: agents.model.clone(),
            effort: agents.effort.clone(),
            sandbox: order.sandbox.or(earlier.and_then(|it| it.sandbox)),
            remote: order.is_remote || earlier.is_some_and(|it| it.remote),
            ..earlier.cloned().unwrap_or_else(fresh)
        };
        Ok(Self {
            run_dir: project.runs_dir().join(&run_id),
            project,
            order,
            run_id,
            started_at,
            attempt: 1,
            workflow,
            script,
            input,
            launch,
            agents,
            remote: settings.remote,
            notify: settings.notify,
            totals: Totals::default(),
            origin: Origin::New,
            notices,
        })
    }
}

fn carried_settings(launch: &Launch) -> agent_settings::Settings {
    agent_settings::Settings {
        backend: launch.backend.clone(),
        model: launch.model.clone(),
        effort: launch.effort.clone(),
        sandbox: SandboxSettings::at(launch.sandbox),
        ..agent_settings::Settings::default()
    }
}

fn compile(
    project: &Project,
    workflow: &Workflow,
    input: &Value,
    limits: Limits,
    order: &Order,
) -> Result<Compiled> {
    let source = workflow.source().map_err(|error| usage!("{error:#}"))?;
    if order.skips_check {
        let plan = preflight::compile(project, workflow, &source).map_err(Rejected)?;
        return Ok(Compiled {
            source,
            plan: plan.into(),
            warnings: Vec::new(),
            backends: BTreeSet::new(),
        });
    }
    let launch = preflight::Launch { input: Some(input), max_agents: Some(limits.max_agents) };
    let checked = preflight::check_text(project, Some(workflow), &source, launch);
    match checked.plan.clone() {
        Some(plan) if checked.is_ok() => {
            Ok(Compiled { source, plan, warnings: checked.diagnostics, backends: checked.backends })
        }
        _ => Err(Rejected(checked.diagnostics).into()),
    }
}

/// Agents can start workflows, whose agents can start workflows.
fn refuse_recursion() -> Result<()> {
    let given = std::env::var(MAX_DEPTH_VARIABLE).ok().and_then(|text| text.trim().parse().ok());
    let (depth, most) = (crate::process::depth(), given.unwrap_or(DEFAULT_MAX_DEPTH));
    if depth >= most {
        return Err(usage!(
            "recursion guard: this process is {depth} workflows deep, and {MAX_DEPTH_VARIABLE} allows {most}"
        ));
    }
    Ok(())
}

fn worktrees_dir(project: &Project, run_id: &str) -> String {
    Worktrees::of_run(project, run_id).home.to_string_lossy().into_owned()
}
