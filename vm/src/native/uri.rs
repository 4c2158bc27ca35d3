//! `encodeURI` and its kin. Both functions give `nil` for malformed text.

use mlua::{LuaString, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Natives, cesu, js_string};

const RESERVED: &[u8] = b";/?:@&=+$,#";
static ESCAPED_IN_COMPONENT: AsciiSet = except(NON_ALPHANUMERIC, b"-_.!~*'()");
static ESCAPED_IN_URI: AsciiSet = except(&ESCAPED_IN_COMPONENT, RESERVED);

const fn except(set: &AsciiSet, bytes: &[u8]) -> AsciiSet {
    match bytes {
        [first, rest @ ..] => except(&set.remove(*first), rest),
        [] => set.union(AsciiSet::EMPTY),
    }
}

pub(super) fn install(natives: &Natives) -> Result<()> {
    natives.add("encode_uri", |_, (text, keep_reserved): (LuaString, bool)| {
        let escaped = if keep_reserved { &ESCAPED_IN_URI } else { &ESCAPED_IN_COMPONENT };
        let text = String::from_utf16(&cesu::to_units(&text.as_bytes())).ok();
        Ok(text.map(|text| utf8_percent_encode(&text, escaped).to_string()))
    })?;
    natives.add("decode_escapes", |lua, (escapes, keep_reserved): (String, bool)| {
        decode(&escapes, keep_reserved).map(|text| js_string(lua, &text)).transpose()
    })
}

/// `escapes` is a run of `%` and hexadecimal digits, from the first `%` on.
fn decode(escapes: &str, keep_reserved: bool) -> Option<String> {
    let mut bytes = Vec::with_capacity(escapes.len() / 3);
    for piece in escapes.split('%').skip(1) {
        let (digits, rest) = piece.split_at_checked(2)?;
        let byte = u8::from_str_radix(digits, 16).ok()?;
        if keep_reserved && RESERVED.contains(&byte) {
            bytes.extend("%".bytes().chain(digits.bytes()));
        } else {
            bytes.push(byte);
        }
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}
