//! Rate limits, outages and spent quotas.

use super::*;

#[test]
fn a_provider_that_takes_two_at_once_still_yields_every_result() {
    let sandbox = Sandbox::new().with("STAND_IN", "[[max-in-flight 2]] [[delay 50]]");
    let source =
        "return (await agents(Array.from({ length: 20 }, (_, n) => `${n}`))).map((r) => r.output)";
    let record = run(&sandbox, source, &["--concurrency", "8"]).exits(0).json();
    assert_eq!(record["output"], (0..20).map(|n| format!("echo: {n}")).collect::<Value>());
}

#[test]
fn passing_errors_are_tried_again() {
    let sandbox = Sandbox::new();
    let source = r#"return Promise.all([429, 503].map((status) => agent(`[[error-times 1 ${status} busy]] [[reply ok]]`)))"#;
    assert_eq!(output(&sandbox, 0, source), json!(["ok", "ok"]));
    assert_eq!(sandbox.launches().len(), 4);
}

#[test]
fn a_spent_quota_pauses_the_run_and_empties_the_queue() {
    let sandbox = Sandbox::new();
    sandbox.steer(&[("call", "[[quota-from 5]]")]);
    let source = "return (await Promise.all(Array.from({ length: 100 }, (_, n) => agent(`call ${n}`)))).filter(Boolean).length";
    run(&sandbox, source, &["--concurrency", "1", "--max-agents", "100"]).exits(4).says("quota");
    assert_eq!(sandbox.launches().len(), 5);
    sandbox.steer(&[]);
    assert_eq!(sandbox.moonflow(&["resume", "--json"]).exits(0).json()["output"], 100);
    assert_eq!(sandbox.launches().len(), 101);
}
