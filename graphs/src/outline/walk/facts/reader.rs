//! Gathers the facts, in one pass over every step.

use super::{FILLING, Facts, Usage, root};
use crate::plan::*;

const RESIZING: &[&str] = &["push", "pop", "shift", "unshift", "splice", "fill", "copyWithin"];
const COPYING: &[&str] = &[
    "map",
    "filter",
    "slice",
    "concat",
    "flat",
    "flatMap",
    "split",
    "toSorted",
    "toReversed",
    "from",
    "keys",
    "values",
    "entries",
    "parse",
];
const IN_PLACE: &[&str] = &["sort", "reverse", "fill", "copyWithin", "valueOf"];
const CHANGING_STATICS: &[&str] =
    &["assign", "defineProperty", "defineProperties", "setPrototypeOf", "set", "deleteProperty"];

enum Change {
    Length,
    Field(String),
    Anything,
}

struct Reader<'p> {
    plan: &'p Plan,
    facts: Facts,
    function: FunctionId,
    changes: Vec<(Option<BindingId>, Change)>,
}

impl Facts {
    pub fn of(plan: &Plan) -> Self {
        let facts = Self {
            usage: vec![Usage::default(); plan.bindings.len()],
            uses_this: plan.functions.iter().any(|function| function.uses.this),
            own_methods: plan.functions.iter().map(|it| it.name.lossy().into_owned()).collect(),
            ..Self::default()
        };
        let mut reader = Reader { plan, facts, function: FunctionId::FILE, changes: Vec::new() };
        for id in plan.graph.node_indices() {
            reader.function = plan.node(id).function;
            reader.step(id);
        }
        let Reader { mut facts, changes, .. } = reader;
        for (binding, change) in changes {
            if !binding.is_some_and(|binding| facts.usage(binding).owns()) {
                facts.note_unnamed(change);
            }
        }
        facts.assignments.values_mut().for_each(|places| places.sort());
        facts
    }

    fn note_unnamed(&mut self, change: Change) {
        match change {
            Change::Length => self.any_list_changes = true,
            Change::Field(name) => drop(self.changed_fields.insert(name)),
            Change::Anything => (self.any_list_changes, self.any_field_changes) = (true, true),
        }
    }
}

/// Whether nothing else can refer to the value of an expression.
fn is_fresh(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Array(_) | ExprKind::Object(_) | ExprKind::New { .. } | ExprKind::Effect(_) => {
            true
        }
        ExprKind::Null | ExprKind::Undefined => true,
        ExprKind::Await(inner) => matches!(inner.kind, ExprKind::Effect(_)),
        ExprKind::Call(call) => match call.callee.as_field() {
            Some((receiver, name)) => {
                COPYING.contains(&name)
                    || IN_PLACE.contains(&name) && with_stack(|| is_fresh(receiver))
            }
            None => matches!(call.callee.as_global(), Some("Array" | "role")),
        },
        _ => false,
    }
}

impl<'p> Reader<'p> {
    fn usage(&mut self, binding: BindingId) -> &mut Usage {
        &mut self.facts.usage[binding.0 as usize]
    }

    fn step(&mut self, node: NodeId) {
        let plan = self.plan;
        match &plan.node(node).step {
            Step::Declare { target: Pattern::Place(place), value } => {
                if let Some(binding) = place.as_variable() {
                    self.usage(binding).is_sole_owner = true;
                    self.usage(binding).is_given_shared |= !value.as_ref().is_none_or(is_fresh);
                }
                value.iter().for_each(|value| self.read(value));
            }
            Step::Effect { primitive, .. } => {
                self.facts.primitives.insert(*primitive);
                plan.for_each_operand(node, &mut |it| self.peek(it));
            }
            Step::Break(target) => drop(self.facts.break_targets.insert(*target)),
            Step::Continue(target) => {
                let first = self.facts.first_continue.entry(*target).or_insert(u32::MAX);
                *first = plan.node(node).span.start.min(*first);
            }
            Step::Loop { head: LoopHead::Each { target, declares, source, .. }, .. } => {
                if !declares {
                    target.for_each_place(&mut |place| self.write(place, false));
                }
                plan.for_each_operand(node, &mut |it| match std::ptr::eq(it, source) {
                    true => self.peek(it),
                    false => self.read(it),
                });
            }
            _ => plan.for_each_operand(node, &mut |it| self.read(it)),
        }
    }

    /// Reads an expression whose value is looked at but not kept.
    fn peek(&mut self, expr: &'p Expr) {
        if expr.as_variable().is_none() {
            self.read(expr);
        }
    }

