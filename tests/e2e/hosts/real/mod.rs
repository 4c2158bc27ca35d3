//! With the real programs, and a mock model.

mod clients;
mod print;
mod release;
mod rpc;
mod terminal;

use std::process::Command;

use crate::support::mock::Mock;
use crate::support::{Finished, Sandbox};

/// Pi with the extension set up. `base` decides who the subagents are.
fn pi_sandbox(base: Sandbox, mock: &Mock, version: &str) -> Sandbox {
    let sandbox = base.with_pi(mock, version);
    sandbox.moonflow(&["setup", "pi"]).exits(0);
    sandbox
}

fn program(sandbox: &Sandbox, name: &str, arguments: &[&str]) -> Command {
    let mut command = sandbox.program(sandbox.outside("bin").join(name));
    command.args(arguments);
    command
}

fn finish(sandbox: &Sandbox, name: &str, arguments: &[&str]) -> Finished {
    program(sandbox, name, arguments).output().unwrap().into()
}

fn notices(mock: &Mock) -> usize {
    mock.requests().iter().filter(|request| request.prompt().contains("has ended")).count()
}
