//! `encodeURI` and its kin. Both functions give `None` for malformed text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::cesu;

const RESERVED: &[u8] = b";/?:@&=+$,#";
static ESCAPED_IN_COMPONENT: AsciiSet = except(NON_ALPHANUMERIC, b"-_.!~*'()");
static ESCAPED_IN_URI: AsciiSet = except(&ESCAPED_IN_COMPONENT, RESERVED);

const fn except(set: &AsciiSet, bytes: &[u8]) -> AsciiSet {
    match bytes {
        [first, rest @ ..] => except(&set.remove(*first), rest),
        [] => set.union(AsciiSet::EMPTY),
    }
}

pub(super) fn encode(out: &mut Vec<u8>, text: &[u8], keep_reserved: bool) -> Option<()> {
    let escaped = if keep_reserved { &ESCAPED_IN_URI } else { &ESCAPED_IN_COMPONENT };
    for character in char::decode_utf16(cesu::units(text)) {
        let bytes = &mut [0; 4];
        let pieces = utf8_percent_encode(character.ok()?.encode_utf8(bytes), escaped);
        pieces.for_each(|piece| out.extend(piece.as_bytes()));
    }
    Some(())
}

pub(super) fn decode(out: &mut Vec<u8>, mut text: &[u8], keep_reserved: bool) -> Option<()> {
    while let Some(plain) = text.iter().position(|&byte| byte == b'%') {
        out.extend(&text[..plain]);
        text = &text[plain..];
        let (character, size) = escaped_character(text)?;
        if keep_reserved && u8::try_from(character).is_ok_and(|byte| RESERVED.contains(&byte)) {
            out.extend(&text[..size]);
        } else {
            cesu::push_char(out, character);
        }
        text = &text[size..];
    }
    out.extend(text);
    Some(())
}

/// The character whose escapes start `text`, and their size.
fn escaped_character(text: &[u8]) -> Option<(char, usize)> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = [0; 4];
    for (index, escape) in text.chunks(3).take(4).enumerate() {
        let [b'%', high, low] = *escape else { break };
        bytes[index] = (digit(high)? * 16 + digit(low)?) as u8;
        if let Ok(decoded) = str::from_utf8(&bytes[..=index]) {
            return Some((decoded.chars().next()?, 3 * (index + 1)));
        }
    }
    None
}
