//! Scripts whose naive expansion would be huge or deep.

use moonflow_graphs::draw;
use moonflow_graphs::outline::{Outline, Touch};
use moonflow_graphs::plan::MAX_BLOCK_DEPTH;
use serde_json::json;

use crate::{outline, outline_with};

fn draw_all(outline: &Outline) {
    let drawings = [
        draw::text(outline, None, 80).to_string(),
        draw::svg(outline, None),
        draw::mermaid(outline, None),
        draw::dot(outline, None),
        draw::json(outline, None).unwrap(),
    ];
    assert!(drawings.iter().all(|drawing| drawing.contains("needle")));
}

#[test]
fn helpers_that_double_at_each_level_are_not_all_expanded() {
    let level = |n| format!("async function f{n}() {{ await f{0}(); await f{0}() }}\n", n - 1);
    let helpers: String = (1..=60).map(level).collect();
    let outline = outline(&format!(
        "const f0 = () => agent('a');\n{helpers}await f60(); await bash('needle')"
    ));
    assert!(outline.all().count() < 30_000);
    assert_eq!(outline.summary.agents.most, None);
    assert!(outline.all().any(|item| item.effect().is_some_and(|it| it.subject == "needle")));
}

#[test]
fn a_chain_of_helpers_that_is_too_long_to_follow_promises_nothing() {
    let helpers: String =
        (1..=3000).map(|n| format!("const f{n} = () => f{}();\n", n - 1)).collect();
    let outline = outline(&format!("const f0 = () => bash('needle');\n{helpers}await f3000()"));
    assert!(outline.summary.touches.contains(&Touch::Unknown));
    assert_eq!(outline.summary.agents.most, None);
}

#[test]
fn the_deepest_nesting_that_compiles_is_drawn() {
    let depth = MAX_BLOCK_DEPTH;
    draw_all(&outline(&format!(
        "{}await bash('needle'){}",
        "for (const x of args.a) { ".repeat(depth),
        "}".repeat(depth)
    )));
    draw_all(&outline(&format!(
        "{}await bash('needle')",
        "if (args.a) await agent('a'); else ".repeat(1500)
    )));
    draw_all(&outline(&format!("await bash('needle'){}", ".then(x => agent(x))".repeat(600))));
    draw_all(&outline(&format!(
        "const v0 = [() => bash('needle')];{}new Set(v9000)",
        (1..=9000).map(|n| format!("const v{n} = [v{}];", n - 1)).collect::<String>()
    )));
}

#[test]
fn spreading_a_long_list_many_times_keeps_its_count() {
    let tasks = "() => agent('needle'), ".repeat(3000);
    let spreads = "...tasks, ".repeat(3000);
    let outline = outline(&format!(
        "const tasks = [{tasks}];\nconst all = [{spreads}];
        for (let i = 0; i < all.length; i++) await agent('a')"
    ));
    assert!(outline.summary.agents.is(9_000_000), "{}", outline.summary.agents);
}

#[test]
fn a_large_input_leaves_the_helpers_followed() {
    let rows: Vec<_> = (0..100_000).map(|id| json!({ "id": id, "size": id })).collect();
    let source =
        "const ask = () => agent('a');\nawait ask();\nfor (const row of args.rows) await ask()";
    let agents = outline_with(source, Some(&json!({ "rows": rows }))).summary.agents;
    assert!(agents.is(100_001), "{agents}");
}
