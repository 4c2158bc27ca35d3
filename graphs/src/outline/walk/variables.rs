//! Variables, patterns and members.

use rustc_hash::FxHashMap;

use super::Walker;
use super::facts::root;
use super::number::Number;
use super::value::{Callable, Object, Shape, Value};
use crate::plan::*;
use crate::primitives::Primitive;

/// The variables of one call of a function.
pub struct Frame {
    pub function: FunctionId,
    pub parent: Option<usize>,
    pub slots: FxHashMap<BindingId, Slot>,
}

#[derive(Default)]
pub struct Slot {
    value: Value,
    /// Where it was declared. `None` while it has only been read, by a function that escaped.
    region: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    Declare,
    /// Leaves the value its name, which means more to a reader.
    Parameter,
    Assign,
}

impl Walker<'_, '_> {
    fn slot(&mut self, binding: BindingId) -> &mut Slot {
        let owner = self.plan.binding(binding).owner;
        let mut chain = std::iter::successors(Some(self.here.frame), |&at| self.frames[at].parent);
        let frame = chain.find(|&at| self.frames[at].function == owner).unwrap_or(0);
        self.frames[frame].slots.entry(binding).or_default()
    }

    /// Frees the variables of a call that has ended, but for those that closures may still read.
    pub(super) fn leave_frame(&mut self) {
        let slots = &mut self.frames[self.here.frame].slots;
        slots.retain(|binding, _| self.plan.binding(*binding).captured);
        slots.shrink_to_fit();
    }

    fn is_own(&self, binding: BindingId) -> bool {
        self.plan.binding(binding).owner == self.frames[self.here.frame].function
    }

    pub(super) fn read(&mut self, binding: BindingId) -> Value {
        let may_differ = self.plan.binding(binding).assigned && !self.is_own(binding);
        let may_differ = may_differ || self.facts.usage(binding).is_assigned_elsewhere;
        let value = &self.slot(binding).value;
        if may_differ { Value { text: None, ..value.vague() } } else { value.clone() }
    }

    /// A value that other code can reach, and so change.
    pub(super) fn shared_value(&self, value: Value) -> Value {
        match value.shape {
            Shape::List(_) if self.facts.any_list_changes => value.vague(),
            Shape::Object(_) if self.facts.any_field_changes => value.vague(),
            Shape::Object(_) if self.facts.any_list_changes => value.with_unsure_tools(),
            _ => value,
        }
    }

    /// What a variable can be trusted to hold, once it is given a value.
    fn held(&mut self, binding: BindingId, value: Value, how: Binding) -> Value {
        let usage = self.facts.usage(binding);
        let mut value = match value.shape {
            Shape::List(_) | Shape::Object(_) if usage.is_changed => value.vague().hiding_fields(),
            Shape::List(_) if usage.is_sealed() => value,
            _ => self.shared_value(value),
        };
        if how == Binding::Declare {
            value = self.measured(value, self.plan.binding(binding).span);
        }
        if how != Binding::Parameter || value.name.is_none_or(|name| name == Span::default()) {
            value.name = Some(self.plan.binding(binding).span);
        }
        let is_home = how != Binding::Parameter
            && value.home.is_none()
            && self.facts.changes_through_aliases();
        if usage.is_filled || is_home || self.plan.binding(binding).assigned {
            value.sources = self.shared.sources.open(value.sources);
        }
        if is_home {
            value.home = value.sources;
        }
        value
    }

    pub(super) fn declare(&mut self, binding: BindingId, value: Value, how: Binding) {
        let (value, region) = (self.held(binding, value, how), Some(self.here.region));
        let slots = &mut self.frames[self.here.frame].slots;
        let was_read = slots.insert(binding, Slot { value: value.clone(), region }).is_some();
        if was_read {
            self.escape(&value);
        }
    }

    pub(super) fn open_scope(&mut self, scope: &Scope) {
        for &(binding, function) in &scope.hoisted {
            let closure = self.closure(function);
            self.declare(binding, closure, Binding::Declare);
        }
    }

    fn assign(&mut self, binding: BindingId, value: Value) {
        let (here, is_own) = (self.here, self.is_own(binding));
        let is_certain = is_own && self.slot(binding).region == Some(here.region);
        if !is_certain || self.plan.binding(binding).captured {
            self.store(&value);
        }
        if is_certain {
            self.slot(binding).value = self.held(binding, value, Binding::Assign);
        } else if !here.is_dead || value.carries.is_some() {
            let old = self.slot(binding).value.clone();
            // In a loop, that reaches the reads which came before.
            self.shared.sources.extend(old.sources, value.sources);
            let either = self.join(&old, &value);
            let either = self.held(binding, either, Binding::Assign);
            self.slot(binding).value = Value { sources: old.sources.or(either.sources), ..either };
        }
    }

    /// Forgets the value of a variable that a loop assigns to.
    pub(super) fn forget(&mut self, binding: BindingId) {
        if let Some(Slot { value, .. }) = self.frames[self.here.frame].slots.get_mut(&binding) {
            *value = Value { name: Some(self.plan.binding(binding).span), ..value.content() };
        }
    }

    /// Says what is known of a variable that has just been forgotten.
    pub(super) fn recall(&mut self, binding: BindingId, number: Number) {
        self.slot(binding).value.shape = number.into();
    }

