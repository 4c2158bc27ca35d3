//! A workflow's input, from what a person typed.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use moonflow_graphs::plan::Dialect;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{decode_text, read_text};
use crate::usage;

/// What a workflow was given. What the script sees of it depends on its dialect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Input {
    Absent,
    Json(Value),
    /// Anything typed but a JSON object, array or string.
    Text(String),
}

impl Input {
    pub fn args(self, dialect: Dialect) -> Value {
        match (self, dialect) {
            (Self::Json(value), _) => value,
            (Self::Absent, Dialect::Pi) => json!({}),
            (Self::Text(text), Dialect::Pi) => {
                serde_json::from_str(&text).unwrap_or_else(|_| json!({ "text": text }))
            }
            (Self::Absent, Dialect::ClaudeCode) => Value::Null,
            (Self::Text(text), Dialect::ClaudeCode) => text.into(),
        }
    }
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct InputArgs {
    /// JSON, or plain text, which arrives as {"text": ...} (as a string in a script from .claude/)
    #[arg(allow_negative_numbers = true)]
    pub input: Vec<String>,
    /// Read the input from a file, or from stdin with -
    #[arg(long, value_name = "PATH", conflicts_with = "input")]
    pub input_file: Option<PathBuf>,
}

impl InputArgs {
    pub fn read_if_given(&self) -> Result<Option<Input>> {
        let Some(path) = &self.input_file else {
            return (!self.input.is_empty()).then(|| parse(&self.input.join(" "))).transpose();
        };
        if path.as_os_str() != "-" {
            let text = read_text(path).map_err(|error| usage!("{error:#}"))?;
            let origin = path.display().to_string();
            if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
                let malformed =
                    |error| usage!("{}", fault(&origin, "this is not valid JSON", &error));
                return serde_json::from_str(&text)
                    .map(|it| Some(Input::Json(it)))
                    .map_err(malformed);
            }
            return parse_from(&text, &origin).map(Some);
        }
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
        parse_from(&decode_text(&bytes, "stdin")?, "stdin").map(Some)
    }
}

/// Broken JSON is an error, since running with it as text would spend money on the wrong input.
pub fn parse(text: &str) -> Result<Input> {
    parse_from(text, "input")
}

fn parse_from(text: &str, origin: &str) -> Result<Input> {
    let text = text.replace("\r\n", "\n");
    let trimmed = text.trim();
    match serde_json::from_str(&text) {
        Ok(value @ (Value::Object(_) | Value::Array(_) | Value::String(_))) => {
            Ok(Input::Json(value))
        }
        Err(_) if trimmed.is_empty() => Ok(Input::Absent),
        Err(error) if is_meant_as_json(trimmed) => Err(usage!(
            "{}\nFix it. To give it as text, write it as a JSON string: \"...\" for a script from \
             .claude/, and {{\"text\": \"...\"}} for any other.",
            fault(origin, "this starts like JSON but is not valid", &error)
        )),
        _ => Ok(Input::Text(trimmed.into())),
    }
}

/// `origin:line:column: verdict: cause`.
fn fault(origin: &str, verdict: &str, error: &serde_json::Error) -> String {
    let (line, column, cause) = (error.line(), error.column(), error.to_string());
    let cause = cause.trim_end_matches(&format!(" at line {line} column {column}"));
    format!("{origin}:{line}:{column}: {verdict}: {cause}")
}

/// Prose starts with a bracket too, as `[WIP] fix it` and `{a,b}.rs is slow` do. There the bracket
/// closes around plain words, and more follows.
fn is_meant_as_json(text: &str) -> bool {
    let closer = match text.chars().next() {
        Some('{') => '}',
        Some('[') => ']',
        _ => return false,
    };
    let Some((inside, after)) = text.split_once(closer) else { return true };
    let has_field = inside.contains('{') && inside.contains(':');
    let is_quoted = inside.trim_start_matches(['[', '{', ' ', '\n', '\t']).starts_with(['"', '\'']);
    has_field || is_quoted || after.is_empty() || after.starts_with(',')
}
