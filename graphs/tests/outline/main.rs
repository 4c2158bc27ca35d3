//! Outlines and drawings of small scripts.
#![allow(clippy::unwrap_used, clippy::panic)]

mod bounds;
mod brief;
mod drawings;
mod flow;
mod reference;
mod scale;
mod summary;

use std::sync::Arc;

use moonflow_graphs::outline::{Lookup, Outline};
use moonflow_graphs::plan::Plan;
use moonflow_graphs::primitives::Primitive;
use moonflow_graphs::primitives::restrictions::{Options, Refusal};
use serde_json::{Value, json};

/// What the scripts can call as `workflow("jury")`.
const JURY: &str = r#"export const meta = { description: "Has each claim judged." };
phase("Judge");
return await parallel(args.claims.map((claim) => () => agent(`Judge ${claim}`, { label: "juror" })));"#;

fn compile(source: &str) -> Plan {
    moonflow_compiler::compile("test.js", source).unwrap_or_else(|errors| panic!("{}", errors[0]))
}

/// Has the workflow `jury`, and personas of which `reviewer` only reads.
struct Project;

impl Lookup for Project {
    fn workflow(&mut self, name: &str, _: bool) -> Option<Arc<Plan>> {
        match name {
            "jury" => Some(Arc::new(compile(JURY))),
            "tools" => Some(Arc::new(compile("return { sh: (it) => bash(it), ask: agent };"))),
            _ => None,
        }
    }

    fn persona(&mut self, name: &str) -> Result<Options, Refusal> {
        let options = if name == "reviewer" { json!({ "tools": ["read"] }) } else { json!({}) };
        Ok(serde_json::from_value(options).unwrap())
    }

    fn accepts_options(&mut self, _: &Options) -> Result<(), Refusal> {
        Ok(())
    }

    fn refusal(&mut self, _: Primitive, _: &str) -> Option<Refusal> {
        None
    }
}

fn outline_with(source: &str, input: Option<&Value>) -> Outline {
    Outline::of(&compile(source), input, &mut Project)
}

fn outline(source: &str) -> Outline {
    outline_with(source, None)
}
