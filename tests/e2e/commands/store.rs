use std::fs;
use std::process::Stdio;

use super::{RUNS_DIR, column};
use crate::support::{Finished, Sandbox};

const DATABASE: &str = ".pi/workflows/runs/moonflow.db";

#[test]
fn twenty_first_runs_at_once_make_one_store() {
    let sandbox = Sandbox::new();
    sandbox.workflow("echo", "await writeArtifact('n', args.n); return args.n;");
    let start = |n| {
        let mut command = sandbox.command(&["run", "echo", &format!(r#"{{"n": {n}}}"#)]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let children: Vec<_> = (0..20).map(start).collect();
    for (n, child) in children.into_iter().enumerate() {
        assert_eq!(
            Finished::from(child.wait_with_output().unwrap()).exits(0).stdout.trim(),
            n.to_string()
        );
    }
    assert_eq!(column(&sandbox.json_of(&["runs"]), "state"), ["completed"; 20]);
    assert_eq!(sandbox.read(&format!("{RUNS_DIR}/.gitignore")), "*\n");
    let entries = fs::read_dir(sandbox.path(RUNS_DIR)).unwrap().flatten();
    assert_eq!(
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(".tmp")).count(),
        0
    );
}

#[test]
fn a_store_from_a_newer_release_is_refused_untouched() {
    let sandbox = Sandbox::new();
    sandbox.finished_run("w", "return 1;");
    let connection = rusqlite::Connection::open(sandbox.path(DATABASE)).unwrap();
    connection.pragma_update(None, "user_version", 999).unwrap();
    drop(connection);
    let before = fs::read(sandbox.path(DATABASE)).unwrap();
    for arguments in [&["runs"][..], &["run", "w"], &["resume"], &["cleanup", "--keep=0", "-y"]] {
        sandbox.moonflow(arguments).exits(1).says("a newer moonflow").says("moonflow.db");
    }
    assert!(fs::read(sandbox.path(DATABASE)).unwrap() == before);
}

#[test]
fn a_damaged_store_is_named_and_kept() {
    let sandbox = Sandbox::new();
    let junk = "this is no database, although it is long enough to have a header".repeat(20);
    sandbox.write(DATABASE, &junk);
    for arguments in [&["runs"][..], &["run", "hello"]] {
        sandbox.moonflow(arguments).exits(1).says("moonflow.db").says("not a database");
    }
    assert_eq!(sandbox.read(DATABASE), junk);
}

#[test]
fn a_project_that_moved_keeps_its_runs() {
    let (old, new) = (Sandbox::new(), Sandbox::new());
    old.finished_run("w", "const a = await agent('one'); await readFile('later'); return a;");
    fs::rename(old.path(".pi"), new.path(".pi")).unwrap();
    new.write("later", "");
    let record = new.json_of(&["resume"]);
    assert_eq!(record["output"], "echo: one");
    assert!(record["runDir"].as_str().unwrap().starts_with(new.path(RUNS_DIR).to_str().unwrap()));
    assert!(new.launches().is_empty());
}

/// Each `store-v<N>.sql` is a dump of a store that a release made, and is never changed.
#[test]
fn a_run_from_the_first_release_is_shown_and_resumed() {
    let sandbox = Sandbox::new();
    sandbox.workflow("old", include_str!("store-v1.js"));
    fs::create_dir_all(sandbox.path(RUNS_DIR)).unwrap();
    let connection = rusqlite::Connection::open(sandbox.path(DATABASE)).unwrap();
    connection.execute_batch(include_str!("store-v1.sql")).unwrap();
    drop(connection);

    let record = sandbox.json_of(&["view"]);
    assert_eq!(column(&record["agents"], "state"), ["completed", "failed"]);
    assert_eq!(record["input"]["topic"], "owls");
    sandbox.write("mended", "");
    assert_eq!(sandbox.json_of(&["resume"])["output"], "echo: about owls, echo: second, once");
    assert_eq!(sandbox.launches().len(), 1);
    assert!(!sandbox.path("ran").exists());
}
