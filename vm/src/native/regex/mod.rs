//! Regular expressions. Every place in a text is a byte offset.
//!
//! `compile_regex(source, flags)` gives a table, or `nil, message`. A search fills the 32-bit `slots` with
//! the start and the end of each group, the whole match first. A group that took no part ends at -1.
//! The table has `find(text, start)` for a general pattern, and the `address` of a common one for
//! `native/direct.rs`.

mod case;
mod common;
mod general;
#[cfg(test)]
mod tests;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use mlua::{LightUserData, Lua, LuaString, Result, Table};

use self::general::RecentSubjects;
use super::{Natives, cesu, hand_over, js_string};

const NOWHERE: i32 = -1;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Groups {
    count: usize,
    names: Vec<(usize, String)>,
}

/// A pattern, with the slots of its latest match.
pub(super) struct Matcher<P = common::Pattern> {
    pattern: P,
    slots: RefCell<Box<[i32]>>,
}

impl<P> Matcher<P> {
    /// Also gives the table that describes it.
    fn new(lua: &Lua, (pattern, groups): (P, Groups)) -> Result<(Rc<Self>, Table)> {
        let slots = RefCell::new(vec![NOWHERE; 2 * (groups.count + 1)].into());
        let matcher = Rc::new(Self { pattern, slots });
        let table = lua.create_table_from([("group_count", groups.count)])?;
        table.raw_set("slots", LightUserData(matcher.slots().as_mut_ptr().cast()))?;
        let names = lua.create_table()?;
        for (group, name) in &groups.names {
            names.raw_set(*group, js_string(lua, name)?)?;
        }
        table.raw_set("names", names)?;
        Ok((matcher, table))
    }

    fn slots(&self) -> RefMut<'_, Box<[i32]>> {
        self.slots.borrow_mut()
    }
}

impl Matcher {
    pub fn find(&self, text: &[u8], start: usize) -> bool {
        self.pattern.find(text, start, &mut self.slots())
    }
}

pub(super) fn install(natives: &Natives) -> Result<()> {
    let subjects = Rc::new(RefCell::new(RecentSubjects::default()));
    natives.add("compile_regex", move |lua, (source, flags): (LuaString, String)| {
        let source = cesu::to_units(&source.as_bytes());
        if let Some(compiled) = common::Pattern::new(&source, &flags) {
            let (matcher, table) = Matcher::new(lua, compiled)?;
            hand_over(lua, &table, matcher)?;
            return Ok((Some(table), None));
        }
        let (matcher, table) = match general::Pattern::new(&source, &flags) {
            Ok(compiled) => Matcher::new(lua, compiled)?,
            Err(message) => return Ok((None, Some(js_string(lua, &message)?))),
        };
        let subjects = Rc::clone(&subjects);
        let find = lua.create_function(move |_, (text, start): (LuaString, usize)| {
            let subject = subjects.borrow_mut().get(text);
            Ok(matcher.pattern.find(&subject, start, &mut matcher.slots()))
        })?;
        table.raw_set("find", find)?;
        Ok((Some(table), None))
    })
}
