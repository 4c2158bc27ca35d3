//! Node's `Buffer` encodings. Both functions give `nil` for an encoding that Node does not know.

use base64::Engine;
use base64::alphabet;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD, STANDARD, URL_SAFE_NO_PAD};
use mlua::{LuaString, Result};

use super::{Natives, cesu};

pub(super) fn install(natives: &Natives) -> Result<()> {
    natives.add("text_to_bytes", |lua, (text, name): (LuaString, LuaString)| {
        let bytes = Encoding::named(&name).map(|encoding| encoding.bytes(&text.as_bytes()));
        bytes.map(|bytes| lua.create_string(bytes)).transpose()
    })?;
    natives.add("bytes_to_text", |lua, (bytes, name): (LuaString, LuaString)| {
        let text = Encoding::named(&name).map(|encoding| encoding.text(&bytes.as_bytes()));
        text.map(|text| lua.create_string(text)).transpose()
    })
}

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16,
    Latin1,
    Ascii,
    Hex,
    Base64,
    Base64Url,
}

impl Encoding {
    fn named(name: &LuaString) -> Option<Self> {
        Some(match name.as_bytes().to_ascii_lowercase().as_slice() {
            b"utf8" | b"utf-8" => Self::Utf8,
            b"utf16le" | b"utf-16le" | b"ucs2" | b"ucs-2" => Self::Utf16,
            b"latin1" | b"binary" => Self::Latin1,
            b"ascii" => Self::Ascii,
            b"hex" => Self::Hex,
            b"base64" => Self::Base64,
            b"base64url" => Self::Base64Url,
            _ => return None,
        })
    }

    fn bytes(self, text: &[u8]) -> Vec<u8> {
        match self {
            Self::Utf8 => cesu::to_str(text).into_owned().into_bytes(),
            Self::Utf16 => cesu::to_utf16le(text),
            Self::Latin1 | Self::Ascii => cesu::units(text).map(|unit| unit as u8).collect(),
            Self::Hex => {
                let digits = text.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
                hex::decode(&text[..digits & !1]).unwrap_or_default()
            }
            Self::Base64 | Self::Base64Url => from_base64(text),
        }
    }

    fn text(self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Utf8 => cesu::from_str(&String::from_utf8_lossy(bytes)).into_owned(),
            Self::Utf16 => {
                let (pairs, _) = bytes.as_chunks();
                cesu::from_units(&pairs.iter().copied().map(u16::from_le_bytes).collect::<Vec<_>>())
            }
            Self::Latin1 => bytes.iter().copied().map(char::from).collect::<String>().into_bytes(),
            Self::Ascii => bytes.iter().map(|byte| byte & 0x7F).collect(),
            Self::Hex => hex::encode(bytes).into_bytes(),
            Self::Base64 => STANDARD.encode(bytes).into_bytes(),
            Self::Base64Url => URL_SAFE_NO_PAD.encode(bytes).into_bytes(),
        }
    }
}

/// Node takes either alphabet, skips what is in neither and stops at the padding.
fn from_base64(text: &[u8]) -> Vec<u8> {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let symbol = |byte: &u8| match *byte {
        b'+' | b'-' => Some(b'+'),
        b'/' | b'_' => Some(b'/'),
        byte => byte.is_ascii_alphanumeric().then_some(byte),
    };
    let mut symbols: Vec<u8> =
        text.iter().take_while(|byte| **byte != b'=').filter_map(symbol).collect();
    if symbols.len() % 4 == 1 {
        symbols.pop();
    }
    LENIENT.decode(symbols).unwrap_or_default()
}
