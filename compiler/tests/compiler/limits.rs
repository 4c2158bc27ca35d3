//! No source may panic, overflow a stack or take more than linear time.

use moonflow_compiler::{Code, compile};
use moonflow_graphs::plan::{MAX_BLOCK_DEPTH, MAX_DEPTH};

use crate::{accepted, check, rendered};

/// A statement, as its start, what opens a level, its middle, what closes a level, and its end.
const NESTINGS: &[[&str; 5]] = &[
    ["return ", "(", "1", ")", ""],
    ["return ", "[", "", "]", ""],
    ["return ", "({a:", "1", "})", ""],
    ["return ", "`${", "1", "}`", ""],
    ["return ", "!", "1", "", ""],
    ["return ", "new ", "Date", "", ""],
    ["return ", "log(", "", ")", ""],
    ["return ", "args ? 1 : ", "1", "", ""],
    ["return ", "args = ", "1", "", ""],
    ["return ", "2 ** ", "1", "", ""],
    ["return args", ".trim()", "", "", ""],
    ["return args", "?.a", "", "", ""],
    ["return log", "``", "", "", ""],
    ["const ", "[...", "a", "]", " = []; return a"],
    ["", "if (args) {} else ", "{}", "", "return"],
];

/// The same, where each level is a block, a function or a class.
const BLOCKS: &[[&str; 5]] = &[
    ["return ", "() => ", "1", "", ""],
    ["return ", "async (a = ", "1", ") => 1", ""],
    ["", "{", "return", "}", ""],
    ["", "function f() {", "", "}", "return"],
    ["", "if (args) ", "log()", "", "; return"],
    ["", "try {", "", "} catch {}", "return"],
    ["return ", "class extends ", "Object", " {}", ""],
    ["", "switch (args) { case 1: ", "", "}", "return"],
    ["", "for (const a of args) {", "", "}", "return"],
];

fn nest([start, open, middle, close, end]: &[&str; 5], levels: usize) -> String {
    [*start, &open.repeat(levels), middle, &close.repeat(levels), end].concat()
}

#[test]
fn deep_sources_below_the_limit_check_clone_and_serialise() {
    for nesting in NESTINGS {
        let checked = check(&nest(nesting, MAX_DEPTH / 2 - 2));
        assert!(checked.is_ok(), "{nesting:?}: {}", rendered(&checked));
        let plan = checked.plan.unwrap().as_ref().clone();
        serde_json::to_writer(std::io::sink(), &plan).unwrap();
    }
}

#[test]
fn sources_past_the_limit_are_refused() {
    for nesting in NESTINGS.iter().chain(BLOCKS) {
        for levels in [MAX_DEPTH + 1, 60_000] {
            let codes: Vec<_> =
                check(&nest(nesting, levels)).diagnostics.iter().map(|it| it.code).collect();
            assert_eq!(codes, [Code::TooDeep], "{nesting:?} {levels}");
        }
    }
}

#[test]
fn the_first_block_that_is_too_deep_is_named() {
    for nesting @ [start, open, ..] in BLOCKS {
        assert!(check(&nest(nesting, MAX_BLOCK_DEPTH)).is_ok(), "{nesting:?}");
        let errors = compile("a.js", &nest(nesting, MAX_BLOCK_DEPTH + 1)).unwrap_err();
        assert_eq!(errors[0].message, "blocks and functions nest more than 32 deep");
        let before = start.len() + open.len() * MAX_BLOCK_DEPTH;
        let column = errors[0].column as usize;
        assert!((before + 1..=before + open.len() + 1).contains(&column), "{nesting:?} {column}");
    }
}

#[test]
fn a_class_that_is_cut_short_is_a_syntax_error() {
    assert_eq!(check("class A { static").diagnostics[0].code, Code::Syntax);
}

#[test]
fn chains_of_operators_are_not_nesting() {
    for operator in ["+", "&&", "??", ","] {
        let chain = format!("return 1{}", format!("{operator}1").repeat(100_000));
        assert!(check(&chain).is_ok(), "{operator}");
    }
    assert!(compile("a.js", &format!("return 1{} )", "+1".repeat(100_000))).is_err());
}

#[test]
fn constants_that_double_or_loop_are_not_followed_for_ever() {
    let doubling: String = (1..80)
        .map(|n| format!("const a{n} = {{ ...a{0}, ...a{0}, b: [a{0}, a{0}] }};", n - 1))
        .collect();
    let source =
        format!("const a0 = {{}}, c = () => c(); {doubling} return agent(c(), {{ schema: a79 }});");
    assert!(check(&source).is_ok());
}

#[test]
fn damaged_sources_never_panic() {
    let pieces: Vec<_> = "` ${ } { ( ) [ ] => ... ?. # @ \\ / ' é 😀 \n \r \0 await class super yield import export : , = static".split(' ').collect();
    let mut random = fastrand::Rng::with_seed(7);
    let mut refused = 0;
    for _ in 0..3000 {
        let mut source = random.choice(accepted::SOURCES).unwrap().to_string();
        for _ in 0..random.usize(1..4) {
            let start = source.floor_char_boundary(random.usize(..=source.len()));
            let end = source.floor_char_boundary(start + random.usize(..4));
            source.replace_range(start..end, random.choice(&pieces).unwrap());
        }
        let checked = check(&source);
        assert!(!rendered(&checked).contains(['\0', '\r']), "{source}");
        refused += usize::from(!checked.is_ok());
    }
    assert!((1..3000).contains(&refused));
}
