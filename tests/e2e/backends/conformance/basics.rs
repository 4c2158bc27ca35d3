//! One call, from its prompt to its answer or its failure.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::On;
use crate::backends::{assert_fails_with, call, calling, output, run, saying, tool_results};
use crate::support::mock::{Mock, Reply};
use crate::support::wait_until;

pub fn hello(on: On) {
    let mock = Mock::in_turn([Reply::text("three facts"), Reply::text("a paragraph ✓")]);
    let finished =
        on.sandbox(&mock).moonflow(&["run", "hello", r#"{"topic": "circuit breakers"}"#]);
    assert_eq!(finished.exits(0).says("back end").stdout.trim(), "a paragraph ✓");
    let [first, second] = &mock.requests()[..] else { panic!("{:?}", mock.requests()) };
    assert!(
        first.mentions("List 3 facts about circuit breakers.") && second.mentions("three facts")
    );
    let has_tiers = matches!(on, On::Pi(_) | On::Claude | On::Codex | On::Gemini);
    assert!(!has_tiers || first.model() != second.model(), "the tier was not used");
}

pub fn a_prompt_stays_text(on: On) {
    let mock = saying("fine");
    let sandbox = on.sandbox(&mock);
    sandbox.write("notes.txt", "private words");
    sandbox.write_home(".pi/agent/prompts/cost.md", "private words");
    let prompts = ["--help", "@notes.txt", "/cost"];
    let source = format!("for (const prompt of {prompts:?}) await agent(prompt);\nreturn 1;");
    output(&sandbox, &source);
    let requests = mock.requests();
    assert_eq!(requests.len(), prompts.len());
    for (request, prompt) in requests.iter().zip(prompts) {
        let sent = request.prompt();
        // These agents put words of their own around a prompt.
        assert!(sent == prompt || on.speaks_acp() && sent.contains(prompt), "{sent}");
    }
    assert!(!requests.iter().any(|request| request.mentions("private words")));
}

pub fn instructions_and_context_reach_the_model(on: On) {
    let mock = saying("fine");
    let sandbox = on.sandbox(&mock);
    sandbox.write(if on == On::Claude { "CLAUDE.md" } else { "AGENTS.md" }, "house rules");
    sandbox.write("README.md", "private words");
    call(&sandbox, "'hi'", r#"systemPrompt: "README.md", appendSystemPrompt: "-be \"brief\"\n""#);
    let first = &mock.requests()[0];
    for words in ["README.md", "-be \"brief\"", "house rules"] {
        assert!(first.mentions(words), "no {words}");
    }
    assert!(!first.mentions("private words"));
    let options = "useContextFiles: false, appendSystemPrompt: 'long '.repeat(40000) + 'end'";
    let finished = run(&sandbox, &format!("return await agent('hi', {{ {options} }});"), &[]);
    if on == On::Copilot {
        finished.exits(1).says("cannot keep to useContextFiles: false");
        return assert_eq!(mock.requests().len(), 1);
    }
    finished.exits(0);
    let [_, second] = &mock.requests()[..] else { panic!("{:?}", mock.requests()) };
    assert!(second.mentions("long end") && !second.mentions("house rules"));
}

pub fn an_open_schema_with_optional_properties(on: On) {
    let mock = saying(r#"{"name": "a", "extra": 1}"#);
    let schema = "schema: { type: 'object', required: ['name'], properties: { name: { type: 'string' }, nickname: { type: 'string' } } }";
    assert_eq!(
        call(&on.sandbox(&mock), "'hi'", schema)["data"],
        json!({ "name": "a", "extra": 1 })
    );
    let [request] = &mock.requests()[..] else { panic!("{:?}", mock.requests()) };
    assert!(request.mentions("nickname"));
    assert_ne!(request.body["text"]["format"]["strict"], true);
}

pub fn tool_calls(on: On) {
    let mock = calling([on.read("in.txt"), on.write("out.txt"), on.shell("touch touched")]);
    let sandbox = on.sandbox(&mock);
    sandbox.write("in.txt", "from the file");
    let result = call(&sandbox, "'work'", "");
    assert_eq!((&result["output"], &result["usage"]["toolCalls"]), (&json!("done"), &json!(3)));
    assert!(tool_results(&mock)[0].contains("from the file"));
    assert_eq!(sandbox.read("out.txt"), "new\n");
    assert!(sandbox.path("touched").exists());
}

pub fn a_read_only_agent_cannot_write(on: On) {
    let mock = calling([on.read("in.txt"), on.write("out.txt"), on.shell("touch touched")]);
    let sandbox = on.sandbox(&mock);
    sandbox.write("in.txt", "from the file");
    assert_eq!(call(&sandbox, "'work'", "agentType: 'reviewer'")["output"], "done");
    let results = tool_results(&mock);
    assert!(results.len() == 3 && results[0].contains("from the file"), "{results:?}");
    assert!(!sandbox.path("out.txt").exists() && !sandbox.path("touched").exists());
}

pub fn an_empty_list_is_no_tools(on: On) {
    let mock = calling([on.read("in.txt")]);
    let sandbox = on.sandbox(&mock);
    sandbox.write("in.txt", "from the file");
    assert_eq!(call(&sandbox, "'work'", "tools: []")["output"], "done");
    assert!(!tool_results(&mock)[0].contains("from the file"));
}

pub fn a_megabyte_of_prompt(on: On) {
    let mock = saying("fine");
    assert_eq!(call(&on.sandbox(&mock), "'0123456789'.repeat(100000)", "")["output"], "fine");
    assert!(mock.requests()[0].mentions(&"0123456789".repeat(100_000)));
}

pub fn a_400_fails(on: On) {
    let mock = Mock::in_turn([Reply::error(400, "that will not do")]);
    let result = call(&on.sandbox(&mock), "'hi'", "");
    assert_fails_with(&result, "provider error");
    assert_fails_with(&result, "that will not do");
}

pub fn a_401_pauses(on: On) {
    let mock = Mock::in_turn([Reply::error(401, "who are you")]);
    run(&on.sandbox(&mock), "return await agent('hi');", &[]).exits(4).says("bad credentials");
}

pub fn a_429_is_waited_out(on: On) {
    let mock = calling(vec![Reply::error(429, "slow down"); 3]);
    assert_eq!(call(&on.sandbox(&mock), "'hi'", "")["output"], "done");
    assert!(mock.requests().iter().all(|request| request.model() == mock.requests()[0].model()));
}

pub fn a_timeout(on: On) {
    let mock = Mock::in_turn([Reply::Hang]);
    let result = call(&on.sandbox(&mock), "'hi'", "timeoutMs: 1000");
    assert_fails_with(&result, "timed out");
    assert!(result["timedOut"] == true && result["killed"] == true);
}

pub fn a_cancel(on: On) {
    let mock = Mock::in_turn([Reply::Hang]);
    let sandbox = on.sandbox(&mock);
    sandbox.workflow("test", "return await agent('hi');");
    let mut run = sandbox.command(&["run", "test"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the model is asked", || !mock.requests().is_empty());
    kill(Pid::from_raw(run.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(130));
    wait_until("the request is dropped", || mock.hang_ups() == 1);
}

pub fn usage(on: On) {
    let mock = calling([on.shell("echo hi")]);
    let usage = call(&on.sandbox(&mock), "'hi'", "")["usage"].take();
    let counts = ["input", "cacheRead", "output", "turns"].map(|key| usage[key].as_u64().unwrap());
    assert_eq!(counts, [80, 20, 10, 1].map(|count| count * 2));
    match on {
        On::Pi(_) => assert!((usage["cost"].as_f64().unwrap() - 0.000_792).abs() < 1e-9),
        On::Claude | On::OpenCode => assert!(usage["cost"].as_f64().unwrap() > 0.0),
        On::Api(_) | On::Copilot | On::Qwen => assert!(usage["cost"].is_null()),
        On::Codex | On::Gemini => {}
    }
}

pub fn a_narrow_environment_still_reaches_the_model(on: On) {
    let mock = calling([on.shell("echo seen:$OTHER")]);
    let sandbox = on.sandbox(&mock).with("OTHER", "private words");
    sandbox.write_home(".claude/settings.json", r#"{"permissions": {"allow": ["Bash"]}}"#);
    assert_eq!(call(&sandbox, "'work'", "inheritEnv: false")["output"], "done");
    let seen = &tool_results(&mock)[0];
    assert!(seen.contains("seen:") && !seen.contains("private words"), "{seen}");
}

pub fn each_tool_is_in_the_transcript(on: On) {
    let mock = calling([on.read("in.txt"), on.write("out.txt"), on.shell("echo $((6 * 7))x")]);
    let sandbox = on.sandbox(&mock);
    sandbox.write("in.txt", "from the file");
    let page = call(&sandbox, "'work'", "")["artifactPath"].take();
    let transcript = sandbox.read(page.as_str().unwrap());
    let read = if on == On::Codex { "bash" } else { "read" };
    let parts = [
        &format!("## prompt\n    work\n## tool {read}\n"),
        "in.txt",
        &format!("## result of {read}"),
        "## tool write",
        "out.txt",
        "## result of write",
        "## tool bash",
        "echo $((6 * 7))x",
        "## result of bash",
        "42x",
        "## agent\n    done",
    ];
    parts.iter().fold(transcript.as_str(), |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in:\n{transcript}")).1
    });
}
