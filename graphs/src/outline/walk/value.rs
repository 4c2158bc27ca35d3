//! What the walk knows of a value.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::number::Number;
use crate::outline::flow::Set;
use crate::outline::{Amount, ItemId};
use crate::plan::Span;
use crate::primitives::Primitive;

#[derive(Debug, Clone, Default)]
pub struct Value {
    pub shape: Shape,
    /// Every [`Callable`] that it may be or hold. Code that loses these must let them escape.
    pub carries: Set,
    /// The effects whose results it is made from.
    pub sources: Set,
    /// The sources of the variable that it is a part of, which grow when it is changed in place.
    pub home: Set,
    /// The source that formulas and texts call it by.
    pub name: Option<Span>,
    /// How it reads in a drawing, when it is text but no constant.
    pub text: Option<Arc<str>>,
}

/// What a value surely is.
#[derive(Debug, Clone, Default)]
pub enum Shape {
    #[default]
    Unknown,
    Undefined,
    Null,
    Boolean(bool),
    Number(Number),
    String(Arc<str>),
    List(Rc<List>),
    Object(Rc<Object>),
    Callable(Callable),
    /// A standard global or a helper, by its path, such as `Math.min`.
    Builtin(Arc<str>),
    /// A promise of a value, or that value itself.
    Promise(Rc<Value>, Rc<[Ticket]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callable {
    /// An index into the walker's closures.
    Closure(usize),
    Primitive(Primitive),
    /// `ctx` or `globalThis`, which hold the primitives.
    Context,
}

/// An item that has been started, and is sure to finish only if this is awaited.
#[derive(Debug, Clone, Copy)]
pub struct Ticket {
    pub item: ItemId,
    /// The walker's `region`, `exits` and `effects` when it started.
    pub region: u32,
    pub exits: u32,
    pub effects: u32,
    /// Its error would be caught.
    pub is_guarded: bool,
}

#[derive(Debug, Clone)]
pub struct List {
    pub parts: Vec<Part>,
    pub length: Amount,
    /// Any one of its elements.
    pub element: Value,
    /// It may be a string, which is iterated and sliced as a list is.
    pub may_be_text: bool,
    pub height: u32,
}

/// A run of elements that are alike.
#[derive(Debug, Clone)]
pub struct Part {
    pub times: Amount,
    /// Where they come from, such as `for each file of files`.
    pub title: String,
    pub value: Value,
}

#[derive(Debug, Clone, Default)]
pub struct Object {
    /// Shared with its stale copies.
    pub fields: Rc<IndexMap<Arc<str>, Value, FxBuildHasher>>,
    /// It may have other fields.
    pub is_open: bool,
    /// Its fields may have changed, and are good only for drawing.
    pub is_stale: bool,
    /// It may have fields of which nothing is known, not even for drawing.
    pub hides_fields: bool,
    /// It comes from `role`, and an input that is not known may replace some of its fields.
    pub is_open_to_input: bool,
    pub height: u32,
}

impl Object {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.fields.get(name)
    }

    pub fn set(&mut self, name: Arc<str>, value: Value) {
        Rc::make_mut(&mut self.fields).insert(name, value);
    }
}

impl Part {
    pub fn one(value: Value) -> Self {
        Self::many(Amount::exactly(1), value)
    }

    pub fn many(times: Amount, value: Value) -> Self {
        Self { times, title: String::new(), value }
    }
}

impl From<Shape> for Value {
    fn from(shape: Shape) -> Self {
        Self { shape, ..Self::default() }
    }
}

impl From<Number> for Shape {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl From<Option<bool>> for Shape {
    fn from(truth: Option<bool>) -> Self {
        truth.map_or(Self::Unknown, Self::Boolean)
    }
}

impl Value {
    pub fn string(text: impl Into<Arc<str>>) -> Self {
        Shape::String(text.into()).into()
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self.shape, Shape::Undefined)
    }

    /// Something else that is made from this.
    pub fn derive(&self, shape: impl Into<Shape>) -> Self {
        Self { shape: shape.into(), sources: self.sources, ..Self::default() }
    }

    /// Something unknown that this holds.
    pub fn content(&self) -> Self {
        Self { carries: self.carries, home: self.home, ..self.derive(Shape::Unknown) }
    }

