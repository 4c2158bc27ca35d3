//! Gathers a run's changes, shows them to its watcher, and commits them in groups. Whatever goes to
//! either has its secrets masked here.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::time::Instant;

use super::control::Sender;
use super::prepare::Prepared;
use super::trace::Tracer;
use crate::engine::protocol::{CommitId, Entry};
use crate::model::{
    Call, CallId, CallKind, CallState, Launch, LogEntry, LogKind, RunState, Totals,
};
use crate::process::Secrets;
use crate::project::now_ms;
use crate::store::Part;
use crate::store::journal::{Batch, Closing, Journal, OUTPUT};

/// The longest that an agent's start or result waits for others, to share their commit.
const GATHERING: Duration = Duration::from_millis(3);

/// Follows a run from inside its process.
pub trait Watcher {
    /// Once the run exists, and before anything is spent. A dry run never starts.
    fn started(&mut self, _prepared: &Prepared, _backend: &str) -> Result<()> {
        Ok(())
    }
    /// Once for each call, reused or live, with the arguments that affect its answer.
    fn asked(&mut self, _call: &Call, _fields: &Value) {}
    fn call(&mut self, call: &Call);
    fn log(&mut self, entry: &LogEntry);
    /// About ten times a second.
    fn tick(&mut self, totals: &Totals);
    /// Whether to keep off the terminal, where a question is being asked.
    fn hold(&mut self, is_held: bool);
}

pub struct Ledger<'a> {
    pub watcher: &'a mut dyn Watcher,
    pub secrets: Secrets,
    pub tracer: Option<Tracer>,
    journal: JournalState,
    batch: Batch,
    /// The latest commit that the engine waits for, and that `batch` will be.
    awaited: Option<CommitId>,
    /// The other processes that wait for it.
    senders: Vec<Sender>,
    committed_totals: Totals,
    last_commit: Option<Instant>,
}

enum JournalState {
    Free(Box<Journal>),
    /// It is away with a commit.
    Busy,
    /// A dry run keeps nothing.
    Absent,
}

/// A batch on its way to the disk. It blocks, so it runs off the run's own thread.
pub struct Commit {
    journal: Option<Box<Journal>>,
    batch: Batch,
    id: Option<CommitId>,
    senders: Vec<Sender>,
}

pub struct Committed {
    journal: Option<Box<Journal>>,
    /// A batch that could not be written comes back.
    result: Result<Option<CommitId>, Box<(anyhow::Error, Batch)>>,
}

impl<'a> Ledger<'a> {
    pub fn new(journal: Option<Journal>, secrets: Secrets, watcher: &'a mut dyn Watcher) -> Self {
        Self {
            watcher,
            secrets,
            tracer: None,
            journal: JournalState::of(journal.map(Box::new)),
            batch: Batch::default(),
            awaited: None,
            senders: Vec::new(),
            committed_totals: Totals::default(),
            last_commit: None,
        }
    }

    fn is_kept(&self) -> bool {
        !matches!(self.journal, JournalState::Absent)
    }

    pub fn add(&mut self, entry: Entry) {
        if let Some(tracer) = &mut self.tracer {
            tracer.follow(&entry);
        }
        match entry {
            Entry::Shown(call) => {
                let call = self.masked_call(*call);
                self.watcher.call(&call);
                self.keep(call);
            }
            Entry::Kept(call) => self.keep(self.masked_call(*call)),
            Entry::Result(call, result) => {
                // The script must be handed it whole again, so people are shown a copy.
                self.keep_value(call, Part::Result, &result);
                if let Some(masked) = self.masked(&result) {
                    self.keep_value(call, Part::ShownResult, &masked);
                }
            }
            Entry::Log(mut entry) => {
                entry.message = self.mask(&entry.message);
                entry.details = entry.details.map(|it| self.masked(&it).unwrap_or(it));
                self.watcher.log(&entry);
                if self.is_kept() {
                    self.batch.logs.push(entry);
                }
            }
            Entry::Fact(fact) if self.is_kept() => {
                self.batch.facts.extend(serde_json::to_string(&fact));
            }
            Entry::Fact(_) => {}
        }
    }

