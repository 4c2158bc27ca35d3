//! The files in a run's directory that people and their scripts open.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::project::{layout, write_atomically};
use crate::runtime::prepare::Prepared;
use crate::store::Store;
use crate::views;

pub fn write_at_start(prepared: &Prepared) -> Result<()> {
    let dir = &prepared.run_dir;
    // What an earlier attempt ended with must not be taken for this one's.
    for name in [layout::RESULT, layout::SUMMARY] {
        std::fs::remove_file(dir.join(name)).ok();
    }
    write_atomically(&dir.join(layout::SOURCE), &prepared.script.source)?;
    write_atomically(&dir.join(layout::INPUT), format!("{:#}\n", prepared.input))
}

pub fn write_at_end(prepared: &Prepared) -> Result<()> {
    let store = Store::new(&prepared.project);
    let run = store.get(&prepared.run_id)?.context("the run is gone from the store")?;
    let agents = store.agents(&run)?;
    let record = Value::from(store.record_with(&run, &agents)?);
    write_atomically(&run.dir.join(layout::RESULT), format!("{record:#}\n"))?;
    write_atomically(&run.dir.join(layout::SUMMARY), store.summary(&run)?)?;
    views::write_metrics(&run.dir, agents.iter(), &run.totals)?;
    if run.launch.background {
        views::write(&prepared.project, &store, &run, None)?;
    }
    Ok(())
}
