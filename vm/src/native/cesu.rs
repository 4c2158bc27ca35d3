//! CESU-8: each UTF-16 code unit, surrogates included, written as UTF-8 would write that code point.
//! Comparing the bytes then compares the units.

use std::borrow::Cow;

use mlua::{LuaString, Result};

use super::Natives;

/// The bytes whose units are counted in one step.
const BLOCK: usize = 64;

pub(super) fn install(natives: &Natives) -> Result<()> {
    natives.add("to_utf8", |lua, text: LuaString| lua.create_string(&*to_str(&text.as_bytes())))?;
    natives.add("from_utf8", |lua, bytes: LuaString| {
        super::js_string(lua, &String::from_utf8_lossy(&bytes.as_bytes()))
    })?;
    natives.add("is_utf8", |_, bytes: LuaString| Ok(str::from_utf8(&bytes.as_bytes()).is_ok()))
}

pub fn from_str(text: &str) -> Cow<'_, [u8]> {
    if text.is_ascii() || text.bytes().all(|byte| byte < 0xF0) {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut bytes = Vec::with_capacity(text.len() + text.len() / 8);
    text.encode_utf16().for_each(|unit| push_unit(&mut bytes, unit));
    Cow::Owned(bytes)
}

pub fn from_units(units: &[u16]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(units.len());
    units.iter().for_each(|&unit| push_unit(&mut bytes, unit));
    bytes
}

pub fn to_units(text: &[u8]) -> Vec<u16> {
    if text.is_ascii() {
        return text.iter().map(|&byte| u16::from(byte)).collect();
    }
    let mut all = Vec::with_capacity(text.len());
    all.extend(units(text));
    all
}

/// The text, with U+FFFD for each lone surrogate.
pub fn to_str(text: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(text) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => Cow::Owned(String::from_utf16_lossy(&to_units(text))),
    }
}

pub(super) fn to_utf16le(text: &[u8]) -> Vec<u8> {
    units(text).flat_map(u16::to_le_bytes).collect()
}

fn starts_unit(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}

/// How many units start in these bytes.
fn starts_in(word: [u8; 8]) -> usize {
    const LOW_BITS: u64 = 0x0101_0101_0101_0101;
    let word = u64::from_ne_bytes(word);
    // A byte starts a unit unless its top bits are 10. The product sums the bytes into the top one.
    (((!word >> 7 | word >> 6) & LOW_BITS).wrapping_mul(LOW_BITS) >> 56) as usize
}

/// As [`starts_in`], in a form that the compiler turns into vector instructions.
fn starts_in_block(block: &[u8; BLOCK]) -> usize {
    block.iter().map(|&byte| u8::from(starts_unit(byte))).sum::<u8>().into()
}

pub fn count_units(text: &[u8]) -> usize {
    let (blocks, after_blocks) = text.as_chunks();
    let (words, rest) = after_blocks.as_chunks();
    let in_rest = match text.last_chunk() {
        // The bytes that have been counted become zeros, each of which passes for a start.
        Some(&last) => {
            let counted = 8 - rest.len();
            starts_in((u64::from_le_bytes(last) >> 8 >> (8 * counted - 8)).to_le_bytes()) - counted
        }
        None => unit_starts(rest).count(),
    };
    let in_words: usize = words.iter().copied().map(starts_in).sum();
    blocks.iter().map(starts_in_block).sum::<usize>() + in_words + in_rest
}

/// Whether the byte offset `at` is between the two surrogates of one character.
#[inline]
pub(super) fn splits_pair(text: &[u8], at: usize) -> bool {
    matches!(text.get(at.wrapping_sub(3)..), Some([0xED, 0xA0..0xB0, _, 0xED, 0xB0..0xC0, ..]))
}

/// The bytes in the unit that starts with `first`.
pub fn unit_size(first: u8) -> usize {
    1 + usize::from(first >= 0x80) + usize::from(first >= 0xE0)
}

/// The byte offset of one unit, or the end.
pub fn unit_start(text: &[u8], mut index: usize) -> usize {
    let mut offset = 0;
    for block in text.as_chunks().0 {
        if index < BLOCK {
            break;
        }
        (index, offset) = (index - starts_in_block(block), offset + BLOCK);
    }
    for count in text[offset..].as_chunks().0.iter().copied().map(starts_in) {
        let Some(left) = index.checked_sub(count) else { break };
        (index, offset) = (left, offset + 8);
    }
    unit_starts(&text[offset..]).nth(index).map_or(text.len(), |start| offset + start)
}

/// The byte offset of a position as `slice` takes it: from the end if negative, and kept in range.
pub fn relative_start(text: &[u8], position: f64) -> usize {
    match position as i32 {
        index if index >= text.len() as i32 => text.len(),
        index @ 0.. => unit_start(text, index as usize),
        back => unit_starts(text).nth_back(!back as usize).unwrap_or(0),
    }
}

/// The byte offset of each code unit.
pub(super) fn unit_starts(text: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
    text.iter().enumerate().filter(|(_, byte)| starts_unit(**byte)).map(|(offset, _)| offset)
}

pub(super) fn units(mut text: &[u8]) -> impl Iterator<Item = u16> {
    let low = |byte: u8| u16::from(byte & 0x3F);
    std::iter::from_fn(move || {
        let (unit, rest) = match *text {
            [a @ ..0x80, ref rest @ ..] => (u16::from(a), rest),
            [a @ ..0xE0, b, ref rest @ ..] => (u16::from(a & 0x1F) << 6 | low(b), rest),
            [a, b, c, ref rest @ ..] => (u16::from(a & 0x0F) << 12 | low(b) << 6 | low(c), rest),
            _ => return None,
        };
        text = rest;
        Some(unit)
    })
}

pub(super) fn push_char(bytes: &mut Vec<u8>, character: char) {
    character.encode_utf16(&mut [0; 2]).iter().for_each(|&unit| push_unit(bytes, unit));
}

pub(super) fn push_unit(bytes: &mut Vec<u8>, unit: u16) {
    let tail = |shift: u8| 0x80 | (unit >> shift & 0x3F) as u8;
    match unit {
        ..0x80 => bytes.push(unit as u8),
        0x80..0x800 => bytes.extend([0xC0 | (unit >> 6) as u8, tail(0)]),
        _ => bytes.extend([0xE0 | (unit >> 12) as u8, tail(6), tail(0)]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_survives_and_keeps_its_order() {
        let units: Vec<u16> = (0..=u16::MAX).collect();
        assert_eq!(to_units(&from_units(&units)), units);
        assert!(units.iter().map(|&unit| from_units(&[unit])).is_sorted());
    }

    #[test]
    fn pairs_join_and_lone_surrogates_are_replaced() {
        assert_eq!(from_str("é😀").len(), 8);
        assert_eq!(to_str(&from_str("é😀")), "é😀");
        assert_eq!(to_str(&from_units(&[0x61, 0xD83D])), "a\u{FFFD}");
    }
}
