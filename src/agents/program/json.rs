//! Reads the JSON that programs print, taking what is missing as empty.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// JavaScript writes half of a surrogate pair as an escape, which serde_json refuses.
pub fn parse(line: &str) -> Option<Value> {
    static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\.").ok()
    });
    if !line.trim_start().starts_with('{') {
        return None;
    }
    serde_json::from_str(line).ok().or_else(|| {
        let mended = ESCAPE.as_ref()?.replace_all(line, |escape: &Captures| {
            escape.get(1).map_or(&escape[0], |_| "\u{fffd}").to_owned()
        });
        serde_json::from_str(&mended).ok()
    })
}

pub fn read_json(path: &Path) -> Option<Value> {
    serde_json::from_str(std::fs::read_to_string(path).ok()?.trim_start_matches('\u{feff}')).ok()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// An HTTP status.
pub fn status(value: &Value) -> Option<u16> {
    u16::try_from(value.as_u64()?).ok()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a message, which is a string or a list of parts.
pub fn words(content: &Value) -> String {
    match content {
        Value::String(words) => words.clone(),
        Value::Array(parts) => parts.iter().map(words).collect(),
        part if matches!(text(&part["type"]), "text" | "") => text(&part["text"]).into(),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_a_surrogate_pair_does_not_lose_the_event() {
        let event = super::parse(r#"{"text":"a\ud83d \ud83d\ude00 \\ud83d"}"#).unwrap();
        assert_eq!(event["text"], "a\u{fffd} 😀 \\ud83d");
    }
}
