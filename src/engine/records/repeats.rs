//! Which earlier call a new one may repeat outside the project, and which has taken another's place.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::{LineId, LineState, Place, Records, place, same_key};
use crate::model::{Call, CallId, CallKind, Standing};

/// Whether two calls come from one expression. An edit may have changed its node or its text.
fn is_same_site(one: &Call, other: &Call) -> bool {
    place(one) == place(other)
        && (one.node == other.node
            || (one.journal.site.is_some() && one.journal.site == other.journal.site))
}

/// It was neither held back, nor given the result of the call that it replaces.
fn has_run(call: &Call) -> bool {
    let marks = &call.journal;
    let was_kept = marks.replaces.is_some() && !marks.repeated_freely && !marks.was_confined;
    marks.standing != Standing::AwaitsConsent && !was_kept
}

impl Records {
    pub(super) fn find_outside(&self) -> HashMap<Place, Vec<LineId>> {
        let mut lines = Vec::from_iter((0..self.lines.len()).map(LineId));
        lines.retain(|line| self.lines[line.0].reached_outside);
        lines.sort_by_key(|&line| (Reverse(self.latest(line).asked_in), line));
        let mut outside = HashMap::<_, Vec<_>>::new();
        for line in lines {
            outside.entry(place(self.latest(line))).or_default().push(line);
        }
        outside
    }

    pub(super) fn find_successors(&self) -> HashMap<Place, Vec<CallId>> {
        let replacing = self.all().filter(|call| call.journal.replaces.is_some());
        let slots: HashSet<CallId> = replacing.map(|call| call.journal.slot).collect();
        let mut successors = HashMap::<_, Vec<_>>::new();
        for call in self.all().filter(|call| slots.contains(&call.journal.slot)) {
            let marks = &call.journal;
            if marks.repeated_freely && (marks.ran_shell || call.kind == CallKind::Fetch) {
                successors.entry(place(call)).or_default().push(call.id);
            }
        }
        successors
    }

    pub(super) fn link_replacements(&mut self) {
        for call in self.calls.values() {
            let replaced = call.journal.replaces.and_then(|slot| self.by_slot.get(&slot));
            let Some(&LineId(replaced)) = replaced else { continue };
            let asked_in = self.calls[&self.lines[replaced].latest].asked_in;
            self.lines[replaced].is_superseded |= call.attempt > asked_in;
            let LineId(own) = self.by_slot[&call.journal.slot];
            self.lines[own].origin = self.lines[replaced].origin;
        }
    }

    pub fn mark_superseded(&mut self, line: LineId) {
        self.lines[line.0].is_superseded = true;
    }

    /// An earlier call that may have reached outside the project, and that `call` may repeat.
    pub fn repeated_by(
        &self,
        call: &Call,
        own: Option<LineId>,
        script_sites: Option<&BTreeSet<String>>,
    ) -> Option<LineId> {
        let found = self.repeated_by_key_or_site(call, own);
        // If another call has taken its place since, that is the one to show.
        if found.is_some_and(|line| found != own || !self.lines[line.0].is_superseded) {
            return found;
        }
        script_sites.and_then(|sites| self.removed_for(call, sites)).or(found)
    }

    fn repeated_by_key_or_site(&self, call: &Call, own: Option<LineId>) -> Option<LineId> {
        let is_open = |id: &LineId| {
            let line = &self.lines[id.0];
            line.reached_outside && line.state != LineState::Used
        };
        // A call that has been asked for since they were is known to be another one.
        let known_since = own.map_or(0, |own| self.latest(own).asked_in);
        let same_site = self.outside.get(&place(call)).into_iter().flatten().filter(|&&id| {
            let earlier = self.latest(id);
            earlier.asked_in > known_since && is_same_site(earlier, call)
        });
        let others = self.by_key.lines(same_key(call)).chain(same_site.copied());
        let mut open = own.into_iter().chain(others).filter(is_open);
        let first = open.next()?;
        let is_unreplaced = |&id: &LineId| !self.replaced.contains(&self.latest(id).journal.slot);
        let found = [first].into_iter().chain(open).find(is_unreplaced).unwrap_or(first);
        Some(self.held_back_for(found).filter(is_open).unwrap_or(found))
    }

    /// An earlier call whose text is gone from the script, and which is not superseded. An edit that
    /// both moves a call and changes it leaves no other sign that `call` is that one.
    fn removed_for(&self, call: &Call, script_sites: &BTreeSet<String>) -> Option<LineId> {
        let is_removed = |&id: &LineId| {
            let (line, site) = (&self.lines[id.0], &self.latest(id).journal.site);
            (line.state == LineState::Free && !line.is_superseded)
                && site.as_ref().is_some_and(|site| !script_sites.contains(site))
        };
        let found = self.outside.get(&place(call))?.iter().copied().find(is_removed)?;
        Some(self.held_back_for(found).unwrap_or(found))
    }

    /// A call that was only held back has done nothing, so what may be repeated is the one before it.
    fn held_back_for(&self, line: LineId) -> Option<LineId> {
        let marks = &self.latest(line).journal;
        if marks.standing != Standing::AwaitsConsent || self.done(line).is_some() {
            return None;
        }
        self.line_of(self.last_to_run(line).map(|call| call.journal.slot).or(marks.replaces)?)
    }

    /// The latest call that really ran, in this line or in one that shares its place in the script.
    pub fn last_to_run(&self, line: LineId) -> Option<&Call> {
        let origin = self.lines[line.0].origin;
        let lines = self.outside.get(&place(self.latest(line)))?.iter();
        let lines = lines.filter(|other| self.lines[other.0].origin == origin);
        let tries =
            lines.flat_map(|&other| self.done(other).into_iter().chain([self.latest(other)]));
        tries.filter(|call| has_run(call)).max_by_key(|call| call.id)
    }

    /// Whether another call has acted outside the project in the record's place since it was last
    /// asked for, so that what it did there may no longer stand. One that this attempt has asked
    /// for too is known to be another call.
    pub fn is_overtaken(&self, record: &Call) -> bool {
        let own = self.line_of(record.journal.slot).map(|own| &self.lines[own.0]);
        let Some(own) = own.filter(|own| own.reached_outside) else { return false };
        let overtakes = |id: &CallId| {
            let successor = &self.calls[id];
            let line = self.by_slot[&successor.journal.slot];
            successor.attempt > record.asked_in
                && self.lines[line.0].state == LineState::Free
                && (self.lines[line.0].origin == own.origin
                    || is_same_site(self.latest(line), record))
        };
        self.successors.get(&place(record)).is_some_and(|it| it.iter().any(overtakes))
    }

    pub fn mark_replaced(&mut self, slot: CallId) {
        self.replaced.insert(slot);
    }
}