    pub fn asked(&mut self, call: Call, fields: Value) {
        let is_live = call.asked_in == call.attempt;
        let masked = if is_live { self.masked(&fields) } else { None };
        let (call, fields) = (self.masked_call(call), masked.unwrap_or(fields));
        self.watcher.asked(&call, &fields);
        if is_live {
            self.tracer.iter_mut().for_each(|tracer| tracer.asked(&call, &fields));
            self.keep_value(call.id, Part::Request, &fields);
        }
    }

    fn keep(&mut self, call: Call) {
        if self.is_kept() {
            self.batch.calls.insert(call.id, call);
        }
    }

    fn keep_value(&mut self, call: CallId, part: Part, value: &Value) {
        if self.is_kept() {
            self.batch.values.push((call, part, value.to_string()));
        }
    }

    /// Makes the next commit due now.
    pub fn want_commit(&mut self, id: CommitId, is_durable: bool) {
        self.awaited = Some(id);
        self.batch.is_durable |= is_durable;
    }

    pub fn reply_after_commit(&mut self, sender: Sender) {
        self.senders.push(sender);
        self.batch.is_durable = true;
    }

    pub fn change_launch(&mut self, launch: Launch) {
        self.batch.launch = Some(launch);
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.journal, JournalState::Busy)
    }

    pub fn is_awaited(&self) -> bool {
        self.awaited.is_some() || !self.senders.is_empty()
    }

    /// Until when the commit that is awaited is put off, if it is.
    pub fn gathers_until(&self, totals: &Totals) -> Option<Instant> {
        let until = self.last_commit? + GATHERING;
        let is_free = matches!(self.journal, JournalState::Free(_));
        let may_wait = is_free && self.awaited.is_some() && self.senders.is_empty();
        (may_wait && Instant::now() < until && is_worth_gathering(&self.batch, totals))
            .then_some(until)
    }

    /// The next commit, if one is due. While one is under way the next one grows, so the slower
    /// the disk, the larger the groups. Changes that nothing waits for go out on a tick.
    pub fn due(&mut self, totals: &Totals, is_tick: bool) -> Option<Commit> {
        let has_changes = || {
            !self.batch.calls.is_empty()
                || !self.batch.logs.is_empty()
                || !self.batch.facts.is_empty()
                || *totals
                    != Totals { elapsed_ms: totals.elapsed_ms, ..self.committed_totals.clone() }
        };
        let is_due = self.is_awaited() || (is_tick && has_changes());
        (is_due && !self.is_busy()).then(|| self.take_commit(totals))
    }

    pub fn committed(&mut self, committed: Committed) -> Result<Option<CommitId>> {
        self.journal = JournalState::of(committed.journal);
        committed.result.map_err(|failed| {
            // It goes out again with the next, which alone would tell a resume half of the story.
            let (error, mut lost) = *failed;
            let later = std::mem::take(&mut self.batch);
            lost.calls.extend(later.calls);
            lost.values.extend(later.values);
            lost.facts.extend(later.facts);
            lost.logs.extend(later.logs);
            lost.launch = later.launch.or(lost.launch);
            self.batch = lost;
            error
        })
    }

    /// Gives the closing as it was stored, and either the journal, which a dry run lacks, or why
    /// it could not be stored.
    pub fn close(
        mut self,
        mut closing: Closing,
        totals: &Totals,
    ) -> (Closing, Result<Option<Box<Journal>>>) {
        closing.error = closing.error.map(|error| self.mask(&error));
        if let Some(masked) = closing.output.as_ref().and_then(|output| self.masked(output)) {
            self.keep_value(OUTPUT, Part::ShownResult, &masked);
        }
        (self.batch.closing, self.batch.is_durable) = (Some(closing.clone()), true);
        let Committed { journal, result } = self.take_commit(totals).run();
        let stored = result.map(|_| journal).map_err(|failed| failed.0);
        let ending = if stored.is_ok() { closing.state } else { RunState::Failed };
        if let Some(tracer) = self.tracer.take()
            && let Some(message) = tracer.close(ending, closing.error.clone(), totals)
        {
            let warning =
                LogEntry { time: now_ms(), kind: LogKind::Warning, message, ..LogEntry::default() };
            self.add(Entry::Log(warning));
        }
        (closing, stored)
    }

    fn take_commit(&mut self, totals: &Totals) -> Commit {
        let mut batch = std::mem::take(&mut self.batch);
        (batch.totals, batch.time) = (totals.clone(), now_ms());
        self.committed_totals.clone_from(totals);
        self.last_commit = Some(Instant::now());
        let journal = match std::mem::replace(&mut self.journal, JournalState::Busy) {
            JournalState::Free(journal) => Some(journal),
            other => {
                self.journal = other;
                None
            }
        };
        Commit {
            journal,
            batch,
            id: self.awaited.take(),
            senders: std::mem::take(&mut self.senders),
        }
    }

    pub fn mask(&self, text: &str) -> String {
        self.secrets.mask(text).into_owned()
    }

    fn masked_call(&self, mut call: Call) -> Call {
        let streamed = call.agent.iter_mut().flat_map(|agent| &mut agent.streamed);
        for text in streamed.chain(&mut call.error).chain(&mut call.phase) {
            if let Cow::Owned(masked) = self.secrets.mask(text) {
                *text = masked;
            }
        }
        call
    }

    /// A copy with its secrets masked, if it has any.
    fn masked(&self, value: &Value) -> Option<Value> {
        let has_secret = |text: &str| matches!(self.secrets.mask(text), Cow::Owned(_));
        any_text(value, &has_secret).then(|| map_text(value, &|text| self.mask(text)))
    }
}

