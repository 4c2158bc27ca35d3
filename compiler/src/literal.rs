//! The values that can be read off a plan without running it.

use std::cell::Cell;

use moonflow_graphs::plan::{
    BinaryOp, BindingId, Expr, ExprKind, Key, Property, Span, UnaryOp, with_stack,
};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

const DEEPEST: usize = 100;
const STEPS_PER_BYTE: usize = 2;
/// Copying this much text counts as a step.
const BYTES_PER_STEP: usize = 64;

pub struct Literals<'p> {
    /// The value of each binding that is never assigned, and whose value is never changed.
    constants: FxHashMap<BindingId, &'p Expr>,
    depth: Cell<usize>,
    /// Constants can be shared, or circular. Once these are spent nothing more is known, so the
    /// work stays linear.
    steps: Cell<usize>,
}

#[derive(Clone, Copy)]
pub struct Field<'p> {
    pub name: &'p str,
    pub name_span: Span,
    pub value: &'p Expr,
}

/// What is written in an object literal and in those that it spreads.
#[derive(Default)]
pub struct Fields<'p> {
    pub all: Vec<Field<'p>>,
    /// The last part that could set any field, and how many fields came before it.
    unknown: Option<(Span, usize)>,
}

impl<'p> Fields<'p> {
    /// Those that nothing unknown can replace.
    fn certain(&self) -> &[Field<'p>] {
        &self.all[self.unknown.map_or(0, |(_, before)| before)..]
    }

    pub fn get(&self, name: &str) -> Option<&'p Expr> {
        self.certain().iter().rfind(|field| field.name == name).map(|field| field.value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.all.iter().any(|field| field.name == name)
    }

    pub fn is_complete(&self) -> bool {
        self.unknown.is_none()
    }
}

/// What to do with a field whose value is not a literal.
pub enum Gaps<'a> {
    Refuse,
    /// Leave it out, and set this.
    Omit(&'a Cell<bool>),
}

impl<'p> Literals<'p> {
    pub fn new(constants: FxHashMap<BindingId, &'p Expr>, source_bytes: usize) -> Self {
        let steps = Cell::new((1 << 20) + source_bytes * STEPS_PER_BYTE);
        Self { constants, depth: Cell::new(0), steps }
    }

    /// One step of a search, unless it has gone too deep or on too long.
    pub fn step<T>(&self, search: impl FnOnce() -> Option<T>) -> Option<T> {
        let depth = self.depth.get();
        self.steps.set(self.steps.get().checked_sub(1).filter(|_| depth < DEEPEST)?);
        self.depth.set(depth + 1);
        let found = with_stack(search);
        self.depth.set(depth);
        found
    }

