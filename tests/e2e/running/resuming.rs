use serde_json::json;

use super::{finish, project};

#[test]
fn of_a_hundred_calls_only_the_failed_and_their_dependents_run_again() {
    let sandbox = project(
        "const all = await parallel(Array.from({length: 100}, (_, i) => () => agent(`item ${i + 1}.`)))
         await agent('unrelated')
         return agent(`sum ${all.filter(Boolean).length}`)",
    );
    sandbox.steer(&[("item 4.", "[[fail]]"), ("item 90.", "[[fail]]")]);
    sandbox.run(&["--max-agents", "200"]).exits(3);
    sandbox.steer(&[]);
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&["--keep-failures"]).exits(3)).len(), 0);
    let paid = sandbox.paid_for(|| sandbox.resume(&[]).exits(0).says("it failed"));
    assert_eq!(paid, ["item 4.", "item 90.", "sum 100"]);
}

#[test]
fn a_clean_run_resumes_only_by_force_and_another_model_repays_nothing() {
    let sandbox = project("return agent(`a ${runId} ${runDir}`, {label: 'x', timeoutMs: 9000})");
    sandbox.run(&["--model", "one/a"]).exits(0);
    sandbox.resume(&[]).exits(2).says("--force");
    sandbox.workflow("w", "await agent(`a ${runId} ${runDir}`, {label: 'y'}); return agent('b')");
    assert_eq!(
        sandbox
            .paid_for(|| sandbox.resume(&["--force", "--model", "two/b"]).exits(0).says("changed")),
        ["b"]
    );
    assert_eq!(sandbox.launches()[1].option("--model"), Some("two/b"));
}

#[test]
fn other_items_shell_steps_are_not_repeated() {
    for command in ["`echo ${i} >> steps`", "'echo same >> steps'"] {
        let sandbox = project(&format!(
            "return pipeline(Array.from({{length: 20}}, (_, i) => i), (i) => readFile('source'),
                 async (text, i) => (await agent(`${{text}} <${{i}}>`)).length, (_, i) => bash({command}).then(() => i))"
        ));
        sandbox.write("source", "item");
        sandbox.steer(&["<0>", "<1>", "<2>", "<3>"].map(|item| (item, "[[fail]]")));
        sandbox.run(&["--max-agents", "200"]).exits(3);
        assert_eq!(sandbox.lines("steps").len(), 16);
        sandbox.steer(&[]);
        assert_eq!(sandbox.paid_for(|| sandbox.resume(&[]).exits(0)).len(), 4);
        assert_eq!(sandbox.lines("steps").len(), 20);
    }
}

const REVIEW: &str = "const review = () => agent('review [[cat code]]')
    const before = await review(); await agent('fix'); if (args.stops && !(await listFiles()).includes('go')) throw new Error('stop')
    return [before, await review()]";

#[test]
fn a_verdict_is_not_reused_once_a_fix_has_edited_files() {
    for (fix, verdict, calls) in
        [("[[write code good]]", "good", 2), ("[[reply nothing]]", "bad", 1)]
    {
        let sandbox = project(REVIEW);
        sandbox.write("code", "bad");
        sandbox.steer(&[("fix", "[[fail]]")]);
        sandbox.run(&[]).exits(3);
        sandbox.steer(&[("fix", fix)]);
        assert_eq!(sandbox.resume(&[]).exits(0).json()["output"], json!(["bad", verdict]));
        assert_eq!(sandbox.launches().len(), 3 + calls);
    }
}

