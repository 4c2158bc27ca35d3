//! JSON text. `serde_json` will not do: it refuses lone surrogates and `1e999`, and scripts print the
//! messages of `JSON.parse`, which should be Node's.
//!
//! [`scan`] gives two packed lists, one after the other. The first holds every key and
//! primitive in order. The second has two numbers for each array or object, in the order in which they
//! close: how many more of those leaves it has reached, and how many values it gathers, `n` for an
//! array and `-n - 1` for an object, whose keys count too.

mod packed;
mod scanner;

/// Whether the text is JSON. If not, `out` gets the message.
pub(super) fn scan(out: &mut Vec<u8>, text: &[u8]) -> bool {
    let scanned = scanner::scan(text);
    let is_json = scanned.is_ok();
    let (first, second) = scanned.unwrap_or_else(|message| (message, Vec::new()));
    *out = first;
    out.extend(second);
    is_json
}

pub(super) fn quote(quoted: &mut Vec<u8>, mut text: &[u8]) {
    quoted.push(b'"');
    while let Some(plain) =
        text.iter().position(|byte| matches!(byte, ..0x20 | b'"' | b'\\' | 0xED))
    {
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
            let unit = super::cesu::units(text).next().unwrap_or_default();
            quoted.extend(format!("\\u{unit:04x}").bytes());
            return if unit < 0x20 { 1 } else { text.len().min(3) };
        }
    };
    quoted.extend(written);
    size
}
