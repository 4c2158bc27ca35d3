//! JSON text. `serde_json` will not do: it refuses lone surrogates and `1e999`, and scripts print the
//! messages of `JSON.parse`, which should be Node's.

mod records;
mod scanner;

use std::cell::Cell;

use self::records::Records;
use super::cesu;
use super::words::{first_marked, mark_below, mark_equal};

/// The room that a text of up to this size takes is kept for the next.
const KEPT_BYTES: usize = 1 << 14;

/// Whether the text is JSON. `out` gets the list of `records.rs`, or else the message.
pub(super) fn scan(out: &mut Vec<u8>, text: &[u8]) -> bool {
    thread_local!(static SPARE: Cell<Records> = Cell::default());
    let mut records = SPARE.take();
    let scanned = records.gather(out, |records| scanner::scan(text, records));
    if text.len() <= KEPT_BYTES {
        SPARE.set(records);
    }
    scanned.map_err(|message| *out = message).is_ok()
}

/// The first control character, quote, backslash or `other`.
#[inline(always)]
fn first_special(text: &[u8], other: u8) -> Option<usize> {
    first_marked(text, |word| {
        mark_below(word, 0x20)
            | mark_equal(word, b'"')
            | mark_equal(word, b'\\')
            | mark_equal(word, other)
    })
}

pub(super) fn quote(quoted: &mut Vec<u8>, mut text: &[u8]) {
    quoted.push(b'"');
    while let Some(plain) = first_special(text, 0xED) {
        quoted.extend(&text[..plain]);
        text = &text[plain..];
        text = &text[push_special(quoted, text)..];
    }
    quoted.extend(text);
    quoted.push(b'"');
}

/// Writes the character that `text` starts with, and gives its size.
fn push_special(quoted: &mut Vec<u8>, text: &[u8]) -> usize {
    let (written, size): (&[u8], usize) = match text {
        [0xED, 0xA0..0xB0, _, 0xED, 0xB0..0xC0, _, ..] => (&text[..6], 6),
        [0xED, ..0xA0, _, ..] => (&text[..3], 3),
        [b'"', ..] => (b"\\\"", 1),
        [b'\\', ..] => (b"\\\\", 1),
        [b'\n', ..] => (b"\\n", 1),
        [b'\r', ..] => (b"\\r", 1),
        [b'\t', ..] => (b"\\t", 1),
        [0x08, ..] => (b"\\b", 1),
        [0x0C, ..] => (b"\\f", 1),
        _ => {
            let unit = cesu::units(text).next().unwrap_or_default();
            quoted.extend(format!("\\u{unit:04x}").bytes());
            return if unit < 0x20 { 1 } else { text.len().min(3) };
        }
    };
    quoted.extend(written);
    size
}