    pub fn constant(&self, binding: BindingId) -> Option<&'p Expr> {
        self.constants.get(&binding).copied()
    }

    /// The expression that this one stands for, which may be itself.
    pub fn resolve(&self, expr: &'p Expr) -> &'p Expr {
        let meant = || match &expr.kind {
            ExprKind::Variable(variable) => self.constant(variable.binding),
            ExprKind::Member { object, key, .. } => self.fields(object)?.get(key.as_str()?),
            ExprKind::Call(call) if is_method(&call.callee, "Object", "freeze") => call.argument(0),
            _ => None,
        };
        self.step(|| meant().map(|meant| self.resolve(meant))).unwrap_or(expr)
    }

    /// Each value that a choice such as `a ? b : c` or `a ?? b` may give.
    pub fn alternatives(&self, expr: &'p Expr) -> Vec<&'p Expr> {
        let expr = self.resolve(expr);
        let choices: Vec<&Expr> = match &expr.kind {
            ExprKind::Conditional { then, otherwise, .. } => vec![then, otherwise],
            ExprKind::Logical(_, operands) => operands.last().into_iter().collect(),
            _ => return vec![expr],
        };
        let each = |choice| self.step(|| Some(self.alternatives(choice))).unwrap_or_default();
        choices.into_iter().flat_map(each).collect()
    }

    pub fn text(&self, expr: &'p Expr) -> Option<&'p str> {
        self.resolve(expr).as_str()
    }

    pub fn fields(&self, expr: &'p Expr) -> Option<Fields<'p>> {
        let mut fields = Fields::default();
        self.add_fields(expr, &mut fields).map(|()| fields)
    }

    fn add_fields(&self, expr: &'p Expr, fields: &mut Fields<'p>) -> Option<()> {
        let object = self.resolve(expr);
        let ExprKind::Object(properties) = &object.kind else { return None };
        for property in properties {
            let (added, span) = match property {
                Property::Value { key: key @ Key::Named(_), key_span, value, .. } => {
                    let field =
                        key.as_str().map(|name| Field { name, name_span: *key_span, value });
                    (self.step(|| Some(field))?.map(|field| fields.all.push(field)), *key_span)
                }
                Property::Spread(other) => {
                    (self.step(|| self.add_fields(other, fields)), other.span)
                }
                Property::Value { key_span, .. } => (None, *key_span),
                Property::Method { .. } | Property::Prototype(_) => (None, object.span),
            };
            if added.is_none() {
                fields.unknown = Some((span, fields.all.len()));
            }
        }
        Some(())
    }

    /// The value as JSON, or the first part of it that is not a literal.
    pub fn json(&self, expr: &'p Expr, gaps: &Gaps) -> Result<Value, Span> {
        let expr = self.resolve(expr);
        self.step(|| Some(self.resolved_json(expr, gaps))).unwrap_or(Err(expr.span))
    }

    fn resolved_json(&self, expr: &'p Expr, gaps: &Gaps) -> Result<Value, Span> {
        match &expr.kind {
            ExprKind::Null => Ok(Value::Null),
            ExprKind::Boolean(value) => Ok((*value).into()),
            ExprKind::Number(value) => Ok(number(*value)),
            ExprKind::String(text) => self.copied(&text.lossy()).map(Value::from).ok_or(expr.span),
            ExprKind::Unary(UnaryOp::Negate, operand) => {
                self.json(operand, gaps)?.as_f64().map(|value| number(-value)).ok_or(expr.span)
            }
            // Long descriptions are often written as several strings joined by `+`.
            ExprKind::Binary { first, rest } if rest.iter().all(|(op, _)| *op == BinaryOp::Add) => {
                let parts = [&**first].into_iter().chain(rest.iter().map(|(_, part)| part));
                let text = |p: &'p Expr| self.text(p).and_then(|it| self.copied(it)).ok_or(p.span);
                let text: Result<String, _> = parts.map(text).collect();
                text.map(Value::String)
            }
            ExprKind::Array(elements) => (elements.iter())
                .map(|element| match element {
                    Some(element) if !element.spread => self.json(&element.value, gaps),
                    _ => Err(element.as_ref().map_or(expr.span, |spread| spread.value.span)),
                })
                .collect(),
            _ => self.object_json(&self.fields(expr).ok_or(expr.span)?, gaps),
        }
    }

    fn copied(&self, text: &str) -> Option<String> {
        self.steps.set(self.steps.get().checked_sub(text.len() / BYTES_PER_STEP)?);
        Some(text.to_owned())
    }

    fn object_json(&self, fields: &Fields<'p>, gaps: &Gaps) -> Result<Value, Span> {
        let gap = |span: Span| match gaps {
            Gaps::Refuse => Err(span),
            Gaps::Omit(has_gaps) => Ok(has_gaps.replace(true)),
        };
        fields.unknown.map(|(span, _)| gap(span)).transpose()?;
        let mut object = Map::new();
        for field in fields.certain() {
            match self.json(field.value, gaps) {
                Ok(value) => object.insert(field.name.to_owned(), value),
                Err(span) => gap(span).map(|_| object.shift_remove(field.name))?,
            };
        }
        Ok(Value::Object(object))
    }

    /// The part of a literal that a JSON pointer names, or the nearest part around it.
    pub fn part(&self, whole: &'p Expr, pointer: &str) -> &'p Expr {
        let mut part = self.resolve(whole);
        for segment in pointer.split('/').skip(1) {
            let name = segment.replace("~1", "/").replace("~0", "~");
            let inner = match &part.kind {
                ExprKind::Array(elements) => {
                    let element = name.parse().ok().and_then(|index: usize| elements.get(index));
                    element.and_then(Option::as_ref).map(|element| &element.value)
                }
                _ => self.fields(part).and_then(|fields| fields.get(&name)),
            };
            let Some(inner) = inner else { break };
            part = self.resolve(inner);
        }
        part
    }
}

/// Whether a callee is `Global.method`.
pub fn is_method(callee: &Expr, global: &str, method: &str) -> bool {
    callee
        .as_field()
        .is_some_and(|(owner, name)| name == method && owner.as_global() == Some(global))
}

/// A whole number stays whole, as `JSON.stringify` prints it.
fn number(value: f64) -> Value {
    let whole = value as i64;
    if whole as f64 == value && whole != i64::MAX { whole.into() } else { value.into() }
}
