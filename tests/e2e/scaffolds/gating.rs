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

fn sarif_of(record: &Value) -> Value {
    let path = format!("{}/review.sarif", record["runDir"].as_str().unwrap());
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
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
    let sarif = sarif_of(&record);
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
fn a_skeptic_sees_the_change_that_breaks_a_file_which_it_does_not_touch() {
    let sandbox = repository();
    let mut finding = finding();
    finding[0]["file"] = "caller.js".into();
    review(&sandbox, json!({"base": "main"}), finding, "").exits(5);
    let prompt = sandbox.launches().pop().unwrap().prompt;
    assert!(prompt.contains("try to refute") && prompt.contains("    2 +TWO"), "{prompt}");
}

#[test]
fn a_moved_file_is_shown_by_what_changed_in_it() {
    let sandbox = Sandbox::new();
    let lines: String = (1..=60).map(|n| format!("line {n}\n")).collect();
    sandbox.write("old.js", &lines);
    sandbox.commit_all();
    sandbox.git(&["mv", "old.js", AWKWARD]);
    sandbox.write(AWKWARD, lines + "added\n");
    review(&sandbox, json!({}), json!([]), "").exits(0).says("Files reviewed: 1");
    let prompt = sandbox.launches().remove(0).prompt;
    assert!(prompt.contains("rename from old.js") && prompt.contains("   61 +added"), "{prompt}");
    assert!(!prompt.contains("line 7\n"), "{prompt}");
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

#[test]
#[ignore = "needs the published schema: run .ci/sarif"]
fn the_sarif_meets_the_published_schema() {
    let schema = fs::read_to_string(std::env::var_os("SARIF_SCHEMA").unwrap()).unwrap();
    // Its pattern for a language has a stray bracket.
    let schema = schema.replace("{2}]?$", "{2}$");
    let options = jsonschema::options().should_validate_formats(true);
    let validator = options.build(&serde_json::from_str(&schema).unwrap()).unwrap();
    let sandbox = repository();
    let places = [(AWKWARD, 1), ("c:d/é #?%.js", 0), ("/outside/a.js", -3), ("", 7)];
    let findings = Value::from_iter(places.map(|(file, line)| {
        json!({"file": file, "line": line, "title": "{0} [a](1)", "scenario": "", "fix": "", "severity": "low"})
    }));
    for (findings, ruling, count) in [
        (json!([]), "", 0),
        (json!("no list"), "", 0),
        (finding(), "", 1),
        (findings.clone(), r#"[[merge {"ruling": "unsure"}]]"#, 4),
        (findings, "[[fail]]", 4),
    ] {
        let mut sarif = sarif_of(&review(&sandbox, json!({}), findings, ruling).json());
        let errors = Vec::from_iter(validator.iter_errors(&sarif).map(|error| error.to_string()));
        assert_eq!(errors, [""; 0], "{sarif:#}");
        assert_eq!(sarif["runs"][0]["results"].as_array().unwrap().len(), count);
        sarif["runs"][0]["results"] = json!([{"message": {"text": "a"}, "level": "high"}]);
        assert!(!validator.is_valid(&sarif));
    }
}
