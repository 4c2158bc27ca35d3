//! Reading one run's journal.

use anyhow::Result;
use rusqlite::{Connection, Params, Row, params};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::journal::OUTPUT;
use super::location::Location;
use super::{Run, Store, texts};
use crate::model::{Call, CallId, LogEntry, RunState};

/// One of a call's large values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "camelCase")]
pub enum Part {
    Request,
    Result,
    Answer,
    /// Present only where masking secrets changed the result. A request is stored masked.
    ShownResult,
}

#[derive(Debug, Clone)]
pub struct Log {
    /// Grows within a run.
    pub id: i64,
    pub entry: LogEntry,
}

impl Store {
    /// Every call that any attempt made, by id, without its request and result.
    pub fn calls(&self, run: &Run) -> Result<Vec<Call>> {
        self.calls_where(run, "true")
    }

    /// The calls added or changed after a revision of the run, by id. -1 gives all.
    pub fn calls_since(&self, run: &Run, revision: i64) -> Result<Vec<Call>> {
        let changed = "id IN (SELECT id FROM call_versions INDEXED BY call_versions_by_revision
                              WHERE revision > ?1
                              UNION SELECT id FROM streaming WHERE revision > ?1)";
        self.with_journal(&run.private_dir, |journal| calls(journal, changed, [revision]))
    }

    pub fn calls_where(&self, run: &Run, condition: &'static str) -> Result<Vec<Call>> {
        self.with_journal(&run.private_dir, |journal| calls(journal, condition, []))
    }

    pub fn call_value(&self, run: &Run, call: CallId, part: Part) -> Result<Option<Value>> {
        parsed(self.call_json(run, call, part)?)
    }

    /// As [`Self::call_value`], but not parsed.
    pub fn call_json(&self, run: &Run, call: CallId, part: Part) -> Result<Option<String>> {
        let sql = "SELECT value FROM call_values WHERE id = ?1 AND part = ?2
                   ORDER BY rowid DESC LIMIT 1";
        self.value(run, sql, params![call, <&str>::from(part)])
    }

    /// The facts of all attempts, as JSON texts, oldest first.
    pub fn facts(&self, run: &Run) -> Result<Vec<String>> {
        let sql = "SELECT fact FROM facts ORDER BY id";
        self.with_journal(&run.private_dir, |journal| rows(journal, sql, [], |row| Ok(row.get(0)?)))
    }

    /// The latest attempt's logs, oldest first.
    pub fn logs(&self, run: &Run) -> Result<Vec<Log>> {
        self.last_logs(run, 0, usize::MAX)
    }

    /// The last `limit` of the latest attempt's logs whose id is above `after`, oldest first.
    pub fn last_logs(&self, run: &Run, after: i64, limit: usize) -> Result<Vec<Log>> {
        let sql =
            "SELECT id, entry FROM logs WHERE id > ?1 AND attempt = ?2 ORDER BY id DESC LIMIT ?3";
        let key = params![after, run.attempt, i64::try_from(limit).unwrap_or(-1)];
        let read = |row: &Row| Ok(Log { id: row.get(0)?, entry: json(row, 1)? });
        let mut logs = self.with_journal(&run.private_dir, |it| rows(it, sql, key, read))?;
        logs.reverse();
        Ok(logs)
    }

    pub fn input(&self, run: &Run) -> Result<Value> {
        Ok(parsed(self.value(run, "SELECT input FROM run", [])?)?.unwrap_or_default())
    }

    /// The workflow's `meta`.
    pub fn meta(&self, run: &Run) -> Result<Option<Value>> {
        parsed(self.value(run, "SELECT meta FROM attempts WHERE attempt = ?1", [run.attempt])?)
    }

    pub fn output(&self, run: &Run) -> Result<Option<Value>> {
        parsed(self.value(run, "SELECT output FROM endings WHERE attempt = ?1", [run.attempt])?)
    }

    /// The output with secrets masked.
    pub fn shown_output(&self, run: &Run) -> Result<Option<Value>> {
        let Some(whole) = self.output(run)? else { return Ok(None) };
        let sql = "SELECT value FROM call_values WHERE id = ?1 AND part = ?2 AND attempt = ?3";
        let key = params![OUTPUT, <&str>::from(Part::ShownResult), run.attempt];
        Ok(parsed(self.value(run, sql, key)?)?.or(Some(whole)))
    }

    fn value(&self, run: &Run, sql: &str, key: impl Params) -> Result<Option<String>> {
        self.with_journal(&run.private_dir, |journal| {
            let stored: Option<String> =
                rows(journal, sql, key, |row| Ok(row.get(0)?))?.pop().flatten();
            stored.map(|stored| texts::get(journal, &stored)).transpose()
        })
    }
}

impl Run {
    /// Its state is `Running` if its last attempt has no end, whether or not it is live.
    pub(super) fn read(journal: &Connection, location: &Location, id: &str) -> Result<Self> {
        let sql = "SELECT workflow, started_at, attempt, owner, state, ended_at, error, revision,
                          updated_at, totals, (SELECT launch FROM launches ORDER BY id DESC LIMIT 1)
                   FROM run, progress, attempts LEFT JOIN endings USING (attempt)
                   ORDER BY attempt DESC LIMIT 1";
        let read = |row: &Row| {
            let state = row.get_ref(4)?.as_str_or_null()?;
            Ok(Self {
                id: id.into(),
                dir: location.folder(id),
                private_dir: location.private_dir(id),
                workflow: row.get(0)?,
                started_at: row.get(1)?,
                attempt: row.get(2)?,
                owner: row.get(3)?,
                state: state.map_or(Ok(RunState::Running), str::parse)?,
                ended_at: row.get(5)?,
                error: row.get(6)?,
                revision: row.get(7)?,
                updated_at: row.get(8)?,
                totals: json(row, 9)?,
                launch: json(row, 10)?,
            })
        };
        rows(journal, sql, [], read)?.pop().ok_or_else(|| anyhow::anyhow!("it holds no run"))
    }
}

pub(super) fn calls(journal: &Connection, condition: &str, key: impl Params) -> Result<Vec<Call>> {
    let sql = format!(
        "SELECT call, tool, text FROM calls LEFT JOIN streaming USING (id)
         WHERE {condition} ORDER BY id"
    );
    rows(journal, &sql, key, |row| {
        let mut call: Call = json(row, 0)?;
        if let Some(agent) = &mut call.agent {
            (agent.tool, agent.streamed) = (row.get(1)?, row.get(2)?);
        }
        Ok(call)
    })
}

pub(super) fn rows<T>(
    connection: &Connection,
    sql: &str,
    key: impl Params,
    read: impl FnMut(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    connection.prepare_cached(sql)?.query_and_then(key, read)?.collect()
}

fn json<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str()?)?)
}

fn parsed(json: Option<String>) -> Result<Option<Value>> {
    Ok(json.as_deref().map(serde_json::from_str).transpose()?)
}
