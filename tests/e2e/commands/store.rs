use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use rusqlite::Connection;
use serde_json::Value;

use super::{RUNS_DIR, assert_has, column};
use crate::support::{Finished, Sandbox};

const FIRST_FORMAT: &str = ".pi/workflows/runs/moonflow.db";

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

/// Stops for want of the file `later`, after one agent.
const UNFINISHED: &str = "const a = await agent('one'); await readFile('later'); return a;";

impl Sandbox {
    /// What a command that must succeed prints in another project of the same person's.
    fn json_in(&self, dir: &Path, arguments: &[&str]) -> Value {
        let mut command = self.command(&[arguments, &["--json"]].concat());
        Finished::from(command.current_dir(dir).output().unwrap()).exits(0).json()
    }
}

fn truncate(file: &Path, length: u64) {
    fs::File::options().write(true).open(file).unwrap().set_len(length).unwrap();
}

#[test]
fn a_journal_from_a_newer_release_is_refused_untouched_and_stops_no_other_run() {
    let sandbox = Sandbox::new();
    let journal = sandbox.journal(&sandbox.finished_run("w", "return 1;"));
    Connection::open(&journal).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = fs::read(&journal).unwrap();
    for arguments in [&["view"][..], &["resume"], &["cleanup", "--keep=0", "-y"]] {
        sandbox.moonflow(arguments).exits(1).says("a newer moonflow").says("journal.db");
    }
    assert_has(&sandbox.moonflow(&["doctor"]).exits(1).stdout, &["a newer moonflow"]);
    sandbox.moonflow(&["run", "w"]).exits(0);
    assert!(fs::read(&journal).unwrap() == before);
}

