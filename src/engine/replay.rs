//! Decides, for each call of a resumed run, whether a record answers it. docs/resume.md has the
//! rules and their reasons.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use serde_json::Value;
use strum::Display;

use super::changes::{self, Lookalikes};
use crate::store::journal::Record;
use crate::store::model::{Call, CallKind, CallState};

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
    /// The latest attempt of which the script has seen a call edit files.
    edited_in: u32,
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
        for (index, Record { call, .. }) in records.iter().enumerate() {
            let candidates = by_key.entry(call.journal.key.clone()).or_default();
            lookalikes.add(index, call);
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
            ..Self::default()
        }
    }

    pub fn claim(&mut self, query: &Query) -> Claim {
        match self.take(query) {
            None => Claim::New,
            Some(record) => match self.objection(&record.call, query) {
                Some(reason) => Claim::Rerun(record, reason),
                None => Claim::Reuse(record),
            },
        }
    }

    /// How a call that no record answers differs from the one that it seems to replace.
    pub fn change(&mut self, call: &Call, label: &str, fields: &Value) -> Option<String> {
        let request = |index: usize| self.records[index].as_ref()?.request.as_ref();
        let before = self.lookalikes.take(call, label, request)?;
        changes::describe(&serde_json::from_str(before).ok()?, fields)
    }

    pub fn note_edit(&mut self, attempt: u32) {
        self.edited_in = self.edited_in.max(attempt);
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
        let is_read = matches!(
            call.kind,
            CallKind::ReadFile | CallKind::ListFiles | CallKind::ListWorkflows | CallKind::Fetch
        );
        let came_last =
            failed_attempt.and_then(|failed| turn_in(call, failed)) > self.last_agent_turn;
        match call.state {
            CallState::Skipped => Some(Reason::Skipped),
            CallState::Failed if call.kind == CallKind::Ask => Some(Reason::Failed),
            CallState::Failed if failure_counts => {
                (!call.retried && !keep_failures).then_some(Reason::Failed)
            }
            CallState::Failed => came_last.then_some(Reason::BeforeFailure),
            CallState::Completed if is_read && came_last => Some(Reason::BeforeFailure),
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
    fn take(&mut self, query: &Query) -> Option<Record> {
        let Candidates { all, by_item } = self.by_key.get_mut(query.key)?;
        let mut first_of = |queue: &mut VecDeque<usize>| {
            std::iter::from_fn(|| queue.pop_front()).find_map(|index| self.records[index].take())
        };
        let own = by_item.get_mut(&items(query.branch)).and_then(&mut first_of);
        let any_will_do = matches!(query.reuse, Reuse::Answer | Reuse::Append);
        own.or_else(|| any_will_do.then(|| first_of(all)).flatten())
    }

    fn objection(&self, call: &Call, query: &Query) -> Option<Reason> {
        let is_fresh = call.attempt < query.epoch;
        let is_replaced = |file| self.replaced_in.get(file).is_some_and(|&at| call.attempt < at);
        if query.reuse == Reuse::Append && query.file.is_some_and(is_replaced) {
            return Some(Reason::FileReplaced);
        }
        self.flaw(call).or(match query.reuse {
            Reuse::Never => Some(Reason::Uncached),
            Reuse::Retrace => is_fresh.then_some(Reason::FreshBranch),
            Reuse::Append => None,
            Reuse::Answer => (is_fresh && !call.journal.edited && call.attempt < self.edited_in)
                .then_some(Reason::FilesEdited),
        })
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

/// A branch is a path of `/combinator.item` steps. Editing a script renumbers its combinators but
/// not their items, so only those identify a record's branch.
fn items(branch: &str) -> String {
    branch.split('/').filter_map(|step| step.find('.').map(|dot| &step[dot..])).collect()
}
