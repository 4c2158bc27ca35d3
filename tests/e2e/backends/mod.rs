//! The back ends and their processes. `.ci/real-agents` runs the tests that need real programs.

mod acp;
mod api;
mod api_beside_pi;
mod api_context;
mod api_errors;
mod api_protocols;
mod api_sessions;
mod api_tools;
mod choosing;
mod claude;
mod codex;
mod conformance;
mod hosted_model;
mod local_model;
mod pi_flags;
mod processes;
mod program_errors;
mod warm_pi;

use serde_json::Value;

use crate::support::mock::{Mock, Reply};
use crate::support::{Finished, Sandbox};

const PROTOCOLS: [&str; 4] = ["openai", "responses", "anthropic", "gemini"];

fn run(sandbox: &Sandbox, source: &str, flags: &[&str]) -> Finished {
    sandbox.workflow("test", source);
    sandbox.moonflow(&[&["run", "test", "--json"], flags].concat())
}

/// What a workflow that must succeed returns.
#[track_caller]
fn output(sandbox: &Sandbox, source: &str) -> Value {
    run(sandbox, source, &[]).exits(0).json()["output"].take()
}

/// The AgentResult of one call, whose prompt and options are given in JavaScript.
#[track_caller]
fn call(sandbox: &Sandbox, prompt: &str, options: &str) -> Value {
    let source =
        format!("const [result] = await agents([{prompt}], {{ {options} }});\nreturn result;");
    let finished = run(sandbox, &source, &[]);
    let result = finished.json()["output"].take();
    finished.exits(if result["ok"] == true { 0 } else { 3 });
    result
}

#[track_caller]
fn assert_fails_with(result: &Value, words: &str) {
    assert_eq!(result["ok"], false, "{result:#}");
    assert!(result["error"].as_str().unwrap().contains(words), "{result:#}");
}

/// The built-in agent, with the mock as the provider of `model`, which is `provider/id`.
fn speaking(protocol: &str, model: &str, mock: &Mock) -> Sandbox {
    let provider = model.split('/').next().unwrap();
    let settings = format!(
        "model = '{model}'\nproviders.{provider} = {{ protocol = '{protocol}', base_url = '{}' }}",
        mock.url()
    );
    let sandbox = Sandbox::bare();
    sandbox.write_home(".config/moonflow/config.toml", &settings);
    sandbox
}

fn saying(text: &str) -> Mock {
    Mock::in_turn([Reply::text(text)])
}

/// A model that makes these calls, one a turn, and then says `done`.
fn calling(calls: impl IntoIterator<Item = Reply>) -> Mock {
    Mock::in_turn(calls.into_iter().chain([Reply::text("done")]))
}

fn tool_results(mock: &Mock) -> Vec<String> {
    mock.requests().last().unwrap().tool_results()
}

/// Makes a program of a shell script, outside the project, and gives its path.
fn script(sandbox: &Sandbox, name: &str, body: &str) -> String {
    let path = sandbox.outside("bin").join(name);
    std::fs::write(&path, format!("#!/usr/bin/env bash\n{body}\n")).unwrap();
    let runnable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(&path, runnable).unwrap();
    path.display().to_string()
}
