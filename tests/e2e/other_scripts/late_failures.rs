//! A run does not pay for agents and then fail on something that can be read off its source.

use crate::support::Sandbox;

const TABLE: &str = "const R = [{ n: 1 }, { t: 'reviewer', on: true }, { t: 'nope', on: false }];
const ask = (agentType) => agent('b', { agentType });";

/// Each of these fails when it is run without the check, for the cause beside it.
#[rustfmt::skip]
const FAILING: &[(&str, &str)] = &[
    ("await writeArtifact('../a.md', 'a')", "cannot leave the run's folder"),
    ("await ((name) => writeArtifact(`../${name}`, 'a'))('a.md')", "cannot leave the run's folder"),
    ("await writeFile('/elsewhere/a.md', 'a')", "cannot leave the project"),
    ("for (const dir of ['.', '/elsewhere']) await listFiles(dir)", "cannot leave the project"),
    ("await agent('b', { tools: 'read' })", r#"write `["read"]`"#),
    ("await ((tools) => agent('b', { tools }))('read')", r#"write `["read"]`"#),
    ("await agent('b', { backend: 'gemini' })", "`api`, `acp:<name>`"),
    ("await pipeline(['pi', 'gemini'], (backend) => agent('b', { backend }))", "`acp:<name>`"),
    ("await agent('b', { backend: 'codex' })", "codex is not on PATH"),
    ("await pipeline(['pi', 'acp:mine'], (backend) => agent('b', { backend }))", "no back end \"acp:mine\""),
    ("await ((schema) => agent('b', { schema }))({ items: { type: 'strng' } })", "did you mean `string`?"),
    ("await ask('reviwer')", "did you mean `reviewer`?"),
    ("await Promise.all(R.map((r) => agent('b', { agentType: r.t })))", "no persona `nope`"),
    ("await parallel(R.map(({ t }) => () => ask(t)))", "no persona `nope`"),
    ("await agents(R.map((r) => ({ prompt: 'b', agentType: r.t })))", "no persona `nope`"),
    ("await pipeline(R, () => agent('b'), (_, r) => ask(r.t))", "no persona `nope`"),
    ("await pipeline(R.filter((r) => !r.on), (r) => ask(r.t))", "no persona `nope`"),
    ("await parallel([1, 2].flatMap(() => R.map((r) => () => ask(r.t))))", "no persona `nope`"),
    ("for (const t of ['plan', 'nope']) await ask(t)", "no persona `nope`"),
    ("for (const t of ['a']) await ask(`gone:${t}`)", "install the plugin `gone`"),
    ("for (const [, t] of Object.entries({ a: 'plan', b: 'nope' })) await ask(t)", "no persona `nope`"),
    ("const T = { a: 'plan', b: 'nope' }; for (const key in T) await ask(T[key])", "no persona `nope`"),
    ("await pipeline([1, 2, 3], (_, __, i) => ask(R[i].t))", "no persona `nope`"),
    ("for (const [, r] of R.entries()) await agent('b', { subagent_type: r.t })", "no persona `nope`"),
    ("await R.toReversed().slice(0, 5).reduce((before, r) => before.then(() => ask(r.t)), sleep(1))", "no persona `nope`"),
    ("for (const it of JSON.parse('[]')) it[it.key] = 1; for (const r of R) await ask(r.t)", "no persona `nope`"),
    ("for (let i = 0; i < R.length; i++) await ask(R[i].t)", "no persona `nope`"),
    ("for (let i = 0; i < 3; i++) try { return await ask('nope') } catch {} throw 1", "no persona `nope`"),
    ("await workflow('child')", "child.js:1: `agnet` is not declared"),
    ("for (const name of ['hello', 'child']) await workflow(name)", "child.js:1: `agnet` is not declared"),
    ("await ((name) => workflow(name))('gone')", "gone"),
    ("new Date().toLocaleString('en-US', { era: 'long' })", "`era` is not supported"),
    ("Intl.DateTimeFormat().resolvedOptions()", "`resolvedOptions` is not supported"),
    ("await parallel([agent('b')])", "put `() =>` before each call"),
];

/// These never come to the missing thing, or have a remedy.
const WORKING: &[&str] = &[
    "await pipeline(R.filter((r) => r.on), (r) => ask(r.t))",
    "await pipeline(R.slice(0, 2), (r) => ask(r.t))",
    "for (const r of R) if (r.on) await ask(r.t)",
    "for (const r of R) { if (r.t === 'nope') continue; await ask(r.t) }",
    "for (const r of R) r.t = 'plan'; for (const r of R) await ask(r.t)",
    "for (const t of ['none', 'plan']) await ask(t === 'none' ? undefined : t)",
    "for (const t of ['nope', 'plan']) try { return await ask(t) } catch {}",
    "for (const r of R) await ask(r.t).catch(() => ask('plan'))",
    "for (const path of ['/elsewhere/a']) await readFile(path).catch(() => null)",
    "if ((await bash('type codex')).ok) await agent('b', { backend: 'codex' })",
    "for (const backend of ['codex']) { if (!(await bash(`type ${backend}`)).ok) continue; await agent('b', { backend }) }",
    "await agent('b', { backend: 'codex' }).catch(() => null)",
    "for (const name of ['gone']) try { await workflow(name) } catch {}",
    "const schema = { items: { type: 'later' } }; schema.items.type = 'string'; await ((it) => agent('b', it))({ schema })",
];

fn project_with(late: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.workflow("child", "return await agnet('a');");
    sandbox.workflow("w", &format!("{TABLE}\nawait agent('a');\n{late};\nreturn 1;"));
    sandbox
}

#[test]
fn what_is_sure_to_fail_stops_the_run_before_any_agent() {
    for (late, cause) in FAILING {
        let sandbox = project_with(late);
        let refused = sandbox.moonflow(&["run", "w"]);
        assert!(refused.code == 2 && refused.stderr.contains(cause), "{late}\n{refused:?}");
        assert!(sandbox.launches().is_empty(), "{late}");
        assert_ne!(sandbox.moonflow(&["run", "w", "--no-check"]).code, 0, "{late}");
    }
}

#[test]
fn what_works_is_not_refused() {
    for late in WORKING {
        let run = project_with(late).moonflow(&["run", "w", "--json"]);
        assert!(
            run.code != 2 && run.json()["output"] != serde_json::Value::Null,
            "{late}\n{run:?}"
        );
    }
}

#[test]
fn a_persona_that_is_looked_up_at_run_time_draws_a_warning() {
    let sandbox =
        project_with("await agent('b', { agentType: { a: 'plan', b: 'nope' }[await agent('c')] })");
    sandbox.moonflow(&["check", "w"]).exits(0).says("warning[unknown-persona]");
}

#[test]
fn a_missing_locale_is_refused_if_it_can_be_foreseen_and_otherwise_logged() {
    for late in [
        "new Date().toLocaleDateString('sv-SE')",
        "((locale) => new Date().toLocaleDateString(locale))('sv-SE')",
        "['en-US', 'sv-SE'].map((it) => new Intl.DateTimeFormat(it))",
        "(1).toLocaleString(`${args.language}-SE`)",
    ] {
        let run = project_with(late).moonflow(&["run", "w", r#"{"language": "sv"}"#]);
        run.exits(2).says("the locale `sv-SE` is not supported");
    }
    let sandbox = project_with("return (1234.5).toLocaleString(await readFile('locale'))");
    sandbox.write("locale", "sv-SE");
    let run = sandbox.moonflow(&["run", "w"]).exits(0).says("using en-US");
    assert_eq!(run.stdout, "1,234.5\n");
}
