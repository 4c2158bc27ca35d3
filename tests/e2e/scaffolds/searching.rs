//! The scaffolds that loop, vote or search.

use super::*;

fn ask(workflow: &str, mut input: Value, answers: Value) -> Rehearsal {
    input["text"] = "the task".into();
    rehearse(workflow, input, answers)
}

#[test]
fn loop_until_dry_counts_only_rounds_that_searched() {
    let item = |id| json!({"items": [{"id": id, "title": "t", "evidence": "e"}]});
    let rounds = in_turn(json!([item("a"), item("a"), item("b"), fail(), item("a"), item("b")]));
    let run = ask(
        "loop-until-dry",
        json!({"finders": 1}),
        json!({"finder:*": rounds, "synthesis": "list"}),
    );
    assert_eq!(run.text(), "list");
    let evidence = run.artifact("rounds.json");
    assert_eq!(
        (column(&evidence["rounds"], "added"), &evidence["dry"]),
        (json!([1, 0, 1, 0, 0, 0]), &json!(true))
    );
    run.tells("finder:4:1", "b: t");

    let cut = ask("loop-until-dry", json!({"maxRounds": 1}), json!({}));
    cut.logged("not dry");
    cut.tells("synthesis", "there may be more");
    ask("loop-until-dry", json!({}), json!({"finder:*": fail()})).is_inconclusive();
}

#[test]
fn react_scout_records_each_step_and_why_it_stopped() {
    let answers = json!({
        "reason:4": {"thought": "enough", "done": true},
        "observe:1": "src/a.js:3 sets it",
        "observe:2": "It is probably cached",
        "observe:3": fail(),
        "answer": "there",
    });
    let run = ask("react-scout", json!({}), answers);
    assert_eq!(pick(run.output(), "answer steps converged"), json!(["there", 4, true]));
    assert_eq!(column(&run.output()["trace"], "uncited"), json!([false, true, false, false]));
    assert_eq!(run.artifact("trace.json")[3]["action"], "none");

    let endless = ask("react-scout", json!({"maxSteps": 2}), json!({}));
    assert_eq!(pick(endless.output(), "steps converged"), json!([2, false]));
    let down = ask("react-scout", json!({}), json!({"*": fail()}));
    assert_eq!(pick(down.output(), "steps converged"), json!([1, false]));
    assert!(down.output()["answer"].as_str().unwrap().starts_with("INSUFFICIENT_EVIDENCE"));
}

#[test]
fn judge_escalate_spends_only_while_unsure() {
    let verdict =
        |winner, confidence| json!({"winner": winner, "confidence": confidence, "why": "w"});
    let answers = json!({"cand:1:user-first": fail(), "judge:1": verdict(1, "low"), "judge:2": verdict(5, "high"), "synthesis": "best"});
    let run = ask("judge-escalate", json!({}), answers);
    assert_eq!((run.text(), run.labels().len()), ("best", 9));
    run.tells("synthesis", "Build on candidate 5");
    assert_eq!(
        column(&run.artifact("judgements.json")["rounds"], "failed"),
        json!([["user-first"], []])
    );

    let invalid = ask(
        "judge-escalate",
        json!({"maxEscalations": 1}),
        json!({"judge:*": verdict(99, "high")}),
    );
    invalid.tells("synthesis", "Build on candidate 1");
    invalid.logged("still unsure after 1");
    ask("judge-escalate", json!({}), json!({"cand:*": fail()})).is_inconclusive();
}

#[test]
fn a_tournament_swaps_sides_gives_byes_and_survives_a_failed_judge() {
    let answers = json!({"match:1:1": fail(), "match:*": {"winner": 1, "why": "w"}});
    let run = rehearse("tournament", json!({"candidates": ["A", "B", "C", "D", "E"]}), answers);
    let bracket = run.artifact("bracket.json");
    assert_eq!(column(&bracket["transcript"], "winner"), json!([2, 3, 2, 5]));
    assert_eq!((run.text(), pick(&bracket, "rounds championId")), ("E", json!([3, 5])));
    run.logged("entrant 3 advances unjudged");

    assert_eq!(
        ask("tournament", json!({}), json!({"seed:cost-first": "x", "seed:*": fail()})).text(),
        "[cost-first] x"
    );
    ask("tournament", json!({}), json!({"seed:*": fail()})).is_inconclusive();
    let objects = json!({"candidates": [{"name": "a"}, {"name": "b"}]});
    assert_eq!(*rehearse("tournament", objects, json!({})).output(), json!({"name": "b"}));
}

#[test]
fn self_consistency_votes_and_breaks_ties_among_the_leaders() {
    let vote = |texts: &[&str], pick: &str| {
        let sample = |text: &&str| {
            if text.is_empty() { fail() } else { json!({"answer": text, "reasoning": "r"}) }
        };
        let answers = json!({"sample:*": in_turn(texts.iter().map(sample).collect()), "tiebreak": {"answer": pick, "why": "w"}});
        ask("self-consistency", json!({"samples": texts.len()}), answers)
    };
    let run = vote(&["no", "Yes", " yes ", ""], "");
    let distribution = json!([{"answer": "Yes", "votes": 2, "samples": [2, 3]}, {"answer": "no", "votes": 1, "samples": [1]}]);
    let expected = json!({"answer": "Yes", "votes": 2, "method": "plurality", "totalSamples": 4, "counted": 3, "distribution": distribution});
    assert_eq!(
        (run.output(), &run.artifact("samples.json")["distribution"]),
        (&expected, &distribution)
    );
    assert_eq!(
        pick(vote(&["a", "b"], "B").output(), "answer method tiedAmong"),
        json!(["b", "judge-tiebreak", ["a", "b"]])
    );
    assert_eq!(vote(&["a", "b"], "c").output()["answer"], "a");
    vote(&["", ""], "").is_inconclusive();
}

