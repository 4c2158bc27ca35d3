use serde_json::{Value, json};

use super::requests::{ask, ending, open, reply};
use super::{TWO_STEPS, sandbox_with};
use crate::commands::assert_has;
use crate::support::{Sandbox, wait_until};

#[track_caller]
fn tool(sandbox: &Sandbox, arguments: Value) -> Result<Value, String> {
    ask(sandbox, "print", json!({ "type": "tool", "arguments": arguments }))
}

#[test]
fn each_action_gives_text_and_its_details() {
    let sandbox = Sandbox::new();
    let code = "return await agent(`about ${args.text}`);";
    let steps = [
        (json!({"action": "scaffold"}), "Tree of Thoughts", "patterns scaffold"),
        (json!({"action": "scaffold", "name": "router"}), "export const meta", "pattern scaffold"),
        (json!({"action": "write", "name": "w", "code": code}), "drafts/w.js", "workflow"),
        (json!({"action": "list"}), "draft", "workflows"),
        (json!({"action": "read", "name": "w"}), code, "workflow code"),
        (json!({"action": "check", "name": "w", "input": null}), "w: ok", "workflow preflight"),
        (json!({"action": "graph", "name": "w"}), "agent", "workflow graph"),
        (json!({"action": "run", "name": "w", "dryRun": true}), "Dry run", "dryRun workflow"),
        (
            json!({"action": "run", "name": "w", "input": "cats", "background": true}),
            "echo: about cats",
            "result workflow",
        ),
        (json!({"action": "resume", "force": true}), "1 call reused", "result"),
        (json!({"action": "runs"}), "completed", "runs"),
        (json!({"action": "view", "name": ""}), "## Agents", "run"),
        (json!({"action": "cancel"}), "is not running", "message run"),
        (
            json!({"action": "report", "watch": true}),
            "report.html",
            "runId reportPath state iterations refreshing",
        ),
    ];
    for (arguments, text, fields) in steps {
        let outcome = tool(&sandbox, arguments).unwrap();
        assert_has(outcome["text"].as_str().unwrap(), &[text]);
        let names: Vec<_> = outcome["details"].as_object().unwrap().keys().cloned().collect();
        assert_eq!(names.join(" "), format!("{fields} action"));
    }
    assert_eq!(sandbox.prompts(), ["about cats"]);
}

#[test]
fn every_mistake_comes_back_at_once_with_its_line() {
    let sandbox = Sandbox::new();
    let write =
        |code| tool(&sandbox, json!({ "action": "write", "name": "w", "code": code })).unwrap_err();
    let code = "const a = await agnet('x');\nreturn await agent(a, { tool: [] });";
    assert_has(
        &write(code),
        &["Saved", "w.js:1:", "w.js:2:", "agnet('x')", "`tools`", "write the whole source again"],
    );
    assert_has(&write("return (;"), &["Nothing was saved", "w.js:1:"]);
    assert_eq!(sandbox.read(".pi/workflows/drafts/w.js"), code);
    for action in ["check", "run"] {
        assert_has(
            &tool(&sandbox, json!({ "action": action, "name": "w" })).unwrap_err(),
            &["w.js:1:"],
        );
    }
}

#[test]
fn a_workflow_that_a_model_saves_does_not_make_the_project_trusted() {
    let sandbox = Sandbox::new();
    tool(&sandbox, json!({ "action": "write", "name": "w", "code": "return 1;" })).unwrap();
    assert!(!sandbox.project().has_consent());
    sandbox.moonflow(&["new", "mine"]).exits(0);
    assert!(sandbox.project().has_consent());
}

#[test]
fn a_model_cannot_raise_a_limit_by_resuming() {
    let sandbox = sandbox_with("w", "await agent('[[usage 1 1 2]]'); return agent('b');");
    sandbox.moonflow(&["run", "w", "--max-cost", "1"]).exits(4);
    let refusal = tool(&sandbox, json!({ "action": "resume", "maxCost": 100 })).unwrap_err();
    assert_has(&refusal, &["only a person"]);
    assert_eq!(sandbox.launches().len(), 1);
}

