//! Decides, for each call of a resumed run, whether a record answers it. docs/resume.md has the
//! rules and their reasons.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use serde_json::Value;
use strum::Display;

use super::branch::{are_siblings, items, lineage};
use super::changes::{self, Lookalikes};
use super::edits::Edits;
use crate::model::{Call, CallKind, CallState, Record};

/// When a call's record may stand in for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    /// An answer that was paid for: whenever the key matches, unless files have changed under it.
    Answer,
    /// Unless the file has been replaced since.
    Append,
    /// A look at the world or a change to it: only while the branch retraces its steps.
    Retrace,
    Never,
}

pub struct Query<'a> {
    pub key: &'a str,
    pub branch: &'a str,
    pub epoch: u32,
    pub reuse: Reuse,
    /// The file that it writes or appends to.
    pub file: Option<&'a Path>,
}

#[derive(Debug)]
pub enum Claim {
    Reuse(Record),
    Rerun(Record, Reason),
    New,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
pub enum Reason {
    #[strum(to_string = "it failed")]
    Failed,
    #[strum(to_string = "it had not finished")]
    Unfinished,
    #[strum(to_string = "a limit had refused it")]
    Skipped,
    #[strum(to_string = "it is never reused")]
    Uncached,
    #[strum(to_string = "files have been edited since it looked at them")]
    FilesEdited,
    #[strum(to_string = "its file has been replaced")]
    FileReplaced,
    #[strum(to_string = "it follows a new result")]
    FreshBranch,
    #[strum(to_string = "a later attempt went another way")]
    PassedBy,
    #[strum(to_string = "the run failed just after it")]
    BeforeFailure,
    #[strum(to_string = "nobody could be asked then")]
    Unattended,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Circumstances {
    pub keep_failures: bool,
    pub can_ask: bool,
    /// The number of the attempt before this one, if it failed.
    pub failed_attempt: Option<u32>,
}

/// Orders replayed results: the latest attempt's turns, then the rest of the attempt before.
pub type Rank = (std::cmp::Reverse<u32>, u64, u32);

pub fn rank(call: &Call) -> Rank {
    let (attempt, turn) = call.journal.delivered.unwrap_or((0, 0));
    (std::cmp::Reverse(attempt), turn, call.id)
}

#[derive(Default)]
struct Candidates {
    is_repeated: bool,
    all: VecDeque<usize>,
    by_item: HashMap<String, VecDeque<usize>>,
}

#[derive(Default)]
pub struct Replay {
    /// Taken as they are claimed.
    records: Vec<Option<Record>>,
    by_key: HashMap<String, Candidates>,
    lookalikes: Lookalikes,
    circumstances: Circumstances,
    /// The highest ids that earlier attempts gave out.
    pub last_call: u32,
    pub last_agent: u32,
    /// The turn of the failed attempt's last agent result.
    last_agent_turn: Option<u64>,
    /// The newest result that each branch has been handed in any earlier attempt.
    newest_in: HashMap<String, u32>,
    /// The branches in which a failure has been retried, and those around them.
    retrying: HashSet<String>,
    pub edits: Edits,
    /// The latest attempt that has replaced each file.
    replaced_in: HashMap<PathBuf, u32>,
}

impl Replay {
    pub fn new(records: Vec<Record>, circumstances: Circumstances) -> Self {
        let calls = || records.iter().map(|record| &record.call);
        let last_call = calls().map(|call| call.id).max().unwrap_or(0);
        let last_agent =
            calls().filter_map(|call| Some(call.agent.as_ref()?.id)).max().unwrap_or(0);
        let records = latest_of_each_slot(records);
        let mut lookalikes = Lookalikes::default();
        let mut by_key: HashMap<String, Candidates> = HashMap::new();
        let mut newest_in: HashMap<String, u32> = HashMap::new();
        for (index, Record { call, .. }) in records.iter().enumerate() {
            if call.journal.delivered.is_some() {
                let newest = newest_in.entry(call.journal.branch.clone()).or_default();
                *newest = epoch(call).max(*newest);
            }
            let candidates = by_key.entry(call.journal.key.clone()).or_default();
            lookalikes.add(index, call);
            candidates.is_repeated = !candidates.all.is_empty();
            candidates.all.push_back(index);
            candidates.by_item.entry(items(&call.journal.branch)).or_default().push_back(index);
        }
        let last_agent_turn = (records.iter().map(|record| &record.call))
            .filter(|call| call.kind == CallKind::Agent)
            .filter_map(|call| turn_in(call, circumstances.failed_attempt?))
            .max();
        let records = records.into_iter().map(Some).collect();
        Self {
            records,
            by_key,
            lookalikes,
            circumstances,
            last_call,
            last_agent,
            last_agent_turn,
            newest_in,
            ..Self::default()
        }
    }

    pub fn claim(&mut self, query: &Query) -> Claim {
        let Some(record) = self.find(query).and_then(|index| self.records[index].take()) else {
            return Claim::New;
        };
        let (call, objection) = (&record.call, self.objection(&record, query));
        let is_retry = matches!(objection, Some(Reason::Failed | Reason::Skipped))
            || (call.kind == CallKind::Agent && call.journal.slot != call.id);
        if is_retry && call.journal.branch == query.branch {
            self.retrying.extend(lineage(query.branch).map(String::from));
        }
        match objection {
            Some(reason) => Claim::Rerun(record, reason),
            None => Claim::Reuse(record),
        }
    }

