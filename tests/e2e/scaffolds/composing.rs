//! The scaffolds that plan, route or write other work.

use super::*;

fn route(selected: &str) -> Value {
    json!({"selected": selected, "why": "fits", "suggestedArgs": {"question": "Q"}})
}

fn contract(shape: &str, blocking: &[&str]) -> Value {
    let gap = |question| json!({"question": question, "blocking": true, "rationale": "r", "safeAssumptionIfNonBlocking": ""});
    json!({
        "improvedTask": "better", "successCriteria": ["a", "b", "c"], "assumptions": [], "nonGoals": [],
        "constraints": [], "verificationPlan": "v", "ambiguities": blocking.iter().map(gap).collect::<Value>(),
        "routingHint": {"shape": shape, "pattern": "complex-research", "maxAgents": 5, "concurrency": "low", "rationale": "r"},
    })
}

#[test]
fn the_router_sees_built_ins_and_project_workflows_but_no_drafts() {
    let sandbox = project();
    sandbox.workflow("mine", "throw new Error('boom')");
    sandbox.workflow("drafts/tournament", "return 1");
    let ask = |input, answer| {
        rehearse_in(
            &sandbox,
            "router",
            input,
            json!({"route": answer, "research-synthesis": "found"}),
        )
    };
    let run = ask(json!({"request": "r"}), route("complex-research"));
    assert_eq!(
        pick(run.output(), "selected dispatched output"),
        json!(["complex-research", true, "found"])
    );
    let candidates = run.artifact("route.json")["candidates"].clone();
    let offers = |name| candidates.as_array().unwrap().contains(&json!(name));
    assert_eq!(
        ["mine", "map-reduce", "router", "tournament"].map(offers),
        [true, true, false, false]
    );

    for (input, answer, expected) in [
        (
            json!({"request": "r", "runSelected": false}),
            route("mine"),
            json!(["mine", false, null]),
        ),
        (json!({"request": "r"}), route("mine"), json!(["mine", false, "boom"])),
        (json!({"request": "r"}), route("unheard-of"), json!(["none", false, null])),
        (json!({"request": "r"}), fail(), json!(["none", false, "The routing agent failed."])),
        (json!({"request": "r", "candidates": ["router"]}), fail(), json!(["none", false, null])),
    ] {
        assert_eq!(pick(ask(input, answer).output(), "selected dispatched error"), expected);
    }
}

#[test]
fn the_routing_agent_grants_no_access_and_makes_up_no_command() {
    let suggested = |request| {
        let args = json!({"task": "t", "tools": ["bash"], "verifyCmd": "make test"});
        let route = json!({"selected": "reflexion", "why": "fits", "suggestedArgs": args});
        let input = json!({"request": request, "runSelected": false});
        rehearse("router", input, json!({"route": route})).output()["suggestedArgs"].clone()
    };
    assert_eq!(suggested("fix it"), json!({"task": "t"}));
    assert_eq!(suggested("pass make test"), json!({"task": "t", "verifyCmd": "make test"}));
}

#[test]
fn a_dispatched_workflow_whose_last_agent_failed_is_no_success() {
    let answers = json!({
        "analyze-synthesis": contract("dynamic-workflow", &[]),
        "route": route("complex-research"),
        "research-synthesis": fail(),
    });
    let run = |name| rehearse(name, json!({"task": "t"}), answers.clone());
    assert_eq!(
        pick(run("router").output(), "dispatched error"),
        json!([false, "It gave no result."])
    );
    assert_eq!(run("recursive-compose").output()["status"], "DEPTH_BLOCKED");
}

#[test]
fn workers_run_by_level_and_hear_of_failed_dependencies() {
    let task = |id, needs: &[&str]| json!({"id": id, "description": "d", "dependsOn": needs});
    let subtasks = [
        task("a", &["a", "ghost"]),
        task("a", &[]),
        task("b", &[]),
        task("c", &["a", "b"]),
        task("x", &["y"]),
        task("y", &["x"]),
    ];
    let answers = json!({"planner": {"subtasks": subtasks}, "worker:a": "from a", "worker:b": "", "integrator": "whole"});
    let run = rehearse("orchestrator-workers", json!({"goal": "g"}), answers);
    let output = run.output();
    assert_eq!(
        pick(&output["plan"], "schedule stopReason unreached rationale"),
        json!([[["a", "b"], ["c"]], "stuck-or-cycle", ["x", "y"], null])
    );
    assert_eq!(
        column(&output["workers"], "status"),
        json!(["completed", "failed", "completed", "unreached", "unreached"])
    );
    assert_eq!(
        (&output["result"], &run.artifact("subtasks.json")["plan"]),
        (&json!("whole"), &output["plan"])
    );
    run.tells("worker:c", "from a");
    run.tells("worker:c", "FAILED");

    let down = rehearse("orchestrator-workers", json!({"goal": "g"}), json!({"*": fail()}));
    assert_eq!(down.labels(), ["planner", "worker:t1"]);
    assert_eq!(down.output()["plan"]["stopReason"], "completed");
}

