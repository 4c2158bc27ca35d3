//! What the plan says of a source.

use moonflow_compiler::compile;
use moonflow_graphs::plan::{Edge, Form, Plan, Step};
use petgraph::visit::EdgeRef;
use serde_json::json;

fn plan(source: &str) -> Plan {
    compile("main.js", source).unwrap_or_else(|errors| panic!("{source}\n{}", errors[0]))
}

fn effects(source: &str) -> Vec<&'static str> {
    let plan = plan(source);
    let primitive = |step: &Step| match step {
        Step::Effect { primitive, .. } => Some(primitive.name()),
        _ => None,
    };
    plan.graph.node_weights().filter_map(|node| primitive(&node.step)).collect()
}

#[test]
fn steps_and_effects_are_nodes() {
    let plan = plan(
        "for (const file of await listFiles()) {\n  if (!file) continue;\n  \
         try { await parallel([() => agent(`${await_(file)}`)]); } catch { log(file); }\n}\n\
         return 1;\nfunction await_(a) { return a; }",
    );
    let describe = |id| {
        let node = plan.node(id);
        let step = format!("{:?}", node.step);
        let kind = step.split(|c: char| !c.is_alphabetic()).next().unwrap().to_owned();
        let edges = plan
            .graph
            .edges(id)
            .map(|edge| format!(" {:?}:{}", edge.weight(), edge.target().index()));
        let text = plan.source.slice(node.span).lines().next().unwrap();
        format!("{} {kind} <{text:.30}>{}\n", id.index(), edges.collect::<String>())
    };
    insta::assert_snapshot!(plan.graph.node_indices().map(describe).collect::<String>());
}

#[test]
fn every_node_but_the_first_has_one_way_in() {
    for source in crate::accepted::SOURCES {
        let plan = plan(source);
        let mut targets: Vec<_> = plan.graph.edge_references().map(|edge| edge.target()).collect();
        targets.sort();
        assert_eq!(targets, plan.graph.node_indices().skip(1).collect::<Vec<_>>(), "{source}");
    }
}

#[test]
fn only_real_primitives_are_effects() {
    assert_eq!(effects("agent(log()); { const agent = 1; agent(); } a.bash();"), ["agent", "log"]);
    assert_eq!(
        effects(
            "export default c => { c.agent(); c.other(); help(c); }; function help(c) { c.bash(); }"
        ),
        ["bash", "agent"]
    );
    assert_eq!(
        effects("export default ({ ask: question, log }) => log(question())"),
        ["log", "ask"]
    );
    assert_eq!(
        effects("function run(ctx) { const { bash } = ctx; bash(); } module.exports = run;"),
        ["bash"]
    );
    assert!(effects("function run(ctx) { ctx.bash(); } return run;").is_empty());
}

#[test]
fn each_form_names_its_entry() {
    for (source, form, entry) in [
        ("return 1", Form::Script, None),
        ("export default function go() {}", Form::DefaultExport, Some("go")),
        ("export default async () => {}", Form::DefaultExport, Some("default")),
        ("const go = () => 1; export default go; log()", Form::DefaultExport, Some("go")),
        ("export default 1 + 1", Form::DefaultExport, None),
        ("module.exports = async function go() {}", Form::ModuleExports, Some("go")),
        ("module.exports = { default() {} }", Form::ModuleExports, Some("default")),
        ("function main() {} module.exports = {}", Form::ModuleExports, Some("main")),
    ] {
        let plan = plan(source);
        let name = plan.entry.map(|entry| plan.function(entry).name.lossy());
        assert_eq!((plan.form, name.as_deref()), (form, entry), "{source}");
        let last = plan.block(plan.functions[0].entry, Edge::Body).last().unwrap();
        assert_eq!(matches!(plan.node(last).step, Step::Start { .. }), form != Form::Script);
    }
}

#[test]
fn meta_is_json() {
    let meta = plan("export const meta = { 'a': [1, -2.5, null, true], b: `x` + 'y' }").meta;
    assert_eq!(meta, Some(json!({ "a": [1, -2.5, null, true], "b": "xy" })));
}

