//! OpenAI's chat completions, which most other servers imitate.

use serde_json::{Value, json};

use super::{Exchange, HttpRequest, Part, Question, append, failure_in, judge, refusal, usage_of};
use crate::agents::AgentError;
use crate::agents::answer::without_reasoning;
use crate::agents::api::history::{ToolCall, Turn};
use crate::agents::program::{count, list, text};
use crate::model::Usage;

#[derive(Default)]
pub struct Chat {
    text: String,
    refusal: String,
    reasoning: String,
    /// OpenRouter's form of reasoning, which it wants back.
    details: Vec<Value>,
    calls: Vec<StreamedCall>,
    stop: String,
    usage: Value,
}

#[derive(Default)]
struct StreamedCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    /// Holds Gemini's signature.
    extra_content: Option<Value>,
}

impl Exchange for Chat {
    fn request(&self, question: &Question<'_>) -> HttpRequest {
        let Question { target, extras, tools, .. } = question;
        let mut messages = messages(question);
        let is_openrouter = target.endpoint.is("openrouter");
        if is_openrouter && target.id.contains("anthropic/") {
            let last = if tools.is_empty() { 0 } else { messages.len() - 1 };
            mark_for_cache(&mut messages[0]);
            mark_for_cache(&mut messages[last]);
        }
        let mut body = json!({ "model": target.id, "stream": true });
        body["messages"] = messages.into();
        if extras.asks_for_usage {
            body["stream_options"] = json!({ "include_usage": true });
        }
        if !tools.is_empty() {
            let functions = tools.iter().map(|tool| json!({
                "type": "function",
                "function": { "name": tool.name, "description": tool.description, "parameters": tool.parameters },
            }));
            body["tools"] = functions.collect();
        }
        match extras.openai_effort() {
            Some(effort) if is_openrouter => body["reasoning"] = json!({ "effort": effort }),
            Some(effort) => body["reasoning_effort"] = effort.into(),
            None => {}
        }
        let headers = question.key_header("authorization", "Bearer ");
        HttpRequest { path: "chat/completions".into(), headers, body }
    }

    fn event<'e>(&mut self, event: &'e Value) -> Result<&'e str, AgentError> {
        let choice = &event["choices"][0];
        let usages = [&event["usage"], &choice["usage"], &event["x_groq"]["usage"]];
        if let Some(usage) = usages.into_iter().find(|usage| usage.is_object()) {
            self.usage = usage.clone();
        }
        if let Some(error) =
            [&event["error"], &choice["error"]].into_iter().find(|it| !it.is_null())
        {
            return Err(failure_in(error));
        }
        if !text(&choice["finish_reason"]).is_empty() {
            self.stop = text(&choice["finish_reason"]).into();
        }
        let delta = &choice["delta"];
        self.refusal += text(&delta["refusal"]);
        self.reasoning += text(&delta["reasoning_content"]);
        list(&delta["reasoning_details"]).iter().for_each(|piece| self.add_detail(piece));
        list(&delta["tool_calls"]).iter().for_each(|piece| self.add_to_call(piece));
        // Mistral sends a list of parts when it reasons.
        self.text.extend(list(&delta["content"]).iter().map(|part| text(&part["text"])));
        self.text += text(&delta["content"]);
        Ok(text(&delta["content"]))
    }

    fn usage(&self) -> Usage {
        let (usage, details) = (&self.usage, &self.usage["prompt_tokens_details"]);
        let cached =
            [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
        let tokens = usage_of(
            count(&usage["prompt_tokens"]),
            cached.into_iter().find_map(Value::as_u64).unwrap_or(0),
            count(&details["cache_write_tokens"]),
            count(&usage["completion_tokens"]),
        );
        // OpenRouter says what it charged. With the user's own key, that is only its fee.
        let cost = if usage["is_byok"] == true { None } else { usage["cost"].as_f64() };
        Usage { cost, ..tokens }
    }

    fn finish(&mut self) -> (Turn, Option<AgentError>) {
        let mut turn = Turn { text: without_reasoning(&self.text), ..Turn::default() };
        let mut replayed = Vec::new();
        for streamed in &self.calls {
            // Nine letters and digits, since Mistral takes no other id.
            let made_up = || std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
            let id = if streamed.id.is_empty() { made_up() } else { streamed.id.clone() };
            let call = ToolCall::parse(&id, &streamed.name, &streamed.arguments);
            let function =
                json!({ "name": call.name, "arguments": call.arguments_to_replay().to_string() });
            let mut item = json!({ "id": id, "type": "function", "function": function });
            if let Some(extra) = &streamed.extra_content {
                item["extra_content"] = extra.clone();
            }
            replayed.push(item);
            turn.calls.push(call);
        }
        if !replayed.is_empty() {
            let content = (!self.text.is_empty()).then_some(&self.text);
            let mut message =
                json!({ "role": "assistant", "content": content, "tool_calls": replayed });
            message["reasoning_content"] = self.reasoning.as_str().into();
            if !self.details.is_empty() {
                message["reasoning_details"] = std::mem::take(&mut self.details).into();
            }
            turn.native.push(message);
        }
        let failure = refusal(&self.refusal).or_else(|| judge(&self.stop, &turn));
        (turn, failure)
    }
}

