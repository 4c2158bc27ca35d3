//! Expressions that choose what to evaluate. They jump, since Lua nests only 200 blocks.

use moonflow_graphs::plan::{Expr, ExprKind, LogicalOp, Span};

use super::cutting::cut;
use super::expressions::{nullish, truthy};
use super::{Generator, Type, Value};

/// [`Generator::expr`], or [`Generator::rope`].
type Evaluate<G> = fn(&mut G, &Expr) -> Value;

/// The test on the left operand under which the right one is evaluated.
pub(super) fn continues(op: LogicalOp, left: &Value) -> String {
    match op {
        LogicalOp::And => truthy(left),
        LogicalOp::Or => format!("not ({})", truthy(left)),
        LogicalOp::Coalesce => nullish(left),
    }
}

/// The type of a result that is one of several.
fn either(so_far: Option<Type>, other: Type) -> Option<Type> {
    Some(if so_far.is_none_or(|ty| ty == other) { other } else { Type::Unknown })
}

impl Generator<'_> {
    /// `body` may not declare a Lua local outside a block of its own.
    pub(super) fn only_if(&mut self, condition: &str, body: impl FnOnce(&mut Self)) {
        let end = self.new_name("skipped");
        self.line(format!("if not ({condition}) then goto {end} end"));
        body(self);
        self.line(format!("::{end}::"));
    }

    pub(super) fn expr_into(&mut self, target: &str, expr: &Expr) -> Type {
        self.evaluate_into(target, expr, Self::expr)
    }

    /// However long `expr` is, a jump can pass it.
    fn evaluate_into(&mut self, target: &str, expr: &Expr, evaluate: Evaluate<Self>) -> Type {
        let mut ty = Type::Unknown;
        self.each_part(
            &[expr],
            |expr| expr.span,
            [target],
            |this, [target], expr| {
                let value = evaluate(this, expr);
                this.copy(target, &value);
                ty = value.ty;
            },
        );
        ty
    }

    pub(super) fn logical(
        &mut self,
        op: LogicalOp,
        operands: &[Expr],
        evaluate: Evaluate<Self>,
    ) -> Value {
        let (result, mut ty) = (self.temporary(), None);
        self.each_part(
            operands,
            |operand| operand.span,
            [&result],
            |this, [result], operand| {
                let left = ty.map(|ty| Value::fixed(result, ty));
                let mut write = |this: &mut Self| {
                    ty = either(ty, this.evaluate_into(result, operand, evaluate))
                };
                match left {
                    None => write(this),
                    Some(left) => this.only_if(&continues(op, &left), write),
                }
            },
        );
        Value::fixed(result, ty.unwrap_or(Type::Unknown))
    }

    /// `&&` or `||`, where only the truth of the result matters.
    pub(super) fn logical_condition(&mut self, op: LogicalOp, operands: &[Expr]) -> String {
        let (result, mut is_first) = (self.temporary(), true);
        let negation = if op == LogicalOp::Or { "not " } else { "" };
        self.each_part(
            operands,
            |operand| operand.span,
            [&result],
            |this, [result], operand| {
                let write = |this: &mut Self| {
                    let condition = this.condition(operand);
                    this.line(format!("{result} = {condition}"));
                };
                if std::mem::take(&mut is_first) {
                    write(this);
                } else {
                    this.only_if(&format!("{negation}{result}"), write);
                }
            },
        );
        result
    }

    pub(super) fn conditional(&mut self, mut expr: &Expr, evaluate: Evaluate<Self>) -> Value {
        let mut links = Vec::new();
        while let ExprKind::Conditional { test, then, otherwise } = &expr.kind {
            links.push((Some(&**test), &**then));
            expr = otherwise;
        }
        links.push((None, expr));
        let span_of = |&(test, value): &(Option<&Expr>, &Expr)| Span {
            start: test.unwrap_or(value).span.start,
            end: value.span.end,
        };
        let (result, mut ty) = (self.temporary(), None);
        // A region cannot jump past those after it, so each looks for a result first.
        let is_cut = cut(&links, span_of).is_some();
        if is_cut {
            self.line(format!("{result} = UNINITIALISED"));
        }
        self.in_runs(&links, span_of, [&result], |this, [result], run| {
            let end = this.new_name("picked");
            if is_cut {
                this.line(format!("if {result} ~= UNINITIALISED then goto {end} end"));
            }
            for &(test, value) in run {
                let mut write =
                    |this: &mut Self| ty = either(ty, this.evaluate_into(result, value, evaluate));
                let Some(test) = test else {
                    write(this);
                    continue;
                };
                let condition = this.condition(test);
                this.only_if(&condition, |this| {
                    write(this);
                    this.line(format!("goto {end}"));
                });
            }
            this.line(format!("::{end}::"));
        });
        Value::fixed(result, ty.unwrap_or(Type::Unknown))
    }
}
