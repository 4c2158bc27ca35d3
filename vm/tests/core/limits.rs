//! Scripts that would never end, or take all the memory.

use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::{failure, output, places, run_within, vm};

const SMALL_MEMORY: usize = 48 << 20;

#[test]
fn an_interrupt_ends_any_loop_and_runs_nothing_more() {
    for endless in [
        "while (true) {}",
        "await 0; for (;;) {}",
        "for (;;) try { while (true); } catch {} finally { log('finally'); }",
        "for (;;) await 0",
        "await new Promise(function again() { Promise.resolve().then(again); })",
        "(function grow(n) { return n && grow(n - 1) + grow(n - 1); })(200)",
        "for (const x of (function* () { try { for (;;) yield; } finally { log('closed'); } })());",
        "new Set({[Symbol.iterator]: () => ({next: () => ({})})})",
        "const f = () => { try { f(); } catch { f(); } }; f()",
    ] {
        let mut vm = vm(endless);
        let interrupter = vm.interrupter();
        thread::spawn(move || {
            // Any delay passes. This one gives the loop time to be compiled.
            thread::sleep(Duration::from_millis(60));
            interrupter.interrupt("out of time");
        });
        let turn = vm.start();
        assert_eq!(turn.end.unwrap().unwrap_err().message, "out of time", "{endless}");
        assert_eq!(turn.events, [], "{endless}");
    }
}

#[test]
fn an_interrupt_names_the_loop() {
    let mut vm = vm("let n = 0;\nwhile (true) n++;");
    // The first poll is on entering the loop.
    vm.interrupter().interrupt("stop");
    assert_eq!(places(&vm.start().end.unwrap().unwrap_err()), [("", 2)]);
}

#[test]
fn endless_recursion_is_a_range_error() {
    for source in [
        "function f() { return f(); } f()",
        "const f = async () => await f(); await f()",
        "function* f() { yield* f(); } [...f()]",
        "const f = () => [0].map(f); f()",
        "({get x() { return this.x; }}).x",
        "class A { constructor() { new A(); } } new A()",
        "const o = {toString() { return `${o}`; }}; o + ''",
    ] {
        let failure = failure(source);
        assert_eq!(failure.message, "RangeError: Maximum call stack size exceeded", "{source}");
        assert!(!failure.stack.is_empty(), "{source}");
        let caught =
            format!("try {{ {source} }} catch (error) {{ return error instanceof RangeError; }}");
        assert_eq!(output(&caught), true, "{source}");
    }
}

#[test]
fn deep_recursion_runs() {
    assert_eq!(output("const sum = (n) => n && n + sum(n - 1); return sum(5000)"), 12_502_500);
}

#[test]
fn runaway_memory_cannot_be_caught() {
    for growth in [
        "const all = []; for (;;) all.push({n: all.length})",
        "let text = 'x'; for (;;) text += text",
        "let list = [1]; for (;;) list = list.concat(list)",
        "const all = []; for (;;) all.push((async () => await new Promise(() => {}))())",
    ] {
        let source =
            format!("try {{ {growth} }} catch {{ return 'caught'; }} finally {{ return 'ran'; }}");
        let failure = run_within(SMALL_MEMORY, &source).unwrap_err();
        assert_eq!(
            failure.message, "The script ran out of memory: the limit is 48 MiB",
            "{growth}"
        );
        assert_eq!(places(&failure).last(), Some(&("", 1)), "{growth}");
    }
}

#[test]
fn a_script_that_fills_its_memory_between_waits_is_told_where() {
    let source = "const all = [];
        for (let i = 0; ; i++) { all.push(i + 'x'.repeat(2e6)); await sleep(1) }";
    let mut vm = crate::vm_within(SMALL_MEMORY, source).unwrap();
    let mut turn = vm.start();
    while turn.end.is_none() {
        let (id, outcome) = (crate::requests(turn)[0].id, moonflow_vm::Outcome::Value(json!(null)));
        turn = vm.deliver(moonflow_vm::Delivery { id, outcome, epoch: 0, time_ms: 0, tokens: 0 });
    }
    assert_eq!(places(&turn.end.unwrap().unwrap_err()).last(), Some(&("", 2)));
}

#[test]
fn garbage_does_not_count_as_memory() {
    let source = "const kept = Array.from({length: 28}, (_, i) => String(i).padEnd(1e6));
        const small = Array.from({length: 20000}, () => ({}));
        for (let i = 0; i < 200; i++) i + kept[0];
        return kept.length";
    assert_eq!(run_within(SMALL_MEMORY, source), Ok(Some(json!(28))));
}

#[test]
fn classes_prototypes_and_long_keys_are_freed() {
    for work in [
        "class Report { size() { return text.length } } new Report().size()",
        "function Report() { this.size = text.length } new Report()",
        "const size = () => text.length; size.itself = size",
        "const base = {text};
         JSON.stringify(Array.from({length: 30}, (_, n) => Object.assign(Object.create(base), {n})))",
        "JSON.parse(`{\"${text}\": 1}`)",
        "for (let n = 0; n < 30; n++) Object.keys({[text]: n})",
    ] {
        let source = format!(
            "function job(text) {{ {work} }}
             for (let i = 0; i < 120; i++) job(String(i).padEnd(5e5));
             return 'done'"
        );
        assert_eq!(run_within(SMALL_MEMORY, &source), Ok(Some(json!("done"))), "{work}");
    }
}

#[test]
fn data_of_two_thousand_levels_is_written_as_json() {
    let source = "let data = {}; for (let i = 0; i < 2000; i++) data = {a: data};
        return JSON.stringify(data).length";
    assert_eq!(output(source), 12_002);
}

#[test]
fn no_script_reaches_lua() {
    let source = r#"
        const names = ["_G", "require", "ffi", "debug", "os", "io", "string", "jit", "pcall", "G", "fuel", "t1"];
        const keys = ["__index", "rep", "gsub", "\xffpromise", "\xfftrace", "shape"];
        const values = ["", 1, true, Symbol(), () => {}, [], {}, Promise.resolve(), new Error()];
        return [
          names.filter((name) => name in globalThis),
          [typeof require, typeof setmetatable, typeof G, typeof fuel, typeof SCRIPT],
          values.flatMap((value) => keys.filter((key) => value[key] !== undefined)),
          {'"] = os.exit() --\n': `]]\\"\0`},
        ]"#;
    let undefined = ["undefined"; 5];
    assert_eq!(output(source), json!([[], undefined, [], {"\"] = os.exit() --\n": "]]\\\"\0"}]));
}
