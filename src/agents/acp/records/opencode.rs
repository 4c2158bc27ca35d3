//! OpenCode's database. A plugin would be told the same, but with one OpenCode does not start
//! until it has fetched a package.

use std::path::Path;

use anyhow::{Context, Result, bail};
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::{Ending, Records};
use crate::agents::AgentError;
use crate::agents::program::{count, parse, status, text};
use crate::model::Usage;
use crate::process::Launch;

/// Workers that shared one would race to make its tables.
pub fn keep_in(place: &Path, launch: &mut Launch) {
    launch.environment.set.insert("OPENCODE_DB".into(), place.to_string_lossy().into());
}

/// Those of its subagents count too.
pub fn turns(records: &Records) -> Result<Vec<Usage>> {
    let sql = "SELECT data FROM message
               WHERE session_id IN (SELECT id FROM session WHERE ?1 IN (id, parent_id))
               AND data ->> 'finish' NOT NULL AND data ->> '$.time.completed' NOT NULL
               ORDER BY data ->> '$.time.completed', id";
    let usage = |message: &Value| {
        let tokens = &message["tokens"];
        Usage {
            input: count(&tokens["input"]),
            output: count(&tokens["output"]).saturating_add(count(&tokens["reasoning"])),
            cache_read: count(&tokens["cache"]["read"]),
            cache_write: count(&tokens["cache"]["write"]),
            cost: message["cost"].as_f64().filter(|cost| *cost > 0.0),
            ..Usage::default()
        }
    };
    Ok(rows(&open(records)?, sql, &records.session)?.iter().map(usage).collect())
}

pub fn ending(records: &Records) -> Result<Ending> {
    let database = open(records)?;
    let sql = "SELECT json_set(data, '$.id', id) FROM message WHERE session_id = ?1
               ORDER BY time_created DESC, id DESC LIMIT 2";
    let messages = rows(&database, sql, &records.session)?;
    let [last, previous] = &messages[..] else { bail!("OpenCode's database holds no reply") };
    if let Some(error) = last.get("error") {
        let data = &error["data"];
        let code = status(&data["statusCode"]);
        let words = data["responseBody"].as_str().unwrap_or(text(&data["message"]));
        return Ok(Ending::ProviderError(AgentError::of_code(text(&error["name"]), code, words)));
    }
    // After a stream has broken off it asks again, and the model may then give only the rest.
    if previous["finish"] == "unknown" {
        let parts = last_try(&database, previous)?;
        let has = |kind: &str| parts.iter().any(|part| part["type"] == kind);
        if has("text") && !has("tool") {
            return Ok(Ending::cut());
        }
    }
    let reason = last["finish"].as_str().context("OpenCode's last reply has no ending")?;
    let parts = last_try(&database, last)?;
    let texts = parts.iter().filter(|part| part["type"] == "text");
    Ok(Ending::Answer(texts.map(|part| text(&part["text"])).collect()).if_whole(reason))
}

/// A message keeps the parts of the requests that failed and were made again.
fn last_try(database: &Connection, message: &Value) -> Result<Vec<Value>> {
    let sql = "SELECT data FROM part WHERE message_id = ?1 ORDER BY id";
    let mut parts = rows(database, sql, text(&message["id"]))?;
    let start = parts.iter().rposition(|part| part["type"] == "step-start");
    Ok(parts.split_off(start.unwrap_or(0)))
}

fn open(records: &Records) -> Result<Connection> {
    let path = Records::of_worker(&records.folder, records.worker);
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .context("cannot open OpenCode's database")
}

fn rows(database: &Connection, sql: &str, key: &str) -> Result<Vec<Value>> {
    let mut statement = database.prepare(sql).context("OpenCode's database has another layout")?;
    let texts = statement.query_map([key], |row| row.get::<_, String>(0))?;
    texts.map(|row| parse(&row?).context("OpenCode's database has another layout")).collect()
}
