use serde_json::json;

use super::project;
use crate::support::launches::is_running;

const TEN: &str = "return parallel(Array.from({length: 10}, (_, i) => () => agent(`item ${i}`)))";

#[test]
fn limits_come_from_flags_then_input_then_defaults() {
    let sandbox = project(
        "return [limits.concurrency, limits.maxAgents, limits.timeoutMs, limits.agentTimeoutMs]",
    );
    let limits = |flags: &[&str]| sandbox.run(flags).exits(0).json()["output"].take();
    let input =
        r#"{"concurrency": 99.5, "maxAgents": 5000, "timeoutMs": 70000.9, "agentTimeoutMs": 1}"#;
    assert_eq!(limits(&[]), json!([4, 64, 3_600_000, 600_000]));
    assert_eq!(limits(&[input]), json!([16, 1000, 70000, 1000]));
    assert_eq!(
        limits(&[input, "--concurrency", "1024", "--timeout", "90m"]),
        json!([1024, 1000, 5_400_000, 1000])
    );
    for bad in [
        ["--concurrency", "0"],
        ["--max-agents", "100001"],
        ["--max-cost", "nan"],
        ["--timeout", "soon"],
    ] {
        sandbox.run(&bad).exits(2);
    }
}

#[test]
fn concurrency_bounds_agents_across_the_whole_run() {
    // No agent ends until three have started.
    let sandbox = project(
        "const prompt = (i) => `[[touch up${i}]] [[wait up0]] [[wait up1]] [[wait up2]]`;
         return Promise.all(Array.from({length: 8}, (_, i) => agent(prompt(i))))",
    );
    let run = sandbox.run(&["--concurrency", "3", "--timeout", "1m"]).exits(0);
    assert_eq!(run.json()["peakParallelAgents"], 3);
}

#[test]
fn a_run_stopped_by_max_agents_finishes_after_a_resume() {
    let sandbox = project(TEN);
    sandbox.run(&["--max-agents", "4"]).exits(4).says("--max-agents 4");
    assert_eq!(sandbox.launches().len(), 4);
    let resumed = sandbox.resume(&["--max-agents", "6"]).exits(0).json();
    assert_eq!((&resumed["cachedCalls"], &resumed["agentCount"]), (&json!(4), &json!(10)));
    assert_eq!(sandbox.launches().len(), 10);
}

#[test]
fn tokens_and_cost_add_up_over_resumes_and_stop_queued_calls() {
    for (flag, first, second) in [("--max-tokens", "45", "75"), ("--max-cost", "0.0025", "0.0045")]
    {
        let sandbox = project(
            "return Promise.all(Array.from({length: 10}, (_, i) => agent(`${i}`).catch(() => null)))",
        );
        sandbox.run(&["--concurrency", "1", flag, first]).exits(4).says(flag);
        assert_eq!(sandbox.launches().len(), 3);
        sandbox.resume(&[]).exits(4);
        assert_eq!(sandbox.launches().len(), 3);
        sandbox.resume(&[flag, second]).exits(4);
        assert_eq!(sandbox.launches().len(), 5);
    }
}

#[test]
fn the_command_to_go_on_allows_for_the_turns_that_were_in_flight() {
    let sandbox = project(
        "await parallel([1000, 1300, 1600].map((ms) => () => agent(`[[delay ${ms}]] [[usage 1 1 1]]`)))
         return agent('last')",
    );
    let paused = sandbox.run(&["--max-cost", "1"]).exits(4).json();
    let cause = paused["error"].as_str().unwrap();
    assert!(cause.contains("$3.00") && cause.ends_with("--max-cost 6"), "{cause}");
}

#[test]
fn a_cost_limit_is_not_waived_when_the_cost_is_unknown() {
    let sandbox = project(TEN).with("STAND_IN", "[[usage 10 5]]");
    sandbox.run(&["--concurrency", "1", "--max-cost", "5"]).exits(4).says("unknown");
    assert_eq!(sandbox.launches().len(), 1);
    sandbox
        .resume(&["--max-cost", "none", "--max-tokens", "30"])
        .exits(4)
        .says("--max-tokens is 30");
    let limits = sandbox.resume(&["--max-tokens", "none"]).exits(0).json()["limits"].take();
    assert!(limits["maxCost"].is_null() && limits["maxTokens"].is_null());
}