    /// Notes that a value is put somewhere inside `container`.
    pub(super) fn fill(&mut self, container: &Expr, value: &Value) {
        self.store(value);
        if let Some(binding) =
            root(container).as_variable().filter(|it| self.facts.usage(*it).is_filled)
        {
            let Value { carries, home, sources, .. } = self.slot(binding).value;
            self.shared.sources.extend(sources, value.sources);
            if !self.facts.usage(binding).owns() {
                self.shared.sources.extend(home, value.sources);
            }
            self.slot(binding).value.carries = self.callables.union(carries, value.carries);
        }
    }

    pub(super) fn bind(&mut self, pattern: &Pattern, value: Value, how: Binding) {
        let rest = match pattern {
            Pattern::Place(place) => return self.put(place, value, how),
            Pattern::Array { elements, rest } => {
                for (index, element) in elements.iter().enumerate() {
                    if let Some(element) = element {
                        self.bind_element(element, self.element_at(&value, index), how);
                    }
                }
                rest
            }
            Pattern::Object { properties, rest } => {
                for (key, element) in properties {
                    let key = self.key(key);
                    let field = self.member(&value, key.as_str(), Span::default());
                    self.bind_element(element, Value { name: None, ..field }, how);
                }
                rest
            }
        };
        rest.iter().for_each(|rest| self.bind(rest, value.content(), how));
    }

    pub(super) fn bind_element(&mut self, element: &Element, mut value: Value, how: Binding) {
        if let Some(default) = &element.default {
            let is_missing = value.equals(&Shape::Undefined.into());
            value = self.or_else(value, is_missing, |_| "if a default is needed".into(), default);
        }
        with_stack(|| self.bind(&element.target, value, how));
    }

    pub(super) fn put(&mut self, place: &Expr, value: Value, how: Binding) {
        match &place.kind {
            ExprKind::Variable(variable) if how == Binding::Assign => {
                self.assign(variable.binding, value)
            }
            ExprKind::Variable(variable) => self.declare(variable.binding, value, how),
            _ if self.is_export(place) => self.exported = value,
            ExprKind::Member { object, key, .. } => {
                self.evaluate(object);
                self.key(key);
                self.fill(object, &value);
            }
            _ => self.store(&value),
        }
    }

    /// Whether a place is the `module.exports` that the file's last step calls.
    fn is_export(&self, place: &Expr) -> bool {
        let path = place.as_field().map(|(object, name)| (object.as_global(), name));
        let is_first = self.here.depth == 0 && self.exported.carries.is_none();
        is_first && path == Some((Some("module"), "exports"))
    }

    pub(super) fn key(&mut self, key: &Key) -> Value {
        match key {
            Key::Named(Text::Unicode(name)) => Value::string(name.clone()),
            Key::Named(name) => Value::string(name.lossy()),
            Key::Computed(key) => self.evaluate(key),
            Key::Private(_) => Value::default(),
        }
    }

    /// `object[key]`, where the key may be unknown.
    pub(super) fn member(&mut self, object: &Value, key: Option<&str>, span: Span) -> Value {
        let Some(key) = key else { return object.content() };
        let found = match &object.shape {
            _ if self.facts.changed_fields.contains(key) => object
                .field(key)
                .map(Value::vague)
                .map(|it| Value { carries: object.carries, ..it }),
            Shape::Object(fields) if fields.is_stale || fields.is_open_to_input => {
                fields.get(key).map(|it| Value { carries: object.carries, ..it.vague() })
            }
            Shape::Object(fields) => {
                let is_absent = !fields.is_open && !INHERITED.contains(&key);
                fields.get(key).cloned().or(is_absent.then(|| Shape::Undefined.into()))
            }
            Shape::Undefined | Shape::Null => Some(Shape::Undefined.into()),
            Shape::String(text) if key == "length" && text.len() <= 400 => {
                Some(object.derive(Number::exactly(text.encode_utf16().count() as f64)))
            }
            Shape::List(_) if key == "length" => {
                Some(object.derive(Number::counting(self.length(object, span))))
            }
            Shape::Callable(Callable::Context) if key == "input" => Some(self.args.clone()),
            Shape::Callable(Callable::Context) => Some(match key.parse::<Primitive>() {
                Ok(primitive) => self.callable(Callable::Primitive(primitive)),
                Err(_) => match self.global(key) {
                    helper @ Value { shape: Shape::Builtin(_), .. } => helper,
                    other => other.content(),
                },
            }),
            Shape::Builtin(path) => Some(self.builtin(&format!("{path}.{key}"))),
            _ => None,
        };
        let mut value = self.shared_value(found.unwrap_or_else(|| object.content()));
        value.home = object.home.or(value.home);
        if object.as_object().is_some_and(|fields| fields.is_stale)
            || self.facts.changed_fields.contains(key)
        {
            value.sources = object.sources;
        }
        value.name = value.name.or(object.name.and(Some(span)));
        value
    }
}

impl Value {
    fn hiding_fields(self) -> Self {
        let Some(object) = self.as_object() else { return self };
        let object = Object { hides_fields: true, ..Object::clone(object) };
        Self { shape: Shape::Object(object.into()), ..self }
    }
}

/// What every object inherits.
const INHERITED: &[&str] = &[
    "constructor",
    "hasOwnProperty",
    "isPrototypeOf",
    "propertyIsEnumerable",
    "toLocaleString",
    "toString",
    "valueOf",
    "__proto__",
];