    /// How a call that no record answers differs from the one that it seems to replace.
    pub fn change(&mut self, call: &Call, label: &str, fields: &Value) -> Option<String> {
        let request = |index: usize| self.records[index].as_ref()?.request.as_ref();
        let before = self.lookalikes.take(call, label, request)?;
        changes::describe(&serde_json::from_str(before).ok()?, fields)
    }

    pub fn note_replaced(&mut self, file: &Path, attempt: u32) {
        let latest = self.replaced_in.entry(file.to_owned()).or_default();
        *latest = attempt.max(*latest);
    }

    pub fn unclaimed(&self) -> impl Iterator<Item = &Call> {
        self.records.iter().flatten().map(|record| &record.call)
    }

    /// Why a call would run again whichever branch asked for it.
    pub fn flaw(&self, call: &Call) -> Option<Reason> {
        let Circumstances { keep_failures, can_ask, failed_attempt } = self.circumstances;
        let failure_counts = call.kind == CallKind::Agent || call.journal.broke_branch;
        let came_last =
            failed_attempt.and_then(|failed| turn_in(call, failed)) > self.last_agent_turn;
        match call.state {
            CallState::Skipped => Some(Reason::Skipped),
            CallState::Failed if call.kind == CallKind::Ask => Some(Reason::Failed),
            CallState::Failed if failure_counts => {
                (!call.retried && !keep_failures).then_some(Reason::Failed)
            }
            CallState::Failed => came_last.then_some(Reason::BeforeFailure),
            CallState::Completed if is_read(call) && came_last => Some(Reason::BeforeFailure),
            CallState::Completed => {
                (call.journal.unattended && can_ask).then_some(Reason::Unattended)
            }
            CallState::Queued | CallState::Running | CallState::Waiting | CallState::Cancelled => {
                Some(Reason::Unfinished)
            }
        }
    }

    /// An item's own record comes first, so that items which make the same call keep their own
    /// results however their order changes. Another's will do only if the answer does not depend
    /// on when it was asked for.
    fn find(&mut self, query: &Query) -> Option<usize> {
        let Candidates { all, by_item, .. } = self.by_key.get_mut(query.key)?;
        let first_of = |queue: &mut VecDeque<usize>| {
            while queue.pop_front_if(|index| self.records[*index].is_none()).is_some() {}
            queue.front().copied()
        };
        if let Some(own) = by_item.get_mut(&items(query.branch)).and_then(first_of) {
            return Some(own);
        }
        let other =
            first_of(all).filter(|_| matches!(query.reuse, Reuse::Answer | Reuse::Append))?;
        let record = self.records[other].as_ref()?;
        // An item that a failure had held back has not moved, and so neither has its sibling.
        let is_siblings_own = lineage(query.branch).any(|item| {
            self.retrying.contains(item) && are_siblings(item, &record.call.journal.branch)
        });
        // What is out of date for this item may still be good for its own.
        let is_outdated = self.objection(record, query) == Some(Reason::FilesEdited);
        (!is_siblings_own && !is_outdated).then_some(other)
    }

    fn objection(&self, record: &Record, query: &Query) -> Option<Reason> {
        let call = &record.call;
        let is_fresh = call.attempt < query.epoch;
        let is_repeated = || self.by_key.get(query.key).is_some_and(|same| same.is_repeated);
        let is_replaced = |file| self.replaced_in.get(file).is_some_and(|&at| call.attempt < at);
        if query.reuse == Reuse::Append && query.file.is_some_and(is_replaced) {
            return Some(Reason::FileReplaced);
        }
        self.flaw(call).or(match query.reuse {
            Reuse::Never => Some(Reason::Uncached),
            // Loading a sub-workflow tells a branch nothing, so it is retraced in any branch.
            Reuse::Retrace if call.kind == CallKind::Workflow => None,
            Reuse::Retrace if is_fresh => Some(Reason::FreshBranch),
            Reuse::Retrace => self.was_passed_by(call).then_some(Reason::PassedBy),
            Reuse::Append => None,
            Reuse::Answer => (is_fresh && self.edits.outdate(record, is_repeated()))
                .then_some(Reason::FilesEdited),
        })
    }

    /// Its branch has since done something else in its place, which may have undone it.
    fn was_passed_by(&self, call: &Call) -> bool {
        let last_used = call.journal.delivered.map_or(0, |(attempt, _)| attempt);
        self.newest_in.get(&call.journal.branch).is_some_and(|&newest| last_used < newest)
    }
}

/// A rerun takes the place of the call that it repeats.
pub fn latest_of_each_slot(records: Vec<Record>) -> Vec<Record> {
    let slots = records.into_iter().map(|record| (record.call.journal.slot, record));
    let mut latest = std::collections::BTreeMap::new();
    latest.extend(slots);
    latest.into_values().collect()
}

fn turn_in(call: &Call, attempt: u32) -> Option<u64> {
    call.journal.delivered.filter(|&(at, _)| at == attempt).map(|(_, turn)| turn)
}

/// How new a result is: the attempt that produced it, or 0 if it says nothing of the world.
pub fn epoch(call: &Call) -> u32 {
    let says_nothing =
        matches!(call.kind, CallKind::Timer | CallKind::Workflow) || call.is_secret();
    if says_nothing { 0 } else { call.journal.same_since.unwrap_or(call.attempt) }
}

/// Whether making a call again changes nothing in the world.
pub fn is_read(call: &Call) -> bool {
    match call.kind {
        CallKind::ReadFile | CallKind::ListFiles | CallKind::ListWorkflows => true,
        CallKind::Fetch => matches!(call.label.split(' ').next(), Some("GET" | "HEAD")),
        _ => false,
    }
}
