//! Statements, as the steps of blocks.

use moonflow_graphs::plan::{BindingKind, Catch, Edge, Expr, ExprKind, NodeId, Scope, Span, Step};
use swc_ecma_ast as ast;

use super::declare::{bound_names, is_lexical};
use super::function::{Outline, Start};
use super::pattern::{Role, given_name};
use super::scope::ScopeKind;
use super::{Cursor, Lowerer, span_of};

/// A statement that `break` or `continue` can name.
pub struct JumpTarget<'a> {
    pub node: NodeId,
    pub kind: TargetKind,
    pub labels: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TargetKind {
    Loop,
    Switch,
    Block,
}

impl<'a> Lowerer<'a> {
    pub(super) fn statements(&mut self, at: &mut Cursor, statements: &'a [ast::Stmt]) {
        statements.iter().for_each(|statement| self.statement(at, statement));
    }

    pub(super) fn statement(&mut self, at: &mut Cursor, statement: &'a ast::Stmt) {
        self.nested(span_of(statement), |this| this.labelled(at, statement, Vec::new()));
    }

    /// The body of a branch, a loop or a label, where a bare declaration is not allowed.
    pub(super) fn substatement(&mut self, owner: NodeId, edge: Edge, statement: &'a ast::Stmt) {
        if is_lexical(statement) {
            let message = "a declaration cannot stand here by itself";
            self.syntax_error(span_of(statement), message, "put braces around it");
            return;
        }
        let lower = |this: &mut Self| this.statement(&mut Cursor::new(owner, edge), statement);
        // A block counts itself, and `else if` goes on at the same level.
        if statement.is_block() || (edge == Edge::Else && statement.is_if_stmt()) {
            lower(self);
        } else {
            self.enclosed(span_of(statement), lower);
        }
    }

    fn labelled(&mut self, at: &mut Cursor, statement: &'a ast::Stmt, mut labels: Vec<&'a str>) {
        use ast::Stmt;
        let span = span_of(statement);
        match statement {
            Stmt::Labeled(labelled) => {
                labels.push(&labelled.label.sym);
                self.nested(span, |this| this.labelled(at, &labelled.body, labels));
            }
            Stmt::While(_) | Stmt::DoWhile(_) | Stmt::For(_) | Stmt::ForIn(_) | Stmt::ForOf(_) => {
                self.push_target(at, span, TargetKind::Loop, labels, |this, node| {
                    this.repetition(node, statement)
                });
            }
            _ if !labels.is_empty() => {
                self.push_target(at, span, TargetKind::Block, labels, |this, node| {
                    this.substatement(node, Edge::Body, statement);
                    Step::Block(Scope::default())
                });
            }
            Stmt::Switch(switch) => {
                self.push_target(at, span, TargetKind::Switch, labels, |this, node| {
                    this.enclosed(span, |this| this.switch(node, switch))
                });
            }
            Stmt::Block(block) => self.block(at, block),
            Stmt::Decl(declaration) => self.declaration(at, declaration),
            Stmt::Empty(_) | Stmt::Debugger(_) => {}
            _ => self.push(at, span, |this, node| this.step(node, statement)),
        }
    }

    fn push_target(
        &mut self,
        at: &mut Cursor,
        span: Span,
        kind: TargetKind,
        labels: Vec<&'a str>,
        build: impl FnOnce(&mut Self, NodeId) -> Step,
    ) {
        self.push(at, span, |this, node| {
            this.frame.targets.push(JumpTarget { node, kind, labels });
            let step = build(this, node);
            this.frame.targets.pop();
            step
        });
    }

    fn step(&mut self, node: NodeId, statement: &'a ast::Stmt) -> Step {
        use ast::Stmt;
        let span = span_of(statement);
        match statement {
            Stmt::Expr(compute) => Step::Compute(self.expr(&compute.expr)),
            Stmt::Return(exit) => Step::Return(exit.arg.as_deref().map(|value| self.expr(value))),
            Stmt::Throw(throw) => Step::Throw(self.expr(&throw.arg)),
            Stmt::If(branch) => {
                let test = self.expr(&branch.test);
                self.substatement(node, Edge::Then, &branch.cons);
                branch.alt.iter().for_each(|other| self.substatement(node, Edge::Else, other));
                Step::Branch(test)
            }
            Stmt::Try(tried) => self.try_statement(node, tried),
            Stmt::Break(jump) => {
                let accepts = |kind| jump.label.is_some() || kind != TargetKind::Block;
                self.jump(span, jump.label.as_ref(), accepts, Step::Break)
            }
            Stmt::Continue(jump) => {
                self.jump(span, jump.label.as_ref(), |k| k == TargetKind::Loop, Step::Continue)
            }
            _ => Step::Compute(self.not_javascript(span)),
        }
    }

    fn jump(
        &mut self,
        span: Span,
        label: Option<&ast::Ident>,
        accepts: impl Fn(TargetKind) -> bool,
        step: fn(NodeId) -> Step,
    ) -> Step {
        let is_named = |t: &JumpTarget| label.is_none_or(|l| t.labels.contains(&l.sym.as_str()));
        match self.frame.targets.iter().rfind(|target| accepts(target.kind) && is_named(target)) {
            Some(target) => step(target.node),
            None => {
                let help = "use `return` to leave a function";
                let kind = self.syntax_error(span, "there is no such loop around this", help);
                Step::Compute(Expr { kind, span })
            }
        }
    }

