//! The sub-workflows that a script names.

use std::sync::Arc;

use moonflow_graphs::outline::Lookup;
use moonflow_graphs::plan::{Call, Expr, Plan, Span};
use moonflow_graphs::primitives::Primitive;
use moonflow_graphs::primitives::restrictions::{Options, Refusal};
use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Facts;
use super::nesting::{Nesting, nesting};
use super::{Reference, SubWorkflow, Surroundings};
use crate::diagnostic::{Code, Finding, Severity};

/// Each one costs a search of the disk.
const MOST_LOADED: usize = 1000;

/// Loads each sub-workflow and persona once.
pub struct Children<'a> {
    surroundings: &'a dyn Surroundings,
    /// By name, and whether that is a path.
    loaded: FxHashMap<(String, bool), SubWorkflow>,
    personas: FxHashMap<String, Result<Options, Refusal>>,
}

impl<'a> Children<'a> {
    pub fn new(surroundings: &'a dyn Surroundings) -> Self {
        Self { surroundings, loaded: FxHashMap::default(), personas: FxHashMap::default() }
    }

    fn load(&mut self, reference: Reference) -> &SubWorkflow {
        let key = (reference.text().to_owned(), matches!(reference, Reference::Path(_)));
        self.loaded.entry(key).or_insert_with(|| self.surroundings.workflow(reference))
    }

    pub fn check(&mut self, facts: &Facts, findings: &mut Vec<Finding>) {
        let writes = (facts.effects())
            .any(|(_, primitive, _)| matches!(primitive, Primitive::WriteFile | Primitive::Bash));
        let may_save_workflows = writes && facts.plan.source.text.contains(".pi/workflows");
        let calls = facts.effects().filter(|(_, primitive, _)| *primitive == Primitive::Workflow);
        let mut seen = FxHashSet::default();
        let named = calls.flat_map(|(_, _, call)| references(facts, call));
        for (reference, span) in named.filter(|(it, _)| seen.insert(*it)).take(MOST_LOADED) {
            let is_path = matches!(reference, Reference::Path(_));
            let may_appear = may_save_workflows || writes && is_path;
            let (name, child) = (reference.text(), self.load(reference).clone());
            if let SubWorkflow::Found(plan) = &child {
                findings.extend(sure_failure(name, plan, span, self.surroundings));
            }
            findings.extend(judge(name, &child, span, may_appear));
        }
    }
}

impl Lookup for Children<'_> {
    fn workflow(&mut self, name: &str, is_path: bool) -> Option<Arc<Plan>> {
        // Past this, the summary says that it could not follow the call.
        if self.loaded.len() > MOST_LOADED {
            return None;
        }
        match self.load(if is_path { Reference::Path(name) } else { Reference::Name(name) }) {
            SubWorkflow::Found(plan) => Some(Arc::clone(plan)),
            _ => None,
        }
    }

    fn persona(&mut self, name: &str) -> Result<Options, Refusal> {
        if self.personas.len() > MOST_LOADED {
            return Ok(Options::new());
        }
        self.personas.entry(name.into()).or_insert_with(|| self.surroundings.persona(name)).clone()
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

fn judge(name: &str, child: &SubWorkflow, span: Span, may_appear: bool) -> Option<Finding> {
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

/// The first mistake that would stop a sub-workflow, perhaps after its caller has paid for agents.
fn sure_failure(
    name: &str,
    plan: &Plan,
    span: Span,
    surroundings: &dyn Surroundings,
) -> Option<Finding> {
    let mut findings = Vec::new();
    super::sure_failures(&Facts::of(plan), surroundings, &mut findings);
    let first = findings.into_iter().find(|found| found.code.severity() == Severity::Error)?;
    let place = format!("{}:{}", plan.source.name, plan.source.line(first.span.start));
    let message = format!("`{name}` has an error at {place}: {}", first.message);
    Some(Code::BrokenWorkflow.at(span, message, first.help))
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
