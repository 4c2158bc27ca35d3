//! The least and most agents.

use serde_json::json;

use crate::{outline, outline_with};

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let found = cases
        .iter()
        .map(|(source, expected)| (source, expected, outline(source).summary.agents.to_string()));
    let wrong: Vec<_> = found.filter(|(_, expected, found)| found != *expected).collect();
    assert!(wrong.is_empty(), "(source, expected, found): {wrong:#?}");
}

#[test]
#[rustfmt::skip]
fn fan_outs_count_their_width() {
    check(&[
        ("await agent('a'); return agent('b')", "2"),
        ("const { files } = args; await agent('a'); await parallel(files.map(f => () => agent(f))); await agent('b')", "2 + files.length"),
        ("await pipeline(args.files, f => agent(f), r => agent(r), { inFlight: 2 })", "2 × args.files.length"),
        ("await agents(['a', { prompt: 'b' }, ...args.more])", "2 + args.more.length"),
        ("await agents(args.xs); await agents(args.xs ?? [])", "2 × args.xs.length"),
        ("await Promise.all([agent('a'), agent('b')])", "2"),
        ("const jobs = args.xs.map(async x => agent(x)); await Promise.all(jobs)", "args.xs.length"),
        ("await parallel(Array.from({ length: 5 }, () => () => agent('a')))", "5"),
        ("await parallel(Array(3).fill(0).map(() => () => agent('a')))", "3"),
        ("await parallel(Array.from(Array(2), () => () => agent('a')))", "2"),
        ("await parallel(args.xs.slice(0, 4).map(x => () => agent(x)))", "up to 4"),
        ("const kept = args.xs.filter(Boolean); await agents(kept)", "kept.length"),
        ("await parallel([...Array(3).keys()].map(i => () => agent('a')))", "3"),
        ("await agents([...new Set(['a', 'b', args.c])])", "up to 3"),
        ("await parallel([1, 2].flatMap(a => [1, 2, 3].map(b => () => agent('a'))))", "6"),
        ("await race([() => agent('a'), async () => agent(await agent('b'))])", "1 to 3"),
        ("await workflow('jury', { claims: [1, 2, 3] })", "3"),
        ("await agent('a'); await workflow(args.name)", "at least 1"),
    ]);
}

#[test]
#[rustfmt::skip]
fn loops_count_their_rounds() {
    check(&[
        ("for (let i = 0; i < 3; i++) await agent('a')", "3"),
        ("for (let i = 1; i <= 10; i += 4) await agent('a')", "3"),
        ("for (const x of args.xs) await agent(x)", "args.xs.length"),
        ("for (let i = 0; i < 3; i++) { if (await agent('a')) break; await agent('b') }", "1 to 6"),
        ("let n = 0; while (n < 4 && args.go) { n++; await agent('a') }", "up to 4"),
        ("let n = 0; while (true) { await agent('a'); n++; if (n >= 4) break }", "1 to 5"),
        ("const n = kit.number('rounds', 3, 1, 8); for (let i = 0; i < n; i++) await agent('a')", "rounds"),
        ("for (;;) { await agent('a'); break }", "1"),
        ("let n = 0; while (args.go && n++ < 4) await agent('a')", "up to 4"),
        ("let n = 0; while (n < 4 && !args.seen.has(n)) { n++; await agent('a') }", "up to 4"),
        ("for (let i = 0; i < 9; i += 3) await agents(args.xs.slice(i, i + 3))", "up to 9"),
        ("do await agent('a'); while (args.again)", "at least 1"),
        ("for (let i = 0; i < 3; i++) { if (args.x) i--; await agent('a') }", "at least 1"),
        ("let n = 0; while (n < 4) { await agent('a'); if (args.x) continue; n++ }", "at least 1"),
    ]);
}

#[test]
#[rustfmt::skip]
fn choices_and_exits_widen_the_range() {
    check(&[
        ("if (args.a) { await agent('a'); return 1 } await agent('b'); await agent('c')", "1 to 2"),
        ("await (args.a ? agent('a') : agent('b'))", "1"),
        ("args.a && await agent('a')", "up to 1"),
        ("if (!args.a) throw new Error('usage'); await agent('a')", "1"),
        ("try { JSON.parse(args.a); await agent('a') } catch { await agent('b') }", "1 to 2"),
        ("switch (args.a) { case 1: await agent('a'); case 2: await agent('b'); break; default: await agent('c') }", "up to 2"),
        ("out: { if (args.a) break out; await agent('a') } await agent('b')", "1 to 2"),
        ("await agent('a').then(a => agent(a))", "2"),
        ("const later = async () => { await agent('a'); await agent('b') }; later(); return 1", "up to 2"),
    ]);
}

