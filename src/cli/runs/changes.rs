//! `diff` and `undo`.

use anyhow::Result;
use serde_json::json;

use super::Reference;
use crate::cli::Json;
use crate::model::format::count;
use crate::ops::undo::{Commits, Direction, Undone, undo};
use crate::project::Project;
use crate::project::console::Console;
use crate::project::terminal::table;
use crate::store::Store;
use crate::views::changes::Changes;

#[derive(clap::Args)]
pub struct Diff {
    #[command(flatten)]
    run: Reference,
    /// Show only what the agent with this number changed
    #[arg(long, value_name = "N")]
    agent: Option<u32>,
    #[command(flatten)]
    json: Json,
}

#[derive(clap::Args)]
pub struct Undo {
    #[command(flatten)]
    run: Reference,
    /// Put the edits back
    #[arg(long)]
    reapply: bool,
    #[command(flatten)]
    json: Json,
}

impl Diff {
    pub fn perform(
        self,
        project: &Project,
        store: &Store,
        console: &mut dyn Console,
    ) -> Result<()> {
        let run = store.find(self.run.run.as_deref())?;
        let changes = match self.agent {
            Some(number) => Changes::of_agent(project, store, &run, number)?,
            None => Changes::load(project, store, &run, None)?,
        };
        let patch = changes.patch()?;
        if self.json.json {
            let files: Vec<_> = changes.files().collect();
            console.show_json(&json!({ "runId": run.id, "files": files, "patch": patch }))
        } else if patch.is_empty() {
            console.warn("No change to the project's files is recorded.")
        } else {
            console.show(&patch)
        }
    }
}

impl Undo {
    pub fn perform(
        self,
        project: &Project,
        store: &Store,
        console: &mut dyn Console,
    ) -> Result<()> {
        let run = store.find(self.run.run.as_deref())?;
        let direction = if self.reapply { Direction::PutBack } else { Direction::TakeOff };
        let Undone { files, commits } = undo(project, store, &run, direction)?;
        if self.json.json {
            return console
                .show_json(&json!({ "runId": run.id, "files": files, "commits": commits }));
        }
        let state = if self.reapply { "back" } else { "off" };
        if files.is_empty() && commits != Commits::Moved {
            let verb = if self.reapply { "put" } else { "take" };
            return console.show(&format!("Run {} has no edits to {verb} {state}.", run.id));
        }
        let mut lines = vec![
            format!("The edits of run {} are {state}, in {}.", run.id, count(files.len(), "file")),
            table(files.into_iter().map(|file| [file.change.to_owned(), file.path])),
        ];
        match commits {
            Commits::None => {}
            Commits::Moved => lines.push(format!("Its commits are {state} too.")),
            Commits::Left => {
                lines.push(
                    "The branch was left as it is, since it was pushed or has gone on.".into(),
                );
            }
        }
        if !self.reapply {
            lines.push(format!("To put them back: {} --reapply", run.command("undo")));
        }
        console.show(&lines.join("\n"))
    }
}
