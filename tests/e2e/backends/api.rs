//! The built-in agent: providers, models and its loop.

use serde_json::json;

use super::{assert_fails_with, call, calling, output, run, saying};
use crate::support::Sandbox;
use crate::support::mock::{Mock, Protocol, Reply};

#[test]
fn each_provider_is_found_by_its_usual_variables() {
    let providers = [
        ("OPENAI_BASE_URL", "OPENAI_API_KEY", "authorization", Protocol::Chat, "/chat/completions"),
        (
            "ANTHROPIC_BASE_URL",
            "ANTHROPIC_API_KEY",
            "x-api-key",
            Protocol::Anthropic,
            "/v1/messages",
        ),
        (
            "GOOGLE_GEMINI_BASE_URL",
            "GEMINI_API_KEY",
            "x-goog-api-key",
            Protocol::Gemini,
            "/v1beta/",
        ),
    ];
    for (url, key, header, protocol, path) in providers {
        let mock = saying("fine");
        let sandbox = Sandbox::bare().with(url, &mock.url()).with(key, "the-secret-key");
        assert_eq!(output(&sandbox, "return await agent('hi');"), "fine");
        let request = &mock.requests()[0];
        assert!(request.protocol == protocol && request.path.starts_with(path), "{}", request.path);
        assert!(request.headers[header].ends_with("the-secret-key"));
    }
}

#[test]
fn tiers_and_prices_come_from_the_settings() {
    let mock = saying("fine");
    let sandbox = Sandbox::bare().with_api(&mock);
    let settings = "model = 'openai/org/big'\ntiers.openai.haiku = 'small'
        prices.'openai/small' = { input = 1000, output = 10000, cache_read = 100 }";
    sandbox.write(".pi/moonflow.toml", settings);
    assert_eq!(call(&sandbox, "'hi'", "model: 'haiku'")["usage"]["cost"], 0.182);
    run(&sandbox, "return await agent('hi', { model: 'opus' });", &[]).exits(0).says("has no opus");
    assert_eq!(
        mock.requests().iter().map(|it| it.model()).collect::<Vec<_>>(),
        ["small", "org/big"]
    );
}

#[test]
fn anthropic_is_told_what_to_cache() {
    let mock = calling([Reply::tool("ls", json!({}))]);
    call(&Sandbox::bare().with("ANTHROPIC_BASE_URL", &mock.url()), "'hi'", "");
    let request = &mock.requests()[1];
    assert_eq!(request.body["system"][0]["cache_control"]["type"], "ephemeral");
    let marked = request.messages().iter().map(|it| it.to_string().contains("cache_control"));
    assert_eq!(marked.collect::<Vec<_>>(), [false, false, true]);
}

#[test]
fn an_effort_that_the_model_rejects_is_dropped() {
    let mock = calling([Reply::error(400, "Unsupported parameter: reasoning_effort")]);
    assert_eq!(call(&Sandbox::bare().with_api(&mock), "'hi'", "effort: 'low'")["output"], "done");
    let efforts =
        mock.requests().into_iter().map(|mut request| request.body["reasoning_effort"].take());
    assert_eq!(efforts.collect::<Vec<_>>(), [json!("low"), json!(null)]);
}

fn refusal(seconds: u32) -> Reply {
    Reply::Error { status: 429, message: "later".into(), retry_after: Some(seconds) }
}

#[test]
fn a_rate_limit_in_mid_conversation_keeps_the_turns_before_it() {
    let mock = calling([Reply::tool("ls", json!({})), refusal(0)]);
    let result = call(&Sandbox::bare().with_api(&mock), "'hi'", "");
    assert!(result["output"] == "done" && result["usage"]["autoRetries"] == 1);
    assert_eq!(mock.requests()[2].tool_results().len(), 1);
}

#[test]
fn a_retry_after_of_hours_pauses_the_run() {
    for before in [None, Some(Reply::tool("ls", json!({})))] {
        let mock = calling(before.into_iter().chain([refusal(7200)]));
        run(&Sandbox::bare().with_api(&mock), "return await agent('hi');", &[]).exits(4);
    }
}

#[test]
fn an_agent_that_never_answers_meets_the_turn_limit() {
    let mock = Mock::in_turn([Reply::tool("ls", json!({}))]);
    let sandbox = Sandbox::bare().with_api(&mock);
    sandbox.write(".pi/moonflow.toml", "max_turns = 3");
    assert_fails_with(&call(&sandbox, "'hi'", ""), "no answer after 3 turns");
    assert_eq!(mock.requests().len(), 3);
}

#[test]
fn a_full_context_is_named() {
    let mock =
        Mock::in_turn([Reply::error(400, "This model's maximum context length is 8192 tokens")]);
    assert_fails_with(&call(&Sandbox::bare().with_api(&mock), "'hi'", ""), "context overflow");
}
