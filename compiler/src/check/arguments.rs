//! Arguments that a primitive is sure to refuse.

use moonflow_graphs::plan::{Expr, ExprKind};
use moonflow_graphs::primitives::Primitive;
use rustc_hash::FxHashSet;

use super::Surroundings;
use super::facts::Facts;
use super::guards::Guards;
use crate::diagnostic::{Code, Finding};

pub fn check(
    facts: &Facts,
    guards: &Guards,
    surroundings: &dyn Surroundings,
    findings: &mut Vec<Finding>,
) {
    // The error of a call that is not awaited on the spot may be caught somewhere else.
    let awaited = facts.exprs.iter().filter_map(|(_, expr)| match &expr.kind {
        ExprKind::Await(promise) => match promise.kind {
            ExprKind::Effect(node) => Some(node),
            _ => None,
        },
        _ => None,
    });
    let awaited: FxHashSet<_> = awaited.collect();
    for (node, primitive, call) in facts.effects() {
        for position in 0..2 {
            let Some(argument) = call.argument(position) else { break };
            let value = facts.literals.resolve(argument);
            let is_uncaught_first =
                position == 0 && awaited.contains(&node) && !guards.shelters(argument.span);
            let place = value.as_str().filter(|_| is_uncaught_first);
            let mistake = mistake(primitive, position, value)
                .or_else(|| empty_prompt(primitive, argument).filter(|_| is_uncaught_first))
                .or_else(|| misplaced(primitive, place?, surroundings));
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
        (Bash, 0, ExprKind::Array(_) | ExprKind::Object(_)) => {
            ("takes its command as one text", "write `bash(command, options)`")
        }
        (Agent | Agents | Bash | Ask, 1, ExprKind::String(_) | ExprKind::Array(_)) => {
            ("takes its options as an object", "write them as `{ name: value }`")
        }
        (Agents | Parallel | Pipeline | Race, 0, ExprKind::String(_) | ExprKind::Object(_)) => {
            ("takes a list first", "put the items between `[` and `]`")
        }
        (WriteFile | AppendFile | AppendArtifact, 1, ExprKind::Object(_) | ExprKind::Array(_)) => {
            ("writes text or bytes", "pass this through `JSON.stringify`")
        }
        _ => return None,
    })
}

/// Only one that is written in the call: an empty constant may be tested first.
fn empty_prompt(primitive: Primitive, prompt: &Expr) -> Option<(&'static str, &'static str)> {
    (primitive == Primitive::Agent && prompt.as_str()?.trim().is_empty())
        .then_some(("cannot take an empty prompt", "say what the agent is to do"))
}

pub fn misplaced(
    primitive: Primitive,
    path: &str,
    surroundings: &dyn Surroundings,
) -> Option<(&'static str, &'static str)> {
    use Primitive::*;
    let mut parts = path.trim().split(['/', '\\']);
    match primitive {
        WriteArtifact | AppendArtifact
            if path.trim().starts_with('/') || parts.any(|it| it == "..") =>
        {
            Some(("cannot leave the run's folder", "give a relative name without `..`"))
        }
        WriteArtifact | AppendArtifact if path.trim().is_empty() => {
            Some(("needs a name", "give one such as `\"notes.md\"`"))
        }
        ReadFile | WriteFile | AppendFile | ListFiles if !surroundings.holds(path) => {
            Some(("cannot leave the project", "give a path inside it, or use `bash`"))
        }
        _ => None,
    }
}
