//! Resumes that could pass a stale result off as current, or repeat finished work.

use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;
use serde_json::json;

use super::{finish, project};
use crate::support::{Sandbox, wait_until};

#[test]
fn a_timeout_that_came_too_late_does_not_beat_the_retry() {
    let raced =
        |prompt| format!("Promise.race([agent('{prompt}'), sleep(300).then(() => 'late')])");
    let signalled = "agent('flaky', {signal: AbortSignal.timeout(300)})".to_owned();
    for (first, second) in
        [(raced("flaky"), raced("flaky")), (signalled.clone(), signalled), (raced("a"), raced("b"))]
    {
        let script = |guarded| {
            format!(
                "const answer = await {guarded}.catch(() => 'late'), at = Date.now()
                 await sleep(301); return {{late: answer === 'late', at}}"
            )
        };
        let sandbox = project(&script(first));
        sandbox.steer(&[("flaky", "[[fail]]")]);
        let before = sandbox.run(&[]).json();
        sandbox.steer(&[]);
        sandbox.workflow("w", &script(second));
        let ended: jiff::Timestamp = before["endedAt"].as_str().unwrap().parse().unwrap();
        let after = sandbox.resume(&["--force"]).exits(0).json()["output"].take();
        // On a slow machine a timeout may really win, but never one from the attempt before.
        let is_new = after["at"].as_i64().unwrap() >= ended.as_millisecond();
        assert!(is_new || before["output"]["late"] == true, "{after}");
    }
}

fn kill_a_resume_once_an_agent_says(sandbox: &Sandbox, words: &str) {
    let mut child = sandbox.spawn(&["resume"]);
    let store =
        Connection::open(sandbox.journal(sandbox.latest()["runId"].as_str().unwrap())).unwrap();
    let sql = "SELECT 1 FROM streaming WHERE instr(text, ?) OR instr(tool, ?1)";
    wait_until("its words are stored", || store.query_row(sql, [words], |_| Ok(())).is_ok());
    child.kill().unwrap();
    finish(child);
}

#[test]
fn a_crash_in_a_retry_that_had_only_looked_repays_nothing_after_it() {
    let sandbox = project("await agent('flaky'); return agent('later')");
    sandbox.steer(&[("flaky", "[[fail]]")]);
    sandbox.run(&[]).exits(3);
    sandbox.steer(&[("flaky", "[[tool read code]] [[say noted]] [[hang]]")]);
    kill_a_resume_once_an_agent_says(&sandbox, "noted");
    sandbox.steer(&[("flaky", "[[bash true]]")]);
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&[]).exits(0)), ["flaky"]);
}

#[test]
fn an_edit_by_a_wrapper_that_prints_no_events_is_seen() {
    let sandbox = project(
        "const review = () => agent('cat code')
         await review(); await agent('test -f ../mended && echo good > code && echo done'); return review()",
    )
    .with("PI_DYNAMIC_WORKFLOWS_PI_COMMAND", "./wrapper");
    sandbox.write("wrapper", "#!/bin/sh\nexec sh\n");
    std::fs::set_permissions(sandbox.path("wrapper"), PermissionsExt::from_mode(0o755)).unwrap();
    sandbox.write("code", "bad");
    assert_eq!(sandbox.run(&[]).exits(3).json()["output"], "bad");
    sandbox.write("../mended", "");
    assert_eq!(sandbox.resume(&[]).exits(0).json()["output"], "good");
}

#[test]
fn a_retried_item_leaves_its_siblings_their_records() {
    for shared in ["agent('same')", "appendFile('log', 'same')"] {
        let sandbox = project(&format!(
            "return pipeline([0, 1], async (i) => (await agent(`item ${{i}}`)).length,
                 () => {shared}, (_, i) => bash(`echo ${{i}} >> steps`), {{inFlight: 1}})"
        ));
        sandbox.steer(&[("item 0", "[[fail]]")]);
        sandbox.run(&[]).exits(3);
        sandbox.steer(&[]);
        sandbox.resume(&[]).exits(0);
        assert_eq!(sandbox.lines("steps"), ["0", "1"]);
    }
}

