//! Sets of characters under the `u` flag. What is in one depends on Unicode's tables, so the general
//! matcher is asked about each character, once.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::native::cesu;
use crate::native::regex::general::{Pattern, Subject};

pub struct AskedSet {
    pattern: Pattern,
    pub ascii: [bool; 0x80],
    /// By the bytes of each character, as a number.
    answers: RefCell<FxHashMap<u64, bool>>,
}

impl AskedSet {
    /// `source` is a pattern for one character, with no group.
    pub fn new(source: &[u16], flags: &str) -> Option<Self> {
        let (pattern, _) = Pattern::new(source, &flags.replace('y', "")).ok()?;
        let ascii = std::array::from_fn(|byte| ask(&pattern, &[byte as u8]));
        Some(Self { pattern, ascii, answers: RefCell::default() })
    }

    /// The size of the character that starts `text`, if it is in the set.
    pub fn size_of_first(&self, text: &[u8]) -> Option<usize> {
        let size = if cesu::splits_pair(text, 3) { 6 } else { cesu::unit_size(text[0]) };
        let character = text.get(..size)?;
        let key = character.iter().fold(0, |key, &byte| key << 8 | u64::from(byte));
        let mut answers = self.answers.borrow_mut();
        answers.entry(key).or_insert_with(|| ask(&self.pattern, character)).then_some(size)
    }
}

fn ask(pattern: &Pattern, character: &[u8]) -> bool {
    pattern.find(&Subject::new(character), 0, &mut [0; 2])
}
