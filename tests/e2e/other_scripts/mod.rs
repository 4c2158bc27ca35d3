//! Scripts that were written for another runtime run as they are.

mod differential;
mod late_failures;

use serde_json::{Value, json};

use crate::support::Sandbox;

fn script(name: &str, body: &str) -> String {
    format!("export const meta = {{ name: '{name}', description: 'A test.' }};\n{body}")
}

fn output(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    sandbox.moonflow(&[&["run", "--json"], arguments].concat()).exits(0).json()["output"].clone()
}

/// Writes a plugin with the agent `analyst`, which has only `tool`, and the workflow `survey`.
fn write_plugin(write: impl Fn(&str, &str), name: &str, tool: &str) {
    write(".claude-plugin/plugin.json", &json!({ "name": name }).to_string());
    write(
        "agents/analyst.md",
        &format!("---\nname: analyst\ndescription: d\ntools: {tool}\n---\nAnalyse."),
    );
    let body =
        format!("return await agent(`Survey ${{args}}`, {{ agentType: '{name}:analyst' }});");
    write("workflows/survey.js", &script("survey", &body));
}

#[test]
fn workflows_are_found_where_claude_code_finds_them() {
    let sandbox = Sandbox::new();
    let parent =
        "return [await workflow('child'), await workflow('mine'), await workflow('declared')];";
    sandbox.write(".claude/workflows/parent.js", script("parent", parent));
    sandbox.write(".claude/workflows/child.js", script("child", "return 'project';"));
    sandbox.write(".claude/workflows/other-name.js", script("declared", "return 'declared';"));
    sandbox.write_home(".claude/workflows/child.js", &script("child", "return 'home';"));
    sandbox.write_home(".claude/workflows/mine.js", &script("mine", "return 'mine';"));
    assert_eq!(output(&sandbox, &["parent"]), json!(["project", "mine", "declared"]));
    assert_eq!(output(&sandbox, &["other-name"]), "declared");
    assert_eq!(output(&sandbox, &["child", "--untrusted"]), "home");
    assert!(sandbox.moonflow(&["list"]).stdout.contains(".claude/workflows/other-name.js"));

    sandbox.write(".claude/workflows/router.js", script("router", "return 'taken';"));
    sandbox.moonflow(&["run", "router"]).exits(2).says("takes the name of a built-in");
}

#[test]
fn a_file_given_by_path_finds_its_siblings() {
    let sandbox = Sandbox::new();
    let parent = "return [await workflow('child'), await workflow({ scriptPath: './child.js' })];";
    sandbox.write("tools/parent.js", parent);
    sandbox.write("tools/child.js", "return 'sibling';");
    assert_eq!(output(&sandbox, &["tools/parent.js"]), json!(["sibling", "sibling"]));
}

