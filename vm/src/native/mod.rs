//! The leaf work of the built-ins: functions from strings and numbers to strings and numbers, which
//! never call back into JavaScript. Text is CESU-8 unless a function says that it takes bytes.

pub mod cesu;
mod collation;
mod date_syntax;
mod digest;
mod direct;
mod encoding;
mod json;
mod math;
mod number;
mod number_syntax;
mod packed;
mod regex;
mod tables;
mod time_zone;
mod unicode;
mod uri;
mod url;
mod words;

use std::rc::Rc;

use jiff::tz::TimeZone;
use mlua::{FromLuaMulti, IntoLuaMulti, LightUserData, Lua, LuaString, Result, Table};

/// The table that the Lua library knows as `native`.
pub fn install(lua: &Lua, local_zone: TimeZone) -> Result<Table> {
    let natives = Natives { lua, table: lua.create_table_with_capacity(0, 64)? };
    cesu::install(&natives)?;
    collation::install(&natives)?;
    digest::install(&natives)?;
    direct::install(&natives)?;
    encoding::install(&natives)?;
    math::install(&natives)?;
    regex::install(&natives)?;
    tables::install(&natives)?;
    time_zone::install(&natives, local_zone)?;
    url::install(&natives)?;
    Ok(natives.table)
}

struct Natives<'a> {
    lua: &'a Lua,
    table: Table,
}

impl Natives<'_> {
    fn add<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        function: impl Fn(&Lua, A) -> Result<R> + 'static,
    ) -> Result<()> {
        self.table.raw_set(name, self.lua.create_function(function)?)
    }
}

/// Puts in `table` the `address` by which `direct.rs` is given `object`, and an `owner` that keeps it alive.
fn hand_over<T: 'static>(lua: &Lua, table: &Table, object: Rc<T>) -> Result<()> {
    table.raw_set("address", LightUserData(Rc::as_ptr(&object).cast_mut().cast()))?;
    table.raw_set("owner", lua.create_any_userdata(object)?)
}

/// A JavaScript string holding `text`.
fn js_string(lua: &Lua, text: &str) -> Result<LuaString> {
    lua.create_string(cesu::from_str(text))
}

/// A JavaScript string as Rust's, with U+FFFD for each lone surrogate.
fn rust_string(text: &LuaString) -> String {
    cesu::to_str(&text.as_bytes()).into_owned()
}
