//! Data on its way out of Lua, as `js.export` in `core/outside.lua` leaves it.

use mlua::{Error, Result, Table, Value as LuaValue};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::native::cesu;

/// The key under which a table holds the JSON of a JavaScript object.
pub(crate) const JSON_KEY: &str = "\0json";
/// The only key of the table that stands for an empty list.
pub(crate) const LIST_KEY: &str = "\0list";

pub(crate) fn to_rust<T: DeserializeOwned>(value: &LuaValue) -> Result<T> {
    serde_json::from_value(to_json(value)?).map_err(Error::external)
}

pub(crate) fn to_json(value: &LuaValue) -> Result<Value> {
    Ok(match value {
        LuaValue::Boolean(value) => Value::Bool(*value),
        LuaValue::Integer(value) => number(*value as f64),
        LuaValue::Number(value) => number(*value),
        LuaValue::String(text) => Value::String(cesu::to_str(&text.as_bytes()).into_owned()),
        LuaValue::Table(table) => table_to_json(table)?,
        _ => Value::Null,
    })
}

fn number(value: f64) -> Value {
    let is_exact_integer = value.fract() == 0.0 && value.abs() <= 2f64.powi(53);
    if is_exact_integer { Value::from(value as i64) } else { Value::from(value) }
}

fn table_to_json(table: &Table) -> Result<Value> {
    if let LuaValue::String(json) = table.raw_get(JSON_KEY)? {
        let json = json.as_bytes();
        let json = cesu::to_str(&json);
        // Lone surrogates are rare, and serde_json refuses them.
        return serde_json::from_str(&json)
            .or_else(|_| serde_json::from_str(&without_lone_surrogates(&json)))
            .map_err(Error::external);
    }
    if table.raw_len() > 0 || !table.raw_get::<LuaValue>(LIST_KEY)?.is_nil() {
        return table.sequence_values().map(|item| to_json(&item?)).collect();
    }
    let mut fields = Map::new();
    table.for_each(|key: String, field: LuaValue| {
        fields.insert(key, to_json(&field)?);
        Ok(())
    })?;
    // Lua's order differs from run to run.
    fields.sort_keys();
    Ok(Value::Object(fields))
}

/// `JSON.stringify` escapes a surrogate only when it is alone.
fn without_lone_surrogates(json: &str) -> String {
    let mut clean = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        let is_surrogate = rest[at..].starts_with("\\ud");
        let end = at + if is_surrogate { 6 } else { 2 };
        clean.push_str(&rest[..at]);
        clean.push_str(if is_surrogate { "\u{fffd}" } else { &rest[at..end] });
        rest = &rest[end..];
    }
    clean + rest
}
