//! The built-in agent going on from its saved conversation.

use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::json;

use super::{PROTOCOLS, calling, output, speaking};
use crate::support::mock::Reply;
use crate::support::{Sandbox, wait_until};

fn saved_conversations(sandbox: &Sandbox) -> Vec<PathBuf> {
    let files = ignore::WalkBuilder::new(sandbox.outside("home")).standard_filters(false).build();
    files.flatten().map(|it| it.into_path()).filter(|it| it.ends_with("messages.jsonl")).collect()
}

#[test]
fn a_session_keeps_its_signed_turns_only_for_the_same_model() {
    for protocol in PROTOCOLS {
        let mock = calling([Reply::tool("read", json!({ "path": "a" })), Reply::text("first")]);
        let sandbox = speaking(protocol, "lab/m", &mock);
        sandbox.write("a", "some words");
        let source = "for (const model of ['m', 'm', 'other']) await agent('ask ' + model, { session: 's', model });
            return 1;";
        output(&sandbox, source);
        let [_, _, same, other] = &mock.requests()[..] else { panic!("{:?}", mock.requests()) };
        assert!(same.tool_results().len() == 1 && same.mentions("first"));
        assert!(
            other.tool_results().is_empty()
                && other.mentions("some words")
                && other.mentions("first")
        );
        assert_eq!(other.prompt(), "ask other");
    }
}

#[test]
fn reasoning_that_the_server_no_longer_takes_is_left_out() {
    let refusal = Reply::error(400, "Invalid `signature` in `thinking` block");
    let mock = calling([Reply::tool("ls", json!({})), refusal]);
    let sandbox = speaking("anthropic", "lab/m", &mock);
    assert_eq!(output(&sandbox, "return await agent('hi', { effort: 'low' });"), "done");
    let last = mock.requests().pop().unwrap();
    assert!(last.tool_results().is_empty() && last.mentions("You called ls"));
    assert!(last.body["thinking"].is_object(), "the effort was not at fault");
}

#[test]
fn a_secret_in_the_prompt_is_not_saved() {
    let mock = calling([]);
    let sandbox = speaking("openai", "lab/m", &mock).with("DEPLOY_TOKEN", "kq93mfl20dkw");
    output(&sandbox, "return await agent('use kq93' + 'mfl20dkw', { session: 's' });");
    let saved = std::fs::read_to_string(&saved_conversations(&sandbox)[0]).unwrap();
    assert!(saved.contains("use [secret]"), "{saved}");
}

#[test]
fn after_a_crash_a_tool_that_was_running_is_not_run_again_and_the_next_is() {
    let bash = |index, command| {
        let function =
            json!({ "name": "bash", "arguments": json!({ "command": command }).to_string() });
        json!({ "index": index, "id": format!("call{index}"), "function": function })
    };
    let calls =
        [bash(0, "echo one"), bash(1, "echo once >> count; sleep 600"), bash(2, "echo three")];
    let choices = [json!({ "delta": { "tool_calls": calls }, "finish_reason": "tool_calls" })];
    let mock = calling([Reply::Events(vec![json!({ "choices": choices })])]);
    let sandbox = speaking("openai", "lab/m", &mock);
    sandbox.workflow("test", "return await agent('the task');");
    let mut run = sandbox.command(&["run", "test"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the tool runs", || {
        sandbox.path("count").exists() && !sandbox.read("count").is_empty()
    });
    run.kill().and_then(|()| run.wait()).unwrap();
    let mut saved =
        std::fs::File::options().append(true).open(&saved_conversations(&sandbox)[0]).unwrap();
    saved.write_all(br#"{"message":{"resu"#).unwrap();

    assert_eq!(sandbox.moonflow(&["resume"]).exits(0).stdout.trim(), "done");
    let [_, second] = &mock.requests()[..] else { panic!("{:?}", mock.requests()) };
    let results = second.tool_results();
    assert_eq!([&results[0], &results[2]], ["one\n", "three\n"]);
    assert!(results[1].contains("may or may not") && second.mentions("the task"));
    assert_eq!(sandbox.read("count"), "once\n");
}
