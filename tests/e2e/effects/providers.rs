//! Rate limits and outages.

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
