//! The text that a pattern is matched against.

use std::ops::Range;
use std::rc::Rc;

use mlua::LuaString;

use crate::native::cesu;

pub struct Subject {
    pub units: Vec<u16>,
    /// Where each unit starts, and the text ends. Empty for ASCII.
    offsets: Vec<u32>,
}

impl Subject {
    fn new(text: &[u8]) -> Self {
        let units = cesu::to_units(text);
        let mut offsets = Vec::new();
        if units.len() != text.len() {
            offsets.reserve_exact(units.len() + 1);
            offsets.extend(cesu::unit_starts(text).chain([text.len()]).map(|offset| offset as u32));
        }
        Self { units, offsets }
    }

    pub fn byte_range(&self, units: Range<usize>) -> [u32; 2] {
        [units.start, units.end].map(|unit| self.offsets.get(unit).copied().unwrap_or(unit as u32))
    }
}

/// Keeps the last few long texts converted, so that a loop of `exec` calls stays linear.
#[derive(Default)]
pub struct RecentSubjects(Vec<(LuaString, Rc<Subject>)>);

impl RecentSubjects {
    const SHORT: usize = 256;
    const KEPT: usize = 4;

    pub fn get(&mut self, text: LuaString) -> Rc<Subject> {
        let bytes = text.as_bytes();
        if bytes.len() <= Self::SHORT {
            return Rc::new(Subject::new(&bytes));
        }
        let address = text.to_pointer();
        let subject = match self.0.iter().position(|(kept, _)| kept.to_pointer() == address) {
            Some(index) => self.0.remove(index).1,
            None => Rc::new(Subject::new(&bytes)),
        };
        self.0.truncate(Self::KEPT - 1);
        self.0.insert(0, (text, Rc::clone(&subject)));
        subject
    }
}
