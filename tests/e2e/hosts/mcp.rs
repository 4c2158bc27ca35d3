use serde_json::json;

use super::client::{call, connect, greet, result};
use super::lines::Lines;
use super::{RACE, TWO_STEPS, sandbox_with};
use crate::commands::assert_has;
use crate::support::{MOONFLOW, wait_until};

#[test]
fn questions_are_elicited_but_never_secrets() {
    let source = "return [await ask('Which?', { choices: ['a', 'b'] }),
                          await ask('Token?', { secret: true, default: 'none' }) === 'none'].join();";
    let sandbox = sandbox_with("w", source);
    let mut server = connect(&sandbox, json!({ "elicitation": {} }));
    call(&mut server, "run", json!({ "action": "run", "name": "w" }));
    let request = server.until(|line| line["method"] == "elicitation/create");
    assert_eq!(
        request["params"]["requestedSchema"]["properties"]["answer"]["enum"],
        json!(["a", "b"])
    );
    server.send(json!({ "jsonrpc": "2.0", "id": request["id"], "result": { "action": "accept", "content": { "answer": "b" } } }));
    assert_has(&result(&mut server, "run").unwrap(), &["b,true"]);
}

#[test]
fn a_question_that_loses_a_race_is_withdrawn() {
    let sandbox = sandbox_with("w", RACE);
    let mut server = connect(&sandbox, json!({ "elicitation": {} }));
    call(&mut server, "run", json!({ "action": "run", "name": "w" }));
    let request = server.until(|line| line["method"] == "elicitation/create");
    sandbox.write("go", "");
    assert_eq!(
        server.until(|line| line["method"] == "notifications/cancelled")["params"]["requestId"],
        request["id"]
    );
}

#[test]
fn a_client_that_cannot_ask_gets_the_default_or_an_error() {
    let sandbox = sandbox_with(
        "w",
        "log(await ask('A?', { default: 'yes' })); return await ask('Which one?');",
    );
    let mut server = connect(&sandbox, json!({}));
    call(&mut server, "run", json!({ "action": "run", "name": "w" }));
    assert_has(&result(&mut server, "run").unwrap_err(), &["w: failed", "default"]);
}

#[test]
fn an_error_carries_no_escape_sequence() {
    let sandbox = sandbox_with("w", "if (args) throw new Error('a\\x1b[2Jb'); return 1;");
    let mut server = connect(&sandbox, json!({}));
    call(&mut server, "run", json!({ "action": "run", "name": "w" }));
    assert_has(&result(&mut server, "run").unwrap_err(), &["Error: ab"]);
}

#[test]
fn cancelling_or_leaving_stops_a_run_in_front() {
    let sandbox = sandbox_with("w", TWO_STEPS);
    let mut server = connect(&sandbox, json!({}));
    call(&mut server, "run", json!({ "action": "run", "name": "w" }));
    server.until(|line| {
        line["params"]["message"].as_str().is_some_and(|text| text.contains("1/2 agents"))
    });
    server.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": "run" } }));
    sandbox.wait_for_state("w", "cancelled");

    call(&mut server, "resume", json!({ "action": "resume" }));
    sandbox.wait_for_state("w", "running");
    server.hang_up();
    sandbox.wait_for_state("w", "cancelled");
}

#[test]
fn a_server_that_is_terminated_leaves_no_run_in_front_spending() {
    let sandbox = sandbox_with("w", TWO_STEPS);
    let mut server = connect(&sandbox, json!({}));
    call(&mut server, "run", json!({ "action": "run", "name": "w" }));
    wait_until("the second agent starts", || sandbox.launches().len() == 2);
    server.terminate();
    sandbox.wait_for_state("w", "cancelled");
}

#[test]
fn a_started_run_outlives_its_client_and_can_be_awaited() {
    let sandbox = sandbox_with("w", TWO_STEPS);
    let mut first = connect(&sandbox, json!({}));
    call(&mut first, "start", json!({ "action": "start", "name": "w" }));
    assert_has(&result(&mut first, "start").unwrap(), &["watch: true"]);
    first.hang_up();

    let mut second = connect(&sandbox, json!({}));
    call(&mut second, "view", json!({ "action": "view", "watch": true }));
    second.until(|line| line["method"] == "notifications/progress");
    sandbox.write("go", "");
    assert_has(&result(&mut second, "view").unwrap(), &["w: completed", "echo: second"]);
}

#[test]
fn a_server_whose_file_was_replaced_still_starts_runs() {
    let sandbox = sandbox_with("w", "return (await bash('echo guarded')).stdout;");
    // A link, since a copy that another test's child holds open for writing could not be run.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let installed = folder.path().join("moonflow");
    std::fs::hard_link(MOONFLOW, &installed).unwrap();
    let mut program = sandbox.program(&installed);
    program.arg("mcp");
    let mut server = greet(Lines::start(program), json!({}));
    std::fs::remove_file(installed).unwrap();

    call(&mut server, "run", json!({ "action": "run", "name": "w" }));
    assert_has(&result(&mut server, "run").unwrap(), &["guarded"]);
    call(&mut server, "start", json!({ "action": "start", "name": "w" }));
    result(&mut server, "start").unwrap();
    sandbox.wait_for_state("latest", "completed");
}

#[test]
fn a_call_is_answered_before_its_client_gives_up_and_the_run_goes_on() {
    let sandbox = sandbox_with("w", TWO_STEPS);
    let impatient =
        || greet(Lines::start(sandbox.command(&["mcp", "--patience=300ms"])), json!({}));
    let mut server = impatient();
    call(&mut server, "run", json!({ "action": "run", "name": "w" }));
    assert_has(&result(&mut server, "run").unwrap(), &["w: running", "wait action"]);
    call(&mut server, "wait", json!({ "action": "wait" }));
    assert_has(&result(&mut server, "wait").unwrap(), &["w: running"]);
    server.hang_up();
    sandbox.wait_for_state("w", "cancelled");

    let mut server = impatient();
    call(&mut server, "resume", json!({ "action": "resume" }));
    result(&mut server, "resume").unwrap();
    sandbox.write("go", "");
    sandbox.wait_for_state("w", "completed");
    call(&mut server, "wait", json!({ "action": "wait" }));
    assert_has(&result(&mut server, "wait").unwrap(), &["w: completed", "echo: second"]);
}

#[test]
fn a_model_steers_a_live_run_but_raises_no_limit() {
    let sandbox = sandbox_with("w", TWO_STEPS);
    sandbox.moonflow(&["start", "w", "--max-cost", "5"]).exits(0);
    wait_until("the second agent starts", || sandbox.launches().len() == 2);
    let mut server = connect(&sandbox, json!({}));
    let mut tool = |arguments| {
        let id = format!("call {}", server.heard.len());
        call(&mut server, &id, arguments);
        result(&mut server, &id)
    };
    assert_has(&tool(json!({ "action": "limits", "maxCost": 6 })).unwrap_err(), &["only a person"]);
    assert_has(&tool(json!({ "action": "limits", "maxCost": 4 })).unwrap(), &["$4.00"]);
    assert_has(&tool(json!({ "action": "view", "agent": 1 })).unwrap(), &["echo: first"]);
    assert_has(&tool(json!({ "action": "skip" })).unwrap_err(), &["needs agent"]);
    tool(json!({ "action": "skip", "agent": 2 })).unwrap();
    assert_has(&tool(json!({ "action": "wait" })).unwrap_err(), &["with failures", "skipped"]);
}
