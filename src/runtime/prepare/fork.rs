//! A new run that starts with another's results.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::resume::notices;
use super::{Order, Origin, Prepared};
use crate::engine::branch::Branches;
use crate::engine::key::Keys;
use crate::engine::replay::{Replay, latest_of_each_slot, rank};
use crate::model::{Call, CallState, Record};
use crate::project::{Project, layout};
use crate::store::journal::Batch;
use crate::store::{Part, Run, Store};
use crate::usage;

/// What a fork copies when it is created.
pub struct Inheritance {
    pub batch: Batch,
    original_dir: PathBuf,
}

pub fn fork(
    project: Project,
    reference: &str,
    before: Option<&str>,
    input: Option<Value>,
    order: Order,
) -> Result<Prepared> {
    let store = Store::new(&project);
    let run = store.find(Some(reference))?;
    let workflow = run.current_workflow(&project)?;
    let input = input.map_or_else(|| store.input(&run), Ok)?;
    let mut prepared = Prepared::new(project, workflow, input, order, Some(&run.launch))?;
    let mut records = latest_of_each_slot(store.records(&run)?);
    records.retain(|record| matches!(record.call.state, CallState::Completed | CallState::Failed));
    if let Some(point) = before {
        cut(&mut records, point)?;
    }
    let batch =
        inherit(&store, &run, &mut records, &Keys::new(&prepared.run_id, &prepared.run_dir))?;
    let replay = Replay::new(records, prepared.circumstances(&run));
    prepared.launch.forked_from = Some(run.id.clone());
    let mut notices = notices(&run, &prepared, &replay);
    notices.push(format!("Forked from {}. Project files are not rewound.", run.id));
    Ok(Prepared {
        attempt: run.attempt + 1,
        replay,
        notices,
        origin: Origin::Fork(Box::new(Inheritance { batch, original_dir: run.dir })),
        ..prepared
    })
}

/// Drops the calls that `point` names, and whatever came after one of them and may depend on it.
fn cut(records: &mut Vec<Record>, point: &str) -> Result<()> {
    let is_named = |call: &&Call| {
        let number = call.agent.as_ref().map(|agent| agent.id);
        call.label == point
            || call.phase.as_deref() == Some(point)
            || number.is_some_and(|n| point.parse() == Ok(n))
    };
    let calls = || records.iter().map(|record| &record.call);
    if !calls().any(|call| is_named(&call)) {
        let phases: BTreeSet<&str> = calls().filter_map(|call| call.phase.as_deref()).collect();
        let phases = Vec::from_iter(phases).join(", ");
        return Err(usage!(
            "--before takes a call's label, an agent's number or a phase ({phases}); none is {point:?}"
        ));
    }
    records.sort_by_key(|record| rank(&record.call));
    let mut named = Branches::default();
    records.retain(|Record { call, .. }| {
        if is_named(&call) {
            named.add(&call.journal.branch);
        }
        named.are_all_siblings_of(&call.journal.branch)
    });
    Ok(())
}

/// Makes the records the new run's own, and gives the rows that store them.
fn inherit(store: &Store, original: &Run, records: &mut [Record], keys: &Keys) -> Result<Batch> {
    let original_keys = Keys::new(&original.id, &original.dir);
    let mut batch = Batch::default();
    for Record { call, request, result, .. } in records {
        (call.inherited, call.asked_in) = (true, 0);
        for part in [Part::Request, Part::Result, Part::ShownResult] {
            let Some(value) = store.call_value(original, call.id, part)? else { continue };
            let json = keys.adopt(&value.to_string(), &original_keys);
            match part {
                Part::Request => *request = Some(json.clone()),
                Part::Result => *result = Some(serde_json::from_str(&json)?),
                _ => {}
            }
            batch.values.push((call.id, part, json));
        }
        batch.calls.insert(call.id, call.clone());
    }
    Ok(batch)
}

impl Inheritance {
    /// The fork must stay whole if its original is deleted.
    pub fn copy_agent_files(&self, run_dir: &Path) -> Result<()> {
        let agents = self.batch.calls.values().filter_map(|call| call.agent.as_ref());
        let numbers: HashSet<u32> = agents.map(|agent| agent.id).collect();
        let target = run_dir.join(layout::AGENTS);
        fs::create_dir_all(&target)?;
        for file in fs::read_dir(self.original_dir.join(layout::AGENTS)).into_iter().flatten() {
            let (path, name) = file.map(|file| (file.path(), file.file_name()))?;
            let number = name.to_string_lossy().split('-').next().and_then(|it| it.parse().ok());
            if number.is_some_and(|number| numbers.contains(&number)) {
                fs::copy(path, target.join(name))?;
            }
        }
        Ok(())
    }
}
