//! What is particular to the real Codex.

use std::fs;

use serde_json::json;

use super::{assert_fails_with, call, calling, run, saying};
use crate::support::Sandbox;
use crate::support::mock::Reply;

#[test]
#[ignore = "needs the real codex"]
fn tiers_effort_and_a_closed_schema() {
    let mock = saying(r#"{"n": 1}"#);
    let options = "model: 'haiku', effort: 'high',
        schema: { type: 'object', properties: { n: { type: 'number' } }, required: ['n'], additionalProperties: false }";
    assert_eq!(call(&Sandbox::bare().with_codex(&mock), "'hi'", options)["data"]["n"], 1);
    let request = &mock.requests()[0];
    assert_eq!(
        (request.model(), &request.body["reasoning"]["effort"]),
        ("gpt-6-luna", &"high".into())
    );
    assert_eq!(request.body["text"]["format"]["schema"]["required"][0], "n");
}

#[test]
#[ignore = "needs the real codex"]
fn mcp_servers_and_skills_load_only_as_asked() {
    // Codex does not wait for its servers, so the second agent does.
    let wait =
        json!({ "cmd": "until [ -e started ]; do sleep 0.1; done", "yield_time_ms": 30_000 });
    let mock = calling([Reply::text("fine"), Reply::tool("exec_command", wait)]);
    let sandbox = Sandbox::bare().with_codex(&mock);
    let config = sandbox.outside("home/.codex/config.toml");
    let server =
        format!("\n[mcp_servers.mine]\ncommand = 'touch'\nargs = [{:?}]", sandbox.path("started"));
    let settings = fs::read_to_string(&config).unwrap() + &server;
    fs::write(&config, &settings).unwrap();
    sandbox.write_home(
        ".agents/skills/knit/SKILL.md",
        "---\nname: knit\ndescription: makes scarves\n---\n",
    );
    call(&sandbox, "'hi'", "agentType: 'reviewer', includeSkills: false, approve: false");
    assert!(!sandbox.path("started").exists() && !mock.requests()[0].mentions("knit/SKILL.md"));
    call(&sandbox, "'hi'", "includeExtensions: true");
    assert!(sandbox.path("started").exists());
    assert!(mock.requests()[1].mentions("knit/SKILL.md"));
    assert_eq!(fs::read_to_string(config).unwrap(), settings);
}

#[test]
#[ignore = "needs the real codex"]
fn what_it_cannot_do_is_an_error() {
    let mock = saying("fine");
    let sandbox = Sandbox::bare().with_codex(&mock);
    run(&sandbox, "return await agent('hi', { excludeTools: ['bash'] });", &[])
        .exits(1)
        .says("forbid the shell");
    assert_fails_with(&call(&sandbox, "'x'.repeat(1100000)", ""), "context overflow");
    assert!(mock.requests().is_empty());
}

fn add_settings(sandbox: &Sandbox, before: &str, after: &str) {
    let config = sandbox.outside("home/.codex/config.toml");
    fs::write(&config, format!("{before}\n{}\n{after}", fs::read_to_string(&config).unwrap()))
        .unwrap();
}

#[test]
#[ignore = "needs the real codex"]
fn neither_a_saved_rule_nor_the_settings_let_a_reader_write() {
    let mock = calling([Reply::tool("exec_command", json!({ "cmd": "touch touched" }))]);
    let sandbox = Sandbox::bare().with_codex(&mock);
    sandbox.write_home(
        ".codex/rules/default.rules",
        "prefix_rule(pattern=['touch'], decision='allow')",
    );
    add_settings(&sandbox, "sandbox_mode = 'danger-full-access'", "");
    let result = call(&sandbox, "'hi'", "agentType: 'reviewer'");
    assert_eq!(result["denials"], json!(["bash: touch touched"]));
    assert!(!sandbox.path("touched").exists());
}

#[test]
#[ignore = "needs the real codex"]
fn a_key_is_used_and_not_stored() {
    let mock = saying("fine");
    let sandbox = Sandbox::bare().with_codex(&mock).with("CODEX_API_KEY", "sk-codex-mock");
    add_settings(&sandbox, "", "requires_openai_auth = true");
    call(&sandbox, "'hi'", "inheritEnv: false");
    assert_eq!(mock.requests()[0].headers["authorization"], "Bearer sk-codex-mock");
    assert!(!sandbox.outside("home/.codex/auth.json").exists());
}
