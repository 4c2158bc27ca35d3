//! What the built-in agent sends in each protocol, and what it makes of real servers' streams.

use serde_json::{Value, json};

use super::{PROTOCOLS, assert_fails_with, call, calling, saying, speaking, tool_results};
use crate::support::mock::{Mock, Reply, objection};

fn chat(deltas: Value, reason: &str) -> Reply {
    let chunks =
        deltas.as_array().unwrap().iter().map(|delta| json!({ "choices": [{ "delta": delta }] }));
    let last = json!({ "choices": [{ "delta": {}, "finish_reason": reason }] });
    Reply::Events(chunks.chain([last]).collect())
}

fn response(items: &Value) -> Reply {
    Reply::Events(vec![json!({ "type": "response.completed", "response": { "output": items } })])
}

fn message(phase: &str, text: &str) -> Value {
    let content = [json!({ "type": "output_text", "text": text, "annotations": [] })];
    json!({ "type": "message", "id": "m", "role": "assistant", "status": "completed", "phase": phase, "content": content })
}

fn blocks(blocks: &[Value], reason: &str) -> Reply {
    let start = |(index, block)| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let last = json!({ "type": "message_delta", "delta": { "stop_reason": reason } });
    Reply::Events(blocks.iter().enumerate().map(start).chain([last]).collect())
}

fn candidate(parts: &Value, reason: &str) -> Reply {
    Reply::Events(vec![
        json!({ "candidates": [{ "content": { "parts": parts }, "finishReason": reason }] }),
    ])
}

fn listing() -> Value {
    json!({ "index": 0, "id": "a", "function": { "name": "ls", "arguments": "{}" } })
}

#[test]
fn effort_goes_in_each_models_own_terms() {
    let cases = [
        ("openai", "lab/qwen", "/reasoning_effort", json!("low")),
        ("openai", "openrouter/anthropic/claude", "/reasoning/effort", json!("low")),
        ("responses", "lab/gpt-6-luna", "/reasoning", json!({ "effort": "low" })),
        ("anthropic", "lab/claude-opus-5-6", "/output_config/effort", json!("low")),
        ("anthropic", "lab/claude-haiku-4-5", "/thinking/budget_tokens", json!(2048)),
        (
            "gemini",
            "lab/gemini-flash-latest",
            "/generationConfig/thinkingConfig/thinkingLevel",
            json!("LOW"),
        ),
        (
            "gemini",
            "lab/gemini-2.5-pro",
            "/generationConfig/thinkingConfig/thinkingBudget",
            json!(2048),
        ),
    ];
    for (protocol, model, place, expected) in cases {
        let mock = saying("fine");
        call(&speaking(protocol, model, &mock), "'hi'", "effort: 'low'");
        let [request] = &mock.requests()[..] else { panic!("{model} was refused") };
        assert_eq!(request.body.pointer(place), Some(&expected), "{model}");
    }
}

#[test]
fn a_models_id_goes_out_whole() {
    for protocol in PROTOCOLS {
        let mock = saying("fine");
        call(&speaking(protocol, "lab/qwen4-max", &mock), "'hi'", "");
        assert_eq!(mock.requests()[0].model(), "qwen4-max");
    }
}

#[test]
fn reasoning_content_goes_back_only_where_it_is_wanted() {
    let reasoned =
        chat(json!([{ "reasoning_content": "hm" }, { "tool_calls": [listing()] }]), "tool_calls");
    for (model, requests, expected) in [
        ("groq/qwen", 2, Value::Null),
        ("deepseek/deepseek-v5", 2, json!("hm")),
        ("lab/deepseek-v5", 3, json!("hm")),
    ] {
        let mock = calling([reasoned.clone()]);
        assert_eq!(call(&speaking("openai", model, &mock), "'hi'", "")["output"], "done");
        assert_eq!(mock.requests().len(), requests, "{model}");
        assert_eq!(mock.requests()[requests - 1].messages()[2]["reasoning_content"], expected);
    }
}

