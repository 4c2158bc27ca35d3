//! The scaffolds that edit the project, in real runs.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::support::wait_until;

const AWKWARD: &str = "it's $(touch pwned) *.js";

/// A repository with staged, unstaged, untracked and ignored work in it.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in ["a.js", "b.js", AWKWARD, "staged.md"] {
        sandbox.write(file, "old\n");
    }
    sandbox.write(".gitignore", ".env\n");
    sandbox.write(".gitattributes", "* text=auto\n");
    sandbox.commit_all();
    sandbox.write("staged.md", "staged\n");
    sandbox.git(&["add", "staged.md"]);
    sandbox.write("a.js", "unsaved\r\nwork");
    sandbox.write("untracked.md", "notes");
    sandbox.write(".env", "secret");
    sandbox
}

fn run(sandbox: &Sandbox, workflow: &str, input: Value) -> Value {
    let record = sandbox.moonflow(&["run", workflow, &input.to_string(), "--json"]).json();
    assert_eq!(record["state"], "completed", "{record}");
    record
}

fn artifact(record: &Value, name: &str) -> String {
    fs::read_to_string(format!("{}/{name}", record["runDir"].as_str().unwrap())).unwrap()
}

fn migration(files: &[&str]) -> Value {
    json!({"instruction": "modernise", "files": files, "verifyCmd": "! grep -l broken *.js", "maxRepairs": 1})
}

const WRECK: &str =
    "[[write a.js broken]] [[bash rm untracked.md .gitignore; mkdir new; echo x > new/x]]";

#[test]
fn a_failed_migration_is_rolled_back_to_the_uncommitted_work() {
    let sandbox = repository();
    let status = sandbox.git(&["status", "--porcelain"]);
    sandbox.steer(&[
        ("a.js", WRECK),
        ("pwned", "[[bash for f in it*; do echo broken > \"$f\"; done]] [[fail]]"),
    ]);
    let record = run(&sandbox, "large-migration", migration(&["a.js", AWKWARD]));
    let output = &record["output"];
    assert_eq!(
        column(&output["results"], "status"),
        json!(["failed-rolled-back", "failed-rolled-back"])
    );
    assert_eq!(
        (column(&output["results"], "attempts"), &output["finalVerify"]["green"]),
        (json!([2, 1]), &json!(true))
    );
    assert_eq!(
        ["a.js", "untracked.md", ".env", AWKWARD].map(|file| sandbox.read(file)),
        ["unsaved\r\nwork", "notes", "secret", "old\n"]
    );
    assert_eq!(sandbox.git(&["status", "--porcelain"]), status);
    assert!(
        artifact(&record, "rolled-back/1.patch").contains("+broken")
            && !sandbox.path("new").exists()
    );
}

#[test]
fn a_migration_is_measured_and_repaired_even_outside_a_repository() {
    let sandbox = Sandbox::new();
    for file in ["a.js", "b.js", "c.js"] {
        sandbox.write(file, "old");
    }
    let skip = r#"[[merge {"status": "skipped"}]]"#;
    sandbox.steer(&[
        ("a.js", "[[write a.js broken]]"),
        ("Repair the edit", "[[write a.js new]]"),
        ("b.js", skip),
    ]);
    let record = run(&sandbox, "large-migration", migration(&[]));
    let results = &record["output"]["results"];
    assert_eq!(column(results, "status"), json!(["migrated", "skipped", "failed-rolled-back"]));
    assert_eq!(
        (pick(&results[0], "attempts verified"), sandbox.read("a.js")),
        (json!([2, true]), "new".into())
    );
    assert!(artifact(&record, "migration.json").contains("The file was not changed"));
}

