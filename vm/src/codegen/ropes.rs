//! Code that builds a string without copying it at each step. See `core/ropes.lua`.

use moonflow_graphs::plan::{CompoundOp, Expr, ExprKind, LogicalOp};

use super::assignments::Place;
use super::facts::{is_sum, starts_with_value};
use super::functions::receiver;
use super::literals::joined;
use super::syntax::list;
use super::{Generator, Type, Value};

impl Generator<'_> {
    /// For `x.length`, where `x` may be a rope: `x` without making a string of it.
    pub(super) fn rope_measured_by(&mut self, expr: &Expr) -> Option<Value> {
        let ExprKind::Member { object, key, optional: false } = &expr.kind else { return None };
        if key.as_str() == Some("length") { self.unflattened(object) } else { None }
    }

    /// The value of `expr` as it is stored, if that may be a rope.
    pub(super) fn unflattened(&mut self, expr: &Expr) -> Option<Value> {
        self.facts.may_hold_rope(expr).then(|| {
            let place = self.located(expr, |this| this.place(expr));
            self.read_rope(&place)
        })
    }

    fn read_rope(&mut self, place: &Place) -> Value {
        match place {
            Place::Variable(variable) => self.checked_slot(*variable),
            Place::Member { object, key } => {
                self.compute(format!("peek({object}, {key})"), Type::Unknown)
            }
            Place::Private { object, name } => {
                self.compute(format!("peek_private({object}, {name})"), Type::Unknown)
            }
            _ => self.read(place),
        }
    }

    /// Writes `expr` if it assigns to a place that holds ropes, and gives its result, which may be
    /// one.
    pub(super) fn append(&mut self, expr: &Expr) -> Option<Value> {
        if let ExprKind::Compound { op: CompoundOp::Logical(op), target, value } = &expr.kind
            && self.facts.may_hold_rope(target)
        {
            let place = self.reused_place(target);
            let old = self.read_rope(&place);
            return Some(self.logical_assign(*op, &place, old, value));
        }
        let target = self.facts.appended_by(expr)?;
        let (place, result) = match &expr.kind {
            ExprKind::Assign { value, .. } => (self.pinned_place(target), self.rope(value)),
            ExprKind::Compound { value, .. } => {
                let place = self.reused_place(target);
                let old = self.read_rope(&place);
                (place, self.extend(old, [&**value]))
            }
            _ => return None,
        };
        match &place {
            Place::Member { object, key } => self.line(format!("poke({object}, {key}, {result})")),
            _ => self.write(&place, &result),
        }
        Some(result)
    }

    /// As [`Self::expr`], but the result may be a rope.
    pub(super) fn rope(&mut self, expr: &Expr) -> Value {
        let height = self.height();
        let value = self.located(expr, |this| match &expr.kind {
            ExprKind::Binary { first, rest } if is_sum(rest) => {
                let start = this.rope(first);
                this.extend(start, rest.iter().map(|(_, addend)| addend))
            }
            ExprKind::Template { strings, values } if starts_with_value(strings) => {
                let start = this.rope(&values[0]);
                let start = this.replace(height, format!("to_text({start})"), Type::Unknown);
                let parts = this.template_parts(&strings[1..], &values[1..]);
                this.append_parts(&start, &parts);
                start
            }
            ExprKind::Conditional { .. } => this.conditional(expr, Self::rope),
            ExprKind::Logical(op @ (LogicalOp::Or | LogicalOp::Coalesce), operands) => {
                this.logical(*op, operands, Self::rope)
            }
            _ => (this.append(expr).or_else(|| this.unflattened(expr)))
                .unwrap_or_else(|| this.expr(expr)),
        });
        self.keep(height, value)
    }

    fn extend<'e>(&mut self, start: Value, addends: impl IntoIterator<Item = &'e Expr>) -> Value {
        let result = self.compute(start, Type::Unknown);
        let height = self.height();
        for addend in addends {
            if let Some(parts) = self.parts_of(addend) {
                self.append_parts(&result, &parts);
            } else {
                let addend = self.expr(addend);
                self.line(format!("{result} = append({result}, {addend})"));
            }
            self.release(height);
        }
        result
    }

    /// Evaluates the parts of a template, or of a sum that starts with a string.
    fn parts_of(&mut self, expr: &Expr) -> Option<Vec<Value>> {
        match &expr.kind {
            ExprKind::Template { strings, values } => Some(self.template_parts(strings, values)),
            ExprKind::Binary { first, rest }
                if is_sum(rest) && matches!(first.kind, ExprKind::String(_)) =>
            {
                let (height, mut parts) = (self.height(), vec![self.expr(first)]);
                rest.iter().for_each(|(_, part)| {
                    self.add_part(&mut parts, height, part, "to_added_piece")
                });
                Some(parts)
            }
            _ => None,
        }
    }

    /// A rope takes the parts as they are, which saves making a string of them.
    fn append_parts(&mut self, total: &Value, parts: &[Value]) {
        let (pieces, text) = (list(parts), joined(parts));
        self.line(format!(
            "if may_grow({total}) then {total} = grown({total}, {total}.buffer:put({pieces})) \
             else {total} = append({total}, {text}) end"
        ));
    }

    /// What a callback of `reduce` returns.
    pub(super) fn fold_result(&mut self, value: &Expr) -> Value {
        let value = self.rope(value);
        let receiver = receiver(self.plan.function(self.mark.function));
        self.compute(format!("fold_result({receiver}, {value})"), Type::Unknown)
    }
}
