//! `verdict()`.

use super::*;

#[test]
fn a_no_exits_with_5_and_shows_in_every_view() {
    let sandbox = Sandbox::new();
    sandbox.workflow(
        "w",
        "verdict(false, 'two bugs'); verdict(true); return agent('[[say report]]');",
    );
    let run = sandbox.moonflow(&["run", "w"]).exits(5).says("Verdict: not passed: two bugs");
    assert!(!run.stdout.is_empty() && !run.stderr.contains("Continue it"), "{run:?}");

    let record = sandbox.moonflow(&["view", "--json"]).json();
    assert_eq!(record["verdict"], json!({"passed": false, "reason": "two bugs"}));
    assert_eq!((&record["state"], &record["ok"]), (&json!("completed"), &json!(false)));
    assert!(sandbox.moonflow(&["runs"]).stdout.contains("did not pass"));
    assert!(sandbox.moonflow(&["view"]).stdout.contains("not passed: two bugs"));
    sandbox.moonflow(&["resume", "latest"]).exits(2).says("--force");

    sandbox.workflow("w", "verdict(true, 'mended'); return 1;");
    sandbox.moonflow(&["resume", "latest", "--force"]).exits(0).says("Verdict: passed: mended");
}

#[test]
fn a_yes_hides_no_failure_and_a_no_leaves_the_run_resumable() {
    let source = |passed| format!("await agent('[[fail]]'); verdict({passed}); return 1;");
    run(&Sandbox::new(), &source(true), &[]).exits(3);
    assert_eq!(run(&Sandbox::new(), &source(false), &[]).exits(5).json()["resumable"], true);
    run(&Sandbox::new(), "verdict(false); throw new Error('x');", &[]).exits(1);
}

#[test]
fn only_true_passes() {
    run(&Sandbox::new(), "verdict(args.missing); return 1;", &[]).exits(5);
    run(&Sandbox::new(), "verdict(String(false)); return 1;", &[]).exits(1).says("true or false");
}

#[test]
fn a_sub_workflows_verdict_stands_unless_its_parent_gives_one() {
    let sandbox = Sandbox::new();
    sandbox.workflow("child", "verdict(false, 'red'); return 1;");
    run(&sandbox, "return workflow('child');", &[]).exits(5).says("says child: red");
    run(&sandbox, "verdict(true); return workflow('child');", &[]).exits(0);
}

#[test]
fn made_up_answers_do_not_fail_a_dry_run() {
    let sandbox = Sandbox::bare();
    let source = "verdict(await agent('x', { label: 'judge' }) === 'yes'); return 1;";
    run(&sandbox, source, &["--dry-run"]).exits(0).says("not passed");
    sandbox.write("answers.json", r#"{"judge": "no"}"#);
    run(&sandbox, source, &["--dry-run", "--answers", "answers.json"]).exits(5);
}
