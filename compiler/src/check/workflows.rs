//! The sub-workflows that a script names.

use moonflow_graphs::plan::{Call, Expr, Plan, Span};
use moonflow_graphs::primitives::Primitive;
use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::nesting::{Nesting, nesting};
use super::{Reference, SubWorkflow, Surroundings};
use crate::diagnostic::{Code, Finding};

/// Loads each sub-workflow once.
pub struct Children<'a> {
    surroundings: &'a dyn Surroundings,
    loaded: FxHashMap<Reference<'a>, SubWorkflow>,
}

impl<'a> Children<'a> {
    pub fn new(surroundings: &'a dyn Surroundings) -> Self {
        Self { surroundings, loaded: FxHashMap::default() }
    }

    pub fn check(&mut self, facts: &Facts<'a>, findings: &mut Vec<Finding>) {
        let writes = facts
            .effects()
            .any(|(_, primitive, _)| matches!(primitive, Primitive::WriteFile | Primitive::Bash));
        let may_save_workflows = writes && facts.plan.source.text.contains(".pi/workflows");
        let calls = facts.effects().filter(|(_, primitive, _)| *primitive == Primitive::Workflow);
        for (reference, span) in calls.flat_map(|(_, _, call)| references(facts, call)) {
            if self.loaded.contains_key(&reference) {
                continue;
            }
            let child = self.surroundings.workflow(reference);
            let may_appear =
                may_save_workflows || writes && matches!(reference, Reference::Path(_));
            findings.extend(judge(reference, &child, span, may_appear));
            self.loaded.insert(reference, child);
        }
    }
}

fn references<'p>(facts: &Facts<'p>, call: &'p Call) -> Vec<(Reference<'p>, Span)> {
    let literals = &facts.literals;
    let reference = |value: &'p Expr| match value.as_str() {
        Some(name) => Some((Reference::Name(name), value.span)),
        None => {
            let path = literals.fields(value)?.get("scriptPath")?;
            Some((Reference::Path(literals.text(path)?), path.span))
        }
    };
    let values = call.argument(0).map(|first| literals.alternatives(first)).unwrap_or_default();
    values.into_iter().filter_map(reference).collect()
}

fn judge(
    reference: Reference,
    child: &SubWorkflow,
    span: Span,
    may_appear: bool,
) -> Option<Finding> {
    let (Reference::Name(name) | Reference::Path(name)) = reference;
    match child {
        SubWorkflow::Missing(cause) if may_appear => Some(Code::UnwrittenWorkflow.at(
            span,
            cause,
            "the script must write it before this call",
        )),
        SubWorkflow::Missing(cause) => Some(Code::MissingWorkflow.at(
            span,
            cause,
            "correct the name, or save that workflow first",
        )),
        SubWorkflow::Caller => {
            let message = format!("`{name}` is this workflow, which cannot call itself");
            Some(Code::RecursiveWorkflow.at(span, message, "use a function for the recursive part"))
        }
        SubWorkflow::Broken(errors) => errors.first().map(|first| {
            let message = format!("`{name}` does not compile: {}", first.message);
            let help = format!("correct it at {}:{}:{}", first.file, first.line, first.column);
            Code::BrokenWorkflow.at(span, message, help)
        }),
        SubWorkflow::Found(plan) => nested(name, plan, span),
    }
}

fn nested(name: &str, plan: &Plan, span: Span) -> Option<Finding> {
    let (nesting, call) = nesting(plan)?;
    let place = format!("{}:{}", plan.source.name, plan.source.line(plan.node(call).span.start));
    let (code, calls, help) = match nesting {
        Nesting::Always => {
            (Code::NestedWorkflow, "always calls", "call its sub-workflow from here instead")
        }
        Nesting::Maybe => {
            (Code::MayNestWorkflow, "may call", "give it input that avoids that call")
        }
    };
    let message = format!("`{name}` {calls} `workflow()` at {place}, but the depth limit is 1");
    Some(code.at(span, message, help))
}