impl Chat {
    /// Some servers give no index, and some the same one to every call.
    fn add_to_call(&mut self, piece: &Value) {
        let (index, id, function) =
            (piece["index"].as_u64(), text(&piece["id"]), &piece["function"]);
        let name = text(&function["name"]);
        let known = self.calls.iter().rposition(|call| match (id, index) {
            ("", None) => name.is_empty(),
            ("", _) => call.index == index,
            _ => call.id == id && (index.is_none() || call.index == index),
        });
        let position = known.unwrap_or_else(|| {
            self.calls.push(StreamedCall { index, id: id.into(), ..StreamedCall::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[position];
        if !name.is_empty() {
            call.name = name.into();
        }
        match &function["arguments"] {
            whole @ Value::Object(_) => call.arguments = whole.to_string(),
            piece => call.arguments += text(piece),
        }
        if let Some(extra) = piece.get("extra_content") {
            call.extra_content = Some(extra.clone());
        }
    }

    /// The pieces of one block go back as one, for its signature to hold.
    fn add_detail(&mut self, piece: &Value) {
        let field = match text(&piece["type"]) {
            "reasoning.text" => "text",
            "reasoning.summary" => "summary",
            _ => return self.details.push(piece.clone()),
        };
        match self.details.last_mut() {
            Some(last) if last["type"] == piece["type"] && last["index"] == piece["index"] => {
                append(&mut last[field], text(&piece[field]));
                if !text(&piece["signature"]).is_empty() {
                    last["signature"] = piece["signature"].clone();
                }
            }
            _ => self.details.push(piece.clone()),
        }
    }
}

fn messages(question: &Question<'_>) -> Vec<Value> {
    let mut messages = vec![json!({ "role": "system", "content": question.system })];
    for part in question.parts() {
        match part {
            Part::User(text) => messages.push(json!({ "role": "user", "content": text })),
            Part::Plain(text) => messages.push(json!({ "role": "assistant", "content": text })),
            Part::Native(native) => messages.extend_from_slice(native),
            Part::Results(results) => messages.extend(results.iter().map(|result| {
                json!({ "role": "tool", "tool_call_id": result.call.id, "content": result.output })
            })),
        }
    }
    if !question.extras.returns_reasoning_content {
        for message in messages.iter_mut().filter_map(Value::as_object_mut) {
            message.shift_remove("reasoning_content");
        }
    }
    messages
}

fn mark_for_cache(message: &mut Value) {
    if let Some(text) = message["content"].as_str() {
        message["content"] =
            json!([{ "type": "text", "text": text, "cache_control": { "type": "ephemeral" } }]);
    }
}
