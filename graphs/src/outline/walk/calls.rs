//! Calls, and the script's own functions.

use rustc_hash::FxHashMap;

use super::Walker;
use super::value::{Callable, Part, Shape, Value};
use super::variables::{Binding, Frame};
use crate::outline::{Amount, Item, Kind, Lane};
use crate::plan::*;

/// No function is entered inside more lanes than this.
const DEEPEST_CALL: usize = 150;

pub struct Closure {
    pub function: FunctionId,
    frame: Option<usize>,
    pub was_entered: bool,
    pub is_stored: bool,
    pub has_effects: bool,
    pub launches_agents: bool,
}

/// A call that the walk is inside.
#[derive(Default)]
pub struct Activation {
    closure: usize,
    returned: Option<Value>,
    /// The call itself is ruled out.
    is_dead: bool,
    is_recursive: bool,
    /// Something inside it calls a function further out.
    recurses_outwards: bool,
}

/// The arguments of a call. With a spread, the last value stands for it and for all that follow.
#[derive(Default)]
pub struct Arguments {
    pub values: Vec<Value>,
    pub spans: Vec<Span>,
    pub is_spread: bool,
}

impl Arguments {
    pub fn get(&self, index: usize) -> (Value, Span) {
        let rest = self.values.last().filter(|_| self.is_spread);
        let value = self.values.get(index).or(rest).cloned().unwrap_or(Shape::Undefined.into());
        (value, self.spans.get(index).copied().unwrap_or_default())
    }

    /// Any number of arguments, of which no more is known than of `each`.
    pub fn unknown(each: Value) -> Self {
        Self { values: vec![each], spans: Vec::new(), is_spread: true }
    }

    pub fn given(values: &[Value], span: Span) -> Self {
        Self { values: values.to_vec(), spans: vec![span; values.len()], is_spread: false }
    }
}