#[test]
fn a_rollback_keeps_permissions_and_a_nested_repository_is_not_edited() {
    let sandbox = repository();
    fs::set_permissions(sandbox.path("a.js"), fs::Permissions::from_mode(0o600)).unwrap();
    sandbox.write("inner/n.js", "old");
    sandbox.git(&["-C", "inner", "init"]);
    sandbox.git(&["-C", "inner", "add", "."]);
    sandbox.git(&["-C", "inner", "commit", "-m", "start"]);
    sandbox.steer(&[("a.js", "[[write a.js broken]]"), ("n.js", "[[write inner/n.js new]]")]);
    let record = run(&sandbox, "large-migration", migration(&["inner/n.js", "a.js"]));
    assert_eq!(column(&record["output"]["results"], "attempts"), json!([0, 2]));
    assert_eq!(["inner/n.js", "a.js"].map(|it| sandbox.read(it)), ["old", "unsaved\r\nwork"]);
    assert_eq!(fs::metadata(sandbox.path("a.js")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_skip_that_changed_other_files_is_rolled_back() {
    let sandbox = repository();
    sandbox.steer(&[("b.js", r#"[[write a.js broken]] [[merge {"status": "skipped"}]]"#)]);
    let record = run(&sandbox, "large-migration", migration(&["b.js"]));
    assert_eq!(record["output"]["results"][0]["status"], "failed-rolled-back");
    assert_eq!(sandbox.read("a.js"), "unsaved\r\nwork");
}

#[test]
fn work_that_a_passing_migration_overwrote_can_be_had_back() {
    let sandbox = repository();
    sandbox.steer(&[("b.js", "[[bash git checkout a.js]] [[write b.js new]]")]);
    let record = run(&sandbox, "large-migration", migration(&["./b.js"]));
    let result = &record["output"]["results"][0];
    let (_, patch) = result["notes"].as_str().unwrap().split_once("git apply -R ").unwrap();
    sandbox.git(&["apply", "-R", patch]);
    assert_eq!((&result["status"], sandbox.read("b.js")), (&json!("migrated"), "new".into()));
    assert_eq!(sandbox.read("a.js"), "unsaved\r\nwork");
}

#[test]
fn a_rollback_after_a_resume_spares_what_was_done_meanwhile() {
    let sandbox = repository();
    sandbox.steer(&[("a.js", "[[write a.js broken]] [[touch started]] [[hang]]")]);
    let input = migration(&["a.js", "b.js"]).to_string();
    let mut first = sandbox
        .command(&["run", "large-migration", &input])
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the agent has edited", || sandbox.path("started").exists());
    first.kill().unwrap();
    first.wait().unwrap();

    sandbox.write("untracked.md", "written meanwhile");
    sandbox.steer(&[]);
    let output = &sandbox.moonflow(&["resume", "--json"]).json()["output"];
    assert_eq!(
        ["a.js", "untracked.md"].map(|file| sandbox.read(file)),
        ["unsaved\r\nwork", "written meanwhile"]
    );
    assert_eq!(output["aborted"]["stoppedBefore"], "b.js");
}

#[test]
fn a_migration_stops_on_red_and_previews_without_write_access() {
    let gated = |results| {
        rehearse(
            "large-migration",
            json!({"task": "t", "verifyCmd": "make", "maxRepairs": 0}),
            json!({"$bash": {"make": results}}),
        )
    };
    let red = gated(fail());
    assert_eq!((&red.output()["aborted"], red.labels().len()), (&json!(true), 0));
    let stuck = gated(in_turn(json!(["", fail()])));
    assert_eq!(
        (&stuck.output()["aborted"]["stoppedBefore"], &stuck.output()["counts"]["processed"]),
        (&json!("b.py"), &json!(1))
    );

    assert_eq!(
        rehearse("large-migration", json!({"task": "t"}), json!({})).output()["counts"]["appliedUnverified"],
        3
    );
    let preview = rehearse("large-migration", json!({"task": "t", "dryRun": true}), json!({}));
    assert_eq!(preview.output()["counts"]["dryRunPreview"], 3);
    assert_eq!(preview.agent("preview:a.js")["tools"], json!(["read", "grep", "find", "ls"]));
}

#[test]
fn bug_verify_proves_a_fix_with_the_command_and_leaves_the_tree_as_it_was() {
    let sandbox = repository();
    let status = sandbox.git(&["status", "--porcelain"]);
    sandbox.steer(&[
        ("real bug", "[[write bug.test x]]"),
        ("Fix the cause", r#"[[write a.js fixed]] [[merge {"fixVerified": true}]]"#),
        ("crasher", WRECK),
        ("crasher", "[[fail]]"),
    ]);
    let bugs =
        json!(["real bug", {"title": "REAL BUG"}, "imagined", {"id": "x", "claim": "crasher"}]);
    let input = json!({"bugs": bugs, "attemptFix": true, "verifyCmd": "test ! -e bug.test || grep fixed a.js"});
    let record = run(&sandbox, "bug-verify", input);
    let output = &record["output"];
    assert_eq!(
        output["counts"],
        json!({"total": 3, "reproduced": 1, "notReproduced": 0, "inconclusive": 2, "fixVerified": 1})
    );
    assert_eq!(
        pick(&output["confirmed"][0], "id evidence treeDirty"),
        json!(["b1", "exit code 1", false])
    );
    assert_eq!(
        (sandbox.git(&["status", "--porcelain"]), sandbox.read("a.js")),
        (status, "unsaved\r\nwork".into())
    );
    sandbox.git(&["apply", &format!("{}/patches/1.patch", record["runDir"].as_str().unwrap())]);
    assert!(sandbox.read("a.js").starts_with("fixed") && sandbox.path("bug.test").exists());
}

#[test]
fn bug_verify_needs_a_quoted_failure() {
    let verdict = |status| json!({"status": status, "repro": "r", "evidence": ""});
    let answers = json!({"repro:b1": verdict("reproduced"), "repro:b2": verdict("not-reproduced"), "$bash": {"# restore*": fail()}});
    let run = rehearse("bug-verify", json!({"bugs": ["a", "b"]}), answers);
    assert_eq!(
        column(&run.artifact("reproductions.json"), "status"),
        json!(["inconclusive", "not-reproduced"])
    );
    assert_eq!(run.output()["results"][0]["treeDirty"], true);
    assert!(rehearse("bug-verify", json!({"bugs": []}), json!({})).text().contains("no bugs"));
    rehearse("bug-verify", json!({"topic": "t"}), json!({"finder": fail()})).is_inconclusive();
}
