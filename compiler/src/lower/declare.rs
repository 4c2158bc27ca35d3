//! Finds the names that a scope declares, before any of its statements is lowered.

use moonflow_graphs::plan::{BindingId, BindingKind};
use swc_ecma_ast as ast;

use super::scope::{Name, ScopeKind};
use super::{Lowerer, span_of};

/// Calls `found` with each name that a pattern binds.
pub fn bound_names<'a>(pattern: &'a ast::Pat, found: &mut impl FnMut(&'a ast::Ident)) {
    match pattern {
        ast::Pat::Ident(name) => found(&name.id),
        ast::Pat::Array(array) => array.elems.iter().flatten().for_each(|e| bound_names(e, found)),
        ast::Pat::Rest(rest) => bound_names(&rest.arg, found),
        ast::Pat::Assign(assign) => bound_names(&assign.left, found),
        ast::Pat::Object(object) => object.props.iter().for_each(|property| match property {
            ast::ObjectPatProp::KeyValue(pair) => bound_names(&pair.value, found),
            ast::ObjectPatProp::Assign(shorthand) => found(&shorthand.key.id),
            ast::ObjectPatProp::Rest(rest) => bound_names(&rest.arg, found),
        }),
        ast::Pat::Invalid(_) | ast::Pat::Expr(_) => {}
    }
}

/// Calls `found` with each declaration in a statement, however deep, but not in its functions.
fn declarations<'a>(statement: &'a ast::Stmt, found: &mut impl FnMut(&'a ast::VarDecl)) {
    use ast::Stmt;
    match statement {
        Stmt::Decl(ast::Decl::Var(declaration)) => found(declaration),
        Stmt::Block(block) => block.stmts.iter().for_each(|s| declarations(s, found)),
        Stmt::If(branch) => {
            [&branch.cons].into_iter().chain(&branch.alt).for_each(|s| declarations(s, found));
        }
        Stmt::Switch(switch) => {
            switch.cases.iter().flat_map(|case| &case.cons).for_each(|s| declarations(s, found));
        }
        Stmt::Try(tried) => {
            let catch = tried.handler.iter().map(|handler| &handler.body);
            let blocks = [&tried.block].into_iter().chain(catch).chain(&tried.finalizer);
            blocks.flat_map(|block| &block.stmts).for_each(|s| declarations(s, found));
        }
        Stmt::For(ast::ForStmt { init, body, .. }) => {
            if let Some(ast::VarDeclOrExpr::VarDecl(declaration)) = init {
                found(declaration);
            }
            declarations(body, found);
        }
        Stmt::ForIn(ast::ForInStmt { left, body, .. })
        | Stmt::ForOf(ast::ForOfStmt { left, body, .. }) => {
            if let ast::ForHead::VarDecl(declaration) = left {
                found(declaration);
            }
            declarations(body, found);
        }
        Stmt::Labeled(ast::LabeledStmt { body, .. })
        | Stmt::While(ast::WhileStmt { body, .. })
        | Stmt::DoWhile(ast::DoWhileStmt { body, .. }) => declarations(body, found),
        _ => {}
    }
}

/// Whether a statement declares something in the block that holds it.
pub fn is_lexical(statement: &ast::Stmt) -> bool {
    match statement {
        ast::Stmt::Decl(ast::Decl::Var(declaration)) => declaration.kind != ast::VarDeclKind::Var,
        other => other.is_decl(),
    }
}

impl<'a> Lowerer<'a> {
    /// Declares what one statement of a function's body adds to that body's scope.
    pub(super) fn declare_in_body(&mut self, statement: &'a ast::Stmt) {
        match statement {
            ast::Stmt::Decl(ast::Decl::Fn(function)) => {
                self.declare_var(&function.ident, BindingKind::Function);
            }
            ast::Stmt::Decl(declaration) if is_lexical(statement) => self.declare(declaration),
            _ => declarations(statement, &mut |declaration| {
                if declaration.kind == ast::VarDeclKind::Var {
                    for declarator in &declaration.decls {
                        let mut declare = |name| self.declare_var(name, BindingKind::Var);
                        bound_names(&declarator.name, &mut declare);
                    }
                }
            }),
        }
    }

