//! The commands that manage workflows and runs, and the store under them.

mod cleanup;
mod questions;
mod runs;
mod settings;
mod store;
mod transfer;
mod workflows;

use serde_json::Value;

use crate::support::{Finished, Sandbox};

pub const RUNS_DIR: &str = ".pi/workflows/runs";

impl Sandbox {
    /// What a command that must succeed prints with `--json`.
    #[track_caller]
    pub fn json_of(&self, arguments: &[&str]) -> Value {
        self.moonflow(&[arguments, &["--json"]].concat()).exits(0).json()
    }

    /// Saves a workflow and runs it to its end, whatever that is. Gives the run's id.
    pub fn finished_run(&self, name: &str, source: &str) -> String {
        self.workflow(name, source);
        self.moonflow(&["run", name, "--json"]).json()["runId"].as_str().unwrap().to_owned()
    }

    /// Saves a workflow and starts it in the background. Gives the run's id.
    fn started_run(&self, name: &str, source: &str) -> String {
        self.workflow(name, source);
        self.json_of(&["start", name, "--wait-for-answers"])["runId"].as_str().unwrap().to_owned()
    }

    pub fn wait_for_state(&self, run: &str, state: &str) -> Value {
        let has_state = || self.json_of(&["view", run])["state"] == state;
        crate::support::wait_until(&format!("{run} is {state}"), has_state);
        self.json_of(&["view", run])
    }

    /// As a crash would.
    fn kill_run(&self, id: &str) {
        let pid = self.read(&format!("{RUNS_DIR}/{id}/run.pid")).trim().parse().unwrap();
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), nix::sys::signal::SIGKILL).unwrap();
        self.wait_for_state(id, "stale");
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
fn assert_prints(finished: Finished, parts: &[&str]) {
    assert_has(&finished.exits(0).stdout, parts);
}

/// One field of each item of a list.
pub fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}
