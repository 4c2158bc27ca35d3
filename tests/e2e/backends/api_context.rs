//! The built-in agent when its context fills.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::{PROTOCOLS, assert_fails_with, call, calling, speaking};
use crate::support::mock::{Mock, Reply};

#[test]
fn an_agent_that_fills_its_context_makes_room_and_finishes() {
    for protocol in PROTOCOLS {
        let reads = AtomicUsize::new(0);
        let mock = Mock::start(move |request| match request.body.to_string().len() {
            100_000.. => Reply::error(400, "prompt is too long"),
            _ if request.tools().is_empty() => Reply::text("so far, so good"),
            _ if reads.fetch_add(1, Ordering::Relaxed) < 8 => {
                Reply::tool("read", json!({ "path": "a" }))
            }
            _ => Reply::text("done"),
        });
        let sandbox = speaking(protocol, "lab/m", &mock);
        sandbox.write("a", "some words in a file\n".repeat(1500));
        let result = call(&sandbox, "'the task'", "");
        assert_eq!((&result["output"], &result["usage"]["toolCalls"]), (&json!("done"), &json!(8)));
        let last = mock.requests().pop().unwrap();
        assert!(last.prompt().starts_with("the task") && last.mentions("so far, so good"));
        assert!(result["usage"]["turns"].as_u64() > Some(9), "summaries are paid for too");
    }
}

#[test]
fn a_context_that_is_always_full_is_given_up_on() {
    let mock =
        Mock::in_turn([Reply::tool("ls", json!({})), Reply::error(400, "prompt is too long")]);
    assert_fails_with(&call(&speaking("openai", "lab/m", &mock), "'hi'", ""), "context overflow");
    assert!(mock.requests().len() < 6);
}

#[test]
fn a_reply_that_meets_the_end_of_the_context_makes_room() {
    let choices = [json!({ "delta": { "content": "So" }, "finish_reason": "length" })];
    let usage = json!({ "prompt_tokens": 8190, "completion_tokens": 2 });
    let cut = Reply::Events(vec![json!({ "choices": choices, "usage": usage })]);
    let mock = calling([Reply::tool("ls", json!({})), cut, Reply::text("I listed the files.")]);
    assert_eq!(call(&speaking("openai", "lab/m", &mock), "'hi'", "")["output"], "done");
    assert!(mock.requests()[3].mentions("I listed the files."));
}

#[test]
fn a_known_context_is_compacted_before_it_overflows() {
    let function = json!({ "name": "read", "arguments": r#"{"path": "a"}"# });
    let choices =
        [json!({ "delta": { "tool_calls": [{ "function": function }] }, "finish_reason": "stop" })];
    for (tokens, requests) in [(100_000, 2), (120_000, 3)] {
        let usage = json!({ "prompt_tokens": tokens });
        let mock = calling([Reply::Events(vec![json!({ "choices": choices, "usage": usage })])]);
        let sandbox = speaking("openai", "openai/gpt-4o", &mock);
        sandbox.write("a", "some words");
        assert_eq!(call(&sandbox, "'hi'", "")["output"], "done");
        assert_eq!(mock.requests().len(), requests);
    }
}

#[test]
fn ollama_is_caught_cutting_a_prompt() {
    let choices = [json!({ "delta": { "content": "fine" }, "finish_reason": "stop" })];
    let mock = Mock::in_turn([Reply::Events(vec![
        json!({ "choices": choices, "usage": { "prompt_tokens": 4096 } }),
    ])]);
    let sandbox = speaking("openai", "ollama/m", &mock);
    assert_eq!(call(&sandbox, "'word '.repeat(3000)", "")["output"], "fine");
    assert_fails_with(&call(&sandbox, "'word '.repeat(5000)", ""), "OLLAMA_CONTEXT_LENGTH");
}

#[test]
fn the_task_stays_when_the_context_fills_after_an_empty_turn() {
    let turns = [Reply::text(""), Reply::error(400, "prompt is too long")];
    let mock = Mock::in_turn(turns.into_iter().chain(["summary", "done"].map(Reply::text)));
    let result = call(&speaking("openai", "lab/m", &mock), "'the task'", "");
    assert_eq!(result["output"], "done");
    assert!(mock.requests().pop().unwrap().prompt().starts_with("the task"));
}

#[test]
fn an_agent_that_only_looked_around_and_says_nothing_has_failed() {
    let look = Reply::tool("bash", json!({ "command": "ls" }));
    let mock = Mock::in_turn([look, Reply::text(""), Reply::text("")]);
    assert_fails_with(&call(&speaking("openai", "lab/m", &mock), "'the task'", ""), "no answer");
}

#[test]
fn a_turn_that_ends_for_a_missing_tool_call_is_asked_for_again() {
    let choice = json!({ "delta": { "content": "Let me look." }, "finish_reason": "tool_calls" });
    let mock =
        Mock::in_turn([Reply::Events(vec![json!({ "choices": [choice] })]), Reply::text("done")]);
    assert_eq!(call(&speaking("openai", "lab/m", &mock), "'the task'", "")["output"], "done");
}
