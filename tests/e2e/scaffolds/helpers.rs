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

#[test]
fn a_pattern_is_a_glob_or_a_regular_expression() {
    let paths = json!(["a.ts", "src/b.ts", "src/x/c.tsx", "src/[id].ts", "test_d.py", "é/f.ts"]);
    let source = "return args.patterns.map((it) => kit.matching(args.paths, it).join(' '))";
    let cases = [
        ("src/**/*.ts", "src/b.ts src/[id].ts"),
        ("./src/*.{ts,tsx}", "src/b.ts src/[id].ts"),
        ("src/**", "src/b.ts src/x/c.tsx src/[id].ts"),
        ("*.tsx", "src/x/c.tsx"),
        ("**/[ab].*", "a.ts src/b.ts"),
        ("**/[id].ts", "src/[id].ts"),
        ("src/**.tsx", "src/x/c.tsx"),
        ("**/[post-id].ts", ""),
        ("src/[[]id[]].*", "src/[id].ts"),
        ("test_*.py", "test_d.py"),
        ("é/?.ts", "é/f.ts"),
        ("!**/*.ts", "src/x/c.tsx test_d.py"),
        ("src/.*x$", "src/x/c.tsx"),
        (r"\.(py|tsx)$", "src/x/c.tsx test_d.py"),
        (r"^\w{1,2}\.ts", "a.ts"),
        ("src/x", "src/x/c.tsx"),
    ];
    let run = evaluate(json!({"paths": paths, "patterns": cases.map(|case| case.0)}), source);
    assert_eq!(*run.output(), json!(cases.map(|case| case.1)));
}

#[test]
fn files_are_those_that_exist_or_those_most_worth_reading() {
    let sandbox = project();
    sandbox.workflow("w", "return kit.files(2)");
    for file in ["a/tests/big.js", "a/vendor/big.js", "a/big.min.js", "z/big.js"] {
        sandbox.write(file, "code\n".repeat(500));
    }
    sandbox.write("y/small.js", "code\n".repeat(50));
    let chosen = |input| rehearse_in(&sandbox, "w", input, json!({})).output().clone();
    assert_eq!(pick(&chosen(json!({})), "files leftOut"), json!([["y/small.js", "z/big.js"], 6]));
    assert_eq!(
        chosen(json!({"files": ["gone.js", "dist/built.js", "./src/", "src/c.rs"]})),
        json!({"files": ["dist/built.js", "src/c.rs"], "leftOut": 0, "missing": ["gone.js"]})
    );
}

#[test]
fn a_null_option_is_absent_and_a_misspelt_one_is_warned_of() {
    let sandbox = project();
    let meta = "export const meta = { input: { properties: { lens: { type: 'string' } } } };";
    sandbox.workflow("w", &format!("{meta} const {{ lens = 'usual' }} = args; return lens;"));
    let run = |input| sandbox.moonflow(&["run", "w", input]).exits(0);
    let quiet = run(r#"{"lens": null, "model": "haiku"}"#);
    assert!(quiet.stdout == "usual\n" && !quiet.stderr.contains("warning"), "{quiet:?}");
    run(r#"{"lense": "x"}"#).says("the input has `lense`").says("`lens`");
}

#[test]
fn a_quoted_word_reaches_a_command_as_it_is() {
    let sandbox = Sandbox::new();
    let words = json!(["it's", "", "a b\n$(touch ran) `id` \\ \"*\"", "''", "é%1"]);
    let source = r"return (await bash(`printf '%s\\0' ${args.map(kit.quote).join(' ')}`)).stdout;";
    sandbox.workflow("w", source);
    let run = sandbox.moonflow(&["run", "w", &words.to_string(), "--json"]).exits(0).json();
    assert_eq!(Value::from_iter(run["output"].as_str().unwrap().split_terminator('\0')), words);
}