#[test]
fn nor_when_the_run_stopped_between_the_fix_and_the_review() {
    let sandbox = project(REVIEW);
    sandbox.write("code", "bad");
    sandbox.write("go", "");
    sandbox.steer(&[("fix", "[[fail]]")]);
    sandbox.run(&[r#"{"stops": true}"#]).exits(3);
    std::fs::remove_file(sandbox.path("go")).unwrap();
    sandbox.steer(&[("fix", "[[write code good]]")]);
    sandbox.resume(&[]).exits(1);
    sandbox.workflow("w", &REVIEW.replace("args.stops", "false"));
    assert_eq!(sandbox.resume(&[]).exits(0).json()["output"], json!(["bad", "good"]));
}

#[test]
fn a_call_that_edited_is_still_reused_after_another_edit() {
    let sandbox = project("await agent('first'); return agent('second [[append log x]]')");
    sandbox.steer(&[("first", "[[fail]]")]);
    sandbox.run(&[]).exits(3);
    sandbox.steer(&[("first", "[[write other y]]")]);
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&[]).exits(0)), ["first"]);
}

#[test]
fn a_third_attempt_follows_the_second() {
    let sandbox = project(
        "const order = []
         await parallel(['a', 'b', 'c'].map((name) => async () => { await agent(name + '!'); order.push(name); await writeFile(name, '') }))
         return order",
    );
    sandbox.steer(&[("a!", "[[fail]]"), ("b!", "[[wait a]]"), ("c!", "[[wait b]]")]);
    assert_eq!(sandbox.run(&[]).exits(3).json()["output"], json!(["a", "b", "c"]));
    sandbox.steer(&[]);
    assert_eq!(sandbox.resume(&[]).exits(0).json()["output"], json!(["b", "c", "a"]));
    assert_eq!(sandbox.resume(&["--force"]).exits(0).json()["output"], json!(["b", "c", "a"]));
    assert_eq!(sandbox.launches().len(), 4);
}

#[test]
fn race_winners_the_clock_and_chance_are_retraced() {
    let sandbox = project(
        "const won = await race([() => agent('slow [[hang]]'), () => agent('quick')])
         const draws = await parallel([9, 1].map((ms) => async () => { await sleep(ms); return [Math.random(), Date.now()] }))
         return [won, draws, crypto.randomUUID(), new Date().toISOString()]",
    );
    let first = sandbox.run(&[]).exits(0).json()["output"].take();
    let launched = sandbox.launches().len();
    assert_eq!(sandbox.resume(&["--force"]).exits(0).json()["output"], first);
    assert_eq!(sandbox.launches().len(), launched);
    assert_ne!(sandbox.run(&[]).exits(0).json()["output"][2], first[2]);
}

#[test]
fn a_failure_that_the_script_retried_is_replayed() {
    let sandbox = project(
        "const ask = () => agent('[[error-times 1 400 no]]'); return [await ask(), await ask()]",
    );
    let first = sandbox.run(&[]).exits(0).json()["output"].take();
    assert_eq!(sandbox.resume(&["--force"]).exits(0).json()["output"], first);
    assert_eq!(sandbox.launches().len(), 2);
}

#[test]
fn fixing_the_cause_of_a_failed_run_helps() {
    let sandbox = project(
        "const early = await readFile('early'); await agent('a'); await bash('echo x >> once')
         await bash('cat needed', {throwOnError: true})
         return early + await readFile('needed')",
    );
    sandbox.write("early", "old");
    sandbox.run(&[]).exits(1).says("Command failed (1): cat needed");
    sandbox.write("early", "new");
    sandbox.write("needed", "!");
    assert_eq!(sandbox.resume(&[]).exits(0).json()["output"], "new!");
    assert_eq!((sandbox.launches().len(), sandbox.lines("once").len()), (1, 1));
}

#[test]
fn so_does_fixing_what_broke_a_branch() {
    let sandbox = project(
        "const texts = await pipeline(['f'], (name) => readFile(name)); await agent('a'); return texts",
    );
    sandbox.run(&[]).exits(3);
    sandbox.write("f", "here");
    assert_eq!(sandbox.resume(&[]).exits(0).json()["output"], json!(["here"]));
}

