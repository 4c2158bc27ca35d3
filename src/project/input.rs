//! A workflow's input, from what a person typed.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{decode_text, read_text};
use crate::usage;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct InputArgs {
    /// JSON, or plain text, which arrives as {"text": ...}
    #[arg(allow_negative_numbers = true)]
    pub input: Vec<String>,
    /// Read the input from a file, or from stdin with -
    #[arg(long, value_name = "PATH", conflicts_with = "input")]
    pub input_file: Option<PathBuf>,
}

impl InputArgs {
    /// The input, `{}` if there is none.
    pub fn read(&self) -> Result<Value> {
        Ok(self.read_if_given()?.unwrap_or_else(|| json!({})))
    }

    pub fn read_if_given(&self) -> Result<Option<Value>> {
        let Some(path) = &self.input_file else {
            return (!self.input.is_empty()).then(|| parse(&self.input.join(" "))).transpose();
        };
        if path.as_os_str() != "-" {
            let text = read_text(path).map_err(|error| usage!("{error:#}"))?;
            let origin = path.display().to_string();
            if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
                let malformed =
                    |error| usage!("{}", fault(&origin, "this is not valid JSON", &error));
                return serde_json::from_str(&text).map(Some).map_err(malformed);
            }
            return parse_from(&text, &origin).map(Some);
        }
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
        parse_from(&decode_text(&bytes, "stdin")?, "stdin").map(Some)
    }
}

/// Nothing is `{}`, JSON is itself, and other text is `{"text": ...}`. Broken JSON is an error,
/// since running with it as text would spend money on the wrong input.
pub fn parse(text: &str) -> Result<Value> {
    parse_from(text, "input")
}

fn parse_from(text: &str, origin: &str) -> Result<Value> {
    let text = text.replace("\r\n", "\n");
    let trimmed = text.trim();
    match serde_json::from_str(&text) {
        Ok(value) => Ok(value),
        Err(_) if trimmed.is_empty() => Ok(json!({})),
        Err(error) if starts_like_json(trimmed) => Err(usage!(
            "{}\nFix it, or pass text as {{\"text\": \"...\"}}.",
            fault(origin, "this starts like JSON but is not valid", &error)
        )),
        Err(_) => Ok(json!({ "text": trimmed })),
    }
}

/// `origin:line:column: verdict: cause`.
fn fault(origin: &str, verdict: &str, error: &serde_json::Error) -> String {
    let (line, column, cause) = (error.line(), error.column(), error.to_string());
    let cause = cause.trim_end_matches(&format!(" at line {line} column {column}"));
    format!("{origin}:{line}:{column}: {verdict}: {cause}")
}

fn starts_like_json(text: &str) -> bool {
    let first_word = text.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    text.starts_with(['{', '[', '"'])
        || text.strip_prefix('-').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
        || matches!(first_word, "true" | "false" | "null")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn input_is_json_or_text() {
        assert_eq!(parse(" \n").unwrap(), json!({}));
        assert_eq!(parse("[1]").unwrap(), json!([1]));
        assert_eq!(parse("nullable types\r\nwhy").unwrap(), json!({"text": "nullable types\nwhy"}));
        assert_eq!(parse("- a list").unwrap(), json!({"text": "- a list"}));
    }

    #[test]
    fn broken_json_is_never_text() {
        for text in ["{topic: 1}", "[1,", "\"a", "3 things", "-1x", "true story"] {
            assert!(parse(text).unwrap_err().to_string().starts_with("input:1:"), "{text}");
        }
    }
}
