//! What earlier attempts did, and which of it this one has used.

mod repeats;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::line_groups::{Group, LineGroups};
use super::lookalikes::LIKENESSES;
use crate::model::{Call, CallId, CallKind, Standing};

/// Orders replayed results: the latest attempt's turns, then the rest of the attempt before.
pub type Rank = (Reverse<u32>, u64, CallId);

pub fn rank(call: &Call) -> Rank {
    let (attempt, turn) = call.journal.delivered.unwrap_or((0, 0));
    (Reverse(attempt), turn, call.id)
}

pub fn turn_in(call: &Call, attempt: u32) -> Option<u64> {
    call.journal.delivered.filter(|&(at, _)| at == attempt).map(|(_, turn)| turn)
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineId(usize);

/// The tries at one call over several attempts. Each took the place of the one before.
struct Line {
    latest: CallId,
    /// Those that were done, the latest last.
    done: Vec<CallId>,
    /// Those since the last that ended, the latest first.
    cut_off: Vec<CallId>,
    reached_outside: bool,
    /// A call has been taken for a repeat of it since it was last asked for.
    is_superseded: bool,
    /// The first of the lines that have taken each other's place.
    origin: LineId,
    state: LineState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LineState {
    Free,
    /// A call of this attempt stands for it, but has no result yet.
    Claimed,
    Used,
}

#[derive(Default)]
pub struct Records {
    calls: BTreeMap<CallId, Call>,
    lines: Vec<Line>,
    by_slot: HashMap<CallId, LineId>,
    by_key: LineGroups,
    /// These two drop their lines as they are claimed.
    unclaimed_by_key: LineGroups,
    unclaimed_by_item: LineGroups,
    /// The lines that may have reached outside the project, by [`place`].
    outside: HashMap<Place, Vec<LineId>>,
    /// The calls that took another's place and then acted outside the project, by [`place`].
    successors: HashMap<Place, Vec<CallId>>,
    /// Slots whose place in the script another call has taken.
    replaced: HashSet<CallId>,
    /// Made when the first call with a new key is.
    lookalikes: Option<[LineGroups; 2]>,
    /// Where this attempt has made calls that the last one had not, by their nodes.
    new_calls: HashSet<(Place, Option<u32>)>,
    /// The turn of the last agent result of the attempt before, if that attempt failed.
    pub last_agent_turn: Option<u64>,
}

type Place = (CallKind, Option<String>, String);

fn place(call: &Call) -> Place {
    (call.kind, call.workflow.clone(), call.journal.branch.items())
}

fn same_key(call: &Call) -> Group {
    Group::of(&call.journal.key)
}

fn same_key_and_item(call: &Call) -> Group {
    Group::of(&format!("{}\n{}", call.journal.key, call.journal.branch.items()))
}

impl Records {
    pub fn new(calls: Vec<Call>) -> Self {
        let calls = calls.into_iter().map(|call| (call.id, call)).collect();
        let mut records = Self { calls, ..Self::default() };
        // An older answer that is reused becomes its line's latest again.
        let mut in_order = Vec::from_iter(&records.calls);
        in_order.sort_unstable_by_key(|(id, call)| (call.journal.slot, call.asked_in, **id));
        for (&id, call) in in_order {
            let next = LineId(records.lines.len());
            let LineId(index) = *records.by_slot.entry(call.journal.slot).or_insert(next);
            if index == records.lines.len() {
                records.lines.push(Line {
                    latest: id,
                    done: Vec::new(),
                    cut_off: Vec::new(),
                    reached_outside: false,
                    is_superseded: false,
                    origin: next,
                    state: LineState::Free,
                });
            }
            let line = &mut records.lines[index];
            line.latest = id;
            line.done.extend(call.is_done().then_some(id));
            if call.is_cut_off() {
                line.cut_off.insert(0, id);
            } else {
                line.cut_off.clear();
            }
            line.reached_outside |= call.journal.standing != Standing::Borrowed
                && (call.journal.ran_shell || call.journal.reached_outside);
            records.replaced.extend(call.journal.replaces);
        }

        records.link_replacements();
        records.outside = records.find_outside();
        records.successors = records.find_successors();
        records.by_key = records.group_by(same_key);
        records.unclaimed_by_key = records.by_key.clone();
        records.unclaimed_by_item = records.group_by(same_key_and_item);
        records
    }

    fn group_by(&self, group_of: impl Fn(&Call) -> Group) -> LineGroups {
        let lines = (0..self.lines.len()).map(LineId);
        LineGroups::new(lines.map(|line| (line, self.latest(line))), group_of)
    }

    pub fn note_failed_attempt(&mut self, attempt: u32) {
        let agents = self.all().filter(|call| call.kind == CallKind::Agent);
        self.last_agent_turn = agents.filter_map(|call| turn_in(call, attempt)).max();
    }

    pub fn get(&self, id: CallId) -> Option<&Call> {
        self.calls.get(&id)
    }

    pub fn all(&self) -> impl Iterator<Item = &Call> {
        self.calls.values()
    }

    pub fn latest(&self, line: LineId) -> &Call {
        &self.calls[&self.lines[line.0].latest]
    }

    pub fn done(&self, line: LineId) -> Option<&Call> {
        self.get(*self.lines[line.0].done.last()?)
    }

    /// The records that may answer a line's call, the latest first. A try that failed leaves the
    /// answer before it, and an agent's older answers are good again if its files change back.
    pub fn answers(&self, line: LineId) -> impl Iterator<Item = &Call> {
        let (latest, Line { done, reached_outside, .. }) = (self.latest(line), &self.lines[line.0]);
        let done = Vec::from_iter(done.iter().rev().filter_map(|id| self.get(*id)));
        // What a later try did outside the project stands, and an older answer knows nothing of it.
        let may_go_back = latest.kind == CallKind::Agent
            && !reached_outside
            && done.iter().all(|it| it.journal.standing != Standing::Barred);
        let earlier = done.into_iter().take(if may_go_back { usize::MAX } else { 1 });
        [latest].into_iter().chain(earlier.filter(|it| it.id != latest.id))
    }

    pub fn cut_off(&self, line: LineId) -> &[CallId] {
        &self.lines[line.0].cut_off
    }

    /// Whether the record is done, no later try has replaced it, and its edits are meant to stand.
    pub fn is_current(&self, id: CallId) -> bool {
        self.get(id).is_some_and(|call| {
            let line = self.by_slot.get(&call.journal.slot);
            line.is_some_and(|line| self.lines[line.0].done.last() == Some(&id))
                && matches!(call.journal.standing, Standing::Usual | Standing::Stale)
        })
    }

    /// Whether a call of this attempt stands for the record.
    pub fn is_asked_for(&self, record: &Call) -> bool {
        let line = self.by_slot.get(&record.journal.slot).map(|line| &self.lines[line.0]);
        line.is_some_and(|line| line.latest == record.id && line.state != LineState::Free)
    }

    /// The first line with the call's key that its own item made. So items which make the same
    /// call keep their own results, however their order changes.
    pub fn claim_own(&mut self, call: &Call) -> Option<LineId> {
        claim_first(&mut self.unclaimed_by_item, same_key_and_item(call), &mut self.lines)
    }

    /// Any item's, since a list may have moved.
    pub fn claim_any(&mut self, call: &Call) -> Option<LineId> {
        claim_first(&mut self.unclaimed_by_key, same_key(call), &mut self.lines)
    }

    pub fn has_others_with_key(&self, line: LineId) -> bool {
        self.by_key.lines(same_key(self.latest(line))).any(|other| other != line)
    }

    /// Leaves a line for the item that made it.
    pub fn release(&mut self, line: LineId) {
        self.lines[line.0].state = LineState::Free;
        let latest = &self.calls[&self.lines[line.0].latest];
        self.unclaimed_by_item.add(same_key_and_item(latest), line, latest);
    }

    pub fn mark_used(&mut self, line: LineId) {
        self.lines[line.0].state = LineState::Used;
    }

    /// Gives a record that is being reused. What it saw and its agent are large, and are not looked
    /// at again, so they are not kept.
    pub fn hand_over(&mut self, id: CallId) -> Option<Call> {
        let kept = self.calls.get_mut(&id)?;
        let (agent, saw) = (kept.agent.take(), std::mem::take(&mut kept.journal.saw));
        let mut record = kept.clone();
        (record.agent, record.journal.saw) = (agent, saw);
        Some(record)
    }

    pub fn note_new_call(&mut self, call: &Call) {
        if !self.calls.is_empty() {
            self.new_calls.insert((place(call), call.node));
        }
    }

    /// Whether this attempt has made another call where an unchanged script had made the record.
    pub fn is_superseded(&self, record: &Call) -> bool {
        self.new_calls.contains(&(place(record), record.node))
    }

    pub fn line_of(&self, slot: CallId) -> Option<LineId> {
        self.by_slot.get(&slot).copied()
    }

    /// The record that a call with a new key seems to replace. Each is offered once.
    pub fn take_lookalike(&mut self, call: &Call) -> Option<CallId> {
        let mut all =
            self.lookalikes.take().unwrap_or_else(|| LIKENESSES.map(|it| self.group_by(it)));
        let is_free = |line: LineId| self.lines[line.0].state == LineState::Free;
        let mut ways = all.iter_mut().zip(LIKENESSES);
        let found = ways.find_map(|(groups, likeness)| groups.take(likeness(call), is_free));
        self.lookalikes = Some(all);
        found.map(|line| self.lines[line.0].latest)
    }

    /// The latest record of each line that no call has stood for.
    pub fn unasked(&self) -> impl Iterator<Item = &Call> {
        let free = self.lines.iter().filter(|line| line.state == LineState::Free);
        free.filter_map(|line| self.get(line.latest))
    }

    /// The current records that this attempt has neither reused nor replaced, in their order.
    pub fn unused(&self) -> Vec<&Call> {
        let unused = self.lines.iter().filter(|line| line.state != LineState::Used);
        let current =
            unused.filter_map(|line| line.done.last().copied()).filter(|&id| self.is_current(id));
        let mut calls: Vec<&Call> = current.filter_map(|id| self.get(id)).collect();
        calls.sort_by_key(|call| rank(call));
        calls
    }
}

fn claim_first(groups: &mut LineGroups, group: Group, lines: &mut [Line]) -> Option<LineId> {
    let line = groups.take(group, |line| lines[line.0].state == LineState::Free)?;
    lines[line.0].state = LineState::Claimed;
    Some(line)
}
