//! What every back end must do. Each test runs on all of them.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::{assert_fails_with, call, calling, output, run, saying, tool_results};
use crate::support::mock::{Mock, Reply};
use crate::support::real::{OLD_PI, PI};
use crate::support::{Sandbox, wait_until};

#[derive(Clone, Copy, PartialEq)]
enum On {
    Pi(&'static str),
    Claude,
    Codex,
    /// By protocol.
    Api(&'static str),
}

impl On {
    fn sandbox(self, mock: &Mock) -> Sandbox {
        let sandbox = Sandbox::bare();
        match self {
            Self::Pi(version) => sandbox.with_pi(mock, version),
            Self::Claude => sandbox.with_claude(mock),
            Self::Codex => sandbox.with_codex(mock),
            Self::Api(protocol) => {
                let settings = format!(
                    "model = 'mock/big'\nproviders.mock = {{ protocol = '{protocol}', base_url = '{}' }}",
                    mock.url()
                );
                sandbox.write_home(".config/moonflow/config.toml", &settings);
                sandbox
            }
        }
    }

    fn shell(self, command: &str) -> Reply {
        match self {
            Self::Claude => Reply::tool("Bash", json!({ "command": command })),
            Self::Codex => Reply::tool("exec_command", json!({ "cmd": command })),
            _ => Reply::tool("bash", json!({ "command": command })),
        }
    }

    fn read(self, path: &str) -> Reply {
        match self {
            Self::Claude => Reply::tool("Read", json!({ "file_path": path })),
            Self::Codex => self.shell(&format!("cat {path}")),
            _ => Reply::tool("read", json!({ "path": path })),
        }
    }

    fn write(self, path: &str) -> Reply {
        match self {
            Self::Claude => Reply::tool("Write", json!({ "file_path": path, "content": "new\n" })),
            Self::Codex => {
                let patch = format!("*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch");
                Reply::tool("exec", format!("text(await tools.apply_patch({patch:?}))").into())
            }
            _ => Reply::tool("write", json!({ "path": path, "content": "new\n" })),
        }
    }
}

fn hello(on: On) {
    let mock = Mock::in_turn([Reply::text("three facts"), Reply::text("a paragraph ✓")]);
    let finished =
        on.sandbox(&mock).moonflow(&["run", "hello", r#"{"topic": "circuit breakers"}"#]);
    assert_eq!(finished.exits(0).says("back end").stdout.trim(), "a paragraph ✓");
    let [first, second] = &mock.requests()[..] else { panic!("{:?}", mock.requests()) };
    assert!(
        first.mentions("List 3 facts about circuit breakers.") && second.mentions("three facts")
    );
    assert!(matches!(on, On::Api(_)) || first.model() != second.model(), "the tier was not used");
}

fn a_prompt_stays_text(on: On) {
    let mock = saying("fine");
    let sandbox = on.sandbox(&mock);
    sandbox.write("notes.txt", "private words");
    sandbox.write_home(".pi/agent/prompts/cost.md", "private words");
    let prompts = ["--help", "@notes.txt", "/cost"];
    let source = format!("for (const prompt of {prompts:?}) await agent(prompt);\nreturn 1;");
    output(&sandbox, &source);
    let requests = mock.requests();
    assert_eq!(requests.iter().map(|request| request.prompt()).collect::<Vec<_>>(), prompts);
    assert!(!requests.iter().any(|request| request.mentions("private words")));
}

fn instructions_and_context_reach_the_model(on: On) {
    let mock = saying("fine");
    let sandbox = on.sandbox(&mock);
    sandbox.write(if on == On::Claude { "CLAUDE.md" } else { "AGENTS.md" }, "house rules");
    sandbox.write("README.md", "private words");
    call(&sandbox, "'hi'", r#"systemPrompt: "README.md", appendSystemPrompt: "-be \"brief\"\n""#);
    call(
        &sandbox,
        "'hi'",
        "useContextFiles: false, appendSystemPrompt: 'long '.repeat(40000) + 'end'",
    );
    let [first, second] = &mock.requests()[..] else { panic!("{:?}", mock.requests()) };
    for words in ["README.md", "-be \"brief\"", "house rules"] {
        assert!(first.mentions(words), "no {words}");
    }
    assert!(!first.mentions("private words"));
    assert!(second.mentions("long end") && !second.mentions("house rules"));
}

fn an_open_schema_with_optional_properties(on: On) {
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

fn tool_calls(on: On) {
    let mock = calling([on.read("in.txt"), on.write("out.txt"), on.shell("touch touched")]);
    let sandbox = on.sandbox(&mock);
    sandbox.write("in.txt", "from the file");
    let result = call(&sandbox, "'work'", "");
    assert_eq!((&result["output"], &result["usage"]["toolCalls"]), (&json!("done"), &json!(3)));
    assert!(tool_results(&mock)[0].contains("from the file"));
    assert_eq!(sandbox.read("out.txt"), "new\n");
    assert!(sandbox.path("touched").exists());
}

fn a_read_only_agent_cannot_write(on: On) {
    let mock = calling([on.read("in.txt"), on.write("out.txt"), on.shell("touch touched")]);
    let sandbox = on.sandbox(&mock);
    sandbox.write("in.txt", "from the file");
    assert_eq!(call(&sandbox, "'work'", "agentType: 'reviewer'")["output"], "done");
    let results = tool_results(&mock);
    assert!(results.len() == 3 && results[0].contains("from the file"), "{results:?}");
    assert!(!sandbox.path("out.txt").exists() && !sandbox.path("touched").exists());
}

fn an_empty_list_is_no_tools(on: On) {
    let mock = calling([on.read("in.txt")]);
    let sandbox = on.sandbox(&mock);
    sandbox.write("in.txt", "from the file");
    assert_eq!(call(&sandbox, "'work'", "tools: []")["output"], "done");
    assert!(!tool_results(&mock)[0].contains("from the file"));
}

fn a_megabyte_of_prompt(on: On) {
    let mock = saying("fine");
    assert_eq!(call(&on.sandbox(&mock), "'0123456789'.repeat(100000)", "")["output"], "fine");
    assert!(mock.requests()[0].mentions(&"0123456789".repeat(100_000)));
}

fn a_400_fails(on: On) {
    let mock = Mock::in_turn([Reply::error(400, "that will not do")]);
    let result = call(&on.sandbox(&mock), "'hi'", "");
    assert_fails_with(&result, "provider error");
    assert_fails_with(&result, "that will not do");
}

fn a_401_pauses(on: On) {
    let mock = Mock::in_turn([Reply::error(401, "who are you")]);
    run(&on.sandbox(&mock), "return await agent('hi');", &[]).exits(4).says("bad credentials");
}

fn a_429_is_waited_out(on: On) {
    let mock = calling(vec![Reply::error(429, "slow down"); 3]);
    assert_eq!(call(&on.sandbox(&mock), "'hi'", "")["output"], "done");
    assert!(mock.requests().iter().all(|request| request.model() == mock.requests()[0].model()));
}

fn a_cut_stream_is_not_an_answer(on: On) {
    let mock = calling([Reply::Cut]);
    assert_eq!(call(&on.sandbox(&mock), "'hi'", "")["output"], "done");
}

fn a_token_limit_stop_fails(on: On) {
    let mock = Mock::in_turn([Reply::Length]);
    assert_fails_with(&call(&on.sandbox(&mock), "'hi'", ""), "token limit");
}

fn a_timeout(on: On) {
    let mock = Mock::in_turn([Reply::Hang]);
    let result = call(&on.sandbox(&mock), "'hi'", "timeoutMs: 1000");
    assert_fails_with(&result, "timed out");
    assert!(result["timedOut"] == true && result["killed"] == true);
}

fn a_cancel(on: On) {
    let mock = Mock::in_turn([Reply::Hang]);
    let sandbox = on.sandbox(&mock);
    sandbox.workflow("test", "return await agent('hi');");
    let mut run = sandbox.command(&["run", "test"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the model is asked", || !mock.requests().is_empty());
    kill(Pid::from_raw(run.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(130));
    wait_until("the request is dropped", || mock.hang_ups() == 1);
}

fn usage(on: On) {
    let mock = calling([on.shell("echo hi")]);
    let usage = call(&on.sandbox(&mock), "'hi'", "")["usage"].take();
    assert_eq!([&usage["input"], &usage["cacheRead"], &usage["output"]], [160, 40, 20]);
    assert_eq!(usage["turns"], 2);
    match on {
        On::Pi(_) => assert!((usage["cost"].as_f64().unwrap() - 0.000_792).abs() < 1e-9),
        On::Claude => assert!(usage["cost"].as_f64().unwrap() > 0.0),
        On::Codex | On::Api(_) => assert!(usage["cost"].is_null()),
    }
}

macro_rules! suite {
    ($(#[$mark:meta])* $name:ident: $on:expr) => {
        suite!([$(#[$mark])*] $name, $on, hello a_prompt_stays_text
            instructions_and_context_reach_the_model an_open_schema_with_optional_properties
            tool_calls a_read_only_agent_cannot_write an_empty_list_is_no_tools
            a_megabyte_of_prompt a_400_fails a_401_pauses a_429_is_waited_out
            a_cut_stream_is_not_an_answer a_token_limit_stop_fails a_timeout a_cancel usage);
    };
    ($marks:tt $name:ident, $on:expr, $($test:ident)+) => {
        mod $name {
            use super::*;
            $(suite!($marks $test on $on);)+
        }
    };
    ([$(#[$mark:meta])*] $test:ident on $on:expr) => {
        #[test]
        $(#[$mark])*
        fn $test() {
            super::$test($on);
        }
    };
}

suite!(#[ignore = "needs the real pi"] pi: On::Pi(PI));
suite!(#[ignore = "needs the real pi"] old_pi: On::Pi(OLD_PI));
suite!(#[ignore = "needs the real claude"] claude: On::Claude);
suite!(#[ignore = "needs the real codex"] codex: On::Codex);
suite!(api_chat: On::Api("openai"));
suite!(api_responses: On::Api("responses"));
suite!(api_anthropic: On::Api("anthropic"));
suite!(api_gemini: On::Api("gemini"));
