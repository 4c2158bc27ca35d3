//! Made-up and scripted answers.

use super::*;

#[test]
fn a_dry_run_touches_nothing() {
    let sandbox = Sandbox::new();
    let source = r#"
        await writeFile("new", "written");
        const { ok } = await bash("touch ran");
        const schema = { type: "array", items: { type: "integer", minimum: 5 } };
        return [ok, await readFile("new"), await agent("x", { schema, isolation: "worktree" })];"#;
    assert_eq!(
        run(&sandbox, source, &["--dry-run"]).exits(0).json()["output"],
        json!([true, "written", [5, 6]])
    );
    assert!(
        sandbox.launches().is_empty()
            && !sandbox.path("new").exists()
            && !sandbox.path("ran").exists()
    );
}

#[test]
fn answers_script_agents_commands_and_questions() {
    let sandbox = Sandbox::bare();
    let answers = json!({
        "try *": {"$sequence": [{"$fail": "down"}, "up"]}, "n": "not a number",
        "$bash": {"make*": {"code": 2, "stderr": "broken"}}, "$ask": {"Ship?": true},
    });
    sandbox.write("answers.json", format!("\u{feff}{answers}"));
    let source = r#"return [
        await agent("x", { label: "try 1" }), await agent("x", { label: "try 2" }),
        await agent("x", { label: "n", schema: { type: "number" }, schemaOnInvalid: "null" }),
        (await bash("make all")).stderr, await ask("Ship?", { default: false })]"#;
    let record = run(&sandbox, source, &["--dry-run", "--answers", "answers.json"]).exits(3).json();
    assert_eq!(record["output"], json!([null, "up", null, "broken", true]));
}

#[test]
fn a_malformed_answers_file_gives_its_line() {
    let sandbox = Sandbox::bare();
    sandbox.write("answers.json", "{\n\"a\": 1,\n}");
    run(&sandbox, "return 1", &["--dry-run", "--answers", "answers.json"])
        .exits(2)
        .says("answers.json:3");
}
