//! Functions, and their parameters.

use moonflow_graphs::plan::{
    BindingId, Edge, Element, Function, FunctionId, FunctionKind, Pattern,
};

use super::facts::binding_of;
use super::patterns::Store;
use super::syntax::list;
use super::{Generator, Mark, Role, Type, Value};

/// Parameters past this many are picked out of `...`.
const MAX_NAMED_PARAMETERS: usize = 32;

/// What a function shares with the arrows inside it.
#[derive(Clone, Default)]
pub(super) struct Lexical {
    /// The Lua local that holds the object whose prototype `super.x` reads.
    pub home: String,
    /// In a derived constructor, the Lua local that holds the class.
    pub derived_class: Option<String>,
}

impl Generator<'_> {
    pub(super) fn function(&mut self, id: FunctionId) -> Value {
        let is_arrow = self.plan.function(id).kind == FunctionKind::Arrow;
        self.method(id, if is_arrow { self.lexical.clone() } else { Lexical::default() })
    }

    pub(super) fn method(&mut self, id: FunctionId, lexical: Lexical) -> Value {
        let result = Value::fixed(self.temporary(), Type::Unknown);
        match self.plan.function(id).own_name {
            None => self.function_into(&result.code, id, lexical),
            Some(name) => self.lua_block(|this| {
                this.declare(&[name]);
                this.function_into(&result.code, id, lexical);
                this.initialise(name, &result);
            }),
        }
        result
    }

    /// The core finds a function's name and kind from the mark of its first line.
    pub(super) fn function_into(&mut self, target: &str, id: FunctionId, lexical: Lexical) {
        let function = self.plan.function(id);
        let mark =
            Mark { at: function.span.start, node: function.entry, function: id, role: Role::Step };
        let outer_mark = std::mem::replace(&mut self.mark, mark);
        let outer_lexical = std::mem::replace(&mut self.lexical, lexical);
        let outer_enclosing = std::mem::take(&mut self.enclosing);

        let parameters = self.lua_parameters(function);
        let starter = match (function.is_async, function.is_generator) {
            (false, false) => None,
            (true, false) => Some("run_async("),
            (false, true) => Some("start_generator(callee, "),
            (true, true) => Some("start_async_generator(callee, "),
        };
        match starter {
            None => self.line(format!("{target} = function({parameters})")),
            Some(_) => self.line(format!("do local body = function({parameters})")),
        }
        self.lua_function(|this| this.function_body(function));
        self.line("end");
        if self.facts.folds.contains(&id) {
            self.line(format!("folds[{target}] = true"));
        }
        if let Some(starter) = starter {
            let callee =
                format!("function({parameters}) return ({starter}body, {parameters})) end");
            self.line_as(
                Role::Plumbing,
                format!("local callee callee = {callee} {target} = callee end"),
            );
        }

        self.enclosing = outer_enclosing;
        self.lexical = outer_lexical;
        self.mark = outer_mark;
    }

    fn lua_parameters(&self, function: &Function) -> String {
        let named = named_parameters(function);
        let is_variadic = named < function.parameters.len()
            || function.rest.is_some()
            || function.arguments.is_some();
        let names = (0..named).map(|position| self.parameter_name(function, position));
        list(
            [receiver(function).to_owned()]
                .into_iter()
                .chain(names)
                .chain(is_variadic.then(|| "...".into())),
        )
    }

    /// Unlike that of any other function's parameter, since it may be a variable that closures use.
    fn parameter_name(&self, function: &Function, position: usize) -> String {
        format!("p{}_{position}", function.entry.index())
    }

    fn function_body(&mut self, function: &Function) {
        match function.kind {
            FunctionKind::DerivedConstructor => self.line("local this"),
            FunctionKind::Arrow => {}
            _ if function.uses.new_target => self.line("local new_target = take_new_target()"),
            _ => {}
        }
        if self.facts.callers.contains(&self.mark.function) {
            self.poll();
        }
        self.bind_parameters(function);
        self.declare(&function.body_scope.bindings);
        for &(variable, parameter) in &function.shadowed_parameters {
            let value = self.slot(parameter);
            let value = Value::fixed(format!("flat({value})"), Type::Unknown);
            self.initialise(variable, &value);
        }
        self.hoist(&function.body_scope);
        if function.is_generator {
            self.line("pause()");
        }
        self.block(function.entry, Edge::Body);
        self.return_from_function(&Value::undefined());
    }

    /// The binding of a parameter that can simply be Lua's own.
    fn plain_parameter(&self, parameter: &Element) -> Option<BindingId> {
        let Pattern::Place(place) = &parameter.target else { return None };
        binding_of(place).filter(|&id| {
            parameter.default.is_none()
                && !self.plan.binding(id).has_dead_zone
                && self.may_be_local(id)
        })
    }

    fn bind_parameters(&mut self, function: &Function) {
        let named = named_parameters(function);
        let mut undeclared = function.parameter_scope.bindings.clone();
        let mut unbound = Vec::new();
        for (position, parameter) in function.parameters.iter().enumerate() {
            let name = self.parameter_name(function, position);
            match self.plain_parameter(parameter).filter(|_| position < named) {
                Some(binding) => {
                    undeclared.retain(|&other| other != binding);
                    self.adopt_local(binding, name);
                }
                None if position < named => {
                    self.current.locals += 1;
                    unbound.push((parameter, name));
                }
                None => {
                    unbound.push((parameter, format!("(select({}, ...))", position - named + 1)))
                }
            }
        }
        undeclared.extend(function.arguments);
        self.declare(&undeclared);
        if let Some(binding) = function.arguments {
            self.initialise(
                binding,
                &Value::fixed("new_arguments(rest_array(...))", Type::Unknown),
            );
        }
        let height = self.height();
        for (parameter, source) in unbound {
            self.bind_element(parameter, Store::Initialise, |this| {
                this.compute(source, Type::Unknown)
            });
        }
        if let Some(rest) = &function.rest {
            let first = function.parameters.len() - named + 1;
            let array = self.compute(format!("rest_array(select({first}, ...))"), Type::Unknown);
            self.bind(rest, array, Store::Initialise, None);
            self.release(height);
        }
    }

    /// Lets an interrupt in now and then. Lua's own hooks never fire in compiled code.
    pub(super) fn poll(&mut self) {
        self.line("fuel = fuel - 1 if fuel < 0 then fuel = 2000 poll() end");
    }
}

/// The name of its first parameter in Lua.
pub(super) fn receiver(function: &Function) -> &'static str {
    match function.kind {
        FunctionKind::Arrow => "_",
        FunctionKind::DerivedConstructor => "new_target",
        _ => "this",
    }
}

fn named_parameters(function: &Function) -> usize {
    match function.arguments {
        Some(_) => 0,
        None => function.parameters.len().min(MAX_NAMED_PARAMETERS),
    }
}
