//! Making, saving and deleting workflows.

use std::fs;

use anyhow::{Context, Result};

use super::{Folder, Scope, Stage, Workflow};
use crate::project::{Project, write_atomically};

/// Makes an editor treat each workflow as a module, and offer the globals that it has.
const JSCONFIG: &str = r#"{
  "compilerOptions": {
    "target": "es2024",
    "module": "esnext",
    "moduleDetection": "force",
    "lib": ["es2024", "webworker"],
    "types": []
  },
  "exclude": ["runs"]
}
"#;

/// A scaffold's source, renamed to start a workflow of one's own.
pub fn from_scaffold(scaffold: &Workflow, name: &str) -> Result<String> {
    let field = |name: &str| format!("name: {name:?}");
    Ok(scaffold.source()?.replacen(&field(&scaffold.name), &field(name), 1))
}

pub fn save(workflow: &Workflow, source: &str) -> Result<()> {
    write_atomically(workflow.writable_path()?, source)
}

pub fn delete(workflow: &Workflow) -> Result<()> {
    let path = workflow.writable_path()?;
    fs::remove_file(path).with_context(|| format!("cannot delete {}", path.display()))
}

/// Writes the declarations of the globals beside the workflows, for editors.
pub fn write_editor_types(project: &Project, scope: Scope) -> Result<()> {
    let folder = Folder::new(project, scope, Stage::Stable)?.path;
    let declarations = moonflow_graphs::primitives::type_declarations();
    write_atomically(&folder.join("moonflow.d.ts"), declarations)?;
    let config = folder.join("jsconfig.json");
    if config.exists() { Ok(()) } else { write_atomically(&config, JSCONFIG) }
}

/// Says so if its name leads to another workflow.
pub fn shadow_warning(project: &Project, workflow: &Workflow) -> Option<String> {
    let found = super::find(project, &workflow.name, Scope::Auto).ok()?;
    (found.path() != workflow.path()).then(|| {
        format!(
            "The name {} leads to {}, which comes first.",
            found.name,
            found.file_label(project)
        )
    })
}
