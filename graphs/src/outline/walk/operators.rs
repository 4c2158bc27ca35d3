//! Operators, and the choices that they make.

use super::Walker;
use super::number::Number;
use super::steps::CODE_COLUMNS;
use super::value::{Shape, Value};
use super::variables::Binding;
use super::wording::alternatives;
use crate::outline::{Amount, Kind, Lane};
use crate::plan::{BinaryOp, CompoundOp, Expr, ExprKind, LogicalOp, Span, UnaryOp};

impl Walker<'_, '_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: &Expr) -> Value {
        let value = self.evaluate(operand);
        value.derive(match op {
            UnaryOp::Not => value.is_truthy().map(|it| !it).into(),
            UnaryOp::Plus => value.to_number().into(),
            UnaryOp::Negate => {
                Number::exactly(0.0).arithmetic(BinaryOp::Subtract, &value.to_number()).into()
            }
            UnaryOp::TypeOf => {
                value.type_name().map_or(Shape::Unknown, |name| Shape::String(name.into()))
            }
            UnaryOp::Void => Shape::Undefined,
            UnaryOp::BitNot | UnaryOp::Delete => Shape::Unknown,
        })
    }

    pub(super) fn binary(&mut self, first: &Expr, rest: &[(BinaryOp, Expr)]) -> Value {
        let mut left = (self.evaluate(first), first.span);
        for (op, operand) in rest {
            let right = (self.evaluate(operand), operand.span);
            let span = Span { start: first.span.start, end: operand.span.end };
            left = (self.operate(*op, left, right), span);
        }
        left.0
    }

    fn operate(&mut self, op: BinaryOp, left: (Value, Span), right: (Value, Span)) -> Value {
        use BinaryOp::*;
        let (a, b) = (&left.0, &right.0);
        let is_text =
            |it: &Value| it.as_str().is_some() || it.text.is_some() && it.type_name().is_none();
        let numbers = match (&a.shape, &b.shape) {
            (Shape::Number(a), Shape::Number(b)) => Some((a, b)),
            _ => None,
        };
        let loosely_equal = || match (a.is_nullish()?, b.is_nullish()?) {
            (false, false) => a.equals(b).filter(|_| a.type_name() == b.type_name()),
            (a, b) => Some(a && b),
        };
        let shape: Shape = match op {
            Add if numbers.is_none() && (is_text(a) || is_text(b)) => {
                // Without a constant string on one side, this may be a sum after all.
                let is_sure = a.as_str().or(b.as_str()).is_some();
                let text = self.concatenate(&[left, right]);
                return if is_sure { text } else { text.vague() };
            }
            Add => numbers.map_or(Shape::Unknown, |(a, b)| a.arithmetic(op, b).into()),
            Subtract | Multiply | Divide | Remainder => {
                a.to_number().arithmetic(op, &b.to_number()).into()
            }
            StrictEqual => a.equals(b).into(),
            StrictNotEqual => a.equals(b).map(|it| !it).into(),
            LooseEqual => loosely_equal().into(),
            LooseNotEqual => loosely_equal().map(|it| !it).into(),
            Less | LessOrEqual => {
                numbers.and_then(|(a, b)| a.is_below(b, op == LessOrEqual)).into()
            }
            Greater | GreaterOrEqual => {
                numbers.and_then(|(a, b)| b.is_below(a, op == GreaterOrEqual)).into()
            }
            _ => Shape::Unknown,
        };
        self.blend([a, b]).derive(shape)
    }

    pub(super) fn compound(&mut self, op: CompoundOp, target: &Expr, operand: &Expr) -> Value {
        let old = self.evaluate(target);
        let new = match op {
            CompoundOp::Binary(op) => {
                let operand = (self.evaluate(operand), operand.span);
                self.operate(op, (old, target.span), operand)
            }
            CompoundOp::Logical(op) => self.short_circuit(op, old, target.span, operand),
        };
        self.update(target, new)
    }

    /// Writes to a place that has just been evaluated.
    pub(super) fn update(&mut self, target: &Expr, value: Value) -> Value {
        match &target.kind {
            ExprKind::Member { object, .. } => self.fill(object, &value),
            _ => self.put(target, value.clone(), Binding::Assign),
        }
        value
    }

    pub(super) fn logical(&mut self, op: LogicalOp, operands: &[Expr]) -> Value {
        let Some((first, rest)) = operands.split_first() else { return Value::default() };
        let (mut value, mut span) = (self.evaluate(first), first.span);
        for operand in rest {
            value = self.short_circuit(op, value, span, operand);
            span.end = operand.span.end;
        }
        value
    }

    fn short_circuit(&mut self, op: LogicalOp, mut left: Value, span: Span, right: &Expr) -> Value {
        let goes_on = match op {
            LogicalOp::And => left.is_truthy(),
            LogicalOp::Or => left.is_truthy().map(|it| !it),
            LogicalOp::Coalesce => left.is_nullish(),
        };
        let title = |this: &Self| match (op, this.quote(span, CODE_COLUMNS)) {
            (LogicalOp::And, test) => format!("if {test}"),
            (LogicalOp::Or, test) => crate::words::unless(&test),
            (LogicalOp::Coalesce, test) => format!("if {test} is null"),
        };
        if let (LogicalOp::Or, Shape::Number(number)) = (op, &mut left.shape) {
            (number.may_be_nan, number.is_nan) = (false, false);
        }
        if op != LogicalOp::And
            && matches!(right.kind, ExprKind::String(_))
            && left.wording().is_none()
        {
            left.text = Some(self.wording(&left, span));
        }
        let wording = left.text.clone().filter(|_| op != LogicalOp::And);
        // `files ?? []` is still `files` to a reader.
        let is_fallback = op != LogicalOp::And
            && matches!(&right.kind, ExprKind::Array(items) if items.is_empty());
        let name = left.name.filter(|_| is_fallback);
        let value = self.or_else(left, goes_on, title, right);
        Value { text: value.text.clone().or(wording), name: value.name.or(name), ..value }
    }

    /// `value`, or else that of `other` when it `is_needed`.
    pub(super) fn or_else(
        &mut self,
        value: Value,
        is_needed: Option<bool>,
        title: impl FnOnce(&Self) -> String,
        other: &Expr,
    ) -> Value {
        let (lane, other_value) =
            self.arm(String::new(), is_needed, |this| this.evaluate_for_caller(other));
        let item = (!lane.items.is_empty()).then(|| {
            let times = Amount::exactly((is_needed != Some(true)).into());
            let skipped = Lane { title: "otherwise".into(), times, items: Vec::new() };
            self.emit(Kind::Branch, other.span, vec![Lane { title: title(self), ..lane }, skipped])
        });
        let chosen = self.choose(is_needed, other_value, value);
        self.reissue(chosen, item)
    }

    pub(super) fn conditional(&mut self, test: &Expr, then: &Expr, otherwise: &Expr) -> Value {
        let holds = self.evaluate(test).is_truthy();
        let (first, a) = self.arm(String::new(), holds, |this| this.evaluate_for_caller(then));
        let (second, b) = self
            .arm(String::new(), holds.map(|it| !it), |this| this.evaluate_for_caller(otherwise));
        let item = self.either(test, first, second);
        let chosen = self.choose(holds, a, b);
        self.reissue(chosen, item)
    }

    fn evaluate_for_caller(&mut self, expr: &Expr) -> Value {
        let value = self.evaluate(expr);
        self.hand_over(value)
    }

    /// A function on the side that is ruled out is kept, so that its effects are still drawn.
    fn choose(&mut self, takes_first: Option<bool>, first: Value, second: Value) -> Value {
        match takes_first {
            Some(true) if second.carries.is_none() => first,
            Some(false) if first.carries.is_none() => second,
            _ => Value { text: alternatives(&second, &first), ..self.join(&first, &second) },
        }
    }
}
