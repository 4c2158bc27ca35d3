//! Whole jobs on the matches of a pattern or a plain string. A loop in Lua would end its caller's trace.

use std::ops::Range;

use memchr::{memchr, memchr_iter};

use super::NOWHERE;
use crate::native::cesu;
use crate::native::packed::Packed;

/// Results stop growing past the size of the longest string, which Lua then refuses.
const MAX_BYTES: usize = 1 << 29;

pub struct Matches<'a, F> {
    pub text: &'a [u8],
    /// Fills the slots for the first match from a byte on.
    pub find: F,
    pub slots: &'a mut [i32],
    pub names: &'a [(usize, String)],
    pub is_unicode: bool,
    /// Where the next search starts.
    pub start: usize,
}

pub fn of_plain<'a>(
    text: &'a [u8],
    wanted: &'a [u8],
    slots: &'a mut [i32; 2],
) -> Matches<'a, impl FnMut(usize, &mut [i32]) -> bool> {
    let find = move |start: usize, slots: &mut [i32]| {
        let rest = &text[start..];
        let found = match *wanted {
            [] => Some(0),
            [only] => memchr(only, rest),
            [first, ..] => memchr_iter(first, rest).find(|&at| rest[at..].starts_with(wanted)),
        };
        let Some(at) = found else { return false };
        (slots[0], slots[1]) = ((start + at) as i32, (start + at + wanted.len()) as i32);
        true
    };
    Matches { text, find, slots, names: &[], is_unicode: false, start: 0 }
}

impl<'a, F: FnMut(usize, &mut [i32]) -> bool> Matches<'a, F> {
    /// An empty match moves the search on by a character.
    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        if self.start > self.text.len() || !(self.find)(self.start, self.slots) {
            return None;
        }
        let (from, to) = (self.slots[0] as usize, self.slots[1] as usize);
        self.start = match self.text.get(to) {
            _ if to > from => to,
            _ if self.is_unicode && cesu::splits_pair(self.text, to + 3) => to + 6,
            byte => to + byte.copied().map_or(1, cesu::unit_size),
        };
        Some(from..to)
    }

    fn group_count(&self) -> usize {
        self.slots.len() / 2 - 1
    }

    fn group(&self, group: usize) -> Option<&'a [u8]> {
        let (from, to) = (self.slots[2 * group], self.slots[2 * group + 1]);
        (to != NOWHERE).then(|| &self.text[from as usize..to as usize])
    }

    /// Packs an array of what each matched.
    pub fn list(mut self, out: &mut Packed) {
        let (array, mut count) = (out.start_array(), 0);
        while let Some(found) = self.next() {
            out.string(&self.text[found]);
            count += 1;
        }
        out.end_array(array, count);
    }

    /// Packs the array that `split` gives.
    pub fn split(mut self, out: &mut Packed, limit: u32) {
        let (array, mut count, mut copied) = (out.start_array(), 0, 0);
        let limit = if self.text.is_empty() && self.next().is_some() { 0 } else { limit };
        while count < limit && out.0.len() <= MAX_BYTES {
            let Some(found) = self.next().filter(|found| found.start < self.text.len()) else {
                out.string(&self.text[copied..]);
                count += 1;
                break;
            };
            if found.end == copied {
                continue;
            }
            out.string(&self.text[copied..found.start]);
            (copied, count) = (found.end, count + 1);
            for group in (1..self.group_count() + 1).take((limit - count) as usize) {
                match self.group(group) {
                    Some(text) if out.0.len() <= MAX_BYTES => out.string(text),
                    _ => out.undefined(),
                }
                count += 1;
            }
        }
        out.end_array(array, count);
    }

    /// Writes the text with its first match replaced, or all. False, with nothing written, if it has none.
    pub fn replace(mut self, out: &mut Vec<u8>, template: &[u8], is_global: bool) -> bool {
        let mut copied = None;
        while let Some(found) = self.next() {
            out.extend_from_slice(&self.text[copied.unwrap_or(0)..found.start]);
            self.fill(out, template);
            copied = Some(found.end);
            if !is_global || out.len() > MAX_BYTES {
                break;
            }
        }
        copied.inspect(|&copied| out.extend_from_slice(&self.text[copied..])).is_some()
    }

    fn fill(&self, out: &mut Vec<u8>, mut template: &[u8]) {
        while let Some(at) = template.iter().position(|&byte| byte == b'$')
            && out.len() <= MAX_BYTES
        {
            let (piece, size) = self.reference(&template[at + 1..]).unwrap_or((b"$", 0));
            out.extend_from_slice(&template[..at]);
            out.extend_from_slice(piece);
            template = &template[at + 1 + size..];
        }
        out.extend_from_slice(template);
    }

    /// What a `$` before `rest` stands for, and how many bytes of `rest` say so.
    fn reference(&self, rest: &[u8]) -> Option<(&'a [u8], usize)> {
        let numbered = |group: u8, size| {
            let is_known = (1..=self.group_count()).contains(&group.into());
            is_known.then(|| (self.group(group.into()).unwrap_or_default(), size))
        };
        match *rest {
            [b'$', ..] => Some((b"$", 1)),
            [b'&', ..] => Some((self.group(0)?, 1)),
            [b'`', ..] => Some((&self.text[..self.slots[0] as usize], 1)),
            [b'\'', ..] => Some((&self.text[self.slots[1] as usize..], 1)),
            [tens @ b'0'..=b'9', ones @ b'0'..=b'9', ..] => {
                numbered(10 * (tens - b'0') + (ones - b'0'), 2).or_else(|| numbered(tens - b'0', 1))
            }
            [digit @ b'0'..=b'9', ..] => numbered(digit - b'0', 1),
            [b'<', ref named @ ..] if !self.names.is_empty() => {
                let name = &named[..memchr(b'>', named)?];
                let groups = self.names.iter().filter(|(_, it)| *cesu::from_str(it) == *name);
                let text = groups.filter_map(|&(group, _)| self.group(group)).next();
                Some((text.unwrap_or_default(), name.len() + 2))
            }
            _ => None,
        }
    }
}
