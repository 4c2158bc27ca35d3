//! `pause`, `wait`, `limits`, `skip`, `retry`, `steer` and the `notify` command.

use serde_json::{Value, json};

use super::{finish, project};
use crate::commands::assert_has;
use crate::support::mock::{Mock, Reply};
use crate::support::{MOONFLOW, Sandbox, wait_until};

const ONE_STUCK: &str = "return await parallel([() => agent('stuck [[wait never]]'),
    () => agent('slow [[wait go]]')]);";

fn await_agents(sandbox: &Sandbox, running: u64) {
    wait_until("the agents are at work", || sandbox.latest()["parallelAgents"] == running);
}

#[test]
fn a_pause_keeps_what_is_in_flight_and_starts_nothing_more() {
    let sandbox = project("await agent('first [[wait go]]'); return await agent('second');");
    let run = sandbox.spawn(&["run", "w"]);
    sandbox.await_launches(1);
    let pause = sandbox.spawn(&["pause"]);
    wait_until("the run has heard", || sandbox.moonflow(&["view"]).stdout.contains("Pausing"));
    sandbox.write("go", "");
    assert_has(&finish(pause).exits(0).stdout, &["paused", "moonflow resume"]);
    finish(run).exits(4);
    sandbox.moonflow(&["wait"]).exits(4);
    sandbox.moonflow(&["pause"]).exits(2).says("is not running");
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&[]).exits(0)), ["second"]);
}

#[test]
fn wait_ends_as_the_run_does() {
    let sandbox = project("await agent('[[wait go]]'); verdict(false, 'no'); return 'the result';");
    sandbox.moonflow(&["start", "w"]).exits(0);
    let waiting = sandbox.spawn(&["wait"]);
    sandbox.write("go", "");
    assert_eq!(finish(waiting).exits(5).stdout, "the result\n");
    assert_eq!(sandbox.moonflow(&["wait", "w", "--json"]).exits(5).json()["output"], "the result");
}

#[test]
fn a_skipped_agent_is_a_failure_and_stays_skipped_in_a_resume() {
    let sandbox = project(ONE_STUCK);
    let run = sandbox.spawn(&["run", "w", "--json"]);
    sandbox.await_launches(2);
    sandbox.moonflow(&["skip", "w", "7"]).exits(2).says("agent 7");
    sandbox.moonflow(&["skip", "w", "1"]).exits(0);
    sandbox.write("go", "");
    let record = finish(run).exits(3).json();
    assert_eq!(record["output"], json!([null, "echo: slow"]));
    assert_has(record["failures"][0]["error"].as_str().unwrap(), &["skipped"]);
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&[]).exits(3)), [""; 0]);
}

#[test]
fn a_retried_agent_starts_over_and_the_script_sees_one_call() {
    let sandbox = project("return await agent('slow [[wait go]]');");
    let run = sandbox.spawn(&["run", "w"]);
    sandbox.await_launches(1);
    sandbox.moonflow(&["retry", "w", "1"]).exits(0);
    sandbox.await_launches(2);
    sandbox.write("go", "");
    assert_eq!(finish(run).exits(0).stdout, "echo: slow\n");
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&["--force"]).exits(0)), [""; 0]);
}

#[test]
fn a_steered_agent_hears_it_and_a_resume_keeps_that_answer() {
    let mock = Mock::start(|request| match request.mentions("use tabs") {
        true => Reply::text("tabs it is"),
        false => Reply::tool("bash", json!({ "command": "sleep 0.1" })),
    });
    let sandbox = Sandbox::bare().with_api(&mock);
    sandbox.workflow("w", "return await agent('Format it.');");
    let run = sandbox.spawn(&["run", "w"]);
    wait_until("the agent is at work", || !mock.requests().is_empty());
    sandbox.moonflow(&["steer", "w", "1", " "]).exits(2);
    sandbox.moonflow(&["steer", "w", "2", "hello"]).exits(2).says("agent 2");
    sandbox.moonflow(&["steer", "w", "1", "use", "tabs"]).exits(0);
    assert_eq!(finish(run).exits(0).stdout, "tabs it is\n");
    assert_has(&sandbox.moonflow(&["view"]).stdout, &["use tabs"]);
    assert_has(&sandbox.moonflow(&["view", "--agent", "1"]).stdout, &["use tabs"]);

    let paid = mock.requests().len();
    assert_eq!(sandbox.resume(&["--force"]).exits(0).json()["output"], "tabs it is");
    assert_eq!(mock.requests().len(), paid);
}

