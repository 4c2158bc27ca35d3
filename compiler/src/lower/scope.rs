//! Which binding each name means, and what is known of it at each point.

use moonflow_graphs::plan::{
    Binding, BindingId, BindingKind, Expr, ExprKind, FunctionId, Scope, Span, Variable,
};
use rustc_hash::FxHashMap;
use swc_ecma_ast as ast;

use super::dead_zone::DeadZones;
use super::function::Start;
use super::{Lowerer, span_of};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Public(&'a str),
    Private(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScopeKind {
    Parameters,
    /// A function's body, where function declarations behave as `var` does.
    Body,
    Block,
    /// A case can be entered without running the declarations of those before it.
    Switch,
    /// `catch (name)`, which a `var` may repeat.
    CatchName,
}

#[derive(Default)]
pub struct Names<'a> {
    pub bindings: Vec<Binding>,
    pub dead_zones: DeadZones,
    states: Vec<State>,
    /// For each name, its bindings in the open scopes, innermost last.
    visible: FxHashMap<Name<'a>, Vec<BindingId>>,
    open: Vec<OpenScope<'a>>,
}

#[derive(Clone, Copy)]
pub struct State {
    /// How many scopes and functions were open where it was declared.
    pub scope_depth: usize,
    pub frame_depth: usize,
    pub scope_kind: ScopeKind,
    is_initialised: bool,
    pub is_read: bool,
}

struct OpenScope<'a> {
    kind: ScopeKind,
    names: Vec<Name<'a>>,
    scope: Scope,
}

impl<'a> Names<'a> {
    pub fn lookup(&self, name: Name<'a>) -> Option<BindingId> {
        self.visible.get(&name)?.last().copied()
    }

    pub fn binding(&mut self, id: BindingId) -> &mut Binding {
        &mut self.bindings[id.0 as usize]
    }

    pub fn state(&self, id: BindingId) -> State {
        self.states[id.0 as usize]
    }

    /// How many scopes outside the innermost one this binding is.
    pub fn distance(&self, id: BindingId) -> usize {
        self.open.len() - self.state(id).scope_depth
    }

    pub fn open(&mut self, kind: ScopeKind) {
        self.open.push(OpenScope { kind, names: Vec::new(), scope: Scope::default() });
    }

    pub fn close(&mut self) -> Scope {
        let Some(closed) = self.open.pop() else { return Scope::default() };
        for name in closed.names {
            self.visible.get_mut(&name).and_then(Vec::pop);
        }
        closed.scope
    }

    pub fn hoist(&mut self, binding: BindingId, function: FunctionId) {
        if let Some(open) = self.open.last_mut() {
            open.scope.hoisted.push((binding, function));
        }
    }

    pub fn initialise(&mut self, id: BindingId) {
        self.assume_initialised(id, true);
        if self.state(id).scope_kind != ScopeKind::Switch {
            self.dead_zones.initialise(id);
        }
    }

    pub fn assume_initialised(&mut self, id: BindingId, is_initialised: bool) {
        self.states[id.0 as usize].is_initialised = is_initialised;
    }
}

impl<'a> Lowerer<'a> {
    /// Adds a binding to the innermost scope.
    pub(super) fn bind(&mut self, name: Name<'a>, kind: BindingKind, span: Span) -> BindingId {
        let id = self.new_binding(name, kind, span, self.outer_frames.len());
        self.names.visible.entry(name).or_default().push(id);
        if let Some(open) = self.names.open.last_mut() {
            open.names.push(name);
            open.scope.bindings.push(id);
        }
        id
    }

