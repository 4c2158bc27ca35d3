use serde_json::json;

use super::project;
use crate::support::Sandbox;

#[test]
fn a_dry_run_needs_no_agent_and_is_marked() {
    let sandbox = Sandbox::bare();
    let run = sandbox.moonflow(&["run", "hello", "--dry-run", "--show-prompts"]).exits(0);
    assert!(run.says("Dry run").says("haiku").says("List 3 facts").stdout.contains("dry run"));
    assert!(!sandbox.path(".pi").exists());
}

#[test]
fn it_reads_for_real_and_launches_fetches_and_writes_nothing() {
    let sandbox = project(
        "await appendFile('notes', '!'); await writeArtifact('a.txt', 'kept'); await sleep(3000000)
         return [await readFile('notes'), (await bash('touch ran')).stdout, (await fetch('http://127.0.0.1:1/')).ok,
             await ask('Which?', {choices: ['a', 'b']}), (await agent('a', {schema: {properties: {n: {const: 7}}, required: ['n']}})).n]",
    );
    sandbox.write("notes", "real");
    let run = sandbox.run(&["--dry-run"]).exits(0).says("may be low").json();
    assert_eq!(run["output"], json!(["real!", "", true, "a", 7]));
    assert_eq!((&run["dryRun"], &run["artifacts"]), (&json!(true), &json!({"a.txt": "kept"})));
    assert_eq!((sandbox.read("notes").as_str(), sandbox.launches().len()), ("real", 0));
    assert!(!sandbox.path("ran").exists() && !sandbox.path(".pi/workflows/runs").exists());
}

#[test]
fn an_agent_answers_before_a_timeout_in_the_script() {
    let sandbox = project(
        "return Promise.race([sleep(1).then(() => 'late'), agent('a').then(() => 'answered')])",
    );
    assert_eq!(sandbox.run(&["--dry-run"]).exits(0).json()["output"], "answered");
}

#[test]
fn a_poll_that_made_up_answers_never_satisfy_meets_the_timeout() {
    let sandbox = project("while (!(await bash('status')).stdout) await sleep(60000); return 1");
    sandbox.run(&["--dry-run"]).exits(1).says("timed out");
}

#[test]
fn a_dry_resume_says_what_would_run_and_why_and_changes_nothing() {
    let sandbox = project(
        "await agent('kept'); await agent('edited', {label: 'e', effort: 'low'}); return agent('[[fail]]')",
    );
    let before = sandbox.run(&[]).exits(3).json();
    sandbox.workflow("w", "await agent('kept'); await agent('edited', {label: 'e', effort: 'high'}); return agent('[[fail]]')");
    let preview = sandbox.resume(&["--dry-run"]).exits(0).says("changed").json();
    let calls = preview["calls"].as_array().unwrap();
    assert_eq!(calls.iter().map(|call| &call["reused"]).collect::<Vec<_>>(), [true, false, false]);
    assert_eq!(
        (&calls[1]["reason"], &calls[2]["reason"]),
        (&json!("its effort changed"), &json!("it failed"))
    );
    assert_eq!(sandbox.launches().len(), 3);
    assert_eq!(sandbox.latest()["integrity"], before["integrity"]);
}

#[test]
fn a_dry_resume_gives_a_range_that_holds_when_a_retry_may_edit_what_others_read() {
    let sandbox = project(
        "await agent('fix'); return parallel([1, 2, 3].map((n) => () => agent(`[[tool read a]] ${n}`, {tools: ['read']})))",
    );
    sandbox.write("a", "old");
    sandbox.steer(&[("fix", "[[fail]]")]);
    sandbox.run(&[]).exits(3);
    sandbox.steer(&[("fix", "[[write a new]]")]);
    let preview = sandbox.resume(&["--dry-run"]).exits(0).says("1 to 4").json();
    assert_eq!(preview["estimate"]["agents"], json!({ "least": 1, "most": 4 }));
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&[]).exits(0)).len(), 4);
}
