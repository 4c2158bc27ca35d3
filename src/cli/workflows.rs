//! The commands that list, make, change and delete workflows.

use anyhow::Result;
use serde_json::json;

use super::{Json, Yes};
use crate::catalog::describe::{self, Pattern};
use crate::catalog::preflight::{self, Launch, Style};
use crate::catalog::{self, Folder, Scope, Stage, Workflow, edit, scaffolds};
use crate::model::format::count;
use crate::ops::workflows::deletion_question;
use crate::project::console::Console;
use crate::project::{Project, write_atomically};
use crate::store::Store;
use crate::views::index;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List workflows, in the order in which a name is looked up
    #[command(visible_alias = "ls")]
    List {
        /// Only the project's, or only your own and the built-in ones
        #[arg(long, value_enum, default_value_t)]
        scope: Scope,
        #[command(flatten)]
        json: Json,
    },
    /// Show the catalog of built-in patterns, or one of them
    #[command(aliases = ["catalog", "scaffolds"])]
    Patterns {
        /// The one to show, with its input
        pattern: Option<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Make a workflow from a pattern
    #[command(alias = "create")]
    New(New),
    /// Open a workflow in your editor, or print it if there is no terminal
    #[command(aliases = ["show", "open"])]
    Edit {
        /// A name, or the path of a file
        workflow: String,
    },
    /// Delete a workflow's file
    #[command(visible_alias = "rm")]
    Delete {
        /// As `list` shows it
        name: String,
        /// Where to look for it
        #[arg(long, value_enum, default_value_t)]
        scope: Scope,
        #[command(flatten)]
        yes: Yes,
    },
    /// Write drafts/INDEX.md, a table of how each draft has fared
    Index {
        #[command(flatten)]
        json: Json,
    },
    /// Let this project replace built-ins, raise your limits, and load its extensions and hooks
    Trust(super::trust::Command),
}

#[derive(clap::Args)]
pub struct New {
    /// Letters, digits, `.`, `_`, `-` and `/`
    name: String,
    /// The pattern to start from
    #[arg(long, alias = "from-pattern", value_name = "KEY", default_value = scaffolds::DEFAULT)]
    pattern: String,
    /// Save it among the drafts
    #[arg(long)]
    draft: bool,
    /// `global` saves it for all your projects
    #[arg(long, value_enum, default_value_t)]
    scope: Scope,
    #[command(flatten)]
    yes: Yes,
}

impl Command {
    pub fn perform(self, project: &Project, console: &mut dyn Console) -> Result<()> {
        match self {
            Self::List { scope, json } => {
                let workflows = catalog::list(project, scope)?;
                if json.json {
                    return console.show_json(&workflows.iter().map(Workflow::record).collect());
                }
                console.show(&describe::workflows_table(project, &workflows))
            }
            Self::Patterns { pattern, json } => patterns(pattern.as_deref(), json, console),
            Self::New(new) => new.perform(project, console),
            Self::Edit { workflow } => {
                open(project, &catalog::resolve(project, &workflow)?, console)
            }
            Self::Delete { name, scope, yes } => {
                let workflow = catalog::find(project, &name, scope)?;
                console.insist(&deletion_question(project, &workflow)?, yes.yes)?;
                edit::delete(&workflow)?;
                console.show(&format!("Deleted {}", workflow.file_label(project)))
            }
            Self::Trust(trust) => trust.perform(project, console),
            Self::Index { json } => write_index(project, json, console),
        }
    }
}

fn patterns(key: Option<&str>, json: Json, console: &mut dyn Console) -> Result<()> {
    let one = key.map(describe::scaffold).transpose()?.as_ref().and_then(Pattern::of);
    match (one, json.json) {
        (Some(pattern), true) => console.show_json(&json!(pattern)),
        (Some(pattern), false) => console.show(&pattern.details()),
        (None, true) => console.show_json(&json!(describe::patterns())),
        (None, false) => console.show(&describe::catalog_text(&describe::patterns())),
    }
}

impl New {
    fn perform(self, project: &Project, console: &mut dyn Console) -> Result<()> {
        let stage = if self.draft { Stage::Draft } else { Stage::Stable };
        let workflow = catalog::destination(project, &self.name, self.scope, stage)?;
        let source = edit::from_scaffold(&describe::scaffold(&self.pattern)?, &workflow.name)?;
        let (path, file) = (workflow.writable_path()?, workflow.file_label(project));
        if path.exists() {
            console.insist(&format!("{file} exists. Overwrite it?"), self.yes.yes)?;
        }
        edit::write_editor_types(project, self.scope)?;
        if !console.is_attended() {
            edit::save(&workflow, &source)?;
        } else if !console.edit(path, Some(&source))? {
            return console.warn("Nothing was saved.");
        }
        catalog::rights::note_saved(project, &workflow)?;
        console.show(&format!("Saved {file}"))?;
        warn_of_problems(project, &workflow, console)
    }
}

fn open(project: &Project, workflow: &Workflow, console: &mut dyn Console) -> Result<()> {
    match workflow.writable_path() {
        _ if !console.is_attended() => console.show(&workflow.source()?),
        Err(read_only) => {
            console.show(&workflow.source()?)?;
            console.warn(&read_only.to_string())
        }
        Ok(path) if console.edit(path, None)? => warn_of_problems(project, workflow, console),
        Ok(_) => Ok(()),
    }
}

fn warn_of_problems(
    project: &Project,
    workflow: &Workflow,
    console: &mut dyn Console,
) -> Result<()> {
    let checked = preflight::check(project, workflow, Launch { input: None, max_agents: None })?;
    if !checked.diagnostics.is_empty() {
        console.warn(&preflight::render(&checked.diagnostics, Style::Plain))?;
    }
    edit::shadow_warning(project, workflow).map_or(Ok(()), |warning| console.warn(&warning))
}

fn write_index(project: &Project, json: Json, console: &mut dyn Console) -> Result<()> {
    let folder = Folder::new(project, Scope::Project, Stage::Draft)?;
    let uses = index::draft_uses(&Store::new(project), &folder.list())?;
    let path = folder.path.join(index::FILE);
    write_atomically(&path, index::markdown(&uses))?;
    if json.json {
        return console.show_json(&json!(uses));
    }
    console.show(&format!("Wrote {} ({})", project.display_path(&path), count(uses.len(), "draft")))
}
