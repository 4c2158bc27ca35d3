//! Walks an expression, in the order in which JavaScript evaluates it.

use std::rc::Rc;

use super::number::Number;
use super::value::{Object, Part, Shape, Value};
use super::variables::Binding;
use super::{STEPS_PER_COPY, Walker};
use crate::outline::Amount;
use crate::plan::*;

/// Methods that JavaScript calls without being asked.
const CALLED_IMPLICITLY: &[&str] = &["then", "toString", "valueOf", "toJSON", "toLocaleString"];

impl Walker<'_, '_> {
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Value {
        self.shared.spend(1);
        with_stack(|| self.expression(expr))
    }

    fn expression(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Undefined => Shape::Undefined.into(),
            ExprKind::Null => Shape::Null.into(),
            ExprKind::Boolean(truth) => Shape::Boolean(*truth).into(),
            ExprKind::Number(number) => Shape::from(Number::exactly(*number)).into(),
            ExprKind::String(text) => self.literal(text),
            ExprKind::Template { strings, values } => self.template(strings, values),
            ExprKind::Array(items) => self.array(items),
            ExprKind::Object(properties) => self.object_literal(properties),
            ExprKind::Function(function) => self.closure(*function),
            ExprKind::Class(class) => self.class(expr, class),
            ExprKind::Variable(variable) => self.read(variable.binding),
            ExprKind::Global(name) => {
                let value = self.global(name);
                Value { name: value.name.and(Some(expr.span)), ..value }
            }
            ExprKind::Member { object, key, .. } => {
                let (object, key) = (self.evaluate(object), self.key(key));
                let member = match key.to_number().exact() {
                    Some(index @ 0.0..) if self.goes_row_by_row() && object.as_list().is_some() => {
                        self.element_at(&object, index as usize)
                    }
                    _ => self.member(&object, key.as_str(), expr.span),
                };
                self.absorb(member, &key)
            }
            ExprKind::Call(call) => self.call(call, expr.span),
            ExprKind::Effect(node) => self.effect_node(*node),
            ExprKind::New { callee, arguments } => self.construct(callee, arguments, expr.span),
            ExprKind::OptionalChain(chain) => self.optional_chain(chain),
            ExprKind::Unary(op, operand) => self.unary(*op, operand),
            ExprKind::Binary { first, rest } => self.binary(first, rest),
            ExprKind::Logical(op, operands) => self.logical(*op, operands),
            ExprKind::Conditional { test, then, otherwise } => {
                self.conditional(test, then, otherwise)
            }
            ExprKind::Assign { target, value } => self.take_into(target, value, Binding::Assign),
            ExprKind::Compound { op, target, value } => self.compound(*op, target, value),
            ExprKind::Update { target, .. } => {
                let value = self.evaluate(target).derive(Shape::Unknown);
                self.update(target, value)
            }
            ExprKind::Sequence(all) => all.iter().fold(Value::default(), |_, it| self.evaluate(it)),
            ExprKind::Await(promise) => {
                let promise = self.evaluate(promise);
                self.wait_for(&promise)
            }
            ExprKind::HasPrivate(..) | ExprKind::Yield { .. } => {
                expr.for_each_child(&mut |child| self.evaluate_and_lose(child));
                Value::default()
            }
            ExprKind::RegExp { .. } | ExprKind::TemplateStrings { .. } => Value::default(),
            ExprKind::This | ExprKind::NewTarget | ExprKind::Super => Value::default(),
        }
    }

    /// An iterator or a set that is used up at once is as good as a list.
    pub(super) fn evaluate_to_iterate(&mut self, expr: &Expr) -> Value {
        let outer = self.iterated.replace(expr.span);
        let value = self.evaluate(expr);
        self.iterated = outer;
        value
    }

    fn evaluate_and_lose(&mut self, expr: &Expr) {
        let value = self.evaluate(expr);
        self.escape(&value);
    }

    /// Long texts are not copied: a helper that holds one may be entered many times.
    fn literal(&self, text: &Text) -> Value {
        match text {
            Text::Unicode(text) if text.len() <= 400 => Value::string(text.clone()),
            Text::Unicode(text) if text.len() <= 1000 => {
                Value { text: Some(text.clone()), ..Value::default() }
            }
            Text::Unicode(text) => {
                // What follows a preamble is often what tells one prompt from another.
                let end = &text[text.ceil_char_boundary(text.len() - 600)..];
                let words = end.trim_end();
                let last = words.rfind("\n\n").or(words.rfind('\n')).unwrap_or(0);
                let abridged = [crate::words::head(text, 300), "…", &end[last..]].concat();
                Value { text: Some(abridged.into()), ..Value::default() }
            }
            Text::Units(_) => Value::default(),
        }
    }

    fn template(&mut self, strings: &[Text], values: &[Expr]) -> Value {
        let mut pieces = Vec::with_capacity(strings.len() + values.len());
        for (index, text) in strings.iter().enumerate() {
            pieces.push((self.literal(text), Span::default()));
            pieces.extend(values.get(index).map(|value| (self.evaluate(value), value.span)));
        }
        self.concatenate(&pieces)
    }

    fn array(&mut self, items: &[Option<Argument>]) -> Value {
        let mut parts = Vec::with_capacity(items.len());
        for item in items {
            match item {
                Some(Argument { spread: true, value: source }) => {
                    let values = self.evaluate_to_iterate(source);
                    parts.extend(self.parts(&values, source.span));
                }
                Some(item) => parts.push(Part::one(self.evaluate(&item.value))),
                None => parts.push(Part::one(Value::default())),
            }
        }
        let list = self.list(parts);
        // Methods such as `map` skip holes.
        if items.iter().any(Option::is_none) { list.content() } else { list }
    }

    fn object_literal(&mut self, properties: &[Property]) -> Value {
        let (mut object, mut unnamed) = (Object::default(), Value::default());
        for property in properties {
            let (key, value) = match property {
                Property::Value { key, value: source, .. } => {
                    let (key, value) = (self.key(key), self.evaluate(source));
                    let length = (key.as_str() == Some("length")).then_some(source.span);
                    (key, Value { name: value.name.or(length), ..value })
                }
                Property::Method { key, role: MethodRole::Method, function } => {
                    (self.key(key), self.closure(*function))
                }
                Property::Method { key, function, .. } => {
                    let (key, accessor) = (self.key(key), self.closure(*function));
                    self.escape(&accessor);
                    object.is_stale = true;
                    (key, Value::default())
                }
                Property::Spread(source) => {
                    let source = self.evaluate(source);
                    self.spread(&mut object, &source);
                    unnamed = self.absorb(unnamed, &source);
                    continue;
                }
                Property::Prototype(source) => (Value::default(), self.evaluate(source)),
            };
            if key.as_str().is_none_or(|name| CALLED_IMPLICITLY.contains(&name)) {
                self.escape(&value);
            }
            match key.shape {
                Shape::String(name) => object.set(name, value),
                _ => (object.is_stale, unnamed) = (true, self.absorb(unnamed, &value)),
            }
        }
        let object = self.object(object);
        self.absorb(object, &unnamed)
    }

    pub(super) fn spread(&mut self, object: &mut Object, source: &Value) {
        let known = source.as_object();
        if source.is_truthy() == Some(false) {
            return;
        }
        self.shared
            .spend(object.fields.len() + STEPS_PER_COPY * known.map_or(0, |it| it.fields.len()));
        if self.shared.steps_left == 0 {
            return (object.is_stale, object.hides_fields) = (true, true);
        }
        object.hides_fields |= known.is_none_or(|known| known.hides_fields || known.is_stale);
        object.is_open_to_input |= known.is_some_and(|known| known.is_open_to_input);
        let is_unsure = known.is_none_or(|known| known.is_open || known.is_stale);
        object.is_open |= is_unsure;
        if known.is_none_or(|it| it.hides_fields || it.is_stale || it.is_open_to_input) {
            for field in Rc::make_mut(&mut object.fields).values_mut() {
                *field = self.absorb(field.vague(), source);
            }
        }
        for (name, value) in known.iter().flat_map(|known| known.fields.iter()) {
            let value = match known.is_some_and(|known| known.is_stale) {
                true => Value { carries: source.carries, ..value.vague() },
                false => value.clone(),
            };
            // The source may lack the field after all, and so leave the earlier one.
            let earlier = object.get(name).filter(|_| is_unsure).cloned().unwrap_or_default();
            object.set(name.clone(), self.absorb(value, &earlier));
        }
    }

    /// Its members are called through `this`, which the walk does not follow.
    fn class(&mut self, expr: &Expr, class: &Class) -> Value {
        expr.for_each_child(&mut |part| self.evaluate_and_lose(part));
        let members = class.members.iter().filter_map(|member| match member {
            ClassMember::Method { function, .. } | ClassMember::StaticBlock(function) => {
                Some(*function)
            }
            ClassMember::Field { initialiser, .. } => *initialiser,
        });
        for function in class.constructor.into_iter().chain(members) {
            let member = self.closure(function);
            self.escape(&member);
        }
        Value::default()
    }

    /// What follows a `?.` may be skipped. What comes before the first one is not.
    fn optional_chain(&mut self, chain: &Expr) -> Value {
        let (mut lane, value) =
            self.lane("if it is there", Amount::exactly(1), |this| this.evaluate(chain));
        match is_only_members(chain) {
            true => self.items.append(&mut lane.items),
            false => self.optional(vec![lane], chain.span),
        }
        value
    }
}

/// Whether a chain has no call or computed key that its `?.` could skip.
fn is_only_members(mut chain: &Expr) -> bool {
    while let Some((object, _)) = chain.as_field() {
        chain = object;
    }
    matches!(chain.kind, ExprKind::Await(_) | ExprKind::Variable(_))
}
