//! Results that are used as something that they are not.

use moonflow_graphs::plan::{BinaryOp, Expr, ExprKind, Pattern, Span, Step};
use moonflow_graphs::primitives::Primitive;
use rustc_hash::FxHashSet;

use super::facts::{Facts, as_method_call};
use super::shape::Shape;
use crate::diagnostic::{Code, Finding};
use crate::literal::is_method;
use moonflow_graphs::spelling::{did_you_mean, list, nearest};

const ON_EVERY_OBJECT: &[&str] = &["constructor", "hasOwnProperty", "toString", "valueOf"];
const ON_A_PROMISE: &[&str] = &["then", "catch", "finally"];

pub fn check(facts: &Facts, findings: &mut Vec<Finding>) {
    let mut uses = Uses { facts, added: added_fields(facts), findings };
    for (_, expr) in &facts.exprs {
        uses.expr(expr);
    }
    for node in facts.plan.graph.node_weights() {
        if let Step::Declare { target: Pattern::Object { properties, .. }, value: Some(value) } =
            &node.step
        {
            let shape = facts.shape(value);
            for (key, element) in properties {
                let span = match &element.target {
                    Pattern::Place(place) => place.span,
                    _ => value.span,
                };
                uses.findings.extend(key.as_str().and_then(|name| uses.field(&shape, name, span)));
            }
        }
    }
    for (_, primitive, call) in facts.effects() {
        match (primitive, call.argument(0)) {
            (Primitive::Agent, Some(prompt)) => uses.as_text(prompt),
            (Primitive::Parallel | Primitive::Race, Some(tasks)) => {
                uses.as_functions(primitive, tasks)
            }
            _ => {}
        }
    }
}

fn added_fields<'p>(facts: &Facts<'p>) -> FxHashSet<&'p str> {
    let merged = facts.exprs.iter().flat_map(|(_, expr)| match &expr.kind {
        ExprKind::Call(call) if is_method(&call.callee, "Object", "assign") => &call.arguments[..],
        _ => &[],
    });
    let merged = merged.filter_map(|source| facts.literals.fields(&source.value));
    let assigned = facts.assigned.iter().filter_map(|place| Some(place.as_field()?.1));
    merged.flat_map(|fields| fields.all).map(|field| field.name).chain(assigned).collect()
}

struct Uses<'f, 'p> {
    facts: &'f Facts<'p>,
    /// The names that the script itself sets on some object.
    added: FxHashSet<&'p str>,
    findings: &'f mut Vec<Finding>,
}

impl<'p> Uses<'_, 'p> {
    fn expr(&mut self, expr: &'p Expr) {
        if let Some((object, name)) = expr.as_field() {
            let finding = self.field(&self.facts.shape(object), name, expr.span);
            self.findings.extend(finding);
        } else if let Some((list, "join", _)) = as_method_call(expr) {
            let finding = text_finding(&self.facts.element(self.facts.shape(list)), list.span);
            self.findings.extend(finding);
        }
        match &expr.kind {
            ExprKind::Template { values, .. } => {
                values.iter().for_each(|value| self.as_text(value))
            }
            ExprKind::Binary { first, rest } if rest.iter().all(|(op, _)| *op == BinaryOp::Add) => {
                self.as_text(first);
                rest.iter().for_each(|(_, term)| self.as_text(term));
            }
            _ => {}
        }
    }

    fn field(&self, object: &Shape<'p>, name: &str, span: Span) -> Option<Finding> {
        if self.added.contains(name) || ON_EVERY_OBJECT.contains(&name) {
            return None;
        }
        match object {
            Shape::Promise(_) if !ON_A_PROMISE.contains(&name) => {
                let message = format!("`{name}` is read from a promise, so it is `undefined`");
                Some(Code::NotAwaited.at(
                    span,
                    message,
                    format!("await the call first: `(await ...).{name}`"),
                ))
            }
            Shape::Answer(schema) => {
                let known = self.closed_fields(schema).filter(|known| !known.contains(&name))?;
                let add =
                    || format!("add it to the schema, which has {}", list(known.iter().copied()));
                let help = nearest(name, known.iter().copied()).map_or_else(add, did_you_mean);
                Some(Code::UnknownField.at(
                    span,
                    format!("the answer's schema has no field `{name}`"),
                    help,
                ))
            }
            _ => None,
        }
    }

    /// The only fields that an object schema allows.
    fn closed_fields(&self, schema: &'p Expr) -> Option<Vec<&'p str>> {
        let literals = &self.facts.literals;
        let schema = literals.fields(schema).filter(|schema| schema.is_complete())?;
        let others = literals.resolve(schema.get("additionalProperties")?);
        let is_closed = matches!(others.kind, ExprKind::Boolean(false))
            && !schema.has("patternProperties")
            && schema.get("type").is_none_or(|kind| literals.text(kind) == Some("object"));
        let properties = literals.fields(schema.get("properties")?)?;
        (is_closed && properties.is_complete())
            .then(|| properties.all.iter().map(|p| p.name).collect())
    }

    fn as_text(&mut self, value: &'p Expr) {
        let finding = match self.facts.shape(value) {
            Shape::List(element) => text_finding(&element, value.span),
            shape => text_finding(&shape, value.span),
        };
        self.findings.extend(finding);
    }

    fn as_functions(&mut self, primitive: Primitive, tasks: &'p Expr) {
        let facts = self.facts;
        let is_promise = |shape: Shape| matches!(shape, Shape::Promise(_));
        let promise = match is_promise(facts.element(facts.shape(tasks))) {
            true => Some(tasks),
            false => facts.items(tasks).into_iter().find(|task| is_promise(facts.shape(task))),
        };
        let message = format!(
            "`{primitive}` takes functions, but is given promises that have already started"
        );
        let help = "put `() =>` before each call, as in `items.map(item => () => agent(...))`";
        self.findings.extend(promise.map(|it| Code::PromiseForFunction.at(it.span, message, help)));
    }
}

fn text_finding(shape: &Shape, span: Span) -> Option<Finding> {
    match shape {
        Shape::AgentResult(_) => Some(Code::ResultAsText.at(
            span,
            "an agent's result is an object, and becomes \"[object Object]\" here",
            "use its `output`, or pass it through `compact`",
        )),
        Shape::Promise(_) => Some(Code::NotAwaited.at(
            span,
            "this is a promise, and becomes \"[object Promise]\" here",
            "put `await` before the call",
        )),
        _ => None,
    }
}
