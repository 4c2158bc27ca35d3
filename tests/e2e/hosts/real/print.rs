use serde_json::json;

use super::{finish, pi_sandbox};
use crate::commands::assert_has;
use crate::support::mock::{Mock, Reply, Request};
use crate::support::real::{OLD_PI, PI};
use crate::support::{Finished, MOONFLOW, Sandbox};

fn print(sandbox: &Sandbox, prompt: &str) -> Finished {
    finish(sandbox, "pi", &["-p", "--no-session", prompt])
}

fn system_prompt(request: &Request) -> &str {
    request.messages()[0]["content"].as_str().unwrap()
}

fn hello_is_checked_and_run(version: &str) {
    let mock = Mock::start(|request| Reply::text(format!("by {}", request.model())));
    let sandbox = pi_sandbox(Sandbox::bare(), &mock, version);
    assert_has(&print(&sandbox, "/workflow check hello").exits(0).stdout, &["hello: ok"]);
    assert!(mock.requests().is_empty());
    let run = finish(
        &sandbox,
        "pi",
        &["-p", "--model", "mock/opus", r#"/workflow run hello {"topic": "owls"}"#],
    );
    assert_has(&run.exits(0).stdout, &["hello: completed", "by opus"]);
    assert_eq!(mock.requests()[0].prompt(), "List 3 facts about owls.");
    print(&sandbox, "/workflow start hello").exits(1).says("no background");
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn slash_commands_work_in_print_mode() {
    hello_is_checked_and_run(PI);
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn the_oldest_pi_works_too() {
    hello_is_checked_and_run(OLD_PI);
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn the_model_writes_mends_checks_and_runs_a_workflow() {
    let steps = [
        json!({ "action": "write", "name": "w", "code": "return await agnet(args.text);" }),
        json!({ "action": "write", "name": "w", "code": "return await agent(args.text);" }),
        json!({ "action": "check", "name": "w" }),
        json!({ "action": "run", "name": "w", "input": { "text": "from a subagent" }, "maxAgents": 2 }),
    ];
    let calls = steps.map(|arguments| Reply::tool("dynamic_workflow", arguments));
    let mock =
        Mock::in_turn(calls.into_iter().chain(["subagent's answer", "all done"].map(Reply::text)));
    let sandbox = pi_sandbox(Sandbox::bare(), &mock, PI);
    assert_has(&print(&sandbox, "/ultracode go").exits(0).stdout, &["all done"]);
    let results = mock.requests().last().unwrap().tool_results();
    for (result, expected) in
        results.iter().zip(["did you mean `agent`", "Saved", "w: ok", "subagent's answer"])
    {
        assert_has(result, &[expected]);
    }
    assert_eq!(results.len(), 4);
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn the_depth_guard_stops_subagents_that_start_workflows() {
    let mock = Mock::start(|request| match request.tool_results().pop() {
        None => Reply::tool("dynamic_workflow", json!({ "action": "run", "name": "deeper" })),
        Some(result) => Reply::text(result),
    });
    let sandbox = pi_sandbox(Sandbox::bare(), &mock, PI);
    sandbox.workflow("deeper", "return await agent('go on', { includeExtensions: true });");
    sandbox.moonflow(&["trust"]).exits(0);
    assert_has(&print(&sandbox, "/workflow run deeper").exits(0).stdout, &["recursion guard"]);
    assert_eq!(sandbox.json_of(&["runs"]).as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn at_most_3000_characters_are_added_to_the_system_prompt() {
    let mock = Mock::start(|_| Reply::text("ok"));
    let sandbox = pi_sandbox(Sandbox::bare(), &mock, PI);
    print(&sandbox, "hi").exits(0);
    print(&sandbox, "Ultracode: audit it").exits(0);
    sandbox.moonflow(&["setup", "pi", "--remove"]).exits(0);
    print(&sandbox, "hi").exits(0);
    let [with, prefixed, without] = &mock.requests()[..] else { panic!("not three requests") };
    assert_has(
        system_prompt(with),
        &["Ultracode routing", "ultracode/SKILL.md", "deep-research/SKILL.md"],
    );
    let added = system_prompt(with).len() - system_prompt(without).len();
    println!("{added} characters are added");
    assert!(added <= 3000);
    assert!(prefixed.prompt().starts_with("audit it\n\n# Ultracode routing"));
    assert!(!system_prompt(prefixed).contains("Ultracode routing"));
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn pi_installs_the_folder_itself_and_a_second_copy_does_no_harm() {
    let mock = Mock::start(|_| Reply::text("ok"));
    let sandbox = Sandbox::bare().with_pi(&mock, PI);
    finish(
        &sandbox,
        "pi",
        &["install", concat!(env!("CARGO_MANIFEST_DIR"), "/src/hosts/pi/package")],
    )
    .exits(0);
    print(&sandbox, "hi").exits(0).says("cannot start moonflow");
    std::os::unix::fs::symlink(MOONFLOW, sandbox.outside("bin/moonflow")).unwrap();
    assert_has(&print(&sandbox, "/workflow list").exits(0).stdout, &["hello"]);

    sandbox.moonflow(&["setup", "pi", "--local"]).exits(0);
    let twice = finish(&sandbox, "pi", &["-p", "--approve", "/workflow list"]).exits(0);
    assert_eq!((twice.stdout.matches("hello").count(), twice.stderr.as_str()), (1, ""));
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn pis_verdict_on_trust_is_passed_on() {
    let mock = Mock::start(|_| Reply::text("ok"));
    let sandbox = pi_sandbox(Sandbox::bare(), &mock, PI);
    sandbox.workflow("own", "return 1;");
    finish(&sandbox, "pi", &["-p", "--approve", "/workflow check own"]).exits(0);
    finish(&sandbox, "pi", &["-p", "--no-approve", "/workflow check own"])
        .exits(1)
        .says("untrusted");
}
