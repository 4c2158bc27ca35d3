//! The sub-workflows that a script names, and all else that its outline looks up.

use std::sync::Arc;

use moonflow_graphs::outline::Lookup;
use moonflow_graphs::plan::{Call, Expr, Plan, Span};
use moonflow_graphs::primitives::Primitive;
use moonflow_graphs::primitives::restrictions::{Options, Refusal};
use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Facts;
use super::nesting::{Nesting, nesting};
use super::{Reference, SubWorkflow, Surroundings, arguments, options};
use crate::diagnostic::{Code, Finding, Severity};

/// Each one costs a search of the disk.
const MOST_LOADED: usize = 1000;

/// Loads each sub-workflow and persona once.
pub struct Children<'a> {
    surroundings: &'a dyn Surroundings,
    /// By name, and whether that is a path.
    loaded: FxHashMap<(String, bool), SubWorkflow>,
    personas: FxHashMap<String, Result<Options, Refusal>>,
    /// The first error in each sub-workflow, by its file.
    failures: FxHashMap<String, Option<Refusal>>,
    /// The script seems to write workflows, so one that is missing may appear.
    may_save_workflows: bool,
}

impl<'a> Children<'a> {
    pub fn new(surroundings: &'a dyn Surroundings) -> Self {
        Self {
            surroundings,
            loaded: FxHashMap::default(),
            personas: FxHashMap::default(),
            failures: FxHashMap::default(),
            may_save_workflows: false,
        }
    }

    fn load(&mut self, reference: Reference) -> &SubWorkflow {
        let key = (reference.text().to_owned(), matches!(reference, Reference::Path(_)));
        self.loaded.entry(key).or_insert_with(|| self.surroundings.workflow(reference))
    }

    /// The plan that an outline expanded under this name or path.
    pub fn loaded_plan(&self, name: &str) -> Option<&Plan> {
        [false, true].into_iter().find_map(|is_path| {
            match self.loaded.get(&(name.to_owned(), is_path))? {
                SubWorkflow::Found(plan) => Some(&**plan),
                _ => None,
            }
        })
    }

    pub fn check(&mut self, facts: &Facts, findings: &mut Vec<Finding>) {
        let writes = (facts.effects())
            .any(|(_, primitive, _)| matches!(primitive, Primitive::WriteFile | Primitive::Bash));
        self.may_save_workflows = writes && facts.plan.source.text.contains(".pi/workflows");
        let calls = facts.effects().filter(|(_, primitive, _)| *primitive == Primitive::Workflow);
        let mut seen = FxHashSet::default();
        let named = calls.flat_map(|(_, _, call)| references(facts, call));
        for (reference, span) in named.filter(|(it, _)| seen.insert(*it)).take(MOST_LOADED) {
            let is_path = matches!(reference, Reference::Path(_));
            findings.extend(self.findings(reference, span, writes && is_path));
        }
    }

    fn findings(&mut self, reference: Reference, span: Span, may_appear: bool) -> Vec<Finding> {
        let (name, child) = (reference.text(), self.load(reference).clone());
        let inside = match &child {
            SubWorkflow::Found(plan) => {
                let first = || sure_failure(name, plan, self.surroundings);
                let known = self.failures.entry(plan.source.name.clone()).or_insert_with(first);
                known.clone().map(|it| Code::BrokenWorkflow.refusing(span, it))
            }
            _ => None,
        };
        let may_appear = may_appear || self.may_save_workflows;
        inside.into_iter().chain(judge(name, &child, span, may_appear)).collect()
    }

    fn workflow_refusal(&mut self, name: &str) -> Option<Refusal> {
        if self.loaded.len() > MOST_LOADED {
            return None;
        }
        let findings = self.findings(Reference::Name(name), Span::default(), false);
        let error = findings.into_iter().find(|it| it.code.severity() == Severity::Error)?;
        Some(Refusal::new(error.message, error.help))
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

    fn accepts_options(&mut self, given: &Options) -> Result<(), Refusal> {
        options::refusal(given).map_or(Ok(()), Err)
    }

    fn refusal(&mut self, primitive: Primitive, subject: &str) -> Option<Refusal> {
        if primitive == Primitive::Workflow {
            return self.workflow_refusal(subject);
        }
        let (what, help) = arguments::misplaced(primitive, subject, self.surroundings)?;
        Some(Refusal::new(format!("`{primitive}` {what}"), help))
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
fn sure_failure(name: &str, plan: &Plan, surroundings: &dyn Surroundings) -> Option<Refusal> {
    let mut findings = Vec::new();
    super::sure_failures(&Facts::of(plan), surroundings, &mut findings);
    let first = findings.into_iter().find(|found| found.code.severity() == Severity::Error)?;
    let place = format!("{}:{}", plan.source.name, plan.source.line(first.span.start));
    let message = format!("`{name}` has an error at {place}: {}", first.message);
    Some(Refusal::new(message, first.help))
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
