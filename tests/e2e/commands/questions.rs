use std::fs::File;

use serde_json::{Value, json};

use super::{RUNS_DIR, assert_prints};
use crate::support::{Sandbox, wait_until};

fn wait_for_questions(sandbox: &Sandbox, count: usize) -> Value {
    wait_until("it asks", || sandbox.json_of(&["answer"]).as_array().unwrap().len() == count);
    sandbox.json_of(&["answer"])
}

#[test]
fn answers_must_fit_their_questions() {
    let sandbox = Sandbox::new();
    sandbox.started_run(
        "asks",
        "return await Promise.all([ask('Which?', { choices: ['red', 'Blue'] }),
           ask('Sure?', { kind: 'confirm' }), ask('Name?', { default: 'nobody' })]);",
    );
    let questions = wait_for_questions(&sandbox, 3);
    let [select, confirm] = [0, 1].map(|at| questions[at]["id"].to_string());
    assert_prints(
        sandbox.moonflow(&["view"]),
        &["waiting for an answer", "Which? (one of: red, Blue)"],
    );
    sandbox.moonflow(&["answer", "asks", "red"]).exits(2).says("--question");
    sandbox
        .moonflow(&["answer", "asks", "-q", &select, "green"])
        .exits(2)
        .says("one of: red, Blue");
    sandbox.moonflow(&["answer", "asks", "-q", &select, "2"]).exits(0);
    sandbox.moonflow(&["answer", "asks", "-q", &select, "red"]).exits(2);
    sandbox.moonflow(&["answer", "asks", "-q", &confirm, "perhaps"]).exits(2).says("yes or no");
    sandbox.moonflow(&["answer", "asks", "-q", &confirm, "Yes"]).exits(0);
    sandbox.moonflow(&["answer", "--dismiss"]).exits(0);
    assert_eq!(
        sandbox.wait_for_state("asks", "completed")["output"],
        json!(["Blue", true, "nobody"])
    );
}

#[test]
fn a_dead_runs_question_can_be_answered_for_its_resume() {
    let sandbox = Sandbox::new();
    let id = sandbox.started_run("asks", "return await ask('Name?');");
    wait_for_questions(&sandbox, 1);
    sandbox.kill_run(&id);
    assert_prints(sandbox.moonflow(&["answer", &id, "two", "words"]), &["moonflow resume"]);
    assert_eq!(sandbox.json_of(&["resume"])["output"], "two words");
}

#[test]
fn a_secret_answer_never_reaches_the_disk() {
    let sandbox = Sandbox::new();
    let id = sandbox.started_run("asks", "return (await ask('Token?', { secret: true })).length;");
    wait_for_questions(&sandbox, 1);
    sandbox.write("token", "open-sesame\n");
    let token = File::open(sandbox.path("token")).unwrap();
    assert!(sandbox.command(&["answer", &id, "-"]).stdin(token).output().unwrap().status.success());
    assert_eq!(sandbox.wait_for_state(&id, "completed")["output"], 11);
    let search = sandbox
        .program(sandbox.outside("bin/grep"))
        .args(["-rl", "open-sesame", RUNS_DIR, "../home"])
        .output();
    assert_eq!(search.unwrap().status.code(), Some(1));
}
