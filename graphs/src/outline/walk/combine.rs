//! Builds values from other values.

use std::rc::Rc;

use super::number::Number;
use super::value::{Callable, List, Object, Part, Shape, Value};
use super::wording::alternatives;
use super::{Goal, STEPS_PER_COPY, Walker};
use crate::outline::{Amount, Symbol};
use crate::plan::Span;

/// How far into lists and objects a join, or a copy for a sub-workflow, looks.
pub const JOIN_DEPTH: u32 = 2;
/// A value that nests deeper than this is unknown, so that dropping it needs little stack.
const TALLEST: u32 = 24;
/// Longer lists of plain data are known only by their length and a typical element.
pub const MOST_PARTS: usize = 32;

impl Walker<'_, '_> {
    /// `value`, made from `other` as well, and holding what that holds.
    pub(super) fn absorb(&mut self, value: Value, other: &Value) -> Value {
        let carries = self.callables.union(value.carries, other.carries);
        Value { carries, sources: self.shared.sources.union(value.sources, other.sources), ..value }
    }

    /// Something unknown that is made from all of these.
    pub(super) fn blend<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) -> Value {
        let (mut carries, mut sources) = (None, None);
        for value in values {
            carries = self.callables.union(carries, value.carries);
            sources = self.shared.sources.union(sources, value.sources);
        }
        Value { carries, sources, ..Value::default() }
    }

    /// One or the other.
    pub(super) fn join(&mut self, a: &Value, b: &Value) -> Value {
        self.join_within(a, b, JOIN_DEPTH)
    }

    fn join_within(&mut self, a: &Value, b: &Value, depth: u32) -> Value {
        self.shared.spend(1);
        let either = self.blend([a, b]);
        let shape = match (&a.shape, &b.shape) {
            (Shape::Number(a), Shape::Number(b)) => a.or(b).into(),
            _ if a.equals(b) == Some(true) => a.shape.clone(),
            _ if depth == 0 => Shape::Unknown,
            (Shape::Promise(..), _) | (_, Shape::Promise(..)) => Shape::Promise(
                self.join_within(&a.resolved(), &b.resolved(), depth).into(),
                [].into(),
            ),
            (Shape::List(a), Shape::List(b)) => self.join_lists(a, b, depth - 1),
            (Shape::Object(a), Shape::Object(b)) if self.shared.steps_left > 0 => {
                self.join_objects(a, b, &either, depth - 1)
            }
            _ => Shape::Unknown,
        };
        Value { shape, text: alternatives(a, b), ..either }
    }

    fn join_lists(&mut self, a: &List, b: &List, depth: u32) -> Shape {
        let length = a.length.or(&b.length);
        let parts = match (a.length.is(0), b.length.is(0)) {
            (true, _) | (_, true) if a.parts.len() + b.parts.len() <= MOST_PARTS => {
                let optional = |part: &Part| Part { times: part.times.or_fewer(), ..part.clone() };
                a.parts.iter().chain(&b.parts).map(optional).collect()
            }
            _ => vec![Part::many(length.clone(), self.join_within(&a.element, &b.element, depth))],
        };
        let element = if parts.len() == 1 {
            parts[0].value.clone()
        } else {
            self.blend([&a.element, &b.element])
        };
        let (may_be_text, height) = (a.may_be_text || b.may_be_text, a.height.max(b.height));
        Shape::List(Rc::new(List { parts, length, element, may_be_text, height }))
    }

    /// `either` is all that is known of a field which one of them lacks.
    fn join_objects(&mut self, a: &Object, b: &Object, either: &Value, depth: u32) -> Shape {
        let mut both = Object {
            is_open: true,
            is_stale: a.is_stale || b.is_stale,
            is_open_to_input: a.is_open_to_input || b.is_open_to_input,
            hides_fields: [a, b].iter().any(|it| it.hides_fields || it.fields.len() > MOST_PARTS),
            height: a.height.max(b.height),
            ..Object::default()
        };
        for name in [a, b].iter().flat_map(|it| it.fields.keys().take(MOST_PARTS)) {
            if both.get(name).is_none() {
                let pair = a.get(name).zip(b.get(name));
                let field = pair.map(|(left, right)| self.join_within(left, right, depth));
                both.set(name.clone(), field.unwrap_or_else(|| either.clone()));
            }
        }
        Shape::Object(both.into())
    }

    pub(super) fn list(&mut self, mut parts: Vec<Part>) -> Value {
        let length = parts.iter().fold(Amount::exactly(0), |sum, part| sum.plus(&part.times));
        let mut values = parts.iter().map(|part| &part.value);
        let first = values.next().cloned().unwrap_or_default();
        let element = values.fold(first, |all, value| self.join(&all, value));
        if parts.len() > MOST_PARTS && element.carries.is_none() {
            parts = vec![Part::many(length.clone(), element.clone())];
        }
        let whole = Value { home: None, ..element.content() };
        let height = 1 + parts.iter().map(|part| part.value.height()).max().unwrap_or(0);
        if height > TALLEST {
            return whole;
        }
        let list = List { parts, length, element, may_be_text: false, height };
        Value { shape: Shape::List(list.into()), ..whole }
    }

    pub(super) fn list_of(&mut self, times: Amount, value: Value) -> Value {
        self.list(vec![Part::many(times, value)])
    }

    pub(super) fn object(&mut self, object: Object) -> Value {
        let whole = self.blend(object.fields.values());
        let height = 1 + object.fields.values().map(Value::height).max().unwrap_or(0);
        if height > TALLEST {
            return whole;
        }
        Value { shape: Shape::Object(Object { height, ..object }.into()), ..whole }
    }

    pub(super) fn callable(&mut self, callable: Callable) -> Value {
        Value { carries: self.callables.single(callable), ..Shape::Callable(callable).into() }
    }

    /// The elements of anything that is iterated. Once the steps are spent, they are told as one.
    pub(super) fn parts(&mut self, value: &Value, span: Span) -> Vec<Part> {
        let title = match value.as_list().map(|list| list.parts.as_slice()) {
            Some([only]) => only.title.clone(),
            Some(parts) if self.shared.steps_left > 0 => {
                self.shared.spend(STEPS_PER_COPY * parts.len());
                return parts.to_vec();
            }
            _ => String::new(),
        };
        vec![Part { times: self.length(value, span), title, value: value.element() }]
    }

    /// What a loop or a callback is walked with: usually one value for all the elements.
    pub(super) fn rows(&mut self, list: &Value, span: Span) -> Vec<Part> {
        match self.goes_row_by_row() {
            true => self.parts(list, span),
            false => vec![Part::many(self.length(list, span), list.element())],
        }
    }

    pub(super) fn goes_row_by_row(&self) -> bool {
        self.shared.goal == Goal::Refusals && self.shared.steps_left > 0
    }

    /// A list may have been sorted, so a position in it is good only for drawing and for refusals.
    pub(super) fn element_at(&self, list: &Value, index: usize) -> Value {
        let parts =
            list.as_list().filter(|_| index < MOST_PARTS).and_then(|it| it.parts.get(..=index));
        let element = match parts.filter(|parts| parts.iter().all(|part| part.times.is(1))) {
            Some(parts) if self.goes_row_by_row() => return parts[index].value.clone(),
            Some(parts) => parts[index].value.vague(),
            None => list.content(),
        };
        Value { carries: list.carries, name: None, ..element }
    }

    /// How many elements a value gives when it is iterated.
    pub(super) fn length(&mut self, value: &Value, span: Span) -> Amount {
        let known = value.as_list().map_or_else(Amount::any, |list| list.length.clone());
        if known.has_upper_bound() {
            return known;
        }
        self.length_named(value.name.unwrap_or(span), &known)
    }

    fn length_named(&self, list: Span, Amount { least, most, .. }: &Amount) -> Amount {
        let name = format!("{}.length", self.operand(list)).into();
        Amount::named(Symbol { name, least: *least, most: *most, default: None })
    }

    /// A list that is some of another, of unknown length, is best known by its own name.
    pub(super) fn measured(&mut self, mut value: Value, span: Span) -> Value {
        let Some(list) = value.as_list().filter(|it| it.parts.len() == 1 && !it.length.is_exact())
        else {
            return value;
        };
        if matches!(&list.length.symbols()[..], [only] if only.name.ends_with(".length")) {
            let length = self.length_named(span, &list.length);
            let parts = vec![Part { times: length.clone(), ..list.parts[0].clone() }];
            value.shape = Shape::List(List { parts, length, ..List::clone(list) }.into());
        }
        value
    }

    /// The count that a number stands for, once `round` has made it whole.
    pub(super) fn amount(&mut self, value: &Value, span: Span, round: fn(f64) -> f64) -> Amount {
        let number = value.to_number();
        let (least, most) = number.counts(round);
        number.whole().filter(Amount::has_upper_bound).unwrap_or_else(|| {
            let name = self.operand(value.name.unwrap_or(span)).into();
            Amount::named(Symbol { name, least, most, default: None })
        })
    }
}

/// The index of each row, where that is known.
pub fn indexes(rows: &[Part]) -> Vec<Value> {
    let is_table = rows.len() > 1 && rows.iter().all(|row| row.times.is(1));
    let index =
        |at| if is_table { Shape::from(Number::exactly(at as f64)) } else { Shape::Unknown };
    (0..rows.len()).map(|at| index(at).into()).collect()
}

impl Value {
    /// What `await` gives.
    pub fn resolved(&self) -> Self {
        match &self.shape {
            Shape::Promise(value, _) => Value::clone(value),
            _ => self.clone(),
        }
    }

    /// Any one of the values that iterating it gives.
    pub fn element(&self) -> Self {
        match self.as_list() {
            Some(list) => Self {
                name: None,
                sources: self.sources,
                home: self.home.or(list.element.home),
                ..list.element.clone()
            },
            None => self.content(),
        }
    }
}
