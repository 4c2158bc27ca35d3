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

const MAY_EDIT: &str = "lets agents edit and run commands";

#[test]
fn read_only_is_known_in_every_spelling() {
    for options in [
        "{ tools: ['Read', 'Grep', 'Glob'] }",
        "{ allowedTools: ['read'] }",
        "{ 'allowed-tools': ['read'] }",
        "{ tools: ['read', 'bash'], disallowedTools: ['Bash(rm *)'] }",
        "{ excludeTools: ['bash', 'edit', 'write', 'web_*'] }",
        "{ ...args.options, tools: [] }",
        "{ ...role('a'), label: 'b' }",
    ] {
        let access = row(&format!("await agent('a', {options})"), Some(json!({})), "access");
        assert_eq!(access, "reads project files", "{options}");
    }
    let access = |options| row(&format!("await agent('a', {options})"), None, "access");
    let confined = "runs shell commands, uses the network, reads project files";
    assert_eq!(access("{ readOnly: true }"), confined);
    assert_eq!(access("{ sandbox: 'read-only' }"), confined);
    assert_eq!(access("{ tools: ['web_search'] }"), "uses the network, reads project files");
    assert_eq!(access("role('a')"), "reads project files, lets its input give agents other tools");
}

#[test]
fn options_that_are_changed_promise_nothing() {
    for source in [
        "const o = { tools: ['read'] }; o.tools = ['bash']; await agent('a', o)",
        "const o = { tools: ['read'] }; o.tools.push('bash'); await agent('a', o)",
        "const o = { tools: ['read'] }; o.tools[0] = 'bash'; await agent('a', { ...o })",
        "const o = { tools: ['read'] }; (it => delete it.tools)(o); await agent('a', o)",
        "const o = { agentType: 'reviewer' }; (it => it[args.key] = args.value)(o); await agent('a', o)",
        "await agent('a', { tools: ['read'], [args.key]: args.value })",
        "await agent('a', { agentType: args.persona })",
        "await agent('a', { agentType: 'reviewer', allowedTools: args.tools })",
        "await agent('a', { tools: ['read', 'mcp__db__write'] })",
        "await agent('a', { readOnly: args.safe })",
        "await agents([{ prompt: 'a', tools: undefined }], { agentType: 'reviewer', tools: ['bash'] })",
        "await agents(args.items, { tools: [] })",
        "async function go(o) { await agent('a', o); await go({}) } await go({ tools: [] })",
        "const go = o => agent('a', o); let f; for (const n of args) { await f?.({}); f = go } go({ tools: [] })",
    ] {
        assert!(row(source, None, "access").contains(MAY_EDIT), "{source}");
    }
    for input in [json!({ "tools": ["bash"] }), json!({ "toolsByRole": { "a": ["edit"] } })] {
        assert_eq!(row("await agent('a', role('a'))", Some(input), "access"), MAY_EDIT);
    }
}

#[test]
fn the_functions_that_a_sub_workflow_returns_may_be_called() {
    let source = "const lib = await workflow('tools'); await lib.sh('ls'); await lib.ask('a')";
    assert_eq!(row(source, None, "access"), format!("runs shell commands, {MAY_EDIT}"));
    assert_eq!(row(source, None, "agents"), "any number (no upper limit is known)");
}

#[test]
fn what_leaves_no_bound_is_named() {
    for (source, cause) in [
        (
            "for (const a of [1, 2]) await agent('a');\nwhile (args.more()) log(1);\nwhile (!(await agent('b'))) {}",
            "nothing limits the loop “while !(await agent('b'))”, on line 3",
        ),
        (
            "async function go() { await agent('a'); await go() }\nawait go()",
            "go() calls itself, on line 2",
        ),
        ("await workflow(args.name)", "only a run can tell the sub-workflow, on line 1"),
        ("await agents(args.items)", ""),
    ] {
        assert_eq!(row(source, None, "because"), cause);
    }
}
