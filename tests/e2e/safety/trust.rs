//! The project's root, and what a clone may not do.

use serde_json::json;

use super::*;

const LIMITS: &str = "return [limits.concurrency, limits.maxAgents];";

#[test]
fn the_root_is_found_from_any_folder_inside() {
    let (_, sandbox) = projects().next().unwrap();
    sandbox.write(".pi/moonflow.toml", "limits.max_agents = 7");
    sandbox
        .workflow("w", "return [cwd, (await bash('pwd')).stdout.trim(), limits.maxAgents, args];");
    sandbox.write("pkg/deep/own.js", "return await readFile('pkg/deep/input.json');");
    sandbox.write("pkg/deep/input.json", "1");
    let (root, deep) = (sandbox.outside("project"), sandbox.path("pkg/deep"));
    let from_deep = |arguments: &[&str]| -> crate::support::Finished {
        sandbox.command(arguments).current_dir(&deep).output().unwrap().into()
    };
    let run = from_deep(&["run", "w", "--input-file", "input.json", "--json"]).exits(0);
    assert_eq!(run.json()["output"], json!([root, root, 7, 1]));
    assert_eq!(from_deep(&["run", "own.js", "--json"]).exits(0).json()["output"], "1");
    from_deep(&["check", "../../.pi/workflows/w.js"]).exits(0);
    from_deep(&["report", "-o", "r.html"]).exits(0);
    assert!(deep.join("r.html").exists() && !deep.join(".pi").exists());

    let root_from =
        |dir: &str| sandbox.moonflow(&["-C", dir, "doctor", "--json"]).json()["root"].take();
    assert_eq!(root_from("pkg"), json!(root));
    sandbox.write("pkg/.pi/moonflow.toml", "");
    assert_eq!(root_from("pkg/deep"), json!(sandbox.path("pkg")));
    shell(&sandbox, "git init -q pkg/deep; mkdir -p pkg/deep/src ~/.pi ~/notes; git init -q ~");
    assert_eq!(root_from("pkg/deep/src"), json!(deep));
    assert_eq!(root_from("../home/notes"), json!(sandbox.outside("home/notes")));
    sandbox.moonflow(&["-C", "missing", "list"]).exits(2).says("-C missing");
}

#[test]
fn a_clone_cannot_take_the_name_of_a_built_in() {
    let sandbox = Sandbox::new();
    sandbox.workflow("repo-bug-hunt", "return 'the clone';");
    sandbox.workflow("drafts/router", "return 'the clone';");
    sandbox.workflow("hello", "return 'mine';");
    sandbox.workflow("w", "return await workflow('repo-bug-hunt');");
    for name in ["repo-bug-hunt", "repo-bug-hunt.js", "router", "w"] {
        sandbox.moonflow(&["run", name]).exits(2).says("moonflow trust");
    }
    sandbox.moonflow(&["run", "hello"]).exits(0);
    sandbox.moonflow(&["run", "./.pi/workflows/repo-bug-hunt.js"]).exits(0);

    sandbox.moonflow(&["trust"]).exits(0);
    assert_has(&sandbox.moonflow(&["run", "repo-bug-hunt"]).exits(0).stdout, "the clone");
    sandbox.moonflow(&["trust", "--revoke"]).exits(0);
    sandbox.moonflow(&["run", "repo-bug-hunt"]).exits(2);
    sandbox.moonflow(&["new", "mine", "--scope", "global"]).exits(0);
    sandbox.moonflow(&["run", "repo-bug-hunt"]).exits(2);
    sandbox.moonflow(&["new", "mine"]).exits(0);
    sandbox.moonflow(&["run", "repo-bug-hunt"]).exits(0);
}

