//! What an expression gives, as far as it comes from primitives.

use moonflow_graphs::plan::{Call, Expr, ExprKind, FunctionId, Key, Step};
use moonflow_graphs::primitives::Primitive;

use super::facts::{Facts, as_method_call};
use crate::literal::is_method;

/// Array methods that give some of the same elements.
const SELECTORS: &[&str] = &["filter", "slice", "sort", "toSorted", "reverse", "toReversed"];

#[derive(Clone)]
pub enum Shape<'p> {
    Unknown,
    Promise(Box<Shape<'p>>),
    List(Box<Shape<'p>>),
    Function(FunctionId),
    /// A value that meets this schema.
    Answer(&'p Expr),
    /// An AgentResult, whose `data` meets this schema.
    AgentResult(Option<&'p Expr>),
}

impl Shape<'_> {
    fn promised(self) -> Self {
        Self::Promise(Box::new(self.awaited()))
    }

    fn awaited(self) -> Self {
        match self {
            Self::Promise(value) => *value,
            other => other,
        }
    }

    fn listed(self) -> Self {
        Self::List(Box::new(self))
    }
}

impl<'p> Facts<'p> {
    pub fn shape(&self, expr: &'p Expr) -> Shape<'p> {
        self.literals.step(|| self.known_shape(expr)).unwrap_or(Shape::Unknown)
    }

    fn known_shape(&self, expr: &'p Expr) -> Option<Shape<'p>> {
        Some(match &expr.kind {
            ExprKind::Effect(node) => match &self.plan.node(*node).step {
                Step::Effect {
                    primitive: Primitive::Log | Primitive::Phase | Primitive::Verdict,
                    ..
                } => return None,
                Step::Effect { primitive, call } => {
                    self.effect_result(*primitive, call).unwrap_or(Shape::Unknown).promised()
                }
                _ => return None,
            },
            ExprKind::Await(promise) => self.shape(promise).awaited(),
            ExprKind::OptionalChain(chain) => self.shape(chain),
            ExprKind::Function(function) => Shape::Function(*function),
            ExprKind::Variable(variable) => {
                match (
                    self.literals.constant(variable.binding),
                    self.elements.get(&variable.binding),
                ) {
                    (Some(value), _) => self.shape(value),
                    (_, Some(list)) => self.element(self.shape(list)),
                    _ => Shape::Function(self.function(expr)?),
                }
            }
            ExprKind::Member { object, key, .. } => self.member(self.shape(object), key),
            ExprKind::Call(call) => match as_method_call(expr) {
                Some((object, method, _)) => self.method_result(object, method, call)?,
                None => self.called(self.shape(&call.callee)),
            },
            _ => return None,
        })
    }

    fn effect_result(&self, primitive: Primitive, call: &'p Call) -> Option<Shape<'p>> {
        let schema = || self.option(primitive, call, "schema");
        Some(match primitive {
            Primitive::Agent if call.callee.as_global().is_some() => Shape::Answer(schema()?),
            Primitive::Agent => Shape::AgentResult(schema()),
            // An item may have a schema of its own.
            Primitive::Agents => Shape::AgentResult(None).listed(),
            Primitive::Parallel => {
                self.called(self.element(self.shape(call.argument(0)?))).awaited().listed()
            }
            Primitive::Pipeline => {
                let last = call.argument(call.arguments.len().checked_sub(1)?)?;
                self.called(self.shape(last)).awaited().listed()
            }
            _ => return None,
        })
    }

    fn method_result(&self, object: &'p Expr, method: &str, call: &'p Call) -> Option<Shape<'p>> {
        if is_method(&call.callee, "Promise", "all") {
            return Some(self.element(self.shape(call.argument(0)?)).awaited().listed().promised());
        }
        Some(match (method, self.shape(object)) {
            ("map", _) => self.called(self.shape(call.argument(0)?)).listed(),
            ("then" | "catch" | "finally", Shape::Promise(_)) => Shape::Unknown.promised(),
            ("find" | "findLast" | "at", list) => self.element(list),
            (_, list @ (Shape::List(_) | Shape::Answer(_))) if SELECTORS.contains(&method) => list,
            _ => return None,
        })
    }

    fn called(&self, callee: Shape<'p>) -> Shape<'p> {
        let Shape::Function(id) = callee else { return Shape::Unknown };
        let function = self.plan.function(id);
        let result = self.sole_result(id).map_or(Shape::Unknown, |value| self.shape(value));
        if function.is_async && !function.is_generator { result.promised() } else { result }
    }

    pub fn element(&self, list: Shape<'p>) -> Shape<'p> {
        match list {
            Shape::List(element) => *element,
            Shape::Answer(schema) => self.subschema(schema, &["items"]),
            _ => Shape::Unknown,
        }
    }

    fn member(&self, object: Shape<'p>, key: &Key) -> Shape<'p> {
        match (object, key.as_str()) {
            (Shape::Answer(schema), Some(name)) => self.subschema(schema, &["properties", name]),
            (Shape::AgentResult(Some(schema)), Some("data")) => Shape::Answer(schema),
            (list, None) => self.element(list),
            _ => Shape::Unknown,
        }
    }

    fn subschema(&self, schema: &'p Expr, path: &[&str]) -> Shape<'p> {
        let inner = path.iter().try_fold(schema, |at, name| self.literals.fields(at)?.get(name));
        inner.map_or(Shape::Unknown, Shape::Answer)
    }
}
