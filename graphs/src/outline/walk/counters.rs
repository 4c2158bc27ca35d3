//! How often a loop can go round, from the variables that grow in every round.

use super::Walker;
use super::loops::is_plain;
use super::number::Number;
use super::value::Shape;
use crate::outline::Amount;
use crate::plan::*;

/// A variable that grows in every round.
pub struct Counter<'p> {
    pub binding: BindingId,
    pub start: Number,
    pub step: Option<&'p Expr>,
}

/// A test that ends the loop once its counter reaches `limit`.
struct Limit<'p> {
    counter: BindingId,
    limit: &'p Expr,
    /// A round still runs when the two are equal.
    is_inclusive: bool,
}

impl<'a> Walker<'a, '_> {
    /// The steps that every round reaches, unless it leaves the loop.
    fn sure_steps(&self, node: NodeId) -> Vec<NodeId> {
        let mut steps: Vec<_> = self.plan.block(node, Edge::Body).collect();
        if let [only] = steps[..]
            && matches!(self.plan.node(only).step, Step::Block(_))
            && !self.facts.break_targets.contains(&only)
        {
            steps = self.plan.block(only, Edge::Body).collect();
        }
        let first_continue = self.facts.first_continue.get(&node).copied().unwrap_or(u32::MAX);
        steps.retain(|&step| self.plan.node(step).span.end <= first_continue);
        steps
    }

    pub(super) fn counters(
        &mut self,
        node: NodeId,
        test: Option<&'a Expr>,
        update: Option<&'a Expr>,
    ) -> Vec<Counter<'a>> {
        let (plan, facts) = (self.plan, self.facts);
        let Node { span, function, .. } = plan.node(node);
        let steps =
            self.sure_steps(node).into_iter().filter_map(|step| match &plan.node(step).step {
                Step::Compute(expr) | Step::Declare { value: Some(expr), .. } => Some(expr),
                Step::Branch(test) => Some(compared(test)),
                _ => None,
            });
        let in_init = |binding| {
            plan.block(node, Edge::Init)
                .flat_map(|it| facts.assigned_in(*function, plan.node(it).span))
                .filter(|it| *it == binding)
                .count()
        };
        let grows_alone = |(binding, _): &(BindingId, _)| {
            let assignments =
                facts.assigned_in(*function, *span).filter(|it| it == binding).count();
            assignments == 1 + in_init(*binding) && plan.binding(*binding).owner == *function
        };
        let conditions = test.into_iter().flat_map(|test| operands(test, LogicalOp::And));
        let growing: Vec<_> = conditions
            .map(compared)
            .chain(update)
            .chain(steps)
            .filter_map(increment)
            .take(4)
            .filter(grows_alone)
            .collect();
        let counter = |(binding, step)| match self.read(binding).shape {
            Shape::Number(start) if !start.may_be_nan && start.low.abs() < 1e15 => {
                Some(Counter { binding, start, step })
            }
            _ => None,
        };
        growing.into_iter().filter_map(counter).collect()
    }

    pub(super) fn bound(
        &mut self,
        node: NodeId,
        test: Option<&'a Expr>,
        counters: &[Counter],
        tests_first: bool,
    ) -> Amount {
        let conditions = test.map_or_else(Vec::new, |test| operands(test, LogicalOp::And));
        let one_more = Amount::exactly(1);
        let mut bounds = Vec::new();
        for limit in conditions.iter().filter_map(|it| limit(it, false)) {
            bounds.extend(self.rounds_until(&limit, counters).map(|rounds| {
                match (tests_first, conditions.len()) {
                    (true, 1) if test.is_some_and(is_plain) => rounds,
                    (true, _) => rounds.or_fewer(),
                    (false, _) if test.is_some_and(is_plain) => rounds.or(&one_more).or_fewer(),
                    (false, _) => rounds.plus(&one_more).or_fewer(),
                }
            }));
        }
        for step in self.sure_steps(node) {
            for limit in self.leaving_tests(step, node).into_iter().filter_map(|it| limit(it, true))
            {
                // Nothing reaches NaN.
                if !self.glance(limit.limit).to_number().may_be_nan {
                    bounds.extend(
                        self.rounds_until(&limit, counters).map(|it| it.plus(&one_more).or_fewer()),
                    );
                }
            }
        }
        bounds.into_iter().reduce(|a, b| a.capped(&b)).unwrap_or_else(Amount::any)
    }

    /// The conditions of a step like `if (a || b) break`.
    fn leaving_tests(&self, step: NodeId, node: NodeId) -> Vec<&'a Expr> {
        let plan = self.plan;
        let leaves = |last| match plan.node(last).step {
            Step::Break(target) => target == node,
            Step::Return(_) | Step::Throw(_) => true,
            _ => false,
        };
        match &plan.node(step).step {
            Step::Branch(test) if plan.block(step, Edge::Then).last().is_some_and(leaves) => {
                operands(test, LogicalOp::Or)
            }
            _ => Vec::new(),
        }
    }

    /// What a counter gains in a round, if that is surely 1 or more.
    pub(super) fn stride(&mut self, step: Option<&Expr>) -> Option<Number> {
        match step.map(|step| self.glance(step).shape) {
            None => Some(Number::exactly(1.0)),
            Some(Shape::Number(step)) if step.low >= 1.0 && !step.may_be_nan => Some(step),
            Some(_) => None,
        }
    }

    fn rounds_until(&mut self, limit: &Limit, counters: &[Counter]) -> Option<Amount> {
        let Counter { start, step, .. } = counters.iter().find(|it| it.binding == limit.counter)?;
        let step = self.stride(*step)?;
        let (value, span) = (self.glance(limit.limit), limit.limit.span);
        let round = if limit.is_inclusive { f64::floor } else { f64::ceil };
        // Rounds from 0 in steps of 1, and how many more this loop makes than that.
        let plain = self.amount(&value, span, round);
        let extra = start.exact().map(|start| f64::from(u8::from(limit.is_inclusive)) - start);
        if step.exact() == Some(1.0) && extra == Some(0.0) {
            return Some(plain);
        }
        if start.exact()?.fract() != 0.0 || step.low.fract() != 0.0 {
            return None;
        }
        let distance =
            value.to_number().rounded(round).arithmetic(BinaryOp::Add, &Number::exactly(extra?));
        let (least, most) = distance.arithmetic(BinaryOp::Divide, &step).counts(f64::ceil);
        let formula = plain.plus(&Amount::exactly(extra? as u64));
        Some(match (step.exact(), extra?) {
            (Some(1.0), 1.0..) if least == formula.least && value.to_number().low >= 0.0 => formula,
            _ if most.is_some() && value.to_number().exact().is_some() => {
                Amount::between(least, most)
            }
            _ => Amount::between(least, most).with_ceiling(&formula),
        })
    }
}

