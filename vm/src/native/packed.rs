//! A list in the format of LuaJIT's `string.buffer.decode`, which makes Lua values many times faster
//! than one call each.

const FALSE: u8 = 0x01;
const TRUE: u8 = 0x02;
const NULL: u8 = 0x03;
const NUMBER: u8 = 0x07;
const LIST_FROM_ONE: u8 = 0x0C;
const STRING: u32 = 0x20;
/// Sizes below this take one byte.
const SMALL: u32 = 0xE0;
const FOUR_BYTES_FOLLOW: u8 = 0xFF;
const USUAL_BYTES: usize = 512;

pub struct PackedList {
    bytes: Vec<u8>,
    pub count: u32,
}

impl PackedList {
    pub fn new() -> Self {
        let mut bytes = Vec::with_capacity(USUAL_BYTES);
        bytes.extend([LIST_FROM_ONE, FOUR_BYTES_FOLLOW, 0, 0, 0, 0]);
        Self { bytes, count: 0 }
    }

    pub fn null(&mut self) {
        self.start(NULL);
    }

    pub fn boolean(&mut self, value: bool) {
        self.start(if value { TRUE } else { FALSE });
    }

    pub fn number(&mut self, value: f64) {
        self.start(NUMBER);
        self.bytes.extend(value.to_le_bytes());
    }

    pub fn string(&mut self, text: &[u8]) {
        let tag = STRING + text.len() as u32;
        if tag < SMALL {
            self.start(tag as u8);
        } else {
            self.start(FOUR_BYTES_FOLLOW);
            self.bytes.extend(tag.to_le_bytes());
        }
        self.bytes.extend_from_slice(text);
    }

    pub fn finish(mut self) -> Vec<u8> {
        // The size counts the unused index 0.
        self.bytes[2..6].copy_from_slice(&(self.count + 1).to_le_bytes());
        self.bytes
    }

    fn start(&mut self, tag: u8) {
        self.count += 1;
        self.bytes.push(tag);
    }
}
