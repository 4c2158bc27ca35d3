//! Scopes, and where their variables live.

use moonflow_graphs::plan::{BindingId, BindingKind, Scope, Variable};

use super::lifting::MAX_COPIES;
use super::syntax::quote;
use super::{Form, Generator, Type, Value};

/// Lua allows 200 locals and 60 upvalues. The rest is for temporaries, `this` and the like.
const MAX_LOCALS: usize = 90 - MAX_COPIES;
const MAX_UPVALUES: usize = 50;

#[derive(Clone)]
pub(super) struct Storage {
    /// The Lua local that is the variable, or the table that holds it.
    local: String,
    /// Its index in that table.
    index: Option<usize>,
    /// How many Lua functions are around the one that declares it.
    depth: usize,
    ty: Type,
}

impl Generator<'_> {
    /// Writes `body` in a Lua block that declares the scope's names.
    pub(super) fn scoped(&mut self, scope: &Scope, body: impl FnOnce(&mut Self)) {
        if scope.bindings.is_empty() {
            return body(self);
        }
        self.lua_block(|this| {
            this.declare(&scope.bindings);
            this.hoist(scope);
            body(this);
        });
    }

    pub(super) fn lua_block(&mut self, body: impl FnOnce(&mut Self)) {
        let locals = self.current.locals;
        self.line("do");
        body(self);
        self.line("end");
        self.current.locals = locals;
    }

    pub(super) fn may_be_local(&self, binding: BindingId) -> bool {
        self.current.locals < MAX_LOCALS && !self.spilled.contains(&binding)
    }

    /// Makes a Lua local that is already declared the home of `binding`.
    pub(super) fn adopt_local(&mut self, binding: BindingId, local: String) {
        self.current.locals += 1;
        self.place_binding(binding, local, None);
    }

    fn place_binding(&mut self, binding: BindingId, local: String, index: Option<usize>) {
        let ty = if self.facts.numbers.contains(&binding) { Type::Number } else { Type::Unknown };
        self.storage.insert(binding, Storage { local, index, depth: self.outer.len(), ty });
    }

    pub(super) fn declare(&mut self, bindings: &[BindingId]) {
        let mut table = None;
        for (position, &id) in bindings.iter().enumerate() {
            let binding = self.plan.binding(id);
            let initial = match binding.kind {
                BindingKind::PrivateName => {
                    format!(" = new_private_name({})", quote(&binding.name))
                }
                _ if binding.has_dead_zone => " = UNINITIALISED".to_owned(),
                _ => String::new(),
            };
            if self.may_be_local(id) {
                self.line(format!("local v{}{initial}", id.0));
                self.adopt_local(id, format!("v{}", id.0));
                continue;
            }
            let table = table.get_or_insert_with(|| {
                let name = self.new_name("scope");
                self.current.locals += 1;
                self.line(format!("local {name} = new_table({}, 0)", bindings.len()));
                name
            });
            if !initial.is_empty() {
                self.line(format!("{table}[{position}]{initial}"));
            }
            self.place_binding(id, table.clone(), Some(position));
        }
    }

    pub(super) fn hoist(&mut self, scope: &Scope) {
        for &(binding, function) in &scope.hoisted {
            let height = self.height();
            let value = self.function(function);
            self.initialise(binding, &value);
            self.release(height);
        }
    }

    /// The variable as Lua names it, with no checks. It may hold a rope.
    pub(super) fn slot(&mut self, binding: BindingId) -> Value {
        let Some(Storage { local, index, depth, ty }) = self.storage.get(&binding).cloned() else {
            return Value::undefined();
        };
        for function in self.lifting.iter_mut().filter(|function| function.depth > depth) {
            function.copies.insert(local.clone());
        }
        let facts = self.plan.binding(binding);
        if facts.assigned || facts.kind == BindingKind::Var {
            self.share_with_lifted(binding);
        }
        let inner = self.outer.iter_mut().chain([&mut self.current]).skip(depth + 1);
        for function in inner {
            if function.upvalues.contains_key(&local) {
                continue;
            }
            if function.upvalues.len() >= MAX_UPVALUES && index.is_none() {
                self.spilled.insert(binding);
                break;
            }
            // The tables of scopes cannot be spilled, so the variables make way for them.
            if function.upvalues.len() == MAX_UPVALUES + 2 {
                self.spilled.extend(function.upvalues.values().flatten());
            }
            function.upvalues.insert(local.clone(), index.is_none().then_some(binding));
        }
        let code = index.map_or_else(|| local.clone(), |index| format!("{local}[{index}]"));
        let form = if self.plan.binding(binding).assigned { Form::Mutable } else { Form::Fixed };
        Value { code, ty, form }
    }

    /// Spills a variable if it is being used by a lifted function, whose copy could go stale.
    fn share_with_lifted(&mut self, binding: BindingId) {
        if let Some((function, storage)) = self.lifting.last().zip(self.storage.get(&binding))
            && function.depth > storage.depth
        {
            self.spilled.insert(binding);
        }
    }

    pub(super) fn checked_slot(&mut self, variable: Variable) -> Value {
        if variable.may_be_uninitialised {
            self.share_with_lifted(variable.binding);
        }
        let slot = self.slot(variable.binding);
        if self.plan.needs_check(variable) {
            let name = quote(&self.plan.binding(variable.binding).name);
            self.line(format!("if {slot} == UNINITIALISED then refuse_uninitialised({name}) end"));
        }
        slot
    }

    pub(super) fn read_variable(&mut self, variable: Variable) -> Value {
        let slot = self.checked_slot(variable);
        if self.facts.ropes.contains(&variable.binding) {
            return self.compute(format!("flat({slot})"), Type::Unknown);
        }
        // Any conversion or getter might run the closure that assigns to it.
        if self.plan.binding(variable.binding).captured { self.pin(slot) } else { slot }
    }

    pub(super) fn initialise(&mut self, binding: BindingId, value: &Value) {
        let slot = self.slot(binding);
        self.copy(&slot.code, value);
        if self.plan.binding(binding).kind == BindingKind::Const
            && value.ty != Type::Unknown
            && let Some(storage) = self.storage.get_mut(&binding)
        {
            storage.ty = value.ty;
        }
    }

    pub(super) fn write_variable(&mut self, variable: Variable, value: &Value) {
        let slot = self.checked_slot(variable);
        if self.plan.binding(variable.binding).kind == BindingKind::Const {
            self.line("throw_type(\"Assignment to constant variable.\")");
        } else {
            self.copy(&slot.code, value);
        }
    }

    pub(super) fn read_global(&mut self, name: &str) -> Value {
        let value = self.read_global_if_any(name);
        if value.form != Form::Literal {
            self.line(format!("if {value} == nil then check_global(G, {}) end", quote(name)));
        }
        value
    }

    pub(super) fn read_global_if_any(&mut self, name: &str) -> Value {
        match name {
            "undefined" => Value::undefined(),
            _ => self.compute(format!("G[{}]", quote(name)), Type::Unknown),
        }
    }

    pub(super) fn write_global(&mut self, name: &str, value: &Value) {
        let name = quote(name);
        self.line(format!("check_global(G, {name}) G[{name}] = {value}"));
    }
}