    pub(super) fn declare_in_block(&mut self, statements: &'a [ast::Stmt]) {
        statements.iter().filter_map(ast::Stmt::as_decl).for_each(|found| self.declare(found));
    }

    pub(super) fn declare(&mut self, declaration: &'a ast::Decl) {
        match declaration {
            ast::Decl::Fn(function) => self.declare_name(&function.ident, BindingKind::Function),
            ast::Decl::Class(class) => self.declare_name(&class.ident, BindingKind::Let),
            ast::Decl::Var(variables) => self.declare_variables(variables),
            _ => {}
        }
    }

    /// Declares the names of a `let` or `const`.
    pub(super) fn declare_variables(&mut self, declaration: &'a ast::VarDecl) {
        let kind = match declaration.kind {
            ast::VarDeclKind::Var => return,
            ast::VarDeclKind::Let => BindingKind::Let,
            ast::VarDeclKind::Const => BindingKind::Const,
        };
        for declarator in &declaration.decls {
            self.declare_pattern(&declarator.name, kind);
            self.follow_context(declarator);
        }
    }

    pub(super) fn declare_pattern(&mut self, pattern: &'a ast::Pat, kind: BindingKind) {
        bound_names(pattern, &mut |name| self.declare_name(name, kind));
    }

    pub(super) fn declare_name(&mut self, name: &'a ast::Ident, kind: BindingKind) {
        if let Some(earlier) = self.lookup(name) {
            // A function's or a `catch`'s parameters clash with the body that follows them.
            let is_head = self.frame.head_clashes && self.names.distance(earlier) == 1;
            if is_head || self.names.distance(earlier) == 0 {
                self.redeclared(name, earlier);
            }
        }
        self.bind(Name::Public(&name.sym), kind, span_of(name));
    }

    pub(super) fn declare_var(&mut self, name: &'a ast::Ident, kind: BindingKind) {
        let earlier = self.lookup(name).filter(|&earlier| self.names.distance(earlier) <= 1);
        let Some(earlier) = earlier else {
            self.bind(Name::Public(&name.sym), kind, span_of(name));
            return;
        };
        match self.names.binding(earlier).kind {
            BindingKind::Parameter if self.frame.parameters_hold_expressions => {
                let own = self.bind(Name::Public(&name.sym), kind, span_of(name));
                self.names.binding(own).assigned = true;
                self.function_mut(self.frame.id).shadowed_parameters.push((own, earlier));
            }
            BindingKind::Let | BindingKind::Const => self.redeclared(name, earlier),
            _ if kind == BindingKind::Function => self.names.binding(earlier).assigned = true,
            _ => {}
        }
    }

    /// Refuses a `var` that would be hoisted past a block's own declaration of the name.
    pub(super) fn check_var(&mut self, pattern: &'a ast::Pat) {
        bound_names(pattern, &mut |name| {
            let Some(found) = self.lookup(name) else { return };
            let scope = self.names.state(found).scope_kind;
            if matches!(scope, ScopeKind::Block | ScopeKind::Switch) {
                self.redeclared(name, found);
            }
        });
    }

    pub(super) fn lookup(&self, name: &'a ast::Ident) -> Option<BindingId> {
        self.names.lookup(Name::Public(&name.sym))
    }

    fn redeclared(&mut self, name: &ast::Ident, earlier: BindingId) {
        let spans = [span_of(name), self.names.binding(earlier).span];
        let later = if spans[0].start > spans[1].start { spans[0] } else { spans[1] };
        let message = format!("`{}` has already been declared", name.sym);
        self.syntax_error(later, message, "rename one of the two");
    }
}
