//! What a workflow is said to use and touch.

use serde_json::{Value, json};

use crate::outline_with;

fn row(source: &str, input: Option<Value>, heading: &str) -> String {
    let rows = outline_with(source, input.as_ref()).summary.rows();
    rows.into_iter().find(|row| row.0 == heading).map(|row| row.1).unwrap_or_default()
}

#[test]
fn the_default_is_the_count_for_an_empty_input() {
    let source = "await agents((args.angles ?? ['a', 'b']).slice(0, 8))";
    assert_eq!(row(source, None, "agents"), "up to 8 (2 by default)");
    assert_eq!(row(&format!("if (!args.topic) return; {source}"), None, "agents"), "up to 8");
}

#[test]
fn what_the_input_rules_out_is_not_touched() {
    let source = "if (args.preview) return readFile('a'); await bash('make')";
    assert_eq!(row(source, Some(json!({ "preview": true })), "access"), "reads project files");
    assert_eq!(row(source, Some(json!({})), "access"), "runs shell commands");
}

#[test]
fn a_call_that_is_not_entered_may_reach_what_the_first_does_not() {
    for source in [
        "async function go(n) { if (n === 0) return bash('a'); await go(n - 1) } await go(2)",
        "const go = n => n ? null : bash('a'); let f; for (const n of [1, 0]) { await f?.(n); f = go } go(1)",
    ] {
        assert_eq!(row(source, None, "access"), "runs shell commands", "{source}");
    }
}

#[test]
fn options_that_cannot_be_seen_promise_nothing() {
    for (options, model, is_read_only) in [
        ("args.options", "{model}", false),
        ("{ agentType: 'reviewer', ...args.options }", "{model}", false),
        ("{ agentType: 'reviewer', ...(args.a ? { tools: ['bash'] } : {}) }", "default", false),
        ("{ agentType: 'reviewer', ...(args.a ? { label: 'a' } : {}) }", "default", true),
        ("role('a', args.a ? { canEdit: true } : {})", "default", false),
    ] {
        let source = format!("await agent('a', {options})");
        assert_eq!(row(&source, None, "models"), model, "{options}");
        assert_eq!(
            row(&source, None, "access") == "reads project files",
            is_read_only,
            "{options}"
        );
    }
}
