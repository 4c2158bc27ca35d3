//! Structured output: asking for it, finding it in an answer, and saying what is wrong with it.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde_json::Value;

const MOST_ERRORS: usize = 8;
/// How many times over an answer may be read in search of JSON, which keeps the search linear.
const MOST_PASSES: usize = 32;

pub struct Schema {
    json: Arc<Value>,
    validator: jsonschema::Validator,
}

impl Schema {
    pub fn compile(json: Value) -> Result<Self> {
        let validator = moonflow_compiler::schema_validator(&json).map_err(|error| {
            anyhow!("the schema is not valid JSON Schema: {}: {error}", location(&error))
        })?;
        Ok(Self { json: json.into(), validator })
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    pub fn shared_json(&self) -> Arc<Value> {
        Arc::clone(&self.json)
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.validator.is_valid(value)
    }

    pub fn instruction(&self) -> String {
        format!(
            "A program will parse your final message. Make that message one JSON value and \
             nothing else: no prose around it and no code fence. It must satisfy this JSON \
             Schema:\n{:#}",
            self.json
        )
    }

    /// The first JSON value in `answer` that fits, or the errors of the longest that does not.
    pub fn extract(&self, answer: &str) -> Result<Value, String> {
        let mut longest: Option<(usize, Value)> = None;
        for (length, value) in candidates(answer.trim()) {
            if self.accepts(&value) {
                return Ok(value);
            }
            if longest.as_ref().is_none_or(|(most, _)| length > *most) {
                longest = Some((length, value));
            }
        }
        Err(match longest {
            Some((_, value)) => self.errors(&value),
            None => "(root): the answer holds no complete JSON value".into(),
        })
    }

    fn errors(&self, value: &Value) -> String {
        let errors = self.validator.iter_errors(value).take(MOST_ERRORS);
        // Masked, because the message would otherwise quote a value of any size.
        let lines = errors.map(|error| format!("{}: {}", location(&error), error.masked()));
        lines.collect::<Vec<_>>().join("\n")
    }
}

fn location(error: &jsonschema::ValidationError) -> String {
    let path = error.instance_path().to_string();
    if path.is_empty() { "(root)".into() } else { path }
}

pub fn retry_prompt(prompt: &str, answer: &str, errors: &str) -> String {
    format!(
        "{prompt}\n\n---\nYou have already worked on this task, and your answer was:\n\
         <earlier-answer>\n{answer}\n</earlier-answer>\n\n\
         It does not satisfy the JSON Schema:\n{errors}\n\n\
         Do not repeat the work or any change that you made. Keep what the answer says, correct \
         these errors, and reply with the corrected JSON value alone."
    )
}

/// JSON values with the lengths of their text: the whole answer, its code blocks, then the objects
/// and arrays in its prose.
fn candidates(answer: &str) -> impl Iterator<Item = (usize, Value)> {
    let blocks = answer.split("```").skip(1).step_by(2).map(|block| {
        let is_tagged = block.get(..4).is_some_and(|tag| tag.eq_ignore_ascii_case("json"));
        if is_tagged { &block[4..] } else { block }
    });
    let parse = |text: &str| Some((text.len(), serde_json::from_str(text).ok()?));
    std::iter::once(answer).chain(blocks).filter_map(parse).chain(embedded(answer))
}

/// Only outermost values count. A piece of a larger answer, such as an empty list in one of its
/// fields, might fit the schema and yet say something else.
fn embedded(mut rest: &str) -> impl Iterator<Item = (usize, Value)> {
    let mut allowance = rest.len().saturating_mul(MOST_PASSES);
    std::iter::from_fn(move || {
        loop {
            rest = &rest[rest.find(['{', '['])?..];
            let span = balanced(rest);
            allowance = allowance.checked_sub(span.unwrap_or(rest).len())?;
            let value = span.and_then(|text| serde_json::from_str(text).ok());
            let length = span.map_or(rest.len(), str::len);
            let is_meant_as_json = value.is_some() || starts_like_json(rest);
            rest = &rest[if is_meant_as_json { length } else { 1 }..];
            if let Some(value) = value {
                return Some((length, value));
            }
        }
    })
}

fn starts_like_json(text: &str) -> bool {
    let inside = text.trim_start_matches(|c: char| c == '[' || c.is_whitespace());
    inside.strip_prefix('{').is_some_and(|members| members.trim_start().starts_with('"'))
}

/// The start of `text`, up to the bracket that closes its first.
fn balanced(text: &str) -> Option<&str> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string && depth == 1 => return Some(&text[..=index]),
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn counted() -> Schema {
        let schema =
            json!({"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}});
        Schema::compile(schema).unwrap()
    }

    #[test]
    fn every_candidate_is_tried() {
        for answer in [
            r#" {"n": 1} "#,
            "See [1] and {\"n\": \"x\"}.\n```JSON\n{\"n\": 1}\n```",
            "```js\nlet a = [\n```\nThe 5\" result {really}: {\"n\": 1, \"s\": \"}\\\"```\"} done",
        ] {
            assert_eq!(counted().extract(answer).unwrap()["n"], 1, "{answer}");
        }
    }

    #[test]
    fn a_piece_of_a_wrong_or_broken_answer_is_not_the_answer() {
        let lists = Schema::compile(json!({"type": "array"})).unwrap();
        for answer in [r#"{"bugs": 3, "notes": []}"#, r#"[{"a": []}, {"a": ["#, r#"[{"a": []},]"#] {
            assert!(lists.extract(answer).is_err(), "{answer}");
        }
    }

    #[test]
    fn errors_are_placed_and_few_and_nothing_is_coerced() {
        let errors = counted().extract(r#"As [2] says: {"n": "1"}"#).unwrap_err();
        assert_eq!(errors, r#"/n: value is not of type "integer""#);
        let strings = Schema::compile(json!({"items": {"type": "string"}})).unwrap();
        assert_eq!(strings.extract("[1,2,3,4,5,6,7,8,9,10]").unwrap_err().lines().count(), 8);
    }

    #[test]
    fn any_type_may_be_at_the_top() {
        assert_eq!(
            Schema::compile(json!({"type": "number"})).unwrap().extract("4.5"),
            Ok(json!(4.5))
        );
    }

    #[test]
    fn known_formats_and_tuples_are_checked() {
        let items = json!([{"format": "email"}, {"format": "unheard-of"}, {"type": "number"}]);
        let tuple = Schema::compile(json!({"properties": {"t": {"items": items}}})).unwrap();
        assert!(tuple.accepts(&json!({"t": ["a@example.com", "x", 1]})));
        let errors = tuple.extract(r#"{"t": ["nobody", "x", "1"]}"#).unwrap_err();
        assert!(errors.contains("/t/0: ") && errors.contains("/t/2: "), "{errors}");
        let dated = Schema::compile(json!({"format": "date"})).unwrap();
        assert!(dated.accepts(&json!("2000-01-01")) && !dated.accepts(&json!("soon")));
    }

    #[test]
    fn unclosed_brackets_end_the_search() {
        assert!(counted().extract(&"{a".repeat(100_000)).is_err());
    }
}
