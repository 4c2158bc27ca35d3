//! What an uncaught error says.

use moonflow_vm::{Delivery, Outcome, Request};
use serde_json::json;

use crate::{failure, output, places, requests, vm};

fn answer(request: &Request, outcome: Outcome) -> Delivery {
    Delivery { id: request.id, outcome, epoch: 0, time_ms: 0, tokens: 0 }
}

#[test]
fn a_stack_crosses_awaits() {
    let failure = failure(
        "function inner(item) {
  return item.missing.name;
}
async function middle() {
  await null;
  try { inner({}); } finally {}
}
async function outer() {
  await Promise.all([middle()]);
}
await outer();",
    );
    assert_eq!(failure.message, "TypeError: Cannot read properties of undefined (reading 'name')");
    assert_eq!(places(&failure), [("inner", 2), ("middle", 6), ("outer", 9), ("", 11)]);
    assert_eq!(failure.stack[0].line_text, "  return item.missing.name;");
    assert_eq!(failure.stack[0].position.column, 23);
}

#[test]
fn a_script_sees_the_stack_as_text() {
    let stack = output("const make = () => new RangeError('no');\nreturn make().stack");
    assert_eq!(stack, "RangeError: no\n    at make (script.js:1:20)\n    at script.js:2:8");
}

#[test]
fn messages_name_the_expression() {
    for (source, message) in [
        ("const o = {}; o.run()", "TypeError: o.run is not a function"),
        ("const o = {}; o.run(...[])", "TypeError: o.run is not a function"),
        ("const n = 1; new n()", "TypeError: n is not a constructor"),
        ("const o = {}; for (const x of o.items);", "TypeError: o.items is not iterable"),
        ("const o = {}; [...o]", "TypeError: o is not iterable"),
        (
            "const r = null, {a} = r",
            "TypeError: Cannot destructure property 'a' of 'r' as it is null.",
        ),
        ("nowhere", "ReferenceError: nowhere is not defined"),
        ("x; let x", "ReferenceError: Cannot access 'x' before initialization"),
        ("throw 'text'", "Uncaught text"),
        ("throw {code: 3}", r#"Uncaught {"code":3}"#),
    ] {
        let failure = failure(&format!("\n{source}"));
        assert_eq!((failure.message.as_str(), places(&failure)), (message, vec![("", 2)]));
    }
}

#[test]
fn an_unhandled_rejection_fails_the_run() {
    let failure =
        failure("async function lost() {\n  throw new Error('gone');\n}\nlost();\nreturn 1");
    assert!(failure.message.starts_with("Error: gone"), "{failure:?}");
    assert_eq!(places(&failure)[0], ("lost", 2));
    assert_eq!(output("const p = Promise.reject(1); await 0; return p.catch(() => 2)"), 2);
}

#[test]
fn a_deadlock_names_the_line_that_waits() {
    let failure =
        failure("async function stuck() {\n  await new Promise(() => {});\n}\nawait stuck();");
    assert!(failure.message.contains("nothing can settle"), "{failure:?}");
    assert_eq!(places(&failure), [("stuck", 2), ("", 4)]);
}

#[test]
fn a_failed_request_names_its_call() {
    let mut vm = vm("const read = readFile;\nawait read('missing')");
    let request = requests(vm.start()).remove(0);
    assert!(request.site.node.is_some());
    let failure = vm
        .deliver(answer(&request, Outcome::Error("no such file".into())))
        .end
        .unwrap()
        .unwrap_err();
    assert_eq!(
        (failure.message.as_str(), places(&failure)),
        ("Error: no such file", vec![("", 2)])
    );
}

#[test]
fn reading_a_failed_agent_names_it() {
    let mut vm = vm("const review = await agent('go', {label: 'reviewer'});\nreturn review.length");
    let request = requests(vm.start()).remove(0);
    let result =
        json!({"id": 1, "name": "reviewer", "ok": false, "output": "", "error": "timed out"});
    let message =
        vm.deliver(answer(&request, Outcome::Value(result))).end.unwrap().unwrap_err().message;
    for part in ["Cannot read properties of null (reading 'length')", "reviewer", "timed out"] {
        assert!(message.contains(part), "{message}");
    }
}
