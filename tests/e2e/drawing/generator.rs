//! Random workflows that end, and that launch agents in every way which could fool a count.

use fastrand::Rng;

/// `coin` is the same in every run, but no analysis can know it.
const PRELUDE: &str = "let state = 7;
const coin = () => (state = (state * 75 + 74) % 65537) % 3 > 0;
const twice = async (f) => { await f(); return f(); };
const keep = (x) => x;
const FIXED = ['a', 'b'];
const config = { n: 2, items: ['a'] };
";

/// What the workflows can call as `workflow('child', {items})`.
pub const CHILD: &str = "if (args.items.length > 2) await agent('many');
return await parallel(args.items.map((item) => () => agent('child ' + item)));";

// Capitals between dollars are holes: S a statement, B a block, P a promise, F a function that
// gives one, L a list, N a number, C a condition, X a jump. `$V$` is a name that is new to the form.
// A form marked `~` leaves no number as a limit, so only a third of the workflows have those.
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "await $P$;", "await $P$;", "await $P$;", "await $P$;",
    "if ($C$) { $B$ }", "if ($C$) { $B$ } else { $B$ }", "if ($C$) { $B$ } else if ($C$) { $B$ } else { $B$ }",
    "if ($C$) { $B$ $X$ }", "if ($C$) $X$",
    "for (const $V$ of $L$) { $R$ }", "for (const [$V$] of $L$.entries()) { $R$ }",
    "for (let $V$ = 0; $V$ < $N$; $V$++) { $R$ }", "for (let $V$ = 1; $V$ <= $N$; $V$++) { $R$ }",
    "for (let $V$ = -1; $V$ < $N$; $V$ += 2) { $R$ }", "for (let $V$ = 0; $V$ < $N$ && $C$; $V$++) { $R$ }",
    "~for (let $V$ = 0; $V$ < 2; $V$ += await $P$ ? 1 : 1) { $R$ }",
    "let $V$ = 0; while ($V$ < $N$) { $V$++; $R$ }", "let $V$ = 0; do { $V$++; $R$ } while ($V$ < $N$);",
    "let $V$ = 0; while (true) { $V$++; if ($V$ > $N$) break; $R$ }",
    "let $V$ = 0; while ($V$ < 2 && [await $P$]) { $V$++; $R$ }",
    "let $V$ = 0; while ($C$ && $V$++ < $N$) { $R$ }", "let $V$ = 0; while (++$V$ <= $N$) { $R$ }",
    "let $V$ = 0; do { $R$ } while ($V$++ < $N$);", "let $V$ = 0; for (;;) { if ($V$++ > $N$) break; $R$ }",
    "const $V$ = $L$; for (let at = 0; at < $V$.length; at += 2) await agents($V$.slice(at, at + 2));",
    "for (let at = 0; at < 3; at++) if (at > $N$) { $R$ }",
    "let $V$ = FIXED; try { $V$ = $C$ ? JSON.parse('{') : []; } catch { $B$ } await agents($V$);",
    "await agents((() => { try { return args.flag === true ? JSON.parse('{') : FIXED; } catch { return $L$; } })());",
    "await agents((() => { if ($C$) return $L$; return $L$; })());",
    "await ({ go: $F$, ...($C$ ? { go: $F$ } : {}) }).go();",
    "~async function $V$(n) { if (n <= 0) return $P$; await $V$(n - 1); } await $V$($N$);",
    "try { $B$ } catch { $B$ }", "try { $B$ } finally { $B$ }", "try { $B$ if ($C$) JSON.parse('{'); $B$ } catch { $B$ }",
    "try { $B$ if ($C$) throw new Error('no'); $B$ } catch { $B$ } finally { $B$ }",
    "switch ($N$) { case 0: $S$ case 1: $S$ break; case 2: case 3: $S$ break; default: $S$ }",
    "$V$: { $B$ if ($C$) break $V$; $B$ }",
    "$C$ && await $P$;", "$C$ || await $P$;", "($C$ ? null : 1) ?? await $P$;",
    "$P$;", "const $V$ = $P$; $S$ await $V$;", "const $V$ = $P$; if ($C$) await $V$;",
    "const $V$ = $F$; await $V$(); if ($C$) await $V$();",
    "~async function $V$(n) { await $P$; if (n > 0) await $V$(n - 1); } await $V$($N$);",
    "~let $V$ = $F$; if ($C$) $V$ = $F$; await $V$();",
    "let $V$ = $N$; if ($C$) $V$ = $N$; await agents(Array.from({ length: $V$ }, () => 'p'));",
    "let $V$ = [...$L$]; for (const x of FIXED) { await agents($V$); $V$ = $L$.slice(0, 2); }",
    "~const $V$ = [...$L$]; $V$.push('x'); await agents($V$);", "~const $V$ = [...$L$]; $V$.pop(); await agents($V$);",
    "~const $V$ = ['a']; ((list) => list.push('b'))($V$); await agents($V$);", "~const $V$ = { l: ['a'] }; $V$.l.length = 0; await agents($V$.l);",
    "~keep(config).n = 3;", "~config.n = 0;",
    "~const $V$ = []; for (const x of $L$) $V$.push($F$); await parallel($V$);",
    "const $V$ = { a: $F$, b: $F$ }; await $V$[$C$ ? 'a' : 'b']();", "const $V$ = { go: $F$ }; await $V$.go();",
    "const $V$ = agent; await $V$('alias');", "const { run: $V$ = $F$ } = {}; await $V$();",
    "const $V$ = $C$ ? $F$ : null; await $V$?.();",
    "~await new (class { go() { return ($F$)(); } })().go();",
    "async function* $V$() { yield ($F$)(); yield ($F$)(); } for await (const x of $V$()) if ($C$) break;",
    "$L$.forEach($F$);", "await $L$.reduce(async (before) => { await before; return $P$; }, null);",
];

