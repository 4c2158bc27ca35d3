//! Scripts larger than what one Lua function may hold.

use moonflow_graphs::plan::MAX_BLOCK_DEPTH;
use serde_json::json;

use crate::{failure, output};

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn a_script_of_300_kb_runs() {
    let padding = "x".repeat(170);
    let constants = joined(1000, "\n", |n| format!("const c{n} = '{padding}'.length + {n};"));
    let captured = joined(1000, ", ", |n| format!("c{n}"));
    let chain = joined(500, " + ", |n| format!("c{n}"));
    let literal = joined(20_000, ", ", |n| n.to_string());
    let source = format!(
        "{constants}\nconst all = () => [{captured}];\nconst big = [{literal}];\n\
         return [all().length, all()[999], {chain}, big.length, big[19999]];"
    );
    assert!(source.len() > 300_000);
    assert_eq!(output(&source), json!([1000, 1169, 209_750, 20_000, 19_999]));
}

#[test]
fn long_literals_fit_inside_loops_and_may_await() {
    let items = joined(20_000, ",", |n| format!("{{id: {n}, at: i}}"));
    let fields = joined(8000, ",", |n| format!("k{n}: [i]"));
    let source = format!(
        "for (let i = 0; ; i++) {{
           const list = [{items}, await 5], table = {{{fields}}};
           if (i === 1) return [list.length, list[19999], list[20000], Object.keys(table)[7999]];
         }}"
    );
    assert_eq!(output(&source), json!([20_001, {"id": 19_999, "at": 1}, 5, "k7999"]));
}

#[test]
fn jumps_leave_a_long_block() {
    let steps = joined(9000, "\n", |n| format!("sum += Math.abs({n});"));
    let source = format!(
        "let sum = 0;
         for (const i of [0, 1, 2, 3]) {{ if (i === 0) continue; {steps} if (i === 2) break; }}
         return sum;"
    );
    assert_eq!(output(&source), json!(9000 * 8999));
}

#[test]
fn long_chains_run() {
    let branches = joined(600, " else ", |n| format!("if (x === {n}) a = {n};"));
    let conditionals = joined(600, "", |n| format!("x === {n} ? {n} : "));
    let calls = ".concat(1)".repeat(600);
    let alternatives = joined(600, " || ", |_| "!x".into());
    let source = format!(
        "let a, x = 599; {branches} return [a, {conditionals} 0, []{calls}.length, {alternatives}];"
    );
    assert_eq!(output(&source), json!([599, 599, 600, false]));
}

#[test]
fn each_iteration_keeps_its_own_variables_however_many() {
    let names = joined(300, ", ", |n| format!("v{n} = i + {n}"));
    let sum = joined(300, " + ", |n| format!("v{n}"));
    let source = format!(
        "const sums = [];
         for (let i = 0; i < 2; i++) {{ let {names}; sums.push(() => {sum} + i); }}
         return sums.map((sum) => sum());"
    );
    assert_eq!(output(&source), json!([44_850, 45_151]));
}

#[test]
fn calls_take_many_arguments() {
    let (names, values) =
        (joined(240, ", ", |n| format!("p{n}")), joined(300, ", ", |n| n.to_string()));
    let source = format!(
        "const a = Array.from({{length: 100000}}, (_, i) => i), b = [];
         b.push(...a);
         const last = (first, ...rest) => rest.at(-1) + rest.length;
         const wide = ({names}, ...rest) => [p0, p239, rest.length];
         return [Math.max(...a), b.length, last(...a), wide({values})];"
    );
    assert_eq!(output(&source), json!([99_999, 100_000, 199_998, [0, 239, 60]]));
}

#[test]
fn chains_too_long_for_one_jump_run() {
    let work = |n| format!("[x, {n}].map((v) => `${{v}}:${{x}}`).concat({{ a: x }}.a, x?.b).at(1)");
    let branches = joined(900, " else ", |n| {
        format!("if (x === {n}) {{ const a = {}; seen.push(a); }}", work(n))
    });
    let cases = joined(1000, "\n", |n| {
        format!("case {n}: seen.push({}); {}", work(n), if n % 2 == 1 { "break;" } else { "" })
    });
    let conditionals = joined(900, "", |n| format!("x === {n} ? {} : ", work(n)));
    let tests = joined(1500, " && ", |n| format!("(x !== {n} || !{})", work(n)));
    let template = joined(3000, "", |n| format!("${{x === {n} ? x : ''}}"));
    let source = format!(
        "const seen = [];
         for (const x of [0, 898, -1]) {{
           {branches} else seen.push('else');
           switch (x) {{ default: seen.push('default'); {cases} }}
           seen.push({conditionals} 'last', {tests}, x && `{template}`);
           if ({tests}) seen.push('all');
         }}
         return seen.join(' ');"
    );
    let expected = "0:0 0:0 1:0 0:0 false 0 898:898 898:898 899:898 898:898 false 898 \
                    else default 0:-1 1:-1 last true  all";
    assert_eq!(output(&source), json!(expected));
}

#[test]
fn expressions_that_choose_nest_deeper_than_blocks() {
    let nested = |open: &str, close: &str| format!("{}7{}", open.repeat(300), close.repeat(300));
    let forms = [nested("x ? ", " : 0"), nested("x && (0 || (", "))"), nested("x &&= ", "")];
    assert_eq!(output(&format!("let x = 1; return [{}];", forms.join(", "))), json!([7, 7, 7]));
}

#[test]
fn every_kind_of_block_nests_as_deep_as_the_compiler_allows() {
    let kinds = [
        ("for (const x of [1]) { const y = x;", "}"),
        ("for (let i = 0; i < 1; i++) { const y = i;", "}"),
        ("switch (1) { case 1: const y = 1;", "}"),
        ("if (0) {} else if (1) { const y = 1;", "}"),
        ("try { const y = 1;", "} catch {} finally {}"),
        ("try { throw 1; } catch (error) { const y = error;", "} finally {}"),
        ("return (async function f() { const y = f;", "})();"),
        ("return { async m() { super.m;", "} }.m();"),
    ];
    for (open, close) in kinds {
        let (open, close) = (open.repeat(MAX_BLOCK_DEPTH), close.repeat(MAX_BLOCK_DEPTH));
        assert_eq!(output(&format!("{open} return 7; {close}")), json!(7), "{open}");
    }
}

#[test]
fn a_closure_reaches_variables_in_many_scopes_or_is_refused_with_its_place() {
    let source = |loops: usize| {
        let constants = joined(60, " ", |n| format!("const c{n} = 1;"));
        let open = joined(loops, " ", |n| format!("for (const x{n} of [1]) {{ const y{n} = 1;"));
        let outer = joined(60, " + ", |n| format!("c{n}"));
        let inner = joined(loops, " + ", |n| format!("x{n} + y{n}"));
        format!("{constants} {open}\nreturn (() => {outer} + {inner})(); {}", "}".repeat(loops))
    };
    assert_eq!(output(&source(24)), json!(108));
    let refusal = failure(&source(MAX_BLOCK_DEPTH - 1));
    assert!(refusal.message.contains("nested too deeply"), "{refusal:?}");
    assert_eq!(refusal.stack[0].position.line, 2);
}
