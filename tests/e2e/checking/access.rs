//! What `check` and `graph` say of access is true, and no restriction is ignored.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::mock::{Mock, Reply};

const READING: [&str; 4] = ["find", "grep", "ls", "read"];

/// The tools that the model is offered, and whether the drawing calls the agent read-only.
fn offered(options: &str, files: &[(&str, &str)]) -> (Vec<String>, bool) {
    let mock = Mock::in_turn([Reply::text("done")]);
    let sandbox = Sandbox::bare().with_api(&mock);
    files.iter().for_each(|(path, text)| sandbox.write(path, text));
    sandbox.workflow("w", &format!("return await agent('a', {options});"));
    assert_eq!(sandbox.moonflow(&["check", "w"]).exits(0).stderr, "", "{options}");
    let drawn = sandbox.moonflow(&["graph", "w"]).exits(0).stdout;
    sandbox.moonflow(&["run", "w", "--backend", "api", "--model", "openai/mock"]).exits(0);
    let mut tools: Vec<_> = mock.requests()[0].tools().into_iter().map(String::from).collect();
    tools.sort();
    (tools, drawn.contains("read-only"))
}

fn agent_file(front_matter: &str) -> String {
    format!("---\ndescription: Reviews.\n{front_matter}\n---\nReview.")
}

#[test]
fn a_replaced_read_only_persona_stays_so_unless_it_lists_tools() {
    let reviewer = |path, text: &str| offered("{ agentType: 'reviewer' }", &[(path, text)]);
    let (markdown, json) = (".claude/agents/reviewer.md", ".pi/personas/reviewer.json");
    let read_only = (READING.map(String::from).to_vec(), true);
    assert_eq!(reviewer(markdown, &agent_file("color: red")), read_only);
    assert_eq!(reviewer(json, r#"{"systemPrompt": "Review."}"#), read_only);
    assert_eq!(reviewer(markdown, &agent_file("tools: Edit")), (vec!["edit".into()], false));
    assert_eq!(reviewer(json, r#"{"tools": ["write"]}"#), (vec!["write".into()], false));
}

#[test]
fn restrictions_in_other_words_are_obeyed() {
    let grep_and_read = (vec!["grep".to_owned(), "read".to_owned()], true);
    for options in [
        "{ tools: ['Read', 'Grep'] }",
        "{ allowedTools: ['Read', 'Grep'] }",
        "{ allowed_tools: ['read', 'grep', 'edit'], tools: ['Read', 'Grep', 'Write'] }",
        "{ disallowedTools: ['Bash(rm *)', 'Edit', 'Write', 'Glob', 'LS'] }",
    ] {
        assert_eq!(offered(options, &[]), grep_and_read, "{options}");
    }
    for (path, text) in [
        (".claude/agents/p.md", agent_file("allowed-tools: Read, Grep")),
        (".claude/agents/p.md", agent_file("tools: Read Grep")),
        (
            ".claude/agents/p.md",
            agent_file("disallowed-tools:\n  - Bash\n  - Edit, Write, Glob, LS"),
        ),
        (".pi/personas/p.json", r#"{"allowedTools": ["Read", "Grep"]}"#.to_owned()),
    ] {
        assert_eq!(offered("{ agentType: 'p' }", &[(path, &text)]), grep_and_read, "{text}");
    }
    let no_tools = [(".claude/agents/p.md", &*agent_file("tools:"))];
    assert_eq!(offered("{ agentType: 'p' }", &no_tools), (vec![], true));
}

#[test]
fn a_read_only_agent_is_given_no_editing_tool() {
    let planner = [(".claude/agents/p.md", &*agent_file("permissionMode: plan"))];
    for options in [
        "{ readOnly: true }",
        "{ read_only: true, sandbox: 'workspace-write' }",
        "{ sandbox: 'read-only' }",
        "{ canEdit: false }",
        "{ agentType: 'p' }",
    ] {
        let (tools, is_read_only) = offered(options, &planner);
        assert!(is_read_only && tools.contains(&"read".into()), "{options}");
        assert!(!tools.iter().any(|it| it == "edit" || it == "write"), "{options}: {tools:?}");
    }
}

#[test]
fn a_restriction_that_cannot_be_obeyed_is_refused_by_the_check_and_by_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/agents/slip.md", agent_file("tool: Read"));
    sandbox.write(".claude/agents/scoped.md", agent_file("allowed-tools: Bash(git diff, git log)"));
    sandbox.write(".claude/agents/hooked.md", agent_file("hooks:\n  PreToolUse: []"));
    sandbox.write(".pi/personas/typo.json", r#"{"exludeTools": ["bash"]}"#);
    for (primitive, options, cause) in [
        ("agent", json!({ "readOnyl": true }), "did you mean `readOnly`?"),
        ("agent", json!({ "readOnly": "yes" }), "not a boolean"),
        ("agent", json!({ "sandbox": "strict" }), "not a valid `sandbox`"),
        ("agent", json!({ "excludeTools": ["shell"] }), "did you mean `bash`?"),
        ("agent", json!({ "permissions": { "edit": "deny" } }), "cannot be enforced"),
        ("agent", json!({ "agentType": "slip" }), "slip.md:3: tool"),
        ("agent", json!({ "agentType": "scoped" }), "scoped.md:3: allowed-tools"),
        ("agent", json!({ "agentType": "hooked" }), "hooked.md:3: hooks"),
        ("agent", json!({ "agentType": "typo" }), "did you mean `excludeTools`?"),
        ("bash", json!({ "netwrok": false }), "did you mean `network`?"),
    ] {
        sandbox.workflow("written", &format!("return await {primitive}('touch ran', {options});"));
        sandbox.moonflow(&["check", "written"]).exits(2).says(cause);
        let hidden = Value::from(options.to_string());
        let source = format!("return await {primitive}('touch ran', JSON.parse({hidden}));");
        sandbox.workflow("computed", &source);
        sandbox.moonflow(&["run", "computed"]).exits(1).says(cause);
    }
    assert!(sandbox.launches().is_empty() && !sandbox.path("ran").exists());
}

#[test]
fn the_newer_of_a_draft_and_its_saved_file_runs_and_is_named() {
    let sandbox = Sandbox::new();
    sandbox.workflow("w", "return 'saved';");
    sandbox.workflow("drafts/w", "return 'draft';");
    sandbox.workflow("parent", "return await workflow('w');");
    let age = |file: &str, days: u64| {
        let time = SystemTime::now() - Duration::from_secs(days * 86_400);
        File::open(sandbox.path(file)).unwrap().set_modified(time).unwrap();
    };
    let (saved, draft) = (".pi/workflows/w.js", ".pi/workflows/drafts/w.js");
    for (older, days, used, output) in [(draft, 1, saved, "saved\n"), (saved, 2, draft, "draft\n")]
    {
        age(older, days);
        let note = format!("{used} is used, and not the older {older}");
        for name in ["w", "parent"] {
            assert_eq!(sandbox.moonflow(&["run", name]).exits(0).says(&note).stdout, output);
        }
        sandbox.moonflow(&["graph", "w"]).exits(0).says(&note);
        let listed = sandbox.moonflow(&["list"]).stdout;
        assert!(listed.lines().any(|it| it.contains(older) && it.contains("shadowed")), "{listed}");
    }
}