    fn new_binding(
        &mut self,
        name: Name,
        kind: BindingKind,
        span: Span,
        frame: usize,
    ) -> BindingId {
        let id = BindingId(self.names.bindings.len() as u32);
        let name = match name {
            Name::Public(name) => name.to_owned(),
            Name::Private(name) => format!("#{name}"),
        };
        let owner = self.frame_at(frame).id;
        let (captured, assigned, has_dead_zone) = (false, false, false);
        let binding = Binding { name, kind, span, owner, captured, assigned, has_dead_zone };
        self.names.bindings.push(binding);
        self.names.states.push(State {
            scope_depth: self.names.open.len(),
            frame_depth: frame,
            scope_kind: self.names.open.last().map_or(ScopeKind::Block, |open| open.kind),
            is_initialised: matches!(
                kind,
                BindingKind::Var | BindingKind::Function | BindingKind::PrivateName
            ),
            is_read: false,
        });
        id
    }

    pub(super) fn identifier(&mut self, ident: &'a ast::Ident) -> Expr {
        let (name, span) = (ident.sym.as_str(), span_of(ident));
        let kind = match (self.names.lookup(Name::Public(name)), name) {
            (Some(binding), _) => ExprKind::Variable(self.refer(binding)),
            (None, "undefined") => ExprKind::Undefined,
            (None, "arguments") => self.arguments_object(span),
            (None, _) => ExprKind::Global(name.to_owned()),
        };
        Expr { kind, span }
    }

    /// A name as the target of an assignment.
    pub(super) fn assigned_identifier(&mut self, ident: &'a ast::Ident) -> Expr {
        let mut place = self.identifier(ident);
        match place.kind {
            ExprKind::Variable(variable) => self.names.binding(variable.binding).assigned = true,
            ExprKind::Undefined => place.kind = ExprKind::Global(ident.sym.to_string()),
            _ => {}
        }
        place
    }

    pub(super) fn refer(&mut self, binding: BindingId) -> Variable {
        let state = self.names.state(binding);
        self.names.states[binding.0 as usize].is_read = true;
        // The function, directly inside the binding's owner, that holds this reference.
        let holder = (state.frame_depth < self.outer_frames.len())
            .then(|| self.frame_at(state.frame_depth + 1).start);
        let dormant = holder.and_then(Start::dormant_name);
        self.names.binding(binding).captured |= holder.is_some();
        self.names.dead_zones.read(binding, dormant);

        let is_ready = state.is_initialised && !matches!(holder, Some(Start::Hoisted(_)));
        let may_be_uninitialised = !is_ready && self.starts_uninitialised(binding);
        match dormant {
            _ if !may_be_uninitialised => {}
            Some(function) => self.names.dead_zones.need(function, binding),
            None => self.names.binding(binding).has_dead_zone = true,
        }
        Variable { binding, may_be_uninitialised }
    }

    fn starts_uninitialised(&mut self, binding: BindingId) -> bool {
        let kind = self.names.binding(binding).kind;
        matches!(kind, BindingKind::Let | BindingKind::Const | BindingKind::Parameter)
    }

    pub(super) fn private_name(&mut self, name: &'a ast::PrivateName) -> BindingId {
        let (key, span) = (Name::Private(&name.name), span_of(name));
        let binding = self.names.lookup(key).unwrap_or_else(|| {
            let message = format!("no class around this declares `#{}`", name.name);
            self.syntax_error(span, message, "declare it in the body of the class");
            self.new_binding(key, BindingKind::PrivateName, span, self.outer_frames.len())
        });
        self.refer(binding).binding
    }

    fn arguments_object(&mut self, span: Span) -> ExprKind {
        let depth = self.frame.receiver_depth;
        let owner = self.frame_at(depth).id;
        if owner == FunctionId::FILE {
            return ExprKind::Global("arguments".to_owned());
        }
        let binding = self.function_mut(owner).arguments.unwrap_or_else(|| {
            self.new_binding(Name::Public("arguments"), BindingKind::Parameter, span, depth)
        });
        self.function_mut(owner).arguments = Some(binding);
        self.names.binding(binding).captured |= owner != self.frame.id;
        ExprKind::Variable(Variable { binding, may_be_uninitialised: false })
    }
}
