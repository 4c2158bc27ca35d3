//! Calls, member accesses, and the optional chains that are made of them.

use moonflow_graphs::plan::{Argument, Call, Edge, Expr, ExprKind, Key, Span, Step};
use swc_ecma_ast as ast;

use super::literal::{cooked, raw};
use super::{Lowerer, span_of};

impl<'a> Lowerer<'a> {
    pub(super) fn call(&mut self, call: &'a ast::CallExpr) -> ExprKind {
        let span = span_of(&call.callee);
        let callee = match &call.callee {
            ast::Callee::Expr(callee) => self.expr(callee),
            ast::Callee::Super(_) => Expr { kind: self.super_constructor(span), span },
            ast::Callee::Import(_) => return self.refuse(crate::lower::file::import(span)),
        };
        self.finish_call(span_of(call), callee, &call.args, false)
    }

    fn finish_call(
        &mut self,
        span: Span,
        callee: Expr,
        arguments: &'a [ast::ExprOrSpread],
        optional: bool,
    ) -> ExprKind {
        let primitive = self.primitive(&callee);
        let call =
            |this: &mut Self| Call { callee, arguments: this.arguments(arguments), optional };
        let Some(primitive) = primitive else { return ExprKind::Call(Box::new(call(self))) };
        let effect = self.node(span, |this, _| Step::Effect { primitive, call: call(this) });
        self.graph.add_edge(self.evaluator, effect, Edge::Evaluates);
        ExprKind::Effect(effect)
    }

    pub(super) fn arguments(&mut self, arguments: &'a [ast::ExprOrSpread]) -> Vec<Argument> {
        arguments.iter().map(|argument| self.argument(argument)).collect()
    }

    pub(super) fn argument(&mut self, argument: &'a ast::ExprOrSpread) -> Argument {
        Argument { value: self.expr(&argument.expr), spread: argument.spread.is_some() }
    }

    pub(super) fn tagged_template(&mut self, tagged: &'a ast::TaggedTpl) -> ExprKind {
        let callee = self.expr(&tagged.tag);
        let parts = &tagged.tpl.quasis;
        let kind = ExprKind::TemplateStrings {
            cooked: parts.iter().map(cooked).collect(),
            raw: parts.iter().map(raw).collect(),
        };
        let strings = Expr { kind, span: span_of(&tagged.tpl) };
        let values = [strings].into_iter().chain(tagged.tpl.exprs.iter().map(|e| self.expr(e)));
        let arguments = values.map(|value| Argument { value, spread: false }).collect();
        ExprKind::Call(Box::new(Call { callee, arguments, optional: false }))
    }

    pub(super) fn member(&mut self, member: &'a ast::MemberExpr) -> ExprKind {
        let object = self.expr(&member.obj);
        self.finish_member(object, &member.prop, false)
    }

    fn finish_member(
        &mut self,
        object: Expr,
        key: &'a ast::MemberProp,
        optional: bool,
    ) -> ExprKind {
        let key = match key {
            ast::MemberProp::Ident(name) => Key::Named(name.sym.as_str().into()),
            ast::MemberProp::PrivateName(name) => Key::Private(self.private_name(name)),
            ast::MemberProp::Computed(computed) => self.index(&computed.expr),
        };
        ExprKind::Member { object: Box::new(object), key: Box::new(key), optional }
    }

    pub(super) fn super_member(&mut self, member: &'a ast::SuperPropExpr) -> ExprKind {
        let span = span_of(&member.obj);
        let object = Box::new(Expr { kind: self.super_object(span), span });
        let key = match &member.prop {
            ast::SuperProp::Ident(name) => Key::Named(name.sym.as_str().into()),
            ast::SuperProp::Computed(computed) => self.index(&computed.expr),
        };
        ExprKind::Member { object, key: Box::new(key), optional: false }
    }

    fn index(&mut self, index: &'a ast::Expr) -> Key {
        match self.expr(index) {
            Expr { kind: ExprKind::String(name), .. } => Key::Named(name),
            computed => Key::Computed(computed),
        }
    }

    pub(super) fn chain_link(&mut self, link: &'a ast::OptChainExpr) -> Expr {
        let span = span_of(link);
        let kind = self.nested(span, |this| match &*link.base {
            ast::OptChainBase::Member(member) => {
                let object = this.chain_start(&member.obj);
                this.finish_member(object, &member.prop, link.optional)
            }
            ast::OptChainBase::Call(call) => {
                let callee = this.chain_start(&call.callee);
                this.finish_call(span, callee, &call.args, link.optional)
            }
        });
        Expr { kind: kind.unwrap_or(ExprKind::Undefined), span }
    }

    /// What comes before a link: more of the same chain, unless parentheses end it.
    fn chain_start(&mut self, before: &'a ast::Expr) -> Expr {
        match before {
            ast::Expr::OptChain(link) => self.chain_link(link),
            other => self.expr(other),
        }
    }
}
