//! What Pi is started with, as the stand-in sees it.

use std::os::unix::fs::PermissionsExt;

use super::{call, output, run, script};
use crate::support::Sandbox;
use crate::support::launches::Launch;

fn launch(sandbox: &Sandbox, options: &str) -> Launch {
    call(sandbox, "'hi'", options);
    sandbox.launches().pop().unwrap()
}

#[test]
fn the_plain_command_line() {
    let launch = launch(&Sandbox::new(), "");
    let session = launch.option("--session").unwrap();
    let expected =
        "-p --session FILE --mode json --no-extensions --no-prompt-templates --no-approve";
    assert_eq!(launch.args.join(" ").replace(session, "FILE"), expected);
}

#[test]
fn models_providers_and_tiers() {
    let sandbox = Sandbox::new().with("MOONFLOW_MODEL", "openai-codex/mine").with(
        "PI_DYNAMIC_WORKFLOWS_TIER_MODELS",
        r#"{"openai-codex": {"opus": "deep", "sonnet": 1}}"#,
    );
    let cases = [
        ("", None, Some("openai-codex/mine")),
        ("provider: 'xai'", Some("xai"), None),
        ("model: 'xai/grok'", None, Some("xai/grok")),
        ("model: 'other'", Some("openai-codex"), Some("other")),
        ("model: 'sonnet'", Some("openai-codex"), Some("gpt-6.1-terra")),
        ("model: 'opus'", Some("openai-codex"), Some("deep")),
        ("model: 'haiku', provider: 'anthropic'", Some("anthropic"), Some("haiku")),
    ];
    for (options, provider, model) in cases {
        let launch = launch(&sandbox, options);
        assert_eq!(
            (launch.option("--provider"), launch.option("--model")),
            (provider, model),
            "{options}"
        );
    }
}

#[test]
fn packages_and_the_docs_skill_are_found() {
    let sandbox = Sandbox::new();
    let search = ".pi/agent/npm/node_modules/pi-codex-web-search";
    sandbox.write_home(
        &format!("{search}/package.json"),
        r#"{"pi": {"extensions": ["a.ts", "gone.ts"]}}"#,
    );
    sandbox.write_home(&format!("{search}/a.ts"), "");
    sandbox.write("node_modules/pi-acme/index.ts", "");
    sandbox.write(".pi/skills/context7-cli/SKILL.md", "");
    let options = "model: 'acme/one', tools: ['read'], skills: ['mine']";

    sandbox.moonflow(&["trust"]).exits(0);
    let found = launch(&sandbox, options);
    assert!(found.has(sandbox.outside("home").join(search).join("a.ts").to_str().unwrap()));
    assert!(found.has(sandbox.path("node_modules/pi-acme/index.ts").to_str().unwrap()));
    assert!(
        found.has(sandbox.path(".pi/skills/context7-cli").to_str().unwrap())
            && found.has("--no-skills")
    );
    assert_eq!(found.option("--tools"), Some("read,web_search"));

    let closed = launch(&sandbox, &format!("{options}, includeExtensions: false"));
    assert_eq!(closed.option("--tools"), Some("read"));
    assert!(closed.option("--extension").unwrap().contains("pi-acme"));

    sandbox.write("test.js", format!("return await agent('hi', {{ {options} }});"));
    sandbox.moonflow(&["run", "test.js", "--untrusted"]).exits(0);
    let untrusted = sandbox.launches().pop().unwrap();
    assert!(
        untrusted.has("--no-approve") && !untrusted.args.iter().any(|it| it.contains("/project/"))
    );
}

#[test]
fn a_wrapper_may_answer_in_plain_text_but_events_are_never_an_answer() {
    let sandbox = Sandbox::bare().with("PI_DYNAMIC_WORKFLOWS_PI_COMMAND", "./wrapper");
    sandbox.write("wrapper", "#!/usr/bin/env bash\ncat\n");
    std::fs::set_permissions(sandbox.path("wrapper"), PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(output(&sandbox, "return await agent('just words');"), "just words");
    run(&sandbox, r#"return await agent('{"type":"agent_start"}');"#, &[])
        .exits(3)
        .says("no answer");
    let turn = r#"{type: "turn_end", message: {role: "assistant", content: {text: " said "}}}"#;
    assert_eq!(output(&sandbox, &format!("return agent(JSON.stringify({turn}))")), "said");
}

#[test]
fn a_program_that_answers_and_does_not_exit_is_ended() {
    let sandbox = Sandbox::bare();
    let message = r#"{"role": "assistant", "content": "the answer", "stopReason": "stop"}"#;
    let body = format!("echo '{{\"type\": \"message_end\", \"message\": {message}}}'; sleep 600");
    let wrapper = script(&sandbox, "wrapper", &body);
    let sandbox = sandbox.with("PI_DYNAMIC_WORKFLOWS_PI_COMMAND", &wrapper);
    assert_eq!(output(&sandbox, "return await agent('hi');"), "the answer");
}

#[test]
fn a_wrapper_that_keeps_no_session_is_told_the_earlier_exchanges() {
    let sandbox = Sandbox::bare();
    let wrapper = script(&sandbox, "wrapper", "cat > heard; echo noted");
    let sandbox = sandbox.with("PI_DYNAMIC_WORKFLOWS_PI_COMMAND", &wrapper);
    output(
        &sandbox,
        "for (const task of ['first', 'second']) await agent(task, { session: 's' }); return 1;",
    );
    let heard = sandbox.read("heard");
    assert!(
        heard.contains("first") && heard.contains("noted") && heard.ends_with("second"),
        "{heard}"
    );
}