    /// The same, good only for drawing.
    pub fn vague(&self) -> Self {
        let shape = match &self.shape {
            Shape::Object(object) if object.is_stale => self.shape.clone(),
            Shape::Object(object) if object.fields.len() <= 64 => {
                Shape::Object(Rc::new(Object { is_stale: true, ..Object::clone(object) }))
            }
            _ => Shape::Unknown,
        };
        Self { shape, text: self.wording(), ..self.clone() }
    }

    /// How many levels of lists and objects its shape has.
    pub fn height(&self) -> u32 {
        match &self.shape {
            Shape::List(list) => list.height,
            Shape::Object(object) => object.height,
            Shape::Promise(value, _) => value.height(),
            _ => 0,
        }
    }

    pub fn wording(&self) -> Option<Arc<str>> {
        match &self.shape {
            Shape::String(text) => Some(text.clone()),
            Shape::Number(number) => number.exact().map(|it| it.to_string().into()),
            _ => self.text.clone(),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.shape {
            Shape::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&Rc<List>> {
        match &self.shape {
            Shape::List(list) => Some(list),
            _ => None,
        }
    }

    pub fn as_object(&self) -> Option<&Rc<Object>> {
        match &self.shape {
            Shape::Object(object) => Some(object),
            _ => None,
        }
    }

    /// A field as it was written, for drawing.
    pub fn field(&self, name: &str) -> Option<&Value> {
        self.as_object()?.get(name).filter(|value| value.is_nullish() != Some(true))
    }

    /// What JavaScript's conversion gives.
    pub fn to_number(&self) -> Number {
        match &self.shape {
            Shape::Number(number) => number.clone(),
            Shape::Undefined => Number::nan(),
            Shape::Null => Number::exactly(0.0),
            Shape::Boolean(truth) => Number::exactly(f64::from(u8::from(*truth))),
            Shape::String(text) => {
                text.parse::<u32>().map_or_else(|_| Number::any(), |it| Number::exactly(it.into()))
            }
            _ => Number::any(),
        }
    }

    pub fn is_truthy(&self) -> Option<bool> {
        match &self.shape {
            Shape::Unknown | Shape::Promise(..) | Shape::Builtin(_) => None,
            Shape::List(list) if list.may_be_text => None,
            Shape::Undefined | Shape::Null => Some(false),
            Shape::Boolean(truth) => Some(*truth),
            Shape::Number(number) if number.may_be_nan => number.is_nan.then_some(false),
            Shape::Number(number) if number.low > 0.0 || number.high < 0.0 => Some(true),
            Shape::Number(number) => number.exact().map(|_| false),
            Shape::String(text) => Some(!text.is_empty()),
            Shape::List(_) | Shape::Object(_) | Shape::Callable(_) => Some(true),
        }
    }

    pub fn is_nullish(&self) -> Option<bool> {
        let is_known = self.type_name().is_some() || self.as_list().is_some();
        is_known.then_some(matches!(self.shape, Shape::Undefined | Shape::Null))
    }

    pub fn type_name(&self) -> Option<&'static str> {
        Some(match &self.shape {
            Shape::List(list) if list.may_be_text => return None,
            Shape::Unknown | Shape::Promise(..) | Shape::Builtin(_) => return None,
            Shape::Undefined => "undefined",
            Shape::Boolean(_) => "boolean",
            Shape::Number(_) => "number",
            Shape::String(_) => "string",
            Shape::Null
            | Shape::List(_)
            | Shape::Object(_)
            | Shape::Callable(Callable::Context) => "object",
            Shape::Callable(_) => "function",
        })
    }

    /// Whether `===` holds, when that is certain.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        match (&self.shape, &other.shape) {
            (Shape::Undefined, Shape::Undefined) | (Shape::Null, Shape::Null) => Some(true),
            (Shape::Boolean(a), Shape::Boolean(b)) => Some(a == b),
            (Shape::String(a), Shape::String(b)) => Some(a == b),
            (Shape::Number(a), Shape::Number(b)) if a.high < b.low || b.high < a.low => Some(false),
            (Shape::Number(a), Shape::Number(b)) => a.exact().and(b.exact()).map(|_| true),
            _ => (self.type_name()? != other.type_name()?
                || self.is_nullish() != other.is_nullish())
            .then_some(false),
        }
    }
}