#[test]
fn commands_and_appends_are_reused_after_a_retry_that_changed_no_file() {
    let sandbox = project(
        "const shared = agent('flaky')
         return parallel([async () => {
             await shared
             await appendFile('appended', 'x\\n'); await bash('echo x >> $HOME/cached', {cache: true}); await bash('echo x >> plain')
         }])",
    );
    sandbox.steer(&[("flaky", "[[fail]]")]);
    sandbox.run(&[]).exits(3);
    sandbox.steer(&[]);
    sandbox.resume(&[]).exits(0);
    assert_eq!(
        ["appended", "../home/cached", "plain"].map(|name| sandbox.lines(name).len()),
        [1, 1, 1]
    );
}

#[test]
fn an_append_is_made_again_after_its_file_is_replaced() {
    let sandbox = project(
        "await agent('flaky'); await writeFile('out', 'head\\n'); await appendFile('./out', 'row\\n'); return 1",
    );
    sandbox.steer(&[("flaky", "[[fail]]")]);
    sandbox.run(&[]).exits(3);
    sandbox.steer(&[]);
    sandbox.resume(&[]).exits(0);
    sandbox.resume(&["--force"]).exits(0);
    assert_eq!(sandbox.read("out"), "head\nrow\n");
}

#[test]
fn an_uncached_call_always_runs() {
    let sandbox = project("await agent('kept'); return agent('anew', {cache: false})");
    sandbox.run(&[]).exits(0);
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&["--force"]).exits(0)), ["anew"]);
}

#[test]
fn an_audit_killed_halfway_is_finished_without_paying_twice() {
    let sandbox = project(include_str!("audit.js"));
    for n in 0..8 {
        sandbox.write(&format!("src/f{n}.rs"), format!("fn f{n}() {{}}"));
    }
    sandbox.steer(&[("fn f5", "[[hang]]")]);
    let mut child = sandbox.spawn(&["run", "w", "--concurrency", "1"]);
    crate::support::wait_until("the sixth file", || {
        sandbox.prompts().iter().any(|p| p.contains("fn f5"))
    });
    child.kill().unwrap();
    finish(child);
    let before = sandbox.launches().len();
    sandbox.steer(&[]);
    let resumed = sandbox.resume(&[]).exits(0).json();
    assert_eq!(resumed["cachedCalls"], before - 1);
    let after = sandbox.prompts().split_off(before);
    assert!(!after.iter().any(|prompt| (0..5).any(|n| prompt.contains(&format!("fn f{n}")))));
    assert_eq!(resumed["output"]["reviewed"], 8);
    assert!(super::run_dir(&resumed).join("audit.md").exists());
}

#[test]
fn a_resume_keeps_the_limits_the_model_and_the_numbers_of_agents() {
    let sandbox = project(
        "const ids = (await agents(['kept', 'flaky'])).map((r) => r.id)
         return [ids, limits.concurrency, await bash('echo x >> ran; exit 2', {throwOnError: true}).catch((e) => e.message.slice(0, 18))]",
    );
    sandbox.steer(&[("flaky", "[[fail]]")]);
    sandbox.run(&["--concurrency", "2", "--model", "p/m"]).exits(3);
    let kept = sandbox.resume(&["--keep-failures"]).exits(3).json();
    assert_eq!(kept["output"], json!([[1, 2], 2, "Command failed (2)"]));
    assert_eq!(sandbox.lines("ran").len(), 1);
    sandbox.steer(&[]);
    assert_eq!(sandbox.resume(&[]).exits(0).json()["output"][0], json!([1, 3]));
    assert_eq!(sandbox.launches()[2].option("--model"), Some("p/m"));
}

#[test]
fn after_an_edit_a_cached_command_that_only_looked_runs_again() {
    let sandbox =
        project("await agent('fix'); return (await bash('cat code', {cache: true})).stdout");
    sandbox.write("code", "bad");
    sandbox.steer(&[("fix", "[[fail]]")]);
    sandbox.run(&[]).exits(3);
    sandbox.steer(&[("fix", "[[write code good]]")]);
    assert_eq!(sandbox.resume(&[]).exits(0).json()["output"], "good");
}