#[test]
fn openrouter_gets_its_details_back_and_is_told_what_to_cache() {
    let piece = |text, signature: Option<&str>| json!({ "reasoning_details": [{ "type": "reasoning.text", "index": 0, "text": text, "signature": signature }] });
    let deltas = json!([piece("h", None), piece("m", Some("s")), { "tool_calls": [listing()] }]);
    let mock = calling([chat(deltas, "tool_calls")]);
    call(&speaking("openai", "openrouter/anthropic/claude", &mock), "'hi'", "");
    let request = &mock.requests()[1];
    assert_eq!(
        request.messages()[2]["reasoning_details"],
        piece("hm", Some("s"))["reasoning_details"]
    );
    let marked = request.messages().iter().map(|it| it["content"][0]["cache_control"].is_object());
    assert_eq!(marked.collect::<Vec<_>>(), [true, false, false, true]);
}

#[test]
fn a_field_that_a_server_refuses_is_left_out() {
    let mock = calling([Reply::error(422, "extra fields not permitted: stream_options")]);
    assert_eq!(call(&speaking("openai", "lab/m", &mock), "'hi'", "")["output"], "done");
    assert!(mock.requests()[1].body.get("stream_options").is_none());
}

#[test]
fn tool_calls_need_no_index_or_id_and_may_be_broken() {
    let piece = |name: Option<&str>, arguments| json!({ "tool_calls": [{ "function": { "name": name, "arguments": arguments } }] });
    let deltas = json!([
        piece(Some("read"), "{\"path\":"),
        piece(None, "\"a\"}"),
        piece(Some("read"), "{oops")
    ]);
    let mock = calling([chat(deltas, "stop")]);
    let sandbox = speaking("openai", "lab/m", &mock);
    sandbox.write("a", "words");
    assert_eq!(call(&sandbox, "'hi'", "")["output"], "done");
    assert_eq!(tool_results(&mock), ["1\twords\n", "Error: the arguments are not a JSON object"]);
}

#[test]
fn a_character_may_be_split_between_events() {
    let chunk = |escaped| {
        json!(format!(
            r#"{{"choices":[{{"delta":{{"content":"{escaped}"}},"finish_reason":"stop"}}]}}"#
        ))
    };
    let mock = Mock::in_turn([Reply::Events(vec![chunk(r"a\ud83d"), chunk(r"\uDE00b")])]);
    assert_eq!(call(&speaking("openai", "lab/m", &mock), "'hi'", "")["output"], "a😀b");
}

#[test]
fn responses_items_go_back_as_they_came() {
    let function = json!({ "type": "function_call", "id": "f", "call_id": "c", "name": "ls", "arguments": "{}" });
    let reasoning =
        json!({ "type": "reasoning", "id": "r", "summary": [], "encrypted_content": "x" });
    let items = json!([reasoning, message("commentary", "Looking."), function]);
    let mock = calling([response(&items)]);
    assert_eq!(call(&speaking("responses", "lab/gpt-6-luna", &mock), "'hi'", "")["output"], "done");
    let request = &mock.requests()[1];
    assert_eq!(json!(request.messages()[1..4]), items);
    assert_eq!(request.body["include"], json!(["reasoning.encrypted_content"]));
    assert!(request.body["tools"].as_array().unwrap().iter().all(|tool| tool["strict"] == false));

    let hollow = json!({ "type": "reasoning", "id": "r", "summary": [] });
    let mock = calling([response(&json!([hollow, message("commentary", "Looking."), function]))]);
    assert_eq!(call(&speaking("responses", "lab/gpt-4.1", &mock), "'hi'", "")["output"], "done");
    assert_eq!(mock.requests()[1].messages()[1]["phase"], "commentary");
}

