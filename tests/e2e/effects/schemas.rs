//! Structured output.

use super::*;

const SCHEMA: &str = r#"const schema = { type: "object", required: ["n"], properties: { n: { type: "integer" } } };"#;

#[test]
fn a_retry_sees_its_earlier_answer_and_all_attempts_are_kept_and_costed() {
    let sandbox = Sandbox::new();
    sandbox.steer(&[("count", r#"[[replies {"n": "one"} | It is {"n": 1}.]]"#)]);
    let source = r#"const [r] = await agents(["count"], { schema }); return [r.data, r.schemaOk, r.usage.input, await readFile(r.artifactPath)]"#;
    let record =
        run(&sandbox, &format!("{SCHEMA}{source}"), &["--max-agents", "1"]).exits(0).json();
    assert_eq!(
        record["output"].as_array().unwrap()[..3],
        [json!({"n": 1}), json!(true), json!(20)]
    );
    mentions(&record["output"][3], "## agent\n    {\"n\": \"one\"}\n");
    mentions(&record["output"][3], "## agent\n    It is {\"n\": 1}.");
    let retry = json!(sandbox.prompts()[1]);
    mentions(&retry, r#"{"n": "one"}"#);
    mentions(&retry, "/n: ");
}

#[test]
fn a_schema_that_is_never_met_throws_or_gives_null() {
    let sandbox = Sandbox::new();
    let source = r#"
        const lenient = { schema, schemaOnInvalid: "null", schemaRetries: -1 };
        const [entry] = await agents(["[[reply no]]"], lenient);
        return [await caught(agent("[[reply no]]", { schema, label: "counter" })), await agent("[[reply no]]", lenient), entry.data, entry.schemaOk];"#;
    let seen = output(&sandbox, 3, &format!("{SCHEMA}{source}"));
    mentions(&seen[0], "\"counter\" failed: the answer does not meet the schema");
    assert_eq!(seen.as_array().unwrap()[1..], [json!(null), json!(null), json!(false)]);
    assert_eq!(sandbox.launches().len(), 5);
}

#[test]
fn the_page_of_an_invalid_answer_says_that_it_failed() {
    let source = r#"
        const [entry] = await agents(["[[reply no]]"], { schema, schemaOnInvalid: "null" });
        return readFile(entry.artifactPath)"#;
    let page = output(&Sandbox::new(), 3, &format!("{SCHEMA}{source}"));
    mentions(&page, "## failed\n    the answer does not meet the schema");
}

#[test]
fn only_invalid_answers_are_asked_for_again() {
    let sandbox = Sandbox::new();
    let source = format!(r#"{SCHEMA} return caught(agent("[[fail]]", {{ schema }}))"#);
    mentions(&output(&sandbox, 3, &source), "agent program failed");
    assert_eq!(sandbox.launches().len(), 1);
}

#[test]
fn a_spent_budget_stops_the_retries() {
    let sandbox = Sandbox::new();
    run(
        &sandbox,
        &format!(r#"{SCHEMA} return agent("[[reply no]]", {{ schema }})"#),
        &["--max-tokens", "10"],
    )
    .exits(4);
    assert_eq!(sandbox.launches().len(), 1);
}
