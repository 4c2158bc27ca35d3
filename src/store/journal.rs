//! A running run's writes, and what a resume reads back. Only the holder of a run's lock uses it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::{Connection, Transaction, TransactionBehavior, params};
use serde_json::{Value, to_string, to_value};

use super::{Part, Run, database};
use crate::model::{Call, Launch, LogEntry, Record, RunState, Totals};
use crate::project::now_ms;

/// Stands for the run's output where a call's id would, since that too has a masked copy.
pub const OUTPUT: u32 = 0;

pub struct Journal {
    connection: Connection,
    run: i64,
    attempt: u32,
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
}

/// Changes that are committed together.
#[derive(Default)]
pub struct Batch {
    pub calls: BTreeMap<u32, Call>,
    /// As JSON text.
    pub values: Vec<(u32, Part, String)>,
    pub logs: Vec<LogEntry>,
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
    /// Adds a run, with the calls that it inherits if it is a fork.
    pub fn create(
        mut connection: Connection,
        new: &NewRun,
        opening: &Opening,
        inherited: Batch,
    ) -> Result<Self> {
        let transaction = begin(&mut connection, false)?;
        transaction.execute(
            "INSERT INTO runs (run_id, workflow, state, attempt, started_at, updated_at, launch, totals)
             VALUES (?1, ?2, 'running', 0, ?3, ?3, '{}', '{}')",
            params![new.run_id, new.workflow, new.started_at],
        )?;
        let run = transaction.last_insert_rowid();
        transaction.execute(
            "INSERT INTO run_values (run, input) VALUES (?1, ?2)",
            params![run, new.input.to_string()],
        )?;
        write_calls(&transaction, run, 0, &inherited)?;
        open_attempt(&transaction, run, opening)?;
        transaction.commit()?;
        Ok(Self { connection, run, attempt: opening.attempt })
    }

    pub fn reopen(mut connection: Connection, run_id: &str, opening: &Opening) -> Result<Self> {
        let run = row_of(&connection, run_id)?;
        let transaction = begin(&mut connection, false)?;
        open_attempt(&transaction, run, opening)?;
        transaction.commit()?;
        Ok(Self { connection, run, attempt: opening.attempt })
    }

    pub fn commit(&mut self, batch: &Batch) -> Result<()> {
        let transaction = begin(&mut self.connection, batch.is_durable)?;
        let revision = transaction
            .prepare_cached(
                "UPDATE runs SET revision = revision + 1, updated_at = ?2, totals = ?3
                 WHERE id = ?1 RETURNING revision",
            )?
            .query_row(params![self.run, batch.time, to_string(&batch.totals)?], |r| r.get(0))?;
        write_calls(&transaction, self.run, revision, batch)?;
        for entry in &batch.logs {
            transaction
                .prepare_cached("INSERT INTO logs (run, attempt, entry) VALUES (?1, ?2, ?3)")?
                .execute(params![self.run, self.attempt, to_string(entry)?])?;
        }
        if let Some(Closing { state, error, output }) = &batch.closing {
            transaction.execute(
                "UPDATE runs SET state = ?2, error = ?3, ended_at = ?4 WHERE id = ?1",
                params![self.run, <&str>::from(state), error, batch.time],
            )?;
            transaction.execute(
                "UPDATE run_values SET output = ?2 WHERE run = ?1",
                params![self.run, output.as_ref().map(Value::to_string)],
            )?;
        }
        Ok(transaction.commit()?)
    }
}

fn begin(connection: &mut Connection, is_durable: bool) -> Result<Transaction<'_>> {
    database::sync_commits(connection, is_durable)?;
    Ok(connection.transaction_with_behavior(TransactionBehavior::Immediate)?)
}

fn row_of(connection: &Connection, run_id: &str) -> Result<i64> {
    connection
        .query_row("SELECT id FROM runs WHERE run_id = ?1", [run_id], |row| row.get(0))
        .with_context(|| format!("cannot find run {run_id} in the store"))
}

fn open_attempt(transaction: &Transaction, run: i64, opening: &Opening) -> Result<()> {
    transaction.execute(
        "UPDATE runs SET state = 'running', attempt = ?2, launch = ?3, totals = ?4, owner = ?5,
             error = NULL, ended_at = NULL, revision = revision + 1
         WHERE id = ?1",
        params![
            run,
            opening.attempt,
            to_value(opening.launch)?,
            to_value(opening.totals)?,
            opening.owner
        ],
    )?;
    transaction.execute(
        "UPDATE run_values SET meta = ?2, output = NULL WHERE run = ?1",
        params![run, opening.meta],
    )?;
    transaction
        .execute("DELETE FROM call_values WHERE run = ?1 AND id = ?2", params![run, OUTPUT])?;
    Ok(())
}

fn write_calls(transaction: &Transaction, run: i64, revision: i64, batch: &Batch) -> Result<()> {
    let mut put_call = transaction.prepare_cached(
        "INSERT INTO calls (run, id, revision, kind, state, call) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT DO UPDATE SET revision = ?3, state = ?5, call = ?6",
    )?;
    for call in batch.calls.values() {
        let (kind, state) = (<&str>::from(call.kind), <&str>::from(call.state));
        put_call.execute(params![run, call.id, revision, kind, state, to_string(call)?])?;
    }
    let mut put_value = transaction.prepare_cached(
        "INSERT OR REPLACE INTO call_values (run, id, part, value) VALUES (?1, ?2, ?3, ?4)",
    )?;
    for (id, part, value) in &batch.values {
        put_value.execute(params![run, id, <&str>::from(part), value])?;
    }
    Ok(())
}

/// Every call of a run, oldest first.
pub fn records(connection: &Connection, run_id: &str) -> Result<Vec<Record>> {
    let mut query = connection.prepare(
        "SELECT c.call, result.value, answer.value, request.value FROM calls c
         LEFT JOIN call_values request ON (request.run, request.id, request.part) = (c.run, c.id, 'request')
         LEFT JOIN call_values result ON (result.run, result.id, result.part) = (c.run, c.id, 'result')
         LEFT JOIN call_values answer ON (answer.run, answer.id, answer.part) = (c.run, c.id, 'answer')
         WHERE c.run = ?1 ORDER BY c.id",
    )?;
    let records = query.query_and_then([row_of(connection, run_id)?], |row| {
        let call = serde_json::from_str(row.get_ref(0)?.as_str()?)?;
        Ok(Record { call, result: row.get(1)?, answer: row.get(2)?, request: row.get(3)? })
    })?;
    records.collect::<Result<_>>().with_context(|| format!("cannot read the journal of {run_id}"))
}

impl Run {
    /// A run as its own process knows it: a dry one, or one whose end could not be stored.
    pub fn in_memory(new: &NewRun, dir: &Path, opening: &Opening, closing: &Closing) -> Self {
        let now = now_ms();
        Self {
            id: new.run_id.into(),
            workflow: new.workflow.into(),
            dir: dir.into(),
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
            row: 0,
        }
    }
}
