//! Functions of every kind.

use moonflow_graphs::plan::{
    BindingId, BindingKind, Edge, ExprKind, Function, FunctionId, FunctionKind, NodeId, Scope,
    Span, Step, Text, Uses,
};
use swc_ecma_ast as ast;

use super::pattern::{Role, holds_expressions};
use super::scope::{Name, ScopeKind};
use super::statement::JumpTarget;
use super::{Cursor, Lowerer, span_of};

/// The state of a function that is being lowered.
pub struct Frame<'a> {
    pub id: FunctionId,
    pub start: Start,
    /// The depth of the nearest function, this one included, that has a `this` of its own.
    pub receiver_depth: usize,
    pub targets: Vec<JumpTarget<'a>>,
    pub parameters_hold_expressions: bool,
    /// The scope being declared may not repeat the names of the one just outside it.
    pub head_clashes: bool,
}

impl Frame<'_> {
    fn new(id: FunctionId, start: Start, receiver_depth: usize) -> Self {
        let (targets, parameters_hold_expressions, head_clashes) = (Vec::new(), false, false);
        Self { id, start, receiver_depth, targets, parameters_hold_expressions, head_clashes }
    }
}

impl Default for Frame<'_> {
    fn default() -> Self {
        Self::new(FunctionId::FILE, Start::WhenCreated, 0)
    }
}

/// When a function can first run.
#[derive(Clone, Copy)]
pub enum Start {
    WhenCreated,
    /// Once it is created and this constant, which holds it, is read.
    WhenRead(BindingId),
    /// Once this name is read, which may be before the place where it is written.
    Hoisted(BindingId),
}

impl Start {
    pub fn dormant_name(self) -> Option<BindingId> {
        match self {
            Self::WhenCreated => None,
            Self::WhenRead(name) | Self::Hoisted(name) => Some(name),
        }
    }
}

pub enum Body<'a> {
    Statements(&'a [ast::Stmt]),
    /// An expression to return, and the name that it takes if it is an anonymous function.
    Value(&'a ast::Expr, Text),
}

/// What swc's several kinds of function have in common.
pub struct Outline<'a> {
    pub name: Text,
    pub kind: FunctionKind,
    pub span: Span,
    pub is_async: bool,
    pub is_generator: bool,
    pub start: Start,
    pub own_name: Option<&'a ast::Ident>,
    pub parameters: Vec<&'a ast::Pat>,
    pub body: Body<'a>,
}

impl<'a> Outline<'a> {
    pub fn new(name: Text, kind: FunctionKind, span: Span, body: Body<'a>) -> Self {
        let (is_async, is_generator, start) = (false, false, Start::WhenCreated);
        let (own_name, parameters) = (None, Vec::new());
        Self { name, kind, span, is_async, is_generator, start, own_name, parameters, body }
    }

    pub fn of(function: &'a ast::Function, name: Text, kind: FunctionKind) -> Self {
        let body = Body::Statements(function.body.as_ref().map_or(&[], |body| &body.stmts));
        Self {
            is_async: function.is_async,
            is_generator: function.is_generator,
            parameters: function.params.iter().map(|parameter| &parameter.pat).collect(),
            ..Self::new(name, kind, span_of(function), body)
        }
    }

    pub fn of_expression(function: &'a ast::FnExpr, inferred: Text) -> Self {
        let own_name = function.ident.as_ref();
        let name = own_name.map_or(inferred, |name| name.sym.as_str().into());
        Self { own_name, ..Self::of(&function.function, name, FunctionKind::Plain) }
    }

    pub fn of_arrow(arrow: &'a ast::ArrowExpr, name: Text) -> Self {
        let body = match &*arrow.body {
            ast::ArrowFunctionBody::FunctionBody(body) => Body::Statements(&body.stmts),
            ast::ArrowFunctionBody::Expr(value) => Body::Value(value, "".into()),
        };
        Self {
            is_async: arrow.is_async,
            parameters: arrow.params.iter().collect(),
            ..Self::new(name, FunctionKind::Arrow, span_of(arrow), body)
        }
    }

