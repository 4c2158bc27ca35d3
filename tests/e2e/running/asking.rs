use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use serde_json::json;

use super::{finish, output, project};
use crate::support::{Sandbox, wait_until};

impl Sandbox {
    fn answer(&self, text: &str) {
        wait_until("a question takes the answer", || {
            self.moonflow(&["answer", "latest", text]).code == 0
        });
    }
}

#[test]
fn with_nobody_to_ask_it_takes_the_default_or_fails() {
    let found = output(
        "return [await ask('a', {default: 'x'}), await ask('b', {default: true}), await ask('c', {choices: ['p', 'q'], default: 'q'})]",
    );
    assert_eq!(found, json!(["x", true, "q"]));
    project("return ask('Deploy?')").run(&[]).exits(1).says("Deploy?").says("--wait-for-answers");
}

#[test]
fn a_question_that_makes_no_sense_is_refused() {
    for (options, part) in [
        ("{choices: ['a'], default: true}", "ambiguous"),
        ("{kind: 'confirm', default: 'no'}", "true or false"),
        ("{kind: 'select'}", "non-empty"),
        ("{choices: ['a'], default: 'b'}", "one of"),
    ] {
        project(&format!("return ask('q', {options})")).run(&["--no-check"]).exits(1).says(part);
    }
}

#[test]
fn it_waits_past_the_timeout_while_other_branches_go_on() {
    let sandbox = project(
        "return parallel([() => ask('Name?'), () => sleep(1500).then(() => writeFile('went-on', '')).then(() => 1)])",
    );
    let child = sandbox.spawn(&["run", "w", "--json", "--wait-for-answers", "--timeout", "1s"]);
    wait_until("the other branch ends", || sandbox.path("went-on").exists());
    sandbox.answer("Ada");
    assert_eq!(finish(child).exits(0).says("moonflow answer").json()["output"], json!(["Ada", 1]));
    assert_eq!(sandbox.resume(&["--force"]).exits(0).json()["output"], json!(["Ada", 1]));
}

#[test]
fn a_question_survives_a_crash_and_can_be_answered_meanwhile() {
    let sandbox = project(
        "const asked = ask('Go?', {kind: 'confirm'}); await writeFile('asked', ''); await agent('a'); return asked",
    );
    let mut child = sandbox.spawn(&["run", "w", "--wait-for-answers"]);
    sandbox.await_launches(1);
    child.kill().unwrap();
    finish(child);
    sandbox.answer("yes");
    assert_eq!(sandbox.resume(&[]).exits(0).json()["output"], true);
}

#[test]
fn a_default_taken_unattended_is_asked_again_when_someone_can_answer() {
    let sandbox = project("return ask('Name?', {default: 'nobody'})");
    sandbox.run(&[]).exits(0);
    let child = sandbox.spawn(&["resume", "--force", "--json", "--wait-for-answers"]);
    sandbox.answer("Ada");
    assert_eq!(finish(child).exits(0).json()["output"], "Ada");
}

#[test]
fn a_question_that_times_out_is_never_a_yes() {
    let sandbox = project(
        "return [await ask('a', {default: true, timeoutMs: 1}), await ask('b', {default: 'x', timeoutMs: 1})]",
    );
    assert_eq!(sandbox.run(&["--wait-for-answers"]).exits(0).json()["output"], json!([false, "x"]));
}

#[test]
fn a_secret_reaches_the_script_and_no_file() {
    let sandbox = project(
        "const token = await ask('Token?', {secret: true}); log(token, {token}); await bash(`true ${token}`); return token.length",
    );
    let child = sandbox.spawn(&["run", "w", "--json", "--wait-for-answers"]);
    sandbox.answer("hunter2-hunter2");
    let run = finish(child).exits(0);
    assert_eq!(run.json()["output"], 15);
    assert!(!run.stderr.contains("hunter2"));
    let search = sandbox.program("grep").args(["-rl", "hunter2", "."]).output().unwrap();
    assert_eq!(
        (search.status.code(), String::from_utf8(search.stdout).unwrap()),
        (Some(1), String::new())
    );
    sandbox.resume(&["--force"]).exits(1).says("Token?");
}

#[test]
fn at_a_terminal_it_prompts_and_asks_again_after_a_bad_reply() {
    let sandbox = project(
        "const pick = await ask('Colour?', {choices: ['red', 'blue']}); return `got ${pick} ${(await ask('Key?', {secret: true})).length}`",
    );
    let template = sandbox.command(&[]);
    let mut command = CommandBuilder::new(template.get_program());
    command.args(["run", "w"]);
    command.cwd(sandbox.path(""));
    command.env_clear();
    template.get_envs().for_each(|(name, value)| command.env(name, value.unwrap()));
    let pty = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut child = pty.slave.spawn_command(command).unwrap();
    let (mut reader, mut keys) =
        (pty.master.try_clone_reader().unwrap(), pty.master.take_writer().unwrap());
    let screen = Arc::new(Mutex::new(Vec::new()));
    let filled = Arc::clone(&screen);
    std::thread::spawn(move || {
        let mut bytes = [0; 4096];
        while let Ok(count @ 1..) = reader.read(&mut bytes) {
            filled.lock().unwrap().extend(&bytes[..count]);
        }
    });
    let shows = |text: &str| String::from_utf8_lossy(&screen.lock().unwrap()).contains(text);
    for (prompt, reply) in [("Colour?", "green\n"), ("must be one of", "2\n"), ("Key?", "sesame\n")]
    {
        wait_until(prompt, || shows(prompt));
        keys.write_all(reply.as_bytes()).unwrap();
    }
    wait_until("the result is shown", || shows("got blue 6"));
    assert!(child.wait().unwrap().success() && !shows("sesame"));
}

#[test]
fn a_signal_withdraws_a_question() {
    let sandbox = project(
        "return ask('Name?', {signal: AbortSignal.timeout(1)}).catch((error) => error.name)",
    );
    assert_eq!(sandbox.run(&["--wait-for-answers"]).exits(0).json()["output"], "TimeoutError");
    assert_eq!(sandbox.moonflow(&["view", "--json"]).json()["questions"], json!([]));
}

#[test]
fn an_uncached_question_is_asked_again() {
    let sandbox = project("return [await ask('Kept?'), await ask('Anew?', {cache: false})]");
    for (command, answers) in [(["run", "w"], &["a", "b"][..]), (["resume", "--force"], &["c"])] {
        let child = sandbox.spawn(&[&command[..], &["--json", "--wait-for-answers"]].concat());
        answers.iter().for_each(|answer| sandbox.answer(answer));
        assert_eq!(finish(child).exits(0).json()["output"], json!(["a", answers.last()]));
    }
}
