//! Keeps what can be read of a damaged database, and tells of the damage.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::types::Value as Field;
use rusqlite::{Connection, params, params_from_iter};
use serde::de::IgnoredAny;
use serde_json::to_string;

use super::database::{self, Draft};
use super::journal::{Batch, add_records};
use super::location::Location;
use super::lock::RunLock;
use super::read::{calls, rows};
use super::{Run, Store, index, texts};
use crate::model::format::count;
use crate::model::{Call, CallKind, CallState, LogEntry, LogKind};
use crate::project::{layout, now_ms, private, terminal};

/// Says what happened, in a run's private directory or in a home, until `doctor` has shown it.
pub(super) const NOTE: &str = ".damage";
const ORIGINAL: &str = "journal.db.damaged";

/// The tables and columns that hold JSON and can do without a row.
const JSON_COLUMNS: [(&str, &str); 9] = [
    ("run", "input"),
    ("attempts", "meta"),
    ("launches", "launch"),
    ("progress", "totals"),
    ("endings", "output"),
    ("call_versions", "call"),
    ("call_values", "value"),
    ("facts", "fact"),
    ("logs", "entry"),
];

impl Store {
    /// Reads every stopped run's journal, and repairs those that are damaged. Gives all damage
    /// that has been found since the last time, and what could not be read at all.
    pub fn examine(&self) -> Result<Vec<String>> {
        let mut findings = Vec::new();
        for index in self.indexes()? {
            let location = &index.location;
            findings.extend(take_note(&location.home));
            for id in index.ids()?.iter() {
                findings.extend(self.examine_run(location, id).err().map(|it| format!("{it:#}")));
                findings.extend(take_note(&location.private_dir(id)));
            }
        }
        Ok(findings)
    }

    fn examine_run(&self, location: &Location, id: &str) -> Result<()> {
        let private_dir = location.private_dir(id);
        if !location.journal(id).exists() || super::lock::is_live(&private_dir) {
            return Ok(());
        }
        let verdict = self.with_journal(&private_dir, |journal| {
            Ok(Run::read(journal, location, id).and_then(|_| check_journal(journal)))
        });
        let cause = match verdict {
            Ok(Ok(())) => return Ok(()),
            Err(error) if !database::is_damage(&error) => return Err(error),
            Ok(Err(cause)) | Err(cause) => cause,
        };
        self.journals.borrow_mut().clear();
        journal(location, id, &cause)
    }
}

pub(super) fn check(connection: &Connection) -> Result<()> {
    let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    ensure!(verdict == "ok", "some of its pages are malformed");
    Ok(())
}

pub(super) fn check_journal(journal: &Connection) -> Result<()> {
    check(journal)?;
    for (table, column) in JSON_COLUMNS {
        ensure!(
            garbled_rows(journal, table, column)?.is_empty(),
            "some of its {table} are garbled"
        );
    }
    Ok(())
}

/// Replaces a run's journal by what can be read of it.
pub(super) fn journal(location: &Location, id: &str, cause: &anyhow::Error) -> Result<()> {
    let repair = || {
        let lock = RunLock::take(location.clone(), id)?;
        let (path, original) = (lock.journal(), lock.private_dir().join(ORIGINAL));
        // Another process may have got there first.
        let check_again = |it: Connection| Run::read(&it, location, id).and(check_journal(&it));
        if database::open(&path).and_then(check_again).is_ok() {
            return Ok(());
        }
        fs::copy(&path, &original)?;
        let draft = Draft::journal(&lock.private_dir())?;
        copy_readable_rows(&path, &draft.connection)?;
        let kept = mend(&draft.connection, location, id)?;
        index::forget(location, id)?;
        draft.install(&path)?;
        let (cause, kept) = (cause.root_cause(), count(kept, "finished call"));
        let note = format!(
            "The journal of run {id} was damaged ({cause}). What could be read was kept: {kept}. \
             A resume makes the other calls again. The damaged file is {}.",
            original.display()
        );
        report(&lock.private_dir(), &note)
    };
    repair().with_context(|| format!("cannot repair the damaged journal of run {id}"))
}

pub(super) fn report(dir: &Path, note: &str) -> Result<()> {
    terminal::note(format_args!("warning: {note}"));
    private::write(&dir.join(NOTE), note)
}

fn take_note(dir: &Path) -> Option<String> {
    let note = fs::read_to_string(dir.join(NOTE)).ok()?;
    fs::remove_file(dir.join(NOTE)).ok();
    Some(note)
}

/// Fills each table of `into` from the table of that name in a database that may be damaged.
pub(super) fn copy_readable_rows(damaged: &Path, into: &Connection) -> Result<()> {
    let Ok(from) = database::connect(damaged) else { return Ok(()) };
    // Without this, SQLite reads nothing of a file that is shorter than its header says.
    from.pragma_update(None, "writable_schema", true).ok();
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'";
    for table in rows(into, sql, [], |row| Ok(row.get::<_, String>(0)?))? {
        // After a row that cannot be read, it looks ever further ahead for one that can.
        let (mut next, mut leap) = (0, 1_i64);
        while leap < 1 << 32 {
            let start = next;
            if copy_rows(&from, into, &table, &mut next).is_ok() {
                break;
            }
            leap = if next > start { 1 } else { leap * 2 };
            next = next.saturating_add((leap / 2).max(1));
        }
    }
    Ok(())
}

