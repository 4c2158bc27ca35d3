//! Queries.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Location, Run, Store};
use crate::model::{Call, LogEntry, RunState};
use crate::usage;

const RUN_COLUMNS: &str = "id, run_id, workflow, state, attempt, started_at, updated_at, \
                           ended_at, revision, owner, launch, totals, error";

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
    /// The newest runs, newest first.
    pub fn newest(&self, limit: usize) -> Result<Vec<Run>> {
        self.select("true", [], limit)
    }

    /// Every run, newest first.
    pub fn all(&self) -> Result<Vec<Run>> {
        self.newest(usize::MAX)
    }

    /// Each run's id and revision, which tell a reader what to read again.
    pub fn revisions(&self) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT run_id, revision FROM runs ORDER BY id DESC";
        let mut all = Vec::new();
        for (_, connection) in self.databases()? {
            all.extend(rows(connection, sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?);
        }
        Ok(all)
    }

    pub fn count(&self) -> Result<usize> {
        let counts = self.databases()?.into_iter().map(|(_, connection)| {
            connection.query_row("SELECT count(*) FROM runs", [], |row| row.get::<_, u32>(0))
        });
        Ok(counts.sum::<Result<u32, _>>()? as usize)
    }

    /// The live runs, newest first.
    pub fn live(&self) -> Result<Vec<Run>> {
        let mut runs = self.select("state = 'running'", [], usize::MAX)?;
        runs.retain(Run::is_live);
        Ok(runs)
    }

    /// The runs of a host's session whose end it has not yet announced, newest first.
    pub fn unannounced(&self, owner: &str) -> Result<Vec<Run>> {
        self.select("owner = ?1 AND announced_attempt < attempt", [owner], usize::MAX)
    }

    /// The run with exactly this id.
    pub fn get(&self, id: &str) -> Result<Option<Run>> {
        Ok(self.select("run_id = ?1", [id], 1)?.pop())
    }

    /// The same run, as it is now.
    pub fn refresh(&self, run: &Run) -> Result<Run> {
        self.get(&run.id)?.with_context(|| format!("run {} has been deleted", run.id))
    }

    /// The run that a person means: the newest (nothing, or `latest`), an id, a workflow's newest
    /// run, or the only run whose id contains the text.
    pub fn find(&self, reference: Option<&str>) -> Result<Run> {
        let Some(text) = reference.map(str::trim).filter(|text| *text != "latest") else {
            return self.newest(1)?.pop().ok_or_else(|| usage!("this project has no runs yet"));
        };
        if text.is_empty() {
            return Err(usage!("the run reference is empty; give an id, a workflow or `latest`"));
        }
        for condition in ["run_id = ?1", "workflow = ?1"] {
            if let Some(run) = self.select(condition, [text], 1)?.pop() {
                return Ok(run);
            }
        }
        let mut runs = self.select("instr(run_id, ?1)", [text], 6)?;
        if runs.len() > 1 {
            return Err(ambiguous(&format!("{text:?} matches several runs"), &runs));
        }
        runs.pop().ok_or_else(|| usage!("no run matches {text:?}; `runs` lists them"))
    }

    /// Every call that any attempt made, by id.
    pub fn calls(&self, run: &Run) -> Result<Vec<Call>> {
        self.calls_where(run, "true")
    }

    /// The calls added or changed after a revision of the run, by id. -1 gives all.
    pub fn calls_since(&self, run: &Run, revision: i64) -> Result<Vec<Call>> {
        let sql = "SELECT call FROM calls INDEXED BY calls_by_revision
                   WHERE run = ?1 AND revision > ?2 ORDER BY id";
        rows(self.connection(run)?, sql, [run.row, revision], |row| json(row, 0))
    }

    pub fn calls_where(&self, run: &Run, condition: &'static str) -> Result<Vec<Call>> {
        let sql = format!("SELECT call FROM calls WHERE run = ?1 AND {condition} ORDER BY id");
        rows(self.connection(run)?, &sql, [run.row], |row| json(row, 0))
    }

    pub fn call_value(&self, run: &Run, call: u32, part: Part) -> Result<Option<Value>> {
        let sql = "SELECT value FROM call_values WHERE run = ?1 AND id = ?2 AND part = ?3";
        let mut query = self.connection(run)?.prepare_cached(sql)?;
        let key = params![run.row, call, <&str>::from(part)];
        Ok(query.query_row(key, |row| row.get(0)).optional()?)
    }

    /// The latest attempt's logs, oldest first.
    pub fn logs(&self, run: &Run) -> Result<Vec<Log>> {
        self.last_logs(run, 0, usize::MAX)
    }

    /// The last `limit` of the latest attempt's logs whose id is above `after`, oldest first.
    pub fn last_logs(&self, run: &Run, after: i64, limit: usize) -> Result<Vec<Log>> {
        let sql = "SELECT id, entry FROM logs WHERE run = ?1 AND id > ?2 AND attempt = ?3
                   ORDER BY id DESC LIMIT ?4";
        let key = params![run.row, after, run.attempt, sql_limit(limit)];
        let read = |row: &Row| Ok(Log { id: row.get(0)?, entry: json(row, 1)? });
        let mut logs = rows(self.connection(run)?, sql, key, read)?;
        logs.reverse();
        Ok(logs)
    }

    pub fn input(&self, run: &Run) -> Result<Value> {
        Ok(self.run_value(run, "input")?.unwrap_or_default())
    }

    /// The workflow's `meta`.
    pub fn meta(&self, run: &Run) -> Result<Option<Value>> {
        self.run_value(run, "meta")
    }

    pub fn output(&self, run: &Run) -> Result<Option<Value>> {
        self.run_value(run, "output")
    }

    /// The output with secrets masked. If that changed it, the copy is the result of call 0.
    pub fn shown_output(&self, run: &Run) -> Result<Option<Value>> {
        let Some(whole) = self.output(run)? else { return Ok(None) };
        Ok(self.call_value(run, 0, Part::ShownResult)?.or(Some(whole)))
    }

    fn run_value(&self, run: &Run, column: &'static str) -> Result<Option<Value>> {
        let sql = format!("SELECT {column} FROM run_values WHERE run = ?1");
        let value = self.connection(run)?.query_row(&sql, [run.row], |row| row.get(0));
        Ok(value
            .optional()
            .with_context(|| format!("cannot read the {column} of {}", run.id))?
            .flatten())
    }

    fn select(&self, condition: &str, key: impl Params + Copy, limit: usize) -> Result<Vec<Run>> {
        let sql = format!(
            "SELECT {RUN_COLUMNS} FROM runs WHERE {condition}
             ORDER BY started_at DESC, id DESC LIMIT {}",
            sql_limit(limit)
        );
        let mut runs = Vec::new();
        for (location, connection) in self.databases()? {
            for run in rows(connection, &sql, key, |row| location.run(row))? {
                runs.extend(location.with_true_state(connection, run)?);
            }
        }
        runs.sort_by_key(|run| Reverse(run.started_at));
        runs.truncate(limit);
        Ok(runs)
    }
}