#[test]
fn a_script_of_claude_codes_gets_a_string_or_undefined() {
    let sandbox = Sandbox::new();
    let body = "await agent(`[[fail-until mended]]`); return [typeof args, args ?? null];";
    sandbox.write(".claude/workflows/x.js", script("x", body));
    sandbox.moonflow(&["run", "x"]).exits(3);
    sandbox.write("mended", "");
    let resumed = sandbox.moonflow(&["resume", "--json"]).exits(0).json();
    assert_eq!(resumed["output"], json!(["undefined", null]));
    for (input, seen) in [
        ("src/auth", json!(["string", "src/auth"])),
        ("1.10", json!(["string", "1.10"])),
        (r#"{"text": "a"}"#, json!(["object", { "text": "a" }])),
    ] {
        assert_eq!(output(&sandbox, &["x", input]), seen);
    }
    // Claude Code keeps whole worktrees in its folder, and their scripts are not its own.
    sandbox.write(".claude/worktrees/a/x.js", body);
    let path = ".claude/worktrees/a/x.js";
    assert_eq!(output(&sandbox, &[path, "a"]), json!(["object", { "text": "a" }]));
    sandbox.moonflow(&["check", path, "a"]).exits(0).says("move it to .claude/workflows/");
}

#[test]
fn a_plugins_agents_are_found_or_the_check_fails() {
    let sandbox = Sandbox::new();
    sandbox.workflow("w", "return await agent('a', { agentType: 'my-plugin:analyst' });");
    sandbox.moonflow(&["check", "w"]).exits(2).says("install the plugin `my-plugin`");
    let tools = |arguments: &[&str]| {
        let record = sandbox.moonflow(&[&["run", "--dry-run", "--json"], arguments].concat());
        let calls = record.exits(0).json()["calls"].clone();
        calls.as_array().unwrap().last().unwrap()["tools"].clone()
    };

    let cache = ".claude/plugins/cache/market/my-plugin/1.0.0";
    write_plugin(
        |path, text| sandbox.write_home(&format!("{cache}/{path}"), text),
        "my-plugin",
        "Read",
    );
    let install = json!({ "scope": "user", "installPath": sandbox.outside("home").join(cache) });
    let record = json!({ "version": 2, "plugins": { "my-plugin@market": [install] } });
    sandbox.write_home(".claude/plugins/installed_plugins.json", &record.to_string());
    assert_eq!(tools(&["w"]), json!(["read"]));
    assert_eq!(output(&sandbox, &["my-plugin:survey", "src"]), "echo: Survey src");
    sandbox.write(".claude/settings.json", r#"{"enabledPlugins": {"my-plugin@market": false}}"#);
    sandbox.moonflow(&["check", "w"]).exits(2);

    write_plugin(|path, text| sandbox.write(&format!("clone/a/{path}"), text), "own", "Grep");
    write_plugin(|path, text| sandbox.write(&format!("clone/b/{path}"), text), "next", "Glob");
    sandbox
        .write("clone/a/workflows/x.js", "return await agent('a', { agentType: 'next:analyst' });");
    assert_eq!(tools(&["clone/a/workflows/survey.js"]), json!(["grep"]));
    assert_eq!(tools(&["clone/a/workflows/x.js"]), json!(["find"]));
}

#[test]
fn an_artifact_may_have_any_name() {
    let sandbox = Sandbox::new();
    let names =
        json!(["summary.md", "report.html", "agents/x", "./Result.json", "run.lock", "notes.md"]);
    let source = "const paths = [];
        for (const name of args) {
          await writeArtifact(name, 'mine: ');
          paths.push((await appendArtifact(name, name)).path);
        }
        return paths;";
    sandbox.workflow("w", source);
    let paths = output(&sandbox, &["w", &names.to_string()]);
    sandbox.moonflow(&["report"]).exits(0);
    for (name, path) in names.as_array().unwrap().iter().zip(paths.as_array().unwrap()) {
        let text = sandbox.read(path.as_str().unwrap());
        assert_eq!(text, format!("mine: {}", name.as_str().unwrap()));
    }
}

#[test]
fn a_falsy_item_is_left_out() {
    let sandbox = Sandbox::new();
    let source = "const all = await parallel([() => 1, args.a && (() => 2), false, null, 0, '']);
        return [all, (await race([false, () => 3], { accept: () => true })).winner];";
    sandbox.workflow("w", source);
    assert_eq!(output(&sandbox, &["w"]), json!([[1, null, null, null, null, null], 3]));
}

#[test]
fn an_option_that_is_switched_off_is_left_out() {
    let sandbox = Sandbox::new();
    let source = "const hard = (await agent('a')) === 'hard';
        return agent('b', { model: hard && 'opus', agentType: hard && 'reviewer', schema: hard && {},
          isolation: hard && 'worktree', effort: false });";
    sandbox.workflow("w", source);
    assert_eq!(output(&sandbox, &["w"]), "echo: b");
}

#[test]
fn a_fan_out_that_would_do_nothing_by_mistake_fails() {
    for (source, cause) in [
        ("return parallel(['a'].map((x) => { async () => agent(x) }));", "lack a `return`"),
        ("return pipeline(['a'], agent('b'));", "must be a function"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.workflow("w", source);
        sandbox.moonflow(&["run", "w", "--no-check"]).exits(1).says(cause);
    }
}

#[test]
fn an_indented_restriction_in_a_persona_is_refused() {
    let sandbox = Sandbox::new();
    let persona = "---\nname: ro\ndescription: Reviews\n  tools: Read\n---\nReview.";
    sandbox.write(".claude/agents/ro.md", persona);
    sandbox.workflow("w", "return agent('a', { agentType: 'ro' });");
    sandbox.moonflow(&["run", "w"]).exits(2).says("must not be indented");
}

#[test]
fn text_that_only_starts_like_json_is_text() {
    let sandbox = Sandbox::new();
    sandbox.workflow("w", "return args;");
    for text in [
        "3 reasons to refactor",
        "2024-01-01",
        "true story",
        "null pointers",
        "\"quoted\" words",
        "[WIP] fix [it]",
        "[bug: 12] it fails",
        "{auth,billing}.rs is slow",
    ] {
        assert_eq!(output(&sandbox, &["w", text]), json!({ "text": text }));
    }
    assert_eq!(output(&sandbox, &["w", "3"]), 3);
    for broken in
        ["{topic: 1}", "{'a': 1}", "{\"a\": 1} x", "{a: {b: 1}, c}", "[1,", "[a, b]", "[[1], [2]"]
    {
        sandbox.moonflow(&["run", "w", broken]).exits(2).says("input:1:");
    }
}

#[test]
fn the_hint_for_broken_json_works_for_either_kind_of_script() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/workflows/x.js", script("x", "return args;"));
    let hint = r#""..." for a script from .claude/"#;
    sandbox.moonflow(&["run", "x", "{a: 1}"]).exits(2).says(hint);
    assert_eq!(output(&sandbox, &["x", r#""{a: 1}""#]), "{a: 1}");
}

#[test]
fn a_persona_may_have_any_name_and_line_ends() {
    let sandbox = Sandbox::new();
    sandbox.workflow("w", "return agent('a', { agentType: 'Code Prüfer' });");
    for end in ["\n", "\r\n", "\r"] {
        let lines =
            ["\u{feff}---", "name: Code Prüfer", "tools:", "  - Read", "---", "One.", "Two.", ""];
        sandbox.write(".claude/agents/other-name.md", lines.join(end));
        sandbox.moonflow(&["run", "w"]).exits(0);
        let launch = sandbox.launches().pop().unwrap();
        assert_eq!(launch.option("--tools"), Some("read"), "{end:?}");
    }
}

#[test]
fn a_long_workflow_is_drawn_as_its_outline() {
    let sandbox = Sandbox::new();
    let checks: String =
        (0..120).map(|n| format!("if (args.a{n}) throw new Error('{n}');\n")).collect();
    sandbox.workflow("long", &(checks + "return await agent('Review', { label: 'review' });"));
    let outline = sandbox.moonflow(&["graph", "long", "--outline"]).exits(0).stdout;
    assert!(outline.contains("agent review") && !outline.contains("throw"), "{outline}");
    assert_eq!(sandbox.moonflow(&["graph", "long"]).says("--full").stdout, outline);
    assert!(sandbox.moonflow(&["graph", "long", "--full"]).stdout.lines().count() > 120);
    sandbox.moonflow(&["run", "long"]).exits(0);
    let ran = sandbox.moonflow(&["graph", "--run"]).exits(0).stdout;
    assert!(ran.lines().any(|line| line.contains("agent review") && line.contains('✓')), "{ran}");
}
