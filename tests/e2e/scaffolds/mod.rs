//! The built-in workflows, mostly as dry runs with scripted answers.

mod catalog;
mod changing;
mod composing;
mod gating;
mod helpers;
mod reviewing;
mod searching;
mod verifying;

use serde_json::{Value, json};

use crate::support::Sandbox;

const MANUAL: &str = include_str!("../../../docs/scaffolds.md");

/// What `run --dry-run --json` printed.
struct Rehearsal(Value);

fn fail() -> Value {
    json!({"$fail": "down"})
}

fn in_turn(answers: Value) -> Value {
    json!({"$sequence": answers})
}

/// A project with three source files, and some that are not.
fn project() -> Sandbox {
    let sandbox = Sandbox::bare();
    for file in ["a.js", "b.py", "src/c.rs", "README.md", "dist/built.js"] {
        sandbox.write(file, "text");
    }
    sandbox.write(".gitignore", "dist\n");
    sandbox
}

fn rehearse(workflow: &str, input: Value, answers: Value) -> Rehearsal {
    rehearse_in(&project(), workflow, input, answers)
}

fn rehearse_in(sandbox: &Sandbox, workflow: &str, input: Value, answers: Value) -> Rehearsal {
    sandbox.write("../input.json", input.to_string());
    sandbox.write("../answers.json", answers.to_string());
    let files = ["--input-file", "../input.json", "--answers", "../answers.json"];
    Rehearsal(
        sandbox.moonflow(&[&["run", workflow, "--dry-run", "--json"][..], &files].concat()).json(),
    )
}

/// The named fields of an object, as a list.
fn pick(object: &Value, fields: &str) -> Value {
    fields.split(' ').map(|field| object[field].clone()).collect()
}

/// One field of each item of a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

impl Rehearsal {
    #[track_caller]
    fn output(&self) -> &Value {
        assert_eq!(self.0["state"], "completed", "{}", self.0["error"]);
        &self.0["output"]
    }

    #[track_caller]
    fn text(&self) -> &str {
        self.output().as_str().unwrap()
    }

    #[track_caller]
    fn error(&self) -> &str {
        self.0["error"].as_str().unwrap()
    }

    fn agents(&self) -> impl Iterator<Item = &Value> {
        self.0["calls"].as_array().unwrap().iter().filter(|call| call["kind"] == "agent")
    }

    fn labels(&self) -> Vec<&str> {
        self.agents().map(|call| call["label"].as_str().unwrap()).collect()
    }

    #[track_caller]
    fn agent(&self, label: &str) -> &Value {
        let found = self.agents().find(|call| call["label"] == label);
        found.unwrap_or_else(|| panic!("no {label} in {:?}: {}", self.labels(), self.0["error"]))
    }

    #[track_caller]
    fn prompt(&self, label: &str) -> &str {
        self.agent(label)["prompt"].as_str().unwrap()
    }

    #[track_caller]
    fn tells(&self, label: &str, text: &str) {
        assert!(self.prompt(label).contains(text), "no {text:?} in:\n{}", self.prompt(label));
    }

    #[track_caller]
    fn logged(&self, text: &str) {
        assert!(self.0["logs"].to_string().contains(text), "no {text:?} in {}", self.0["logs"]);
    }

    #[track_caller]
    fn is_inconclusive(&self) {
        assert!(self.text().starts_with("INSUFFICIENT_EVIDENCE"), "{}", self.text());
    }

    #[track_caller]
    fn artifact(&self, name: &str) -> Value {
        serde_json::from_str(self.0["artifacts"][name].as_str().unwrap()).unwrap()
    }
}
