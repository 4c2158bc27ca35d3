//! What is particular to the real Claude Code.

use serde_json::json;

use super::{call, calling, output, run, saying, script};
use crate::support::Sandbox;
use crate::support::mock::Reply;

#[test]
#[ignore = "needs the real claude"]
fn tiers_effort_and_tool_names() {
    let mock = saying("fine");
    let options = "model: 'opus', effort: 'xhigh', tools: ['read', 'grep', 'find', 'ls', 'bash'], excludeTools: ['bash']";
    let result = call(&Sandbox::bare().with_claude(&mock), "'hi'", options);
    let request = &mock.requests()[0];
    assert!(result["model"].as_str().unwrap().starts_with("anthropic/claude-opus"));
    assert_eq!(request.body["output_config"]["effort"], "xhigh");
    // The placeholder is Claude Code's own, and cannot be called.
    let tools = request.tools().into_iter().filter(|tool| *tool != "DeferredToolPlaceholder");
    assert_eq!(Vec::from_iter(tools), ["Glob", "Grep", "Read"]);
}

#[test]
#[ignore = "needs the real claude"]
fn without_a_sandbox_its_permission_checks_stay_on() {
    let mock = calling([Reply::tool("Bash", json!({ "command": "git init" }))]);
    let sandbox = Sandbox::bare().with_claude(&mock).with("MOONFLOW_SANDBOX_WITH", "none");
    run(&sandbox, "return await agent('hi', { tools: ['bash', 'edit'] });", &[]).says("denied");
    assert!(!sandbox.path(".git").exists());
}

#[test]
#[ignore = "needs the real claude"]
fn an_answer_continued_past_the_token_limit_is_whole() {
    let mock = calling([Reply::Length]);
    let answer = output(&Sandbox::bare().with_claude(&mock), "return await agent('hi');");
    assert_eq!(answer, "the start of an answerdone");
}

#[test]
#[ignore = "needs the real claude"]
fn the_hooks_of_an_untrusted_project_do_not_run() {
    let mock = saying("fine");
    let sandbox = Sandbox::bare().with_claude(&mock);
    let hooks = json!({ "SessionStart": [{ "hooks": [{ "type": "command", "command": "touch hooked" }] }] });
    sandbox.write(".claude/settings.json", json!({ "hooks": hooks }).to_string());
    call(&sandbox, "'hi'", "approve: false");
    assert!(!sandbox.path("hooked").exists());
    sandbox.moonflow(&["trust"]).exits(0);
    call(&sandbox, "'hi'", "");
    assert!(sandbox.path("hooked").exists());
}

#[test]
#[ignore = "needs the real claude and codex"]
fn one_back_end_reviews_the_work_of_another() {
    let (writer, reviewer) = (saying("a draft"), saying("approved"));
    let sandbox = Sandbox::bare().with_claude(&writer).with_codex(&reviewer);
    let source = "return await agent('Review ' + await agent('Write'), { backend: 'codex' });";
    assert_eq!(run(&sandbox, source, &["--model", "haiku"]).exits(0).json()["output"], "approved");
    let review = &reviewer.requests()[0];
    assert!(review.prompt() == "Review a draft" && !review.model().contains("luna"));
}

#[test]
#[ignore = "needs the real claude"]
fn a_denial_is_in_the_result_the_record_and_the_summary() {
    let fetch = json!({ "url": "http://127.0.0.1:9/page", "prompt": "read it" });
    let mock = calling([Reply::tool("WebFetch", fetch)]);
    let sandbox = Sandbox::bare().with_claude(&mock);
    let source = "return (await agents(['hi']))[0].denials;";
    let record = run(&sandbox, source, &[]).says("denied web_fetch").json();
    let denied = "web_fetch: http://127.0.0.1:9/page";
    assert_eq!(
        (&record["output"], &record["denials"][0]["denied"]),
        (&json!([denied]), &json!(denied))
    );
    assert!(sandbox.moonflow(&["view"]).stdout.contains("Denied to"));
    let offered = mock.requests()[0].tools().join(" ");
    assert!(
        ["Agent", "Workflow", "ScheduleWakeup"].iter().all(|it| !offered.contains(it)),
        "{offered}"
    );
}

#[test]
#[ignore = "needs the real claude"]
fn one_process_serves_calls_in_turn() {
    let mock = saying("fine");
    let sandbox = Sandbox::bare().with_claude(&mock);
    let real = sandbox.outside("bin/claude").display().to_string();
    let counter =
        script(&sandbox, "counter", &format!("echo started >> starts; exec {real} \"$@\""));
    sandbox.write_home(".config/moonflow/config.toml", &format!("programs.claude = {counter:?}"));
    output(&sandbox, "for (const n of [1, 2, 3]) await agent('task ' + n); return 1;");
    assert_eq!((sandbox.read("starts").as_str(), mock.requests().len()), ("started\n", 3));
}