/// Copies the rows from `next` on, and leaves it at the first that it has not read.
fn copy_rows(from: &Connection, into: &Connection, table: &str, next: &mut i64) -> Result<()> {
    let mut query = from.prepare(&format!("SELECT rowid, * FROM {table} WHERE rowid >= ?1"))?;
    let width = query.column_count();
    let places = vec!["?"; width - 1].join(", ");
    let mut insert = into.prepare(&format!("INSERT INTO {table} VALUES ({places})"))?;
    let mut found = query.query([*next])?;
    while let Some(row) = found.next()? {
        let fields = (1..width).map(|column| row.get_ref(column).map(field));
        let fields = fields.collect::<Result<Vec<_>, _>>()?;
        // The table refuses a row that the damage has changed beyond its rules.
        insert.execute(params_from_iter(fields)).ok();
        *next = row.get::<_, i64>(0)?.saturating_add(1).max(*next);
    }
    Ok(())
}

fn field(value: rusqlite::types::ValueRef) -> Field {
    use rusqlite::types::ValueRef::{Blob, Integer, Null, Real, Text};
    match value {
        Null => Field::Null,
        Integer(number) => Field::Integer(number),
        Real(number) => Field::Real(number),
        Text(bytes) => str::from_utf8(bytes).map_or(Field::Null, |text| Field::Text(text.into())),
        Blob(bytes) => Field::Blob(bytes.into()),
    }
}

fn garbled_rows(journal: &Connection, table: &str, column: &str) -> Result<Vec<i64>> {
    let sql = format!("SELECT rowid, {column} FROM {table} WHERE {column} IS NOT NULL");
    let garbled = rows(journal, &sql, [], |row| {
        let parse = || -> Result<IgnoredAny> {
            Ok(serde_json::from_str(&texts::get(journal, row.get_ref(1)?.as_str()?)?)?)
        };
        Ok(parse().is_err().then_some(row.get(0)?))
    })?;
    Ok(garbled.into_iter().flatten().collect())
}

/// Makes a journal that has lost rows agree with itself. Gives the number of finished calls in it.
pub(super) fn mend(journal: &Connection, location: &Location, id: &str) -> Result<usize> {
    for (table, column) in JSON_COLUMNS {
        for row in garbled_rows(journal, table, column)? {
            journal.execute(&format!("DELETE FROM {table} WHERE rowid = ?1"), [row])?;
        }
    }
    // A fact means something only after all those before it.
    journal.execute(
        "DELETE FROM facts WHERE id > (SELECT count(*) FROM
             (SELECT id, row_number() OVER (ORDER BY id) AS place FROM facts) WHERE id = place)",
        [],
    )?;
    fill_in_the_run(journal, location, id)?;
    let lost =
        "state = 'completed' AND id NOT IN (SELECT id FROM call_values WHERE part = 'result')";
    let mut lost = calls(journal, lost, [])?;
    lost.retain(|call| !call.is_secret() && call.kind != CallKind::Timer);
    let cancel = |call: Call| (call.id, Call { state: CallState::Cancelled, ..call });
    let warning = LogEntry {
        time: now_ms(),
        kind: LogKind::Warning,
        message: "the journal was damaged, and some of its records may be lost".into(),
        ..LogEntry::default()
    };
    let calls_lost = lost.into_iter().map(cancel).collect();
    let batch = Batch { calls: calls_lost, logs: vec![warning], ..Batch::default() };
    add_records(journal, &batch, &mut Default::default())?;
    Ok(calls(journal, "state = 'completed'", [])?.len())
}

/// What the journal no longer says about the run itself comes from the index and the run's folder.
fn fill_in_the_run(journal: &Connection, location: &Location, id: &str) -> Result<()> {
    let run = index::entry(location, id).unwrap_or_else(|| Run::named(location, id));
    super::folder::Folder::new(location, id).restore();
    let input = fs::read(run.dir.join(layout::INPUT)).unwrap_or_default();
    let input = serde_json::from_slice::<serde_json::Value>(&input).unwrap_or_default();
    let fill = |table: &str, values: &str, fields: &[&dyn rusqlite::ToSql]| {
        let sql =
            format!("INSERT INTO {table} SELECT {values} WHERE NOT EXISTS (SELECT 1 FROM {table})");
        journal.execute(&sql, fields)
    };
    fill("run", "?1, ?2, ?3", params![run.workflow, run.started_at, input.to_string()])?;
    fill("attempts", "?1, ?2, NULL", params![run.attempt, run.owner])?;
    fill("launches", "1, ?1", params![to_string(&run.launch)?])?;
    fill("progress", "?1, ?2, ?3", params![run.revision, run.updated_at, to_string(&run.totals)?])?;
    journal.execute_batch(
        "UPDATE progress SET revision = max(revision, (SELECT ifnull(max(revision), 0) FROM call_versions));
         DELETE FROM endings WHERE attempt > (SELECT max(attempt) FROM attempts)",
    )?;
    Ok(())
}