#[test]
fn a_cost_limit_is_reached_however_its_sum_rounds() {
    let sandbox = project(TEN).with("STAND_IN", "[[usage 10 5 0.1]]");
    let run = sandbox.run(&["--concurrency", "1", "--max-cost", "0.8"]).exits(4).json();
    assert_eq!((sandbox.launches().len(), &run["cost"]), (8, &json!(0.8)));
}

#[test]
fn a_loop_on_the_budget_replays() {
    let sandbox = project(
        "const seen = []; while (budget.remaining() > 20) { seen.push(budget.spent()); await agent('again') } return [budget.total, seen]",
    );
    let expected = json!([60, [0, 15, 30]]);
    assert_eq!(sandbox.run(&["--max-tokens", "60"]).exits(0).json()["output"], expected);
    assert_eq!(sandbox.resume(&["--force"]).exits(0).json()["output"], expected);
    assert_eq!(sandbox.launches().len(), 3);
}

#[test]
fn a_spent_quota_pauses_the_run_and_launches_no_more() {
    let sandbox =
        project("return Promise.all(Array.from({length: 100}, (_, i) => agent(`item ${i}`)))");
    sandbox.steer(&[("item", "[[quota-from 5]]")]);
    let run = sandbox
        .run(&["--concurrency", "1", "--max-agents", "100"])
        .exits(4)
        .says("moonflow resume");
    assert_eq!(run.json()["state"], "paused");
    assert_eq!(sandbox.launches().len(), 5);
    sandbox.steer(&[]);
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&["--concurrency", "8"]).exits(0)).len(), 96);
}

#[test]
fn a_pause_keeps_the_answers_that_were_on_their_way() {
    let sandbox = project(
        "return parallel([() => agent('slow [[touch up]] [[wait paused]] [[delay 200]]'), () => agent('broke')])",
    );
    sandbox.steer(&[("broke", "[[wait up]] [[touch paused]] [[quota-from 1]]")]);
    sandbox.run(&[]).exits(4);
    sandbox.steer(&[]);
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&[]).exits(0)), ["broke"]);
}

#[test]
fn the_runs_timeout_skips_finally_and_ends_its_agents() {
    let sandbox =
        project("try { return await agent('[[hang]]') } finally { await writeFile('ran', '') }");
    assert_eq!(
        sandbox.run(&["--timeout", "1s"]).exits(1).says("timed out").json()["state"],
        "failed"
    );
    assert!(!sandbox.path("ran").exists());
    assert!(!sandbox.launches().iter().any(|launch| is_running(launch.pid)));
}

#[test]
fn an_agents_timeout_is_a_counted_failure() {
    let run = project("return agent('[[hang]]')").run(&["--agent-timeout", "1s"]).exits(3).json();
    assert_eq!((&run["output"], &run["integrity"]["timedOutAgents"]), (&json!(null), &json!(1)));
}

#[test]
fn an_endless_loop_after_an_await_is_ended() {
    project("await sleep(1)\nwhile (args) {}\nreturn 1")
        .run(&["--sync-timeout", "1s"])
        .exits(1)
        .says("without waiting")
        .says("w.js:2");
}

#[test]
fn a_catastrophic_regex_is_ended() {
    project("return /(a+)+$/.test('a'.repeat(64) + '!')")
        .run(&["--sync-timeout", "1s"])
        .exits(1)
        .says("regular expression");
}

#[test]
fn a_deadlock_fails_at_once() {
    project("await sleep(1)\nawait new Promise(() => {})\nreturn 1")
        .run(&[])
        .exits(1)
        .says("w.js:2");
}

#[test]
fn a_loop_that_ignores_its_refusals_is_ended() {
    let looping = |call| project(&format!("while (args) await {call}.catch(() => null)\nreturn 1"));
    looping("ask('Sure?')").run(&[]).exits(1).says("kept asking").says("Nobody can answer");
    looping("agent('again')").run(&["--max-agents", "1"]).exits(4).says("--max-agents 1");
}

#[test]
fn bad_credentials_pause_the_run_without_waiting_out_a_backoff() {
    let sandbox = project(
        "return Promise.all(['429 try again in 290s', '401 invalid api key'].map((why) => agent(`[[error ${why}]]`)))",
    );
    let child = sandbox.spawn(&["run", "w", "--concurrency", "1"]);
    sandbox.await_state("paused");
    super::finish(child).exits(4).says("invalid api key");
    assert_eq!(sandbox.launches().len(), 2);
}
