use serde_json::json;

use super::{project, run_dir};

const STORY: &str = "phase('Start'); const start = await agent(`start ${runDir}`)
    const { path } = await writeArtifact('story', 'a'); await appendArtifact('story', 'b'); await bash('echo x >> steps')
    phase('End'); const end = await agent(`end ${args.mood ?? ''}`, {label: 'ending'})
    return [path.startsWith(runDir), end]";

#[test]
fn a_fork_reuses_results_and_rewrites_artifacts_without_touching_the_original() {
    let sandbox = project(STORY);
    let original = sandbox.run(&[]).exits(0).json();
    let id = original["runId"].as_str().unwrap();
    let fork = sandbox
        .moonflow(&["fork", id, r#"{"mood": "sad"}"#, "--json"])
        .exits(0)
        .says("Forked from")
        .json();
    assert_ne!(fork["runId"], original["runId"]);
    assert_eq!(fork["output"], json!([true, "echo: end sad"]));
    assert_eq!((sandbox.launches().len(), sandbox.lines("steps").len()), (3, 1));
    sandbox.resume(&["--force"]).exits(0);
    assert_eq!(std::fs::read_to_string(run_dir(&fork).join("story")).unwrap(), "ab");
    assert_eq!(sandbox.resume(&[id, "--force"]).exits(0).json()["output"], original["output"]);
    assert_eq!(sandbox.launches().len(), 3);
}

#[test]
fn before_names_a_phase_a_label_or_an_agents_number() {
    let sandbox = project(STORY);
    let id = sandbox.run(&[]).exits(0).json()["runId"].as_str().unwrap().to_owned();
    for point in ["End", "ending", "2"] {
        assert_eq!(
            sandbox.paid_for(|| sandbox.moonflow(&["fork", &id, "--before", point]).exits(0)),
            ["end "]
        );
    }
    sandbox.moonflow(&["fork", &id, "--before", "Nowhere"]).exits(2).says("Start");
}

#[test]
fn before_a_phase_keeps_the_earlier_stages_of_every_item() {
    let sandbox = project(
        "await pipeline([1, 2], (n) => agent(`find ${n}`), (_, n) => agent(`check ${n}`, {phase: 'Check'}), {inFlight: 1})
         return agent('sum')",
    );
    sandbox.run(&[]).exits(0);
    let paid = sandbox.paid_for(|| sandbox.moonflow(&["fork", "w", "--before", "Check"]).exits(0));
    assert_eq!(paid, ["check 1", "check 2", "sum"]);
}
