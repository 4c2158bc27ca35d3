use serde_json::{Value, json};

use super::requests::{ask, command, ending, open, reply, slash};
use super::sandbox_with;
use crate::commands::{assert_has, column};
use crate::support::{Sandbox, wait_until};

#[test]
fn subcommands_work_in_any_case_and_by_alias() {
    let sandbox = sandbox_with("w", "return args;");
    let cases = [
        ("/workflow", "built in"),
        ("/workflows LS", "built in"),
        (r#"/workflow check w {"a": "it's"}"#, "w: ok"),
        ("/workflow viz hello", "haiku"),
        (r#"/workflow Run w {"a": "x  y"} --max-agents 3"#, r#""a": "x  y""#),
        ("/workflow run w don't stop", r#""text": "don't stop""#),
        (r#"/workflow run --max-agents 3 w '{"a": "b c"}'"#, r#""a": "b c""#),
        ("/workflow run w what ls -l does", r#""text": "what ls -l does""#),
        ("/workflow run hello some text --dry-run", "Dry run"),
        ("/workflow fork w [1]", "[\n  1\n]"),
        ("/workflow resume -f", "completed"),
        ("/workflow runs", "WORKFLOW"),
        ("/workflow view", "## Output"),
        ("/workflow report", "report.html"),
        ("/workflow gc -n", "Dry run"),
        ("/workflow session", "No Pi session"),
        ("/workflow scaffolds", "Composition"),
        ("/workflow show w", "return args;"),
        ("/workflow index", "INDEX.md"),
        ("/workflow tui", "needs Pi's TUI"),
        ("/workflow cleanup --help", "--older-than"),
    ];
    for (line, text) in cases {
        assert_has(&slash(&sandbox, "print", line).unwrap(), &[text]);
    }
    assert!(sandbox.launches().is_empty());
    let errors = [
        ("/workflow nope", "switch-session"),
        ("/workflow mcp", "no subcommand"),
        ("/workflow bg w", "no background"),
        ("/workflow run w {oops", "not valid"),
        ("/workflow rm w", "--yes"),
        ("/workflow runs --nope", "--nope"),
        ("/workflow switch-session gone.jsonl", "no session file"),
    ];
    for (line, text) in errors {
        assert_has(&slash(&sandbox, "print", line).unwrap_err(), &[text]);
    }
}

#[test]
fn a_graph_fits_pis_window() {
    let graph = slash(&Sandbox::new(), "tui", "/workflow graph scout-fanout").unwrap();
    assert!(graph.contains("agent") && graph.lines().all(|line| line.chars().count() < 60));
}

#[test]
fn new_and_edit_save_only_what_the_editor_returns() {
    let sandbox = Sandbox::new();
    let edit = |line, text: Value| {
        let mut call = open(&sandbox, "tui", command(line));
        let offered = reply(&mut call, "edit", text);
        ending(&mut call).unwrap();
        offered["text"].as_str().unwrap().to_owned()
    };
    assert_has(&edit("/workflow new w --pattern=router", Value::Null), &["name: \"w\""]);
    assert!(!sandbox.path(".pi/workflows/w.js").exists());
    edit("/workflow new w", "return 1;".into());
    assert_eq!(edit("/workflow edit w", "return 2;".into()), "return 1;\n");
    assert_eq!(sandbox.read(".pi/workflows/w.js"), "return 2;\n");
}

#[test]
fn the_picker_and_tabs_lead_to_the_dashboard() {
    let sandbox = Sandbox::new();
    let mut picker = open(&sandbox, "tui", command("/workflow"));
    reply(&mut picker, "ask", "patterns".into());
    assert_eq!(ending(&mut picker).unwrap()["options"]["tab"], "Patterns");
    let options = |line| ask(&sandbox, "tui", command(line)).map(|it| it["options"].clone());
    assert_eq!(options("/workflows").unwrap()["tab"], "Monitor");
    let of_agents = options("/workflow agents audit").unwrap();
    assert_eq!((&of_agents["tab"], &of_agents["run"]), (&json!("Agents"), &json!("audit")));
    assert!(options("/workflow dashboard --tab nope").unwrap_err().starts_with("invalid value"));
}

#[test]
fn subcommands_and_names_are_completed() {
    let sandbox = sandbox_with("heron", "return 1;");
    let complete = |text| {
        ask(&sandbox, "tui", json!({ "type": "complete", "name": "workflow", "text": text }))
            .unwrap()
    };
    assert_eq!(column(&complete("ru"), "value"), ["run", "runs"]);
    assert_eq!(column(&complete("viz he"), "value"), ["viz heron", "viz hello"]);
    assert_eq!(column(&complete("new x --pattern tou"), "value"), ["new x --pattern tournament"]);
    assert_eq!(complete("run heron"), json!([]));
}

#[test]
fn routing_follows_toggles_that_are_remembered() {
    let sandbox = Sandbox::new();
    let rules =
        |prompt: &Value| ask(&sandbox, "tui", json!({ "type": "turn", "prompt": prompt })).unwrap();
    let toggles =
        || ask(&sandbox, "print", json!({ "type": "manifest" })).unwrap()["toggles"].clone();
    assert_eq!(
        toggles(),
        json!({ "mode": "uc:auto", "contract": "cg:on", "border": "ultracode auto" })
    );
    assert_has(rules(&json!("hi")).as_str().unwrap(), &["Ultracode routing", "contract-gate"]);

    let research = ask(&sandbox, "tui", command("/deep-research why?")).unwrap();
    assert_has(
        research["text"].as_str().unwrap(),
        &["complex-research", "why?", "Ultracode routing"],
    );
    assert_eq!(rules(&research["text"]), Value::Null);
    assert_has(&slash(&sandbox, "tui", "/ultracode").unwrap_err(), &["Usage"]);

    slash(&sandbox, "tui", "/ultracode-contract disable").unwrap();
    assert!(!rules(&json!("hi")).to_string().contains("contract-gate"));
    ask(&sandbox, "tui", json!({ "type": "setMode", "enabled": false })).unwrap();
    assert_eq!(rules(&json!("hi")), Value::Null);
    assert_eq!(toggles(), json!({ "mode": "uc:off", "contract": "cg:off", "border": null }));
    assert_has(&slash(&sandbox, "print", "/ultracode-mode").unwrap(), &["is off"]);
}

#[test]
fn agents_get_the_sessions_model_unless_a_file_picks_another_back_end() {
    let session = r#"{"model": "mock/opus", "effort": "high"}"#;
    let sandbox =
        sandbox_with("w", "return await agent('x');").with("MOONFLOW_PI_SESSION", session);
    sandbox.write(".pi/moonflow.toml", "model = 'from-file'");
    slash(&sandbox, "print", "/workflow run w").unwrap();
    assert_has(&sandbox.launches()[0].args.join(" "), &["opus", "--thinking high"]);
    sandbox.write(".pi/moonflow.toml", "backend = 'codex'");
    assert_has(&slash(&sandbox, "print", "/workflow run w").unwrap_err(), &["codex"]);
}

#[test]
fn the_skills_example_passes_its_check_and_a_dry_run() {
    let skill = include_str!("../../../src/hosts/pi/package/skills/ultracode/SKILL.md");
    let sandbox =
        sandbox_with("w", skill.split("```js\n").nth(1).unwrap().split("```").next().unwrap());
    sandbox.write("src/main.rs", "fn main() {}");
    assert_eq!(sandbox.json_of(&["check", "w"])["diagnostics"], json!([]));
    assert_eq!(sandbox.json_of(&["run", "w", "--dry-run"])["output"]["reviewed"], 1);
}

#[test]
fn the_table_of_runs_fits_the_window() {
    let sandbox = Sandbox::new();
    let id = sandbox.finished_run("review", "return await agent('[[error 400 no]]');");
    let table = slash(&sandbox, "tui", "/workflow runs").unwrap();
    assert_has(&table, &[&id[id.len() - 8..], "review", "completed with failures", "COST"]);
    assert!(table.lines().all(|line| line.chars().count() <= 57), "{table}");
}

#[test]
fn hints_name_the_command_that_pi_has() {
    let sandbox = sandbox_with("w", "return await ask('Go?');");
    sandbox.moonflow(&["start", "w", "--wait-for-answers"]).exits(0);
    let waiting = || slash(&sandbox, "rpc", "/workflow answer").unwrap();
    wait_until("it asks", || waiting().contains("Go?"));
    let hints = [waiting(), slash(&sandbox, "rpc", "/workflow answer yes").unwrap_err()];
    sandbox.moonflow(&["cancel"]).exits(0);
    hints.iter().for_each(|hint| assert_has(hint, &["/workflow answer"]));
}
