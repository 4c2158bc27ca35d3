//! The files in a run's directory that people and their scripts open.

use anyhow::Result;

use crate::project::{layout, private};
use crate::runtime::prepare::Prepared;

pub fn write_at_start(prepared: &Prepared) -> Result<()> {
    let dir = &prepared.run_dir;
    // What an earlier attempt ended with must not be taken for this one's.
    for name in [layout::RESULT, layout::SUMMARY] {
        std::fs::remove_file(dir.join(name)).ok();
    }
    private::write(&dir.join(layout::SOURCE), &prepared.script.source)?;
    private::write(&dir.join(layout::INPUT), format!("{:#}\n", prepared.input))
}
