//! `run`, `start`, `resume` and `fork`.

mod asking;
mod basics;
mod combinators;
mod control;
mod crashes;
mod dry;
mod forking;
mod lifecycle;
mod limits;
mod nesting;
mod remote;
mod resuming;
mod retrying;
mod spending;
mod time;

use std::path::PathBuf;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::support::{Finished, Sandbox, wait_until};

/// A project with one workflow, `w`.
fn project(source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.workflow("w", source);
    sandbox
}

/// The output of a script that runs cleanly.
#[track_caller]
fn output(source: &str) -> Value {
    project(source).run(&[]).exits(0).json()["output"].take()
}

impl Sandbox {
    fn run(&self, flags: &[&str]) -> Finished {
        self.moonflow(&[&["run", "w", "--json"], flags].concat())
    }

    fn resume(&self, flags: &[&str]) -> Finished {
        self.moonflow(&[&["resume", "--json"], flags].concat())
    }

    /// The prompts that `action` launches, in alphabetical order.
    fn paid_for(&self, action: impl FnOnce() -> Finished) -> Vec<String> {
        let before = self.launches().len();
        action();
        let mut prompts = self.prompts().split_off(before);
        prompts.sort();
        prompts
    }

    fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn await_launches(&self, count: usize) {
        wait_until("the agents have started", || self.launches().len() >= count);
    }

    fn latest(&self) -> Value {
        self.moonflow(&["runs", "--json"]).exits(0).json()[0].clone()
    }

    fn await_state(&self, state: &str) {
        wait_until(&format!("the run is {state}"), || self.latest()["state"] == state);
    }

    fn lines(&self, name: &str) -> Vec<String> {
        let text = std::fs::read_to_string(self.path(name)).unwrap_or_default();
        text.lines().map(String::from).collect()
    }
}

fn run_dir(record: &Value) -> PathBuf {
    record["runDir"].as_str().unwrap().into()
}

fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

fn finish(child: Child) -> Finished {
    child.wait_with_output().unwrap().into()
}
