//! Gathers a run's changes, shows them to its watcher, and commits them in groups.

use anyhow::{Context, Result};
use serde_json::Value;

use super::prepare::Prepared;
use crate::model::{Call, LogEntry, Totals};
use crate::project::now_ms;
use crate::store::Part;
use crate::store::journal::{Batch, Closing, Journal};

/// Follows a run from inside its process.
pub trait Watcher {
    /// The run exists, and nothing has been spent. A dry run does not say so.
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
    pub totals: Totals,
    pub watcher: &'a mut dyn Watcher,
    desk: Desk,
    batch: Batch,
    /// The calls that go on once `batch` is on the disk.
    waiting: Vec<u32>,
    committed_totals: Totals,
}

enum Desk {
    Free(Journal),
    /// The journal is away with a commit.
    Busy,
    /// A dry run keeps nothing.
    Absent,
}

/// A batch on its way to the disk. It blocks, so it runs off the run's own thread.
pub struct Commit {
    journal: Option<Journal>,
    batch: Batch,
    waiting: Vec<u32>,
}

pub struct Committed {
    journal: Option<Journal>,
    /// The calls that may now go on.
    result: Result<Vec<u32>>,
}

impl<'a> Ledger<'a> {
    pub fn new(journal: Option<Journal>, totals: Totals, watcher: &'a mut dyn Watcher) -> Self {
        Self {
            committed_totals: totals.clone(),
            totals,
            watcher,
            desk: journal.map_or(Desk::Absent, Desk::Free),
            batch: Batch::default(),
            waiting: Vec::new(),
        }
    }

    fn is_kept(&self) -> bool {
        !matches!(self.desk, Desk::Absent)
    }

    /// Records a change that people may want to see.
    pub fn show(&mut self, call: &Call) {
        self.watcher.call(call);
        self.keep(call);
    }

    pub fn keep(&mut self, call: &Call) {
        if self.is_kept() {
            self.batch.calls.insert(call.id, call.clone());
        }
    }

    pub fn keep_value(&mut self, call: u32, part: Part, value: &Value) {
        if self.is_kept() {
            self.batch.values.push((call, part, value.to_string()));
        }
    }

    pub fn log(&mut self, entry: LogEntry) {
        self.watcher.log(&entry);
        if self.is_kept() {
            self.batch.logs.push(entry);
        }
    }

    /// The commit that holds everything kept so far will name `call`.
    pub fn await_commit(&mut self, call: u32) {
        self.waiting.push(call);
        self.hurry();
    }

    /// Makes the next commit due now, though no call waits for it.
    pub fn hurry(&mut self) {
        self.batch.is_durable = true;
    }

    pub fn is_settled(&self) -> bool {
        self.waiting.is_empty() && !matches!(self.desk, Desk::Busy)
    }

    /// The next commit, if one is due. While one is under way the next one grows, so the slower
    /// the disk, the larger the groups. Changes that nothing waits for go out on a tick.
    pub fn due(&mut self, is_tick: bool) -> Option<Commit> {
        let has_changes = !self.batch.calls.is_empty()
            || !self.batch.logs.is_empty()
            || self.totals
                != Totals { elapsed_ms: self.totals.elapsed_ms, ..self.committed_totals.clone() };
        let is_due = self.batch.is_durable || (is_tick && has_changes);
        (is_due && !matches!(self.desk, Desk::Busy)).then(|| self.take_commit())
    }

    pub fn committed(&mut self, Committed { journal, result }: Committed) -> Result<Vec<u32>> {
        self.desk = journal.map_or(Desk::Absent, Desk::Free);
        result
    }

    pub fn close(mut self, closing: Closing) -> Result<()> {
        self.batch.closing = Some(closing);
        self.take_commit().run().result.map(drop)
    }

    fn take_commit(&mut self) -> Commit {
        let mut batch = std::mem::take(&mut self.batch);
        batch.is_durable |= batch.closing.is_some();
        batch.totals = self.totals.clone();
        batch.time = now_ms();
        self.committed_totals = self.totals.clone();
        let journal = match std::mem::replace(&mut self.desk, Desk::Busy) {
            Desk::Free(journal) => Some(journal),
            other => {
                self.desk = other;
                None
            }
        };
        Commit { journal, batch, waiting: std::mem::take(&mut self.waiting) }
    }
}

impl Commit {
    pub fn blocks(&self) -> bool {
        self.journal.is_some()
    }

    pub fn run(mut self) -> Committed {
        let written = self.journal.as_mut().map_or(Ok(()), |journal| journal.commit(&self.batch));
        let result = written.map(|()| self.waiting).context("cannot write the journal");
        Committed { journal: self.journal, result }
    }
}
