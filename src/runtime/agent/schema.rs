//! Structured output: asking for it, finding it in an answer, and saying what is wrong with it.

mod candidates;

use std::sync::Arc;

use anyhow::{Result, anyhow};
use moonflow_schema::{ValidationError, Validator};
use serde_json::Value;

use self::candidates::{Candidate, candidates};

const MOST_ERRORS: usize = 8;
const NO_VALUE: &str = "(root): the answer holds no complete JSON value";
const UNCLEAR: &str = "(root): it is not clear which JSON value, if any, is the answer";

impl TryFrom<Value> for Schema {
    type Error = anyhow::Error;

    fn try_from(json: Value) -> Result<Self> {
        Self::compile(json)
    }
}

#[derive(serde::Deserialize)]
#[serde(try_from = "Value")]
pub struct Schema {
    json: Arc<Value>,
    validator: Validator,
}

impl serde::Serialize for Schema {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

impl Schema {
    pub fn compile(json: Value) -> Result<Self> {
        let validator = moonflow_schema::validator(&json).map_err(|error| {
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

    /// The JSON value that `answer` gives, or why it must be asked for again.
    pub fn extract(&self, answer: &str) -> Result<Value, String> {
        let answer = answer.trim();
        if let Ok(value) = serde_json::from_str(answer) {
            return if self.accepts(&value) { Ok(value) } else { Err(self.errors(&value)) };
        }
        let found = candidates(answer);
        let fits = |it: &&Candidate| it.value.as_ref().is_some_and(|value| self.accepts(value));
        let fitting: Vec<_> = found.iter().filter(fits).collect();
        let Some((last, earlier)) = fitting.split_last() else {
            let whole = found.iter().filter(|it| it.value.is_some());
            let longest = whole.max_by_key(|it| it.text().len()).and_then(|it| it.value.as_ref());
            return Err(longest.map_or(NO_VALUE.into(), |value| self.errors(value)));
        };
        // What fits may be a draft of a later value that does not.
        if let Some(later) = found.iter().rfind(|it| it.may_replace(last)) {
            return Err(later.value.as_ref().map_or(NO_VALUE.into(), |value| self.errors(value)));
        }
        match &last.value {
            Some(value) if last.is_the_answer(earlier) => Ok(value.clone()),
            _ => Err(UNCLEAR.into()),
        }
    }

    fn errors(&self, value: &Value) -> String {
        let errors = self.validator.iter_errors(value).take(MOST_ERRORS);
        // Masked, because the message would otherwise quote a value of any size.
        let lines = errors.map(|error| format!("{}: {}", location(&error), error.masked()));
        lines.collect::<Vec<_>>().join("\n")
    }
}

fn location(error: &ValidationError) -> String {
    let path = error.instance_path().to_string();
    if path.is_empty() { "(root)".into() } else { path }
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
    fn of_several_values_only_a_plainly_final_one_is_taken() {
        for answer in [
            r#"Draft: {"n": 2}. Final answer: {"n": 1}"#,
            "I first thought {\"n\": 2}, but no.\n\n```json\n{\"n\": 1}\n```",
            r#"It is {"n": 1}, yes, {"n": 1}, as [3] says."#,
        ] {
            assert_eq!(counted().extract(answer), Ok(json!({"n": 1})), "{answer}");
        }
        for answer in [
            r#"Either {"n": 1} or {"n": 2}"#,
            "{\"n\": 1}\n{\"n\": 2}",
            "Answer: {\"n\": 1}\nWith one more the answer would be:\n{\"n\": 2}",
            "```json\n{\"n\": 1}\n```\nThe old result: {\"n\": 2}",
            r#"I cannot tell. A reply looks like {"n": 0}"#,
            r#"Draft: {"n": 1}. Final: {"n": "2"}"#,
            r#"Draft: {"n": 1}. Final: {"n": 2"#,
        ] {
            assert!(counted().extract(answer).is_err(), "{answer}");
        }
    }

    #[test]
    fn a_value_that_is_only_mentioned_is_not_the_answer() {
        let anything = Schema::compile(json!({})).unwrap();
        for answer in [
            r#"I doubt that {"safe": true} is right."#,
            r#"Without the code I cannot say {"safe": true}."#,
            "The folder is missing.\n- [ ] restore src/",
            "Let me see. <think>\n{\"safe\": true}\n</think> It is not safe.",
        ] {
            assert!(anything.extract(answer).is_err(), "{answer}");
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