    /// The function that an expression is, if it is one.
    pub fn of_value(value: &'a ast::Expr, name: &str) -> Option<Self> {
        match value.unwrap_parens() {
            ast::Expr::Fn(function) => Some(Self::of_expression(function, name.into())),
            ast::Expr::Arrow(arrow) => Some(Self::of_arrow(arrow, name.into())),
            _ => None,
        }
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn function(&mut self, outline: Outline<'a>) -> FunctionId {
        let id = self.add_function(&outline, Some(self.frame.id));
        let receiver_depth = match outline.kind {
            FunctionKind::Arrow => self.frame.receiver_depth,
            _ => self.outer_frames.len() + 1,
        };
        let frame = Frame::new(id, outline.start, receiver_depth);
        let outer = std::mem::replace(&mut self.frame, frame);
        self.outer_frames.push(outer);
        self.names.open(ScopeKind::Block);
        let own_name = outline.own_name.map(|name| {
            let binding = self.bind(Name::Public(&name.sym), BindingKind::Const, span_of(name));
            self.names.initialise(binding);
            binding
        });
        let entry = self.node(outline.span, |this, entry| {
            this.names.open(ScopeKind::Parameters);
            this.enclosed(outline.span, |this| {
                this.parameters(&outline);
                this.body(entry, outline.body);
            });
            this.function_mut(id).parameter_scope = this.names.close();
            Step::Entry(id)
        });
        self.names.close();
        self.frame = self.outer_frames.pop().unwrap_or_default();
        self.function_mut(id).own_name = own_name.filter(|&name| self.names.state(name).is_read);
        self.function_mut(id).entry = entry;
        self.graph.add_edge(self.evaluator, entry, Edge::Spawn);
        id
    }

    pub(super) fn add_function(
        &mut self,
        outline: &Outline,
        parent: Option<FunctionId>,
    ) -> FunctionId {
        self.functions.push(Function {
            name: outline.name.clone(),
            kind: outline.kind,
            is_async: outline.is_async,
            is_generator: outline.is_generator,
            span: outline.span,
            parent,
            entry: NodeId::default(),
            parameters: Vec::new(),
            rest: None,
            parameter_scope: Scope::default(),
            body_scope: Scope::default(),
            shadowed_parameters: Vec::new(),
            own_name: None,
            arguments: None,
            uses: Uses::default(),
        });
        FunctionId(self.functions.len() as u32 - 1)
    }

    fn parameters(&mut self, outline: &Outline<'a>) {
        for parameter in &outline.parameters {
            self.declare_pattern(parameter, BindingKind::Parameter);
        }
        self.find_context(outline);
        self.frame.parameters_hold_expressions =
            outline.parameters.iter().any(|parameter| holds_expressions(parameter));
        for parameter in &outline.parameters {
            if let ast::Pat::Rest(rest) = parameter {
                let rest = self.pattern(&rest.arg, Role::Initialise);
                self.function_mut(self.frame.id).rest = Some(rest);
            } else {
                let element = self.element(parameter, Role::Initialise);
                self.function_mut(self.frame.id).parameters.push(element);
            }
        }
    }

    fn body(&mut self, entry: NodeId, body: Body<'a>) {
        let at = &mut Cursor::new(entry, Edge::Body);
        self.names.open(ScopeKind::Body);
        match body {
            Body::Statements(statements) => {
                self.frame.head_clashes = true;
                statements.iter().for_each(|statement| self.declare_in_body(statement));
                self.frame.head_clashes = false;
                self.statements(at, statements);
            }
            Body::Value(value, name) => self.push(at, span_of(value), |this, _| {
                Step::Return(Some(this.named_expr(value, || name)))
            }),
        }
        self.function_mut(self.frame.id).body_scope = self.names.close();
    }

    /// A function declaration. The node that owns its scope creates it.
    pub(super) fn hoisted_function(&mut self, name: &'a ast::Ident, function: &'a ast::Function) {
        let Some(binding) = self.lookup(name) else { return };
        let outline = Outline::of(function, name.sym.as_str().into(), FunctionKind::Plain);
        let function = self.function(Outline { start: Start::Hoisted(binding), ..outline });
        self.names.hoist(binding, function);
    }

    pub(super) fn function_mut(&mut self, id: FunctionId) -> &mut Function {
        &mut self.functions[id.0 as usize]
    }

    pub(super) fn frame_at(&self, depth: usize) -> &Frame<'a> {
        self.outer_frames.get(depth).unwrap_or(&self.frame)
    }

    /// Marks this function, and those out to the one that owns `this`. Gives that one's kind.
    pub(super) fn mark_use(&mut self, mark: impl Fn(&mut Uses)) -> FunctionKind {
        let receiver = self.frame.receiver_depth;
        for depth in (receiver..=self.outer_frames.len()).rev() {
            let uses = &mut self.function_mut(self.frame_at(depth).id).uses;
            let before = *uses;
            mark(uses);
            if *uses == before {
                break;
            }
        }
        self.function_mut(self.frame_at(receiver).id).kind
    }

    pub(super) fn super_object(&mut self, span: Span) -> ExprKind {
        match self.mark_use(|uses| (uses.this, uses.super_property) = (true, true)) {
            FunctionKind::Plain | FunctionKind::Arrow => {
                self.syntax_error(span, "`super` is only valid in a method", "name the object")
            }
            _ => ExprKind::Super,
        }
    }

    pub(super) fn super_constructor(&mut self, span: Span) -> ExprKind {
        let mark = |uses: &mut Uses| {
            (uses.this, uses.super_call, uses.new_target) = (true, true, true);
        };
        if self.mark_use(mark) == FunctionKind::DerivedConstructor {
            return ExprKind::Super;
        }
        let message = "`super()` is only valid in the constructor of a class that extends another";
        self.syntax_error(span, message, "remove the call, or add `extends`")
    }
}
