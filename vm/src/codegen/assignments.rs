//! Places: the variables and members that are read, assigned to and deleted.

use moonflow_graphs::plan::{CompoundOp, Expr, ExprKind, Key, LogicalOp, Pattern, Text, Variable};

use super::choices::continues;
use super::expressions::is_inert;
use super::operators::number;
use super::patterns::Store;
use super::{Form, Generator, Type, Value, syntax};

/// A place whose object and key have been evaluated.
pub(super) enum Place<'e> {
    Variable(Variable),
    Global(&'e str),
    Member {
        object: Value,
        key: Value,
    },
    Private {
        object: Value,
        name: Value,
    },
    Super {
        key: Value,
    },
    /// Anything else: it has been evaluated, and cannot be assigned to.
    Value(Value),
}

impl Generator<'_> {
    pub(super) fn place<'e>(&mut self, expr: &'e Expr) -> Place<'e> {
        let (object, key, optional) = match &expr.kind {
            ExprKind::Variable(variable) => return Place::Variable(*variable),
            ExprKind::Global(name) => return Place::Global(name),
            ExprKind::Member { object, key, optional } => (object, &**key, *optional),
            _ => return Place::Value(self.expr(expr)),
        };
        if matches!(object.kind, ExprKind::Super) {
            self.this();
            return Place::Super { key: self.key_value(key) };
        }
        let object = match key {
            Key::Computed(key) => self.operand(object, [key]),
            _ => self.expr(object),
        };
        let object = self.prefix(object);
        if optional {
            self.cut_if_nullish(&object);
        }
        let place = match key {
            Key::Private(name) => Place::Private { object, name: self.slot(*name) },
            _ => Place::Member { object, key: self.key_value(key) },
        };
        // In a chain over several lines, the name is where the reader looks.
        if let Key::Named(Text::Unicode(name)) = key {
            self.mark.at = expr.span.end.saturating_sub(name.len() as u32).max(expr.span.start);
        }
        place
    }

    /// A place that stays the same, whatever is evaluated before it is used.
    pub(super) fn pinned_place<'e>(&mut self, expr: &'e Expr) -> Place<'e> {
        match self.place(expr) {
            Place::Member { object, key } => {
                Place::Member { object: self.pin(object), key: self.pin(key) }
            }
            Place::Private { object, name } => Place::Private { object: self.pin(object), name },
            Place::Super { key } => Place::Super { key: self.pin(key) },
            other => other,
        }
    }

    /// A place that is read and then written.
    pub(super) fn reused_place<'e>(&mut self, expr: &'e Expr) -> Place<'e> {
        match self.pinned_place(expr) {
            Place::Member { object, key } if key.ty == Type::Unknown => {
                let key = self.compute(format!("member_key({object}, {key})"), Type::Unknown);
                Place::Member { object, key }
            }
            other => other,
        }
    }

    /// The key as it was written, before any conversion.
    pub(super) fn key_value(&mut self, key: &Key) -> Value {
        match key {
            Key::Named(name) => syntax::key(name),
            Key::Computed(key) => self.expr(key),
            Key::Private(name) => self.slot(*name),
        }
    }

    pub(super) fn converted_key(&mut self, key: &Key) -> Value {
        let height = self.height();
        let value = self.key_value(key);
        match key {
            Key::Computed(_) => self.replace(height, format!("to_key({value})"), Type::Unknown),
            _ => value,
        }
    }

    /// Lua that reads the place, to be used on the next line.
    fn reading(&mut self, place: &Place) -> Result<Value, String> {
        Err(match place {
            Place::Variable(variable) => return Ok(self.read_variable(*variable)),
            Place::Global(name) => return Ok(self.read_global(name)),
            Place::Value(value) => return Ok(value.clone()),
            Place::Member { object, key } => format!("{object}[{key}]"),
            Place::Private { object, name } => format!("get_private({object}, {name})"),
            Place::Super { key } => format!("get_super({}, {key}, this)", self.lexical.home),
        })
    }

    pub(super) fn read(&mut self, place: &Place) -> Value {
        self.reading(place).unwrap_or_else(|code| self.compute(code, Type::Unknown))
    }

    pub(super) fn member(&mut self, expr: &Expr) -> Value {
        let height = self.height();
        if let Some(rope) = self.rope_measured_by(expr) {
            return self.replace(height, format!("rope_length({rope})"), Type::Unknown);
        }
        let place = self.place(expr);
        self.reading(&place).unwrap_or_else(|code| self.replace(height, code, Type::Unknown))
    }

    pub(super) fn write(&mut self, place: &Place, value: &Value) {
        let text = match place {
            Place::Variable(variable) => return self.write_variable(*variable, value),
            Place::Global(name) => return self.write_global(name, value),
            // An array's length is a raw field, so Lua would store it unseen.
            Place::Member { object, key }
                if key.form == Form::Literal
                    && key.ty == Type::String
                    && key.code != "\"length\"" =>
            {
                format!("{object}[{key}] = {value}")
            }
            Place::Member { object, key } if key.ty.is_number() => {
                format!("{object}[{key}] = {value}")
            }
            Place::Member { object, key } => format!("set({object}, {key}, {value})"),
            Place::Private { object, name } => format!("set_private({object}, {name}, {value})"),
            Place::Super { key } => {
                format!("set_super({}, {key}, {value}, this)", self.lexical.home)
            }
            Place::Value(_) => {
                "throw_error(\"ReferenceError\", \"Invalid left-hand side in assignment\")".into()
            }
        };
        self.line(text);
    }

    pub(super) fn assign(&mut self, target: &Pattern, source: &Expr) -> Value {
        let Pattern::Place(target) = target else {
            let value = self.pinned(source);
            self.bind(target, value.clone(), Store::Assign, Some(source));
            return value;
        };
        let place = if is_inert(source) { self.place(target) } else { self.pinned_place(target) };
        let value = self.expr(source);
        self.write(&place, &value);
        value
    }

    pub(super) fn compound(&mut self, op: CompoundOp, target: &Expr, source: &Expr) -> Value {
        let place = self.reused_place(target);
        let old = self.read(&place);
        match op {
            CompoundOp::Binary(op) => {
                let old = if is_inert(source) { old } else { self.pin(old) };
                let right = self.expr(source);
                let (code, ty) = self.operate(op, &old, &right);
                let result = self.compute(code, ty);
                self.write(&place, &result);
                result
            }
            CompoundOp::Logical(op) => self.logical_assign(op, &place, old, source),
        }
    }

    pub(super) fn logical_assign(
        &mut self,
        op: LogicalOp,
        place: &Place,
        old: Value,
        source: &Expr,
    ) -> Value {
        let result = self.compute(old, Type::Unknown);
        self.only_if(&continues(op, &result), |this| {
            this.expr_into(&result.code, source);
            this.write(place, &result);
        });
        result
    }

    pub(super) fn update(&mut self, increments: bool, is_prefix: bool, target: &Expr) -> Value {
        let place = self.reused_place(target);
        let old = self.read(&place);
        let old = self.compute(number(&old), Type::Number);
        let new =
            self.compute(format!("{old} {} 1", if increments { '+' } else { '-' }), Type::Number);
        self.write(&place, &new);
        if is_prefix { new } else { old }
    }

    pub(super) fn delete(&mut self, target: &Expr) -> Value {
        if let ExprKind::OptionalChain(inner) = &target.kind {
            return self.optional_chain("true", |this| this.delete(inner));
        }
        match self.place(target) {
            Place::Member { object, key } => self.line(format!("delete({object}, {key})")),
            Place::Super { .. } => {
                self.line("throw_error(\"ReferenceError\", \"Unsupported reference to 'super'\")");
            }
            _ => {}
        }
        Value::literal("true", Type::Boolean)
    }
}
