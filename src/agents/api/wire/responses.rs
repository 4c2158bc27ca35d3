//! OpenAI's responses. Nothing is stored with the provider: each request holds the conversation.

use serde_json::{Value, json};

use super::{
    Exchange, HttpRequest, Part, Question, failure_in, is_blank, judge, refusal, usage_of,
};
use crate::agents::AgentError;
use crate::agents::api::history::{ToolCall, Turn};
use crate::agents::program::{count, list, text};
use crate::model::Usage;

#[derive(Default)]
pub struct Responses {
    items: Vec<Value>,
    stop: String,
    usage: Value,
}

impl Exchange for Responses {
    fn request(&self, question: &Question<'_>) -> HttpRequest {
        let Question { target, extras, tools, system, .. } = question;
        let mut input = Vec::new();
        for part in question.parts() {
            match part {
                Part::User(text) => input.push(json!({ "role": "user", "content": text })),
                Part::Plain(text) => input.push(json!({ "role": "assistant", "content": text })),
                Part::Native(items) => input.extend_from_slice(items),
                Part::Results(results) => input.extend(results.iter().map(|result| {
                    json!({ "type": "function_call_output", "call_id": result.call.id, "output": result.output })
                })),
            }
        }
        let mut body =
            json!({ "model": target.id, "stream": true, "store": false, "instructions": system });
        body["input"] = input.into();
        if !tools.is_empty() {
            // A strict tool has no optional arguments, so models fill them with zeros.
            let functions = tools.iter().map(|tool| {
                json!({
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.parameters,
                    "strict": false,
                })
            });
            body["tools"] = functions.collect();
        }
        if let Some(effort) = extras.openai_effort() {
            body["reasoning"] = json!({ "effort": effort });
        }
        if extras.asks_for_encrypted_reasoning {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        HttpRequest {
            path: "responses".into(),
            headers: question.key_header("authorization", "Bearer "),
            body,
        }
    }

    fn event<'e>(&mut self, event: &'e Value) -> Result<&'e str, AgentError> {
        let response = &event["response"];
        if response["usage"].is_object() {
            self.usage = response["usage"].clone();
        }
        match text(&event["type"]) {
            "response.output_text.delta" => return Ok(text(&event["delta"])),
            "response.output_item.done" => self.items.push(event["item"].clone()),
            "response.completed" | "response.incomplete" => {
                if list(&response["output"]).len() >= self.items.len() {
                    self.items = list(&response["output"]).into();
                }
                let reason = response["incomplete_details"]["reason"].as_str();
                let kind = text(&event["type"]).trim_start_matches("response.");
                let is_incomplete = response["status"] == "incomplete";
                self.stop =
                    reason.unwrap_or(if is_incomplete { "incomplete" } else { kind }).into();
            }
            "response.failed" if response["error"].is_null() => self.stop = "error".into(),
            "response.failed" => return Err(failure_in(&response["error"])),
            kind if kind == "error" || event["error"].is_object() => return Err(failure_in(event)),
            _ => {}
        }
        Ok("")
    }

    fn usage(&self) -> Usage {
        let details = &self.usage["input_tokens_details"];
        usage_of(
            count(&self.usage["input_tokens"]),
            count(&details["cached_tokens"]),
            count(&details["cache_write_tokens"]),
            count(&self.usage["output_tokens"]),
        )
    }

    fn finish(&mut self) -> (Turn, Option<AgentError>) {
        let mut items = std::mem::take(&mut self.items);
        let mut calls = Vec::new();
        for item in items.iter_mut().filter(|item| item["type"] == "function_call") {
            let call = ToolCall::parse(
                text(&item["call_id"]),
                text(&item["name"]),
                text(&item["arguments"]),
            );
            if !call.arguments.is_object() {
                item["arguments"] = call.arguments_to_replay().to_string().into();
            }
            calls.push(call);
        }
        let has_final = items.iter().any(|item| item["phase"] == "final_answer");
        let is_wanted = |item: &&Value| match text(&item["phase"]) {
            "final_answer" => true,
            // Before a tool call it is shown as progress, and cannot be taken for the answer.
            "commentary" => !calls.is_empty(),
            _ => !has_final,
        };
        let messages = items.iter().filter(|item| item["type"] == "message");
        let refused: String = messages.clone().map(|item| joined(item, "refusal")).collect();
        let said: Vec<_> = messages.filter(is_wanted).map(|item| joined(item, "text")).collect();
        let text = said.join("\n\n");
        // Reasoning that leads to nothing is refused when it is sent back.
        let native =
            if calls.is_empty() && is_blank(&text) { Vec::new() } else { to_replay(items) };
        let turn = Turn { text, calls, native, ..Turn::default() };
        let failure = refusal(&refused).or_else(|| judge(&self.stop, &turn));
        (turn, failure)
    }
}

fn joined(message: &Value, field: &str) -> String {
    list(&message["content"]).iter().map(|part| text(&part[field])).collect()
}

/// Reasoning that came without its content would be looked up by id, and not found. It is left
/// out, and so are the ids that tie other items to it.
fn to_replay(items: Vec<Value>) -> Vec<Value> {
    let is_hollow =
        |item: &Value| item["type"] == "reasoning" && item["encrypted_content"].is_null();
    if !items.iter().any(is_hollow) {
        return items;
    }
    let untied = items.iter().filter_map(|item| match text(&item["type"]) {
        "message" => {
            let mut message = json!({ "role": "assistant", "content": joined(item, "text") });
            if item["phase"].is_string() {
                message["phase"] = item["phase"].clone();
            }
            Some(message)
        }
        "function_call" => Some(json!({
            "type": "function_call",
            "call_id": item["call_id"],
            "name": item["name"],
            "arguments": item["arguments"],
        })),
        _ => None,
    });
    untied.collect()
}
