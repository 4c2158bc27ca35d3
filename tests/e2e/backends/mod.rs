//! The back ends and their processes. `.ci/real-agents` runs the tests that need real programs.

mod api;
mod api_tools;
mod choosing;
mod claude;
mod codex;
mod conformance;
mod local_model;
mod pi_flags;
mod processes;
mod warm_pi;

use serde_json::Value;

use crate::support::mock::{Mock, Reply};
use crate::support::{Finished, Sandbox};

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