    fn read(&mut self, expr: &'p Expr) {
        with_stack(|| match &expr.kind {
            ExprKind::Variable(variable) => self.usage(variable.binding).leaks = true,
            ExprKind::Member { .. } | ExprKind::Template { .. } | ExprKind::Binary { .. } => {
                if let ExprKind::Member { key, .. } = &expr.kind
                    && let Key::Computed(key) = &**key
                    && let Some(index) = key.as_variable()
                {
                    self.usage(index).is_index = true;
                }
                // A method that is taken off its list can be applied to any list.
                if expr.as_field().is_some_and(|(_, name)| RESIZING.contains(&name)) {
                    self.changes.push((None, Change::Length));
                }
                expr.for_each_child(&mut |it| self.peek(it));
            }
            ExprKind::Array(items) => items.iter().flatten().for_each(|item| match item.spread {
                true => self.peek(&item.value),
                false => self.read(&item.value),
            }),
            ExprKind::Assign { target, value } => {
                let is_fresh = is_fresh(value) && matches!(**target, Pattern::Place(_));
                target.for_each_place(&mut |place| self.write(place, is_fresh));
                expr.for_each_child(&mut |it| self.read(it));
            }
            ExprKind::Compound { target, .. }
            | ExprKind::Update { target, .. }
            | ExprKind::Unary(UnaryOp::Delete, target) => {
                self.write(target, false);
                expr.for_each_child(&mut |it| self.read(it));
            }
            ExprKind::Call(call) => self.call(call),
            _ => expr.for_each_child(&mut |it| self.read(it)),
        });
    }

    fn write(&mut self, place: &'p Expr, is_fresh: bool) {
        match &place.kind {
            ExprKind::Variable(Variable { binding, .. }) => {
                let is_elsewhere = self.plan.binding(*binding).owner != self.function;
                self.usage(*binding).is_assigned_elsewhere |= is_elsewhere;
                self.usage(*binding).is_given_shared |= !is_fresh;
                let assignments = self.facts.assignments.entry(self.function).or_default();
                assignments.push((place.span.start, *binding));
            }
            ExprKind::Member { object, .. } => {
                let change = match place.as_field() {
                    Some((_, "length")) => Change::Length,
                    Some((_, name)) if name != "__proto__" && name.parse::<f64>().is_err() => {
                        Change::Field(name.to_owned())
                    }
                    _ => Change::Anything,
                };
                self.change(object, change);
            }
            ExprKind::Global(_) => self.facts.tampers = true,
            ExprKind::OptionalChain(inner) => self.write(inner, is_fresh),
            _ => {}
        }
    }

    fn change(&mut self, object: &Expr, change: Change) {
        match &root(object).kind {
            ExprKind::Global(name) if name == "module" || name == "exports" => return,
            ExprKind::Global(name) if name != "args" && !is_fresh(object) => {
                self.facts.tampers = true
            }
            ExprKind::Variable(root) => self.usage(root.binding).is_filled = true,
            _ => {}
        }
        if let Some(binding) = object.as_variable() {
            self.usage(binding).is_changed = true;
        }
        if !is_fresh(object) {
            self.changes.push((object.as_variable(), change));
        }
    }

    fn call(&mut self, call: &'p Call) {
        let first = call.arguments.first().map(|argument| &argument.value);
        match (call.callee.as_field(), &call.callee.kind) {
            (Some((receiver, name)), _) => self.method(receiver, name, first),
            (None, ExprKind::Member { object, .. }) => {
                self.change(object, Change::Length);
                call.callee.for_each_child(&mut |it| self.read(it));
            }
            (None, _) => self.read(&call.callee),
        }
        call.arguments.iter().for_each(|argument| self.read(&argument.value));
    }

    fn method(&mut self, receiver: &'p Expr, name: &str, first: Option<&Expr>) {
        let is_static = matches!(receiver.as_global(), Some("Object" | "Reflect"));
        if is_static && CHANGING_STATICS.contains(&name) {
            first.into_iter().for_each(|target| self.change(target, Change::Anything));
        } else if RESIZING.contains(&name) {
            self.change(receiver, Change::Length);
        } else if let (true, Some(root)) = (FILLING.contains(&name), root(receiver).as_variable()) {
            self.usage(root).is_filled = true;
        }
        match IN_PLACE.contains(&name) || first.is_some_and(|first| self.may_take_list(first)) {
            true => self.read(receiver),
            false => self.peek(receiver),
        }
    }

    /// Whether an argument may be a callback that takes the list as its third parameter.
    fn may_take_list(&self, argument: &Expr) -> bool {
        match &argument.kind {
            ExprKind::Function(function) => {
                let function = self.plan.function(*function);
                function.parameters.len() > 2
                    || function.rest.is_some()
                    || function.arguments.is_some()
            }
            ExprKind::Global(_) | ExprKind::String(_) | ExprKind::Number(_) => false,
            _ => true,
        }
    }
}
