//! Plays an MCP client's part.

use serde_json::{Value, json};

use super::lines::Lines;
use crate::support::Sandbox;

pub fn connect(sandbox: &Sandbox, capabilities: Value) -> Lines {
    greet(Lines::start(sandbox.command(&["mcp"])), capabilities)
}

pub fn greet(mut server: Lines, capabilities: Value) -> Lines {
    let client = json!({ "name": "test", "version": "1" });
    let params = json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": client });
    server
        .send(json!({ "jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": params }));
    assert_eq!(
        server.until(|line| line["id"] == "hello")["result"]["serverInfo"]["name"],
        "moonflow"
    );
    server.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    server
}

pub fn call(server: &mut Lines, id: &str, arguments: Value) {
    let params = json!({ "name": "dynamic_workflow", "arguments": arguments, "_meta": { "progressToken": id } });
    server.send(json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }));
}

#[track_caller]
pub fn result(server: &mut Lines, id: &str) -> Result<String, String> {
    let result = &server.until(|line| line["id"] == id)["result"];
    let text = result["content"][0]["text"].as_str().unwrap().to_owned();
    if result["isError"] == true { Err(text) } else { Ok(text) }
}
