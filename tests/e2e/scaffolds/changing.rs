//! The scaffolds that edit the project, in real runs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::*;
use crate::support::{Finished, wait_until};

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

const WRECK: &str = "[[write a.js broken]] [[bash rm untracked.md; mkdir new; echo x > new/x]]";

/// Makes each agent whose prompt has one of these files replace that file's text.
fn editing(files: &[&str]) -> Vec<(String, String)> {
    files.iter().map(|file| (file.to_string(), format!("[[write {file} new]]"))).collect()
}

/// The reviewer approves, and rules about a file do not reach it.
fn steer(sandbox: &Sandbox, edits: &[(String, String)], rules: &[(&str, &str)]) {
    let for_author =
        |(file, given): &(String, String)| (format!(r"\n{file}\n</untrusted"), given.clone());
    let own: Vec<_> = edits.iter().map(for_author).collect();
    let own = own.iter().map(|(text, given)| (text.as_str(), given.as_str()));
    let approves = ("You are reviewing", r#"[[reply {"objections": [], "approvesAll": true}]]"#);
    sandbox.steer(&own.chain([approves]).chain(rules.iter().copied()).collect::<Vec<_>>());
}

fn statuses(record: &Value) -> Value {
    column(&record["output"]["results"], "status")
}

#[test]
fn a_failed_migration_leaves_the_project_as_it_was_and_a_patch() {
    let sandbox = repository();
    let status = sandbox.git(&["status", "--porcelain"]);
    let fails = "[[bash for f in it*; do echo broken > \"$f\"; done]] [[fail]]";
    steer(&sandbox, &[("a.js".into(), WRECK.into())], &[("pwned", fails)]);
    let record = run(&sandbox, "large-migration", migration(&["a.js", AWKWARD]));
    assert_eq!(statuses(&record), json!(["failed-rolled-back", "failed-rolled-back"]));
    assert_eq!(column(&record["output"]["results"], "attempts"), json!([2, 1]));
    assert_eq!(record["verdict"]["passed"], false);
    assert_eq!(
        ["a.js", "untracked.md", ".env", AWKWARD].map(|file| sandbox.read(file)),
        ["unsaved\r\nwork", "notes", "secret", "old\n"]
    );
    assert_eq!(sandbox.git(&["status", "--porcelain"]), status);
    assert!(artifact(&record, "rolled-back/1.patch").contains("+broken"));
}

#[test]
fn an_edit_to_a_tracked_file_that_the_check_writes_too_lands() {
    let sandbox = repository();
    let edit = r"[[write a.js new]] [[append b.js dependency]]";
    steer(&sandbox, &[("a.js".into(), edit.into())], &[]);
    let verify = "sed -i s/old/locked/ b.js";
    run(
        &sandbox,
        "large-migration",
        json!({"instruction": "do", "files": ["a.js"], "verifyCmd": verify}),
    );
    assert_eq!(
        sandbox.read("b.js").split_whitespace().collect::<Vec<_>>(),
        ["locked", "dependency"]
    );
}

#[test]
fn a_change_that_is_taken_back_takes_its_ignored_files_along() {
    let sandbox = repository();
    sandbox.write(".gitignore", ".env\ngenerated\n");
    let edit = "[[write a.js new]] [[bash echo bad > generated]]";
    steer(&sandbox, &[("a.js".into(), edit.into())], &[]);
    let fails_in_the_project = "test -f .git || ! test -e generated";
    let input = json!({"instruction": "do", "files": ["a.js"], "verifyCmd": fails_in_the_project});
    assert_eq!(statuses(&run(&sandbox, "large-migration", input)), json!(["failed-rolled-back"]));
    assert!(!sandbox.path("generated").exists());
}

#[test]
fn a_migration_is_measured_and_repaired_even_outside_a_repository() {
    let sandbox = Sandbox::new();
    for file in ["a.js", "b.js", "c.js"] {
        sandbox.write(file, "old");
    }
    let skip = r#"[[merge {"status": "skipped"}]]"#;
    let first = [("a.js".into(), "[[write a.js broken]]".into()), ("b.js".into(), skip.into())];
    steer(&sandbox, &first, &[("Repair the edit", "[[write a.js new]]")]);
    let record = run(&sandbox, "large-migration", migration(&[]));
    assert_eq!(statuses(&record), json!(["migrated", "skipped", "failed-rolled-back"]));
    assert_eq!(
        (pick(&record["output"]["results"][0], "attempts verified"), sandbox.read("a.js")),
        (json!([2, true]), "new".into())
    );
    assert!(artifact(&record, "migration.json").contains("The file was not changed"));
}

#[test]
fn comments_and_conflicts_go_back_to_the_author() {
    let sandbox = repository();
    sandbox.write("list", "start\n");
    let edit =
        |file| (format!("{file}.js"), format!("[[write {file}.js new]] [[append list {file}]]"));
    let objects =
        r#"{"objections": [{"file": "a.js", "comments": "say newer"}], "approvesAll": false}"#;
    let review = format!(r#"[[replies {objects} | {{"objections": [], "approvesAll": true}}]]"#);
    let rules = [
        ("You are reviewing", review.as_str()),
        ("say newer", "[[write a.js newer]]"),
        ("Your edit conflicts", "[[write list both]]"),
    ];
    steer(&sandbox, &["a", "b"].map(edit), &rules);
    let record = run(&sandbox, "large-migration", migration(&["a.js", "b.js"]));
    assert_eq!((statuses(&record), &record["ok"]), (json!(["migrated", "migrated"]), &json!(true)));
    assert_eq!(["a.js", "b.js", "list"].map(|file| sandbox.read(file)), ["newer", "new", "both"]);
}

#[test]
fn what_turns_the_project_red_is_taken_back_and_ignored_files_are_not() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", ".env\n*.sqlite\nuploads/\n");
    let files = ["a.js", "b.js", "c.js"];
    for file in files.iter().chain(&[".env", "db.sqlite", "uploads/1", ".pi/keep"]) {
        sandbox.write(&format!("app/{file}"), "old");
    }
    sandbox.commit_all();
    fs::set_permissions(sandbox.path("app/b.js"), fs::Permissions::from_mode(0o600)).unwrap();
    steer(&sandbox, &editing(&files), &[]);
    let gate =
        "echo used >> db.sqlite; echo $$ > junit.xml; echo up > uploads/2; grep -q old a.js b.js";
    let input = json!({"instruction": "modernise", "verifyCmd": gate}).to_string();
    let mut command = sandbox.command(&["run", "large-migration", &input, "--json"]);
    let finished = Finished::from(command.current_dir(sandbox.path("app")).output().unwrap());
    assert_eq!(
        statuses(&finished.exits(5).json()),
        json!(["migrated", "failed-rolled-back", "migrated"])
    );
    let read = |file| sandbox.read(&format!("app/{file}"));
    assert_eq!(
        ["a.js", "b.js", "c.js", ".env", "uploads/1", "uploads/2"].map(read),
        ["new", "old", "new", "old", "old", "up\n"]
    );
    // The baseline, the batch, each of the three, one after the rollback, and the last.
    assert_eq!(read("db.sqlite").matches("used").count(), 7);
    assert_eq!(fs::metadata(sandbox.path("app/b.js")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_resume_pays_only_for_the_file_that_failed_and_its_review() {
    for (review, paid) in [(false, 1), (true, 2)] {
        let sandbox = Sandbox::new();
        let files: Vec<_> = (0..10).map(|number| format!("{number}.js")).collect();
        let files: Vec<_> = files.iter().map(String::as_str).collect();
        files.iter().for_each(|file| sandbox.write(file, "old"));
        sandbox.commit_all();
        steer(&sandbox, &editing(&files), &[(r"\n0.js\n", "[[fail]]")]);
        let mut input = migration(&files);
        input["review"] = review.into();
        assert_eq!(run(&sandbox, "large-migration", input)["output"]["counts"]["migrated"], 9);

        steer(&sandbox, &editing(&files), &[]);
        let before = sandbox.launches().len();
        let resumed = sandbox.moonflow(&["resume", "latest", "--json"]).exits(0);
        assert_eq!(resumed.json()["output"]["counts"]["migrated"], 10);
        assert_eq!(sandbox.launches().len() - before, paid, "{}", resumed.stderr);
        assert!(files.iter().all(|file| sandbox.read(file) == "new"));
    }
}

#[test]
fn a_migration_stops_on_red_and_previews_without_write_access() {
    let gated = |results| {
        let input = json!({"task": "t", "verifyCmd": "make", "maxRepairs": 0});
        rehearse("large-migration", input, json!({"$bash": {"make": results}}))
    };
    let red = gated(fail());
    assert_eq!((&red.output()["aborted"], red.labels().len()), (&json!(true), 0));
    let stuck = gated(in_turn(json!(["", "", "", "", fail()])));
    assert!(stuck.output()["aborted"]["reason"].as_str().unwrap().contains("taken back"));

    let unverified = rehearse("large-migration", json!({"task": "t"}), json!({}));
    assert_eq!(unverified.output()["counts"]["appliedUnverified"], 3);
    let skipped = json!({"migrate:*": {"status": "skipped", "notes": ""}});
    assert_eq!(rehearse("large-migration", json!({"task": "t"}), skipped).0["ok"], false);
    let preview = rehearse("large-migration", json!({"task": "t", "dryRun": true}), json!({}));
    assert_eq!(preview.output()["counts"]["dryRunPreview"], 3);
    assert_eq!(preview.agent("preview:a.js")["tools"], json!(["read", "grep", "find", "ls"]));
}

fn bugs() -> Value {
    let bugs =
        json!(["real bug", {"title": "REAL BUG"}, "imagined", {"id": "x", "claim": "crasher"}]);
    let test = "touch ran; test ! -e bug.test || grep fixed a.js";
    json!({"bugs": bugs, "attemptFix": true, "verifyCmd": test})
}

const PROVERS: [(&str, &str); 2] = [
    ("real bug", "[[write bug.test x]]"),
    ("Fix the cause", r#"[[write a.js fixed]] [[merge {"fixVerified": true}]]"#),
];

#[test]
fn bug_verify_proves_a_fix_with_the_command_and_leaves_no_trace() {
    let sandbox = repository();
    let status = sandbox.git(&["status", "--porcelain"]);
    sandbox.steer(&[&PROVERS[..], &[("crasher", WRECK), ("crasher", "[[fail]]")]].concat());
    let record = run(&sandbox, "bug-verify", bugs());
    let output = &record["output"];
    assert_eq!(
        output["counts"],
        json!({"total": 3, "reproduced": 1, "notReproduced": 0, "inconclusive": 2, "fixVerified": 1})
    );
    assert_eq!(pick(&output["confirmed"][0], "id evidence"), json!(["b1", "exit code 1"]));
    assert_eq!(sandbox.git(&["status", "--porcelain"]), status);
    sandbox.git(&["apply", &format!("{}/patches/1.patch", record["runDir"].as_str().unwrap())]);
    assert!(sandbox.read("a.js").starts_with("fixed") && sandbox.path("bug.test").exists());
}

#[test]
fn bug_verify_killed_at_any_agent_ends_as_a_clean_run_does() {
    let clean = repository();
    clean.steer(&PROVERS);
    let expected = run(&clean, "bug-verify", bugs())["output"].take();
    for stop in ["real bug", "Fix the cause", "imagined"] {
        let sandbox = repository();
        let status = sandbox.git(&["status", "--porcelain"]);
        sandbox.steer(&[&PROVERS[..], &[(stop, "[[write bug.test half]] [[hang]]")]].concat());
        let mut first = sandbox.command(&["run", "bug-verify", &bugs().to_string()]);
        let mut first = first.stderr(std::process::Stdio::null()).spawn().unwrap();
        let is_half =
            |cwd: &Path| fs::read_to_string(cwd.join("bug.test")).is_ok_and(|it| it == "half");
        wait_until("it has edited", || sandbox.launches().iter().any(|it| is_half(&it.cwd)));
        first.kill().unwrap();
        first.wait().unwrap();
        assert_eq!(sandbox.git(&["status", "--porcelain"]), status);

        sandbox.steer(&PROVERS);
        assert_eq!(sandbox.moonflow(&["resume", "--json"]).exits(0).json()["output"], expected);
        assert_eq!(sandbox.git(&["status", "--porcelain"]), status);
        assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1);
    }
}

#[test]
fn bug_verify_needs_a_quoted_failure() {
    let verdict = |status| json!({"status": status, "repro": "r", "evidence": ""});
    let answers = json!({"repro:b1": verdict("reproduced"), "repro:b2": verdict("not-reproduced")});
    let run = rehearse("bug-verify", json!({"bugs": ["a", "b"]}), answers.clone());
    assert_eq!(
        column(&run.artifact("reproductions.json"), "status"),
        json!(["inconclusive", "not-reproduced"])
    );
    assert_eq!(rehearse("bug-verify", json!({"bugs": ["a"]}), answers).0["ok"], false);
    assert!(rehearse("bug-verify", json!({"bugs": []}), json!({})).text().contains("no bugs"));
    rehearse("bug-verify", json!({"topic": "t"}), json!({"finder": fail()})).is_inconclusive();
}