#[rustfmt::skip]
const PROMISES: &[&str] = &[
    "agent('p')", "agent('p')", "agents($L$)", "bash('true')",
    "parallel([$F$, $F$])", "parallel($L$.map(() => $F$))", "parallel([$F$, ...$L$.map(() => $F$)])",
    "parallel([$C$ && ($F$), $F$].filter(Boolean))", "parallel($L$.flatMap(() => $L$.map(() => $F$)))",
    "pipeline($L$, $F$)", "pipeline($L$, $F$, $F$, { inFlight: 1 })", "race([$F$, $F$])",
    "Promise.all([$P$, $P$])", "Promise.all($L$.map($F$))", "Promise.allSettled($L$.map($F$))", "Promise.race([$P$, $P$])",
    "Promise.all($L$.map($F$).slice(0, 1))", "Promise.all(Array.from({ length: $N$ }, $F$))",
    "$P$.then($F$)", "$P$.catch($F$)", "$P$.finally($F$)", "($C$ ? $P$ : $P$)",
    "new Promise((done) => setTimeout(done, 1))", "sleep(1).then($F$)", "Promise.all(['true'].map((it) => keep(bash)(it)))",
    "twice($F$)", "($F$)()", "keep($F$)()", "~($F$).call(null)", "workflow('child', { items: $L$ })",
    "new Promise((done) => done($P$))", "(async () => { $P$; if ($C$) throw 1; await $P$; })().catch(() => null)",
];

const FUNCTIONS: &[&str] = &["() => $P$", "async () => { $B$ }", "async () => { $B$ return $P$; }"];

#[rustfmt::skip]
const LISTS: &[&str] = &[
    "FIXED", "args.items", "config.items", "[]", "['a']", "['a', 'b', 'c']", "~'a b'.split(' ')", "(args.none ?? FIXED)",
    "$L$.filter(coin)", "$L$.slice(0, $N$)", "$L$.slice(1)", "$L$.slice(-1)", "$L$.slice(0, -1)", "$L$.concat(['z'])",
    "[...$L$, 'z']", "($C$ ? $L$ : $L$)", "Array.from({ length: $N$ }, () => 'a')", "Array(2).fill('a')",
    "Object.keys(config)", "kit.take($L$, 2, 'items')", "$L$.map(String).reverse()",
    "[...new Set($L$)]", "[...$L$.keys()].map(String)",
];

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "1", "2", "1.5", "args.n", "config.n", "$L$.length", "Math.min($N$, $N$)", "Math.max(1, $N$)", "($N$ - 1)",
    "Math.ceil($N$ / 2)", "(args.none ?? 2)", "(Number(args.none) || 1)", "kit.number('n', 1, 0, 3)", "($C$ ? $N$ : $N$)",
    "(parseInt(args.n, 10) || 2)", "(($C$ ? { a: 1 } : { b: 2 }).a ?? 3)",
];

#[rustfmt::skip]
const CONDITIONS: &[&str] = &["coin()", "coin()", "coin()", "args.flag", "!args.flag", "true", "false", "($N$ > $N$)", "($N$ === 2)"];

pub fn workflow(seed: u64) -> String {
    let mut generator =
        Generator { random: Rng::with_seed(seed), names: 0, is_wild: seed.is_multiple_of(3) };
    format!(
        "{PRELUDE}{}\nreturn 1;",
        generator.fill("$S$\n$S$", Place { depth: 3, in_loop: false })
    )
}

pub fn input(seed: u64) -> String {
    let items = &["a", "b", "c"][..(seed % 4) as usize];
    serde_json::json!({ "items": items, "n": seed / 3 % 3, "flag": seed % 5 < 2 }).to_string()
}

struct Generator {
    random: Rng,
    names: u32,
    is_wild: bool,
}

#[derive(Clone, Copy)]
struct Place {
    depth: u32,
    in_loop: bool,
}

impl Generator {
    fn fill(&mut self, form: &str, place: Place) -> String {
        self.names += 1;
        let name = format!("v{}", self.names);
        let piece = |(index, piece): (usize, &str)| match (index % 2, piece) {
            (0, text) => text.to_owned(),
            (_, "V") => name.clone(),
            (_, hole) => self.hole(hole, place),
        };
        form.split('$').enumerate().map(piece).collect()
    }

    fn hole(&mut self, hole: &str, place: Place) -> String {
        let inner = Place { depth: place.depth.saturating_sub(1), ..place };
        let (forms, place): (&[&str], _) = match hole {
            "B" => (&["$S$", "$S$", "$S$ $S$"], place),
            "R" => (&["$B$"], Place { in_loop: true, ..place }),
            "X" if place.in_loop => (&["break;", "continue;", "return 1;"], place),
            "X" => (&["return 1;"], place),
            "F" => (FUNCTIONS, Place { in_loop: false, ..place }),
            "S" => (STATEMENTS, inner),
            "P" => (PROMISES, inner),
            "L" => (LISTS, inner),
            "N" => (NUMBERS, inner),
            _ => (CONDITIONS, inner),
        };
        let ends_here = |form: &&str| !form.contains('$') || *form == "await $P$;";
        let is_leaf = inner.depth == 0 && "SPLNC".contains(hole) && self.random.u8(..4) > 0;
        let allowed = forms.iter().filter(|form| self.is_wild || !form.starts_with('~'));
        let forms: Vec<_> = allowed
            .map(|form| form.trim_start_matches('~'))
            .filter(|form| !is_leaf || ends_here(form))
            .collect();
        let form = forms[self.random.usize(..forms.len())];
        self.fill(form, place)
    }
}
