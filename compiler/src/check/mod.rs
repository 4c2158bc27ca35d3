//! Finds the mistakes that would cost a run. A false error is worse than a missed one.

mod arguments;
mod builtins;
mod facts;
mod fields;
mod flow;
mod guards;
mod input;
mod meta;
mod names;
mod nesting;
mod options;
mod refusals;
mod schema;
mod shape;
mod workflows;

use std::collections::BTreeSet;
use std::sync::Arc;

use moonflow_graphs::outline::{Item, Outline, Summary, row_by_row};
use moonflow_graphs::plan::{Dialect, Plan, Span};
use moonflow_graphs::primitives::Primitive;
use moonflow_graphs::primitives::restrictions::{Options, Refusal};
use serde_json::Value;

use crate::diagnostic::{Code, Diagnostic, Finding, locate};
use crate::lower::Lowered;
use facts::Facts;
use refusals::Walk;

/// What the check needs to know of the world around a workflow.
pub trait Surroundings {
    fn workflow(&self, reference: Reference) -> SubWorkflow;
    /// The options that a persona sets.
    fn persona(&self, name: &str) -> Result<Options, Refusal>;
    /// That of the workflow itself.
    fn dialect(&self) -> Dialect;
    /// Whether a path, as it is written, lies in the project.
    fn holds(&self, path: &str) -> bool;
}

/// How a call of `workflow` names another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reference<'a> {
    Name(&'a str),
    Path(&'a str),
}

impl<'a> Reference<'a> {
    pub fn text(self) -> &'a str {
        let (Self::Name(text) | Self::Path(text)) = self;
        text
    }
}

#[derive(Debug, Clone)]
pub enum SubWorkflow {
    Found(Arc<Plan>),
    /// The workflow that is being checked.
    Caller,
    /// Why it cannot be found or read.
    Missing(String),
    /// Why it does not compile.
    Broken(Vec<Diagnostic>),
}

/// What is known of the run to come.
#[derive(Debug, Clone, Copy, Default)]
pub struct Launch<'a> {
    pub input: Option<&'a Value>,
    pub max_agents: Option<u32>,
}

#[derive(Debug)]
pub struct Checked {
    /// Absent if the source does not compile.
    pub plan: Option<Arc<Plan>>,
    pub diagnostics: Vec<Diagnostic>,
    /// What it may do. Absent with the plan.
    pub summary: Option<Summary>,
    /// The back ends that its calls name, and that it cannot do without.
    pub backends: BTreeSet<String>,
}

impl Checked {
    pub fn refused(diagnostics: Vec<Diagnostic>) -> Self {
        Self { plan: None, diagnostics, summary: None, backends: BTreeSet::new() }
    }

    /// Whether it may run: warnings and notes do not stop it.
    pub fn is_ok(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Compiles and checks a workflow. `name` is what messages call the file.
pub fn check(name: &str, text: &str, launch: Launch, surroundings: &dyn Surroundings) -> Checked {
    let Lowered { mut plan, meta, mut findings } = match crate::translate(name, text) {
        Ok(lowered) => lowered,
        Err(diagnostics) => return Checked::refused(diagnostics),
    };
    let compiles = findings.is_empty();
    plan.dialect = surroundings.dialect();
    let mut input = launch.input.cloned();
    input.iter_mut().for_each(|input| plan.drop_null_options(input));
    let launch = Launch { input: input.as_ref(), ..launch };
    let mut children = workflows::Children::new(surroundings);
    let facts = Facts::of(&plan);
    sure_failures(&facts, surroundings, &mut findings);
    flow::check(&facts, &mut findings);
    children.check(&facts, &mut findings);
    if let Some(written) = &meta {
        meta::check(&facts, written, launch.input, &mut findings);
    }
    findings.extend(launch.input.and_then(|given| input::unread_text(&facts, given)));
    let mut backends = BTreeSet::new();
    let summary = compiles.then(|| {
        let outline = Outline::of(&plan, launch.input, &mut children);
        let mut calls = refusals::Calls::default();
        calls.gather(&plan, Walk::Outline(&children), &outline.items);
        if refusals::has_computed_arguments(&facts) {
            calls.gather(&plan, Walk::RowByRow, &row_by_row(&plan, launch.input, &mut children));
        }
        calls.report(&plan, &mut findings);
        backends = calls.backends;
        findings
            .extend(launch.max_agents.and_then(|limit| too_many_agents(&plan, &outline, limit)));
        outline.summary
    });
    let diagnostics = locate(&plan.source, findings);
    Checked { plan: compiles.then(|| Arc::new(plan)), diagnostics, summary, backends }
}

/// The checks that hold for a sub-workflow as well.
fn sure_failures(facts: &Facts, surroundings: &dyn Surroundings, findings: &mut Vec<Finding>) {
    let guards = guards::Guards::of(facts);
    names::check(facts, &guards, findings);
    builtins::check(facts, &guards, findings);
    arguments::check(facts, &guards, surroundings, findings);
    options::check(facts, surroundings, findings);
    fields::check(facts, findings);
}

/// The outline of a plan, with the sub-workflows and personas that a run would find.
pub fn outline(plan: &Plan, input: Option<&Value>, surroundings: &dyn Surroundings) -> Outline {
    Outline::of(plan, input, &mut workflows::Children::new(surroundings))
}

fn too_many_agents(plan: &Plan, outline: &Outline, limit: u32) -> Option<Finding> {
    let least = Some(outline.summary.agents.least).filter(|&least| least > limit.into())?;
    let launches = |item: &&Item| {
        item.effect().is_some_and(|it| it.agent.is_some() || it.primitive == Primitive::Workflow)
    };
    let first = outline.all().filter(|item| item.workflow.is_none()).find(launches);
    let span = first.map_or_else(Span::default, |item| plan.node(item.node).span);
    let message = format!("this run needs at least {least} agents, but `maxAgents` is {limit}");
    let help = format!("pass `--max-agents {least}` or more, or give it less to do");
    Some(Code::TooManyAgents.at(span, message, help))
}
