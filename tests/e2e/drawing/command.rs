//! The `graph` command.

use serde_json::{Value, json};

use crate::support::Sandbox;

const AUDIT: &str = r#"const ask = (label, prompt) => agent(prompt, { label });
const plan = await ask("plan", "Plan");
await parallel(args.files.map((file) => () => ask(`review:${file}`, `${plan} ${file}`)));
if (args.fix) await bash("true");
return await workflow("sum");"#;

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.workflow("audit", AUDIT);
    sandbox.workflow("sum", "return await agent('Sum up', { label: 'sum' });");
    sandbox
}

#[test]
fn an_input_gives_numbers_and_rules_out_branches() {
    let sandbox = project();
    let general = sandbox.moonflow(&["graph", "audit"]).exits(0).stdout;
    assert!(
        general.contains("agents  2 + args.files.length") && !general.contains("ruled out"),
        "{general}"
    );
    let particular =
        sandbox.moonflow(&["viz", "audit", r#"{"files": ["a", "b"]}"#]).exits(0).stdout;
    assert!(
        particular.contains("agents  4") && particular.contains("if args.fix  ruled out"),
        "{particular}"
    );
}

#[test]
fn each_format_is_printed() {
    let sandbox = project();
    for (format, start) in [
        ("text", "audit\n"),
        ("mermaid", "flowchart TD"),
        ("dot", "digraph"),
        ("svg", "<svg"),
        ("json", "{"),
    ] {
        let drawing = sandbox.moonflow(&["graph", "audit", "--format", format]).exits(0).stdout;
        assert!(drawing.starts_with(start) && drawing.contains("Sum up"), "{drawing}");
    }
}

#[test]
fn what_cannot_be_drawn_is_bad_usage() {
    let sandbox = project();
    sandbox.workflow("broken", "return agent(");
    sandbox.moonflow(&["graph", "broken"]).exits(2).says("broken.js:1");
    sandbox.moonflow(&["graph", "audti"]).exits(2).says("audit");
    sandbox.moonflow(&["graph", "--run"]).exits(2).says("no runs");
}

fn states_by_label(items: &Value, run: &Value, found: &mut serde_json::Map<String, Value>) {
    for item in items.as_array().unwrap() {
        if let Some(label) = item["agent"]["label"].as_str() {
            found.insert(label.to_owned(), run["items"][item["id"].to_string()]["states"].clone());
        }
        item["lanes"]
            .as_array()
            .unwrap()
            .iter()
            .for_each(|lane| states_by_label(&lane["items"], run, found));
    }
}

#[test]
fn a_run_is_laid_over_the_source_that_it_was_launched_with() {
    let sandbox = project();
    sandbox
        .moonflow(&[
            "run",
            "audit",
            r#"{"files": ["a.js", "b.js [[fail]]", "a much longer name.js"]}"#,
        ])
        .exits(3);
    sandbox.workflow("audit", "return 1;");
    let graph = sandbox.moonflow(&["graph", "--run", "audit", "--json"]).exits(0).json();
    let mut states = serde_json::Map::new();
    states_by_label(&graph["items"], &graph["run"], &mut states);
    let expected = json!({ "plan": { "completed": 1 }, "review:{file}": { "completed": 2, "failed": 1 }, "sum": { "completed": 1 } });
    assert_eq!((Value::from(states), &graph["run"]["unplaced"]), (expected, &json!([])));
    assert_eq!(graph["run"]["criticalPath"][0], 1);
    for format in ["text", "mermaid", "dot", "svg"] {
        let drawing = sandbox.moonflow(&["graph", "--run", "--format", format]).exits(0).stdout;
        assert!(
            ["1 failed", "tokens", "no calls", "critical path"]
                .iter()
                .all(|it| drawing.contains(it)),
            "{drawing}"
        );
    }
}

#[test]
fn the_pictures_in_the_manual_are_current() {
    let (sandbox, docs) =
        (Sandbox::bare(), std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs"));
    for (file, format) in [("scout-fanout.txt", "text"), ("scout-fanout.svg", "svg")] {
        let drawing = sandbox
            .moonflow(&["graph", "scout-fanout", "--format", format, "--width", "100"])
            .exits(0)
            .stdout;
        if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
            std::fs::write(docs.join(file), &drawing).unwrap();
        }
        assert!(
            std::fs::read_to_string(docs.join(file)).unwrap() == drawing,
            "{file} is stale: test with INSTA_UPDATE=always"
        );
    }
}
