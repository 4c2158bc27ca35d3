//! Checks a workflow in its project. `check`, `run`, `checkWorkflow` and the hosts' tools share it.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::Result;
use moonflow_compiler::{self as compiler, Reference, Severity, SubWorkflow, Surroundings};
pub use moonflow_compiler::{Checked, Diagnostic, Launch, Style};
use moonflow_graphs::outline::Outline;
use moonflow_graphs::plan::{Dialect, Plan};
use moonflow_graphs::primitives::restrictions::{Options, Refusal};
use serde_json::Value;

use super::{Workflow, persona};
use crate::project::Project;
use crate::project::paths::absolute;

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
    let around = Around::new(project, workflow);
    let mut checked = compiler::check(&label, text, launch, &around);
    checked.diagnostics.extend(workflow.and_then(|workflow| shadowing(project, workflow)));
    checked.diagnostics.extend(around.notes.take());
    checked
}

/// Compiles source text as that of `workflow`, refusing only what cannot run at all.
pub fn compile(
    project: &Project,
    workflow: &Workflow,
    text: &str,
) -> Result<Plan, Vec<Diagnostic>> {
    let plan = compiler::compile(&workflow.file_label(project), text)?;
    Ok(Plan { dialect: workflow.dialect(), ..plan })
}

/// With the sub-workflows and personas that a run of `workflow` would find.
pub fn outline(
    project: &Project,
    workflow: Option<&Workflow>,
    plan: &Plan,
    input: Option<&Value>,
) -> Outline {
    compiler::outline(plan, input, &Around::new(project, workflow))
}

/// Says which file is used, if a draft and a saved file of one name differ.
pub fn shadowing(project: &Project, workflow: &Workflow) -> Option<Diagnostic> {
    let twin =
        workflow.twin(project).filter(|twin| twin.source().ok() != workflow.source().ok())?;
    let age = if twin.modified() > workflow.modified() { "newer" } else { "older" };
    let (used, other) = (workflow.file_label(project), twin.file_label(project));
    Some(compiler::shadowing(&used, &format!("{used} is used, and not the {age} {other}")))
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

struct Around<'a> {
    project: Project,
    caller: Option<&'a Workflow>,
    notes: RefCell<Vec<Diagnostic>>,
}

impl<'a> Around<'a> {
    fn new(project: &Project, caller: Option<&'a Workflow>) -> Self {
        let project = project.running(caller.and_then(Workflow::path));
        Self { project, caller, notes: RefCell::default() }
    }

    fn load(&self, reference: Reference) -> Result<SubWorkflow> {
        let project = &self.project;
        let workflow = match reference {
            Reference::Name(name) => super::find_called(project, self.caller, name)?,
            Reference::Path(path) => super::called_at(project, self.caller, path)?,
        };
        if self.caller.is_some_and(|caller| caller.is_same(&workflow)) {
            return Ok(SubWorkflow::Caller);
        }
        self.notes.borrow_mut().extend(shadowing(project, &workflow));
        let compiled = compile(project, &workflow, &workflow.source()?);
        Ok(compiled.map(Arc::new).map_or_else(SubWorkflow::Broken, SubWorkflow::Found))
    }
}

impl Surroundings for Around<'_> {
    fn workflow(&self, reference: Reference) -> SubWorkflow {
        self.load(reference).unwrap_or_else(|error| SubWorkflow::Missing(format!("{error:#}")))
    }

    fn persona(&self, name: &str) -> Result<Options, Refusal> {
        persona::foresee(name, &self.project)
    }

    fn dialect(&self) -> Dialect {
        self.caller.map(Workflow::dialect).unwrap_or_default()
    }

    fn holds(&self, path: &str) -> bool {
        let root = &self.project.cwd;
        absolute(root, path).starts_with(root)
    }
}
