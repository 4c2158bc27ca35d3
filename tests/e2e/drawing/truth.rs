//! Each call that a run makes is an item of its workflow's graph, and its agents are within bounds.

use std::collections::HashSet;

use serde_json::Value;

use super::{generator, scaffolds};
use crate::support::Sandbox;

/// The workflow and node of each item that can make calls, and whether some sub-workflow is unknown.
#[derive(Default)]
struct Sites {
    known: HashSet<(Value, Value)>,
    has_unknown_workflow: bool,
}

impl Sites {
    fn gather(&mut self, items: &Value) {
        for item in items.as_array().unwrap() {
            if item["kind"] == "effect" || item["kind"] == "workflow" {
                self.known.insert((item["workflow"].clone(), item["node"].clone()));
            }
            self.has_unknown_workflow |= item["primitive"] == "workflow";
            let lanes = item["lanes"].as_array().unwrap().iter();
            lanes
                .filter(|lane| lane["times"]["most"] != 0)
                .for_each(|lane| self.gather(&lane["items"]));
        }
    }

    fn has(&self, call: &Value) -> bool {
        self.known.contains(&(call["workflow"].clone(), call["node"].clone()))
            || self.has_unknown_workflow && !call["workflow"].is_null()
    }
}

/// What the graphs, with the input and without, got wrong; and whether a number bounded the run.
fn compare(sandbox: &Sandbox, workflow: &str, input: &str) -> (Vec<String>, bool) {
    let run = sandbox.moonflow(&[
        "run",
        workflow,
        input,
        "--dry-run",
        "--no-check",
        "--json",
        "--max-agents",
        "100000",
    ]);
    assert!([0, 3, 5].contains(&run.code), "{workflow}: {}", run.stderr);
    let record = run.json();
    let calls = record["calls"].as_array().unwrap();
    let agents = calls.iter().filter(|call| call["kind"] == "agent").count() as u64;
    let (mut faults, mut is_bounded) = (Vec::new(), false);
    for given in [&[][..], &[input]] {
        let graph =
            sandbox.moonflow(&[&["graph", "--json", workflow], given].concat()).exits(0).json();
        let mut sites = Sites::default();
        sites.gather(&graph["items"]);
        faults.extend(
            calls
                .iter()
                .find(|call| !sites.has(call))
                .map(|call| format!("not drawn, or ruled out: {call}")),
        );
        let touches = graph["summary"]["touches"].as_array().unwrap();
        let has_shell = touches.iter().any(|touch| touch == "shell" || touch == "unknown");
        if !has_shell && calls.iter().any(|call| call["kind"] == "bash") {
            faults.push(format!("it ran a command, against {touches:?}"));
        }
        let bounds = &graph["summary"]["agents"];
        let least = if run.code == 0 { bounds["least"].as_u64().unwrap() } else { 0 };
        if !(least..=bounds["most"].as_u64().unwrap_or(u64::MAX)).contains(&agents) {
            faults.push(format!("{agents} agents, with input {given:?}, against {bounds}"));
        }
        is_bounded |= bounds["most"].is_u64();
    }
    (faults, is_bounded)
}

#[test]
fn graphs_are_true_of_the_scaffolds() {
    let sandbox = Sandbox::bare();
    sandbox.write("src/a.js", "export const a = 1;");
    sandbox.write("src/b.js", "export const b = 2;");
    for (name, input) in scaffolds() {
        assert_eq!(compare(&sandbox, &name, &input).0, [""; 0], "{name}");
    }
}

/// `SEEDS=1000..5000` tries others.
#[test]
fn graphs_are_true_of_generated_workflows() {
    let seeds = super::seeds(60);
    let sandbox = Sandbox::bare();
    sandbox.workflow("child", generator::CHILD);
    let (mut failures, mut bounded) = (Vec::new(), 0);
    for seed in seeds.clone() {
        let source = generator::workflow(seed);
        sandbox.workflow("generated", &source);
        let (faults, is_bounded) = compare(&sandbox, "generated", &generator::input(seed));
        failures.extend(faults.first().map(|fault| format!("seed {seed}: {fault}\n{source}")));
        bounded += usize::from(is_bounded);
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(
        bounded * 3 > seeds.count(),
        "only {bounded} had a number as a limit, which proves little"
    );
}
