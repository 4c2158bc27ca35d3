//! Pi's JSON events.

use std::io::Write;

use serde_json::{Value, json};

pub fn emit(events: &[Value]) {
    let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
    // As with Pi, a reader that has gone does not stop the work.
    std::io::stdout().write_all(lines.as_bytes()).ok();
}

pub fn delta(text: &str) -> Value {
    let update = json!({ "type": "text_delta", "contentIndex": 0, "delta": text });
    json!({ "type": "message_update", "assistantMessageEvent": update })
}

pub fn tool_call(name: &str, arguments: Value, work: impl FnOnce() -> bool) {
    emit(&[json!({ "type": "tool_execution_start", "toolName": name, "args": arguments })]);
    let failed = !work();
    emit(&[json!({ "type": "tool_execution_end", "toolName": name, "isError": failed })]);
}

pub fn usage(input: u64, output: u64, cost: Option<f64>) -> Value {
    json!({ "input": input, "output": output, "cacheRead": 0, "cacheWrite": 0, "cost": { "total": cost } })
}

/// The last message, and all that follows it.
pub fn end(message: Value) -> ! {
    emit(&[
        json!({ "type": "message_end", "message": message }),
        json!({ "type": "agent_end" }),
        json!({ "type": "agent_settled", "aborted": false }),
    ]);
    std::process::exit(0)
}
