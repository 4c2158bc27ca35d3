//! Stores each long string once, however many of a run's requests and results hold it.

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OptionalExtension};
use sha2::{Digest, Sha256};

/// A shorter string takes less room in place than with a hash.
const LONG: usize = 256;
/// More than any value can be, unless a journal from elsewhere names one text over and over.
const LONGEST_VALUE: usize = 2 << 30;
/// Stands on both sides of a text's id. JSON never holds it unescaped.
const MARK: char = '\u{1}';

/// Stores the long strings of some JSON, and gives what is left of it.
pub(super) fn put(connection: &Connection, json: &str) -> Result<String> {
    let (mut rest, mut kept) = (json, String::new());
    while let Some(start) = rest.find('"') {
        let (before, from_quote) = rest.split_at(start);
        let (string, after) = from_quote.split_at(string_length(from_quote));
        kept += before;
        if string.len() < LONG {
            kept += string;
        } else {
            kept += &format!("{MARK}{}{MARK}", id_of(connection, string)?);
        }
        rest = after;
    }
    Ok(kept + rest)
}

/// The JSON that [`put`] was given.
pub(super) fn get(connection: &Connection, stored: &str) -> Result<String> {
    let mut json = String::new();
    for (place, piece) in stored.split(MARK).enumerate() {
        if place % 2 == 0 {
            json += piece;
            continue;
        }
        let mut query = connection.prepare_cached("SELECT text FROM texts WHERE id = ?1")?;
        let mut rows = query.query([piece.parse::<i64>()?])?;
        json += rows.next()?.context("a text is missing")?.get_ref(0)?.as_str()?;
        ensure!(json.len() <= LONGEST_VALUE, "a value is too long");
    }
    Ok(json)
}

/// Of the JSON string that `text` starts with, its quotes included.
fn string_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_escaped =
        |quote: usize| bytes[..quote].iter().rev().take_while(|it| **it == b'\\').count() % 2 == 1;
    let end = memchr::memchr_iter(b'"', bytes).skip(1).find(|quote| !is_escaped(*quote));
    end.map_or(text.len(), |end| end + 1)
}

fn id_of(connection: &Connection, text: &str) -> Result<i64> {
    let hash = Sha256::digest(text);
    let mut query = connection.prepare_cached("SELECT id FROM texts WHERE hash = ?1")?;
    if let Some(id) = query.query_row([&hash[..]], |row| row.get(0)).optional()? {
        return Ok(id);
    }
    let mut add = connection.prepare_cached("INSERT INTO texts (hash, text) VALUES (?1, ?2)")?;
    Ok(add.insert((&hash[..], text))?)
}
