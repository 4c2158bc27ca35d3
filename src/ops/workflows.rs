//! What is asked before a workflow is deleted.

use anyhow::Result;

use crate::catalog::Workflow;
use crate::model::format::count;
use crate::project::Project;
use crate::store::Store;

/// Fails for a built-in.
pub fn deletion_question(project: &Project, workflow: &Workflow) -> Result<String> {
    let file = project.display_path(workflow.writable_path()?);
    let live =
        Store::new(project).live()?.iter().filter(|run| run.workflow == workflow.name).count();
    Ok(match live {
        0 => format!("Delete {file}?"),
        _ => format!("Delete {file}? It has {}.", count(live, "live run")),
    })
}
