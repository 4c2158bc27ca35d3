//! Loops, each walked once for all its rounds.

use std::collections::BTreeSet;

use super::Walker;
use super::combine::MOST_PARTS;
use super::counters::Counter;
use super::facts::root;
use super::number::Number;
use super::steps::CODE_COLUMNS;
use super::value::{Part, Shape, Value};
use super::variables::Binding;
use crate::outline::{Amount, Kind, Lane, descend};
use crate::plan::*;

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
        assigned.into_iter().for_each(|binding| self.forget(binding));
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
        let rows = match over {
            Iteration::Keys if self.goes_row_by_row() => {
                let keys = self.entries("Object.keys", &list);
                self.rows(&keys, source.span)
            }
            Iteration::Keys => vec![Part::many(Amount::any(), list.derive(Shape::Unknown))],
            Iteration::Values | Iteration::AwaitedValues => self.rows(&list, source.span),
        };
        let title = self.each_title(Some(target), source.span);
        for Part { times, value, .. } in rows {
            let element = if over == Iteration::AwaitedValues { value.resolved() } else { value };
            self.forget_assigned(node);
            self.rounds(node, title.clone(), times.clone(), |this| {
                this.bind(target, element, how);
                this.block(node, Edge::Body);
                times
            });
        }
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
        if self.goes_row_by_row()
            && update.is_some()
            && let [Counter { binding, start, step: None }] = &counters[..]
            && self.facts.usage(*binding).is_index
            && let Some((first, rounds)) = start.exact().zip(times.most)
        {
            for round in 0..rounds.min(MOST_PARTS as u64) {
                self.recall(*binding, Number::exactly(first + round as f64));
                let once = Amount::between((round < times.least).into(), Some(1));
                self.rounds(node, String::new(), once.clone(), |this| {
                    this.block(node, Edge::Body);
                    once
                });
            }
            self.forget_assigned(node);
        }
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
}

/// Whether evaluating an expression once more changes nothing.
pub fn is_plain(expr: &Expr) -> bool {
    use ExprKind::*;
    let mut is_plain_so_far = match &expr.kind {
        Call(call) => matches!(root(&call.callee).as_global(), Some("Math" | "budget")),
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
