//! Juries and guards.

use super::*;

#[test]
fn adversarial_verify_needs_a_majority_to_kill_and_counts_failure_as_refutation() {
    let vote = |refuted| json!({"refuted": refuted, "why": "because", "citation": "a.js:1"});
    let answers = json!({"skeptic:f1:1": vote(true), "skeptic:x:1": fail(), "skeptic:x:2": "no JSON", "skeptic:*": vote(false)});
    let input = json!({"findings": ["tied", {"id": "x", "title": "unjudged"}], "skeptics": 2});
    let run = rehearse("adversarial-verify", input, answers);
    let survivor = json!({"id": "f1", "claim": "tied", "evidence": "", "refutes": 1, "skeptics": 2, "survived": true});
    let expected = json!({"survivors": [survivor], "killedCount": 1, "totalFindings": 2, "skepticsPerFinding": 2, "majorityToKill": 2});
    assert_eq!(*run.output(), expected);
    assert_eq!(run.artifact("votes.json")[1]["votes"][0]["why"], "The skeptic failed.");

    let topic = json!({"topic": "t", "maxFindings": 1});
    assert_eq!(
        rehearse("adversarial-verify", topic.clone(), json!({})).output()["totalFindings"],
        1
    );
    assert!(
        rehearse("adversarial-verify", topic.clone(), json!({"finder": {"findings": []}}))
            .text()
            .contains("no claims")
    );
    rehearse("adversarial-verify", topic, json!({"finder": fail()})).is_inconclusive();
}

#[test]
fn juries_sit_at_the_same_time() {
    for (workflow, field) in [("adversarial-verify", "findings"), ("verify-claims-lib", "claims")] {
        let sandbox = Sandbox::new();
        let claims =
            json!([{"claim": "[[touch a]] [[wait b]]"}, {"claim": "[[touch b]] [[wait a]]"}]);
        let input = json!({field: claims, "skeptics": 1}).to_string();
        sandbox.moonflow(&["run", workflow, &input, "--agent-timeout", "60s"]).exits(0);
    }
}

#[test]
fn verify_claims_lib_upholds_only_cited_votes() {
    let upheld = |evidence| json!({"refuted": false, "confidence": "high", "evidence": evidence, "why": "w"});
    let input =
        json!({"claims": [{"id": "a", "claim": "A"}, {"id": "b", "claim": "B"}, {"id": "c"}]});
    let run = rehearse(
        "verify-claims-lib",
        input,
        json!({"skeptic:b:1": fail(), "skeptic:b:2": upheld(" "), "skeptic:*": upheld("x:1")}),
    );
    let output = run.output();
    assert_eq!(
        (column(&output["verified"], "id"), &output["coverage"]),
        (json!(["a"]), &json!({"claims": 2, "skeptics": 3}))
    );
    assert_eq!(
        pick(&output["dropped"][0]["verification"], "failedBranches refutations survived"),
        json!([1, 2, false])
    );
    assert_eq!(run.artifact("claim-votes.json"), output["votes"]);
    let nothing = json!({"verified": [], "dropped": [], "votes": [], "coverage": {"claims": 0}});
    assert_eq!(*rehearse("verify-claims-lib", json!({}), json!({})).output(), nothing);
}

#[test]
fn composition_driver_verifies_nothing_when_its_verifier_fails() {
    let input = json!({"topic": "t"});
    let run = rehearse(
        "composition-driver",
        input.clone(),
        json!({"skeptic:*": fail(), "composition-synthesis": "brief"}),
    );
    assert_eq!((run.text(), run.artifact("claims.json").as_array().unwrap().len()), ("brief", 2));
    run.tells("composition-synthesis", "Verified: 0. Dropped: 2.");
    assert!(
        rehearse("composition-driver", input.clone(), json!({"claim-finder": {"claims": []}}))
            .text()
            .contains("no claims")
    );

    let sandbox = project();
    sandbox.workflow("verify-claims-lib", "throw new Error('broken verifier')");
    sandbox.moonflow(&["new", "driver", "--pattern", "composition-driver"]).exits(0);
    let broken = rehearse_in(&sandbox, "driver", input, json!({}));
    assert!(broken.error().contains("broken verifier") && broken.labels() == ["claim-finder"]);
}

fn clear() -> Value {
    json!({"tripped": false, "reason": "r", "evidence": "e"})
}

#[test]
fn a_guard_sees_everything_and_trips_when_it_fails() {
    let input =
        json!({"content": format!("{} the very end", "x".repeat(100_000)), "rules": ["a", "b"]});
    let run = rehearse("guardrails", input.clone(), json!({"*": clear()}));
    assert_eq!(*run.output(), json!({"status": "PASS", "stage": "validate", "checks": 2}));
    run.tells("output-guard:1", "the very end");

    let run = rehearse("guardrails", input, json!({"output-guard:2": fail(), "*": clear()}));
    assert_eq!(run.output()["status"], "TRIPPED");
    assert_eq!(pick(&run.output()["tripped"][0], "rule failed"), json!(["b", true]));
    assert_eq!(column(&run.artifact("output-guard.json"), "tripped"), json!([false, true]));
    assert!(rehearse("guardrails", json!({"content": "x"}), json!({})).error().contains("rules"));
}

#[test]
fn guardrails_stop_a_workflow_at_either_end() {
    let sandbox = project();
    sandbox.workflow("echo", "if (args.fail) throw new Error('boom'); await agent('work', {label: 'work'}); return args.say");
    let protect = |args: Value, answers| {
        let input =
            json!({"content": "c", "protect": {"name": "echo", "args": args}, "rules": ["r"]});
        rehearse_in(&sandbox, "guardrails", input, answers)
    };
    let run = protect(json!({"say": "hello"}), json!({"*-guard:1": clear()}));
    assert_eq!(
        *run.output(),
        json!({"status": "PASS", "protect": "echo", "inputChecks": 1, "outputChecks": 1, "output": "hello"})
    );
    run.tells("input-guard:1", "hello");

    let run = protect(json!({"say": "hello"}), json!({}));
    assert_eq!(
        (pick(run.output(), "status stage ranWork"), run.labels().len()),
        (json!(["TRIPPED", "input", false]), 1)
    );
    let run = protect(json!({"say": "hello"}), json!({"input-guard:1": clear()}));
    assert_eq!(pick(run.output(), "status stage output"), json!(["TRIPPED", "output", "hello"]));
    for args in [json!({"fail": true}), json!({})] {
        assert_eq!(
            pick(protect(args, json!({"*": clear()})).output(), "status stage"),
            json!(["ERROR", "run"])
        );
    }
}
