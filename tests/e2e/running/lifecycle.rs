use std::process::Stdio;

use nix::sys::signal::Signal;
use serde_json::json;

use super::{finish, project, signal};
use crate::support::launches::is_running;
use crate::support::{Finished, MOONFLOW, Sandbox, wait_until};

#[test]
fn ctrl_c_cancels_cleanly_and_prints_the_resume_command() {
    let sandbox = project("await agent('a'); return agent('b')");
    sandbox.steer(&[("b", "[[hang]]")]);
    let child = sandbox.spawn(&["run", "w", "--json"]);
    sandbox.await_launches(2);
    signal(&child, Signal::SIGINT);
    let run = finish(child).exits(130);
    let id = run.json()["runId"].as_str().unwrap().to_owned();
    run.says(&format!("moonflow resume {}", &id[id.len() - 8..]));
    assert!(!is_running(sandbox.launches()[1].pid));
    sandbox.steer(&[]);
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&[]).exits(0)), ["b"]);
}

#[test]
fn a_second_ctrl_c_ends_a_child_that_ignores_the_first() {
    let sandbox = project(
        "return bash(`trap 'touch asked' TERM; echo $$ > pid; while :; do sleep 0.05; done`)",
    );
    let child = sandbox.spawn(&["run", "w"]);
    wait_until("the command runs", || !sandbox.lines("pid").is_empty());
    signal(&child, Signal::SIGINT);
    wait_until("it was asked to stop", || sandbox.path("asked").exists());
    signal(&child, Signal::SIGINT);
    finish(child).exits(130);
    assert!(!is_running(sandbox.lines("pid")[0].parse().unwrap()));
}

#[test]
fn a_started_run_outlives_its_command_and_cannot_be_resumed_while_live() {
    let sandbox = project("return agent(`${args.text} [[wait go]]`)");
    let started = sandbox.moonflow(&["start", "w", "hi", "--json"]).exits(0).json();
    assert_eq!((&started["state"], &started["background"]), (&json!("running"), &json!(true)));
    sandbox.resume(&["--force"]).exits(2);
    sandbox.write("go", "");
    sandbox.await_state("completed");
    wait_until("the report is written", || super::run_dir(&started).join("report.html").exists());
}

#[test]
fn under_nohup_a_hang_up_does_not_stop_it() {
    let sandbox = project("return agent('[[wait go]]')");
    let mut command = sandbox.program("bash");
    command.args(["-c", "trap '' HUP; exec \"$0\" run w", MOONFLOW]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    sandbox.await_launches(1);
    signal(&child, Signal::SIGHUP);
    sandbox.write("go", "");
    finish(child).exits(0);
}

#[test]
fn start_reports_a_bad_workflow_itself() {
    project("return agnet('a')").moonflow(&["start", "w"]).exits(2).says("agnet");
}

#[test]
fn twenty_runs_at_once_do_not_disturb_each_other() {
    let sandbox = project("return parallel([1, 2, 3].map((i) => () => agent(`${args.n}.${i}`)))");
    let start = |n| sandbox.spawn(&["run", "w", &format!(r#"{{"n": {n}}}"#), "--json"]);
    let children: Vec<_> = (0..20).map(start).collect();
    for (n, child) in children.into_iter().enumerate() {
        assert_eq!(
            finish(child).exits(0).json()["output"],
            json!([1, 2, 3].map(|i| format!("echo: {n}.{i}")))
        );
    }
    assert_eq!(sandbox.moonflow(&["runs", "--json"]).json().as_array().unwrap().len(), 20);
}

/// A limit on the size of files refuses writes as a full disk does, and needs no privileges.
fn run_with_small_files(sandbox: &Sandbox) -> Finished {
    let limited = "trap '' XFSZ; ulimit -f 400; exec \"$0\" run w --json";
    sandbox.program("bash").args(["-c", limited, MOONFLOW]).output().unwrap().into()
}

#[test]
fn a_disk_that_takes_no_more_fails_the_run_and_leaves_it_resumable() {
    let sandbox =
        project("for (let i = 0; i < 30; i++) await agent(`${i} [[repeat 20000 x]]`); return 1");
    let run = run_with_small_files(&sandbox).exits(1).says("cannot write the journal");
    assert_eq!(run.json()["state"], "failed");
    assert!((2..30).contains(&sandbox.launches().len()));
    sandbox.resume(&[]).exits(0);
    assert!(sandbox.launches().len() <= 31);
}

#[test]
fn an_append_that_the_disk_cut_short_is_whole_and_single_after_the_resume() {
    let sandbox = project("await appendFile('log', 'y'.repeat(9000)); return 1");
    let before = "x".repeat(400 * 1024 - 100);
    sandbox.write("log", &before);
    run_with_small_files(&sandbox).exits(1).says("cannot append");
    sandbox.resume(&[]).exits(0);
    assert!(sandbox.read("log") == before + &"y".repeat(9000));
}

#[test]
fn start_passes_on_an_input_that_can_be_read_only_once() {
    let sandbox = project("return writeFile('got', args.text)");
    let line = "exec \"$0\" start w --input-file <(echo once)";
    Finished::from(sandbox.program("bash").args(["-c", line, MOONFLOW]).output().unwrap()).exits(0);
    sandbox.await_state("completed");
    assert_eq!(sandbox.read("got"), "once");
}
