//! Changes that several calls may have made, because they were writing at the same moment.
//!
//! Such a change cannot be taken apart, so its calls are reused all together or not at all.

use std::collections::HashSet;

use super::Engine;
use super::history::Change;
use super::reusing::flaw;
use crate::model::files::FilePath;
use crate::model::{Call, CallKind};

pub enum Sharing {
    /// It shares nothing, or all that it shares with will be reused.
    Harmless,
    /// It must run again.
    Unsure(FilePath),
    /// Another call's record has already brought the change back.
    AlreadyMade(FilePath),
}

impl Engine<'_> {
    pub(super) fn sharing(&self, record: &Call, is_retraced: bool) -> Sharing {
        let Some(first) = self.shared_changes(record).next() else { return Sharing::Harmless };
        match self.made_by_another(record) {
            Some(_) if is_retraced => Sharing::Harmless,
            Some(path) => Sharing::AlreadyMade(path),
            None if is_retraced && self.are_sharers_retraced(record) => Sharing::Harmless,
            None => Sharing::Unsure(first.edit.path.clone()),
        }
    }

    /// A file in which a change that the record shares has been made again.
    pub(super) fn made_by_another(&self, record: &Call) -> Option<FilePath> {
        let made = self.shared_changes(record).find(|change| self.tree.is_applied(change));
        made.map(|change| change.edit.path.clone())
    }

    /// What test runs leave behind is not worth paying an agent again for.
    pub(super) fn shared_changes<'a>(
        &'a self,
        record: &'a Call,
    ) -> impl Iterator<Item = &'a Change> {
        self.tree.history.of_call(record.id).filter(|change| {
            change.calls().len() > 1 && !(change.is_output() && record.kind == CallKind::Agent)
        })
    }

    /// Those that it shares with must be waiting. Those that they share with may come later.
    fn are_sharers_retraced(&self, record: &Call) -> bool {
        let mut seen = HashSet::from([record.id]);
        let mut to_visit = vec![record];
        while let Some(call) = to_visit.pop() {
            for &id in self.shared_changes(call).flat_map(Change::calls) {
                if !seen.insert(id) {
                    continue;
                }
                let Some(other) = self.records.get(id) else { return false };
                if !self.is_retraced(other)
                    || flaw(other, &self.setup, &self.records).is_some()
                    || (call.id == record.id && !self.records.is_asked_for(other))
                {
                    return false;
                }
                to_visit.push(other);
            }
        }
        true
    }
}
