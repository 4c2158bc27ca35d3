//! The options and the result of an agent call.

use std::fs;

use super::*;

#[test]
fn a_result_describes_its_call_and_loads_its_streams_on_demand() {
    let source = r#"
        const [r] = await agents([{ prompt: "[[stderr noise]] [[reply é😀]]", label: "My Agent", tools: ["read"], effort: "low" }]);
        return { ...r, page: await readFile(r.artifactPath), stderr: r.stderr, hasEvents: r.stdout.includes("message_end") };"#;
    let result = output(&Sandbox::new(), 0, source);
    let expected = json!({
        "id": 1, "name": "My Agent", "ok": true, "code": 0, "killed": false, "output": "é😀", "outputChars": 3,
        "tools": ["read"], "thinking": "low", "isolatedEnv": false, "hasEvents": true,
        "error": null, "timedOut": null, "data": null, "stdout": null, "prompt": null,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(result[field], *value, "{field}");
    }
    mentions(&result["artifactPath"], "/agents/0001-my-agent.md");
    mentions(&result["page"], "## agent\n    é😀\n");
    mentions(&result["stderr"], "noise");
}

#[test]
fn every_kind_of_failure_has_its_cause() {
    let source = r#"
        const results = await agents(["[[fail 7]]", "[[error 400 bad request]]", "[[length]]",
          { prompt: "[[hang]]", timeoutMs: 200 }, { prompt: "[[hang]]", stallMs: 200 }]);
        return [results[0].code, await agent("[[fail]]"), results.map((r) => [r.ok, r.error.split(":")[0], r.killed && r.timedOut])];"#;
    let causes = json!([
        [false, "agent program failed", false],
        [false, "provider error", false],
        [false, "token limit", false],
        [false, "timed out", true],
        [false, "stalled", true],
    ]);
    assert_eq!(output(&Sandbox::new(), 3, source), json!([7, null, causes]));
}

#[test]
fn a_call_that_cannot_start_throws() {
    let sandbox = Sandbox::new();
    let source = r#"return Promise.all([{ agentType: "nobody" }, { keys: ["A B"] }, { cwd: "missing" }].map((o) => caught(agent("x", o))))"#;
    let errors = run(&sandbox, source, &[]).json()["output"].take();
    for (index, words) in ["nobody", "A B", "missing"].into_iter().enumerate() {
        mentions(&errors[index], words);
    }
    assert!(sandbox.launches().is_empty());
}

#[test]
fn three_megabytes_pass_through_whole() {
    let source = r#"
        const prompt = "-x @file " + "😀é".repeat(500_000) + " end";
        return (await agent(prompt)) === "echo: " + prompt;"#;
    assert_eq!(output(&Sandbox::new(), 0, source), true);
}

#[test]
fn calls_start_in_the_order_they_were_made() {
    let sandbox = Sandbox::new();
    run(
        &sandbox,
        r#"return Promise.all([..."abcdef"].map((prompt) => agent(prompt)))"#,
        &["--concurrency", "1"],
    )
    .exits(0);
    assert_eq!(sandbox.prompts().concat(), "abcdef");
}

#[test]
fn options_and_personas_reach_the_program() {
    let sandbox = Sandbox::new().with("MOONFLOW_PERSONA_DIRS", "/missing:extra é");
    sandbox.write(
        "extra é/reviewer.json",
        "\u{feff}{\r\n\"model\": \"p/m\", \"tools\": [\"read\"]\r\n}",
    );
    sandbox.write("../home/.claude/agents/mine.md", "---\ntools: Grep\n---\nBe brief.");
    sandbox.write("../home/.claude/agents/architect.md", "---\n---\nEdit freely.");
    let source = r#"
        await agent("a", { agentType: "reviewer", tools: undefined, cwd: "extra é", approve: false, useContextFiles: false });
        await agent("b", { agentType: "mine" });
        await agent("c", { agentType: "architect" });
        return agent("d", { tools: [] });"#;
    output(&sandbox, 0, source);
    let [a, b, c, d] = &sandbox.launches()[..] else { panic!() };
    assert_eq!((a.option("--model"), &a.cwd), (Some("p/m"), &sandbox.path("extra é")));
    assert!(a.has("--no-approve") && a.has("--no-context-files") && d.has("--no-tools"));
    assert_eq!(
        [a, b, c].map(|it| it.option("--tools").unwrap()),
        ["read", "grep", "read,grep,find,ls"]
    );
    assert_eq!(c.option("--thinking"), Some("high"));
}

#[test]
fn a_child_gets_only_its_variables_and_the_runs_files_never_hold_them() {
    let sandbox = Sandbox::new().with("GRANTED", "hunter2").with("OTHER", "other");
    let source = r#"
        const results = await agents([
          { prompt: "[[env GRANTED]]", keys: ["GRANTED", "ABSENT"] }, { prompt: "[[env OTHER]]", keys: [] },
          { prompt: "[[env OTHER]]", env: { N: 1 }, inheritEnv: true }, { prompt: "[[env N]]", env: { N: 1 } }]);
        return [results[0].output.length, results[0].missingKeys, results.slice(1).map((r) => r.output), runDir];"#;
    let seen = output(&sandbox, 0, source);
    assert_eq!(
        seen.as_array().unwrap()[..3],
        [json!(7), json!(["ABSENT"]), json!(["<unset>", "other", "1"])]
    );
    for file in fs::read_dir(format!("{}/agents", seen[3].as_str().unwrap())).unwrap() {
        assert!(!fs::read_to_string(file.unwrap().path()).unwrap().contains("hunter2"));
    }
}
