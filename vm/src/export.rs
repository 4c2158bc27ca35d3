//! JSON on its way out of Lua, as `js.export` in `core/outside.lua` writes it.

use mlua::{Error, LuaString, Result};
use serde::de::DeserializeOwned;

use crate::native::cesu;

pub(crate) fn to_rust<T: DeserializeOwned>(json: &LuaString) -> Result<T> {
    let json = json.as_bytes();
    let json = cesu::to_str(&json);
    // Lone surrogates are rare, and serde_json refuses them.
    serde_json::from_str(&json)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(&json)))
        .map_err(Error::external)
}

/// `JSON.stringify` escapes a surrogate only when it is alone.
fn without_lone_surrogates(json: &str) -> String {
    let mut clean = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        let is_surrogate = rest[at..].starts_with("\\ud");
        let end = at + if is_surrogate { 6 } else { 2 };
        clean.push_str(&rest[..at]);
        clean.push_str(if is_surrogate { "\u{fffd}" } else { &rest[at..end] });
        rest = &rest[end..];
    }
    clean + rest
}
