//! What a run, or one of its calls, has changed in the project, apart from the person's changes.

use std::collections::BTreeMap;

use super::history::{Change, History};
use crate::model::CallId;
use crate::model::facts::Author;
use crate::model::files::{Contents, Edit, FilePath, Place};

#[derive(Default)]
pub struct Footprint {
    /// One for each file, and for the current commit. Each leads from the file as it would be
    /// without the run to the file as the run last left it.
    pub edits: Vec<Edit>,
    /// The person changed the run's own lines in these, so their edits hold some of that too.
    pub entangled: Vec<FilePath>,
}

impl Footprint {
    pub fn of_run(history: &History, contents: &dyn Contents) -> Self {
        let mut footprint = Self::default();
        for path in history.paths().filter(|path| is_the_projects(path)) {
            let own = history.of_path(path).rev().take_while(|change| {
                change.version >= history.start() && change.by != Author::Restart
            });
            let mut changes: Vec<_> = own.skip_while(|change| !is_the_runs(change)).collect();
            changes.reverse();
            let (Some(first), Some(last)) = (changes.first(), changes.last()) else { continue };
            let mut before = first.edit.before.clone();
            let mut is_entangled = false;
            for change in &changes {
                if matches!(change.by, Author::Unknown | Author::Person { .. }) {
                    match contents.merge(&change.edit, before.as_ref()) {
                        Ok(merged) => before = merged,
                        Err(_) => is_entangled = true,
                    }
                }
            }
            if before != last.edit.after {
                footprint.entangled.extend(is_entangled.then(|| path.clone()));
                footprint.edits.push(Edit { before, ..last.edit.clone() });
            }
        }
        footprint
    }

    pub fn of_call(history: &History, contents: &dyn Contents, call: CallId) -> Self {
        let mut edits: BTreeMap<&FilePath, Edit> = BTreeMap::new();
        for Change { edit, .. } in history.of_call(call) {
            let whole = edits.entry(&edit.path).or_insert_with(|| edit.clone());
            // Another call may have written between two of this one's edits.
            whole.after = contents.merge(edit, whole.after.as_ref()).unwrap_or(edit.after.clone());
        }
        let counts = |edit: &Edit| edit.before != edit.after && is_the_projects(&edit.path);
        Self { edits: edits.into_values().filter(counts).collect(), entangled: Vec::new() }
    }
}

fn is_the_projects(path: &FilePath) -> bool {
    matches!(path.place(), Place::Project(_) | Place::Head)
}

fn is_the_runs(change: &Change) -> bool {
    matches!(change.by, Author::Calls { .. } | Author::Replay { .. })
        && change.edit.before != change.edit.after
}