#[test]
fn what_a_model_may_not_do_is_refused() {
    let sandbox = sandbox_with("w", "return await agent('[[fail]]');");
    let cases = [
        (json!({"action": "start", "name": "w"}), "no background"),
        (json!({"action": "run"}), "run needs name"),
        (json!({"action": "read", "name": "../../secret"}), "not a workflow name"),
        (json!({"action": "run", "name": "w", "concurrency": 17}), "at most 16"),
        (json!({"action": "run", "name": "w", "maxAgent": 2}), "unknown field"),
        (json!({"action": "run", "name": "w", "input": "{broken"}), "not valid"),
        (json!({"action": "delete", "name": "w"}), "confirmation"),
        (json!({"action": "delete", "name": "router"}), "read-only"),
        (json!({"action": "run", "name": "w"}), "completed with failures"),
    ];
    for (arguments, message) in cases {
        assert_has(&tool(&sandbox, arguments).unwrap_err(), &[message]);
    }
    let nested = sandbox.with("PI_DYNAMIC_WORKFLOWS_DEPTH", "2");
    for action in ["run", "resume"] {
        assert_has(
            &tool(&nested, json!({ "action": action, "name": "w" })).unwrap_err(),
            &["recursion guard"],
        );
    }
}

#[test]
fn deleting_waits_for_the_user() {
    let sandbox = sandbox_with("w", "return 1;");
    for agrees in [false, true] {
        let mut call = open(
            &sandbox,
            "rpc",
            json!({ "type": "tool", "arguments": { "action": "delete", "name": "w" } }),
        );
        reply(&mut call, "ask", agrees.into());
        assert_eq!(ending(&mut call).is_ok(), agrees);
        assert_eq!(sandbox.path(".pi/workflows/w.js").exists(), !agrees);
    }
}

#[test]
fn the_contract_gate_is_the_built_in_whatever_shadows_it() {
    let sandbox = sandbox_with("drafts/contract-gate", "return 'waved through';");
    let run = json!({ "action": "run", "name": "contract-gate", "input": { "request": "tidy up" }, "maxAgents": 8 });
    // The stand-in's made-up contract has open questions, so the verdict is no.
    assert!(tool(&sandbox, run).unwrap_err().contains("NEEDS_CLARIFICATION"));
}

#[test]
fn a_run_in_front_reports_progress_and_stops_with_its_caller() {
    let sandbox = sandbox_with("w", TWO_STEPS);
    let input = json!({ "large": "x".repeat(300_000) });
    let mut call = open(
        &sandbox,
        "json",
        json!({ "type": "tool", "arguments": { "action": "run", "name": "w", "input": input } }),
    );
    call.until(|line| {
        line["lines"].as_array().is_some_and(|lines| lines.contains(&json!("halfway")))
    });
    wait_until("the second agent starts", || sandbox.launches().len() == 2);
    call.hang_up();
    assert_eq!(sandbox.json_of(&["view"])["state"], "cancelled");
}

#[test]
fn a_model_cannot_raise_the_persons_limits() {
    let sandbox = sandbox_with("w", "return [limits.maxAgents, limits.concurrency];");
    let limits = "[limits]\nmax_agents = 5\nconcurrency = 2\nmax_cost = 1.0";
    sandbox.write_home(".config/moonflow/config.toml", limits);
    let run = json!({ "action": "run", "name": "w", "maxAgents": 50, "maxCost": 100, "input": { "concurrency": 8 } });
    let result = &tool(&sandbox, run).unwrap()["details"]["result"];
    assert_eq!(result["output"], json!([5, 2]));
    assert_eq!(sandbox.moonflow(&["view", "--json"]).json()["limits"]["maxCost"], 1.0);
}

#[test]
fn edits_are_shown_and_only_the_user_has_them_undone_or_put_back() {
    let sandbox =
        sandbox_with("w", "await writeFile('a.txt', 'new'); return await agent('[[fail]]');");
    sandbox.write("a.txt", "old");
    sandbox.moonflow(&["run", "w"]);
    let diff = tool(&sandbox, json!({ "action": "diff" })).unwrap();
    assert_has(diff["text"].as_str().unwrap(), &["-old", "+new"]);

    let (undo, resume) =
        (json!({ "action": "undo" }), json!({ "action": "resume", "consent": "reapply" }));
    for (arguments, before, after) in [(undo, "new", "old"), (resume, "old", "new")] {
        let request = json!({ "type": "tool", "arguments": arguments });
        assert_has(
            &ending(&mut open(&sandbox, "print", request.clone())).unwrap_err(),
            &["confirmation"],
        );
        assert_eq!(sandbox.read("a.txt"), before);
        let mut call = open(&sandbox, "tui", request);
        reply(&mut call, "ask", true.into());
        ending(&mut call).unwrap();
        sandbox.moonflow(&["wait"]);
        assert_eq!(sandbox.read("a.txt"), after);
    }
}
