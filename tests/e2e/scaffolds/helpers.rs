//! `fence`, `role` and `kit`.

use super::*;

fn evaluate(input: Value, source: &str) -> Rehearsal {
    let sandbox = project();
    sandbox.workflow("w", source);
    rehearse_in(&sandbox, "w", input, json!({}))
}

#[test]
fn a_fence_is_named_after_its_unchanged_content() {
    let run = evaluate(
        json!({}),
        r#"return [fence('a">', "abc"), fence("list", [1]).split("\n").slice(1, -1)]"#,
    );
    let fenced = "<untrusted-ba7816bf8f01cfea kind=\"a  \">\nabc\n</untrusted-ba7816bf8f01cfea>";
    assert_eq!(*run.output(), json!([fenced, ["[", "  1", "]"]]));
}

#[test]
fn a_roles_own_override_beats_the_runs_which_beats_the_default() {
    let input = json!({"model": "all", "models": {"a": "own"}, "efforts": {"b": "max"}, "tools": "no list", "toolsByRole": {"b": []}});
    let run = evaluate(
        input,
        r#"return ["a", "b"].map((name) => role(name, { model: "default", effort: "low" }))"#,
    );
    let options = |index: usize| pick(&run.output()[index], "label model effort tools");
    assert_eq!(options(0), json!(["a", "own", "low", ["read", "grep", "find", "ls"]]));
    assert_eq!(options(1), json!(["b", "all", "max", []]));
}

#[test]
fn numbers_are_floored_and_clamped_aloud() {
    let input = json!({"a": "7.9", "b": 99, "c": "many", "d": -1, "e": true});
    let run = evaluate(input, r#"return [..."abcdef"].map((name) => kit.number(name, 3, 1, 8))"#);
    assert_eq!(*run.output(), json!([7, 8, 3, 1, 3, 3]));
    run.logged("b is 99, which is out of range: using 8");
}

#[test]
fn a_panel_cuts_only_the_long_reports() {
    let source = r#"return kit.panel([..."abcd"], ["x".repeat(5000), null, " ", "last"], 1000)"#;
    let run = evaluate(json!({}), source);
    assert_eq!(
        pick(run.output(), "completed failed empty truncated"),
        json!([2, ["b"], ["c"], ["a"]])
    );
    assert!(run.output()["evidence"].as_str().unwrap().contains("# d\n\nlast"));
    run.logged("from 5000 to");
}

#[test]
fn a_parent_may_pass_json_text_but_not_broken_text() {
    let run =
        evaluate(json!({}), r#"return await workflow("tournament", '{"candidates": ["only"]}')"#);
    assert_eq!(run.text(), "only");
    let run = evaluate(json!({}), r#"return await workflow("fan-out-and-synthesize", "{files")"#);
    assert!(run.error().contains("SyntaxError") && run.labels().is_empty());
}

#[test]
fn the_manuals_example_runs() {
    let example = MANUAL.split("```js\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(evaluate(json!({}), example).text().starts_with("1 of 1 completed"));
}
