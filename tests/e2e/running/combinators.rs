use serde_json::json;

use super::{output, project};
use crate::support::launches::is_running;

#[test]
fn parallel_keeps_order_and_its_width() {
    let found = output(
        "let now = 0, most = 0
         const values = await parallel([5, 1, 4, 2, 3, 0].map((n) => async () => {
             most = Math.max(most, ++now); await sleep(n); now--; return n }))
         return [values, most, await parallel([])]",
    );
    assert_eq!(found, json!([[5, 1, 4, 2, 3, 0], 4, []]));
}

#[test]
fn a_branch_that_throws_is_null_and_the_run_says_so() {
    let sandbox = project("return parallel([() => 1, () => { throw new Error('boom') }, args])");
    let run = sandbox.run(&[]).exits(3).says("boom").json();
    assert_eq!(run["output"], json!([1, null, null]));
    assert_eq!(run["integrity"]["failedBranches"], 2);
}

#[test]
fn pipeline_stages_get_value_item_and_index_and_null_goes_on() {
    let found = output(
        "return [await pipeline(['a', 'b'], (v) => v === 'a' ? null : v + '!', (...all) => all, {inFlight: 1}), await pipeline([1, 2])]",
    );
    assert_eq!(found, json!([[[null, "a", 0], ["b!", "b", 1]], [1, 2]]));
}

#[test]
fn bad_arguments_reject() {
    let found = output(
        "const calls = [() => parallel(args), () => pipeline(args), () => pipeline([1], args.n ?? 5), () => pipeline(Array(4097).fill(0)), () => race([]), () => race([args]), () => race([() => 1], {accept: args})]
         return Promise.all(calls.map((call) => call().then(() => 'resolved', (error) => error.name)))",
    );
    let (kind, range) = ("TypeError", "RangeError");
    assert_eq!(found, json!([kind, kind, kind, range, kind, kind, kind]));
}

#[test]
fn agents_names_its_items_and_places_them_in_a_phase() {
    let found = output(
        "const one = await agents(['a', {prompt: 'b', label: 'mine'}, {prompt: 'c'}], {name: 'shared'})
         const two = await agents(['d'])
         return [...one, ...two].map((r) => [r.name, r.output, r.phaseId, r.phaseIndex, r.phaseTotal, r.phaseLabel].join())",
    );
    let names = [
        "shared,echo: a,1,1,3,shared",
        "mine,echo: b,1,2,3,shared",
        "agent-3,echo: c,1,3,3,shared",
        "agent-1,echo: d,2,1,1,agents-2",
    ];
    assert_eq!(found, json!(names));
}

#[test]
fn settle_makes_every_failure_null() {
    let sandbox = project(
        "const items = ['a', '[[fail]]', {prompt: '[[reply no]]', schema: {type: 'object'}, schemaRetries: 0}]
         return [(await agents(items, {settle: true})).map((r) => r && r.ok), (await agents(items.slice(0, 2))).map((r) => r.ok)]",
    );
    assert_eq!(
        sandbox.run(&[]).exits(3).json()["output"],
        json!([[true, null, null], [true, false]])
    );
}

#[test]
fn without_settle_the_first_throw_stops_the_batch() {
    let sandbox = project(
        "return agents(['[[touch up]] [[hang]]', {prompt: '[[wait up]] [[reply no]]', schema: {type: 'object'}, schemaRetries: 0}, 'never'], {concurrency: 2})",
    );
    sandbox.run(&[]).exits(1);
    assert_eq!(sandbox.launches().len(), 2);
    assert!(!sandbox.launches().iter().any(|launch| is_running(launch.pid)));
}

