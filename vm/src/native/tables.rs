//! The facts that the checker and the outline know too.

use mlua::{Lua, Result};
use moonflow_graphs::primitives::role::{OVERRIDES, Override};
use moonflow_graphs::primitives::{locales, tools};

use super::{Natives, rust_string};

pub(super) fn install(natives: &Natives) -> Result<()> {
    natives.add("is_supported_locale", |_, name| Ok(locales::is_supported(&rust_string(&name))))?;
    natives.add("role_tools", |_, ()| Ok(tools::READING))?;
    natives.add("role_overrides", |lua, ()| {
        OVERRIDES.iter().map(|entry| role_override(lua, entry)).collect::<Result<Vec<_>>>()
    })
}

fn role_override(lua: &Lua, entry: &Override) -> Result<mlua::Table> {
    let table = lua.create_table_from([("option", entry.option), ("by_role", entry.by_role)])?;
    table.raw_set("is_list", entry.is_list)?;
    Ok(table)
}
