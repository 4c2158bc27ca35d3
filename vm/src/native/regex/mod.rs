//! Regular expressions, matched over UTF-16.
//!
//! `compile_regex(source, flags)` gives `find, group count, names, address`, or `nil, message`.
//! `find(text, start, limit)` gives `nil`, or up to `limit` successive matches packed as
//! little-endian 32-bit words, since one string crosses into Lua far faster than many values. Each
//! match is its start and end in code units, then the start and end in bytes of each group, the whole
//! match first. A group that took no part has -1 for both.

mod case;
mod dialect;
mod pattern;
mod subject;

use std::cell::RefCell;
use std::rc::Rc;

use mlua::{IntoLuaMulti, LightUserData, LuaString, Result};

pub(super) use self::pattern::Pattern;
use self::subject::RecentSubjects;
pub(super) use self::subject::Subject;
use super::{Natives, cesu, js_string};

pub(super) fn install(natives: &Natives) -> Result<()> {
    let subjects = Rc::new(RefCell::new(RecentSubjects::default()));
    natives.add("compile_regex", move |lua, (source, flags): (LuaString, String)| {
        let pattern = match Pattern::new(&cesu::to_units(&source.as_bytes()), &flags) {
            Ok(pattern) => Rc::new(pattern),
            Err(message) => return (mlua::Nil, js_string(lua, &message)?).into_lua_multi(lua),
        };
        let names = lua.create_table()?;
        for (group, name) in &pattern.names {
            names.raw_set(*group, js_string(lua, name)?)?;
        }
        let group_count = pattern.group_count;
        let address = LightUserData(Rc::as_ptr(&pattern).cast_mut().cast());
        let subjects = Rc::clone(&subjects);
        let find =
            lua.create_function(move |lua, (text, start, limit): (LuaString, f64, f64)| {
                let subject = subjects.borrow_mut().get(text);
                let packed = pack(&pattern, &subject, start as usize, limit as usize);
                (!packed.is_empty()).then(|| lua.create_string(packed)).transpose()
            })?;
        (find, group_count, names, address).into_lua_multi(lua)
    })
}

pub(super) fn pack(pattern: &Pattern, subject: &Subject, start: usize, limit: usize) -> Vec<u8> {
    let mut packed = Vec::new();
    pattern.search(subject, start, limit, |found| {
        packed.reserve(8 * (pattern.group_count + 2));
        let mut push = |words: [u32; 2]| packed.extend(words.map(u32::to_le_bytes).as_flattened());
        push([found.start() as u32, found.end() as u32]);
        for group in found.groups().take(pattern.group_count + 1) {
            push(group.map_or([u32::MAX; 2], |range| subject.byte_range(range)));
        }
    });
    packed
}
