//! A run's writes. Only the holder of its lock makes them.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, Transaction, TransactionBehavior, params};
use serde_json::{Value, to_string};

use super::database::{self, Draft};
use super::folder::Folder;
use super::location::Location;
use super::lock::RunLock;
use super::{FileId, Part, Run, file_id, index, texts};
use crate::model::{Call, CallId, CallState, Launch, LogEntry, RunState, Totals};
use crate::project::{layout, now_ms, private};

/// Stands for the run's output where a call's id would, since that too has a masked copy.
pub const OUTPUT: CallId = CallId(0);

/// The only other writer adds an answer, and a slow disk must not fail a paid-for run.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Journal {
    pub(super) connection: Connection,
    pub(super) file: FileId,
    location: Location,
    id: String,
    folder: Folder,
    running: Running,
}

/// The last version written of each call that has not ended, so that what streams adds none.
type Running = HashMap<CallId, Written>;

pub(super) struct Written {
    json: String,
    has_streamed: bool,
}

pub struct NewRun<'a> {
    pub run_id: &'a str,
    pub workflow: &'a str,
    pub started_at: i64,
    pub input: &'a Value,
}

/// What an attempt starts with.
pub struct Opening<'a> {
    pub attempt: u32,
    pub launch: &'a Launch,
    pub totals: &'a Totals,
    pub meta: Option<&'a Value>,
    pub owner: Option<&'a str>,
    pub source: &'a str,
}

/// Changes that are committed together.
#[derive(Default)]
pub struct Batch {
    pub calls: BTreeMap<CallId, Call>,
    /// As JSON text.
    pub values: Vec<(CallId, Part, String)>,
    /// JSON texts, which are read back in this order.
    pub facts: Vec<String>,
    pub logs: Vec<LogEntry>,
    /// The launch from now on, if it has changed.
    pub launch: Option<Launch>,
    pub totals: Totals,
    pub time: i64,
    /// Something waits for it to be on the disk.
    pub is_durable: bool,
    pub closing: Option<Closing>,
}

#[derive(Clone)]
pub struct Closing {
    pub state: RunState,
    pub error: Option<String>,
    pub output: Option<Value>,
}

impl Journal {
    /// Adds a run, which starts with the records in `first`.
    pub fn create(lock: &RunLock, new: &NewRun, opening: &Opening, first: Batch) -> Result<Self> {
        Self::fork(lock, new, opening, first, std::iter::empty())
    }

    /// As [`Self::create`], with further values that need not all be in memory at once.
    pub fn fork(
        lock: &RunLock,
        new: &NewRun,
        opening: &Opening,
        first: Batch,
        values: impl Iterator<Item = Result<(CallId, Part, String)>>,
    ) -> Result<Self> {
        write_files(lock, opening.source, new.input)?;
        let draft = Draft::journal(&lock.private_dir())?;
        add_run(&draft.connection, new)?;
        open_attempt(&draft.connection, opening)?;
        add_records(&draft.connection, &first, &mut Running::new())?;
        for value in values {
            add_value(&draft.connection, &value?)?;
        }
        draft.install(&lock.journal())?;
        Self::connect(lock)
    }

    pub fn reopen(lock: &RunLock, opening: &Opening) -> Result<Self> {
        let mut journal = Self::connect(lock)?;
        let input = journal.connection.query_row("SELECT input FROM run", [], |row| row.get(0))?;
        write_files(lock, opening.source, &input)?;
        let transaction = begin(&mut journal.connection, false)?;
        open_attempt(&transaction, opening)?;
        transaction.commit()?;
        Ok(journal)
    }

    /// Adds records to a run that has stopped. Its state, totals and times stay as they are.
    pub fn amend(lock: &RunLock, batch: &Batch) -> Result<()> {
        let mut journal = Self::connect(lock)?;
        let transaction = begin(&mut journal.connection, true)?;
        add_records(&transaction, batch, &mut journal.running)?;
        Ok(transaction.commit()?)
    }

    fn connect(lock: &RunLock) -> Result<Self> {
        index::forget(&lock.location, &lock.id)?;
        let connection = database::open(&lock.journal())?;
        connection.busy_timeout(PATIENCE)?;
        let (location, id) = (lock.location.clone(), lock.id.clone());
        let file = file_id(&lock.journal())?;
        Ok(Self { connection, file, location, id, folder: lock.folder(), running: Running::new() })
    }

    pub fn commit(&mut self, batch: &Batch) -> Result<()> {
        let transaction = begin(&mut self.connection, batch.is_durable)?;
        transaction
            .prepare_cached("UPDATE progress SET updated_at = ?1, totals = ?2")?
            .execute(params![batch.time, to_string(&batch.totals)?])?;
        // If this commit fails, nothing counts as written.
        let mut running = std::mem::take(&mut self.running);
        add_records(&transaction, batch, &mut running)?;
        if let Some(Closing { state, error, output }) = &batch.closing {
            let output = output.as_ref().map(|it| texts::put(&transaction, &it.to_string()));
            transaction.execute(
                "INSERT INTO endings SELECT max(attempt), ?1, ?2, ?3, ?4 FROM attempts",
                params![<&str>::from(state), batch.time, error, output.transpose()?],
            )?;
            transaction.execute("DELETE FROM streaming", [])?;
        }
        transaction.commit()?;
        self.running = running;
        // A step may have deleted the folder, and the script learns of its end only after this.
        if batch.is_durable {
            self.folder.tend();
        }
        if batch.closing.is_some()
            && let Ok(run) = Run::read(&self.connection, &self.location, &self.id)
        {
            index::note(&self.location, &run);
        }
        Ok(())
    }
}

