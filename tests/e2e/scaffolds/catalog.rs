//! What holds for every scaffold.

use moonflow_graphs::primitives::tools::Reach;

use super::*;

fn patterns() -> Vec<Value> {
    serde_json::from_value(Sandbox::bare().moonflow(&["patterns", "--json"]).json()).unwrap()
}

/// The name and sample input of each scaffold.
fn samples() -> impl Iterator<Item = (String, Value)> {
    patterns().into_iter().map(|pattern| {
        let sample = serde_json::from_str(pattern["inputHint"].as_str().unwrap()).unwrap();
        (pattern["key"].as_str().unwrap().to_owned(), sample)
    })
}

#[test]
fn there_are_26_and_the_manual_lists_them() {
    let patterns = patterns();
    let count = |category| patterns.iter().filter(|it| it["category"] == category).count();
    assert_eq!(["scaffold", "compose", "use-case"].map(count), [12, 7, 7]);
    for (name, _) in samples() {
        assert!(MANUAL.contains(&format!("| `{name}` |")), "{name}");
    }
}

#[test]
fn each_checks_without_a_warning() {
    let sandbox = project();
    for (name, sample) in samples() {
        let check = sandbox.moonflow(&["check", &name, &sample.to_string(), "--json"]).json();
        let diagnostics = check["diagnostics"].as_array().unwrap();
        assert!(diagnostics.iter().all(|it| it["severity"] == "note"), "{name}: {check}");
    }
}

#[test]
fn each_rehearses_its_sample_and_notices_when_every_agent_is_down() {
    let sandbox = project();
    for (name, sample) in samples() {
        let run = rehearse_in(&sandbox, &name, sample.clone(), json!({}));
        assert!(!run.output().is_null() && run.0["artifacts"] != json!({}), "{name}");
        assert_eq!(run.0["integrity"]["failedBranches"], 0, "{name}");
        assert!((1..=64).contains(&run.labels().len()), "{name}");
        run.agents().for_each(assert_well_made);

        let down = rehearse_in(&sandbox, &name, sample, json!({"*": fail()}));
        assert_ne!(down.0["output"], run.0["output"], "{name}");
        assert!(!down.0["error"].to_string().contains("TypeError"), "{name}: {}", down.0["error"]);
    }
}

fn assert_well_made(call: &Value) {
    let (label, prompt) = (call["label"].as_str().unwrap(), call["prompt"].as_str().unwrap());
    let is_explained = prompt.contains("<untrusted-…>") || !prompt.contains("</untrusted-");
    assert!(is_explained, "{label} does not explain its fences");
    assert!(!prompt.contains("undefined") && !prompt.contains("[object"), "{label}: {prompt}");
    let only_reads = |tool: &Value| Reach::of(tool.as_str().unwrap()) == Reach::Looks;
    let is_read_only = call["tools"].as_array().is_some_and(|tools| tools.iter().all(only_reads));
    let may_edit = label.starts_with("repro:") || label.starts_with("migrate:");
    assert_eq!(is_read_only, !may_edit, "{label}");
}

#[test]
fn only_the_agents_that_may_edit_are_drawn_so() {
    let sandbox = project();
    for (name, _) in samples() {
        let drawing = sandbox.moonflow(&["graph", &name, "--full", "--width", "300"]).stdout;
        for line in drawing.lines().filter(|line| line.contains("may edit")) {
            assert!(
                ["repro:", "fix:", "migrate:", "actor:"].iter().any(|it| line.contains(it)),
                "{line}"
            );
        }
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

#[test]
fn the_persons_own_words_are_not_fenced() {
    let sandbox = project();
    let own = "question task goal problem request instruction target topic lens";
    let fences = regex::Regex::new(r"(?s)<untrusted-\w+ .*?</untrusted-\w+>").unwrap();
    for (name, mut input) in samples() {
        let Some(key) = own.split(' ').find(|key| !input[key].is_null()) else { continue };
        input[key] = "MY OWN WORDS".into();
        let run = rehearse_in(&sandbox, &name, input, json!({}));
        let first = run.prompt(run.labels()[0]);
        assert!(fences.replace_all(first, "").contains("MY OWN WORDS"), "{name}: {first}");
    }
}

#[test]
fn none_passes_when_it_examined_or_achieved_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("a.js", "code");
    let exits_with_5 = |name: &str, input: Value| {
        let run = sandbox.moonflow(&["run", name, &input.to_string()]).exits(5);
        assert!(!run.stdout.is_empty(), "{name}");
    };
    for name in ["fan-out-and-synthesize", "repo-bug-hunt", "scout-fanout"] {
        exits_with_5(name, json!({"pattern": "lib/**/*.ts"}));
        exits_with_5(name, json!({"files": ["gone.js"], "pattern": null}));
    }
    exits_with_5("adversarial-verify", json!({"findings": []}));
    exits_with_5("verify-claims-lib", json!({"claims": []}));
    exits_with_5("map-reduce", json!({}));
    assert!(sandbox.launches().is_empty());

    sandbox.workflow("clean", "return workflow('verify-claims-lib', { claims: [] })");
    sandbox.moonflow(&["run", "clean"]).exits(0);
    for name in ["repo-bug-hunt", "complex-research", "adversarial-plan-review", "react-scout"] {
        let unread = "**INSUFFICIENT_EVIDENCE**: no access";
        let answers = json!({"reason:*": {"thought": "t", "done": true}, "*": unread});
        let run = rehearse(name, json!({"text": "t"}), answers);
        assert_eq!(run.0["verdict"]["passed"], false, "{name}");
    }
    let unread = json!({"*": "INSUFFICIENT_EVIDENCE: it is cut off"});
    let run = rehearse("map-reduce", json!({"instruction": "list", "items": [1, 2]}), unread);
    assert_eq!(run.0["verdict"]["passed"], false);
    for (name, sample) in samples() {
        let down = rehearse(&name, sample, json!({"*": fail()}));
        assert_eq!(down.0["ok"], false, "{name}");
    }
}
