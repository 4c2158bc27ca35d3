//! Outlines and drawings of small scripts.
#![allow(clippy::unwrap_used, clippy::panic)]

mod bounds;
mod drawings;
mod flow;
mod reference;
mod scale;
mod summary;

use std::sync::Arc;

use moonflow_graphs::outline::Outline;
use moonflow_graphs::plan::Plan;
use serde_json::Value;

/// What the scripts can call as `workflow("jury")`.
const JURY: &str = r#"export const meta = { description: "Has each claim judged." };
phase("Judge");
return await parallel(args.claims.map((claim) => () => agent(`Judge ${claim}`, { label: "juror" })));"#;

fn compile(source: &str) -> Plan {
    moonflow_compiler::compile("test.js", source).unwrap_or_else(|errors| panic!("{}", errors[0]))
}

fn outline_with(source: &str, input: Option<&Value>) -> Outline {
    Outline::of(&compile(source), input, &mut |name, _| {
        (name == "jury").then(|| Arc::new(compile(JURY)))
    })
}

fn outline(source: &str) -> Outline {
    outline_with(source, None)
}