fn write_files(lock: &RunLock, source: &str, input: &Value) -> Result<()> {
    let (folder, dir) = (lock.folder(), lock.location.folder(&lock.id));
    folder.create()?;
    // What an earlier attempt ended with must not be taken for this one's.
    for name in [layout::RESULT, layout::SUMMARY] {
        folder.remove(name);
    }
    private::write(&dir.join(layout::SOURCE), source)?;
    private::write(&dir.join(layout::INPUT), format!("{input:#}\n"))?;
    lock.keep_files();
    Ok(())
}

fn begin(connection: &mut Connection, is_durable: bool) -> Result<Transaction<'_>> {
    database::sync_commits(connection, is_durable)?;
    Ok(connection.transaction_with_behavior(TransactionBehavior::Immediate)?)
}

fn add_run(connection: &Connection, new: &NewRun) -> Result<()> {
    let run = params![new.workflow, new.started_at, new.input.to_string()];
    connection.execute("INSERT INTO run VALUES (?1, ?2, ?3)", run)?;
    connection.execute("INSERT INTO progress VALUES (0, ?1, '{}')", [new.started_at])?;
    Ok(())
}

fn open_attempt(connection: &Connection, opening: &Opening) -> Result<()> {
    let attempt = params![opening.attempt, opening.owner, opening.meta];
    connection.execute("INSERT INTO attempts VALUES (?1, ?2, ?3)", attempt)?;
    add_launch(connection, opening.launch)?;
    connection.execute(
        "UPDATE progress SET revision = revision + 1, totals = ?1",
        [to_string(opening.totals)?],
    )?;
    connection.execute("DELETE FROM streaming", [])?;
    Ok(())
}

fn add_launch(connection: &Connection, launch: &Launch) -> Result<()> {
    connection.execute("INSERT INTO launches (launch) VALUES (?1)", [to_string(launch)?])?;
    Ok(())
}

pub(super) fn add_records(
    connection: &Connection,
    batch: &Batch,
    running: &mut Running,
) -> Result<()> {
    // With RETURNING, SQLite would make and drop a temporary table at every commit.
    connection.prepare_cached("UPDATE progress SET revision = revision + 1")?.execute([])?;
    let revision = connection
        .prepare_cached("SELECT revision FROM progress")?
        .query_row([], |row| row.get(0))
        .context("the journal has lost its revision")?;
    for call in batch.calls.values() {
        add_call(connection, call.clone(), revision, running)?;
    }
    for value in &batch.values {
        add_value(connection, value)?;
    }
    for fact in &batch.facts {
        connection.prepare_cached("INSERT INTO facts (fact) VALUES (?1)")?.execute([fact])?;
    }
    for entry in &batch.logs {
        let sql = "INSERT INTO logs (attempt, entry) SELECT max(attempt), ?1 FROM attempts";
        connection.prepare_cached(sql)?.execute([to_string(entry)?])?;
    }
    batch.launch.iter().try_for_each(|launch| add_launch(connection, launch))
}

fn add_call(
    connection: &Connection,
    mut call: Call,
    revision: i64,
    running: &mut Running,
) -> Result<()> {
    let agent = call.agent.as_mut();
    let (tool, text) = agent.map(|it| (it.tool.take(), it.streamed.take())).unwrap_or_default();
    let is_streaming = call.state == CallState::Running && (tool.is_some() || text.is_some());
    let (json, earlier) = (to_string(&call)?, running.remove(&call.id));
    if earlier.as_ref().is_none_or(|earlier| earlier.json != json) {
        let (kind, state) = (<&str>::from(call.kind), <&str>::from(call.state));
        connection
            .prepare_cached("INSERT INTO call_versions VALUES (?1, ?2, ?3, ?4, ?5)")?
            .execute(params![call.id, revision, kind, state, json])?;
    }
    let was_streaming = earlier.is_some_and(|earlier| earlier.has_streamed);
    if call.state == CallState::Running && (is_streaming || was_streaming) {
        connection
            .prepare_cached("REPLACE INTO streaming VALUES (?1, ?2, ?3, ?4)")?
            .execute(params![call.id, revision, tool, text])?;
    } else if was_streaming {
        connection.prepare_cached("DELETE FROM streaming WHERE id = ?1")?.execute([call.id])?;
    }
    if call.ended_at.is_none() {
        running.insert(call.id, Written { json, has_streamed: is_streaming || was_streaming });
    }
    Ok(())
}

fn add_value(connection: &Connection, (call, part, json): &(CallId, Part, String)) -> Result<()> {
    let value = texts::put(connection, json)?;
    connection
        .prepare_cached("INSERT INTO call_values SELECT ?1, ?2, max(attempt), ?3 FROM attempts")?
        .execute(params![call, <&str>::from(part), value])?;
    Ok(())
}

impl Run {
    /// A run as its own process knows it: a dry one, or one whose end could not be stored. Its
    /// private directory is left empty; [`super::Store::refresh`] gives the stored run.
    pub fn in_memory(new: &NewRun, dir: &Path, opening: &Opening, closing: &Closing) -> Self {
        let now = now_ms();
        Self {
            id: new.run_id.into(),
            workflow: new.workflow.into(),
            dir: dir.into(),
            private_dir: Default::default(),
            state: closing.state,
            attempt: opening.attempt,
            started_at: new.started_at,
            updated_at: now,
            ended_at: Some(now),
            revision: 0,
            owner: opening.owner.map(String::from),
            launch: opening.launch.clone(),
            totals: opening.totals.clone(),
            error: closing.error.clone(),
        }
    }
}
