//! Values that come into a workflow from outside: as its input, or from another workflow.

use std::rc::Rc;

use super::Walker;
use super::combine::{JOIN_DEPTH, MOST_PARTS};
use super::number::Number;
use super::value::{Object, Part, Shape, Value};
use crate::plan::Span;

impl Walker<'_, '_> {
    pub(super) fn json(&mut self, json: &serde_json::Value) -> Value {
        use serde_json::Value as Json;
        match json {
            Json::Null => Shape::Null.into(),
            Json::Bool(truth) => Shape::Boolean(*truth).into(),
            Json::Number(number) => {
                Shape::from(number.as_f64().map_or_else(Number::any, Number::exactly)).into()
            }
            Json::String(text) => Value::string(text.as_str()),
            Json::Array(items) => {
                let parts = items.iter().map(|item| Part::one(self.json(item))).collect();
                self.list(parts)
            }
            Json::Object(fields) => {
                let mut object = Object::default();
                for (name, field) in fields {
                    object.set(name.as_str().into(), self.json(field));
                }
                self.object(object)
            }
        }
    }

    /// A copy that can pass, as JSON does, between a workflow and its sub-workflow.
    pub(super) fn transfer(&mut self, value: &Value, depth: u32) -> Value {
        self.shared.spend(1);
        let shape = match &value.shape {
            Shape::Null | Shape::Boolean(_) | Shape::String(_) | Shape::Undefined => {
                value.shape.clone()
            }
            Shape::Number(number) if number.is_finite() => value.shape.clone(),
            _ if depth > JOIN_DEPTH || value.carries.is_some() => Shape::Unknown,
            Shape::List(list) => {
                let element = self.transfer(&list.element, depth + 1);
                let is_kept = element.is_nullish() == Some(false);
                let element = if is_kept { element } else { element.content() };
                let copy = self.list_of(list.length.clone(), element);
                self.perhaps_text(value, copy).shape
            }
            Shape::Object(object) if object.fields.len() <= MOST_PARTS => {
                let mut copy = Object { fields: Rc::default(), ..**object };
                for name in object.fields.keys() {
                    let field = self.member(value, Some(name), Span::default());
                    copy.set(name.clone(), self.transfer(&field, depth + 1));
                }
                let added = self.facts.changed_fields.iter().take(MOST_PARTS);
                added
                    .filter(|name| object.get(name).is_none())
                    .for_each(|name| copy.set(name.as_str().into(), value.content()));
                copy.is_open |= self.facts.changed_fields.len() > MOST_PARTS;
                copy.hides_fields |= self.facts.changed_fields.len() > MOST_PARTS;
                Shape::Object(copy.into())
            }
            _ => Shape::Unknown,
        };
        Value { text: value.text.clone(), ..value.derive(shape) }
    }
}
