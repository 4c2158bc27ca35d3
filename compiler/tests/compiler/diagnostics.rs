//! A snapshot for each diagnostic.

use moonflow_compiler::{Code, MAX_SOURCE_BYTES, unreadable};
use strum::IntoEnumIterator;

use crate::{check, rendered};

/// Sources that each draw this diagnostic, and no other.
#[rustfmt::skip]
fn examples(code: Code) -> &'static [&'static str] {
    match code {
        Code::Unreadable | Code::TooLarge | Code::TooDeep | Code::UnknownInput | Code::UnreadText | Code::Shadowed => &[],
        Code::Syntax => &[
            "const topic: string = args.topic;\nreturn topic;",
            "function ask(question: string): Promise<string> {}\nreturn 1;",
            "interface Finding { file: string }\nreturn 1;",
            "const files = args.files as string[];\nreturn files;",
            "return await agent(`Run `cargo test` and report`);",
            "return await agent(`Answer in\n```json\n{}\n```\n`);",
            "const prompt = `Use the `--force` flag`;\nreturn prompt;",
            "return `never closed;\n",
            "return 'never closed;\n",
            "if (args.a) {\n  log(1);\n",
            "return await agent(`Review ${args.file}`, { label: 'a' model: 'b' });",
            "return args.files.map(file => await agent(file));",
            "function review(file) { return await agent(file); }\nreturn review;",
            "const a = 1;\nlet a = 2;\nreturn a;",
            "return package.name;",
            "return '\\033[0m';",
            "const package = 1;\nreturn 1;",
            "return /(a/.test('a');",
            "return { label = 'a' };",
            "args.files.forEach(file => { continue; });\nreturn 1;",
        ],
        Code::Unsupported => &[
            "return eval('1');",
            "return new Function('return 1')();",
            "return [new Proxy({}, {}), BigInt(1), 2n, new Uint32Array(1)];",
            "return process.env.HOME;",
            "return new Intl.Segmenter();",
            "return [new Date().toLocaleDateString('sv-SE'), 'a'.localeCompare('b', 'de'), new Intl.NumberFormat(['fr'])];",
            "return /(a)/.test(args) && RegExp.$1;",
            "with (args) { log(1); }\nreturn 1;",
            "@logged class A {}\nreturn 1;",
            "using file = args;\nreturn 1;",
        ],
        Code::Import => &[
            "import fs from 'node:fs';\nreturn fs.readFileSync('a');",
            "return [await import('fs'), require('fs'), import.meta.url];",
            "try { return require('fs'); } catch { return null; }",
        ],
        Code::Export => &["export function helper() {}\nreturn helper();", "const a = 1;\nexport { a };\nreturn a;"],
        Code::MetaNotLiteral => &[
            "const name = 'a';\nexport const meta = { name };\nreturn 1;",
            "export const meta = { phases: ['a'].map(String) };\nreturn 1;",
            "export const meta = 'audit';\nreturn 1;",
        ],
        Code::MissingReturn => &[
            "",
            "await agent('a');\nfunction helper() { return 1; }",
            "const answer = await agent('a');",
            "if (args.a) {\n  return 1;\n}",
            "try { return 1; } catch { log('failed'); }",
            "while (true) { if (args.a) break; return 1; }",
            "switch (args.a) { case 1: return 1; }",
            "done: { if (args.a) break done; return 1; }",
        ],
        Code::Undeclared => &[
            "return await agnet('a');",
            "const findings = [];\nreturn finding;",
            "try { return await agnet('a'); } catch { return null; }",
            "total = 1;\nreturn 1;",
            "export const meta = {};\nreturn [input.topic, ctx.cwd, meta.name];",
        ],
        Code::ConstantAssigned => &[
            "const count = 0;\ncount++;\nreturn count;",
            "const a = 0;\n[a] = [1];\nfor (a of []);\nreturn () => a += 1;",
        ],
        Code::StrayBacktick => &["return await agent(`Read `.env` and report`);"],
        Code::MissingWorkflow => &["return await workflow('laef');", "return await workflow({ scriptPath: 'gone.js' });"],
        Code::BrokenWorkflow => &["return await workflow('broken');", "return await workflow('mistaken');"],
        Code::RecursiveWorkflow => &["return await workflow('main');"],
        Code::NestedWorkflow => &["return await workflow('always');", "return await workflow('always-in-helper');"],
        Code::InvalidSchema => &[
            "const VERDICT = { type: 'object', properties: { ok: { type: 'bool' } } };\nreturn await agent('a', { schema: VERDICT });",
            "return await agent('a', { schema: { type: 'objekt', enum: args.kinds } });",
            "return await agent('a', { schema: { properties: { title: 'string' } } });",
            "return await agent('a', { schema: { properties: { a: { required: true } } } });",
            "return await agent('a', { schema: { type: 'string', pattern: '(' } });",
            "export const meta = { input: { minimum: 'one' } };\nreturn 1;",
        ],
        Code::InvalidEffort => &[
            "return await agent('a', { effort: 'extreme' });",
            "const deep = { thinking: args.hard ? 'hihg' : 'low' };\nreturn await agents(['a'], { ...deep });",
        ],
        Code::MisspeltRestriction => &[
            "return await agent('a', { tool: ['read'] });",
            "return await agent('a', { exclude_tools: ['bash'], key: ['TOKEN'] });",
            "return await agents(args.files.map(file => ({ prompt: file, tool: 'read' })));",
            "export default ctx => ctx.agent('a', { agentTpye: 'explore' });",
            "return await agent('a', role('judge', { Tools: [] }));",
            "return await agent('a', { disalowedTools: ['Bash'], sandbox: 'readnly', permissions: {} });",
            "return await agent('a', { excludeTools: ['bsh'] });",
            "return await bash('make', { netwrok: false });",
            "export const meta = { defaultSandbox: 'read-only' };\nreturn 1;",
        ],
        Code::InvalidInput => &[
            "export const meta = { input: { anyOf: [{ required: ['question'] }, { required: ['q'] }] } };\nreturn 1;",
            "export const meta = { input: {\n  required: ['topic'],\n  properties: { topic: {}, rounds: { type: 'integer' } },\n} };\nreturn 1;",
        ],
        Code::MaybeUndeclared => &[
            "try { return hostSettings.model; } catch { return null; }",
            "return typeof context === 'undefined' ? null : human.ask();",
        ],
        Code::UsedTooEarly => &["const first = typeof args;\nconst args = {};\nreturn first;"],
        Code::UnknownOption => &[
            "return await agent('a', { modle: 'haiku' });",
            "return await agent('a', { key: 'review-1', contextMode: 'fresh' });",
            "return await bash('ls', { timeout: 5 });",
        ],
        Code::UnknownValue => &["return await agent('a', { tier: 'chep' });"],
        Code::InvalidOption => &[
            "return await agent('a', { isolation: 'worktre', backend: 'clade' });",
            "return await agent('a', { tools: 'read, grep', timeoutMs: '5m' });",
        ],
        Code::RefusedCall => &[
            "return await agent('a', { agentType: 'auditer' });",
            "const ask = (type) => agent('a', { agentType: `kit:${type}` });\ntry { return await ask('analyst'); } catch { return null; }",
            "const ask = (options) => agent('a', options);\nreturn await ask({ tool: ['read'] });",
        ],
        Code::MaybeRefused => &[
            "for (const agentType of ['plan', 'auditer']) if (await agent('a', { agentType })) break;\nreturn 1;",
        ],
        Code::UnknownTool => &["return await agent('a', { tools: ['raed', 'browser'] });"],
        Code::UnknownPersona => &[
            "try { return await agent('a', { agentType: 'auditer' }); } catch { return await agent('a'); }",
            "return await agent('a', { agentType: 'auditer' }).catch(() => agent('a'));",
        ],
        Code::NotAwaited => &[
            "const result = bash('ls');\nreturn result.stdout;",
            "return await agent('a').trim();",
            "const { stdout } = bash('ls');\nreturn stdout;",
            "async function plan() { return 1; }\nreturn await agent(`Follow ${plan()}`);",
        ],
        Code::PromiseForFunction => &[
            "return await parallel([() => agent('a'), agent('b')]);",
            "return await race(args.files.map(file => agent(file).then(String)));",
            "const tasks = args.files.map(async file => 1);\nreturn await parallel(tasks);",
        ],
        Code::UnknownField => &[
            "const schema = { type: 'object', additionalProperties: false, properties: { verdict: {} } };\nconst answer = await agent('a', { schema });\nreturn [answer.verdict, answer?.verdcit];",
            "const bug = { additionalProperties: false, properties: { file: {} } };\nconst schema = { properties: { bugs: { items: bug } } };\nconst all = await parallel(args.map(a => () => agent(a, { schema })));\nfor (const one of all.filter(Boolean)) log(one.bugs.map(it => it.line));\nreturn 1;",
        ],
        Code::InvalidArgument => &[
            "return await agent({ prompt: 'a', label: 'b' });",
            "const lines = ['a', 'b'];\nreturn await agent(lines);",
            "return await parallel(() => agent('a'), () => agent('b'));",
            "return await pipeline(args.files, [file => agent(file)]);",
            "await writeArtifact('../notes.md', 'a');\nawait writeFile('/tmp/notes.json', {});\nreturn 1;",
        ],
        Code::ResultAsText => &[
            "const all = await agents(['a']);\nreturn await agent(`Merge ${all[0]} and ${all.join()}`);",
            "const all = await agents(['a']);\nreturn all.map(one => agent('Check ' + one));",
            "export default async ctx => ctx.agent(await ctx.agent('a'));",
        ],
        Code::UnlistedPhase => &[
            "export const meta = { phases: [{ title: 'Review' }, 'Merge'] };\nphase('Merge');\nphase('Reveiw');\nreturn await agent('a', { phase: 'Verify' });",
        ],
        Code::PhaseModel => &["export const meta = { phases: [{ title: 'Scan', model: 'haiku' }] };\nreturn await agent('a');"],
        Code::UnwrittenWorkflow => &["await writeFile('new.js', 'return 1');\nreturn await workflow({ scriptPath: 'new.js' });"],
        Code::TooManyAgents => &["for (let i = 0; i < 100; i++) await agent(`try ${i}`);\nreturn 1;"],
        Code::MayNestWorkflow => &["return await workflow('sometimes');", "return await workflow('catching');"],
    }
}

