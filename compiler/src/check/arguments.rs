//! Arguments that a primitive is sure to refuse.

use moonflow_graphs::plan::{Expr, ExprKind};
use moonflow_graphs::primitives::Primitive;

use super::facts::Facts;
use crate::diagnostic::{Code, Finding};

pub fn check(facts: &Facts, findings: &mut Vec<Finding>) {
    for (_, primitive, call) in facts.effects() {
        for position in 0..2 {
            let Some(argument) = call.argument(position) else { break };
            let mistake = mistake(primitive, position, facts.literals.resolve(argument));
            findings.extend(mistake.map(|(what, help)| {
                Code::InvalidArgument.at(argument.span, format!("`{primitive}` {what}"), help)
            }));
        }
    }
}

/// What is wrong, and what to do.
fn mistake(primitive: Primitive, position: usize, value: &Expr) -> Option<(&str, &'static str)> {
    use Primitive::*;
    Some(match (primitive, position, &value.kind) {
        (Agent, 0, ExprKind::Object(_)) => {
            ("takes its prompt as text, not an object", "write `agent(prompt, options)`")
        }
        (Agent, 0, ExprKind::Array(_)) => {
            ("takes its prompt as text, not a list", r#"join the lines with `.join("\n")`"#)
        }
        (Parallel | Race, 0, ExprKind::Function(_)) => {
            ("takes one list of functions", "put them between `[` and `]`")
        }
        (Pipeline, 1, ExprKind::Array(_)) => {
            ("takes each stage as an argument of its own", "put `...` before the list")
        }
        (Verdict, 0, ExprKind::String(_) | ExprKind::Object(_)) => {
            ("takes true or false first", "write `verdict(passed, reason)`")
        }
        _ => return None,
    })
}
