//! Lua's spelling of constants.

use std::fmt::Write;

use moonflow_graphs::plan::Text;

use super::{Type, Value};
use crate::native::cesu;

pub(super) fn quote(text: &str) -> String {
    quote_bytes(&cesu::from_str(text))
}

pub(super) fn string(text: &Text) -> Value {
    let code = match text {
        Text::Unicode(text) => quote(text),
        Text::Units(units) => quote_bytes(&cesu::from_units(units)),
    };
    Value::literal(code, Type::String)
}

fn quote_bytes(bytes: &[u8]) -> String {
    let mut quoted = String::with_capacity(bytes.len() + 2);
    quoted.push('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => quoted.push(byte.into()),
            _ => _ = write!(quoted, "\\x{byte:02x}"),
        }
    }
    quoted.push('"');
    quoted
}

pub(super) fn number(number: f64) -> Value {
    let is_int32 = f64::from(number as i32).to_bits() == number.to_bits();
    let code = match (is_int32, number.is_sign_negative()) {
        (true, false) => format!("{number}"),
        (false, false) => format!("{number:e}"),
        (_, true) => format!("({number:e})"),
    };
    Value::literal(code, if is_int32 { Type::Int32 } else { Type::Number })
}

/// The array index that a property's name stands for.
pub(super) fn as_index(name: &Text) -> Option<u32> {
    let Text::Unicode(name) = name else { return None };
    name.parse().ok().filter(|index: &u32| *index < u32::MAX && index.to_string() == **name)
}

pub(super) fn key(name: &Text) -> Value {
    as_index(name).map_or_else(|| string(name), |index| number(index.into()))
}

pub(super) fn list<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut text = String::new();
    for item in items {
        _ = write!(text, "{}{item}", if text.is_empty() { "" } else { ", " });
    }
    text
}
