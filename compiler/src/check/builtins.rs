//! Calls of JavaScript's own functions that can only throw.

use std::cell::LazyCell;

use moonflow_graphs::plan::{Argument, Expr, ExprKind};
use moonflow_graphs::primitives::STATIC_FUNCTIONS;
use moonflow_graphs::spelling::suggest;
use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::guards::Guards;
use crate::diagnostic::{Code, Finding, MOST_REPORTED};
use crate::lower::literal::regex_problem;

/// What a namespace inherits from `Object.prototype` or `Function.prototype`.
#[rustfmt::skip]
const INHERITED: &[&str] = &[
    "apply", "bind", "call", "constructor", "hasOwnProperty", "isPrototypeOf",
    "propertyIsEnumerable", "toLocaleString", "toString", "valueOf",
];

pub fn check(facts: &Facts, guards: &Guards, findings: &mut Vec<Finding>) {
    let mut missing = Vec::new();
    for (_, expr) in facts.exprs.iter().filter(|(_, expr)| !guards.shelters(expr.span)) {
        match &expr.kind {
            ExprKind::Call(call) if !call.optional => {
                missing.extend(missing_function(&call.callee));
                findings.extend(bad_pattern(&call.callee, &call.arguments));
            }
            ExprKind::New { callee, arguments } => findings.extend(bad_pattern(callee, arguments)),
            _ => {}
        }
    }
    // A script that does anything with the name but call it may define it, or test for it.
    let words = || facts.plan.source.text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let mentions = LazyCell::new(|| tally(words()));
    let calls = tally(missing.iter().map(|(_, name, _)| *name));
    missing.retain(|(_, name, _)| mentions.get(name) == calls.get(name));
    for (callee, _, known) in missing.into_iter().take(MOST_REPORTED + 1) {
        findings.extend(callee.as_field().map(|(owner, name)| {
            let owner = facts.plan.source.slice(owner.span);
            let message = format!("`{owner}` has no function `{name}`");
            Code::Undeclared.at(callee.span, message, suggest(name, known.iter().copied()))
        }));
    }
}

fn tally<'a>(words: impl Iterator<Item = &'a str>) -> FxHashMap<&'a str, usize> {
    let mut counts = FxHashMap::default();
    words.for_each(|word| *counts.entry(word).or_default() += 1);
    counts
}

/// For `Math.flor`: itself, the name, and the functions that `Math` has.
fn missing_function(callee: &Expr) -> Option<(&Expr, &str, &'static [&'static str])> {
    let (owner, name) = callee.as_field()?;
    let owner = owner.as_global()?;
    let (_, known) = STATIC_FUNCTIONS.iter().find(|(namespace, _)| *namespace == owner)?;
    (!known.contains(&name) && !INHERITED.contains(&name)).then_some((callee, name, known))
}

fn bad_pattern(callee: &Expr, arguments: &[Argument]) -> Option<Finding> {
    if callee.as_global() != Some("RegExp") || arguments.iter().any(|it| it.spread) {
        return None;
    }
    let pattern = &arguments.first()?.value;
    let flags = arguments.get(1).map_or(Some(""), |flags| flags.value.as_str())?;
    let message =
        format!("invalid regular expression: {}", regex_problem(pattern.as_str()?, flags)?);
    let help =
        "in a string, put two backslashes before each special character that stands for itself";
    Some(Code::InvalidArgument.at(pattern.span, message, help))
}
