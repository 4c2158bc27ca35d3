//! Whether a script can run off its end.

use moonflow_graphs::plan::{
    Edge, Expr, ExprKind, Form, FunctionId, LoopHead, NodeId, Pattern, Span, Step, with_stack,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Facts;
use crate::diagnostic::{Code, Finding};

pub fn check(facts: &Facts, findings: &mut Vec<Finding>) {
    let plan = facts.plan;
    let mut flow = Flow {
        facts,
        broken: Default::default(),
        continued: Default::default(),
        comes_back: Default::default(),
    };
    let entry = plan.function(FunctionId::FILE).entry;
    if plan.form != Form::Script || !flow.block(entry, Edge::Body) {
        return;
    }
    let last = plan.block(entry, Edge::Body).last().map(|last| plan.node(last));
    let help = match last.map(|last| &last.step) {
        Some(Step::Compute(_)) => {
            "put `return` before this to make it the result, or add `return null;` after it".into()
        }
        Some(Step::Declare { target: Pattern::Place(name), .. }) => {
            format!("add `return {};` as the last line", plan.source.slice(name.span))
        }
        _ if facts.returns(FunctionId::FILE).is_empty() => {
            "add `return null;` as the last line, or return the workflow's result there".into()
        }
        _ => "some path through this does not return: add `return null;` after it".to_owned(),
    };
    let span = last.map_or_else(Span::default, |last| last.span);
    findings.push(Code::MissingReturn.at(span, "the script can end without `return`", help));
}

struct Flow<'f, 'p> {
    facts: &'f Facts<'p>,
    /// The targets of the jumps that can be reached.
    broken: FxHashSet<NodeId>,
    continued: FxHashSet<NodeId>,
    comes_back: FxHashMap<FunctionId, bool>,
}

fn is_always_true(test: &Expr) -> bool {
    matches!(test.kind, ExprKind::Boolean(true))
        || matches!(test.kind, ExprKind::Number(n) if n != 0.0)
}

/// Each method says whether control can go on to what follows.
impl<'p> Flow<'_, 'p> {
    fn block(&mut self, owner: NodeId, edge: Edge) -> bool {
        self.chain(self.facts.plan.follow(owner, edge))
    }

    fn chain(&mut self, first: Option<NodeId>) -> bool {
        with_stack(|| {
            self.facts.plan.chain(first).all(|id| self.step(id) | self.broken.contains(&id))
        })
    }

    fn step(&mut self, id: NodeId) -> bool {
        let plan = self.facts.plan;
        match &plan.node(id).step {
            Step::Return(_) | Step::Throw(_) | Step::Start { .. } => false,
            Step::Break(target) => {
                self.broken.insert(*target);
                false
            }
            Step::Continue(target) => {
                self.continued.insert(*target);
                false
            }
            Step::Branch(test) if is_always_true(test) => self.block(id, Edge::Then),
            Step::Branch(_) => self.block(id, Edge::Then) | self.block(id, Edge::Else),
            Step::Block(_) => self.block(id, Edge::Body),
            Step::Try { catch } => {
                let ends =
                    self.block(id, Edge::Body) | (catch.is_some() && self.block(id, Edge::Catch));
                self.block(id, Edge::Finally) && ends
            }
            Step::Switch { tests, .. } => {
                let last = plan.cases(id).into_iter().fold(true, |_, case| self.chain(case));
                last || tests.iter().all(Option::is_some)
            }
            Step::Loop { head, .. } => self.repetition(id, head),
            Step::Compute(value) => self.call_comes_back(value),
            Step::Entry(_) | Step::Declare { .. } | Step::Effect { .. } => true,
        }
    }

    fn repetition(&mut self, id: NodeId, head: &LoopHead) -> bool {
        let repeats = self.block(id, Edge::Body) | self.continued.contains(&id);
        match head {
            LoopHead::While { test, .. } => !test.as_ref().is_none_or(is_always_true),
            LoopHead::DoWhile { test } => repeats && !is_always_true(test),
            LoopHead::Each { .. } => true,
        }
    }

    /// False for a call of a helper that always throws.
    fn call_comes_back(&mut self, value: &'p Expr) -> bool {
        let (value, is_awaited) = match &value.kind {
            ExprKind::Await(inner) => (&**inner, true),
            _ => (value, false),
        };
        let ExprKind::Call(call) = &value.kind else { return true };
        let Some(id) = self.facts.function(&call.callee) else { return true };
        let function = self.facts.plan.function(id);
        if function.is_generator
            || function.is_async && !is_awaited
            || !self.facts.returns(id).is_empty()
        {
            return true;
        }
        if let Some(&known) = self.comes_back.get(&id) {
            return known;
        }
        self.comes_back.insert(id, true);
        let comes_back = self.block(function.entry, Edge::Body);
        self.comes_back.insert(id, comes_back);
        comes_back
    }
}
