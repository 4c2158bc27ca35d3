//! `diff` and `undo`.

use serde_json::json;

use super::world::Trouble::Failure;
use super::world::{World, source};

const FIXES: &str =
    "await agent('fix src/a'); await agent('fix src/b'); await writeFile('new/c', '<c>')";

fn world() -> World {
    World::new([("src/a", source(&[0])), ("src/b", source(&[1]))])
}

#[test]
fn a_diff_has_the_runs_edits_and_none_of_the_persons() {
    let world = world();
    world.replace("src/a", "note1=", "note1=before");
    world.at("fix src/b", Failure).run(FIXES).exits(3);
    world.replace("src/a", "note2=", "note2=between");
    world.resume(&[]).exits(0);
    world.replace("src/b", "note2=", "note2=after");
    let sandbox = &world.sandbox;
    let patch = sandbox.moonflow(&["diff"]).exits(0).stdout;
    std::fs::write(sandbox.outside("patch"), &patch).unwrap();
    let counted = sandbox.git(&["apply", "--reverse", "--check", "--numstat", "../patch"]);
    let mut counted: Vec<_> = counted.lines().collect();
    counted.sort_unstable();
    assert_eq!(counted, ["0\t1\tnew/c", "1\t1\tsrc/a", "1\t1\tsrc/b"]);

    let first = sandbox.moonflow(&["diff", "--agent", "1", "--json"]).exits(0).json();
    assert_eq!(first["files"], json!([{ "path": "src/a", "change": "changed" }]));
    sandbox.moonflow(&["diff", "--agent", "9"]).exits(2).says("no agent 9");
    let report = sandbox.moonflow(&["report", "--out", "../report.html"]).exits(0);
    let page = std::fs::read_to_string(sandbox.outside("report.html")).unwrap();
    assert!(page.contains("<del>-slot0=BUG</del>") && page.contains("+&lt;c&gt;"), "{report:?}");
}

#[test]
fn undo_keeps_what_the_person_did_and_can_be_undone() {
    let world = world();
    let (sandbox, mut expected) = (&world.sandbox, world.files());
    world.run(FIXES).exits(0);
    world.replace("src/a", "note2=", "note2=mine");
    let done = world.files();
    expected.insert("src/a".into(), source(&[0]).replace("note2=", "note2=mine"));
    for _ in 0..2 {
        sandbox.moonflow(&["undo", "--yes"]).exits(0);
        assert_eq!(world.files(), expected);
        assert!(
            sandbox.moonflow(&["undo", "--yes"]).exits(0).stdout.contains("no edits to take off")
        );
        world.resume(&["--force"]).exits(2).says("--reapply");
        sandbox.moonflow(&["undo", "--yes", "--reapply"]).exits(0);
        assert_eq!(world.files(), done);
    }
    world.paid();
    world.resume(&["--force"]).exits(0);
    assert_eq!(world.files(), done);
    sandbox.moonflow(&["undo", "--yes"]).exits(0);
    world.resume(&["--force", "--reapply"]).exits(0);
    assert_eq!((world.files(), world.paid()), (done, vec![]));
}

#[test]
fn undo_changes_nothing_if_one_file_conflicts() {
    let world = world();
    world.run(FIXES).exits(0);
    world.replace("src/b", "FIXED", "mine");
    let files = world.files();
    world.sandbox.moonflow(&["undo", "--yes"]).exits(1).says("src/b");
    assert_eq!(world.files(), files);
}

#[test]
fn undo_takes_commits_off_unless_they_are_pushed() {
    let world = world();
    let (sandbox, first) = (&world.sandbox, world.files());
    world.run(&format!("{FIXES}; await bash('git add -A && git commit -qm Fix')")).exits(0);
    let state = || sandbox.git(&["log", "--format=%s"]) + &sandbox.git(&["status", "--short"]);
    sandbox.moonflow(&["undo", "--yes"]).exits(0);
    assert_eq!(state(), "test\n");
    sandbox.moonflow(&["undo", "--yes", "--reapply"]).exits(0);
    assert_eq!(state(), "Fix\ntest\n");
    sandbox.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    assert_eq!(sandbox.moonflow(&["undo", "--yes", "--json"]).exits(0).json()["commits"], "left");
    assert!(state().starts_with("Fix\ntest\n"));
    assert_eq!(world.files(), first);
}