#[test]
fn the_contract_gate_asks_or_proceeds() {
    let gate = |input, answers| rehearse("contract-gate", input, answers);
    let blocked = gate(
        json!({"request": "r", "maxQuestions": 2}),
        json!({"analyze-synthesis": contract("trivial", &["A?", "A?", "B?", "C?"])}),
    );
    assert_eq!(
        pick(blocked.output(), "status verdict rewrittenPrompt"),
        json!(["NEEDS_CLARIFICATION", "BLOCKED", null])
    );
    assert_eq!(column(&blocked.output()["questions"], "question"), json!(["A?", "B?"]));

    let resources = json!({"tier": "economy", "rationale": "r", "plan": [{"role": "research", "model": "haiku", "effort": "low"}]});
    let answers = json!({"analyze:1": fail(), "analyze-synthesis": contract("dynamic-workflow", &[]), "rewrite-prompt": "do it", "resource-plan": resources});
    let run = gate(json!({"request": "r", "generate": true, "write": false}), answers);
    assert_eq!(pick(run.output(), "status rewrittenPrompt"), json!(["PROCEED", "do it"]));
    assert_eq!(
        pick(&run.output()["resourcePlan"], "pattern models"),
        json!(["complex-research", {"research": "haiku"}])
    );
    assert_eq!(
        (&run.output()["generated"]["handed_off"], &run.artifact("contract.json")["verdict"]),
        (&json!(true), &json!("PROCEED"))
    );
    run.tells("resource-plan", "research-synthesis");
    run.tells("workflow-plan", "do it");

    let input = json!({"request": "r", "reviewers": 1, "improvePrompt": false, "generate": true});
    let plain = gate(input, json!({"analyze-contract": contract("trivial", &[])}));
    assert_eq!(
        (plain.labels(), &plain.output()["generated"]["handed_off"]),
        (vec!["analyze-contract"], &json!(false))
    );
    assert!(
        gate(json!({"request": "r"}), json!({"analyze:*": fail()})).error().contains("No contract")
    );
    assert!(
        gate(json!({"request": "r"}), json!({"rewrite-prompt": ""})).error().contains("rewriting")
    );
}

#[test]
fn recursive_compose_really_dispatches() {
    let compose = |contract, route| {
        let resources = json!({"tier": "economy", "rationale": "r", "plan": [{"role": "research-synthesis", "model": "haiku", "effort": "low"}]});
        let answers = json!({"analyze-synthesis": contract, "route": route, "resource-plan": resources, "research-synthesis": "found"});
        rehearse("recursive-compose", json!({"task": "t"}), answers)
    };
    let large = || contract("dynamic-workflow", &[]);
    let run = compose(large(), route("complex-research"));
    assert_eq!(
        (&run.output()["status"], pick(&run.output()["dispatched"], "dispatched output")),
        (&json!("DONE"), json!([true, "found"]))
    );
    assert_eq!(run.agent("research-synthesis")["model"], "haiku");
    assert_eq!(run.artifact("dispatch.json")["input"]["question"], "Q");

    for (contract, route, expected) in [
        (contract("trivial", &["A?"]), fail(), json!(["NEEDS_CLARIFICATION", null])),
        (contract("trivial", &[]), fail(), json!(["NO_COMPOSE", null])),
        (large(), route("none"), json!(["NO_COMPOSE", null])),
        (large(), fail(), json!(["DEPTH_BLOCKED", "dispatch"])),
        (fail(), fail(), json!(["DEPTH_BLOCKED", "gate"])),
    ] {
        assert_eq!(pick(compose(contract, route).output(), "status stage"), expected);
    }
}

const GOOD: &str = "export const meta = { name: 'x' };\nreturn await agent('hi');";

#[test]
fn the_factory_feeds_the_checkers_findings_back() {
    let approved = json!({"verdict": "APPROVED", "findings": []});
    let misspelt = format!("Here it is:\n```js\n{}\n```", GOOD.replace("agent", "agnet"));
    let answers = json!({"workflow-codegen": misspelt, "workflow-review": approved, "workflow-refine:1": GOOD});
    let run = rehearse("workflow-factory", json!({"task": "t", "name": "../Router"}), answers);
    run.tells("workflow-plan", "tree-of-thoughts");
    run.tells("workflow-refine:1", "`agnet`");
    assert!(run.text().contains("Written to: .pi/workflows/drafts/router-2.js"), "{}", run.text());
    assert_eq!((run.labels().len(), &run.artifact("design.json")["code"]), (4, &json!(GOOD)));

    let broken =
        rehearse("workflow-factory", json!({"task": "t"}), json!({"workflow-review": fail()}));
    assert!(
        ["Not written", "unreviewed", "Validation: failed"]
            .iter()
            .all(|part| broken.text().contains(part))
    );
    assert_eq!(broken.labels().len(), 6);
    assert!(
        rehearse("workflow-factory", json!({"task": "t"}), json!({"workflow-codegen": ""}))
            .error()
            .contains("No code")
    );
}

#[test]
fn the_factorys_draft_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("good.js", GOOD);
    sandbox.steer(&[
        ("Write a workflow to a plan", "[[cat good.js]]"),
        ("Correct a workflow", "[[cat good.js]]"),
    ]);
    sandbox.moonflow(&["run", "workflow-factory", "Say hi"]).exits(0);
    assert_eq!(
        sandbox.moonflow(&["run", "say-hi", "--json"]).exits(0).json()["output"],
        "echo: hi"
    );
}
