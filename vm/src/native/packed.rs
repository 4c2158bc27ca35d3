//! Values in the format of LuaJIT's `string.buffer.decode`, which makes them many times faster than
//! one call each. `lua/native.lua` gives the decoder the metatable and the key that arrays need.

const NIL: u8 = 0x00;
const FALSE: u8 = 0x01;
const TRUE: u8 = 0x02;
const NULL: u8 = 0x03;
const INTEGER: u8 = 0x06;
const NUMBER: u8 = 0x07;
const LIST_FROM_ZERO: u8 = 0x0A;
const LIST_WITH_FIELDS: u8 = 0x0B;
const KNOWN_METATABLE: u8 = 0x0E;
const KNOWN_STRING: u8 = 0x0F;
const STRING: u32 = 0x20;
/// Sizes below this take one byte.
const SMALL: u32 = 0xE0;
const FOUR_BYTES_FOLLOW: u8 = 0xFF;

/// Four bytes that are filled in later.
#[derive(Clone, Copy)]
pub struct Blank(usize);

#[derive(Default)]
pub struct Packed(pub Vec<u8>);

impl Packed {
    pub fn undefined(&mut self) {
        self.0.push(NIL);
    }

    pub fn null(&mut self) {
        self.0.push(NULL);
    }

    pub fn boolean(&mut self, value: bool) {
        self.0.push(if value { TRUE } else { FALSE });
    }

    pub fn number(&mut self, value: f64) {
        self.0.push(NUMBER);
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    #[inline]
    pub fn string(&mut self, text: &[u8]) {
        let tag = STRING + text.len() as u32;
        if tag < SMALL {
            self.0.push(tag as u8);
        } else {
            self.0.push(FOUR_BYTES_FOLLOW);
            self.0.extend_from_slice(&tag.to_le_bytes());
        }
        self.0.extend_from_slice(text);
    }

    pub fn blank_integer(&mut self) -> Blank {
        self.blank_after(INTEGER)
    }

    /// Starts a Lua list from 0. The blank is for its length.
    pub fn start_list(&mut self) -> Blank {
        self.0.push(LIST_FROM_ZERO);
        self.blank_after(FOUR_BYTES_FOLLOW)
    }

    /// Starts a JavaScript array, whose elements come next.
    pub fn start_array(&mut self) -> Blank {
        self.0.extend_from_slice(&[KNOWN_METATABLE, 0, LIST_WITH_FIELDS]);
        let length = self.blank_after(FOUR_BYTES_FOLLOW);
        self.0.push(1);
        length
    }

    pub fn end_array(&mut self, start: Blank, length: u32) {
        self.fill(start, length);
        self.0.extend_from_slice(&[KNOWN_STRING, 0, INTEGER]);
        self.0.extend_from_slice(&length.to_le_bytes());
    }

    pub fn fill(&mut self, Blank(at): Blank, value: u32) {
        self.0[at..at + 4].copy_from_slice(&value.to_le_bytes());
    }

    fn blank_after(&mut self, tag: u8) -> Blank {
        self.0.extend_from_slice(&[tag, 0, 0, 0, 0]);
        Blank(self.0.len() - 4)
    }
}
