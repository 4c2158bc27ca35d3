//! Expressions.

use moonflow_graphs::plan::{Expr, ExprKind, Text};
use swc_ecma_ast as ast;

use super::function::Outline;
use super::{Lowerer, span_of};

/// Whether an expression takes its `name` from what it is assigned to.
pub fn is_anonymous(value: &ast::Expr) -> bool {
    match value.unwrap_parens() {
        ast::Expr::Arrow(_) => true,
        ast::Expr::Fn(function) => function.ident.is_none(),
        ast::Expr::Class(class) => class.ident.is_none(),
        _ => false,
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn expr(&mut self, expr: &'a ast::Expr) -> Expr {
        self.named_expr(expr, || "".into())
    }

    pub(super) fn boxed(&mut self, expr: &'a ast::Expr) -> Box<Expr> {
        Box::new(self.expr(expr))
    }

    /// Lowers an expression that, if it is an anonymous function or class, is called `name`.
    pub(super) fn named_expr(&mut self, expr: &'a ast::Expr, name: impl FnOnce() -> Text) -> Expr {
        let span = span_of(expr);
        let lowered = self.nested(span, |this| {
            let kind = match expr {
                ast::Expr::Paren(inner) => return this.named_expr(&inner.expr, name),
                ast::Expr::Fn(function) => {
                    ExprKind::Function(this.function(Outline::of_expression(function, name())))
                }
                ast::Expr::Arrow(arrow) => {
                    ExprKind::Function(this.function(Outline::of_arrow(arrow, name())))
                }
                ast::Expr::Class(class) => this.class(class.ident.as_ref(), &class.class, name()),
                other => this.expr_kind(other),
            };
            Expr { kind, span }
        });
        lowered.unwrap_or(Expr { kind: ExprKind::Undefined, span })
    }

    fn expr_kind(&mut self, expr: &'a ast::Expr) -> ExprKind {
        use ast::Expr as E;
        match expr {
            E::Ident(ident) => self.identifier(ident).kind,
            E::Lit(literal) => self.literal(literal),
            E::Tpl(template) => self.template(template),
            E::TaggedTpl(tagged) => self.tagged_template(tagged),
            E::Object(object) => self.object(object),
            E::Array(array) => ExprKind::Array(
                array.elems.iter().map(|e| e.as_ref().map(|e| self.argument(e))).collect(),
            ),
            E::This(_) => {
                self.mark_use(|uses| uses.this = true);
                ExprKind::This
            }
            E::MetaProp(property) if property.kind == ast::MetaPropKind::NewTarget => {
                self.mark_use(|uses| uses.new_target = true);
                ExprKind::NewTarget
            }
            E::MetaProp(_) => self.refuse(super::file::import(span_of(expr))),
            E::Member(member) => self.member(member),
            E::SuperProp(member) => self.super_member(member),
            E::OptChain(link) => ExprKind::OptionalChain(Box::new(self.chain_link(link))),
            E::Call(call) => self.call(call),
            E::New(new) => ExprKind::New {
                callee: self.boxed(&new.callee),
                arguments: self.arguments(new.args.as_deref().unwrap_or_default()),
            },
            E::Unary(unary) => self.unary(unary),
            E::Bin(binary) => self.binary(binary),
            E::Assign(assignment) => self.assignment(assignment),
            E::Update(update) => ExprKind::Update {
                increments: update.op == ast::UpdateOp::PlusPlus,
                is_prefix: update.prefix,
                target: Box::new(self.place(&update.arg)),
            },
            E::Cond(conditional) => ExprKind::Conditional {
                test: self.boxed(&conditional.test),
                then: self.boxed(&conditional.cons),
                otherwise: self.boxed(&conditional.alt),
            },
            E::Seq(list) => ExprKind::Sequence(list.exprs.iter().map(|e| self.expr(e)).collect()),
            E::Await(wait) => self.wait(wait),
            E::Yield(step) => ExprKind::Yield {
                value: step.arg.as_deref().map(|value| self.boxed(value)),
                delegates: step.delegate,
            },
            _ => self.not_javascript(span_of(expr)).kind,
        }
    }

    fn wait(&mut self, wait: &'a ast::AwaitExpr) -> ExprKind {
        self.require_async(span_of(wait));
        ExprKind::Await(self.boxed(&wait.arg))
    }

    pub(super) fn require_async(&mut self, span: moonflow_graphs::plan::Span) {
        if !self.function_mut(self.frame.id).is_async {
            let message = "`await` is only valid in an async function, or at the top level";
            self.syntax_error(span, message, "mark the function around it `async`");
        }
    }
}