impl JournalState {
    fn of(journal: Option<Box<Journal>>) -> Self {
        journal.map_or(Self::Absent, Self::Free)
    }
}

impl Commit {
    pub fn blocks(&self) -> bool {
        self.journal.is_some()
    }

    pub fn run(mut self) -> Committed {
        let written = self.journal.as_mut().map_or(Ok(()), |journal| journal.commit(&self.batch));
        let result = written.map(|()| self.id).context("cannot write the journal");
        for sender in self.senders {
            sender.reply(&result.as_ref().map(drop).map_err(|error| format!("{error:#}")));
        }
        let result = result.map_err(|error| Box::new((error, self.batch)));
        Committed { journal: self.journal, result }
    }
}

/// The agents at work outnumber those that wait, and no quicker kind of call is waiting.
fn is_worth_gathering(batch: &Batch, totals: &Totals) -> bool {
    let waiting = batch.calls.values().filter(|call| call.state != CallState::Running);
    waiting.count() < totals.parallel_agents as usize
        && batch.calls.values().all(|call| call.kind == CallKind::Agent)
}

fn any_text(value: &Value, holds: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => holds(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, holds)),
        Value::Object(fields) => fields.values().any(|field| any_text(field, holds)),
        _ => false,
    }
}

fn map_text(value: &Value, change: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_text(item, change)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.clone(), map_text(field, change))).collect()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gathers(waiting: &[CallKind], parallel_agents: u32) -> bool {
        let call = |(id, &kind)| (CallId(id), Call { kind, ..Call::default() });
        let batch = Batch { calls: (1..).zip(waiting).map(call).collect(), ..Batch::default() };
        is_worth_gathering(&batch, &Totals { parallel_agents, ..Totals::default() })
    }

    #[test]
    fn only_agents_wait_for_a_commit_and_only_while_more_are_at_work() {
        assert!(gathers(&[CallKind::Agent], 2));
        assert!(!gathers(&[CallKind::Agent], 0));
        assert!(!gathers(&[CallKind::Agent; 2], 2));
        assert!(!gathers(&[CallKind::Agent, CallKind::WriteFile], 16));
    }
}
