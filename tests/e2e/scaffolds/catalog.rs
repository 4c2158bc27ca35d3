//! What holds for every scaffold.

use moonflow_graphs::primitives::READ_ONLY_TOOLS;

use super::*;

/// The name, `meta` and source of each scaffold.
fn scaffolds() -> Vec<(String, Value, String)> {
    let all = moonflow::catalog::scaffolds::all().into_iter();
    let scaffolds = all.filter(|workflow| !moonflow::catalog::scaffolds::is_example(workflow));
    scaffolds
        .map(|workflow| {
            let source = workflow.source().unwrap().to_string();
            let end = source.find("\n};\n").unwrap();
            let sandbox = Sandbox::bare();
            sandbox.workflow("meta", &(source[..end + 3].replace("export const meta =", "return")));
            let meta = rehearse_in(&sandbox, "meta", json!({}), json!({})).output().clone();
            (workflow.name, meta, source)
        })
        .collect()
}

#[test]
fn there_are_25_and_each_checks_clean_and_rehearses_its_sample() {
    let (sandbox, scaffolds) = (project(), scaffolds());
    let count =
        |category| scaffolds.iter().filter(|(_, meta, _)| meta["category"] == category).count();
    assert_eq!(["scaffold", "compose", "use-case"].map(count), [12, 7, 6]);
    let manual = include_str!("../../../docs/scaffolds.md");

    for (name, meta, source) in &scaffolds {
        assert_eq!(meta["name"], *name);
        assert!(
            manual.contains(&format!("| `{name}` |")) && !source.contains("cache: false"),
            "{name}"
        );
        let check =
            sandbox.moonflow(&["check", name, &meta["sample"].to_string(), "--json"]).json();
        let severities = column(&check["diagnostics"], "severity");
        assert!(severities.as_array().unwrap().iter().all(|it| it == "note"), "{name}: {check}");

        let run = rehearse_in(&sandbox, name, meta["sample"].clone(), json!({}));
        assert!(!run.output().is_null() && run.0["artifacts"] != json!({}), "{name}");
        assert_eq!(run.0["integrity"]["failedBranches"], 0, "{name}");
        assert!((1..=64).contains(&run.labels().len()), "{name}");
        for call in run.agents() {
            let (label, prompt) =
                (call["label"].as_str().unwrap(), call["prompt"].as_str().unwrap());
            assert!(
                prompt.contains("<untrusted-…>"),
                "{name}: {label} does not explain its fences"
            );
            assert!(
                !prompt.contains("undefined") && !prompt.contains("[object"),
                "{name}: {prompt}"
            );
            let only_reads = |tool: &Value| READ_ONLY_TOOLS.contains(&tool.as_str().unwrap());
            let is_read_only =
                call["tools"].as_array().is_some_and(|tools| tools.iter().all(only_reads));
            assert_eq!(
                is_read_only,
                !label.starts_with("repro:") && !label.starts_with("migrate:"),
                "{label}"
            );
        }

        // With every agent down, it must not report what it does when all goes well.
        let down = rehearse_in(&sandbox, name, meta["sample"].clone(), json!({"*": fail()}));
        assert_ne!(down.0["output"], run.0["output"], "{name}");
        assert!(!down.0["error"].to_string().contains("TypeError"), "{name}: {}", down.0["error"]);
    }
}

#[test]
fn missing_or_broken_input_launches_nothing() {
    let sandbox = Sandbox::new();
    sandbox.moonflow(&["run", "complex-research", "{question: 1}"]).exits(2);
    sandbox.moonflow(&["run", "complex-research", "{}"]).exits(2).says("question");
    sandbox.moonflow(&["run", "complex-research", r#"{"q": " "}"#]).exits(1).says("Usage");
    sandbox.moonflow(&["run", "deep-research", "why"]).exits(2);
    assert!(sandbox.launches().is_empty());
}
