use std::fs::File;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{assert_prints, column};
use crate::support::Sandbox;

/// `delete name: reason` for each item.
fn plan(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let items = sandbox.json_of(&[&["cleanup", "--dry-run"], arguments].concat());
    let line = |item: &serde_json::Value| {
        let name = Path::new(item["path"].as_str().unwrap()).file_name().unwrap().display();
        let verdict = if item["delete"] == true { "delete" } else { "keep" };
        format!("{verdict} {name}: {}", item["reason"].as_str().unwrap())
    };
    items.as_array().unwrap().iter().map(line).collect()
}

fn write_old(sandbox: &Sandbox, name: &str) {
    sandbox.write(name, "return 1;");
    let two_days_ago = SystemTime::now() - Duration::from_hours(48);
    File::open(sandbox.path(name)).unwrap().set_modified(two_days_ago).unwrap();
}

#[test]
fn only_runs_beyond_the_newest_go_and_only_when_confirmed() {
    let sandbox = Sandbox::new();
    let [old, new] = ["a", "b"].map(|name| sandbox.finished_run(name, "return 1;"));
    assert_prints(
        sandbox.moonflow(&["gc", "run", "--keep=1", "-n"]),
        &["delete 1 run, and keep 1", &old],
    );
    sandbox.moonflow(&["prune", "--keep", "1"]).exits(2).says("--yes");
    assert_prints(sandbox.moonflow(&["cleanup", "--keep", "1", "-y"]), &["Removed 1, kept 1"]);
    assert_eq!(column(&sandbox.json_of(&["runs"]), "runId"), [new]);
    for malformed in ["--keep=x", "--older-than=3", "--nope", "everything"] {
        sandbox.moonflow(&["cleanup", "-y", malformed]).exits(2);
    }
}

#[test]
fn drafts_and_temporary_files_go_when_old_and_unused() {
    let sandbox = Sandbox::new();
    for name in ["INDEX.md", "notes.txt", "team/old.js", "used.js"] {
        write_old(&sandbox, &format!(".pi/workflows/drafts/{name}"));
    }
    sandbox.workflow("drafts/fresh", "return 1;");
    symlink("team/old.js", sandbox.path(".pi/workflows/drafts/link.js")).unwrap();
    sandbox.moonflow(&["run", "used"]).exits(0);
    assert_eq!(
        plan(&sandbox, &["drafts"]),
        [
            "keep INDEX.md: the index",
            "keep fresh.js: recent",
            "keep link.js: a link",
            "keep notes.txt: not a script",
            "delete old.js: old and unused",
            "keep used.js: named by a run"
        ]
    );
    write_old(&sandbox, ".pi/tmp/old");
    sandbox.write("precious/file", "x");
    symlink(sandbox.path("precious"), sandbox.path(".pi/tmp/link")).unwrap();
    assert_eq!(plan(&sandbox, &["tmp"]), ["keep link: recent", "delete old: old"]);
    assert_eq!(plan(&sandbox, &["temp", "--older-than=3d"])[1], "keep old: recent");
    assert_eq!(sandbox.json_of(&["cleanup", "all", "--older-than=0m", "-y"])["removed"], 4);
    assert_eq!(sandbox.read("precious/file"), "x");
}

#[test]
fn heartbeats_are_listed_and_cleaned_by_their_liveness() {
    let sandbox = Sandbox::bare();
    let (own, now, long_ago) =
        (std::process::id(), jiff::Timestamp::now(), jiff::Timestamp::UNIX_EPOCH);
    let soon = now + jiff::SignedDuration::from_hours(1);
    for (id, pid, time) in
        [("exited", i32::MAX as u32, now), ("live", own, soon), ("silent", own, long_ago)]
    {
        let heartbeat = json!({ "id": id, "pid": pid, "cwd": sandbox.outside("project"), "mode": "tui", "startedAt": time, "updatedAt": time });
        sandbox.write(&format!(".pi/live-sessions/{id}.json"), heartbeat.to_string());
    }
    sandbox.write(".pi/live-sessions/torn.json", "{");
    assert_eq!(
        column(&sandbox.json_of(&["sessions"]), "state"),
        ["live", "pid exited", "heartbeat stale"]
    );
    assert_eq!(
        plan(&sandbox, &[]),
        [
            "delete exited.json: pid exited",
            "keep live.json: live",
            "keep silent.json: heartbeat stale, but its process is alive",
            "keep torn.json: not a heartbeat that can be read"
        ]
    );
    assert_eq!(sandbox.json_of(&["cleanup", "sessions", "--all-stale", "-y"])["removed"], 2);
}

#[test]
fn what_is_still_in_use_stays_and_the_plan_says_why() {
    let sandbox = Sandbox::new();
    let age = |name: &str| {
        File::open(sandbox.path(name)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    };
    for (name, source) in [
        ("child", "return 'grandchild.js'"),
        ("computed1", "return 1"),
        ("grandchild", "return 1"),
        ("orphan", "return workflow('orphans-child')"),
        ("orphans-child", "return 1"),
    ] {
        sandbox.workflow(&format!("drafts/{name}"), source);
        age(&format!(".pi/workflows/drafts/{name}.js"));
    }
    sandbox.workflow("parent", "return workflow(`child`)");
    let id = sandbox.finished_run("w", "await workflow('computed' + 1); return readFile('none')");
    sandbox.write(".pi/tmp/work/deep/notes", "just edited");
    age(".pi/tmp/work/deep");
    age(".pi/tmp/work");
    assert_eq!(
        plan(&sandbox, &["all", "--keep=0"]),
        [
            &format!("keep {id}: unfinished; --unfinished deletes it"),
            "keep child.js: another workflow or a run calls it",
            "keep computed1.js: another workflow or a run calls it",
            "keep grandchild.js: another workflow or a run calls it",
            "delete orphan.js: old and unused",
            "delete orphans-child.js: old and unused",
            "keep work: holds something recent",
        ]
    );
    assert_eq!(sandbox.json_of(&["cleanup", "--keep=0", "--unfinished", "-y"])["removed"], 1);
}
