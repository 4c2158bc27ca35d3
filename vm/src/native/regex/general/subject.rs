//! The text that a pattern is matched against.

use std::ops::Range;

use mlua::LuaString;

use crate::native::cesu;

pub struct Subject {
    pub units: Vec<u16>,
    /// Where each unit starts, and the text ends. Empty for ASCII.
    offsets: Vec<u32>,
}

impl Subject {
    pub fn new(text: &[u8]) -> Self {
        if text.is_ascii() {
            return Self { units: cesu::to_units(text), offsets: Vec::new() };
        }
        let count = cesu::count_units(text);
        let (mut units, mut offsets) = (vec![0; count], vec![text.len() as u32; count + 1]);
        let mut next = 0;
        for ((slot, offset), unit) in units.iter_mut().zip(&mut offsets).zip(cesu::units(text)) {
            (*slot, *offset) = (unit, next);
            next += 1 + u32::from(unit >= 0x80) + u32::from(unit >= 0x800);
        }
        Self { units, offsets }
    }

    pub fn byte_range(&self, units: Range<usize>) -> [i32; 2] {
        let offset = |unit| self.offsets.get(unit).copied().unwrap_or(unit as u32) as i32;
        [offset(units.start), offset(units.end)]
    }

    pub fn unit_index(&self, byte: usize) -> usize {
        if self.offsets.is_empty() {
            return byte;
        }
        self.offsets.partition_point(|&offset| (offset as usize) < byte)
    }
}

/// Keeps the last few long texts converted, so that a loop of `exec` calls stays linear.
#[derive(Default)]
pub struct RecentSubjects(Vec<(LuaString, Subject)>);

impl RecentSubjects {
    const KEPT: usize = 4;

    pub fn add(&mut self, text: LuaString) {
        let bytes = text.as_bytes();
        let address = text.to_pointer();
        let subject = match self.0.iter().position(|(kept, _)| kept.to_pointer() == address) {
            Some(index) => self.0.remove(index).1,
            None => Subject::new(&bytes),
        };
        self.0.truncate(Self::KEPT - 1);
        self.0.insert(0, (text, subject));
    }

    pub fn latest(&self) -> Option<&Subject> {
        self.0.first().map(|(_, subject)| subject)
    }
}
