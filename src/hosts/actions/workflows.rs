//! The actions on workflows.

use anyhow::{Result, bail, ensure};
use moonflow_graphs::draw;
use serde_json::json;

use super::{Parameters, ToolResult};
use crate::catalog::describe::{self, Pattern};
use crate::catalog::preflight::{self, Checked, Launch, Style};
use crate::catalog::{self, Stage, Workflow, edit, scaffolds};
use crate::hosts::Host;
use crate::ops::workflows::deletion_question;
use crate::usage;
use crate::views::picture;

const GRAPH_COLUMNS: usize = 120;

pub fn named(host: &Host, given: &Parameters) -> Result<Workflow> {
    catalog::find(&host.project, given.required_name()?, given.scope.unwrap_or_default())
}

pub fn list(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let workflows = catalog::list(&host.project, given.scope.unwrap_or_default())?;
    let records: Vec<_> = workflows.iter().map(Workflow::record).collect();
    Ok(ToolResult::new(
        describe::workflows_table(&host.project, &workflows),
        json!({ "workflows": records }),
    ))
}

pub fn scaffold(given: &Parameters) -> Result<ToolResult> {
    let scaffold = describe::scaffold(given.name().unwrap_or(scaffolds::DEFAULT))?;
    let source = scaffold.source()?;
    if given.name().is_some() {
        let pattern = Pattern::of(&scaffold);
        return Ok(ToolResult::new(&source, json!({ "pattern": pattern, "scaffold": source })));
    }
    let patterns = describe::patterns();
    let text = describe::catalog_text(&patterns);
    Ok(ToolResult::new(text, json!({ "patterns": patterns, "scaffold": source })))
}

pub fn read(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let workflow = named(host, given)?;
    let code = workflow.source()?;
    Ok(ToolResult::new(&code, json!({ "workflow": workflow.record(), "code": code })))
}

/// Broken syntax replaces nothing. Other errors are saved, since some, such as a sub-workflow that
/// is yet to be written, are mended elsewhere.
pub fn write(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let (project, scope) = (&host.project, given.scope.unwrap_or_default());
    let workflow = catalog::destination(project, given.required_name()?, scope, Stage::Draft)?;
    let code = given.code.as_deref().filter(|code| !code.trim().is_empty());
    let code = code.ok_or_else(|| usage!("write needs code"))?;
    let launch = Launch { input: None, max_agents: None };
    let checked = preflight::check_text(project, Some(&workflow), code, launch);
    if checked.plan.is_none() {
        bail!("Nothing was saved. {}", findings(&workflow, &checked));
    }
    edit::save(&workflow, code)?;
    let mut text =
        format!("Saved {}. {}", workflow.file_label(project), findings(&workflow, &checked));
    text.extend(edit::shadow_warning(project, &workflow).map(|warning| format!("\n{warning}")));
    ensure!(checked.is_ok(), text);
    Ok(ToolResult::new(text, json!({ "workflow": workflow.record() })))
}

pub fn check(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let workflow = named(host, given)?;
    let input = given.input()?.map(|input| input.args(workflow.dialect()));
    let launch = Launch { input: input.as_ref(), max_agents: given.max_agents };
    let checked = preflight::check(&host.project, &workflow, launch)?;
    let text = findings(&workflow, &checked);
    ensure!(checked.is_ok(), text);
    let preflight = json!({
        "workflow": workflow.name,
        "codeHash": crate::engine::hash(&workflow.source()?),
        "checks": ["input", "syntax", "imports and exports", "names", "options", "sub-workflows"],
        "diagnostics": checked.diagnostics,
    });
    Ok(ToolResult::new(text, json!({ "workflow": workflow.record(), "preflight": preflight })))
}

/// Every finding at once, each with its line and its fix, so that one more try is enough.
fn findings(workflow: &Workflow, checked: &Checked) -> String {
    let parts = [
        format!("{}: {}", workflow.name, preflight::verdict(checked)),
        preflight::render(&checked.diagnostics, Style::Plain),
        match checked.is_ok() {
            true => checked.summary.as_ref().map(ToString::to_string).unwrap_or_default(),
            false => {
                "It cannot run yet. Fix every error, then write the whole source again.".into()
            }
        },
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

pub fn graph(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let workflow = named(host, given)?;
    let outline = picture::outline_of_workflow(&host.project, &workflow, given.input()?)?;
    let mut picture = draw::text(&outline, None, GRAPH_COLUMNS);
    if picture.is_long() {
        picture = draw::text(&outline.brief(), None, GRAPH_COLUMNS);
    }
    let graph = picture.to_string();
    Ok(ToolResult::new(&graph, json!({ "workflow": workflow.record(), "graph": graph })))
}

pub fn delete(host: &Host, given: &Parameters) -> Result<ToolResult> {
    let workflow = named(host, given)?;
    let question = deletion_question(&host.project, &workflow)?;
    host.insist(&question)?;
    edit::delete(&workflow)?;
    let text = format!("Deleted {}", workflow.file_label(&host.project));
    Ok(ToolResult::new(text, json!({ "workflow": workflow.record() })))
}
