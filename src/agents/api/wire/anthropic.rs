//! Anthropic's messages.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::extras::thinking_budget;
use super::{Exchange, HttpRequest, Part, Question, append, failure_in, is_blank, judge, refusal};
use crate::agents::AgentError;
use crate::agents::api::history::{ToolCall, Turn};
use crate::agents::program::{count, text};
use crate::model::Usage;

/// The Claude models that take a budget for thinking, and no effort.
const BUDGETED: [&str; 6] = ["claude-3", "-4-0", "-4-1", "-4-2025", "-4-5", "-4.5"];

#[derive(Default)]
pub struct Anthropic {
    blocks: BTreeMap<u64, Block>,
    stop: String,
    explanation: String,
    usage: Usage,
}

struct Block {
    fields: Map<String, Value>,
    arguments: String,
}

impl Exchange for Anthropic {
    fn request(&self, question: &Question<'_>) -> HttpRequest {
        let Question { target, extras, tools, system, .. } = question;
        let mut messages: Vec<_> = question.parts().into_iter().map(message).collect();
        if let Some(blocks) = messages.first_mut().and_then(|it| it["content"].as_array_mut()) {
            mark_shared_prefix(blocks, question.shared_prefix);
        }
        // Anthropic caches only up to a mark. The first answer of an agent without tools is
        // seldom followed by another, so its prompt is not worth the price of writing.
        let cache = json!({ "type": "ephemeral" });
        let goes_on = !tools.is_empty() || messages.len() > 1;
        let latest = messages.last_mut().and_then(|it| it["content"].as_array_mut()?.last_mut());
        if let (Some(block), true) = (latest, goes_on) {
            block["cache_control"] = cache.clone();
        }
        let mut body = json!({
            "model": target.id,
            "stream": true,
            "max_tokens": extras.most_output,
            "system": [{ "type": "text", "text": system, "cache_control": cache }],
        });
        body["messages"] = messages.into();
        if !tools.is_empty() {
            let described = tools.iter().map(|tool| {
                json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters })
            });
            body["tools"] = described.collect();
        }
        let is_adaptive =
            target.id.contains("claude") && !BUDGETED.iter().any(|it| target.id.contains(it));
        match extras.effort.as_deref() {
            None => {}
            Some("off") => body["thinking"] = json!({ "type": "disabled" }),
            Some(effort) if is_adaptive => {
                body["thinking"] = json!({ "type": "adaptive" });
                body["output_config"] =
                    json!({ "effort": if effort == "minimal" { "low" } else { effort } });
            }
            Some(effort) => {
                let budget = thinking_budget(effort).min(extras.most_output / 2);
                body["thinking"] = json!({ "type": "enabled", "budget_tokens": budget });
            }
        }
        let mut headers = question.key_header("x-api-key", "");
        headers.push(("anthropic-version", "2023-06-01".into()));
        HttpRequest { path: "messages".into(), headers, body }
    }

    fn event<'e>(&mut self, event: &'e Value) -> Result<&'e str, AgentError> {
        let (index, delta) = (count(&event["index"]), &event["delta"]);
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => {
                let fields = event["content_block"].as_object().cloned().unwrap_or_default();
                self.blocks.insert(index, Block { fields, arguments: String::new() });
            }
            "content_block_delta" => {
                let Some(block) = self.blocks.get_mut(&index) else { return Ok("") };
                block.arguments += text(&delta["partial_json"]);
                for field in ["text", "thinking", "signature"] {
                    if let Some(piece) = delta[field].as_str() {
                        append(block.fields.entry(field).or_insert(Value::Null), piece);
                    }
                }
                return Ok(text(&delta["text"]));
            }
            "message_delta" => {
                self.count(&event["usage"]);
                self.stop = delta["stop_reason"].as_str().unwrap_or(&self.stop).into();
                self.explanation += text(&delta["stop_details"]["explanation"]);
            }
            kind if kind == "error" || event["error"].is_object() => return Err(failure_in(event)),
            _ => {}
        }
        Ok("")
    }

    fn usage(&self) -> Usage {
        self.usage
    }

    fn finish(&mut self) -> (Turn, Option<AgentError>) {
        let mut turn = Turn::default();
        for Block { fields, arguments } in std::mem::take(&mut self.blocks).into_values() {
            let mut block = Value::Object(fields);
            if block["type"] == "tool_use" {
                let given =
                    if arguments.is_empty() { block["input"].to_string() } else { arguments };
                let call = ToolCall::parse(text(&block["id"]), text(&block["name"]), &given);
                block["input"] = call.arguments_to_replay();
                turn.calls.push(call);
            }
            turn.text += text(&block["text"]);
            if block["type"] != "text" || !is_blank(text(&block["text"])) {
                turn.native.push(block);
            }
        }
        if turn.calls.is_empty() && is_blank(&turn.text) {
            turn.native.clear();
        }
        let failure = refusal(&self.explanation).or_else(|| judge(&self.stop, &turn));
        (turn, failure)
    }
}

impl Anthropic {
    /// Each report is of the totals so far, and may leave some out.
    fn count(&mut self, reported: &Value) {
        let usage = &mut self.usage;
        for (total, field) in [
            (&mut usage.input, "input_tokens"),
            (&mut usage.output, "output_tokens"),
            (&mut usage.cache_read, "cache_read_input_tokens"),
            (&mut usage.cache_write, "cache_creation_input_tokens"),
        ] {
            *total = count(&reported[field]).max(*total);
        }
    }
}

/// Makes the prefix a block of its own, since a cache ends only where a block does.
fn mark_shared_prefix(blocks: &mut Vec<Value>, prefix: &str) {
    if prefix.trim().is_empty() {
        return;
    }
    let Some(first) = blocks.first_mut() else { return };
    let Some(rest) = text(&first["text"]).strip_prefix(prefix).map(String::from) else { return };
    first["cache_control"] = json!({ "type": "ephemeral" });
    if !rest.trim().is_empty() {
        first["text"] = prefix.into();
        blocks.insert(1, json!({ "type": "text", "text": rest }));
    }
}

fn message(part: Part<'_>) -> Value {
    let (role, content) = match part {
        Part::User(text) => ("user", json!([{ "type": "text", "text": text }])),
        Part::Plain(text) => ("assistant", json!([{ "type": "text", "text": text }])),
        Part::Native(blocks) => ("assistant", blocks.into()),
        Part::Results(results) => {
            let blocks = results.iter().map(|result| {
                json!({
                    "type": "tool_result",
                    "tool_use_id": result.call.id,
                    "content": result.output,
                    "is_error": result.failed,
                })
            });
            ("user", blocks.collect())
        }
    };
    json!({ "role": role, "content": content })
}
