//! Loops.

use moonflow_graphs::plan::{Edge, Iteration, LoopHead, NodeId, Pattern, Step};
use swc_ecma_ast as ast;

use super::pattern::Role;
use super::scope::ScopeKind;
use super::{Cursor, Lowerer, span_of};

impl<'a> Lowerer<'a> {
    pub(super) fn repetition(&mut self, node: NodeId, statement: &'a ast::Stmt) -> Step {
        use ast::Stmt;
        self.names.open(ScopeKind::Block);
        let (head, body) = match statement {
            Stmt::While(it) => {
                (LoopHead::While { test: Some(self.expr(&it.test)), update: None }, &*it.body)
            }
            Stmt::DoWhile(it) => (LoopHead::DoWhile { test: self.expr(&it.test) }, &*it.body),
            Stmt::For(it) => (self.counting_head(node, it), &*it.body),
            Stmt::ForIn(it) => (self.each_head(Iteration::Keys, &it.left, &it.right), &*it.body),
            Stmt::ForOf(it) if it.is_await => {
                self.require_async(span_of(it));
                (self.each_head(Iteration::AwaitedValues, &it.left, &it.right), &*it.body)
            }
            Stmt::ForOf(it) => (self.each_head(Iteration::Values, &it.left, &it.right), &*it.body),
            other => (LoopHead::While { test: None, update: None }, other),
        };
        self.substatement(node, Edge::Body, body);
        Step::Loop { scope: self.names.close().into(), head }
    }

    fn counting_head(&mut self, node: NodeId, head: &'a ast::ForStmt) -> LoopHead {
        let at = &mut Cursor::new(node, Edge::Init);
        match &head.init {
            Some(ast::VarDeclOrExpr::VarDecl(declaration)) => {
                self.declare_variables(declaration);
                self.variables(at, declaration);
            }
            Some(ast::VarDeclOrExpr::Expr(init)) => {
                self.push(at, span_of(init), |this, _| Step::Compute(this.expr(init)));
            }
            None => {}
        }
        let test = head.test.as_deref().map(|test| self.expr(test));
        LoopHead::While { test, update: head.update.as_deref().map(|update| self.expr(update)) }
    }

    fn each_head(
        &mut self,
        over: Iteration,
        head: &'a ast::ForHead,
        source: &'a ast::Expr,
    ) -> LoopHead {
        let (pattern, role) = match head {
            ast::ForHead::Pat(pattern) => (Some(&**pattern), Role::Assign),
            ast::ForHead::VarDecl(declaration) => {
                let pattern = declaration.decls.first().map(|only| &only.name);
                if declaration.kind == ast::VarDeclKind::Var {
                    pattern.into_iter().for_each(|pattern| self.check_var(pattern));
                    (pattern, Role::Assign)
                } else {
                    self.declare_variables(declaration);
                    (pattern, Role::Initialise)
                }
            }
            ast::ForHead::UsingDecl(using) => {
                self.using(span_of(using));
                (None, Role::Assign)
            }
        };
        let source = self.expr(source);
        let target = match pattern {
            Some(pattern) => self.pattern(pattern, role),
            None => Pattern::Array { elements: Vec::new(), rest: None },
        };
        LoopHead::Each { over, target, declares: role == Role::Initialise, source }
    }
}
