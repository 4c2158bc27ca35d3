//! What is sure to fail is an error, and what the script may avoid is not.

use super::{check, rendered};

const TABLE: &str = "const R = [{ n: 1 }, { t: 'auditor', on: true }, { t: 'nope', on: false }];
const ask = (agentType) => agent('b', { agentType });
const have = (await bash('ls')).stdout;";

const SURE: &[&str] = &[
    "await Promise.all(R.map((r) => agent('b', { agentType: r.t })))",
    "await parallel(R.map(({ t }) => () => ask(t)))",
    "await agents(R.map((r) => ({ prompt: 'b', agentType: r.t })))",
    "await pipeline(R, () => agent('b'), (_, r) => ask(r.t))",
    "await pipeline(R.filter((r) => !r.on), (r) => ask(r.t))",
    "await parallel([1, 2].flatMap(() => R.map((r) => () => ask(r.t))))",
    "for (const t of ['plan', 'nope']) await ask(t)",
    "for (const [, t] of Object.entries({ a: 'plan', b: 'nope' })) await ask(t)",
    "const T = { a: 'plan', b: 'nope' }; for (const key in T) await ask(T[key])",
    "await pipeline([1, 2, 3], (_, __, i) => ask(R[i].t))",
    "for (const [, r] of R.entries()) await agent('b', { subagent_type: r.t })",
    "await R.toReversed().slice(0, 5).reduce((before, r) => before.then(() => ask(r.t)), sleep(1))",
    "for (const it of JSON.parse('[]')) it[it.key] = 1; for (const r of R) await ask(r.t)",
    "for (let i = 0; i < R.length; i++) await ask(R[i].t)",
    "for (let i = 0; i < 3; i++) try { return await ask('nope') } catch {} throw 1",
    "for (const r of R) if (!r.on) await ask(r.t)",
    "for (const r of R) { if (r.on) continue; await ask(r.t) }",
    "for (const r of R) { if (!have) throw 1; await ask(r.t) }",
    "if (args.rounds) await ask('nope')",
    "await pipeline(have.split(' '), () => ask('nope'))",
    "if (have) await agent('b', { agentType: 'nope' })",
    "await workflow('guarded')",
];

const AVOIDABLE: &[&str] = &[
    "if (have) await ask('nope')",
    "for (const r of R) if (have.includes(r.t)) await ask(r.t)",
    "for (const r of R) have.includes(r.t) && await ask(r.t)",
    "for (const r of R) { if (!have.includes(r.t)) continue; await ask(r.t) }",
    "for (const r of R.filter((r) => ['auditor'].includes(r.t))) await ask(r.t)",
    "await parallel(have.split(' ').flatMap((it) => R.filter((r) => r.t === it).map((r) => () => ask(r.t))))",
    "const S = new Set(['auditor']); for (const r of R) if (S.has(r.t)) await ask(r.t)",
    "for (const r of R) switch (r.t) { case 'auditor': await ask(r.t) }",
    "for (const r of R) switch (r.t) { case 'nope': break; default: await ask(r.t) }",
    "for (const r of R) if (await ask(r.t)) break",
    "for (const r of R) { await ask(r.t); break }",
    "for (const r of R) { await ask(r.t); if (r.on) break }",
    "for (const r of R) { await ask(r.t); if (r.on) return 1 }",
    "let done; for (let i = 0; i < R.length && !done; i++) done = await ask(R[i].t)",
    "await parallel(R.map((r) => async () => { if (!have.includes(r.t)) throw 1; await ask(r.t) }))",
    "for (const r of R) try { await agent('a') } catch { await ask(r.t) }",
    "const all = []; for (const r of R) if (have.includes(r.t)) all.push(() => ask(r.t)); await parallel(all)",
    "await ask([{ t: 'nope' }, { t: 'plan' }].toReversed()[0].t)",
    "for (const path of ['a', '/b']) if (have.includes(path)) await readFile(path)",
    "for (const name of ['leaf', 'gone']) if (have.includes(name)) await workflow(name)",
];

/// Those of the scripts that the check lets run, or else those that it stops.
fn judged(scripts: &[&str], is_ok: bool) -> String {
    let each = scripts.iter().map(|it| (it, check(&format!("{TABLE}\n{it};\nreturn 1;"))));
    let found = each.filter(|(_, checked)| checked.is_ok() == is_ok);
    found.map(|(script, checked)| format!("{script}\n{}", rendered(&checked))).collect()
}

#[test]
fn a_call_that_is_sure_to_fail_is_an_error() {
    assert_eq!(judged(SURE, true), "");
}

#[test]
fn a_call_that_the_script_may_avoid_is_no_error() {
    assert_eq!(judged(AVOIDABLE, false), "");
}

#[test]
fn a_literal_mistake_is_found_before_the_run() {
    for (script, cause) in [
        ("Math.flor(1) + Math.flor(2)", "did you mean `floor`?"),
        ("JSON.load('1')", "`JSON` has no function `load`"),
        ("new RegExp('(')", "invalid regular expression"),
        ("RegExp('\\\\-', 'u')", "invalid regular expression"),
        ("await agent(' ')", "empty prompt"),
        ("await agent('a', { env: { 'A-B': 'c' } })", "`A-B` cannot name"),
    ] {
        assert!(judged(&[script], false).contains(cause), "{script}");
    }
}

#[test]
fn what_only_looks_like_a_literal_mistake_is_no_error() {
    let scripts = [
        "Math.clamp = (it) => it; Math.clamp(1)",
        "Object.assign(Math, { clamp: (it) => it }); Math.clamp(1)",
        "if (Math.sumPrecise) Math.sumPrecise([1])",
        "Math.sumPrecise?.([1])",
        "try { Math.sumPrecise([1]); new RegExp('(') } catch {}",
        "const Math = JSON.parse(have); Math.flor(1)",
        "Object.hasOwnProperty('a'); String.call(null, 1)",
        "new RegExp('(' + have + ')'); new RegExp('\\\\-', have)",
        "const EXTRA = ''; if (EXTRA) await agent(EXTRA)",
        "await agent('').catch(() => null)",
        "await bash('a', { env: { 'A-B': 'c' } }); await agent('a', { env: { _a1: 'c' } })",
    ];
    assert_eq!(judged(&scripts, false), "");
}
