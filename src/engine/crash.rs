//! Puts the journal and the disk in order after an attempt that could not do so itself.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::authors::Authors;
use super::history::History;
use super::person::Unmerged;
use super::protocol::{Activity, Sighting, Use};
use super::records::Records;
use super::tree::Tree;
use crate::model::facts::{Author, Fact, Seen, Version};
use crate::model::files::{Contents, Look};
use crate::model::{Call, CallId, CallKind};

/// What a call was heard to do, and when.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Heard(pub CallId, pub i64, pub Activity);

/// Adds to the calls that a crash has cut off what they were heard to do too late for the journal.
/// Gives the calls that this changes.
pub fn complete_records(calls: &mut [Call], heard: &[Heard], version: Version) -> Vec<Call> {
    let mut uses = HashMap::<CallId, Vec<&Use>>::new();
    for Heard(call, _, activity) in heard {
        if let Activity::ToolStarted(used) = activity {
            uses.entry(*call).or_default().extend(used);
        }
    }
    let mut changed = Vec::new();
    for call in calls.iter_mut().filter(|call| call.ended_at.is_none()) {
        let Some(uses) = uses.remove(&call.id) else { continue };
        let marks = &mut call.journal;
        for used in uses {
            // The words of a command are not heard.
            marks.asked_git |= used.is_shell() && !marks.ran_shell;
            let look = match used {
                Use::Look(look) => look.clone(),
                Use::Edit(path) => Look::File(path.clone()),
                Use::Shell(_) | Use::ShellInWorktree
                    if !std::mem::replace(&mut marks.ran_shell, true) =>
                {
                    Look::Everything
                }
                Use::Shell(_) | Use::ShellInWorktree => continue,
                Use::Web => {
                    marks.used_web = true;
                    continue;
                }
            };
            if marks.saw.iter().all(|Seen(seen, _)| *seen != look) {
                marks.saw.push(Seen(look, version));
            }
        }
        changed.push(call.clone());
    }
    changed
}

/// Notes what has changed on the disk since the journal's last word. `heard` is of an attempt that
/// crashed, whose calls may have written until `ended_ms`.
pub fn note_changes(
    history: &mut History,
    records: &Records,
    heard: &[Heard],
    sightings: Vec<Sighting>,
    ended_ms: i64,
) {
    let mut authors = Authors::default();
    let is_cut_off = |id| records.get(id).is_some_and(|call| call.ended_at.is_none());
    let cut_off = || heard.iter().filter(|Heard(call, ..)| is_cut_off(*call));
    for Heard(call, at_ms, activity) in cut_off() {
        authors.hear(*call, activity, *at_ms);
    }
    let last_heard: HashMap<_, _> =
        cut_off().map(|Heard(call, at_ms, _)| (*call, *at_ms)).collect();
    for (call, at_ms) in last_heard {
        authors.hear(call, &Activity::Stopped, ended_ms.max(at_ms));
    }
    for sighting in sightings {
        let by = match history.planned_write(&sighting.found.edit) {
            Some(planned) => Author::Replay { of: planned.of },
            None => authors.of(&sighting),
        };
        history.add(Fact::Changed { edit: sighting.found.edit, by });
    }
}

/// The files as a crashed attempt would have left them: with the finished edits that it had taken
/// off and not reached again, and with the person's changes.
pub fn put_back<'a>(
    history: History,
    records: &Records,
    attempt: u32,
    contents: &'a dyn Contents,
) -> Tree<'a> {
    let changes = history.since(history.latest_attempt_start());
    let has_rewound = changes.iter().any(|change| matches!(change.by, Author::Replay { .. }));
    let written_since: HashSet<_> = (changes.iter())
        .filter(|change| !matches!(change.by, Author::Replay { .. }))
        .map(|change| change.edit.path.clone())
        .collect();
    let mut unmerged = Unmerged::of(&history, records);
    let mut tree = Tree::new(history, contents);
    if !has_rewound {
        return tree;
    }
    // A worktree that was made and merged again is as it was before, and must not come back.
    let is_reached = |call: &Call| call.kind == CallKind::Worktree && call.asked_in == attempt;
    for record in records.unused().into_iter().filter(|it| it.attempt < attempt && !is_reached(it))
    {
        if let Some(patched) = tree.patch_exactly(record) {
            tree.apply(patched, record.id);
        }
    }
    // Merging a change twice does no harm. One that no longer merges was merged and written over.
    unmerged.forget(|edit, slot| {
        let line = slot.and_then(|slot| records.line_of(slot));
        let done = line.and_then(|line| records.done(line));
        let was_overwritten = written_since.contains(&edit.path)
            && done.is_some_and(|call| call.asked_in == attempt)
            && tree.merge(edit, tree.get(&edit.path)).is_err();
        slot.is_none() || was_overwritten
    });
    unmerged.merge_rest(&mut tree, false);
    tree
}
