//! Finds the mistakes that would cost a run. A false error is worse than a missed one.

mod facts;
mod fields;
mod flow;
mod guards;
mod meta;
mod names;
mod nearest;
mod nesting;
mod options;
mod schema;
mod shape;
mod workflows;

use std::sync::Arc;

use moonflow_graphs::plan::Plan;
use serde_json::Value;

use crate::diagnostic::{Diagnostic, locate};
use crate::lower::Lowered;
use facts::Facts;

/// What the check needs to know of the world around a workflow.
pub trait Surroundings {
    fn workflow(&self, reference: Reference) -> SubWorkflow;
    /// The names of the personas that are not built in.
    fn personas(&self) -> Vec<String>;
}

/// How a call of `workflow` names another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reference<'a> {
    Name(&'a str),
    Path(&'a str),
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
}

impl Checked {
    pub fn refused(diagnostics: Vec<Diagnostic>) -> Self {
        Self { plan: None, diagnostics }
    }

    /// Whether it may run: warnings and notes do not stop it.
    pub fn is_ok(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Compiles and checks a workflow. `name` is what messages call the file.
pub fn check(name: &str, text: &str, launch: Launch, surroundings: &dyn Surroundings) -> Checked {
    let Lowered { plan, meta, mut findings } = match crate::translate(name, text) {
        Ok(lowered) => lowered,
        Err(diagnostics) => return Checked::refused(diagnostics),
    };
    let compiles = findings.is_empty();
    let mut children = workflows::Children::new(surroundings);
    let facts = Facts::of(&plan);
    names::check(&facts, &mut findings);
    flow::check(&facts, &mut findings);
    options::check(&facts, surroundings, &mut findings);
    children.check(&facts, &mut findings);
    if let Some(written) = &meta {
        meta::check(&facts, written, launch.input, &mut findings);
    }
    fields::check(&facts, &mut findings);
    let diagnostics = locate(&plan.source, findings);
    Checked { plan: compiles.then(|| Arc::new(plan)), diagnostics }
}
