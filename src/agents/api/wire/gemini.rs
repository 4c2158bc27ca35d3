//! Google's Gemini.

use serde_json::{Value, json};

use super::extras::thinking_budget;
use super::{Exchange, HttpRequest, Part, Question, failure_in, is_blank, judge, usage_of};
use crate::agents::api::history::{ToolCall, ToolResult, Turn};
use crate::agents::program::{count, list, text};
use crate::agents::{AgentError, Cause};
use crate::model::Usage;

#[derive(Default)]
pub struct Gemini {
    turn: Turn,
    stop: String,
    usage: Value,
}

impl Exchange for Gemini {
    fn request(&self, question: &Question<'_>) -> HttpRequest {
        let Question { target, extras, tools, system, .. } = question;
        let mut body = json!({ "systemInstruction": { "parts": [{ "text": system }] } });
        body["contents"] = question.parts().into_iter().map(content).collect();
        if !tools.is_empty() {
            let functions = tools.iter().map(|tool| {
                json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters })
            });
            body["tools"] = json!([{ "functionDeclarations": functions.collect::<Value>() }]);
        }
        let model = target.id.trim_start_matches("models/");
        if let Some(effort) = &extras.effort {
            body["generationConfig"] = json!({ "thinkingConfig": thinking(model, effort) });
        }
        let path = format!("models/{model}:streamGenerateContent?alt=sse");
        HttpRequest { path, headers: question.key_header("x-goog-api-key", ""), body }
    }

    fn event<'e>(&mut self, event: &'e Value) -> Result<&'e str, AgentError> {
        if event["usageMetadata"].is_object() {
            self.usage = event["usageMetadata"].clone();
        }
        if !event["error"].is_null() {
            return Err(failure_in(event));
        }
        if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            return Err(AgentError::new(
                Cause::Refused,
                format!("the prompt was blocked as {reason}"),
            ));
        }
        let candidate = &event["candidates"][0];
        self.stop = candidate["finishReason"].as_str().unwrap_or(&self.stop).into();
        let mut latest = "";
        for part in list(&candidate["content"]["parts"]) {
            if part["thought"] != true {
                latest = text(&part["text"]);
                self.turn.text += latest;
            }
            if let Some(call) = part.get("functionCall") {
                let arguments = call.get("args").map(Value::to_string).unwrap_or_default();
                self.turn.calls.push(ToolCall::parse(
                    text(&call["id"]),
                    text(&call["name"]),
                    &arguments,
                ));
            }
            // A signature may come on a part with no text.
            if part["text"] != "" || part.get("thoughtSignature").is_some() {
                self.turn.native.push(part.clone());
            }
        }
        Ok(latest)
    }

    fn usage(&self) -> Usage {
        let tokens = |field: &str| count(&self.usage[field]);
        let output = tokens("candidatesTokenCount").saturating_add(tokens("thoughtsTokenCount"));
        usage_of(tokens("promptTokenCount"), tokens("cachedContentTokenCount"), 0, output)
    }

    fn finish(&mut self) -> (Turn, Option<AgentError>) {
        let mut turn = std::mem::take(&mut self.turn);
        if turn.calls.is_empty() && is_blank(&turn.text) {
            turn.native.clear();
        }
        let failure = judge(&self.stop, &turn);
        (turn, failure)
    }
}

fn thinking(model: &str, effort: &str) -> Value {
    if model.starts_with("gemini-2") {
        return json!({ "thinkingBudget": thinking_budget(effort) });
    }
    // Later models always think, and of the current ones only the smallest go below `LOW`.
    let level = match effort {
        "off" | "minimal" if model.contains("flash-lite") => "MINIMAL",
        "off" | "minimal" | "low" => "LOW",
        "medium" => "MEDIUM",
        _ => "HIGH",
    };
    json!({ "thinkingLevel": level })
}

fn content(part: Part<'_>) -> Value {
    let (role, parts) = match part {
        Part::User(text) => ("user", json!([{ "text": text }])),
        Part::Plain(text) => ("model", json!([{ "text": text }])),
        Part::Native(parts) => ("model", parts.into()),
        Part::Results(results) => ("user", results.into_iter().map(function_response).collect()),
    };
    json!({ "role": role, "parts": parts })
}

fn function_response(ToolResult { call, output, failed }: &ToolResult) -> Value {
    let field = if *failed { "error" } else { "output" };
    let mut response = json!({ "name": call.name, "response": { field: output } });
    if !call.id.is_empty() {
        response["id"] = call.id.as_str().into();
    }
    json!({ "functionResponse": response })
}
