//! JSON text. `serde_json` will not do: it refuses lone surrogates and `1e999`, and scripts print the
//! messages of `JSON.parse`, which should be Node's.
//!
//! `scan_json(text)` gives two packed lists, or `nil, message`. The first holds every key and
//! primitive in order. The second has two numbers for each array or object, in the order in which they
//! close: how many more of those leaves it has reached, and how many values it gathers, `n` for an
//! array and `-n - 1` for an object, whose keys count too.

mod packed;
mod scanner;

use mlua::{LuaString, Result};

use super::Natives;

pub(super) fn install(natives: &Natives) -> Result<()> {
    natives.add("scan_json", |lua, text: LuaString| match scanner::scan(&text.as_bytes()) {
        Ok((leaves, steps)) => Ok((Some(lua.create_string(leaves)?), lua.create_string(steps)?)),
        Err(message) => Ok((None, lua.create_string(message)?)),
    })?;
    natives.add("quote_json", |lua, text: LuaString| lua.create_string(quote(&text.as_bytes())))
}

fn quote(mut text: &[u8]) -> Vec<u8> {
    let mut quoted = Vec::with_capacity(text.len() + text.len() / 16 + 2);
    quoted.push(b'"');
    while let Some(plain) =
        text.iter().position(|byte| matches!(byte, ..0x20 | b'"' | b'\\' | 0xED))
    {
        quoted.extend(&text[..plain]);
        text = &text[plain..];
        text = &text[push_special(&mut quoted, text)..];
    }
    quoted.extend(text);
    quoted.push(b'"');
    quoted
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