#[test]
fn a_step_that_cleans_the_tree_loses_nothing() {
    for clean in ["git clean -fdxq", "git stash -aq"] {
        let sandbox = Sandbox::new();
        sandbox.workflow("w", "await writeArtifact('a/b.txt', 'kept'); const a = await agent('one');
            if (args.clean) await bash(args.clean, {throwOnError: true}); return a + await agent('two');");
        let git = "git init -q && git config user.name a && git config user.email a@b && git add . && git commit -qm 1";
        assert!(
            sandbox
                .program(sandbox.outside("bin/sh"))
                .args(["-c", git])
                .status()
                .unwrap()
                .success()
        );
        let earlier = sandbox.json_of(&["run", "w"]);
        let record = sandbox.json_of(&["run", "w", &format!(r#"{{"clean": "{clean}"}}"#)]);
        assert_eq!(record["output"], "echo: oneecho: two");
        assert_eq!(column(&sandbox.json_of(&["runs"]), "state"), ["completed"; 2]);
        sandbox.json_of(&["view", earlier["runId"].as_str().unwrap()]);
        for run in [earlier, record] {
            let dir = Path::new(run["runDir"].as_str().unwrap());
            assert_eq!(fs::read_to_string(dir.join("a/b.txt")).unwrap(), "kept");
            assert!(dir.join("result.json").exists() && dir.join("workflow-source.js").exists());
            let pages = fs::read_dir(dir.join("agents")).unwrap().flatten();
            assert_eq!(pages.filter(|it| it.path().extension().unwrap() == "md").count(), 2);
        }
        assert_eq!(sandbox.read(&format!("{RUNS_DIR}/.gitignore")), "*\n");
    }
}

#[test]
fn a_page_that_is_deleted_while_its_agent_works_comes_back() {
    let sandbox = Sandbox::new();
    let script = "const working = agents(['[[delay 600]] [[reply ANSWER]]']);
        await bash(`until rm ${args.runs}/*/agents/*.md; do sleep 0.01; done`);
        return readFile((await working)[0].artifactPath)";
    sandbox.workflow("w", script);
    let record = sandbox.json_of(&["run", "w", &format!(r#"{{"runs": "{RUNS_DIR}"}}"#)]);
    assert_has(record["output"].as_str().unwrap(), &["## prompt", "## agent\n    ANSWER"]);
}

#[test]
fn an_agent_with_a_new_label_keeps_its_page() {
    let sandbox = Sandbox::new();
    sandbox.workflow("w", "return agent('one', { label: 'first' })");
    sandbox.moonflow(&["run", "w"]).exits(0);
    for label in ["second", "third"] {
        sandbox.workflow("w", &format!("return agent('one', {{ label: '{label}' }})"));
        sandbox.moonflow(&["resume", "--force"]).exits(0);
        let page = sandbox.moonflow(&["view", "--agent", "1"]).stdout;
        assert_has(&page, &[label, "0001-first.md", "## agent"]);
    }
}

#[test]
fn a_run_held_up_in_a_commit_holds_up_no_other() {
    let sandbox = Sandbox::new();
    let id = sandbox.started_run("slow", "return ask('?')");
    let writer = Connection::open(sandbox.journal(&id)).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    sandbox.finished_run("other", "return agent('one')");
    assert_eq!(column(&sandbox.json_of(&["runs"]), "state"), ["completed", "running"]);
    sandbox.moonflow(&["delete-run", "other", "--yes"]).exits(0);
    drop(writer);
    sandbox.moonflow(&["cancel", &id]).exits(0);
}

#[test]
fn a_run_whose_journal_is_deleted_under_it_says_so() {
    let sandbox = Sandbox::new();
    sandbox.workflow("w", "await bash('rm -r ~/.local/state/moonflow/runs/*/*/'); return 1");
    sandbox.moonflow(&["run", "w"]).exits(1).says("has been deleted");
}

#[test]
fn a_resume_waits_for_a_holder_that_is_dying() {
    let sandbox = Sandbox::new();
    let id = sandbox.finished_run("w", "return agent('one')");
    Connection::open(sandbox.journal(&id)).unwrap().execute("DELETE FROM endings", []).unwrap();
    let holder = fs::File::open(sandbox.journal(&id).with_file_name("run.pid")).unwrap();
    holder.lock().unwrap();
    let resume = sandbox.command(&["resume"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    std::thread::sleep(std::time::Duration::from_millis(300));
    holder.unlock().unwrap();
    Finished::from(resume.unwrap().wait_with_output().unwrap()).exits(0);
}

#[test]
fn of_a_journal_cut_anywhere_what_is_readable_is_kept() {
    let source =
        "const all = []; for (let i = 0; i < 12; i++) all.push(await agent(i + 'x'.repeat(6000)));
        return all.map((it) => it.length).join()";
    let expected = [vec!["6007"; 10], vec!["6008"; 2]].concat().join(",");
    let mut paid_again = Vec::new();
    for share in [0.0, 0.3, 0.8, 0.999] {
        let sandbox = Sandbox::new();
        let id = sandbox.finished_run("w", source);
        let journal = sandbox.journal(&id);
        truncate(&journal, (journal.metadata().unwrap().len() as f64 * share) as u64);
        sandbox.finished_run("other", "return 1");
        assert_eq!(sandbox.json_of(&["runs"]).as_array().unwrap().len(), 2);
        assert_has(&sandbox.moonflow(&["doctor"]).exits(1).stdout, &[&id, "was damaged"]);
        sandbox.moonflow(&["doctor"]).exits(0);
        let before = sandbox.launches().len();
        assert_eq!(sandbox.json_of(&["resume", &id, "--force"])["output"], expected);
        paid_again.push(sandbox.launches().len() - before);
    }
    assert!(paid_again[0] == 12 && paid_again[3] < 6, "{paid_again:?}");
}

#[test]
fn the_index_is_rebuilt_from_the_journals() {
    let sandbox = Sandbox::new();
    let ids = ["a", "b"].map(|name| sandbox.finished_run(name, "return 1;"));
    let before = sandbox.json_of(&["runs"]);
    let index = sandbox.journal(&ids[0]).parent().unwrap().with_file_name(".index");
    truncate(&index.join(&ids[0]), 9);
    assert_eq!(sandbox.json_of(&["runs"]), before);
    fs::remove_dir_all(&index).unwrap();
    assert_eq!(sandbox.json_of(&["runs"]), before);
    assert_eq!(fs::read_dir(index).unwrap().count(), 2);
}

#[test]
fn a_project_that_moved_keeps_its_runs_even_without_their_folders() {
    for has_folders in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.finished_run("w", UNFINISHED);
        sandbox.write("later", "");
        if !has_folders {
            fs::remove_dir_all(sandbox.path(RUNS_DIR)).unwrap();
        }
        let new = sandbox.outside("new");
        fs::rename(sandbox.outside("project"), &new).unwrap();
        let record = sandbox.json_in(&new, &["resume"]);
        assert_eq!(record["output"], "echo: one");
        assert!(Path::new(record["runDir"].as_str().unwrap()).starts_with(&new));
        assert_eq!(record["agentCount"], 1);
    }
}

#[test]
fn a_copy_of_a_project_has_runs_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.finished_run("w", UNFINISHED);
    let copy = sandbox.outside("copy");
    let mut cp = std::process::Command::new("cp");
    assert!(cp.arg("-R").arg(sandbox.outside("project")).arg(&copy).status().unwrap().success());
    fs::write(copy.join("later"), "").unwrap();
    let record = sandbox.json_in(&copy, &["resume"]);
    assert_eq!(record["agentCount"], 1);
    assert_eq!(column(&sandbox.json_of(&["runs"]), "state"), ["failed"]);
    sandbox.moonflow(&["delete-run", "w", "--yes"]).exits(0);
    assert_eq!(column(&sandbox.json_in(&copy, &["runs"]), "state"), ["completed"]);
}

#[test]
fn only_its_owner_can_read_what_a_run_stores_and_deleting_it_leaves_nothing() {
    let sandbox = Sandbox::new();
    let id = sandbox.finished_run("w", "await writeArtifact('a/b', 'c'); return agent('one')");
    sandbox.moonflow(&["report"]).exits(0);
    let (folder, journal) = (sandbox.path(RUNS_DIR).join(&id), sandbox.journal(&id));
    let mut walk = ignore::WalkBuilder::new(&folder);
    for entry in walk.add(sandbox.project().state_dir).standard_filters(false).build() {
        let path = entry.unwrap().into_path();
        let mode = path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
    }
    sandbox.moonflow(&["delete-run", &id, "--yes"]).exits(0);
    assert!(!folder.exists() && !journal.parent().unwrap().exists());
}

#[test]
fn a_text_is_stored_once_and_comes_back_as_it_was() {
    let sandbox = Sandbox::new();
    let text = "\"a\\\\\" \u{1} é\\".repeat(9000);
    sandbox.write("big", &text);
    let source = "let text; for (let i = 0; i < 20; i++) text = await readFile('big'); return text";
    let id = sandbox.finished_run("w", source);
    assert_eq!(sandbox.json_of(&["view"])["output"], text);
    assert!(sandbox.journal(&id).metadata().unwrap().len() < 4 * text.len() as u64);
}

/// Each `store-v<N>.sql` is a dump of a store that a release made, and is never changed.
fn project_of_the_first_release() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.workflow("old", include_str!("store-v1.js"));
    fs::create_dir_all(sandbox.path(RUNS_DIR)).unwrap();
    let connection = Connection::open(sandbox.path(FIRST_FORMAT)).unwrap();
    connection.execute_batch(include_str!("store-v1.sql")).unwrap();
    sandbox
}

#[test]
fn a_run_from_the_first_release_is_shown_and_resumed() {
    let sandbox = project_of_the_first_release();
    let record = sandbox.json_of(&["view"]);
    assert_eq!(column(&record["agents"], "state"), ["completed", "failed"]);
    assert_eq!(record["input"]["topic"], "owls");
    sandbox.write("mended", "");
    assert_eq!(sandbox.json_of(&["resume"])["output"], "echo: about owls, echo: second, once");
    assert_eq!(sandbox.launches().len(), 1);
    assert!(!sandbox.path("ran").exists());

    sandbox.moonflow(&["delete-run", "old", "--yes"]).exits(0);
    fs::remove_dir_all(sandbox.project().state_dir).unwrap();
    assert_eq!(sandbox.json_of(&["runs"]), serde_json::json!([]));
}

#[test]
fn a_damaged_store_of_the_first_release_gives_what_it_can_and_is_kept() {
    for (lost_bytes, runs) in [(4096, 2), (u64::MAX, 1)] {
        let sandbox = project_of_the_first_release();
        let file = sandbox.path(FIRST_FORMAT);
        truncate(&file, file.metadata().unwrap().len().saturating_sub(lost_bytes).max(50));
        let before = fs::read(&file).unwrap();
        sandbox.moonflow(&["run", "hello"]).exits(0).says("moonflow.db is damaged");
        assert_eq!(sandbox.json_of(&["runs"]).as_array().unwrap().len(), runs);
        assert_has(&sandbox.moonflow(&["doctor"]).exits(1).stdout, &["moonflow.db is damaged"]);
        assert!(fs::read(&file).unwrap() == before);
    }
}
