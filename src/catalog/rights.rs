//! What a project's workflows and personas may not do until the person trusts it.

use anyhow::{Result, bail};

use super::agent_options::Settings;
use super::{Scope, Workflow, scaffolds};
use crate::project::Project;
use crate::project::trust::how_to_trust;
use crate::usage;

/// The example, which tutorials tell people to write for themselves.
const FREE_NAME: &str = "hello";

/// Someone who types a built-in's name in a fresh clone does not mean the clone's code.
pub fn check_name(project: &Project, name: &str, found: Workflow) -> Result<Workflow> {
    let takes_name = found.scope == Scope::Project && scaffolds::find(name).is_some();
    if !takes_name || name == FREE_NAME || project.has_consent() {
        return Ok(found);
    }
    let file = found.file_label(project);
    Err(usage!(
        "{file} takes the name of a built-in, and {}. Name builtin:{name} for the built-in, or the file's path for the project's",
        how_to_trust()
    ))
}

/// Built-in workflows use personas too, so a project's must not be a way to load its code.
pub fn check_persona(project: &Project, persona: &Settings, replaces_built_in: bool) -> Result<()> {
    let options = [
        ("approve", persona.approve == Some(true)),
        ("extensions", persona.extensions.as_ref().is_some_and(|paths| !paths.is_empty())),
        ("env", replaces_built_in && persona.env.is_some()),
        ("keys", replaces_built_in && persona.keys.as_ref().is_some_and(|keys| !keys.is_empty())),
    ];
    match options.iter().find(|(_, is_set)| *is_set) {
        Some((option, _)) if !project.has_consent() => {
            bail!("the project's persona sets `{option}`, and {}", how_to_trust())
        }
        _ => Ok(()),
    }
}

/// A person who saves a workflow in a project says that it is their own. A model's save says
/// nothing, since the project's own text may have told it to.
pub fn note_saved(project: &Project, workflow: &Workflow) -> Result<()> {
    let is_the_projects = workflow.path().zip(project.pi_dir());
    if workflow.scope == Scope::Project
        && is_the_projects.is_some_and(|(it, pi)| it.starts_with(pi))
    {
        project.record_consent()?;
    }
    Ok(())
}