#[test]
fn saving_a_retried_result_repays_only_the_agents_that_have_read_it() {
    let (reader, named) = ("other [[tool read x]]", "sum up [[tool read notes/one.md]]");
    for (save, repaid) in
        [("appendFile", vec!["flaky", named]), ("writeFile", vec!["flaky", named])]
    {
        let sandbox = project(&format!(
            "if (await agent('flaky')) await {save}('./notes/one.md', 'found')
             for (const prompt of ['notes, with no tools', '{reader}', '{named}']) await agent(prompt)
             return 1"
        ));
        sandbox.steer(&[("flaky", "[[fail]]")]);
        sandbox.run(&[]).exits(3);
        sandbox.steer(&[]);
        assert_eq!(sandbox.paid_for(|| sandbox.resume(&[]).exits(0)), repaid);
    }
}

#[test]
fn an_agent_that_was_sent_to_an_artifact_runs_again_when_it_changes() {
    let sandbox = project(
        "await writeArtifact('same.md', 'same'); await writeArtifact('found.md', String(await agent('flaky')))
         const read = (path) => agent(`[[tool read x]] [[cat ${path}]]`)
         await read(`${runDir}/same.md`); await read('found.md'); return read(`${runDir}/found.md`)",
    );
    sandbox.steer(&[("flaky", "[[fail]]")]);
    assert_eq!(sandbox.run(&[]).exits(3).json()["output"], "null");
    sandbox.steer(&[]);
    let resumed = sandbox.resume(&[]).exits(0).json();
    assert_eq!((&resumed["output"], &resumed["cachedCalls"]), (&json!("echo: flaky"), &json!(2)));
}

#[test]
fn the_same_review_runs_again_after_the_script_has_applied_a_fix() {
    let sandbox = project(
        "const review = () => agent('[[cat code]]')
         await review(); if (await agent('fix')) await writeFile('code', 'good'); return review()",
    );
    sandbox.write("code", "bad");
    sandbox.steer(&[("fix", "[[fail]]")]);
    sandbox.run(&[]).exits(3);
    sandbox.steer(&[]);
    assert_eq!(sandbox.resume(&[]).exits(0).json()["output"], "good");
}

#[test]
fn items_that_have_moved_keep_their_answers() {
    let script =
        |items| format!("return pipeline({items}, () => agent('same'), (_, it) => agent(it))");
    let sandbox = project(&script("['a', 'b']"));
    sandbox.run(&[]).exits(0);
    sandbox.workflow("w", &script("['c', 'b', 'a']"));
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&["--force"]).exits(0)), ["c", "same"]);
}

#[test]
fn the_edit_of_a_try_that_never_finished_is_taken_off_and_saved() {
    let sandbox = project(
        "const review = () => agent('review [[cat code]]')
         await review(); await agent('fix'); return review()",
    );
    sandbox.write("code", "bad");
    sandbox.steer(&[("fix", "[[fail]]")]);
    sandbox.run(&[]).exits(3);
    sandbox.steer(&[("fix", "[[write code good]] [[say noted]] [[hang]]")]);
    kill_a_resume_once_an_agent_says(&sandbox, "noted");
    sandbox.steer(&[("fix", "[[reply nothing is left to do]]")]);
    assert_eq!(sandbox.resume(&[]).exits(0).says(".patch").json()["output"], "bad");
    assert_eq!(sandbox.read("code"), "bad");
}

#[test]
fn a_review_that_used_a_shell_while_a_sibling_edited_is_not_taken_for_an_edit() {
    let sandbox = project(
        "const review = '[[touch ../reviewing]] [[wait ../edited]] [[bash id]] [[cat code]]'
         return parallel([() => agent('fix').then(() => agent(review)), () => agent('[[wait ../reviewing]] [[write other x]]').then(() => bash('touch ../edited')).then(() => 1)])",
    );
    sandbox.write("code", "bad");
    sandbox.steer(&[("fix", "[[fail]]")]);
    sandbox.run(&[]).exits(3);
    sandbox.steer(&[("fix", "[[write code good]]")]);
    assert_eq!(sandbox.resume(&[]).exits(0).json()["output"][0], "good");
}

