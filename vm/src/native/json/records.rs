//! Lists the arrays and objects of a JSON text in the order in which they close, for Lua to build.
//!
//! Each has a record in one packed list: its layout, the place in the list where it belongs once it
//! is built, and its values. The layout of an array is its length, and that of an object is a string
//! of its keys, each followed by the byte 255. The value of the whole text comes last.
//! An array of primitives needs no record, since the decoder can make it.

use crate::native::packed::{Blank, Packed};

const AFTER_KEY: u8 = 0xFF;

#[derive(Default)]
pub struct Records {
    list: Packed,
    count: u32,
    /// The values and the keys that the open containers have so far.
    pub values: Packed,
    keys: Vec<u8>,
    /// The records that belong in an open container, each with its index there.
    homeless: Vec<(Blank, u32)>,
    pub open: Vec<Container>,
}

pub struct Container {
    /// For an array, its start among the values.
    array: Option<Blank>,
    pub members: u32,
    is_flat: bool,
    start: usize,
    first_value: usize,
    first_key: usize,
    first_homeless: usize,
}

impl Container {
    pub fn closer(&self) -> u8 {
        if self.array.is_some() { b']' } else { b'}' }
    }
}

impl Records {
    /// Has `write` give the parts of a text, and leaves the list in `out`.
    pub fn gather<E>(
        &mut self,
        out: &mut Vec<u8>,
        write: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        self.list.0 = std::mem::take(out);
        let length = self.list.start_list();
        let written = write(self);
        self.move_values(0, 0, 1);
        self.list.fill(length, std::mem::take(&mut self.count));
        *out = std::mem::take(&mut self.list.0);
        self.values.0.clear();
        self.keys.clear();
        self.open.clear();
        written
    }

    pub fn key(&mut self, key: &[u8]) {
        self.keys.extend_from_slice(key);
        self.keys.push(AFTER_KEY);
    }

    pub fn start(&mut self, is_array: bool) {
        if let Some(outer) = self.open.last_mut() {
            outer.is_flat = false;
        }
        let start = self.values.0.len();
        self.open.push(Container {
            array: is_array.then(|| self.values.start_array()),
            members: 0,
            is_flat: true,
            start,
            first_value: self.values.0.len(),
            first_key: self.keys.len(),
            first_homeless: self.homeless.len(),
        });
    }

    pub fn end(&mut self) {
        let Some(it) = self.open.pop() else { return };
        match it.array {
            Some(start) if it.is_flat => return self.values.end_array(start, it.members),
            Some(_) => self.list.number(it.members.into()),
            None => self.list.string(&self.keys[it.first_key..]),
        }
        let place = self.list.blank_integer();
        self.count += 2;
        self.move_values(it.first_value, it.first_homeless, it.members);
        self.keys.truncate(it.first_key);
        self.values.0.truncate(it.start);
        self.values.null();
        self.homeless.push((place, self.open.last().map_or(0, |outer| outer.members)));
    }

    fn move_values(&mut self, first_value: usize, first_homeless: usize, count: u32) {
        for (place, index) in self.homeless.drain(first_homeless..) {
            self.list.fill(place, self.count + index);
        }
        self.list.0.extend_from_slice(&self.values.0[first_value..]);
        self.count += count;
    }
}
