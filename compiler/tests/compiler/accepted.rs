//! What real scripts do, and the check must not object to.

use crate::{check, rendered};

#[rustfmt::skip]
pub const SOURCES: &[&str] = &[
    // Shadowed globals.
    "const sleep = ms => ms, compact = String;\nfunction workflow(a) { return a; }\nreturn workflow('nowhere').length;",
    "const agent = (a, b) => ({});\nreturn agent('a', { tool: 1, effort: 'x' }).field;",
    "const require = String, process = {}, module = {};\nmodule.exports = require('a');\nreturn process.env;",
    "export const meta = { name: 'a' };\nconst meta = 1;\nreturn meta;",
    // Guarded names.
    "const input = typeof args === 'string' ? JSON.parse(args) : (args ?? {});\nreturn input;",
    "const has = typeof process !== 'undefined';\nreturn has ? process.env.A : typeof tool;",
    "if (typeof require === 'function') require('a');\nreturn 'human' in globalThis && human();",
    "globalThis.shared = 1;\nreturn shared;",
    "return typeof Intl.Segmenter === 'function' ? new Intl.Segmenter() : log instanceof Function;",
    // Promises.
    "const pending = agent('a').then(text => text.trim()).catch(() => null);\npending.label = 'a';\nreturn [await pending, pending.label];",
    "const jobs = args.map(file => agent(file));\nlog(jobs.length);\nreturn (await Promise.all(jobs)).map(text => text.length);",
    "let answer = agent('a');\nanswer = await answer;\nreturn answer.length;",
    "const job = file => () => agent(file);\nreturn await parallel([job('a'), ...args.map(job), async () => 1]);",
    "async function* lines() {}\nreturn lines().next();",
    // Text that looks like code.
    "return await agent(`Fix this:\nimport fs from 'fs';\nexport default require('a');\nworkflow('gone') \\`a\\``);",
    "return String.raw`\\u` + /[`'\"]/.source;",
    // Ways to end.
    "return helper();\nfunction helper() { return 1; }",
    "if (args.a) return 1; else if (args.b) throw new Error('b'); else { return 2; }",
    "try { return 1; } catch { return 2; } finally { log('a'); }",
    "while (true) { for (const a of args) break; if (args.a) return 1; }",
    "for (;;) { switch (args.a) { case 1: break; default: return 1; } }",
    "switch (args.a) { case 1: case 2: return 1; default: throw new Error('a'); }",
    "do { return 1; } while (args.a);",
    "const fail = why => { throw new Error(why); };\nif (args.a) return 1;\nfail('a');",
    "export default async function (ctx, input) { await ctx.log(input); }",
    "export default { answer: 1 };",
    "async function main({ agent }) { return (await agent('a')).output; }\nmodule.exports = { main };",
    // Options and schemas.
    "return await agent('a', { agentType: 'Explore', tools: ['read', args.tool], effort: args.effort ?? 'low', schema: null });",
    "return await agents(['a', { prompt: 'b', agentType: 'auditor' }], { settle: true, ...args });",
    "return await agent('a', { tools: ['my_tool'], extensions: ['./mine.ts'] });",
    "return await pipeline(args, a => a, { inFlight: 2 });",
    "const schema = { type: 'later' };\nschema.type = 'string';\nreturn await agent('a', { schema });",
    "return await agent('a', { schema: { type: 'later', ...JSON.parse(args.rounds) } });",
    "return await agent('a', { schema: { $ref: '#/$defs/a', $defs: args.definitions } });",
    "return await agent('a', { schema: { type: ['string', 'null'], nullable: true, pattern: '^(?!a)\\\\d+$' } });",
    "const open = { type: 'object', properties: { a: {} } };\nreturn (await agent('a', { schema: open })).b;",
    "const schema = { additionalProperties: false, properties: { a: { type: 'array' } } };\nconst one = await agent('a', { schema });\n[one].forEach(it => { it.b = 1; });\nreturn [one.a.length, one.b];",
    "const all = await agents(['a']);\nreturn await agent(`${all.length} ${all[0].output} ${all.map(it => it.output).join()} ${compact(all)}`);",
    "const one = await agent('a', { schema: { additionalProperties: false, properties: {} } });\n[one].forEach(it => Object.assign(it, { b: 1 }));\nreturn one.b;",
    // Sub-workflows and meta.
    "return [await workflow('leaf'), await workflow(args.name), await workflow({ scriptPath: 'lib/leaf.js' })];",
    "export const meta = { description: 'a' + `b`, phases: [{ title: 'A', model: 'opus' }], n: -1 };\nphase('A');\nphase(args.a);\nreturn await agent('a', { model: 'opus' });",
    "const f = () => f(), g = { g: () => g.g() };\nreturn 1;",
];

#[test]
fn real_habits_draw_no_diagnostic() {
    for source in SOURCES {
        assert_eq!(rendered(&check(source)), "", "{source}");
    }
}

#[test]
fn other_runtimes_options_only_warn() {
    let names = "name key thinkingLevel contextMode inheritMainRules worktree adapter";
    for name in names.split(' ') {
        for value in ["'small'", "true", "args.value"] {
            let checked = check(&format!("return await agent('a', {{ {name}: {value} }});"));
            assert!(checked.is_ok(), "{}", rendered(&checked));
        }
    }
}
