//! Agent calls, commands, files and requests, as a script sees them.

mod agents;
mod dry;
mod files;
mod providers;
mod schemas;
mod shell;
mod verdicts;
mod worktrees;

use serde_json::{Value, json};

use crate::support::{Finished, Sandbox};

/// Defines `caught`, which gives the message that a promise rejects with.
const PRELUDE: &str =
    "const caught = (promise) => promise.then(() => 'no error', (error) => error.message);\n";

fn run(sandbox: &Sandbox, source: &str, flags: &[&str]) -> Finished {
    sandbox.workflow("w", &format!("{PRELUDE}{source}"));
    sandbox.moonflow(&[&["run", "w", "--json", "--no-check"], flags].concat())
}

/// What the script returns, in a run that exits with `code`.
#[track_caller]
fn output(sandbox: &Sandbox, code: i32, source: &str) -> Value {
    run(sandbox, source, &[]).exits(code).json()["output"].take()
}

#[track_caller]
fn mentions(value: &Value, words: &str) {
    assert!(value.as_str().is_some_and(|text| text.contains(words)), "no {words:?} in {value}");
}
