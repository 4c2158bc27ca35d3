//! `review-changes`.

use std::fs;

use super::*;
use crate::support::Finished;

const AWKWARD: &str = "it's $(touch pwned) [x]*.js";

/// A branch with one commit, beside a main that has moved on, and with uncommitted work.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.js", "one\ntwo\nthree\n");
    sandbox.write("gone.js", "old\n");
    sandbox.commit_all();
    sandbox.git(&["branch", "-M", "main"]);
    sandbox.git(&["branch", "work"]);
    sandbox.write("elsewhere.js", "not on the branch\n");
    sandbox.commit_all();
    sandbox.git(&["checkout", "-q", "work"]);
    sandbox.write("a.js", "one\nTWO\nthree\n");
    sandbox.git(&["rm", "-q", "gone.js"]);
    sandbox.commit_all();
    sandbox.write(AWKWARD, "new\n");
    sandbox.write("logo.png", b"\x89PNG\0");
    sandbox.write("Cargo.lock", "locked\n");
    sandbox
}

fn review(sandbox: &Sandbox, input: Value, findings: Value, ruling: &str) -> Finished {
    let review = json!({"findings": findings, "reviewedAll": true});
    sandbox.write("../review.json", review.to_string());
    sandbox.steer(&[("You are reviewing", "[[cat ../review.json]]"), ("try to refute", ruling)]);
    sandbox.moonflow(&["run", "review-changes", &input.to_string(), "--json"])
}

fn finding() -> Value {
    json!([{
        "file": format!("./{AWKWARD}"), "line": 1, "title": "<img src=x> ![a](http://b)",
        "scenario": "s", "fix": "f", "severity": "high",
    }])
}

#[test]
fn a_branch_is_compared_with_where_it_left_its_base() {
    let sandbox = repository();
    review(&sandbox, json!({"base": "main"}), json!([]), "").exits(0).says("Files reviewed: 3");
    let prompt = sandbox.launches().remove(0).prompt;
    for part in ["      -two\n    2 +TWO\n", "=== gone.js\ndeleted file", AWKWARD, "    1 +new"] {
        assert!(prompt.contains(part), "no {part:?} in {prompt}");
    }
    assert!(["elsewhere", "locked", "=== logo"].iter().all(|part| !prompt.contains(part)));
    assert!(!sandbox.path("pwned").exists());
    review(&sandbox, json!({}), json!([]), "").exits(0).says("Files reviewed: 1");
    review(&sandbox, json!({"base": "--output=x"}), json!([]), "").exits(1).says("Cannot compare");
}

#[test]
fn a_finding_blocks_unless_it_is_refuted_or_below_the_bar() {
    let sandbox = repository();
    let record = review(&sandbox, json!({}), finding(), "").exits(5).json();
    let report = record["output"].as_str().unwrap();
    assert!(report.contains(r"### high: \<img src=x\> !\[a\](http://b)"), "{report}");
    let sarif = fs::read(format!("{}/review.sarif", record["runDir"].as_str().unwrap())).unwrap();
    let sarif: Value = serde_json::from_slice(&sarif).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!((&result["level"], &place["region"]["startLine"]), (&json!("error"), &json!(1)));
    assert_eq!(place["artifactLocation"]["uri"], "it's%20%24(touch%20pwned)%20%5Bx%5D*.js");

    review(&sandbox, json!({}), finding(), r#"[[merge {"ruling": "refuted"}]]"#).exits(0);
    review(&sandbox, json!({}), finding(), r#"[[merge {"severity": "low"}]]"#).exits(0);
    review(&sandbox, json!({"failOn": "never"}), finding(), "").exits(0);
    review(&sandbox, json!({}), finding(), "[[fail]]").exits(5);
}

#[test]
fn what_was_not_reviewed_does_not_pass() {
    let sandbox = repository();
    review(&sandbox, json!({"pattern": "*.py"}), json!([]), "").exits(5).says("no changes");
    sandbox.write("long.js", "a line of forty characters, or about it\n".repeat(2000));
    review(&sandbox, json!({}), json!([]), "").exits(0);
    let shown: String = sandbox.launches().into_iter().map(|launch| launch.prompt).collect();
    assert_eq!(shown.matches("+a line of forty").count(), 2000);
    review(&sandbox, json!({"maxParts": 2}), json!([]), "").exits(5).says("not reviewed in full");
    review(&sandbox, json!({}), json!("no list"), "").exits(5).says("not reviewed in full");
}
