//! Regular expressions. Every place in a text is a byte offset.
//!
//! `compile_regex(source, flags)` gives a table, or `nil, message`. A search fills the 32-bit `slots` with
//! the start and the end of each group, the whole match first. A group that took no part ends at -1.
//! The table has the matcher's `address`, for `native/direct.rs`. For a general pattern it also has
//! `prepare(text)`, which must be called just before each use of the address.

mod case;
mod common;
mod general;
pub(super) mod matches;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::rc::Rc;

use mlua::{LightUserData, Lua, LuaString, Result, Table};

use self::general::RecentSubjects;
use self::matches::Matches;
use super::{Natives, cesu, hand_over, js_string};

const NOWHERE: i32 = -1;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Groups {
    count: usize,
    names: Vec<(usize, String)>,
}

enum Pattern {
    Common(Box<common::Pattern>),
    General(Box<general::Pattern>, Rc<RefCell<RecentSubjects>>),
}

/// A pattern, with the slots of its latest match.
pub(super) struct Matcher {
    pattern: Pattern,
    groups: Groups,
    is_unicode: bool,
    pub slots: RefCell<Box<[i32]>>,
}

impl Matcher {
    /// The table that describes and owns it.
    fn into_table(self, lua: &Lua) -> Result<Table> {
        let table = lua.create_table_from([("group_count", self.groups.count)])?;
        table.raw_set("slots", LightUserData(self.slots.borrow_mut().as_mut_ptr().cast()))?;
        let names = lua.create_table()?;
        for (group, name) in &self.groups.names {
            names.raw_set(*group, js_string(lua, name)?)?;
        }
        table.raw_set("names", names)?;
        hand_over(lua, &table, Rc::new(self))?;
        Ok(table)
    }

    pub fn find(&self, text: &[u8], start: usize, slots: &mut [i32]) -> bool {
        match &self.pattern {
            Pattern::Common(pattern) => pattern.find(text, start, slots),
            Pattern::General(pattern, subjects) => {
                subjects.borrow().latest().is_some_and(|it| pattern.find(it, start, slots))
            }
        }
    }

    pub fn matches<'a>(
        &'a self,
        text: &'a [u8],
        slots: &'a mut [i32],
    ) -> Matches<'a, impl FnMut(usize, &mut [i32]) -> bool> {
        let find = move |start, slots: &mut [i32]| self.find(text, start, slots);
        Matches {
            text,
            find,
            slots,
            names: &self.groups.names,
            is_unicode: self.is_unicode,
            start: 0,
        }
    }
}

pub(super) fn install(natives: &Natives) -> Result<()> {
    let subjects = Rc::new(RefCell::new(RecentSubjects::default()));
    natives.add("compile_regex", move |lua, (source, flags): (LuaString, String)| {
        let source = cesu::to_units(&source.as_bytes());
        let describe = |pattern, groups: Groups| {
            let slots = RefCell::new(vec![NOWHERE; 2 * (groups.count + 1)].into());
            Matcher { pattern, groups, is_unicode: flags.contains(['u', 'v']), slots }
                .into_table(lua)
        };
        if let Some((pattern, groups)) = common::Pattern::new(&source, &flags) {
            return Ok((Some(describe(Pattern::Common(pattern.into()), groups)?), None));
        }
        let subjects = Rc::clone(&subjects);
        let table = match general::Pattern::new(&source, &flags) {
            Ok((it, groups)) => describe(Pattern::General(it.into(), subjects.clone()), groups)?,
            Err(message) => return Ok((None, Some(js_string(lua, &message)?))),
        };
        let prepare = lua.create_function(move |_, text| {
            subjects.borrow_mut().add(text);
            Ok(())
        })?;
        table.raw_set("prepare", prepare)?;
        Ok((Some(table), None))
    })
}
