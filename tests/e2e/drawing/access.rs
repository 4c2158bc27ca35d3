//! Whatever a generated workflow does lies within what `check` said that it could.

use fastrand::Rng;

use crate::support::Sandbox;
use crate::support::launches::Launch;

/// `coin` is the same in every run, but no analysis can know it.
const PRELUDE: &str = "let state = 7;
const coin = () => (state = (state * 75 + 74) % 65537) % 3 > 0;
const keep = (x) => x;
";

const LIBRARY: &str = "if (args.options) return await agent('p', args.options);
if (args.role) return await agent('p', role('a'));
return { ask: (options) => agent('p', options), shell: bash, save: [() => writeFile('written', '')] };";

// `$O` is options, `$T` a list of tools and `$M` a change to the options in `o`.
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "await agent('p', $O);", "await agent('p', $O);", "await agents(['p'], $O);",
    "await agents([{ prompt: 'p', ...$O }], $O);", "await agents([keep({ prompt: 'p', tools: $T }), 'p'], $O);",
    "const o = $O; $M await agent('p', o);", "const o = $O; $M await agent('p', { ...o });",
    "const o = $O; for (const n of [1, 2]) { await agent('p', o); $M }",
    "const go = (o) => { $M return agent('p', o); }; await go($O);",
    "const o = $O; ((o) => { $M })(o); await agent('p', o);",
    "const all = { o: $O }; const { o } = all; $M await agent('p', all.o);",
    "let o = $O; if (coin()) o = $O; await agent('p', o);",
    "let o = $O; const go = () => agent('p', o); await go(); o = $O; await go();",
    "for (const o of [$O, $O]) await agent('p', o);", "await pipeline([1], () => ($O), (o) => agent('p', o));",
    "async function go(o, n) { await agent('p', o); if (n) await go($O, 0); } await go($O, 1);",
    "const go = (o) => agent('p', o); let f; for (const n of [1, 2]) { await f?.($O); f = go; } await go($O);",
    "const tools = $T; if (coin()) tools.push('bash'); await agent('p', { tools });",
    "await keep(agent)('p', $O);", "await workflow('library', { options: $O });",
    "await workflow('library', { role: true, tools: $T });",
    "await (await workflow('library')).ask($O);", "await (await workflow('library')).shell('touch ran');",
    "await (await workflow('library')).save[0]();", "await ({ bash, writeFile })[coin() ? 'bash' : 'writeFile']('touch ran');",
];

#[rustfmt::skip]
const OPTIONS: &[&str] = &[
    "{ tools: $T }", "{ tools: $T }", "{ agentType: 'reviewer' }", "{ agentType: 'explore' }", "{ agentType: 'quiet' }",
    "role('a')", "role('b', $O)", "role('b', { canEdit: coin() })", "{ ...$O, ...$O }", "{ ...$O, label: 'a' }",
    "{ ...$O, tools: undefined }", "(coin() ? $O : $O)", "keep($O)", "{ allowedTools: $T, ...$O }",
    "{ ...$O, [coin() ? 'tools' : 'skills']: $T }", "{ excludeTools: ['bash', 'edit', 'write'] }",
    "{ disallowedTools: ['bash', 'edit', 'write'].filter(coin) }", "Object.assign($O, $O)",
];

#[rustfmt::skip]
const TOOLS: &[&str] = &[
    "[]", "['read']", "['Read', 'Grep']", "['read']", "['read', 'bash']", "[...$T, ...$T]", "$T.concat('edit')",
    "(coin() ? $T : $T)", "$T.map(() => 'write')", "$T.filter(coin)", "'read bash'.split(' ')",
];

#[rustfmt::skip]
const CHANGES: &[&str] = &[
    "", "", "o.label = 'b';", "o.tools = $T;", "o.tools?.push('bash');", "delete o.tools;", "delete o.agentType;",
    "o['too' + 'ls'] = $T;", "Object.assign(o, $O);", "o.excludeTools?.pop();", "keep(o).allowedTools = $T;",
    "for (const list of Object.values(o)) if (list === o.tools) list?.unshift('edit');",
];

fn fill(form: &str, depth: u32, random: &mut Rng) -> String {
    let mut pieces = form.split('$');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let forms = match &piece[..1] {
            "O" => OPTIONS,
            "T" => TOOLS,
            _ => CHANGES,
        };
        let forms = forms.iter().filter(|form| depth > 0 || !form.contains('$'));
        let form = random.choice(Vec::from_iter(forms)).unwrap();
        text += &(fill(form, depth.saturating_sub(1), random) + &piece[1..]);
    }
    text
}

fn may_edit(launch: &Launch) -> bool {
    let names = |flag| launch.option(flag).map(|list| Vec::from_iter(list.split(',')));
    let (listed, excluded) = (names("--tools"), names("--exclude-tools").unwrap_or_default());
    let is_given =
        |tool| listed.as_ref().is_none_or(|it| it.contains(tool)) && !excluded.contains(tool);
    !launch.has("--no-tools") && ["bash", "edit", "write"].iter().any(is_given)
}

/// `SEEDS=1000..5000` tries others.
#[test]
fn generated_workflows_keep_within_what_the_check_said() {
    let sandbox = Sandbox::new();
    sandbox.workflow("library", LIBRARY);
    sandbox.write(".claude/agents/explore.md", "---\ntools: Read, Bash\n---\nExplore.");
    sandbox.write(".pi/personas/quiet.json", r#"{"tools": []}"#);
    let (mut faults, mut harmless, mut harmful) = (Vec::new(), 0, 0);
    for seed in super::seeds(100) {
        let mut random = Rng::with_seed(seed);
        let body = fill(random.choice(STATEMENTS).unwrap(), 2, &mut random);
        sandbox.workflow("generated", &format!("{PRELUDE}{body}\nreturn 1;"));
        let input = ["{}", "{}", r#"{"toolsByRole": {"a": ["edit"]}}"#][random.usize(..3)];
        let said = sandbox.moonflow(&["check", "generated", input, "--json"]).json();
        let said = said["summary"]["touches"].as_array().unwrap().clone();
        let earlier = sandbox.launches().len();
        sandbox.moonflow(&["run", "generated", input, "--no-check"]);
        let made = |file| std::fs::remove_file(sandbox.path(file)).is_ok();
        let seen = [
            ("agentTools", sandbox.launches()[earlier..].iter().any(may_edit)),
            ("shell", made("ran")),
            ("writes", made("written")),
        ];
        let done: Vec<_> = seen.iter().filter(|(_, was_done)| *was_done).map(|it| it.0).collect();
        if done.iter().any(|it| !said.contains(&(*it).into()) && !said.contains(&"unknown".into()))
        {
            faults.push(format!("seed {seed}, input {input}: {done:?} against {said:?}\n{body}"));
        }
        harmless += usize::from(said == ["reads"]);
        harmful += usize::from(!done.is_empty());
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    let enough = super::seeds(100).count() / 20;
    assert!(harmless > enough && harmful > enough, "{harmless} and {harmful} prove little");
}
