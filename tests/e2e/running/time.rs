//! Timeouts, outages and waiting for quota.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;

use super::spending::api_project;
use super::{finish, project, signal};
use crate::support::mock::{Mock, Reply};
use crate::support::wait_until;

const TWELVE: &str =
    "return parallel(Array.from({length: 12}, (_, i) => () => agent(`item ${i}`)))";

#[test]
fn none_and_zero_lift_every_timeout() {
    let sandbox = project(
        "await agent('[[delay 1100]]'); return [limits.timeoutMs, limits.agentTimeoutMs, limits.syncTimeoutMs]",
    );
    for word in ["none", "0"] {
        let flags = ["--timeout", word, "--agent-timeout", word, "--sync-timeout", word];
        assert_eq!(sandbox.run(&flags).exits(0).json()["output"], json!([0, 0, 0]));
    }
    sandbox.write(".pi/moonflow.toml", "[limits]\ntimeout = 0\nagent_timeout = 'none'");
    assert_eq!(sandbox.run(&[]).exits(0).json()["output"], json!([0, 0, 60_000]));
    let source = "return [await agent('[[delay 1200]] a', {timeoutMs: 0}), (await bash('sleep 1.2', {timeoutMs: 0})).ok]";
    assert_eq!(
        project(source).run(&["--agent-timeout", "1s"]).exits(0).json()["output"],
        json!(["echo: a", true])
    );
}

#[test]
fn time_in_which_the_run_is_suspended_does_not_count() {
    let sandbox = project(
        "return Promise.all([agent('[[wait go]] a'), bash('touch up; until ls go; do sleep 0.05; done').then((it) => it.ok)])",
    );
    let child = sandbox.spawn(&["run", "w", "--agent-timeout", "4s", "--timeout", "4s"]);
    sandbox.await_launches(1);
    wait_until("the command has started", || sandbox.path("up").exists());
    signal(&child, Signal::SIGSTOP);
    sandbox.write("go", "");
    std::thread::sleep(Duration::from_millis(4500));
    signal(&child, Signal::SIGCONT);
    assert_eq!(finish(child).exits(0).json(), json!(["echo: a", true]));
}

#[test]
fn a_script_that_computes_for_long_has_its_line_noted_and_goes_on() {
    let sandbox = project("await sleep(1)\nwhile (args) {}\nreturn 1");
    sandbox
        .run(&["--sync-timeout", "6s"])
        .exits(1)
        .says("and is at .pi/workflows/w.js:2")
        .says("ran for 6");
}

#[test]
fn an_outage_is_waited_out_and_then_pauses_the_run() {
    let (answered, is_back) = (AtomicUsize::new(0), Arc::new(AtomicBool::new(false)));
    let is_up = Arc::clone(&is_back);
    let mock = Mock::start(move |_| {
        match answered.fetch_add(1, Ordering::SeqCst) < 4 || is_up.load(Ordering::SeqCst) {
            true => Reply::text("fine"),
            false => Reply::error(503, "down"),
        }
    });
    let sandbox = api_project(&mock, TWELVE);
    sandbox
        .run(&["--outage-timeout", "2s"])
        .exits(4)
        .says("trying again")
        .says("provider unavailable");
    is_back.store(true, Ordering::SeqCst);
    let record = sandbox.resume(&[]).exits(0).json();
    assert_eq!(
        (&record["output"], &record["cachedCalls"]),
        (&json!(["fine"; 12].to_vec()), &json!(4))
    );
}

#[test]
fn a_known_renewal_of_quota_is_waited_for_only_when_asked() {
    let renewal = jiff::Timestamp::now().as_second() + 1;
    let spent = json!({ "error": { "type": "usage_limit_reached", "message": "The usage limit has been reached", "resets_at": renewal } });
    let spent = Reply::Raw(429, spent.to_string());
    let mock = Mock::in_turn([spent.clone(), spent, Reply::text("fine")]);
    let sandbox = api_project(&mock, "return agent('hi')");
    sandbox.run(&[]).exits(4).says("quota");
    let record =
        sandbox.resume(&["--wait-for-quota"]).exits(0).says("waiting for quota until").json();
    assert_eq!(record["output"], "fine");
}

#[test]
fn agents_queue_when_few_files_may_be_open() {
    let sandbox = project(
        "return parallel(Array.from({length: 200}, (_, i) => () => agent(`[[delay 300]] ${i}`)))",
    );
    let run = format!(
        "ulimit -n 256; exec {} run w --concurrency 200 --max-agents 200",
        crate::support::MOONFLOW
    );
    let output = sandbox.program(sandbox.outside("bin/bash")).args(["-c", &run]).output().unwrap();
    crate::support::Finished::from(output).exits(0).says("agents run at once, not 200");
}