impl<'a> Walker<'a, '_> {
    pub(super) fn function_of(&self, closure: usize) -> &'a Function {
        self.plan.function(self.closures[closure].function)
    }

    pub(super) fn closure(&mut self, function: FunctionId) -> Value {
        let frame = (!self.frames.is_empty()).then_some(self.here.frame);
        self.closures.push(Closure {
            function,
            frame,
            was_entered: false,
            is_stored: false,
            has_effects: false,
            launches_agents: false,
        });
        self.callable(Callable::Closure(self.closures.len() - 1))
    }

    pub(super) fn arguments(&mut self, arguments: &[Argument]) -> Arguments {
        let mut all = Arguments::default();
        let mut unplaced = Value::default();
        for Argument { value: expr, spread } in arguments {
            let value = self.evaluate(expr);
            all.is_spread |= spread;
            if all.is_spread {
                unplaced = self.absorb(unplaced, &value);
            } else {
                all.values.push(value);
                all.spans.push(expr.span);
            }
        }
        if all.is_spread {
            all.values.push(unplaced);
        }
        all
    }

    pub(super) fn call(&mut self, call: &Call, span: Span) -> Value {
        let ExprKind::Member { object, key, .. } = &call.callee.kind else {
            let (callee, arguments) =
                (self.evaluate(&call.callee), self.arguments(&call.arguments));
            return self.invoke(&callee, &arguments, span);
        };
        let (owner, name) = (object.as_global(), key.as_str());
        if let (Some("Promise"), Some(name @ ("all" | "allSettled" | "race" | "any")), Some(list)) =
            (owner, name, call.argument(0))
            && call.arguments.len() == 1
        {
            return self.gather(name, list);
        }
        let receiver = match name {
            Some("fill" | "keys" | "entries") => self.evaluate_to_iterate(object),
            _ => self.evaluate(object),
        };
        let outer = self.iterated;
        if (owner, name) == (Some("Array"), Some("from")) {
            self.iterated = call.argument(0).map(|source| source.span);
        }
        let (key, arguments) = (self.key(key), self.arguments(&call.arguments));
        self.iterated = outer;
        self.note_locale(&call.callee, &arguments, span);
        if let Some(result) =
            key.as_str().and_then(|name| self.method(&receiver, call, name, &arguments, span))
        {
            return result;
        }
        if let (Some("Object"), Some("assign"), Some(target)) = (owner, name, call.argument(0)) {
            let given = self.blend(&arguments.values[1..]);
            self.fill(target, &given);
        }
        let callee = self.member(&receiver, key.as_str(), call.callee.span);
        if let Some(effect) = name.and_then(|name| self.handle_method(&callee, name)) {
            return self.leaf(effect, &callee, span);
        }
        match (&receiver.shape, &callee.shape) {
            (_, Shape::Callable(Callable::Closure(it))) if self.function_of(*it).uses.this => {
                self.escape(&receiver)
            }
            (_, Shape::Callable(_) | Shape::Builtin(_)) => {}
            (Shape::Object(_), _) if !self.facts.uses_this => {}
            _ => {
                self.escape(&receiver);
                let result = self.invoke(&receiver.derive(Shape::Unknown), &arguments, span);
                // A method of a text, such as `trim`, leaves it much as it was.
                return Value {
                    text: receiver.wording().filter(|_| arguments.values.is_empty()),
                    ..result
                };
            }
        }
        self.invoke(&callee, &arguments, span)
    }

    /// Calls a function for a primitive or a built-in. Its name, if it has one, was only inferred.
    pub(super) fn call_back(&mut self, callee: &Value, arguments: &[Value], span: Span) -> Value {
        let before = self.items.len();
        let result = self.invoke(callee, &Arguments::given(arguments, span), span);
        if let Some(Item { kind: Kind::Call { name }, .. }) =
            self.items.get_mut(before).filter(|_| callee.name.is_none())
        {
            name.clear();
        }
        result
    }

    pub(super) fn invoke(&mut self, callee: &Value, arguments: &Arguments, span: Span) -> Value {
        match &callee.shape {
            Shape::Callable(callable) => self.invoke_one(*callable, arguments, span),
            Shape::Builtin(path) if !arguments.is_spread => {
                self.call_builtin(path, arguments, span)
            }
            _ => self.invoke_unknown(callee, arguments, span),
        }
    }

    pub(super) fn invoke_one(
        &mut self,
        callable: Callable,
        arguments: &Arguments,
        span: Span,
    ) -> Value {
        match callable {
            Callable::Closure(closure) => self.call_closure(closure, arguments, span),
            Callable::Primitive(primitive) => self.primitive(primitive, arguments, span, true),
            Callable::Context => {
                self.lose_track("a primitive that is picked at run time", span);
                self.invoke_unknown(&Value::default(), arguments, span)
            }
        }
    }

    fn call_closure(&mut self, closure: usize, arguments: &Arguments, span: Span) -> Value {
        let id = self.closures[closure].function;
        let function = self.plan.function(id);
        let name = || crate::words::excerpt(&function.name.lossy(), 40);
        if self.is_recursion(closure, arguments) {
            self.called_unseen.insert(closure);
            self.emit(Kind::Recursion { name: name() }, span, Vec::new());
            return self.invoke_unknown(&Value::default(), arguments, span);
        }
        if self.here.depth > DEEPEST_CALL
            || self.shared.steps_left == 0 && self.entered[id.0 as usize]
        {
            self.gave_up = true;
            return self.blend(&arguments.values);
        }
        // A generator runs only as far as it is asked to.
        let times = Amount::between((!function.is_generator).into(), Some(1));
        let (items, result) = self.collect(|this| this.enter(closure, arguments));
        let lane = Lane { title: String::new(), times, items };
        let item = (!lane.items.is_empty())
            .then(|| self.emit(Kind::Call { name: name() }, span, vec![lane]));
        match (function.is_generator, function.is_async) {
            (true, _) => {
                self.escape(&result);
                Value::default()
            }
            (false, true) => self.promise(result, item),
            (false, false) => self.reissue(result, item),
        }
    }

    /// A helper that takes a function may be used inside that function without recurring.
    fn is_recursion(&mut self, closure: usize, arguments: &Arguments) -> bool {
        let allowed = if arguments.values.iter().any(|it| it.carries.is_some()) { 3 } else { 1 };
        let mut calls = self.stack.iter().enumerate().filter(|(_, call)| call.closure == closure);
        let Some((place, _)) = calls.nth(allowed - 1) else { return false };
        self.stack[place].is_recursive = true;
        self.stack[place + 1..].iter_mut().for_each(|call| call.recurses_outwards = true);
        true
    }

    /// Walks a function into the current lane, unless it does nothing. Gives what it returns.
    fn enter(&mut self, closure: usize, arguments: &Arguments) -> Value {
        let (effects, launches, before) =
            (self.shared.effects, self.shared.launches, self.items.len());
        let call = self.run(closure, arguments);
        let launches_agents = self.shared.launches != launches;
        self.closures[closure].has_effects |= self.shared.effects != effects;
        self.closures[closure].launches_agents |= launches_agents;
        self.shared.doubts.unbounded |= call.is_recursive && launches_agents;
        if self.shared.effects == effects && !call.recurses_outwards {
            self.items.truncate(before);
        }
        let result = call.returned.unwrap_or_default();
        if call.is_recursive || self.closures[closure].is_stored {
            self.escape(&result);
        }
        result
    }

    fn run(&mut self, closure: usize, arguments: &Arguments) -> Activation {
        let Closure { function: id, frame: parent, .. } = self.closures[closure];
        let (function, outer, exits) = (self.plan.function(id), self.here, self.exits);
        self.closures[closure].was_entered = true;
        self.entered[id.0 as usize] = true;
        self.frames.push(Frame { function: id, parent, slots: FxHashMap::default() });
        (self.here.frame, self.here.node) = (self.frames.len() - 1, function.entry);
        self.here.region = self.shared.fresh_id();
        self.stack.push(Activation { closure, is_dead: outer.is_dead, ..Activation::default() });
        self.bind_parameters(closure, arguments);
        self.block(function.entry, Edge::Body);
        let last = self.plan.block(function.entry, Edge::Body).last();
        if !last.is_some_and(|last| {
            matches!(self.plan.node(last).step, Step::Return(_) | Step::Start { .. })
        }) {
            self.returns(Shape::Undefined.into());
        }
        self.leave_frame();
        (self.here, self.exits) = (outer, exits);
        self.stack.pop().unwrap_or_default()
    }

    fn bind_parameters(&mut self, closure: usize, arguments: &Arguments) {
        let function = self.function_of(closure);
        if let Some(own_name) = function.own_name {
            let itself = self.callable(Callable::Closure(closure));
            self.declare(own_name, itself, Binding::Declare);
        }
        if let Some(binding) = function.arguments {
            let all = self.blend(&arguments.values);
            self.declare(binding, all, Binding::Declare);
        }
        for (index, parameter) in function.parameters.iter().enumerate() {
            self.bind_element(parameter, arguments.get(index).0, Binding::Parameter);
        }
        if let Some(rest) = &function.rest {
            let others = arguments.values.iter().skip(function.parameters.len());
            let others = match arguments.is_spread {
                true => self.blend(&arguments.values),
                false => self.list(others.cloned().map(Part::one).collect()),
            };
            self.bind(rest, others, Binding::Parameter);
        }
        for &binding in &function.body_scope.bindings {
            if self.plan.binding(binding).kind == BindingKind::Var {
                let shadowed = function.shadowed_parameters.iter().find(|(var, _)| *var == binding);
                let value = shadowed
                    .map_or(Shape::Undefined.into(), |(_, parameter)| self.read(*parameter));
                self.declare(binding, value, Binding::Declare);
            }
        }
        self.open_scope(&function.body_scope);
    }

    /// Notes a value that the current function may return.
    pub(super) fn returns(&mut self, value: Value) {
        let value = self.hand_over(value);
        let is_ruled_out = self.here.is_dead && self.stack.last().is_some_and(|call| !call.is_dead);
        if is_ruled_out && value.carries.is_none() {
            return;
        }
        let returned = match self.stack.last_mut().and_then(|call| call.returned.take()) {
            Some(earlier) => self.join(&earlier, &value),
            None => value,
        };
        if let Some(call) = self.stack.last_mut() {
            call.returned = Some(returned);
        }
    }

    /// The exits of an entry point are the workflow's own, so it gets no item.
    pub(super) fn enter_entry(&mut self, closure: usize, arguments: &[Value]) -> Value {
        let launches = self.shared.launches;
        self.entry_depth += 1;
        let call = self.run(closure, &Arguments::given(arguments, Span::default()));
        self.entry_depth -= 1;
        self.shared.doubts.unbounded |= call.is_recursive && self.shared.launches != launches;
        call.returned.unwrap_or_default().resolved()
    }
}
