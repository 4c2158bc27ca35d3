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
    pub has_effects: bool,
    pub launches_agents: bool,
    pub is_stored: bool,
}

/// A call that the walk is inside.
pub struct Activation {
    closure: usize,
    returned: Option<Value>,
    /// The call itself is ruled out.
    is_dead: bool,
    is_recursive: bool,
    /// Something inside it calls a function further out.
    recurses_outwards: bool,
}

/// The arguments of a call. After a spread, nothing is known of their places.
#[derive(Default)]
pub struct Arguments {
    pub values: Vec<Value>,
    pub spans: Vec<Span>,
    pub is_spread: bool,
}

impl Arguments {
    pub fn get(&self, index: usize) -> (Value, Span) {
        let missing = || if self.is_spread { Value::default() } else { Shape::Undefined.into() };
        (
            self.values.get(index).cloned().unwrap_or_else(missing),
            self.spans.get(index).copied().unwrap_or_default(),
        )
    }

    pub fn given(values: &[Value], span: Span) -> Self {
        Self { values: values.to_vec(), spans: vec![span; values.len()], is_spread: false }
    }
}

impl Walker<'_, '_> {
    pub(super) fn closure(&mut self, function: FunctionId) -> Value {
        let frame = (!self.frames.is_empty()).then_some(self.here.frame);
        self.closures.push(Closure {
            function,
            frame,
            was_entered: false,
            has_effects: false,
            launches_agents: false,
            is_stored: false,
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
            all.values.extend(std::iter::repeat_n(unplaced, 4));
        }
        all
    }

    pub(super) fn call(&mut self, call: &Call, span: Span) -> Value {
        let ExprKind::Member { object, key, .. } = &call.callee.kind else {
            let (callee, arguments) =
                (self.evaluate(&call.callee), self.arguments(&call.arguments));
            return self.invoke(&callee, &arguments, span);
        };
        if let (Some((Expr { kind: ExprKind::Global(owner), .. }, name)), [list]) =
            (call.callee.as_field(), call.arguments.as_slice())
            && owner == "Promise"
            && !list.spread
            && ["all", "allSettled", "race", "any"].contains(&name)
        {
            return self.gather(name, &list.value);
        }
        let (receiver, key) = (self.evaluate(object), self.key(key));
        let arguments = self.arguments(&call.arguments);
        if let Some(result) =
            key.as_str().and_then(|name| self.method(&receiver, call, name, &arguments, span))
        {
            return result;
        }
        if let (Some("Object"), Some("assign"), Some(target)) =
            (object.as_global(), key.as_str(), call.argument(0))
        {
            let given = self.blend(arguments.values.iter().skip(1));
            self.fill(target, &given);
        }
        let callee = self.member(&receiver, key.as_str(), call.callee.span);
        if let Some(result) = key.as_str().and_then(|name| self.handle_method(&callee, name, span))
        {
            return result;
        }
        let uses_this = |this: &Self, closure: usize| {
            this.plan.function(this.closures[closure].function).uses.this
        };
        match (&receiver.shape, &callee.shape) {
            (_, Shape::Callable(Callable::Closure(closure))) if uses_this(self, *closure) => {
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

    pub(super) fn apply(&mut self, callee: &Value, arguments: &[Value], span: Span) -> Value {
        self.invoke(callee, &Arguments::given(arguments, span), span)
    }

    /// Calls a function for a primitive or a built-in. Its name, if it has one, was only inferred.
    pub(super) fn call_back(&mut self, callee: &Value, arguments: &[Value], span: Span) -> Value {
        let before = self.items.len();
        let result = self.apply(callee, arguments, span);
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
            Shape::Builtin(path) => self.call_builtin(path, arguments, span),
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
            self.called_unseen.push(closure);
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
        let fresh = || Activation {
            closure,
            returned: None,
            is_dead: outer.is_dead,
            is_recursive: false,
            recurses_outwards: false,
        };
        self.stack.push(fresh());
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
        self.stack.pop().unwrap_or_else(fresh)
    }

    fn bind_parameters(&mut self, closure: usize, arguments: &Arguments) {
        let function = self.plan.function(self.closures[closure].function);
        if let Some(own_name) = function.own_name {
            let itself = self.callable(Callable::Closure(closure));
            self.declare(own_name, itself, Binding::Declare);
        }
        if let Some(binding) = function.arguments {
            let all = self.blend(&arguments.values);
            self.declare(binding, all, Binding::Declare);
        }
        for (index, parameter) in function.parameters.iter().enumerate() {
            let index =
                if arguments.is_spread { index.min(arguments.values.len() - 1) } else { index };
            self.bind_element(parameter, arguments.get(index).0, Binding::Parameter);
        }
        if let Some(rest) = &function.rest {
            let others = arguments
                .values
                .iter()
                .skip(function.parameters.len())
                .cloned()
                .map(Part::one)
                .collect();
            let others =
                if arguments.is_spread { self.blend(&arguments.values) } else { self.list(others) };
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

    pub(super) fn enter_file(&mut self) -> Value {
        self.closure(FunctionId::FILE);
        self.enter_entry(self.closures.len() - 1, &[])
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
