//! A reply, as each protocol writes it.

use serde_json::{Value, json};

use super::{Protocol, Reply, Request};

pub const UNFINISHED: &str = "the start of an answer";

/// The events of a reply. A cut stream lacks the `closing` ones.
struct Events {
    opening: Vec<Value>,
    closing: Vec<Value>,
}

pub fn response(request: &Request, reply: &Reply) -> String {
    if let Reply::WithHeaders(headers, reply) = reply {
        return response(request, reply).replacen("\r\n", &format!("\r\n{headers}"), 1);
    }
    if let Reply::Error { status, message, retry_after } = reply {
        let wait = retry_after.map(|seconds| format!("retry-after: {seconds}\r\n"));
        let body =
            json!({ "type": "error", "error": { "type": "mock_error", "message": message } });
        return http(*status, "application/json", &wait.unwrap_or_default(), &body.to_string());
    }
    match reply {
        Reply::Raw(status, body) => return http(*status, "application/json", "", body),
        Reply::Events(events) => return http(200, "text/event-stream", "", &stream(events)),
        _ => {}
    }
    let call_id = format!("call_{}", request.messages().len());
    let Events { mut opening, closing } = match request.protocol {
        Protocol::Responses => responses(reply, &call_id),
        Protocol::Anthropic => anthropic(reply, &call_id, request.model()),
        Protocol::Gemini => gemini(reply),
        Protocol::Chat | Protocol::Other => chat(reply, &call_id),
    };
    if let Reply::Cut = reply {
        return http(200, "text/event-stream", "connection: close\r\n", &stream(&opening));
    }
    opening.extend(closing);
    http(200, "text/event-stream", "", &stream(&opening))
}

fn http(status: u16, kind: &str, headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status} Mock\r\ncontent-type: {kind}\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
    )
}

fn stream(events: &[Value]) -> String {
    let record = |event: &Value| match (event.as_str(), event["type"].as_str()) {
        (Some(word), _) => format!("data: {word}\n\n"),
        (_, Some(kind)) => format!("event: {kind}\ndata: {event}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    events.iter().map(record).collect()
}

fn words(reply: &Reply) -> &str {
    if let Reply::Text(text) = reply { text } else { UNFINISHED }
}

fn stop_reason<'a>(reply: &Reply, [answer, tool, length, filtered]: [&'a str; 4]) -> &'a str {
    match reply {
        Reply::Tool(..) => tool,
        Reply::Length => length,
        Reply::Filtered => filtered,
        _ => answer,
    }
}

fn chat(reply: &Reply, id: &str) -> Events {
    let delta = match reply {
        Reply::Tool(name, arguments) => {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            let call = json!({ "index": 0, "id": id, "type": "function", "function": function });
            json!({ "role": "assistant", "tool_calls": [call] })
        }
        _ => json!({ "role": "assistant", "content": words(reply) }),
    };
    let reason = stop_reason(reply, ["stop", "tool_calls", "length", "content_filter"]);
    let usage = json!({
        "prompt_tokens": 100,
        "completion_tokens": 10,
        "prompt_tokens_details": { "cached_tokens": 20 },
    });
    Events {
        opening: vec![
            json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] }),
        ],
        closing: vec![
            json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }] }),
            json!({ "choices": [], "usage": usage }),
            json!("[DONE]"),
        ],
    }
}

/// A tool whose arguments are a string is a custom tool.
fn responses(reply: &Reply, id: &str) -> Events {
    let item = match reply {
        Reply::Tool(name, Value::String(input)) => {
            json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input })
        }
        Reply::Tool(name, arguments) => {
            let arguments = arguments.to_string();
            json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments })
        }
        _ => {
            let content =
                [json!({ "type": "output_text", "text": words(reply), "annotations": [] })];
            json!({ "type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content })
        }
    };
    let usage = json!({
        "input_tokens": 100,
        "input_tokens_details": { "cached_tokens": 20 },
        "output_tokens": 10,
        "total_tokens": 110,
    });
    let details = match reply {
        Reply::Length => json!({ "reason": "max_output_tokens" }),
        Reply::Filtered => json!({ "reason": "content_filter" }),
        _ => Value::Null,
    };
    let status = stop_reason(reply, ["completed", "completed", "incomplete", "incomplete"]);
    let response = json!({
        "id": "resp_1",
        "model": "mock",
        "status": status,
        "output": [item],
        "usage": usage,
        "incomplete_details": details,
    });
    let delta = item["content"][0]
        .get("text")
        .map(|text| json!({ "type": "response.output_text.delta", "delta": text }));
    let mut opening = vec![
        json!({ "type": "response.created", "response": { "id": "resp_1", "model": "mock", "status": "in_progress" } }),
        json!({ "type": "response.output_item.added", "output_index": 0, "item": item }),
    ];
    opening.extend(delta);
    opening.push(json!({ "type": "response.output_item.done", "output_index": 0, "item": item }));
    Events {
        opening,
        closing: vec![json!({ "type": format!("response.{status}"), "response": response })],
    }
}

fn anthropic(reply: &Reply, id: &str, model: &str) -> Events {
    let (block, delta) = match reply {
        Reply::Tool(name, arguments) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": arguments.to_string() }),
        ),
        _ => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": words(reply) }),
        ),
    };
    let usage = json!({ "input_tokens": 80, "cache_read_input_tokens": 20, "output_tokens": 1 });
    let message = json!({
        "id": format!("msg_for_{id}"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "usage": usage,
    });
    let ending = json!({ "stop_reason": stop_reason(reply, ["end_turn", "tool_use", "max_tokens", "refusal"]) });
    Events {
        opening: vec![
            json!({ "type": "message_start", "message": message }),
            json!({ "type": "content_block_start", "index": 0, "content_block": block }),
            json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        ],
        closing: vec![
            json!({ "type": "content_block_stop", "index": 0 }),
            json!({ "type": "message_delta", "delta": ending, "usage": { "output_tokens": 10 } }),
            json!({ "type": "message_stop" }),
        ],
    }
}

fn gemini(reply: &Reply) -> Events {
    let part = match reply {
        Reply::Tool(name, arguments) => {
            json!({ "functionCall": { "name": name, "args": arguments }, "thoughtSignature": "c2lnbmVk" })
        }
        _ => json!({ "text": words(reply) }),
    };
    let usage = json!({
        "promptTokenCount": 100,
        "cachedContentTokenCount": 20,
        "candidatesTokenCount": 10,
        "totalTokenCount": 110,
    });
    let content = |part| json!({ "role": "model", "parts": [part] });
    let reason = stop_reason(reply, ["STOP", "STOP", "MAX_TOKENS", "SAFETY"]);
    let last = json!({ "content": content(json!({ "text": "" })), "finishReason": reason });
    Events {
        opening: vec![json!({ "candidates": [{ "content": content(part) }] })],
        closing: vec![json!({ "candidates": [last], "usageMetadata": usage })],
    }
}
