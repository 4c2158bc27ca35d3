//! Searches that look at eight bytes at a time, and cost nothing to start.

/// The offset of the first byte that `mark` picks. It takes eight bytes as a little-endian word, and
/// must set the top bit of the first that it picks, and of none before.
#[inline(always)]
pub(super) fn first_marked(text: &[u8], mark: impl Fn(u64) -> u64) -> Option<usize> {
    let first_in = |word| {
        let marks = mark(word) & 0x8080_8080_8080_8080;
        (marks != 0).then(|| marks.trailing_zeros() as usize / 8)
    };
    let (words, rest) = text.as_chunks();
    for (index, &word) in words.iter().enumerate() {
        if let Some(at) = first_in(u64::from_le_bytes(word)) {
            return Some(8 * index + at);
        }
    }
    if let Some(&last) = text.last_chunk() {
        return Some(text.len() - 8 + first_in(u64::from_le_bytes(last))?);
    }
    let word = rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    first_in(word).filter(|&at| at < rest.len())
}

/// A mark for [`first_marked`], of the bytes that are below `limit`, which is at most 128.
#[inline(always)]
pub(super) fn mark_below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(u64::from_le_bytes([limit; 8])) & !word
}

#[inline(always)]
pub(super) fn mark_equal(word: u64, byte: u8) -> u64 {
    mark_below(word ^ u64::from_le_bytes([byte; 8]), 1)
}

pub(super) fn first_beyond_ascii(text: &[u8]) -> Option<usize> {
    first_marked(text, |word| word)
}