#[test]
fn a_dead_zone_is_checked_unless_it_cannot_be_met() {
    for (source, is_checked) in [
        ("const x = 1; x; () => x; class A { m() { x } }", false),
        ("function f() { x } const x = 1; f()", false),
        ("function f() { g() } function g() { x } const x = 1; f()", false),
        ("const f = () => x; const x = () => x(); f()", false),
        ("const x = 1; { f(); function f() { x } }", false),
        ("(class x { m() { x } static a = x })", false),
        ("switch (a) { case 1: let x; x }", false),
        ("x; let x", true),
        ("const x = [x]", true),
        ("const { a = x, x } = b", true),
        ("(a = x, x) => 1", true),
        ("f(); const x = 1; function f() { x }", true),
        ("const x = f(); function f() { g() } function g() { x }", true),
        ("const f = () => x; later(() => f()); const x = 1", true),
        ("later(() => x); const x = 1", true),
        ("for (const x of x);", true),
        ("(class x { [x]() {} })", true),
        ("switch (a) { case 1: let x; case 2: x }", true),
        ("switch (a) { case 1: let x; function f() { x } case 2: f() }", true),
    ] {
        let plan = plan(source);
        let binding = plan.bindings.iter().find(|binding| binding.name == "x").unwrap();
        assert_eq!(binding.has_dead_zone, is_checked, "{source}");
    }
}

#[test]
fn bindings_know_whether_they_are_captured_or_assigned() {
    let plan = plan("let a, b, c, d; () => b; c++; () => { [d] = [] }");
    let facts: Vec<_> = plan.bindings.iter().map(|it| (it.captured, it.assigned)).collect();
    assert_eq!(facts, [(false, false), (true, false), (false, true), (true, true)]);
}

#[test]
fn arrows_share_the_this_and_arguments_of_their_function() {
    let plan = plan("function f() { () => () => this; () => arguments; function g() {} }");
    let uses: Vec<_> =
        plan.functions.iter().map(|it| (it.uses.this, it.arguments.is_some())).collect();
    let (neither, this) = ((false, false), (true, false));
    assert_eq!(uses, [neither, (true, true), this, this, neither, neither]);
}

#[test]
fn anonymous_functions_take_their_names() {
    let plan = plan(
        "let a = () => {}; b = (function () {}); c ??= () => {}; (d) = () => {}; e.f = () => {};
         ({ g() {}, get h() {}, i: () => {}, [j]: () => {} }); let [k = () => {}] = [];",
    );
    let names: Vec<_> = plan.functions[1..].iter().map(|it| it.name.lossy()).collect();
    assert_eq!(names, ["a", "b", "c", "", "", "g", "get h", "i", "", "k"]);
}

#[test]
fn early_errors_are_refused() {
    #[rustfmt::skip]
    let invalid = [
        "let a; var a", "var a; let a", "{ let a; { var a } }", "function f(a, a) {}", "(a, [a]) => 1",
        "function f(a) { let a }", "try {} catch (a) { let a }", "try {} catch ([a]) { var a }",
        "{ function f() {} function f() {} }", "let f; function f() {}", "for (let a;;) { var a }",
        "switch (a) { case 1: let b; case 2: let b }", "class A { #a; #a }", "class A { m() { this.#b } }",
        "class A { get #a() {} static set #a(b) {} }", "class A { #a; m() { delete this.#a } }",
        "class A { constructor() { super() } }", "function f() { super.a }", "if (a) function f() {}",
        "a: function f() {}", "({ __proto__: 1, __proto__: 2 })", "a?.b = 1", "f() = 1", "1++", "[a] += 1",
        "a: { continue a }", "break", "/a/uv", "/a/gg", "/(?<a>.)(?<a>.)/", "`\\u`", "010", "delete (a)",
        "() => { for await (a of b); }", "export default 1; export default 2", "}); (function () {",
    ];
    for source in invalid {
        assert!(compile("main.js", source).is_err(), "{source}");
    }
}

#[test]
fn what_only_looks_wrong_is_accepted() {
    #[rustfmt::skip]
    let valid = [
        "var a; var a; function a() {} function a() {}", "function f(a) { var a; function a() {} }",
        "try {} catch (a) { var a; { let a } }", "for (let a;;) { let a }", "(function f() { let f })",
        "function f(a) { { let a } }", "class A { get #a() {} set #a(b) {} }", "a: b: for (;;) continue a",
        "({ __proto__: 1, ['__proto__']: 2, __proto__() {} })", "({ __proto__: a, __proto__: b } = c)",
        "function f() { var await; }\nawait f()", "/(?<𝑓>a)/", "/[😀-\\uffff]/", "f`\\u`", "1e999",
    ];
    for source in valid {
        plan(source);
    }
}

#[test]
fn a_file_is_the_same_however_it_was_saved() {
    let clean = "#!/usr/bin/env moonflow\nconst f = () => String.raw`a\nb`;\nreturn `c\nd`;\n";
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(json!(plan(&saved)), json!(plan(clean)));
}

#[test]
fn a_plan_survives_json() {
    let written =
        json!(plan("return [1e999, '\\ud800', class { static #a = /b/ }, await agent('c')]"));
    assert_eq!(json!(serde_json::from_value::<Plan>(written.clone()).unwrap()), written);
}
