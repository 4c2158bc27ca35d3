use serde_json::json;

use super::finish;
use crate::commands::assert_has;
use crate::support::mock::{Mock, Reply};
use crate::support::real::tool;
use crate::support::{Finished, MOONFLOW, Sandbox};

#[test]
#[ignore = "needs Node and the MCP SDK: run .ci/hosts"]
fn the_official_typescript_client_drives_the_server() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.program(tool("node/node_modules/.bin/node"));
    client.arg(tool("hosts/work/mcp-client.ts")).arg(MOONFLOW);
    Finished::from(client.output().unwrap()).exits(0);
    assert_eq!(sandbox.prompts()[0], "true,blue,a name");
}

#[test]
#[ignore = "needs Claude Code: run .ci/hosts"]
fn claude_calls_the_tool_and_sees_the_skill() {
    let name = "mcp__moonflow__dynamic_workflow";
    let mock = Mock::start(move |request| match request.tool_results().pop() {
        None => Reply::tool(name, json!({ "action": "run", "name": "hello" })),
        Some(result) => Reply::text(result),
    });
    let sandbox = Sandbox::new().with_claude(&mock);
    sandbox.moonflow(&["setup", "claude"]).exits(0);
    let answer = finish(&sandbox, "claude", &["-p", "go", "--allowedTools", name]).exits(0).stdout;
    assert_has(&answer, &["hello: completed"]);
    assert!(mock.requests().iter().any(|request| request.mentions("moonflow: How to decide")));
}

#[test]
#[ignore = "needs Codex: run .ci/hosts"]
fn codex_calls_the_tool_unattended_and_sees_the_skill() {
    let call = json!({
        "type": "function_call",
        "call_id": "call-1",
        "namespace": "mcp__moonflow",
        "name": "dynamic_workflow",
        "arguments": json!({ "action": "run", "name": "w" }).to_string(),
    });
    let mock = Mock::start(move |request| match request.mentions("function_call_output") {
        true => Reply::text("ok"),
        false => Reply::Events(vec![
            json!({ "type": "response.output_item.done", "item": call }),
            json!({ "type": "response.completed", "response": { "id": "1" } }),
        ]),
    });
    let sandbox = Sandbox::new().with_codex(&mock).with("OPENAI_BASE_URL", &mock.url());
    sandbox.workflow("w", "return (await bash('echo $OPENAI_BASE_URL')).stdout;");
    sandbox.moonflow(&["setup", "codex"]).exits(0);
    // Codex then fails unless the server starts.
    let required = "mcp_servers.moonflow.required=true";
    finish(&sandbox, "codex", &["exec", "--skip-git-repo-check", "-c", required, "go"]).exits(0);
    assert!(mock.requests()[0].mentions("moonflow/SKILL.md"));
    assert!(mock.requests()[1].mentions("w: completed"));
    assert_eq!(sandbox.json_of(&["view"])["output"], mock.url() + "\n");
}
