//! Expressions in general.

use moonflow_graphs::plan::{Expr, ExprKind, LogicalOp, Step, UnaryOp, with_stack};

use super::syntax::{self, quote};
use super::{Generator, Role, Type, Value};

/// Whether evaluating this cannot assign to a variable of the running function.
pub(super) fn is_inert(expr: &Expr) -> bool {
    use ExprKind::*;
    matches!(
        expr.kind,
        Undefined | Null | Boolean(_) | Number(_) | String(_) | Variable(_) | This | Function(_)
    )
}

pub(super) fn truthy(value: &Value) -> String {
    match value.ty {
        Type::Boolean => value.code.clone(),
        Type::Int32 => format!("{value} ~= 0"),
        Type::String => format!("{value} ~= \"\""),
        _ => format!("{value} == true or {value} and truthy({value})"),
    }
}

pub(super) fn nullish(value: &Value) -> String {
    format!("{value} == nil or {value} == null")
}

impl Generator<'_> {
    /// Evaluates `expr`. At most one more temporary is in use afterwards.
    pub(super) fn expr(&mut self, expr: &Expr) -> Value {
        let height = self.height();
        let value = self.located(expr, |this| this.write_expr(expr));
        self.keep(height, value)
    }

    pub(super) fn located<T>(&mut self, expr: &Expr, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.mark.at, expr.span.start);
        let result = with_stack(|| write(self));
        self.mark.at = outer;
        result
    }

    pub(super) fn pinned(&mut self, expr: &Expr) -> Value {
        let value = self.expr(expr);
        self.pin(value)
    }

    /// Evaluates an operand that has to outlast the evaluation of `later`.
    pub(super) fn operand<'e>(
        &mut self,
        expr: &Expr,
        later: impl IntoIterator<Item = &'e Expr>,
    ) -> Value {
        if later.into_iter().all(is_inert) { self.expr(expr) } else { self.pinned(expr) }
    }

    /// As for `typeof`: a global that does not exist is `undefined`.
    pub(super) fn expr_or_undefined(&mut self, expr: &Expr) -> Value {
        match expr.as_global() {
            Some(name) => self.read_global_if_any(name),
            None => self.expr(expr),
        }
    }

    /// Evaluates `expr` for its effects alone.
    pub(super) fn discard(&mut self, expr: &Expr) {
        let height = self.height();
        self.located(expr, |this| match &expr.kind {
            ExprKind::Sequence(parts) => parts.iter().for_each(|part| this.discard(part)),
            _ if this.append(expr).is_some() => {}
            _ => _ = this.write_expr(expr),
        });
        self.release(height);
    }

    /// Lua for whether `expr` is truthy. It must be used on the next line.
    pub(super) fn condition(&mut self, expr: &Expr) -> String {
        let height = self.height();
        let condition = self.located(expr, |this| match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => format!("not ({})", this.condition(operand)),
            ExprKind::Logical(op @ (LogicalOp::And | LogicalOp::Or), operands) => {
                this.logical_condition(*op, operands)
            }
            ExprKind::Binary { first, rest } => match this.binary(first, rest) {
                (code, Type::Boolean) => code,
                (code, ty) => truthy(&this.compute(code, ty)),
            },
            // A rope is never empty, and is truthy as any table is.
            _ => truthy(&this.unflattened(expr).unwrap_or_else(|| this.write_expr(expr))),
        });
        self.release(height);
        condition
    }

    fn write_expr(&mut self, expr: &Expr) -> Value {
        if let Some(rope) = self.append(expr) {
            return self.compute(format!("flat({rope})"), Type::Unknown);
        }
        let height = self.height();
        match &expr.kind {
            ExprKind::Undefined | ExprKind::Super => Value::undefined(),
            ExprKind::Null => Value::fixed("null", Type::Unknown),
            ExprKind::Boolean(value) => Value::literal(value.to_string(), Type::Boolean),
            ExprKind::Number(value) => syntax::number(*value),
            ExprKind::String(text) => syntax::string(text),
            ExprKind::RegExp { pattern, flags } => {
                let (name, pattern) = (self.new_name("PATTERN"), syntax::string(pattern));
                self.line(format!(
                    "{name} = {name} or compile_pattern({pattern}, {})",
                    quote(flags)
                ));
                self.compute(format!("new_regexp({name})"), Type::Unknown)
            }
            ExprKind::Template { strings, values } => self.template(strings, values),
            ExprKind::TemplateStrings { cooked, raw } => self.template_strings(cooked, raw),
            ExprKind::Array(elements) => self.array(elements),
            ExprKind::Object(properties) => self.object(properties),
            ExprKind::Function(id) => self.function(*id),
            ExprKind::Class(class) => self.class(class, expr.span),
            ExprKind::Variable(variable) => self.read_variable(*variable),
            ExprKind::Global(name) => self.read_global(name),
            ExprKind::This => self.this(),
            ExprKind::NewTarget => Value::fixed("new_target", Type::Unknown),
            ExprKind::Member { .. } => self.member(expr),
            ExprKind::Call(call) => self.call(call),
            ExprKind::Effect(node) => {
                let Step::Effect { call, .. } = &self.plan.node(*node).step else {
                    return Value::undefined();
                };
                let outer = std::mem::replace(&mut self.mark.node, *node);
                let value = self.call(call);
                self.mark.node = outer;
                value
            }
            ExprKind::New { callee, arguments } => self.new_expression(callee, arguments),
            ExprKind::OptionalChain(inner) => self.optional_chain("nil", |this| this.expr(inner)),
            ExprKind::Unary(op, operand) => self.unary(*op, operand),
            ExprKind::Binary { first, rest } => {
                let (code, ty) = self.binary(first, rest);
                self.replace(height, code, ty)
            }
            ExprKind::Logical(op, operands) => self.logical(*op, operands, Self::expr),
            ExprKind::HasPrivate(name, object) => {
                let (object, name) = (self.expr(object), self.slot(*name));
                self.replace(height, format!("has_private({name}, {object})"), Type::Boolean)
            }
            ExprKind::Conditional { .. } => self.conditional(expr, Self::expr),
            ExprKind::Assign { target, value } => self.assign(target, value),
            ExprKind::Compound { op, target, value } => self.compound(*op, target, value),
            ExprKind::Update { increments, is_prefix, target } => {
                self.update(*increments, *is_prefix, target)
            }
            ExprKind::Sequence(parts) => {
                let Some((last, before)) = parts.split_last() else { return Value::undefined() };
                before.iter().for_each(|part| self.discard(part));
                self.expr(last)
            }
            ExprKind::Await(value) => {
                let value = self.expr(value);
                self.replace(height, format!("await({value})"), Type::Unknown)
            }
            ExprKind::Yield { value, delegates } => {
                self.yield_expression(value.as_deref(), *delegates)
            }
        }
    }

    pub(super) fn this(&mut self) -> Value {
        if self.lexical.derived_class.is_some() {
            self.line("if this == nil then refuse_this() end");
        }
        Value::fixed("this", Type::Unknown)
    }

    fn yield_expression(&mut self, operand: Option<&Expr>, delegates: bool) -> Value {
        let value = operand.map_or_else(Value::undefined, |operand| self.expr(operand));
        let prefix = if self.plan.function(self.mark.function).is_async { "async_" } else { "" };
        let suffix = if delegates { "_each" } else { "" };
        self.mark.role = operand.map_or(Role::Step, |operand| Role::Uses(operand.span));
        self.compute(format!("{prefix}yield{suffix}({value})"), Type::Unknown)
    }

    /// `if_cut` is the result when a link short-circuits.
    pub(super) fn optional_chain(
        &mut self,
        if_cut: &str,
        links: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let result = self.compute(if_cut, Type::Unknown);
        let end = self.new_name("cut");
        let outer = std::mem::replace(&mut self.chain_end, end.clone());
        let value = links(self);
        self.chain_end = outer;
        self.copy(&result.code, &value);
        self.line(format!("::{end}::"));
        result
    }

    /// The test of a `?.`.
    pub(super) fn cut_if_nullish(&mut self, value: &Value) {
        self.line(format!("if {} then goto {} end", nullish(value), self.chain_end));
    }
}
