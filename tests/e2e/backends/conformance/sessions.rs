//! A conversation goes on where it stopped, and never reaches another call.

use std::process::Stdio;

use serde_json::json;

use super::On;
use crate::backends::{assert_fails_with, call, calling, run, saying};
use crate::support::mock::{Mock, Reply, Request};
use crate::support::{Finished, Sandbox, wait_until};

/// A tool call that leaves a line each time that it runs, and whose output is not in its command.
pub fn counted_step(on: On) -> Reply {
    on.shell("echo ran >> steps; echo $((6 * 7))x")
}

pub fn times_said(request: &Request, words: &str) -> usize {
    json!(request.messages()).to_string().matches(words).count()
}

pub fn last_request(mock: &Mock) -> Request {
    mock.requests().pop().unwrap()
}

pub fn an_outage_goes_on_from_the_last_turn(on: On) {
    let outage = || Reply::error(503, "overloaded");
    let mock = calling([outage(), counted_step(on), outage()]);
    let sandbox = on.sandbox(&mock);
    assert_eq!(call(&sandbox, "'the one task'", "")["output"], "done");
    let last = last_request(&mock);
    assert!(last.mentions("42x"));
    assert_eq!((times_said(&last, "the one task"), sandbox.read("steps").as_str()), (1, "ran\n"));
}

pub fn a_schema_retry_goes_on_in_the_session(on: On) {
    let replies = [counted_step(on), Reply::text("no JSON here"), Reply::text(r#"{"n": 1}"#)];
    let mock = Mock::in_turn(replies);
    let result = call(&on.sandbox(&mock), "'the one task'", "schema: { type: 'object' }");
    assert_eq!(result["data"], json!({ "n": 1 }));
    let last = last_request(&mock);
    assert!(last.mentions("42x") && last.mentions("no JSON here") && last.mentions("not satisfy"));
    assert_eq!(times_said(&last, "the one task"), 1);
}

pub fn no_text_is_asked_for_once_more(on: On) {
    let silent_until = |words: &'static str| {
        Mock::start(move |request| match request.mentions(words) {
            true => Reply::text("the answer"),
            false if request.mentions("42x") => Reply::text("<think>Nothing to add.</think>"),
            false => counted_step(on),
        })
    };
    let mock = silent_until("ended without an answer");
    assert_eq!(call(&on.sandbox(&mock), "'work'", "")["output"], "the answer");
    assert!(last_request(&mock).mentions("42x"));
    let mock = saying("<think>Nothing to add.</think>");
    assert_fails_with(&call(&on.sandbox(&mock), "'work'", ""), "without any text");
}

pub fn no_call_sees_another_nor_joins_the_persons_history(on: On) {
    let mock = Mock::start(|request| Reply::text(format!("answer to {}", request.prompt())));
    let sandbox = on.sandbox(&mock);
    let source =
        "for (const name of ['alpha', 'beta', 'gamma']) await agent('task-' + name); return 1;";
    run(&sandbox, source, &[]).exits(0);
    let last = last_request(&mock);
    assert!(
        last.mentions("task-gamma") && !last.mentions("task-beta") && !last.mentions("task-alpha")
    );
    assert_eq!(files_in_home_with(&sandbox, "answer to"), "");
}

fn files_in_home_with(sandbox: &Sandbox, words: &str) -> String {
    let mut grep = sandbox.program("grep");
    grep.args(["-rl", "--exclude-dir=moonflow", "--exclude-dir=.cache", words])
        .arg(sandbox.outside("home"));
    String::from_utf8(grep.output().unwrap().stdout).unwrap()
}

pub fn steering_reaches_an_agent_at_work(on: On) {
    let mock = Mock::start(move |request| match request.mentions("change-of-plan") {
        true => Reply::text("steered"),
        false => on.shell(&format!("sleep 0.5; echo {}", request.messages().len())),
    });
    let sandbox = on.sandbox(&mock);
    sandbox.workflow("test", "return await agent('the one task');");
    let mut run = sandbox.command(&["run", "test"]);
    let run = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("it is at work", || mock.requests().len() > 1);
    sandbox.moonflow(&["steer", "latest", "1", "change-of-plan"]).exits(0);
    assert_eq!(Finished::from(run.wait_with_output().unwrap()).exits(0).stdout.trim(), "steered");
    let last = last_request(&mock);
    assert_eq!(["the one task", "change-of-plan"].map(|words| times_said(&last, words)), [1, 1]);
}