#[test]
fn anthropics_blocks_go_back_in_order_without_blank_text() {
    let thinking = |text| json!({ "type": "thinking", "thinking": text, "signature": "s" });
    let mut sent = vec![
        thinking("one"),
        json!({ "type": "text", "text": "Looking." }),
        json!({ "type": "redacted_thinking", "data": "x" }),
        thinking(""),
        json!({ "type": "text", "text": "\n\n" }),
        json!({ "type": "tool_use", "id": "a", "name": "ls", "input": {} }),
    ];
    let mock = calling([blocks(&sent, "tool_use")]);
    assert_eq!(call(&speaking("anthropic", "lab/m", &mock), "'hi'", "")["output"], "done");
    sent.remove(4);
    assert_eq!(mock.requests()[1].messages()[1]["content"], json!(sent));
}

#[test]
fn reasoning_and_commentary_are_not_the_answer() {
    let (draft, answer) = (r#"{"safe": true}"#, r#"{"safe": false}"#);
    let thinking = json!({ "type": "thinking", "thinking": draft, "signature": "s" });
    let replies = [
        Reply::text(format!("<think>Maybe {draft}? No.</think>{answer}")),
        response(&json!([message("commentary", draft), message("final_answer", answer)])),
        blocks(&[thinking, json!({ "type": "text", "text": answer })], "end_turn"),
        candidate(&json!([{ "text": draft, "thought": true }, { "text": answer }]), "STOP"),
    ];
    for (protocol, reply) in PROTOCOLS.into_iter().zip(replies) {
        let mock = Mock::in_turn([reply]);
        let result =
            call(&speaking(protocol, "lab/m", &mock), "'hi'", "schema: { type: 'object' }");
        assert_eq!(
            (&result["output"], &result["data"]),
            (&json!(answer), &json!({ "safe": false }))
        );
    }
}

#[test]
fn a_refusal_is_a_failure() {
    let refused = json!([{ "type": "message", "content": [{ "type": "refusal", "refusal": "I will not." }] }]);
    let filtered = json!({ "type": "response.incomplete", "response": { "incomplete_details": { "reason": "content_filter" } } });
    let replies = [
        ("openai", chat(json!([{ "refusal": "I will not." }]), "stop")),
        ("openai", chat(json!([{ "content": "Well," }]), "content_filter")),
        ("responses", response(&refused)),
        ("responses", Reply::Events(vec![filtered])),
        ("anthropic", blocks(&[], "refusal")),
        ("gemini", candidate(&json!([]), "SAFETY")),
        ("gemini", Reply::Events(vec![json!({ "promptFeedback": { "blockReason": "OTHER" } })])),
    ];
    for (protocol, reply) in replies {
        let mock = Mock::in_turn([reply]);
        assert_fails_with(&call(&speaking(protocol, "lab/m", &mock), "'hi'", ""), "refused: ");
        assert_eq!(mock.requests().len(), 1);
    }
}

#[test]
fn a_malformed_call_of_geminis_is_tried_again() {
    let mock = calling([candidate(&json!([]), "MALFORMED_FUNCTION_CALL")]);
    assert_eq!(call(&speaking("gemini", "lab/m", &mock), "'hi'", "")["output"], "done");
}

#[test]
fn the_mock_refuses_a_call_without_its_result() {
    for protocol in PROTOCOLS {
        let mock = calling([Reply::tool("ls", json!({}))]);
        call(&speaking(protocol, "lab/m", &mock), "'hi'", "");
        let mut request = mock.requests().remove(1);
        assert_eq!(objection(&request), None);
        let mut with_unknown_field = request.clone();
        with_unknown_field.body["novelty"] = true.into();
        let has_types = std::env::var_os("MOCK_REQUEST_TYPES").is_some();
        assert_eq!(objection(&with_unknown_field).is_some(), has_types);
        let field =
            ["messages", "input", "contents"].into_iter().find(|it| request.body[it].is_array());
        request.body[field.unwrap()].as_array_mut().unwrap().pop();
        assert!(objection(&request).is_some(), "{protocol}");
    }
}
