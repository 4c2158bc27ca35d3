//! The built-in agent's requests beside those that the real Pi makes for the same work.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{call, calling, speaking};
use crate::support::Sandbox;
use crate::support::mock::{Mock, Reply, Request};
use crate::support::real::PI;

/// The request that follows one tool call.
fn second_request(sandbox: impl Fn(&Mock) -> Sandbox) -> Request {
    let mock = calling([Reply::tool("read", json!({ "path": "a" }))]);
    let sandbox = sandbox(&mock);
    sandbox.write("a", "words");
    assert_eq!(call(&sandbox, "'hi'", "effort: 'low', tools: ['read', 'edit']")["output"], "done");
    mock.requests().remove(1)
}

/// The path of each field, with lists flattened. The tools' own schemas are left out.
fn fields(value: &Value, path: &str) -> BTreeSet<String> {
    match value {
        _ if ["parameters", "input_schema", "parametersJsonSchema"]
            .iter()
            .any(|it| path.ends_with(it)) =>
        {
            [path.into()].into()
        }
        Value::Array(items) => {
            items.iter().flat_map(|item| fields(item, path)).chain([path.into()]).collect()
        }
        Value::Object(members) => members
            .iter()
            .flat_map(|(name, value)| fields(value, &format!("{path}/{name}")))
            .collect(),
        _ => [path.into()].into(),
    }
}

#[test]
#[ignore = "needs the real pi"]
fn we_send_no_field_that_pi_does_not() {
    let cases: [(_, _, _, _, &[&str]); 4] = [
        ("openai", "openai-completions", "/v1", "qwen", &[]),
        // Pi gives its instructions as a message, and says `strict` only to servers that it knows.
        ("responses", "openai-responses", "/v1", "gpt-6-luna", &["/instructions", "/tools/strict"]),
        ("anthropic", "anthropic-messages", "", "claude-haiku-4-5", &[]),
        ("gemini", "google-generative-ai", "/v1beta", "gemini-3.8-flash", &[]),
    ];
    let mut differences = Vec::new();
    for (protocol, api, version, model, only_ours) in cases {
        let ours = second_request(|mock| speaking(protocol, &format!("lab/{model}"), mock));
        let pis = second_request(|mock| {
            let sandbox =
                Sandbox::bare().with_pi(mock, PI).with("MOONFLOW_MODEL", &format!("mock/{model}"));
            let models = [json!({ "id": model, "reasoning": true })];
            let provider = json!({ "baseUrl": mock.url() + version, "api": api, "apiKey": "test", "models": models });
            sandbox.write_home(
                ".pi/agent/models.json",
                &json!({ "providers": { "mock": provider } }).to_string(),
            );
            sandbox
        });
        assert_eq!(
            (ours.protocol, ours.model(), ours.tools()),
            (pis.protocol, pis.model(), pis.tools())
        );
        let extra = &fields(&ours.body, "") - &fields(&pis.body, "");
        let unexplained = extra.into_iter().filter(|field| !only_ours.contains(&field.as_str()));
        differences.extend(unexplained.map(|field| format!("{protocol}: {field}")));
    }
    assert!(differences.is_empty(), "{differences:#?}");
}
