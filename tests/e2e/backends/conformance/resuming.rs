//! What a back end reports is enough to go on later, and to know what was read.

use std::process::Stdio;

use super::On;
use super::sessions::{counted_step, last_request, times_said};
use crate::backends::{calling, run};
use crate::support::mock::{Mock, Reply};
use crate::support::wait_until;

pub fn a_killed_call_goes_on_from_its_last_turn(on: On) {
    let mock = calling([counted_step(on), Reply::Hang]);
    let sandbox = on.sandbox(&mock);
    sandbox.workflow("test", "return await agent('the one task');");
    let mut run = sandbox.command(&["run", "test"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the second turn begins", || mock.requests().len() == 2);
    // The model may be asked again before moonflow has heard of the tool's result.
    let has_result = || sandbox.moonflow(&["view", "--agent", "1"]).stdout.contains("42x");
    wait_until("the first turn is seen", has_result);
    run.kill().unwrap();
    run.wait().unwrap();
    assert_eq!(sandbox.moonflow(&["resume", "--json"]).exits(0).json()["output"], "done");
    let last = last_request(&mock);
    assert!(last.mentions("42x"));
    assert_eq!((times_said(&last, "the one task"), sandbox.read("steps").as_str()), (1, "ran\n"));
}

pub fn a_named_session_lasts_through_a_resume_and_a_fork(on: On) {
    let is_second = |prompt: &str| prompt.contains("second-task");
    let mock = Mock::start(move |request| match is_second(&request.prompt()) {
        true => Reply::text("second-answer"),
        false => Reply::text("first-answer"),
    });
    let sandbox = on.sandbox(&mock);
    let source = "await agent('first-task', { session: 'author' });
        if (!(await bash('cat go')).ok) throw new Error('not yet');
        return await agent('second-task', { session: 'author', label: 'second' });";
    let id = run(&sandbox, source, &[]).exits(1).json()["runId"].take();
    sandbox.write("go", "");
    let fork = ["fork", id.as_str().unwrap(), "--before", "second"];
    for (command, requests) in [(&["resume"][..], 2), (&fork, 3)] {
        assert_eq!(sandbox.moonflow(command).exits(0).stdout.trim(), "second-answer");
        let last = last_request(&mock);
        let said = ["first-task", "first-answer", "second-task", "second-answer"];
        assert_eq!(said.map(|words| times_said(&last, words)), [1, 1, 1, 0]);
        assert_eq!(mock.requests().len(), requests);
    }
}

pub fn only_the_call_that_read_a_changed_file_runs_again(on: On) {
    let mock = Mock::start(move |request| match request.tool_results().is_empty() {
        true => on.read(if request.mentions("task-a") { "a.txt" } else { "b.txt" }),
        false => Reply::text("fine"),
    });
    let sandbox = on.sandbox(&mock);
    sandbox.write("a.txt", "old");
    sandbox.write("b.txt", "old");
    let source = "for (const it of ['a', 'b']) await agent('task-' + it); throw new Error('stop');";
    run(&sandbox, source, &[]).exits(1);
    sandbox.write("b.txt", "changed words");
    sandbox.moonflow(&["resume"]).exits(1);
    let again = mock.requests().split_off(4);
    assert!(again.len() == 2 && again[0].mentions("task-b") && again[1].mentions("changed words"));
}
