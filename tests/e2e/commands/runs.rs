use serde_json::json;

use super::{RUNS_DIR, assert_has, assert_prints, column};
use crate::support::launches::is_running;
use crate::support::{Sandbox, wait_until};

const WAITS: &str = "return await agent('[[wait go]]');";

#[test]
fn looking_creates_nothing() {
    let sandbox = Sandbox::bare();
    for command in ["runs", "sessions", "answer"] {
        assert_eq!(sandbox.json_of(&[command]), json!([]));
    }
    sandbox.moonflow(&["cleanup", "all"]).exits(0);
    for command in ["view", "cancel", "delete-run"] {
        sandbox.moonflow(&[command]).exits(2).says("no runs yet");
    }
    for folder in ["project", "home"] {
        assert_eq!(sandbox.outside(folder).read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_reference_names_one_run_or_is_refused() {
    let sandbox = Sandbox::new();
    let [old, other, new] =
        ["audit", "audit-two", "audit"].map(|name| sandbox.finished_run(name, "return 1;"));
    assert_eq!(column(&sandbox.json_of(&["runs"]), "runId"), [&new, &other, &old]);
    let tail = &old[old.len() - 8..];
    for (reference, id) in
        [("latest", &new), ("audit", &new), ("two", &other), (&old, &old), (tail, &old)]
    {
        assert_eq!(sandbox.json_of(&["view", reference])["runId"], **id, "{reference}");
    }
    sandbox.moonflow(&["delete-run", "aud", "--yes"]).exits(2).says("several runs").says(&other);
    sandbox.moonflow(&["delete-run", "", "--yes"]).exits(2).says("empty");
    sandbox.moonflow(&["view", "%"]).exits(2).says("no run matches");
    sandbox.moonflow(&["runs", "--limit", "1"]).exits(0).says("2 older runs");
}

#[test]
fn a_view_has_the_failures_and_the_cost_of_each_phase() {
    let sandbox = Sandbox::new();
    sandbox.finished_run(
        "review",
        "phase('Priced'); await agent('[[usage 100 50 0.25]]', { label: 'a|b' });
         phase('Unpriced'); await agent('[[usage 10 5]]');
         await agent('[[error 400 too long]]', { label: 'broken' });
         log('\\x1b[2Jwiped'); await writeArtifact('notes.md', 'x'); return 'the end';",
    );
    let record = sandbox.json_of(&["view"]);
    assert_eq!(
        [&record["ok"], &record["resumable"], &record["cost"]],
        [&json!(false), &json!(true), &json!(null)]
    );
    assert_eq!(
        record["phases"][0],
        json!({"phase": "Priced", "agents": 1, "tokens": 150, "cost": 0.25, "knownCost": 0.25})
    );
    assert_eq!(column(&record["failures"], "agent"), ["broken"]);

    sandbox.workflow("review", "return 2;");
    let page = sandbox.moonflow(&["view"]).exits(0).stdout;
    assert_has(
        &page,
        &["completed with failures", "broken: ", "too long", "moonflow resume", "has changed"],
    );
    assert_has(
        &page,
        &["| a\\|b | completed |", "| 15 | unknown |", " wiped\n", "- notes.md (1 B)", "the end"],
    );
    assert!(!page.contains('\x1b'));
    assert_prints(sandbox.moonflow(&["runs"]), &["completed with failures", "resumable", "$0.25+"]);
}

#[test]
fn a_live_run_is_protected_until_it_is_cancelled() {
    let sandbox = Sandbox::new();
    let id = sandbox.started_run("slow", WAITS);
    sandbox.finished_run("later", "return 1;");
    wait_until("the agent starts", || sandbox.launches().len() == 1);
    sandbox.moonflow(&["delete-run", &id, "--yes"]).exits(2).says("is live");
    assert_eq!(
        sandbox.json_of(&["cleanup", "--keep=0", "-y"]),
        json!({"removed": 1, "kept": 1, "errors": []})
    );

    assert_prints(sandbox.moonflow(&["stop"]), &[&id, "cancelled", "moonflow resume"]);
    assert!(!is_running(sandbox.launches()[0].pid));
    assert_prints(sandbox.moonflow(&["cancel", "slow"]), &["is not running"]);
    sandbox.moonflow(&["rm-run"]).exits(2).says("--yes");
    sandbox.moonflow(&["rm-run", "-y"]).exits(0);
    assert!(!sandbox.path(RUNS_DIR).join(&id).exists());
    assert_eq!(sandbox.json_of(&["runs"]), json!([]));
}

#[test]
fn cancel_does_not_guess_between_live_runs() {
    let sandbox = Sandbox::new();
    let ids = ["one", "two"].map(|name| sandbox.started_run(name, WAITS));
    sandbox.moonflow(&["cancel"]).exits(2).says(&ids[0]).says(&ids[1]);
    assert_eq!(sandbox.json_of(&["cancel", "one"])["state"], "cancelled");
    assert_eq!(sandbox.json_of(&["cancel"])["runId"], ids[1]);
}

#[test]
fn a_crashed_run_is_stale_and_its_old_pid_is_never_signalled() {
    let sandbox = Sandbox::new();
    let id = sandbox.started_run("slow", WAITS);
    sandbox.kill_run(&id);
    let mut bystander = sandbox
        .program(sandbox.outside("bin/cat"))
        .stdin(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    sandbox.write(&format!("{RUNS_DIR}/{id}/run.pid"), bystander.id().to_string());
    assert_prints(sandbox.moonflow(&["cancel", &id]), &["is not running: stale"]);
    assert!(bystander.wait().unwrap().success());
}

#[test]
fn an_untrusted_projects_runs_are_kept_outside_it() {
    let sandbox = Sandbox::new();
    let outside = sandbox.json_of(&["run", "hello", "--untrusted"]);
    assert!(!sandbox.path(".pi").exists());
    assert_has(outside["runDir"].as_str().unwrap(), &["home/.pi/agent/workflows/runs/"]);
    sandbox.finished_run("own", "return 1;");
    assert_eq!(column(&sandbox.json_of(&["runs"]), "workflow"), ["own", "hello"]);
    assert_eq!(column(&sandbox.json_of(&["runs", "--untrusted"]), "workflow"), ["hello"]);
    assert_eq!(sandbox.json_of(&["view", "hello"])["output"], outside["output"]);
    let resumed = sandbox.json_of(&["resume", "hello", "--force"]);
    assert_eq!((&resumed["runDir"], &resumed["cachedCalls"]), (&outside["runDir"], &json!(2)));
}