#[test]
fn a_shell_that_edited_is_not_run_again_after_another_edit() {
    let sandbox = project(
        "await agent('fix'); await agent('[[bash echo x >> log]]'); return agent('[[bash id]]')",
    );
    sandbox.write("log", "");
    sandbox.steer(&[("fix", "[[fail]]")]);
    sandbox.run(&[]).exits(3);
    sandbox.steer(&[("fix", "[[bash echo good > code]]")]);
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&[]).exits(0)), ["[[bash id]]", "fix"]);
}

#[test]
fn an_item_does_not_use_up_a_verdict_that_only_its_sibling_can_reuse() {
    let sandbox = project(
        "return pipeline([0, 1], async (i) => (await agent(`fix ${i}`)).length, () => agent('review'), {inFlight: 1})",
    );
    sandbox.steer(&[("fix 0", "[[fail]]")]);
    sandbox.run(&[]).exits(3);
    sandbox.steer(&[("fix 0", "[[write code good]]")]);
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&[]).exits(0)), ["fix 0", "review"]);
}

#[test]
fn undoing_an_edit_redoes_what_the_edit_had_replaced() {
    let script = |text| format!("await writeFile('out', '{text}'); return agent('a')");
    let sandbox = project(&script("one"));
    sandbox.run(&[]).exits(0);
    for text in ["two", "one"] {
        sandbox.workflow("w", &script(text));
        sandbox.resume(&["--force"]).exits(0);
        assert_eq!(sandbox.read("out"), text);
    }
}

#[test]
fn a_read_that_finds_nothing_new_does_not_repeat_the_commands_after_it() {
    let sandbox = project(
        "await agent('a'); await readFile('target'); await bash('echo x >> deployed', {reads: ['target']}); return readFile('late')",
    );
    sandbox.write("target", "same");
    sandbox.run(&[]).exits(1);
    sandbox.resume(&[]).exits(1);
    assert_eq!(sandbox.lines("deployed").len(), 1);
    sandbox.write("target", "other");
    sandbox.write("late", "");
    sandbox.resume(&[]).exits(0).says("runs again: target has changed");
    assert_eq!(sandbox.lines("deployed").len(), 1);
}

#[test]
fn a_post_is_no_read() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", server.local_addr().unwrap());
    let sandbox = project(&format!(
        "const {{status}} = await fetch('{url}', {{method: 'POST'}}); await readFile('late'); return status"
    ));
    let first = sandbox.spawn(&["run", "w"]);
    {
        use std::io::{BufRead, BufReader, Write};
        let (mut stream, _) = server.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        stream.write_all(b"HTTP/1.1 201 Created\r\nContent-Length: 0\r\n\r\n").unwrap();
    }
    finish(first).exits(1);
    drop(server);
    sandbox.write("late", "");
    assert_eq!(sandbox.resume(&[]).exits(0).json()["output"], 201);
}

#[test]
fn appends_are_made_again_after_a_command_has_removed_their_file() {
    let sandbox = project(
        "await agent('flaky'); await bash('rm -f out'); await appendFile('out', 'a'); await appendFile('out', 'b'); return 1",
    );
    sandbox.steer(&[("flaky", "[[fail]]")]);
    sandbox.run(&[]).exits(3);
    sandbox.steer(&[]);
    for _ in 0..2 {
        sandbox.resume(&["--force"]).exits(0);
        assert_eq!(sandbox.read("out"), "ab");
    }
}

#[test]
fn a_command_that_lost_a_race_by_failing_is_retraced() {
    let sandbox = project(
        "let go; const failed = new Promise((done) => go = done)
         const won = await race([() => bash('exit 1', {throwOnError: true}).finally(go), () => failed.then(() => agent('a'))])
         return agent(json(won))",
    );
    assert_eq!(sandbox.run(&[]).exits(0).json()["failures"], json!([]));
    assert_eq!(sandbox.resume(&["--force"]).exits(0).json()["cachedCalls"], 3);
}

#[test]
fn a_missing_source_is_named_with_its_copy() {
    let sandbox = project("return agent('[[fail]]')");
    sandbox.run(&[]).exits(3);
    std::fs::remove_file(sandbox.path(".pi/workflows/w.js")).unwrap();
    sandbox.resume(&[]).exits(2).says("w.js").says("workflow-source.js");
}