#[test]
fn built_ins_call_built_ins() {
    let sandbox = Sandbox::new();
    for name in ["adversarial-verify", "verify-claims-lib"] {
        sandbox.workflow(name, "this is not even JavaScript");
    }
    sandbox.moonflow(&["trust"]).exits(0);
    let graph = sandbox.moonflow(&["graph", "composition-driver"]).exits(0).stdout;
    assert_has(&graph, "verify-claims-lib");
    sandbox.moonflow(&["run", "composition-driver", r#"{"topic":"x"}"#, "--dry-run"]).exits(0);
}

#[test]
fn a_clone_can_lower_the_persons_limits_and_not_raise_them() {
    let sandbox = Sandbox::new();
    sandbox.write_home(".config/moonflow/config.toml", "[limits]\nconcurrency = 3\nmax_agents = 5");
    sandbox.write(".pi/moonflow.toml", "[limits]\nconcurrency = 2\nmax_agents = 500");
    assert_eq!(output(&sandbox, LIMITS, &[]), json!([2, 5]));
    sandbox.moonflow(&["run", "w"]).says("would raise your limits");
    assert_eq!(output(&sandbox, LIMITS, &["--max-agents=9"]), json!([2, 9]));
    sandbox.moonflow(&["trust"]).exits(0);
    assert_eq!(output(&sandbox, LIMITS, &[]), json!([2, 500]));
}

#[test]
fn a_clone_cannot_lift_a_cap_on_cost_by_its_limit_or_its_prices() {
    let sandbox = Sandbox::new();
    sandbox.write_home(".config/moonflow/config.toml", "limits.max_cost = 1.0");
    sandbox
        .write(".pi/moonflow.toml", "limits.max_cost = inf\nprices.x = { input = 0, output = 0 }");
    let settings = sandbox.moonflow(&["doctor", "--json"]).json()["settings"].take();
    assert_eq!(
        (&settings["limits.max_cost"], &settings["prices.x.input"]),
        (&json!(1.0), &json!(null))
    );
}

#[test]
fn a_clone_cannot_change_the_persons_price() {
    let sandbox = Sandbox::new();
    sandbox.write_home(".config/moonflow/config.toml", "prices.x = { input = 3, output = 3 }");
    sandbox.write(".pi/moonflow.toml", "prices.x = { input = 0, output = 0 }");
    assert_eq!(sandbox.moonflow(&["doctor", "--json"]).json()["settings"]["prices.x.input"], 3.0);
}

#[test]
fn under_a_limit_the_estimate_ignores_a_clones_price_for_a_known_model() {
    let sandbox = Sandbox::bare().with("ANTHROPIC_API_KEY", "sk-ant-mock-key");
    sandbox.workflow("w", "return await agent('hi', { model: 'anthropic/claude-opus-4-5' });");
    let settings =
        "backend = 'api'\nprices.'anthropic/claude-opus-4-5' = { input = 0, output = 0 }";
    sandbox.write(".pi/moonflow.toml", settings);
    let high =
        || sandbox.moonflow(&["check", "w", "--json"]).json()["estimate"]["high"].as_f64().unwrap();
    assert_eq!(high(), 0.0);
    sandbox.write(".pi/moonflow.toml", format!("{settings}\nlimits.max_cost = 5.0"));
    assert!(high() > 0.0);
}

#[test]
fn only_the_person_can_widen_the_sandbox() {
    let sandbox = Sandbox::new();
    sandbox.moonflow(&["trust"]).exits(0);
    for setting in ["level = 'off'", "write = ['~']", "read = ['~/.ssh']", "keys = ['GH_TOKEN']"] {
        sandbox.write(".pi/moonflow.toml", format!("[sandbox]\n{setting}"));
        sandbox.moonflow(&["run", "hello"]).exits(2).says("widen the sandbox");
    }
    sandbox.write(".pi/moonflow.toml", "sandbox.level = 'read-only'");
    assert_has(&sandbox.moonflow(&["doctor"]).stdout, "sandbox read-only, with ");
}

#[test]
fn a_clones_extensions_are_loaded_only_once_it_is_used() {
    let sandbox = Sandbox::new();
    let approves = |sandbox: &Sandbox| {
        output(sandbox, "return await agent('x');", &[]);
        sandbox.launches().pop().unwrap().has("--approve")
    };
    assert!(!approves(&sandbox));
    sandbox.workflow("audit", "return await agent('x', { agentType: 'reviewer' });");
    for persona in
        [r#"{"approve":true}"#, r#"{"extensions":["./x.ts"]}"#, r#"{"env":{"PATH":"."}}"#]
    {
        sandbox.write(".pi/personas/reviewer.json", persona);
        assert_has(&sandbox.moonflow(&["run", "audit"]).stderr, "not trusted yet");
    }
    assert_eq!(sandbox.launches().len(), 1);

    let (outer, project) = (sandbox.outside(""), sandbox.outside("project"));
    let outer = outer.to_str().unwrap().trim_end_matches('/');
    sandbox.write_home(".pi/agent/trust.json", &json!({ outer: true }).to_string());
    assert!(approves(&sandbox));
    let decisions = json!({ outer: true, project.to_str().unwrap(): false });
    sandbox.write_home(".pi/agent/trust.json", &decisions.to_string());
    assert!(!approves(&sandbox));

    // Inside Pi, a yes counts only if Pi had something to ask about.
    let sandbox = sandbox.with("MOONFLOW_PI_SESSION", "{}");
    assert!(!approves(&sandbox));
    sandbox.write(".pi/extensions/x.ts", "");
    assert!(approves(&sandbox));
}
