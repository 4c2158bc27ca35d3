//! Whether a workflow calls another, which it cannot do as a sub-workflow.

use moonflow_graphs::plan::{Edge, Expr, ExprKind, FunctionId, NodeId, Plan, Step, with_stack};
use moonflow_graphs::primitives::Primitive;
use rustc_hash::FxHashSet;

use super::facts::{Facts, as_method_call};

pub enum Nesting {
    Always,
    Maybe,
}

/// How sure it is to call `workflow`, and one such call.
pub fn nesting(plan: &Plan) -> Option<(Nesting, NodeId)> {
    let is_call = |&id: &NodeId| {
        matches!(plan.node(id).step, Step::Effect { primitive: Primitive::Workflow, .. })
    };
    let any = plan.graph.node_indices().find(is_call)?;
    let mut search = Search { facts: &Facts::of(plan), entered: FxHashSet::default() };
    Some(
        search.function(FunctionId::FILE).map_or((Nesting::Maybe, any), |it| (Nesting::Always, it)),
    )
}

/// Follows only what runs whatever the input and the answers, and is not caught if it throws.
struct Search<'f, 'p> {
    facts: &'f Facts<'p>,
    entered: FxHashSet<FunctionId>,
}

impl<'p> Search<'_, 'p> {
    fn function(&mut self, id: FunctionId) -> Option<NodeId> {
        let plan = self.facts.plan;
        if !self.entered.insert(id) || plan.function(id).is_generator {
            return None;
        }
        let first_return = self.facts.returns(id).first().map(|&exit| plan.node(exit).span.start);
        let mut steps =
            (plan.block(plan.function(id).entry, Edge::Body)).scan(false, |may_have_left, step| {
                let is_reached = !*may_have_left;
                *may_have_left = first_return.is_some_and(|exit| exit < plan.node(step).span.end);
                is_reached.then_some(step)
            });
        steps.find_map(|step| match &plan.node(step).step {
            Step::Compute(value) | Step::Branch(value) | Step::Return(Some(value)) => {
                self.expr(value)
            }
            Step::Declare { value, .. } => self.expr(value.as_ref()?),
            Step::Start { .. } => self.function(plan.entry?),
            _ => None,
        })
    }

    fn expr(&mut self, expr: &'p Expr) -> Option<NodeId> {
        with_stack(|| match &expr.kind {
            ExprKind::Effect(id) => match &self.facts.plan.node(*id).step {
                Step::Effect { primitive: Primitive::Workflow, .. } => Some(*id),
                Step::Effect { call, .. } => {
                    call.arguments.iter().find_map(|it| self.expr(&it.value))
                }
                _ => None,
            },
            ExprKind::Logical(_, operands) => self.expr(operands.first()?),
            ExprKind::Conditional { test, .. } => self.expr(test),
            ExprKind::Assign { value, .. } => self.expr(value),
            ExprKind::OptionalChain(_) | ExprKind::Compound { .. } => None,
            ExprKind::Call(_) if handles_failure(expr) => None,
            ExprKind::Call(call) => {
                self.operands(expr).or_else(|| self.function(self.facts.function(&call.callee)?))
            }
            _ => self.operands(expr),
        })
    }

    fn operands(&mut self, expr: &'p Expr) -> Option<NodeId> {
        let mut found = None;
        expr.for_each_child(&mut |child| found = found.or_else(|| self.expr(child)));
        found
    }
}

fn handles_failure(call: &Expr) -> bool {
    as_method_call(call).is_some_and(|(_, method, call)| match method {
        "then" => call.arguments.len() > 1,
        _ => matches!(method, "catch" | "allSettled" | "any"),
    })
}