impl Location {
    fn run(&self, row: &Row) -> Result<Run> {
        let id: String = row.get(1)?;
        // A store can arrive with a cloned project, and deleting a run removes this path.
        anyhow::ensure!(
            !id.contains('/') && !id.trim_matches('.').is_empty(),
            "{id:?} is no run id"
        );
        Ok(Run {
            row: row.get(0)?,
            dir: self.dir.join(&id),
            id,
            workflow: row.get(2)?,
            state: row.get_ref(3)?.as_str()?.parse()?,
            attempt: row.get(4)?,
            started_at: row.get(5)?,
            updated_at: row.get(6)?,
            ended_at: row.get(7)?,
            revision: row.get(8)?,
            owner: row.get(9)?,
            launch: json(row, 10)?,
            totals: json(row, 11)?,
            error: row.get(12)?,
        })
    }

    /// A run whose lock is free may have ended well since its row was read. Only if the row has
    /// not changed did it die. `None` if it was deleted meanwhile.
    fn with_true_state(&self, connection: &Connection, mut run: Run) -> Result<Option<Run>> {
        while run.has_died() {
            let sql = format!("SELECT {RUN_COLUMNS} FROM runs WHERE id = ?1");
            match rows(connection, &sql, [run.row], |row| self.run(row))?.pop() {
                None => return Ok(None),
                Some(again) if again.revision != run.revision || !again.is_live() => run = again,
                Some(_) => run.state = RunState::Stale,
            }
        }
        if !run.is_live() {
            run.totals.parallel_agents = 0;
        }
        Ok(Some(run))
    }
}

/// Refuses to guess which of these runs is meant.
pub fn ambiguous(problem: &str, runs: &[Run]) -> anyhow::Error {
    let ids: Vec<_> = runs.iter().take(5).map(|run| format!("\n  {}", run.id)).collect();
    usage!("{problem}; name one:{}{}", ids.concat(), if runs.len() > 5 { "\n  …" } else { "" })
}

fn rows<T>(
    connection: &Connection,
    sql: &str,
    key: impl Params,
    read: impl FnMut(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    let all = || connection.prepare_cached(sql)?.query_and_then(key, read)?.collect::<Result<_>>();
    all().with_context(|| format!("cannot read the store {}", connection.path().unwrap_or("")))
}

fn json<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str()?)?)
}

fn sql_limit(limit: usize) -> i64 {
    limit.try_into().unwrap_or(-1)
}