#[test]
fn each_mistake_draws_its_diagnostic() {
    for code in Code::iter().filter(|&code| !examples(code).is_empty()) {
        let shown = examples(code).iter().map(|source| {
            let checked = check(source);
            let codes: Vec<_> = checked.diagnostics.iter().map(|found| found.code).collect();
            let text = format!("{source}\n\n{}", rendered(&checked));
            assert!(!codes.is_empty() && codes.iter().all(|&it| it == code), "{code:?}:\n{text}");
            text
        });
        let shown = shown.collect::<Vec<_>>().join("\n----------\n");
        insta::assert_snapshot!(<&str>::from(code), shown);
    }
}

#[test]
fn a_refused_file_says_why() {
    let large = rendered(&check(&" ".repeat(MAX_SOURCE_BYTES + 1)));
    let deep = rendered(&check(&format!("return {}1;", "!".repeat(3000))));
    let missing = unreadable("gone.js", "there is no file gone.js");
    insta::assert_snapshot!(format!("{large}\n{deep}\n{missing}"));
}

#[test]
fn one_pass_finds_everything() {
    let source =
        "import a from 'a';\nlet b, b;\nagnet(1n);\nagent('a', { modle: 1, effort: 'x' });";
    let codes: Vec<_> = check(source).diagnostics.iter().map(|it| <&str>::from(it.code)).collect();
    let expected =
        "import syntax undeclared unsupported missing-return unknown-option invalid-effort";
    assert_eq!(codes.join(" "), expected);
}

#[test]
fn long_lines_are_cut_and_text_cannot_steer_the_terminal() {
    let padding = "日本\u{1b}[2J\u{202e}".repeat(500);
    let checked = check(&format!("return ['{padding}',\tagnet, '{padding}'];"));
    assert_eq!(checked.diagnostics[0].column, 3513);
    let steering = rendered(&check("return agent('a', { '\\x1b[2J\\n': 1 });"));
    insta::assert_snapshot!(rendered(&checked) + &steering);
}

#[test]
fn the_manual_lists_every_code_with_its_severity() {
    let manual = include_str!("../../../docs/diagnostics.md");
    for code in Code::iter() {
        let (before, _) = manual.split_once(&format!("| `{}` |", <&str>::from(code))).unwrap();
        let heading = before.rsplit("\n## ").next().unwrap();
        assert!(heading.starts_with(&format!("{:?}", code.severity())), "{code:?}");
    }
}
