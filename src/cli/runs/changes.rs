//! `diff` and `undo`.

use anyhow::Result;
use serde_json::json;

use super::Reference;
use crate::cli::{Json, Yes};
use crate::ops::undo::{Direction, undo};
use crate::project::Project;
use crate::project::console::Console;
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
    yes: Yes,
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
        let (direction, question) = if self.reapply {
            (Direction::PutBack, format!("Put the edits of run {} back?", run.id))
        } else {
            (Direction::TakeOff, format!("Take the edits of run {} off?", run.id))
        };
        console.insist(&question, self.yes.yes)?;
        let undone = undo(project, store, &run, direction)?;
        if self.json.json {
            return console.show_json(
                &json!({ "runId": run.id, "files": undone.files, "commits": undone.commits }),
            );
        }
        console.show(&undone.words(&run, direction))
    }
}
