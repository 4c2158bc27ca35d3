//! What a fork or an incremental run takes over from another run.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::engine::branches::Branches;
use crate::engine::records::{Records, rank};
use crate::files::{copy_contents, link_or_copy};
use crate::model::{Call, CallKind, CallState, RunState, Standing};
use crate::project::{Project, layout, private};
use crate::runtime::agent::Sessions;
use crate::runtime::past::{self, CONTENTS};
use crate::store::{Run, Store};
use crate::usage;

/// How far back an incremental run looks for one to build on.
const MOST_RUNS_TRIED: usize = 20;

pub struct Inheritance {
    pub original: Run,
    pub calls: Vec<Call>,
    /// The new run starts from the files as they are, and rewinds nothing.
    pub is_incremental: bool,
}

impl Inheritance {
    pub fn fork(store: &Store, original: Run, before: Option<&str>) -> Result<Self> {
        let mut calls = store.calls(&original)?;
        if let Some(point) = before {
            bar_from(&mut calls, point)?;
        }
        calls.iter_mut().for_each(|call| call.inherited = true);
        Ok(Self { original, calls, is_incremental: false })
    }

    /// The agents' answers of the workflow's last run that has any.
    pub fn incremental(project: &Project, workflow: &str) -> Result<Option<Self>> {
        let store = Store::new(project);
        for original in store.newest_of(workflow, MOST_RUNS_TRIED)? {
            // Without facts, nothing is known of what its agents read.
            if original.is_live() || store.facts(&original)?.is_empty() {
                continue;
            }
            // A rebase or a shallow clone may have lost the commit that its files are known by.
            if past::history(project, &store, &original)?.1.check_snapshot().is_err() {
                continue;
            }
            let calls = answers_of(&original, Records::new(store.calls(&original)?));
            if !calls.is_empty() {
                return Ok(Some(Self { original, calls, is_incremental: true }));
            }
        }
        Ok(None)
    }

    /// The new run must stay whole if the original is deleted.
    pub fn copy_files(&self, run_dir: &Path, private_dir: &Path) -> Result<()> {
        let from = &self.original;
        copy_contents(&from.private_dir.join(CONTENTS), &private_dir.join(CONTENTS))?;
        let usable = || self.calls.iter().filter(|call| call.journal.standing != Standing::Barred);
        let (sessions, own) = (Sessions::of_run(&from.private_dir), Sessions::of_run(private_dir));
        usable().try_for_each(|call| sessions.lend(call.id, &own))?;
        let target = run_dir.join(layout::AGENTS);
        private::create_dir(&target)?;
        let numbers: HashSet<u32> = usable().filter_map(|it| Some(it.agent.as_ref()?.id)).collect();
        for file in fs::read_dir(from.dir.join(layout::AGENTS)).into_iter().flatten() {
            let (path, name) = file.map(|file| (file.path(), file.file_name()))?;
            let number = name.to_string_lossy().split('-').next().and_then(|it| it.parse().ok());
            if number.is_some_and(|number| numbers.contains(&number)) {
                link_or_copy(&path, &target.join(name))?;
            }
        }
        Ok(())
    }
}

fn answers_of(original: &Run, records: Records) -> Vec<Call> {
    // A run that stopped short may not have come to answers that are still good.
    let is_wanted =
        |call: &Call| call.asked_in == original.attempt || original.state != RunState::Completed;
    let is_answer = |call: &&Call| {
        call.kind == CallKind::Agent
            && call.state == CallState::Completed
            && call.journal.standing != Standing::Barred
            && !call.journal.used_web
            && is_wanted(call)
    };
    let mut answers: Vec<Call> = records.unasked().filter(is_answer).cloned().collect();
    answers.sort_by_key(rank);
    for (turn, call) in (0..).zip(&mut answers) {
        (call.attempt, call.asked_in, call.inherited) = (0, 0, true);
        let marks = &mut call.journal;
        (marks.standing, marks.delivered) = (Standing::Borrowed, Some((0, turn)));
        marks.came_back_in = None;
    }
    answers
}

/// Bars the calls that `point` names, and whatever came after one of them and may depend on it.
fn bar_from(calls: &mut [Call], point: &str) -> Result<()> {
    let is_named = |call: &Call| {
        let number = call.agent.as_ref().map(|agent| agent.id);
        call.label == point
            || call.phase.as_deref() == Some(point)
            || number.is_some_and(|n| point.parse() == Ok(n))
    };
    if !calls.iter().any(is_named) {
        let phases: BTreeSet<&str> = calls.iter().filter_map(|it| it.phase.as_deref()).collect();
        let phases = Vec::from_iter(phases).join(", ");
        return Err(usage!(
            "--before takes a call's label, an agent's number or a phase ({phases}); none is {point:?}"
        ));
    }
    calls.sort_by_key(rank);
    let mut named = Branches::default();
    for call in calls {
        if is_named(call) {
            named.add(&call.journal.branch);
        }
        if !named.are_all_siblings_of(&call.journal.branch) {
            call.journal.standing = Standing::Barred;
        }
    }
    Ok(())
}
