//! Loops, and how often they can go round.

use std::collections::BTreeSet;

use super::Walker;
use super::facts::variable;
use super::number::Number;
use super::steps::CODE_COLUMNS;
use super::value::{Shape, Value};
use super::variables::Binding;
use crate::outline::{Amount, Kind, Lane, descend};
use crate::plan::*;

/// A variable that grows in every round.
struct Counter<'p> {
    binding: BindingId,
    start: Number,
    step: Option<&'p Expr>,
}

/// A test that ends the loop once its counter reaches `limit`.
struct Limit<'p> {
    counter: BindingId,
    limit: &'p Expr,
    /// A round still runs when the two are equal.
    is_inclusive: bool,
}

impl<'a> Walker<'a, '_> {
    pub(super) fn repeat(&mut self, node: NodeId, scope: &Scope, head: &'a LoopHead) {
        self.open_scope(scope);
        self.block(node, Edge::Init);
        match head {
            LoopHead::Each { over, target, declares, source } => {
                let how = if *declares { Binding::Declare } else { Binding::Assign };
                self.each(node, *over, target, how, source);
            }
            LoopHead::While { test, update } => {
                self.conditional_loop(node, test.as_ref(), update.as_ref(), true)
            }
            LoopHead::DoWhile { test } => self.conditional_loop(node, Some(test), None, false),
        }
    }

    fn forget_assigned(&mut self, node: NodeId) {
        let Node { span, function, .. } = self.plan.node(node);
        let assigned: BTreeSet<_> =
            self.facts.assigned_in(*function, *span).inspect(|_| self.shared.spend(1)).collect();
        for binding in assigned {
            let longest = self.longest_slice(binding);
            self.forget(binding, longest);
        }
    }

    /// The most elements of a variable that is only ever assigned slices of a fixed length.
    fn longest_slice(&mut self, binding: BindingId) -> Option<Amount> {
        let ends = self.facts.slice_ends.get(&binding)?.as_ref()?;
        let is_trusted =
            !self.facts.usage(binding).is_changed && !self.facts.own_methods.contains("slice");
        let lengths = ends.iter().map(|end| {
            let is_fixed = variable(end).is_none_or(|it| !self.plan.binding(it).assigned);
            let value = self.glance(end);
            (is_trusted && is_fixed && value.to_number().low >= 0.0)
                .then(|| self.amount(&value, end.span, f64::floor))
        });
        lengths.reduce(|a, b| Some(a?.or(&b?)))?
    }

    fn each(
        &mut self,
        node: NodeId,
        over: Iteration,
        target: &Pattern,
        how: Binding,
        source: &Expr,
    ) {
        let list = self.evaluate_to_iterate(source);
        let (times, element) = match over {
            Iteration::Keys => (Amount::any(), list.derive(Shape::Unknown)),
            Iteration::Values => (self.length(&list, source.span), list.element()),
            Iteration::AwaitedValues => {
                (self.length(&list, source.span), list.element().resolved())
            }
        };
        self.forget_assigned(node);
        let title = self.each_title(Some(target), source.span);
        self.rounds(node, title, times.clone(), |this| {
            this.bind(target, element, how);
            this.block(node, Edge::Body);
            times
        });
    }

    /// Such as `for each file of files`.
    pub(super) fn each_title(&self, element: Option<&Pattern>, list: Span) -> String {
        let mut names = Vec::new();
        element.iter().for_each(|it| it.for_each_place(&mut |place| names.push(place.span)));
        let names: Vec<_> = names.into_iter().take(4).map(|it| self.quote(it, 30)).collect();
        let name = match element {
            Some(Pattern::Array { .. }) => format!("[{}]", names.join(", ")),
            Some(Pattern::Object { .. }) => format!("{{ {} }}", names.join(", ")),
            _ => names.concat(),
        };
        let name =
            if name.is_empty() || name.starts_with('_') { String::new() } else { name + " " };
        match self.quote(list, 60) {
            list if list.contains("=>") && !name.is_empty() => {
                format!("for each {}", name.trim_end())
            }
            list => format!("for each {name}of {list}"),
        }
    }

    /// `walk` gives the number of rounds, which is within `most`.
    fn rounds(
        &mut self,
        node: NodeId,
        title: String,
        most: Amount,
        walk: impl FnOnce(&mut Self) -> Amount,
    ) {
        let effects = self.shared.effects;
        let (lane, times) = self.lane(title, most, walk);
        let lane = Lane { times, ..lane };
        let leaves = |item: &crate::outline::Item| match item.kind {
            Kind::Exit { target, .. } => target != Some(node),
            Kind::Recursion { .. } => true,
            _ => false,
        };
        if self.shared.effects != effects || descend(&lane.items).any(leaves) {
            self.group(Kind::Loop, self.plan.node(node).span, vec![lane]);
        }
    }

    fn conditional_loop(
        &mut self,
        node: NodeId,
        test: Option<&'a Expr>,
        update: Option<&'a Expr>,
        tests_first: bool,
    ) {
        let enters =
            !tests_first || test.is_none_or(|test| self.glance(test).is_truthy() == Some(true));
        let counters = self.counters(node, test, update);
        self.forget_assigned(node);
        for Counter { binding, start, step } in &counters {
            if self.stride(*step).is_some() {
                self.recall(*binding, Number::between(start.low, f64::INFINITY));
            }
        }
        let mut times = self.bound(node, test, &counters, tests_first);
        if enters && times.least == 0 {
            times = Amount::exactly(1).up_to(&times.or(&Amount::exactly(1)));
        }
        // A test runs once more than the body.
        let tests = match tests_first && test.is_some_and(|test| !is_plain(test)) {
            true => times.or_fewer().plus(&Amount::between(0, Some(1))),
            false => times.clone(),
        };
        let title = match test.filter(|test| !matches!(test.kind, ExprKind::Boolean(true))) {
            Some(test) if tests_first => format!("while {}", self.quote(test.span, CODE_COLUMNS)),
            Some(test) => format!("once, and then while {}", self.quote(test.span, CODE_COLUMNS)),
            None => "until it is left".to_owned(),
        };
        self.rounds(node, title, tests.clone(), |this| {
            test.iter().filter(|_| tests_first).for_each(|test| drop(this.evaluate(test)));
            let times = if this.items.is_empty() { times } else { tests };
            let was_dead = this.here.is_dead;
            this.block(node, Edge::Body);
            this.here.is_dead = was_dead;
            // A `continue` comes here too, so these follow even a body that never reaches its end.
            let tail = update.into_iter().chain(test.filter(|_| !tests_first));
            let (mut items, ()) = this
                .lane("", Amount::exactly(1), |this| tail.for_each(|it| drop(this.evaluate(it))));
            if !items.items.is_empty() {
                this.shared.doubts.unbounded |= descend(&items.items)
                    .any(|it| it.effect().is_some_and(|it| it.agent.is_some()));
                this.items.append(&mut items.items);
            }
            times
        });
    }

    /// The value of an expression that does nothing; otherwise unknown.
    pub(super) fn glance(&mut self, expr: &Expr) -> Value {
        if is_plain(expr) { self.collect(|this| this.evaluate(expr)).1 } else { Value::default() }
    }

    /// The steps that every round reaches, unless it leaves the loop.
    fn sure_steps(&self, node: NodeId) -> Vec<NodeId> {
        let mut steps: Vec<_> = self.plan.block(node, Edge::Body).collect();
        if let [only] = steps[..]
            && matches!(self.plan.node(only).step, Step::Block(_))
            && !self.is_jump_target(only)
        {
            steps = self.plan.block(only, Edge::Body).collect();
        }
        let first_continue = self.facts.first_continue.get(&node).copied().unwrap_or(u32::MAX);
        steps.retain(|&step| self.plan.node(step).span.end <= first_continue);
        steps
    }

    fn counters(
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

    fn bound(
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
    fn stride(&mut self, step: Option<&Expr>) -> Option<Number> {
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
        ExprKind::Update { increments: true, target, .. } => Some((variable(target)?, None)),
        ExprKind::Compound { op: CompoundOp::Binary(BinaryOp::Add), target, value } => {
            Some((variable(target)?, Some(value)))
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
        ExprKind::Update { increments: true, target, .. } => variable(target)?,
        _ => variable(first)?,
    };
    Some(Limit { counter, limit, is_inclusive })
}

/// Whether evaluating an expression once more changes nothing.
fn is_plain(expr: &Expr) -> bool {
    use ExprKind::*;
    let mut is_plain_so_far = match &expr.kind {
        Call(call) => {
            matches!(&super::facts::root(&call.callee).kind, Global(name) if name == "Math" || name == "budget")
        }
        Undefined
        | Null
        | Boolean(_)
        | Number(_)
        | String(_)
        | Variable(_)
        | Global(_)
        | Member { .. } => true,
        OptionalChain(_) | Binary { .. } | Logical(..) | Conditional { .. } => true,
        Unary(op, _) => *op != UnaryOp::Delete,
        _ => false,
    };
    expr.for_each_child(&mut |child| {
        is_plain_so_far = is_plain_so_far && with_stack(|| is_plain(child))
    });
    is_plain_so_far
}
