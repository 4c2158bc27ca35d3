//! Offsets from UTC, in milliseconds. Times outside the years that `jiff` knows take the offset of
//! the nearest one that it does.

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use mlua::{Lua, LuaString, Result, Table};

use super::{Natives, rust_string};

pub(super) fn install(natives: &Natives, local: TimeZone) -> Result<()> {
    natives.add("time_zone", move |lua, name: Option<LuaString>| {
        let zone = match name {
            Some(name) => named(&rust_string(&name)),
            None => Some(local.clone()),
        };
        zone.map(|zone| functions_of(lua, zone)).transpose()
    })
}

fn named(name: &str) -> Option<TimeZone> {
    if name.eq_ignore_ascii_case("utc") { Some(TimeZone::UTC) } else { TimeZone::get(name).ok() }
}

fn functions_of(lua: &Lua, zone: TimeZone) -> Result<Table> {
    let natives = Natives { lua, table: lua.create_table()? };
    natives.table.raw_set("name", zone.iana_name())?;
    let at_instant = zone.clone();
    natives.add("offset_at", move |_, time: f64| {
        Ok(milliseconds(at_instant.to_offset(timestamp(time))))
    })?;
    let at_wall_clock = zone.clone();
    natives.add("offset_at_local", move |_, time: f64| {
        let wall_clock = TimeZone::UTC.to_datetime(timestamp(time));
        Ok(milliseconds(match at_wall_clock.to_ambiguous_timestamp(wall_clock).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => before,
        }))
    })?;
    natives.add("abbreviation_at", move |_, time: f64| {
        Ok(zone.to_offset_info(timestamp(time)).abbreviation().to_owned())
    })?;
    Ok(natives.table)
}

fn timestamp(time: f64) -> Timestamp {
    let seconds = (time / 1000.0).floor().clamp(-3e11, 2.5e11);
    Timestamp::from_second(seconds as i64).unwrap_or(Timestamp::UNIX_EPOCH)
}

fn milliseconds(offset: Offset) -> f64 {
    f64::from(offset.seconds()) * 1000.0
}