#[test]
#[rustfmt::skip]
fn helpers_and_aliases_are_followed() {
    check(&[
        ("const twice = async f => { await f(); await f() }; await twice(() => twice(() => agent('a')))", "4"),
        ("const make = n => () => agents(Array(n).fill('a')); const [a, b] = [make(1), make(2)]; await make(3)()", "3"),
        ("const run = agent; await run('a')", "1"),
        ("await Promise.all(['a', 'b'].map(agent))", "2"),
        ("export default async (ctx) => { const go = c => c.agent('a'); await go(ctx) }", "1"),
        ("export default async (ctx) => { await ctx.agent(ctx.compact(args)) }", "1"),
        ("module.exports = async function (ctx, input) { await ctx.agents(input.xs) }", "input.xs.length"),
        ("function unused() { return agent('a') } return 1", "0"),
        ("const size = n => n ? 1 + size(n - 1) : 0; size(3); await agent('a')", "1"),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_cannot_be_followed_has_no_limit() {
    for source in [
        "async function go(n) { await agent('a'); if (n) await go(n - 1) } await go(2)",
        "await Promise.all(Array(2).map(() => agent('a')))",
        "const xs = ['a']; xs.push('b'); await agents(xs)",
        "const xs = ['a']; const grow = list => list.push('b'); grow(xs); await agents(xs)",
        "const o = { n: 1 }; const p = o; p.n = 5; for (let i = 0; i < o.n; i++) await agent('a')",
        "let n = 1; const more = () => { n = 5 }; more(); for (let i = 0; i < n; i++) await agent('a')",
        "let n = 2; for (let i = 0; i < n; i++) if (await agent('a')) n++",
        "const tasks = []; for (const x of [1, 2]) tasks.push(() => agent(x)); await parallel(tasks)",
        "const table = new Map([['a', () => agent('a')]]); await table.get('a')()",
        "class A { go() { return agent('a') } } await new A().go()",
        "const o = { get a() { return agent('a') } }; await o.a",
        "const o = { a() { return this.b() }, b: () => agent('a') }; await o.a()",
        "await globalThis[args.name]('a')",
        "'abc'.replace(/./g, () => later()); const later = () => agent('a')",
    ] {
        assert_eq!(outline(source).summary.agents.most, None, "{source}");
    }
}

#[test]
fn an_input_turns_formulas_into_numbers() {
    let source = "const input = typeof args === 'string' ? JSON.parse(args) : (args ?? {});
        const jurors = Math.min(input.jurors ?? 3, 5);
        for (const file of input.files) await parallel(Array.from({ length: jurors }, () => () => agent(file)));
        if (input.sum) await agent('sum');";
    let count = |input| outline_with(source, Some(&input)).summary.agents.to_string();
    assert_eq!(count(json!({ "files": ["a", "b"] })), "6");
    assert_eq!(count(json!({ "files": ["a", "b"], "jurors": 9, "sum": true })), "11");
    assert_eq!(outline(source).summary.agents.most, None);
}

#[test]
fn lists_of_one_name_share_a_term() {
    let fan_out = "{ const files = await listFiles(); await agents(files) }";
    check(&[(&fan_out.repeat(40), "40 × files.length")]);
}

#[test]
#[rustfmt::skip]
fn the_usual_ways_to_read_an_input_keep_it_known() {
    for reading in [
        "const input = (() => { try { return typeof args === 'string' ? JSON.parse(args) : args || {} } catch { return {} } })()",
        "let input = args; try { if (typeof args === 'string') input = JSON.parse(args) } catch { input = {} }",
        "let input = args; if (typeof input === 'string') { try { input = JSON.parse(input) } catch { input = {} } }",
        "function read(raw) { if (!raw) return {}; if (typeof raw === 'object') return raw; return JSON.parse(raw) } const input = read(args)",
    ] {
        let source = format!("{reading}; await agents(input.files.slice(0, Number(input.most) || parseInt(input.max, 10) || 2))");
        let agents = outline_with(&source, Some(&json!({ "files": [1, 2, 3] }))).summary.agents;
        assert_eq!(agents.to_string(), "2", "{reading}");
    }
}