#[test]
fn tree_of_thoughts_keeps_the_best_paths() {
    let score = |score| json!({"score": score, "why": "w"});
    let answers = json!({"expand:1:2": "good start", "score:1:1": fail(), "score:1:2": score(8), "expand:2:*": fail(), "commit": "done"});
    let run = ask("tree-of-thoughts", json!({"branching": 2, "beam": 1}), answers);
    assert_eq!(
        *run.output(),
        json!({"answer": "done", "bestScore": 8, "search": {"branching": 2, "beam": 1, "depth": 3}})
    );
    run.tells("expand:2:1", "Step 1: good start");
    let levels = run.artifact("scores.json");
    assert_eq!(
        (column(&levels[0]["paths"], "score"), column(&levels, "failed")),
        (json!([8, 0]), json!([0, 2]))
    );
    assert_eq!(ask("tree-of-thoughts", json!({}), json!({})).labels().len(), 31);
    ask("tree-of-thoughts", json!({}), json!({"expand:*": fail()})).is_inconclusive();
}

#[test]
fn self_refine_keeps_its_last_good_draft() {
    let summary = |input, answers| {
        pick(ask("self-refine", input, answers).output(), "result rounds satisfied")
    };
    let content = json!({"satisfied": true, "issues": []});
    let run = ask(
        "self-refine",
        json!({}),
        json!({"draft": "v1", "refine:1": "v2", "critique:2": content}),
    );
    assert_eq!(pick(run.output(), "result rounds satisfied failure"), json!(["v2", 2, true, null]));
    assert_eq!(run.artifact("drafts.json")["drafts"], json!(["v1", "v2"]));
    assert_eq!(
        summary(json!({"maxRounds": 2}), json!({"refine:2": "v3"})),
        json!(["v3", 2, false])
    );
    assert_eq!(
        summary(json!({}), json!({"draft": "v1", "refine:1": fail()})),
        json!(["v1", 1, false])
    );
    assert_eq!(
        summary(json!({}), json!({"draft": "v1", "critique:1": fail()})),
        json!(["v1", 0, false])
    );
    assert_eq!(summary(json!({}), json!({"draft": fail()})), json!([null, 0, false]));

    let jury = json!({"useJury": true, "maxRounds": 1});
    let upheld = json!({"refuted": false, "why": "w", "citation": "c"});
    assert_eq!(
        summary(jury.clone(), json!({"draft": "v1", "skeptic:*": upheld})),
        json!(["v1", 1, true])
    );
    assert_eq!(
        summary(jury.clone(), json!({"refine:1": "v2", "skeptic:*": fail()})),
        json!(["v2", 1, false])
    );
    assert_eq!(summary(jury, json!({"draft": "v1", "finder": fail()})), json!(["v1", 0, false]));
}

#[test]
fn reflexion_carries_lessons_and_gives_its_best_attempt() {
    let rated = |score| json!({"pass": false, "score": score, "feedback": "f", "evidence": "e"});
    let answers = json!({
        "actor:1": "first", "actor:2": fail(), "evaluator:1": rated(0.6), "evaluator:3": rated(0.2),
        "reflection:*": in_turn(json!([{"lesson": "L1"}, {"lesson": "L2"}, {"lesson": "L3"}])),
    });
    let run =
        ask("reflexion", json!({"memoryCap": 1, "model": "all", "actorModel": "own"}), answers);
    assert_eq!(
        pick(run.output(), "result passed trials bestTrial bestScore lessons"),
        json!(["first", false, 3, 1, 0.6, ["L3"]])
    );
    assert!(run.prompt("actor:3").contains("L2") && !run.prompt("actor:3").contains("L1"));
    assert_eq!(
        [&run.agent("actor:1")["model"], &run.agent("evaluator:1")["model"]],
        ["own", "all"]
    );
    assert_eq!(run.artifact("trials.json"), run.output()["history"]);
    let down = ask("reflexion", json!({}), json!({"evaluator:*": fail()}));
    assert_eq!(pick(down.output(), "result passed bestTrial bestScore"), json!(["", false, 0, -1]));
}

#[test]
fn reflexion_believes_the_command_over_the_evaluator() {
    let answers =
        json!({"$bash": {"make check": in_turn(json!([{"code": 2, "stdout": "1 failed"}, "ok"]))}});
    let run = ask("reflexion", json!({"verifyCmd": "make check"}), answers);
    assert_eq!(
        pick(run.output(), "passed trials grounded verifyCmd"),
        json!([true, 2, true, true])
    );
    assert_eq!(run.output()["history"][0]["evidence"], "exit code 2\n1 failed");
}
