//! The supervisor and the guardian, with children that misbehave.

use std::path::Path;
use std::process::{Child, Stdio};

use moonflow::store::lock::RunLock;

use super::{assert_fails_with, call, output};
use crate::support::launches::is_running;
use crate::support::{Sandbox, wait_until};

const LEAVES_TWO: &str = "[[grandchild one]] [[daemon two]]";

fn family(sandbox: &Sandbox) -> [i32; 3] {
    wait_until("the grandchildren start", || sandbox.path("two").exists());
    let id = |file| sandbox.read(file).parse().unwrap();
    [sandbox.launches()[0].pid, id("one"), id("two")]
}

fn start(sandbox: &Sandbox, source: &str) -> Child {
    sandbox.workflow("test", source);
    sandbox.command(&["run", "test"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Waits as a resume does.
fn wait_for_the_lock(sandbox: &Sandbox) {
    let runs = sandbox.moonflow(&["runs", "--json"]).json();
    let run_dir = Path::new(runs[0]["runDir"].as_str().unwrap());
    wait_until("the lock is free", || RunLock::reserve(&sandbox.project(), run_dir).is_ok());
}

#[test]
fn a_loser_that_ignores_sigterm_is_ended_with_all_that_it_started() {
    let sandbox = Sandbox::new();
    let loser = format!("[[ignore-term]] {LEAVES_TWO} [[hang]]");
    let source = format!(
        "await race([() => agent('{loser}'), () => agent('[[wait start]]')]);
        return await agent('[[wait end]]');"
    );
    let mut run = start(&sandbox, &source);
    wait_until("the loser has children", || sandbox.path("two").exists());
    let loser = sandbox.launches().into_iter().find(|launch| launch.prompt == loser).unwrap();
    let family =
        [loser.pid, sandbox.read("one").parse().unwrap(), sandbox.read("two").parse().unwrap()];
    assert_eq!(family.map(is_running), [true; 3]);
    sandbox.write("start", "");
    wait_until("the loser's family is gone", || family.map(is_running) == [false; 3]);
    sandbox.write("end", "");
    assert!(run.wait().unwrap().success());
}

#[test]
fn grandchildren_neither_hold_up_an_answer_nor_outlive_the_run() {
    let sandbox = Sandbox::new();
    assert_eq!(
        output(&sandbox, &format!("return await agent('{LEAVES_TWO} [[reply ok]]');")),
        "ok"
    );
    assert_eq!(family(&sandbox).map(is_running), [false; 3]);
}

#[test]
fn a_killed_run_stays_locked_until_its_agents_are_gone() {
    let sandbox = Sandbox::new();
    let mut run =
        start(&sandbox, &format!("return await agent('[[ignore-term]] {LEAVES_TWO} [[hang]]');"));
    let family = family(&sandbox);
    run.kill().unwrap();
    run.wait().unwrap();
    wait_for_the_lock(&sandbox);
    assert_eq!(family.map(is_running), [false; 3]);
}

#[test]
fn a_run_killed_while_it_launches_leaves_no_agent() {
    let sandbox = Sandbox::new();
    let source = "return await agents(Array.from({ length: 40 }, (_, n) => n + ' [[hang]]'));";
    sandbox.workflow("test", source);
    let mut run = sandbox.command(&["run", "test", "--concurrency", "40"]);
    let mut run = run.stderr(Stdio::null()).spawn().unwrap();
    wait_until("one is launched", || !sandbox.launches().is_empty());
    run.kill().unwrap();
    run.wait().unwrap();
    wait_for_the_lock(&sandbox);
    assert!(!sandbox.launches().iter().any(|launch| is_running(launch.pid)));
}

#[test]
fn a_flood_is_stopped() {
    assert_fails_with(&call(&Sandbox::new(), "'[[flood]]'", ""), "more output than can be kept");
}

#[test]
fn silence_is_a_stall() {
    assert_fails_with(&call(&Sandbox::new(), "'[[hang]]'", "stallMs: 100"), "silent for 100ms");
}

#[test]
fn a_failing_program_is_quoted() {
    let result = call(&Sandbox::new(), "'[[say half]] [[fail 7]]'", "");
    assert_fails_with(&result, "exit code 7: the stand-in was told to fail");
    assert_eq!(result["code"], 7);
}

#[test]
fn a_key_reaches_the_agent_and_not_its_logs() {
    let sandbox = Sandbox::new().with("MY_KEY", "hunter2-hunter2").with("OTHER", "x");
    let source = "const [key, other] = await agents(['[[env MY_KEY]]', '[[env OTHER]]'], { keys: ['MY_KEY'] });
        return [key.output.length, other.output, key.artifactPath];";
    let seen = output(&sandbox, source);
    assert_eq!((&seen[0], &seen[1]), (&15.into(), &"<unset>".into()));
    let log = sandbox.read(&seen[2].as_str().unwrap().replace(".md", ".stdout.log"));
    assert!(log.contains("[secret]") && !log.contains("hunter2"), "{log}");
}

#[test]
fn agents_are_one_level_deeper_and_commands_are_not() {
    let sandbox = Sandbox::new().with("PI_DYNAMIC_WORKFLOWS_DEPTH", "1");
    let source = "await agent('hi', { env: { PI_DYNAMIC_WORKFLOWS_DEPTH: 0 } });
        return (await bash('echo $PI_DYNAMIC_WORKFLOWS_DEPTH')).stdout;";
    assert_eq!(output(&sandbox, source), "1\n");
    assert_eq!(sandbox.launches()[0].depth.as_deref(), Some("2"));
}
