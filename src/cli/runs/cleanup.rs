//! `cleanup`.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::cli::{Json, Yes};
use crate::ops::cleanup;
use crate::ops::cleanup::{Item, Policy};
use crate::project::Project;
use crate::project::console::Console;
use crate::project::terminal::table;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Cleanup {
    #[command(flatten)]
    policy: Policy,
    /// Only say what would be deleted and kept, and why
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[command(flatten)]
    yes: Yes,
    #[command(flatten)]
    json: Json,
}

impl Cleanup {
    pub fn perform(
        self,
        project: &Project,
        store: &Store,
        console: &mut dyn Console,
    ) -> Result<()> {
        let items = cleanup::plan(project, store, &self.policy, console.session())?;
        if self.dry_run && self.json.json {
            return console.show_json(&json!(items));
        }
        if self.dry_run {
            return console.show(&preview(project, &items));
        }
        if let Some(doomed) = cleanup::doomed(&items) {
            console.insist(&format!("Delete {doomed}?"), self.yes.yes)?;
        }
        let outcome = cleanup::apply(store, &items)?;
        match self.json.json {
            true => console.show_json(&json!(outcome))?,
            false => {
                console.show(&format!("Removed {}, kept {}.", outcome.removed, outcome.kept))?;
                for item in
                    items.iter().filter(|it| it.target == cleanup::Target::Worktrees && !it.delete)
                {
                    console.show(&format!("Unmerged work is kept in {}", item.path.display()))?;
                }
            }
        }
        ensure!(outcome.errors.is_empty(), outcome.errors.join("\n"));
        Ok(())
    }
}

fn preview(project: &Project, items: &[Item]) -> String {
    let rows = items.iter().map(|item| {
        let verdict = if item.delete { "delete" } else { "keep" };
        [verdict.to_owned(), project.display_path(&item.path), item.reason.to_owned()]
    });
    let doomed = cleanup::doomed(items).unwrap_or_else(|| "nothing".to_owned());
    let kept = items.iter().filter(|item| !item.delete).count();
    format!("Dry run: would delete {doomed}, and keep {kept}.\n{}", table(rows))
}
