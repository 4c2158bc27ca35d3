//! What the real services refuse, though their types allow it.

use serde_json::Value;

use super::request::descendants;
use super::{Protocol, Request};

type Verdict = Result<(), String>;

pub fn check(request: &Request) -> Verdict {
    require(!request.messages().is_empty(), "there are no messages")?;
    require(request.body["tools"] != Value::Array(Vec::new()), "the list of tools is empty")?;
    match request.protocol {
        Protocol::Chat => chat(request),
        Protocol::Responses => responses(request),
        Protocol::Anthropic => anthropic(request),
        Protocol::Gemini => gemini(request),
        Protocol::Other => Ok(()),
    }
}

fn chat(request: &Request) -> Verdict {
    require(
        request.body.get("prompt_cache_retention").is_none(),
        "unknown field prompt_cache_retention",
    )?;
    let mut waiting = Vec::new();
    for message in request.messages() {
        if message["role"] == "tool" {
            answer(&mut waiting, &message["tool_call_id"])?;
            continue;
        }
        all_answered(&waiting)?;
        let calls = list(&message["tool_calls"]);
        require(!calls.is_empty() || !message["content"].is_null(), "a message has no content")?;
        let has_reasoning = message.get("reasoning_content").is_some();
        if request.model().contains("deepseek") {
            require(has_reasoning || calls.is_empty(), "reasoning_content must be passed back")?;
        } else {
            require(!has_reasoning, "property reasoning_content is unsupported")?;
        }
        for call in calls {
            is_json(&call["function"]["arguments"])?;
            waiting.push(&call["id"]);
        }
    }
    all_answered(&waiting)
}

fn responses(request: &Request) -> Verdict {
    let body = &request.body;
    require(body.get("prompt_cache_retention").is_none(), "unknown field prompt_cache_retention")?;
    require(body["reasoning"]["summary"].is_null(), "summaries need a verified organization")?;
    let cannot_reason = request.model().starts_with("gpt-4");
    require(
        !cannot_reason || list(&body["include"]).is_empty(),
        "this model has no hidden thoughts to include",
    )?;
    let mut waiting = Vec::new();
    for item in request.messages() {
        match item["type"].as_str() {
            Some("function_call") => {
                is_json(&item["arguments"])?;
                waiting.push(&item["call_id"]);
            }
            Some("function_call_output") => answer(&mut waiting, &item["call_id"])?,
            Some("reasoning") => {
                require(item["encrypted_content"].is_string(), "no stored item has that id")?
            }
            _ => {}
        }
    }
    all_answered(&waiting)
}

fn anthropic(request: &Request) -> Verdict {
    let (body, messages) = (&request.body, request.messages());
    require(request.headers.contains_key("anthropic-version"), "anthropic-version is required")?;
    let budget = body["thinking"]["budget_tokens"].as_u64();
    let most = body["max_tokens"].as_u64().ok_or("the limit on output is required")?;
    require(budget.is_none_or(|it| (1024..most).contains(&it)), "the budget is out of range")?;
    let marks = descendants(body).into_iter().filter(|it| it.get("cache_control").is_some());
    require(marks.count() <= 4, "more than 4 blocks have cache_control")?;
    require(messages.last().unwrap()["role"] != "assistant", "the user must speak last")?;
    let mut waiting = Vec::new();
    for message in messages {
        require(message["content"] != Value::Array(Vec::new()), "a message is empty")?;
        for block in list(&message["content"]) {
            match block["type"].as_str() {
                Some("text") => require(!is_blank(&block["text"]), "a text block is blank")?,
                Some("thinking") => {
                    require(!is_blank(&block["signature"]), "a block is not signed")?
                }
                Some("tool_use") => waiting.push(&block["id"]),
                Some("tool_result") => answer(&mut waiting, &block["tool_use_id"])?,
                _ => {}
            }
        }
        if message["role"] == "user" {
            all_answered(&waiting)?;
        }
    }
    Ok(())
}

fn gemini(request: &Request) -> Verdict {
    let is_old = request.model().starts_with("gemini-2");
    let unwanted = if is_old { "thinkingLevel" } else { "thinkingBudget" };
    let thinking = &request.body["generationConfig"]["thinkingConfig"];
    require(thinking.get(unwanted).is_none(), "that setting is for other models")?;
    let mut waiting = Vec::new();
    for content in request.messages() {
        require(!list(&content["parts"]).is_empty(), "a content has no parts")?;
        for part in list(&content["parts"]) {
            if let Some(call) = part.get("functionCall") {
                let is_signed = part["thoughtSignature"].is_string();
                require(
                    is_old || is_signed || !waiting.is_empty(),
                    "a turn's first call is not signed",
                )?;
                waiting.push(&call["name"]);
            } else if let Some(response) = part.get("functionResponse") {
                answer(&mut waiting, &response["name"])?;
            }
        }
        if content["role"] == "user" {
            all_answered(&waiting)?;
        }
    }
    all_answered(&waiting)
}

fn answer(waiting: &mut Vec<&Value>, id: &Value) -> Verdict {
    waiting.remove(waiting.iter().position(|it| *it == id).ok_or("a result answers no call")?);
    Ok(())
}

fn all_answered(waiting: &[&Value]) -> Verdict {
    require(waiting.is_empty(), "a tool call has no result")
}

fn is_json(arguments: &Value) -> Verdict {
    let parsed = arguments.as_str().map(serde_json::from_str::<Value>);
    require(matches!(parsed, Some(Ok(_))), "a call's arguments are not JSON")
}

fn require(holds: bool, objection: &str) -> Verdict {
    if holds { Ok(()) } else { Err(objection.into()) }
}

fn is_blank(text: &Value) -> bool {
    text.as_str().is_none_or(|text| text.trim().is_empty())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
