//! `try`, `catch` and `finally`.

use super::Walker;
use super::value::Value;
use super::variables::Binding;
use crate::outline::{Amount, Kind, ON_ERROR};
use crate::plan::*;

impl Walker<'_, '_> {
    pub(super) fn try_statement(&mut self, node: NodeId, catch: Option<&Catch>) {
        let present = |is_there: bool| Amount::exactly(is_there.into());
        let has_finally = self.plan.follow(node, Edge::Finally).is_some();
        // Scripts wrap the parsing of their input so, and what is known of it must survive that.
        let is_safe = !has_finally && self.is_safe_block(node, Edge::Body);
        let (body, ()) =
            self.arm("try".into(), is_safe.then_some(true), |this| this.block(node, Edge::Body));
        let (handler, ()) = self.lane(ON_ERROR, present(catch.is_some()), |this| {
            this.here.is_dead |= is_safe;
            if let Some(parameter) = catch.and_then(|catch| catch.parameter.as_ref()) {
                this.bind(parameter, Value::default(), Binding::Declare);
            }
            this.block(node, Edge::Catch);
        });
        let (last, ()) =
            self.lane("finally", present(has_finally), |this| this.block(node, Edge::Finally));
        self.group(Kind::Try, self.plan.node(node).span, vec![body, handler, last]);
    }

    /// Whether a block is at most one step, which cannot throw.
    fn is_safe_block(&mut self, owner: NodeId, edge: Edge) -> bool {
        let mut steps = self.plan.block(owner, edge);
        let (Some(only), None) = (steps.next(), steps.next()) else {
            return self.plan.follow(owner, edge).is_none();
        };
        match &self.plan.node(only).step {
            Step::Compute(Expr { kind: ExprKind::Assign { target, value }, .. }) => {
                let Pattern::Place(place) = &**target else { return false };
                let is_mutable = |it| self.plan.binding(it).kind != BindingKind::Const;
                place.as_variable().is_some_and(is_mutable)
                    && self.is_safe(place)
                    && self.is_safe(value)
            }
            Step::Return(Some(value)) | Step::Compute(value) => self.is_safe(value),
            Step::Branch(test) => self.decide(test).is_some_and(|holds| {
                with_stack(|| self.is_safe_block(only, if holds { Edge::Then } else { Edge::Else }))
            }),
            _ => false,
        }
    }

    /// The outcome of a test that cannot throw, if it is known.
    fn decide(&mut self, test: &Expr) -> Option<bool> {
        self.is_safe(test).then(|| self.glance(test).is_truthy())?
    }

    fn is_safe(&mut self, expr: &Expr) -> bool {
        use ExprKind::*;
        with_stack(|| match &expr.kind {
            Undefined | Null | Boolean(_) | Number(_) | String(_) => true,
            Global(name) => name == "args" || name == "undefined",
            Variable(variable) => !self.plan.needs_check(*variable),
            Object(properties) => properties.is_empty(),
            Array(items) => items.is_empty(),
            Unary(UnaryOp::Not | UnaryOp::TypeOf, operand) => self.is_safe(operand),
            Binary { first, rest } => {
                matches!(&rest[..], [(BinaryOp::StrictEqual | BinaryOp::StrictNotEqual, other)] if self.is_safe(first) && self.is_safe(other))
            }
            Logical(_, operands) => operands.iter().all(|operand| self.is_safe(operand)),
            Conditional { test, then, otherwise } => self
                .decide(test)
                .is_some_and(|holds| self.is_safe(if holds { then } else { otherwise })),
            _ => false,
        })
    }
}
