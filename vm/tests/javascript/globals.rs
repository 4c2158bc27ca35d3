//! The table of globals that the checker uses agrees with what a script finds.

use moonflow_graphs::primitives::{self, Global};
use serde_json::json;

use crate::driver::{Ending, run};

fn names_in_the_vm() -> Vec<String> {
    match run("return Object.getOwnPropertyNames(globalThis)") {
        Ending::Returned(names) => serde_json::from_value(names).unwrap(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_listed_global_has_a_value() {
    let names = json!(primitives::global_names().collect::<Vec<_>>());
    let missing = run(&format!("return {names}.filter((name) => globalThis[name] === undefined)"));
    assert_eq!(missing, Ending::Returned(json!(["undefined"])));
}

#[test]
fn the_listed_functions_of_a_namespace_are_all_that_it_has() {
    for (owner, listed) in primitives::STATIC_FUNCTIONS {
        let mut listed = listed.to_vec();
        listed.sort_unstable();
        let own = format!("Object.getOwnPropertyNames({owner})");
        let found =
            run(&format!("return {own}.filter((it) => typeof {owner}[it] === 'function').sort()"));
        assert_eq!(found, Ending::Returned(json!(listed)));
    }
}

#[test]
fn every_global_is_listed() {
    let mut names = names_in_the_vm();
    names.retain(|name| primitives::global(name).is_none());
    assert_eq!(names, [""; 0]);
}

#[test]
fn what_is_unsupported_throws_an_error_that_names_it() {
    let mut uses: Vec<_> = (names_in_the_vm().into_iter())
        .filter(|name| matches!(primitives::global(name), Some(Global::Unsupported(_))))
        .map(|name| (format!("new {name}(1)"), name))
        .collect();
    assert!(uses.iter().any(|(_, name)| name == "Proxy"));
    let others = [
        ("eval('1')", "eval"),
        ("Function('return 1')", "Function"),
        ("new Intl.Segmenter()", "Intl.Segmenter"),
        ("(1).toLocaleString('en-US', { style: 'unit', unit: 'byte' })", "unit"),
        ("new Date(0).toLocaleString('en-US', { era: 'long' })", "era"),
        ("new TextDecoder('shift_jis')", "shift_jis"),
        ("RegExp.$1", "RegExp.$1"),
        ("crypto.subtle.sign()", "crypto.subtle.sign"),
        ("new Response('').body", "body"),
    ];
    uses.extend(others.map(|(source, name)| (source.to_owned(), name.to_owned())));
    for (source, name) in uses {
        let message = run(&source).into_text();
        assert!(
            message.contains(&name) && message.contains("not supported"),
            "{source}: {message}"
        );
    }
}

#[test]
fn random_values_repeat_with_the_seed() {
    let source = r"
        const id = crypto.randomUUID(), bytes = crypto.getRandomValues(new Uint8Array(16));
        if (!/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(id)) throw id;
        if (id === crypto.randomUUID() || new Set(bytes).size < 8) throw 'not random';
        return [id, bytes.join(), Math.random()]";
    let first = run(source);
    assert!(matches!(first, Ending::Returned(_)), "{first:?}");
    assert_eq!(run(source), first);
}
