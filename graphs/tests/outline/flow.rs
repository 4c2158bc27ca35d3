//! Which result feeds which prompt.

use crate::outline;

/// Each data edge between agents, as `from>to` by the start of their prompts.
fn edges(source: &str) -> String {
    let outline = outline(source);
    let items: Vec<_> = outline.all().collect();
    let name = |index: u32| items[index as usize].effect().map(|it| it.subject[..1].to_owned());
    let into = |item: &&moonflow_graphs::outline::Item| {
        let edges = item
            .uses
            .iter()
            .filter_map(|from| Some(format!("{}>{}", name(from.0)?, name(item.id.0)?)));
        edges.collect::<Vec<_>>()
    };
    items.iter().flat_map(into).collect::<Vec<_>>().join(" ")
}

#[test]
#[rustfmt::skip]
fn results_are_traced_to_the_prompts_that_hold_them() {
    for (source, expected) in [
        ("const a = await agent('a'); const b = await agent('b'); await agent(`c ${b}`)", "b>c"),
        ("let x = await agent('a'); x = await agent('b' + x); await agent('c' + x)", "a>b b>c"),
        ("const [a, b] = await parallel([() => agent('a'), () => agent('b')]); await agent('c' + a)", "a>c"),
        ("const o = { a: await agent('a'), b: await agent('b') }; await agent('c' + o.b)", "b>c"),
        ("await pipeline(args.xs, x => agent('a' + x), y => agent('b' + y), (_, x) => agent('c' + x))", "a>b"),
        ("const all = []; await agent('a' + all); for (const x of args.xs) all.push(await agent('b')); await agent('c' + all)", "b>c"),
        ("let draft = await agent('a'); while (args.go) { const note = await agent('b' + draft); draft = await agent('c' + note) }", "a>b c>b b>c"),
        ("const jobs = args.xs.map(x => ({ x })); for (const job of jobs) job.out = await agent('a'); await agent('b' + json(jobs))", "a>b"),
        ("await agent('c' + await workflow('jury', { claims: (await agent('a')).split() }))", "a>J J>c"),
        ("const log = []; const entry = {}; log.push(entry); entry.note = await agent('a'); await agent('b' + json(log))", "a>b"),
        ("if (await agent('a')) await agent('b')", ""),
    ] {
        assert_eq!(edges(source), expected, "{source}");
    }
}
