//! `export` and `import`.

use std::path::PathBuf;

use anyhow::Result;

use super::Reference;
use crate::cli::Json;
use crate::model::format;
use crate::ops::transfer::{self, Imported};
use crate::project::Project;
use crate::project::console::Console;
use crate::store::Store;
use crate::views::record;

#[derive(clap::Args)]
pub struct Export {
    #[command(flatten)]
    run: Reference,
    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
}

#[derive(clap::Args)]
pub struct Import {
    /// A file that `export` wrote
    file: PathBuf,
    #[command(flatten)]
    json: Json,
}

impl Export {
    pub fn perform(
        self,
        project: &Project,
        store: &Store,
        console: &mut dyn Console,
    ) -> Result<()> {
        let (run, out) = (store.find(self.run.run.as_deref())?, project.start_dir.join(&self.out));
        transfer::export(project, store, &run, &out)?;
        let size = format::bytes(out.metadata()?.len());
        console.show(&format!("Exported run {} to {} ({size})", run.id, self.out.display()))
    }
}

impl Import {
    pub fn perform(
        self,
        project: &Project,
        store: &Store,
        console: &mut dyn Console,
    ) -> Result<()> {
        let (run, words) =
            match transfer::import(project, store, &project.start_dir.join(self.file))? {
                Imported::Added(run) => (run, "Imported"),
                Imported::WasHere(run) => (run, "This project already has"),
            };
        if self.json.json {
            return console.show_json(&record::brief(&run).into());
        }
        console.show(&format!("{words} run {} ({})", run.id, run.status()))?;
        if run.is_resumable() {
            console.warn(&format!("Continue it with: {}", run.resume_command()))?;
        }
        Ok(())
    }
}