#[test]
fn a_race_cancels_all_that_its_losers_started() {
    let sandbox = project(
        "const won = await race([
             async () => { for (;;) await agent('[[touch a]] [[hang]]').catch(() => {}) },
             () => parallel([() => bash('echo $$ > b; sleep 600').then(() => writeFile('late', ''))]),
             () => { sleep(600000).then(() => 1); return sleep(600000) },
             () => agent('[[wait a]] [[wait b]] [[reply first]]'),
         ])
         await bash('while kill -0 $(cat b) 2>/dev/null; do sleep 0.02; done')
         return won",
    );
    let run = sandbox.run(&[]).exits(0).json();
    assert_eq!(run["output"], json!({"winner": "first", "index": 3, "status": "won"}));
    assert_eq!(sandbox.launches().len(), 2);
    assert!(!sandbox.path("late").exists());
}

#[test]
fn a_failed_loser_is_no_failure_but_a_race_without_a_winner_is() {
    let source = "let go; const failed = new Promise((done) => go = done)
        return race([() => agent('[[fail]]').finally(go), () => { throw new Error('no') }, () => failed.then(() => 7)], {accept: (v) => v === args.n})";
    let errors = json!([{"index": 1, "error": "no"}]);
    let won = project(source).run(&[r#"{"n": 7}"#]).exits(0).json();
    assert_eq!(won["output"], json!({"winner": 7, "index": 2, "status": "won", "errors": errors}));
    let empty = project(source).run(&[r#"{"n": 8}"#]).exits(3).json();
    assert_eq!(
        empty["output"],
        json!({"winner": null, "index": -1, "status": "empty", "errors": errors})
    );
}

#[test]
fn a_signal_cancels_a_call_and_a_batch() {
    let sandbox = project(
        "const stop = new AbortController(), { signal } = stop, name = (error) => error.name
         const calls = [agent('[[hang]]', {signal}).catch(name), agents(['[[hang]]'], {signal, settle: true}).catch(name)]
         await sleep(1); stop.abort()
         return Promise.all([...calls, agent('never', {signal}).catch(name)])",
    );
    assert_eq!(sandbox.run(&[]).exits(0).json()["output"], json!(vec!["AbortError"; 3]));
    assert!(!sandbox.prompts().contains(&"never".into()));
}

#[test]
fn a_failure_that_the_script_retried_with_success_is_no_failure() {
    let retried =
        project("for (;;) { const r = await agent('[[error-times 2 400 no]]'); if (r) return 1 }");
    assert_eq!(retried.run(&[]).exits(0).json()["integrity"]["failedAgents"], 0);
    let jury =
        project("return parallel([1, 2, 3].map(() => () => agent('[[error-times 1 400 no]]')))");
    assert_eq!(jury.run(&["--concurrency", "1"]).exits(3).json()["integrity"]["failedAgents"], 1);
}

#[test]
fn each_failure_is_listed_once_and_a_losers_not_at_all() {
    let sandbox = project(
        "const broken = (why) => () => { throw new Error(why) }
         await race([() => parallel([broken('lost')]).then(() => null), () => parallel([broken('in the winner'), () => sleep(1)])])
         return parallel([() => agent('[[fail]]', {label: 'typed', schema: {}}), broken('own')])",
    );
    let failures = sandbox.run(&[]).exits(3).json()["failures"].take();
    let errors = failures.as_array().unwrap().iter().map(|it| it["error"].as_str().unwrap());
    let causes: Vec<_> = errors.map(|error| error.rsplit(": ").next().unwrap()).collect();
    assert_eq!(causes, ["the stand-in was told to fail", "in the winner", "own"]);
}

#[test]
fn what_handles_a_stopped_batch_starts_after_its_agents_have_ended() {
    let found = project(
        "const items = ['[[ignore-term]] [[bash echo $PPID > pid]] [[touch up]] [[hang]]', {prompt: '[[wait up]] [[fail]]', schema: {}}]
         return agents(items).catch(() => bash('test -s pid && ! kill -0 $(cat pid)')).then((gone) => gone.ok)",
    );
    assert_eq!(found.run(&[]).exits(3).json()["output"], true);
}
