//! What a dead run's guardian does once the run's processes are gone: it notes what the calls in
//! flight had changed, and puts back what the run had taken off the disk.

use std::ffi::OsString;

use anyhow::{Context, Result};

use super::disk::sightings;
use super::prepare::Prepared;
use super::{heard, past};
use crate::engine::records::Records;
use crate::engine::{crash, staging};
use crate::model::facts::{Fact, Rewrite};
use crate::process::Guard;
use crate::project::{Project, Trust};
use crate::store::journal::Journal;
use crate::store::lock::RunLock;
use crate::store::{Run, Store};

pub(super) fn guard(prepared: &Prepared, lock: &RunLock) -> Result<Guard> {
    let project = &prepared.project;
    let mut after_crash: Vec<OsString> = vec!["settle".into()];
    if project.trust == Trust::Untrusted {
        after_crash.push("--untrusted".into());
    }
    after_crash.extend([project.cwd.clone().into(), prepared.run_id.clone().into()]);
    Ok(Guard { lock: lock.for_guardian()?, after_crash })
}

/// `ended_ms` is when the last of the run's processes was gone.
pub fn settle(project: &Project, run_id: &str, ended_ms: i64) -> Result<()> {
    let store = Store::new(project);
    let run = store.get(run_id)?.with_context(|| format!("there is no run {run_id}"))?;
    settle_at(project, &store, &run, &RunLock::of_guardian(project, &run.dir)?, ended_ms)
}

/// For a run whose guardian died with it.
pub fn settle_late(project: &Project, store: &Store, run: &Run, lock: &RunLock) -> Result<()> {
    settle_at(project, store, run, lock, run.updated_at + past::UNSEEN_WORK_MS)
}

fn settle_at(
    project: &Project,
    store: &Store,
    run: &Run,
    lock: &RunLock,
    ended_ms: i64,
) -> Result<()> {
    let (mut history, known) = past::history(project, store, run)?;
    if !history.is_unsettled() {
        return Ok(());
    }
    let (heard, mut calls) = (heard::read(&run.private_dir), store.calls(run)?);
    let completed = crash::complete_records(&mut calls, &heard, history.version());
    let records = Records::new(calls);
    let found = [known.scan_worktrees()?, known.scan()?].concat();
    crash::note_changes(&mut history, &records, &heard, sightings(&known, found), ended_ms);
    known.take_staging().iter().for_each(|seen| staging::note(&mut history, seen));

    let mut tree = crash::put_back(history, &records, run.attempt, &known);
    let writes: Vec<Rewrite> = tree.writes().collect();
    tree.history.add(Fact::Planned(writes.clone()));
    Journal::amend(lock, &past::batch(&mut tree.history, completed)?)?;

    let edits = Vec::from_iter(writes.iter().map(|write| write.edit.clone()));
    if !known.write(&edits)?.made.is_empty() {
        writes.into_iter().for_each(|write| tree.written(write));
    }
    tree.history.add(Fact::Settled);
    Journal::amend(lock, &past::batch(&mut tree.history, Vec::new())?)
}
