//! Checks a workflow in its project. `check`, `run`, `checkWorkflow` and the hosts' tools share it.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use moonflow_compiler::{self as compiler, Reference, Severity, SubWorkflow, Surroundings};
pub use moonflow_compiler::{Checked, Diagnostic, Launch, Style};
use moonflow_graphs::plan::Plan;

use super::Workflow;
use super::persona::persona_names;
use crate::project::Project;

/// Checks a saved or built-in workflow. Fails only if it cannot be read.
pub fn check(project: &Project, workflow: &Workflow, launch: Launch) -> Result<Checked> {
    let size = workflow.path().and_then(|path| path.metadata().ok()).map_or(0, |file| file.len());
    // UTF-16 and CRLF can each double a file, so only one this large is sure to be refused.
    if size > 4 * compiler::MAX_SOURCE_BYTES as u64 {
        return Ok(Checked::refused(vec![compiler::too_large(&workflow.file_label(project))]));
    }
    Ok(check_text(project, Some(workflow), &workflow.source()?, launch))
}

/// Checks source text: that of `workflow`, what is about to be saved as it, or that of none.
pub fn check_text(
    project: &Project,
    workflow: Option<&Workflow>,
    text: &str,
    launch: Launch,
) -> Checked {
    let label = workflow.map_or_else(|| "workflow.js".to_owned(), |it| it.file_label(project));
    compiler::check(&label, text, launch, &Around { project, caller: workflow })
}

/// The diagnostics as rustc would print them, with a blank line between each two.
pub fn render(diagnostics: &[Diagnostic], style: Style) -> String {
    diagnostics.iter().map(|diagnostic| diagnostic.render(style)).collect::<Vec<_>>().join("\n\n")
}

/// In a few words: `ok`, `ok, with 1 warning`, `2 errors and 1 warning`.
pub fn verdict(checked: &Checked) -> String {
    let counted = |severity: Severity, noun: &str| {
        let count = checked.diagnostics.iter().filter(|found| found.severity == severity).count();
        (count > 0).then(|| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }))
    };
    match (counted(Severity::Error, "error"), counted(Severity::Warning, "warning")) {
        (None, None) => "ok".to_owned(),
        (None, Some(warnings)) => format!("ok, with {warnings}"),
        (Some(errors), None) => errors,
        (Some(errors), Some(warnings)) => format!("{errors} and {warnings}"),
    }
}

/// What `check --json` prints.
pub fn to_json(checked: &Checked) -> serde_json::Value {
    serde_json::json!({ "ok": checked.is_ok(), "diagnostics": checked.diagnostics, "summary": checked.summary })
}

/// The plan that `workflow()` would load, if there is one and it compiles.
pub fn sub_workflow(project: &Project, reference: Reference) -> Option<Arc<Plan>> {
    match (Around { project, caller: None }).workflow(reference) {
        SubWorkflow::Found(plan) => Some(plan),
        _ => None,
    }
}

struct Around<'a> {
    project: &'a Project,
    caller: Option<&'a Workflow>,
}

impl Around<'_> {
    fn load(&self, reference: Reference) -> Result<SubWorkflow> {
        let workflow = match reference {
            Reference::Name(name) => super::find_called(self.project, self.caller, name)?,
            Reference::Path(path) => Workflow::at(self.project, Path::new(path))?,
        };
        if self.caller.is_some_and(|caller| caller.is_same(&workflow)) {
            return Ok(SubWorkflow::Caller);
        }
        let compiled = compiler::compile(&workflow.file_label(self.project), &workflow.source()?);
        Ok(compiled.map(Arc::new).map_or_else(SubWorkflow::Broken, SubWorkflow::Found))
    }
}

impl Surroundings for Around<'_> {
    fn workflow(&self, reference: Reference) -> SubWorkflow {
        self.load(reference).unwrap_or_else(|error| SubWorkflow::Missing(format!("{error:#}")))
    }

    fn personas(&self) -> Vec<String> {
        persona_names(self.project)
    }
}