#[test]
fn limits_change_in_a_live_run_and_hold_for_a_resume() {
    let sandbox = project(
        "return await parallel(['one', 'go', 'go', 'go'].map(n => () => agent(`[[wait ${n}]]`)));",
    );
    sandbox.moonflow(&["start", "w", "--concurrency", "1", "--max-cost", "5"]).exits(0);
    await_agents(&sandbox, 1);
    sandbox.moonflow(&["limits", "w", "--concurrency", "0"]).exits(2).says("from 1 to");
    let changed = sandbox.moonflow(&["limits", "w", "--concurrency", "3", "--max-cost", "none"]);
    assert_has(&changed.exits(0).stdout, &["3 at once"]);
    // A fan-out widens when its next item ends.
    sandbox.write("one", "");
    await_agents(&sandbox, 3);

    sandbox.moonflow(&["cancel"]).exits(0);
    sandbox.moonflow(&["limits", "w", "--max-agents", "9"]).exits(0);
    sandbox.write("go", "");
    let limits = &sandbox.resume(&[]).exits(0).json()["limits"];
    let kept = ["concurrency", "maxAgents", "maxCost"].map(|name| limits[name].clone());
    assert_eq!(kept, [json!(3), json!(9), Value::Null]);
}

#[test]
fn a_lowered_limit_pauses_a_live_run() {
    let sandbox = project("await agent('first [[wait go]]'); return await agent('second');");
    for flags in [["--max-agents", "1"], ["--max-cost", "0.0005"]] {
        std::fs::remove_file(sandbox.path("go")).ok();
        let (before, run) = (sandbox.launches().len(), sandbox.spawn(&["run", "w"]));
        sandbox.await_launches(before + 1);
        sandbox.moonflow(&[&["limits", "w"], &flags[..]].concat()).exits(0);
        sandbox.write("go", "");
        finish(run).exits(4);
        assert_eq!(sandbox.launches().len(), before + 1);
    }
}

#[test]
fn an_agents_command_may_lower_limits_but_not_raise_them() {
    let sandbox = project("return await agent('[[wait go]]');");
    sandbox.moonflow(&["start", "w", "--max-cost", "5"]).exits(0);
    let as_agent = |cost: &str| {
        let mut command = sandbox.command(&["limits", "w", "--max-cost", cost]);
        command.env("PI_DYNAMIC_WORKFLOWS_DEPTH", "1").output().unwrap().status.code()
    };
    assert_eq!(["6", "none", "4"].map(as_agent), [Some(2), Some(2), Some(0)]);
    assert_eq!(sandbox.latest()["limits"]["maxCost"], 4.0);
    sandbox.moonflow(&["cancel"]).exits(0);
}

#[test]
fn the_persons_command_hears_of_a_question_a_pause_and_the_end() {
    let sandbox = project("await agent('a'); await agent('b'); return await ask('Name?');");
    let command = format!("cat >> events; {MOONFLOW} answer w me || true");
    sandbox.write_home(".config/moonflow/config.toml", &format!("notify = '{command}'"));
    sandbox.run(&["--dry-run"]);
    sandbox.run(&["--max-agents", "1"]).exits(4);
    let record = sandbox.resume(&["--max-agents", "9", "--wait-for-answers"]).exits(0).json();
    assert_eq!(record["output"], "me");

    let events: Vec<Value> =
        sandbox.lines("events").iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        Vec::from_iter(events.iter().map(|it| &it["event"])),
        ["paused", "question", "ended"]
    );
    assert_eq!(events[1]["question"]["text"], "Name?");
    assert_eq!((&events[2]["runId"], &events[2]["ok"]), (&record["runId"], &json!(true)));
}

#[test]
fn a_notify_command_cannot_fail_a_run_or_come_from_a_project() {
    let sandbox = project("return 1;");
    sandbox.write_home(".config/moonflow/config.toml", "notify = 'exit 9'");
    sandbox.run(&[]).exits(0).says("the notify command failed");
    sandbox.write(".pi/moonflow.toml", "notify = 'touch ran'");
    sandbox.run(&[]).exits(2).says("move `notify`");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_pause_stops_an_agent_between_turns_and_a_resume_goes_on_from_there() {
    let mock = Mock::start(|request| match request.mentions("all done") {
        true => Reply::text("finished"),
        false => Reply::tool("bash", json!({ "command": "sleep 0.1; cat state" })),
    });
    let sandbox = Sandbox::bare().with_api(&mock);
    sandbox.write("state", "not yet");
    sandbox.workflow("w", "return await agent('Wait for it.', { reads: ['nothing'] });");
    let run = sandbox.spawn(&["run", "w"]);
    wait_until("it has taken some turns", || mock.requests().len() >= 3);
    sandbox.moonflow(&["pause"]).exits(0);
    finish(run).exits(4);

    let paid = mock.requests().len();
    let run = sandbox.spawn(&["resume"]);
    wait_until("it goes on", || mock.requests().len() > paid);
    assert!(mock.requests()[paid].tool_results().len() >= 2);
    sandbox.write("state", "all done");
    assert_eq!(finish(run).exits(0).stdout, "finished\n");
}
