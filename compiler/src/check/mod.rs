//! Finds the mistakes that would cost a run. A false error is worse than a missed one.

use std::sync::Arc;

use moonflow_graphs::plan::Plan;
use serde_json::Value;

use crate::diagnostic::{Diagnostic, locate};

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
pub fn check(name: &str, text: &str, _launch: Launch, _surroundings: &dyn Surroundings) -> Checked {
    let (plan, findings) = match crate::translate(name, text) {
        Ok(translated) => translated,
        Err(diagnostics) => return Checked::refused(diagnostics),
    };
    let compiles = findings.is_empty();
    let diagnostics = locate(&plan.source, findings);
    Checked { plan: compiles.then(|| Arc::new(plan)), diagnostics }
}
