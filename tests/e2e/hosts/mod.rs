//! moonflow inside other agents. `.ci/hosts` runs the tests that need the real programs.

mod client;
mod lines;
mod mcp;
mod pi_commands;
mod pi_session;
mod pi_tool;
mod real;
mod requests;
mod setup;

use crate::support::Sandbox;

/// The first agent ends at once, and the second when the file `go` exists.
const TWO_STEPS: &str =
    "await agent('first'); log('halfway'); return await agent('second [[wait go]]');";

/// The question loses when the file `go` exists.
const RACE: &str =
    "return await race([() => ask('Too slow?'), () => agent('[[wait go]] [[reply won]]')]);";

fn sandbox_with(name: &str, source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.workflow(name, source);
    sandbox
}