fn operands(test: &Expr, op: LogicalOp) -> Vec<&Expr> {
    match &test.kind {
        ExprKind::Logical(found, operands) if *found == op => operands.iter().collect(),
        _ => vec![test],
    }
}

/// The left side of a comparison, which may count too, as in `tries++ < 3`.
fn compared(test: &Expr) -> &Expr {
    match &test.kind {
        ExprKind::Binary { first, .. } => first,
        _ => test,
    }
}

/// The variable of `i++` or `i += step`.
fn increment(expr: &Expr) -> Option<(BindingId, Option<&Expr>)> {
    match &expr.kind {
        ExprKind::Update { increments: true, target, .. } => Some((target.as_variable()?, None)),
        ExprKind::Compound { op: CompoundOp::Binary(BinaryOp::Add), target, value } => {
            Some((target.as_variable()?, Some(value)))
        }
        _ => None,
    }
}

/// Reads `i < n`, or `i >= n` in a test that `leaves` the loop.
fn limit(test: &Expr, leaves: bool) -> Option<Limit<'_>> {
    let ExprKind::Binary { first, rest } = &test.kind else { return None };
    let [(op, limit)] = rest.as_slice() else { return None };
    let is_inclusive = match (op, leaves) {
        (BinaryOp::Less, false) | (BinaryOp::GreaterOrEqual, true) => false,
        (BinaryOp::LessOrEqual, false) | (BinaryOp::Greater, true) => true,
        _ => return None,
    };
    let counter = match &first.kind {
        ExprKind::Update { increments: true, target, .. } => target.as_variable()?,
        _ => first.as_variable()?,
    };
    Some(Limit { counter, limit, is_inclusive })
}