    fn block(&mut self, at: &mut Cursor, block: &'a ast::BlockStmt) {
        self.enclosed(span_of(block), |this| this.block_steps(at, block));
    }

    /// A block that declares nothing is only its steps.
    fn block_steps(&mut self, at: &mut Cursor, block: &'a ast::BlockStmt) {
        let head_clashes = std::mem::take(&mut self.frame.head_clashes);
        if !block.stmts.iter().any(is_lexical) {
            return self.statements(at, &block.stmts);
        }
        self.push(at, span_of(block), |this, node| {
            this.names.open(ScopeKind::Block);
            this.frame.head_clashes = head_clashes;
            this.declare_in_block(&block.stmts);
            this.frame.head_clashes = false;
            this.statements(&mut Cursor::new(node, Edge::Body), &block.stmts);
            Step::Block(this.names.close())
        });
    }

    fn try_statement(&mut self, node: NodeId, tried: &'a ast::TryStmt) -> Step {
        self.block(&mut Cursor::new(node, Edge::Body), &tried.block);
        let catch = tried.handler.as_ref().map(|handler| {
            let is_name = handler.param.as_ref().is_some_and(ast::Pat::is_ident);
            self.names.open(if is_name { ScopeKind::CatchName } else { ScopeKind::Block });
            let parameter = handler.param.as_ref().map(|parameter| {
                self.declare_pattern(parameter, BindingKind::Let);
                self.pattern(parameter, Role::Initialise)
            });
            self.frame.head_clashes = true;
            self.block(&mut Cursor::new(node, Edge::Catch), &handler.body);
            Catch { scope: self.names.close(), parameter }
        });
        if let Some(finally) = &tried.finalizer {
            self.block(&mut Cursor::new(node, Edge::Finally), finally);
        }
        Step::Try { catch }
    }

    fn switch(&mut self, node: NodeId, switch: &'a ast::SwitchStmt) -> Step {
        let value = self.expr(&switch.discriminant);
        self.names.open(ScopeKind::Switch);
        switch.cases.iter().for_each(|case| self.declare_in_block(&case.cons));
        let mut tests = Vec::new();
        for (index, case) in (0..).zip(&switch.cases) {
            tests.push(case.test.as_deref().map(|test| self.expr(test)));
            self.statements(&mut Cursor::new(node, Edge::Case(index)), &case.cons);
            case.cons.iter().filter(|s| is_lexical(s)).for_each(|s| self.forget_initialised(s));
        }
        Step::Switch { value, scope: self.names.close(), tests }
    }

    /// The next case may be entered without running this declaration.
    fn forget_initialised(&mut self, statement: &'a ast::Stmt) {
        let mut forget = |name: &'a ast::Ident| {
            if let Some(binding) = self.lookup(name) {
                self.names.assume_initialised(binding, false);
            }
        };
        match statement.as_decl() {
            Some(ast::Decl::Class(class)) => forget(&class.ident),
            Some(ast::Decl::Var(variables)) => {
                variables.decls.iter().for_each(|one| bound_names(&one.name, &mut forget));
            }
            _ => {}
        }
    }

    pub(super) fn declaration(&mut self, at: &mut Cursor, declaration: &'a ast::Decl) {
        match declaration {
            ast::Decl::Var(variables) => self.variables(at, variables),
            ast::Decl::Fn(function) => self.hoisted_function(&function.ident, &function.function),
            ast::Decl::Class(class) => self.class_declaration(at, &class.ident, &class.class),
            other => self.using(span_of(other)),
        }
    }

    pub(super) fn using(&mut self, span: Span) {
        self.unsupported(span, "`using` is", "release the resource in a `finally` block");
    }

    pub(super) fn class_declaration(
        &mut self,
        at: &mut Cursor,
        name: &'a ast::Ident,
        class: &'a ast::Class,
    ) {
        let span = span_of(class);
        self.push(at, span, |this, _| {
            let value = Some(Expr { kind: this.class(Some(name), class, "".into()), span });
            Step::Declare { target: this.name_pattern(name, Role::Initialise), value }
        });
    }

    pub(super) fn variables(&mut self, at: &mut Cursor, declaration: &'a ast::VarDecl) {
        for declarator in &declaration.decls {
            let is_only = declaration.decls.len() == 1;
            let span = if is_only { span_of(declaration) } else { span_of(declarator) };
            let (name, init) = (&declarator.name, declarator.init.as_deref());
            if declaration.kind != ast::VarDeclKind::Var {
                self.push(at, span, |this, _| {
                    let value = init.map(|value| this.initial_value(name, value));
                    Step::Declare { target: this.pattern(name, Role::Initialise), value }
                });
                continue;
            }
            self.check_var(name);
            let Some(value) = init else { continue };
            self.push(at, span, |this, _| {
                let value = Box::new(this.named_expr(value, || given_name(name).into()));
                let target = Box::new(this.pattern(name, Role::Assign));
                Step::Compute(Expr { kind: ExprKind::Assign { target, value }, span })
            });
        }
    }

    fn initial_value(&mut self, target: &'a ast::Pat, value: &'a ast::Expr) -> Expr {
        let name = given_name(target);
        let holder = target.as_ident().and_then(|name| self.lookup(&name.id));
        match holder.zip(Outline::of_value(value, name)) {
            Some((holder, outline)) => {
                let span = outline.span;
                let function = self.function(Outline { start: Start::WhenRead(holder), ..outline });
                Expr { kind: ExprKind::Function(function), span }
            }
            None => self.named_expr(value, || name.into()),
        }
    }
}
