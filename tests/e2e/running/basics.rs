use serde_json::json;

use super::{output, project, run_dir};
use crate::support::Sandbox;

#[test]
fn hello_feeds_one_answer_into_the_next_prompt() {
    let sandbox = Sandbox::new();
    let run = sandbox.moonflow(&["run", "hello", r#"{"topic": "circuit breakers"}"#]).exits(0);
    let second =
        "Turn these notes into one tight paragraph:\necho: List 3 facts about circuit breakers.";
    assert_eq!(sandbox.prompts(), ["List 3 facts about circuit breakers.", second]);
    assert_eq!(run.stdout, format!("echo: {second}\n"));
}

#[test]
fn with_no_back_end_a_run_says_what_to_install_and_leaves_nothing() {
    let sandbox = Sandbox::bare();
    sandbox.moonflow(&["run", "hello"]).exits(2).says("OPENAI_API_KEY");
    assert!(!sandbox.path(".pi").exists());
}

#[test]
fn a_missing_agent_program_is_one_error_before_anything_runs() {
    let sandbox = Sandbox::bare().with("PI_DYNAMIC_WORKFLOWS_PI_COMMAND", "no-such-agent");
    sandbox.workflow("w", "await writeFile('touched', ''); return agent('a')");
    sandbox.run(&[]).exits(2).says("no-such-agent");
    assert!(!sandbox.path("touched").exists());
}

#[test]
fn each_source_form_gets_its_input() {
    for source in [
        "export const meta = {name: 'w'}\nreturn args.n + 1",
        "export default async function (ctx, input) { return ctx.input.n + input.n / 2 }",
        "export default (ctx, { n }) => n + 1",
        "module.exports = async (ctx, input) => input.n + 1",
        "module.exports = { default: (ctx, input) => input.n + 1 }",
        "function main(ctx, input) { return input.n + 1 }\nmodule.exports = {}",
    ] {
        assert_eq!(project(source).run(&[r#"{"n": 2}"#]).exits(0).json()["output"], 3, "{source}");
    }
}

#[test]
fn input_is_json_or_text_and_broken_json_is_refused() {
    let sandbox = project("return args");
    assert_eq!(sandbox.run(&[]).json()["output"], json!({}));
    assert_eq!(sandbox.run(&["two words"]).json()["output"], json!({"text": "two words"}));
    sandbox.run(&["{\"a\": "]).exits(2);
    for input in [json!(null), json!(0.30000000000000004), json!(true), json!("7")] {
        assert_eq!(sandbox.run(&[&input.to_string()]).exits(0).json()["output"], input);
        assert_eq!(sandbox.resume(&["--force"]).exits(0).json()["output"], input);
    }
}

#[test]
fn ctx_agent_gives_the_whole_result_with_its_streams_hidden() {
    let found = output(
        "export default async (ctx) => {
            const r = await ctx.agent('a [[stderr noise]]', {label: 'one'})
            return [r.id, r.name, r.ok, r.output, r.stderr.trim(), r.prompt, Object.keys(r).includes('stdout'), 'phase' in ctx]
        }",
    );
    assert_eq!(
        found,
        json!([1, "one", true, "echo: a", "noise", "a [[stderr noise]]", false, false])
    );
}

#[test]
fn the_record_and_the_run_directory_tell_what_happened() {
    let source = "phase('One'); await agent('a'); await writeArtifact('out/x.json', {a: 1}); return {runId, runDir}";
    let record = project(source);
    let run = record.run(&[]).exits(0).says("One").json();
    assert_eq!(run["output"], json!({"runId": run["runId"], "runDir": run["runDir"]}));
    assert_eq!((&run["state"], &run["agentCount"]), (&json!("completed"), &json!(1)));
    let read = |name: &str| std::fs::read_to_string(run_dir(&run).join(name)).unwrap();
    assert_eq!(read("workflow-source.js"), source);
    assert_eq!(read("out/x.json"), "{\n  \"a\": 1\n}\n");
    assert_eq!(read("input.json").trim(), "{}");
    for name in ["result.json", "summary.md"] {
        assert!(read(name).contains("completed"), "{name}");
    }
    assert!(read("metrics.json").contains("costTotal"));
}

#[test]
fn an_undefined_result_is_left_out() {
    assert_eq!(project("return").run(&[]).exits(0).json().get("output"), None);
}

#[test]
fn run_checks_first_unless_told_not_to() {
    let sandbox = project("await agent('a')\nreturn agnet('b')");
    sandbox.run(&[]).exits(2).says("agnet");
    assert_eq!(sandbox.launches().len(), 0);
    sandbox.run(&["--no-check"]).exits(1).says("agnet is not defined");
}

#[test]
fn reading_a_failed_agents_answer_names_the_agent_and_the_line() {
    let sandbox = project(
        "const r = await agent('[[error 400 bad model]]', {label: 'scout'})\nreturn r.files",
    );
    let error = sandbox.run(&[]).exits(1).json()["error"].to_string();
    for part in ["Cannot read properties of null", "scout", "bad model", "w.js:2", "return r.files"]
    {
        assert!(error.contains(part), "{part} in {error}");
    }
}

#[test]
fn a_rejected_primitive_names_the_line_that_called_it() {
    project("\n\nreturn await readFile('absent')").run(&[]).exits(1).says("absent").says("w.js:3");
}

#[test]
fn a_prompt_that_is_no_string_is_not_paid_for() {
    let sandbox = project("return agent(args.missing)");
    sandbox.run(&[]).exits(1).says("must be a string");
    assert_eq!(sandbox.launches().len(), 0);
}

#[test]
fn writes_that_were_not_awaited_still_happen_and_agents_are_told_of() {
    let sandbox = project(
        "agent('[[hang]]', {label: 'forgotten'}); writeFile('a', '1'); appendFile('a', '2'); return 1",
    );
    sandbox.run(&[]).exits(0).says("forgotten");
    assert_eq!(sandbox.read("a"), "12");
}

#[test]
fn compact_cuts_only_cycles_and_counts_exactly() {
    let found = output(
        "const shared = {a: 1}, loop = {shared, again: shared}; loop.self = loop
         return [JSON.parse(compact(loop)), compact(undefined), json('x'.repeat(1000), 125), json === compact]",
    );
    let cut = json!({"shared": {"a": 1}, "again": {"a": 1}, "self": "[Circular]"});
    assert_eq!(found, json!([cut, "undefined", "xxxxx\n\n...[truncated 995 chars]", true]));
}

#[test]
fn the_console_fills_in_formats_and_has_its_other_methods() {
    let script = "console.log('%s has %d%% %j', 'é', '5', {a: 1}, 'more', '%s'); console.log('5%d')
        console.time('t'); console.group('group'); console.table([{cell: 1}]); console.groupEnd()
        console.assert(false, 'no %i', 2.5); console.count(); console.count(); console.timeEnd('t')
        return 1";
    let mut run = project(script).run(&[]).exits(0);
    for line in
        [r#"é has 5% {"a":1} more %s"#, "5%d", "cell", "failed: no 2", "default: 2", "t: 0ms"]
    {
        run = run.says(line);
    }
}

#[test]
fn logs_reach_stderr_without_their_escape_sequences() {
    let run = project("log('one', {n: 1}); console.warn('two', 2, new Error('bad')); log('\\x1b[2Jthree'); return 1").run(&[]);
    assert!(
        !run.exits(0).says("one").says("two 2 Error: bad").says("three").stderr.contains('\x1b')
    );
}

#[test]
fn timers_fire_in_order_and_move_the_clock() {
    let found = output(
        "const seen = [], start = Date.now()
         setTimeout(() => seen.push('late'), 30); setTimeout((x) => seen.push(x), 0, 'soon')
         clearTimeout(setTimeout(() => seen.push('never'), 1))
         await new Promise((done) => { let n = 0; const id = setInterval(() => { if (++n === 3) { clearInterval(id); done() } }, 1) })
         await sleep(40)
         return [seen, Date.now() - start >= 40]",
    );
    assert_eq!(found, json!([["soon", "late"], true]));
}

#[test]
fn limits_are_frozen() {
    project("limits.concurrency = 9; return 1").run(&[]).exits(1).says("TypeError");
}

#[test]
fn files_as_people_save_them_run_alike() {
    let sandbox = Sandbox::new();
    sandbox
        .write("mes flux/é.js", "\u{feff}#!/usr/bin/env moonflow\r\nreturn `a\r\nb` + args.n\r\n");
    sandbox.write("in put.json", "\u{feff}{\r\n\"n\": 1}\r\n");
    let run = sandbox.moonflow(&["run", "mes flux/é.js", "--input-file", "in put.json", "--json"]);
    assert_eq!(run.exits(0).json()["output"], "a\nb1");
    assert_eq!(sandbox.resume(&["--force"]).exits(0).json()["output"], "a\nb1");
}

#[test]
fn a_write_that_was_not_awaited_cannot_fail_unseen() {
    for (path, cause) in [(".pi", "directory"), ("../out", "escapes")] {
        project(&format!("writeFile('{path}', 'x'); return 1")).run(&[]).exits(1).says(cause);
    }
}

#[test]
fn a_pipe_or_a_huge_file_is_refused_and_not_waited_for() {
    let sandbox = project(
        "return Promise.all([readFile('pipe'), writeFile('pipe', 'x'), appendFile('pipe', 'x'), readFile('huge')]
             .map((call) => call.catch((error) => error.message.split(': ').pop())))",
    );
    nix::unistd::mkfifo(&sandbox.path("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    std::fs::File::create(sandbox.path("huge")).unwrap().set_len(257 << 20).unwrap();
    let special = "it is not a regular file";
    let expected = json!([special, special, special, "it is over 256 MiB"]);
    assert_eq!(sandbox.run(&[]).exits(0).json()["output"], expected);
}

#[test]
fn a_json_file_is_never_taken_for_text() {
    let sandbox = project("return args");
    for content in ["// exported\n{}", "```json\n{}\n```", ""] {
        sandbox.write("in.json", content);
        sandbox.run(&["--input-file", "in.json"]).exits(2).says("in.json:1");
    }
}

#[test]
fn a_rejection_that_nothing_handles_fails_the_run() {
    project("readFile('absent'); await sleep(600000); return 1").run(&[]).exits(1).says("absent");
}

#[test]
fn spend_is_grouped_by_the_phase_option_or_the_latest_phase_that_is_not_blank() {
    let sandbox = project(
        "phase(' One '); phase(null); phase(' '); await agent('a'); await agent('b', {phase: 'Two'}); return agent('c [[usage 1 1]]')",
    );
    let expected = json!([
        {"phase": "One", "agents": 2, "tokens": 17, "cost": null, "knownCost": 0.001},
        {"phase": "Two", "agents": 1, "tokens": 15, "cost": 0.001, "knownCost": 0.001},
    ]);
    assert_eq!(sandbox.run(&[]).exits(0).json()["phases"], expected);
}
