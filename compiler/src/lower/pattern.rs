//! The targets of declarations, parameters and assignments.

use moonflow_graphs::plan::{Element, Expr, ExprKind, Key, Pattern, Span, Variable};
use swc_ecma_ast as ast;
use swc_ecma_visit::{Visit, VisitWith, noop_visit_type};

use super::{Lowerer, span_of};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Initialise,
    Assign,
}

/// Whether a pattern has a default or a computed key.
pub fn holds_expressions(pattern: &ast::Pat) -> bool {
    struct Found(bool);
    impl Visit for Found {
        noop_visit_type!();

        fn visit_expr(&mut self, _: &ast::Expr) {
            self.0 = true;
        }
    }
    let mut found = Found(false);
    pattern.visit_with(&mut found);
    found.0
}

/// The name that a target gives to an anonymous function.
pub fn given_name(target: &ast::Pat) -> &str {
    match target {
        ast::Pat::Ident(name) => &name.sym,
        ast::Pat::Expr(place) => place.as_ident().map_or("", |name| &name.sym),
        _ => "",
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn pattern(&mut self, pattern: &'a ast::Pat, role: Role) -> Pattern {
        let span = span_of(pattern);
        let lowered = self.nested(span, |this| match pattern {
            ast::Pat::Ident(name) => this.name_pattern(&name.id, role),
            ast::Pat::Array(array) => this.array_pattern(array, role),
            ast::Pat::Object(object) => this.object_pattern(object, role),
            ast::Pat::Expr(place) if role == Role::Assign => Pattern::Place(this.place(place)),
            _ => Pattern::Place(this.not_assignable(span)),
        });
        lowered.unwrap_or(Pattern::Place(Expr { kind: ExprKind::Undefined, span }))
    }

    pub(super) fn name_pattern(&mut self, name: &'a ast::Ident, role: Role) -> Pattern {
        Pattern::Place(match self.lookup(name) {
            Some(binding) if role == Role::Initialise => {
                self.names.initialise(binding);
                let variable = Variable { binding, may_be_uninitialised: false };
                Expr { kind: ExprKind::Variable(variable), span: span_of(name) }
            }
            _ => self.assigned_identifier(name),
        })
    }

    pub(super) fn element(&mut self, element: &'a ast::Pat, role: Role) -> Element {
        let ast::Pat::Assign(ast::AssignPat { left, right, .. }) = element else {
            return Element { target: self.pattern(element, role), default: None };
        };
        // The default comes first, because the target's names are still uninitialised in it.
        let default = Some(self.named_expr(right, || given_name(left).into()));
        Element { target: self.pattern(left, role), default }
    }

    pub(super) fn array_pattern(&mut self, array: &'a ast::ArrayPat, role: Role) -> Pattern {
        let (mut elements, mut rest) = (Vec::new(), None);
        for element in &array.elems {
            match element {
                Some(ast::Pat::Rest(last)) => rest = Some(Box::new(self.pattern(&last.arg, role))),
                _ => elements.push(element.as_ref().map(|element| self.element(element, role))),
            }
        }
        Pattern::Array { elements, rest }
    }

    pub(super) fn object_pattern(&mut self, object: &'a ast::ObjectPat, role: Role) -> Pattern {
        let (mut properties, mut rest) = (Vec::new(), None);
        for property in &object.props {
            match property {
                ast::ObjectPatProp::KeyValue(pair) => {
                    properties.push((self.key(&pair.key), self.element(&pair.value, role)));
                }
                ast::ObjectPatProp::Assign(ast::AssignPatProp { key, value, .. }) => {
                    let name = || key.sym.as_str().into();
                    let default = value.as_deref().map(|value| self.named_expr(value, name));
                    let target = self.name_pattern(&key.id, role);
                    properties.push((Key::Named(name()), Element { target, default }));
                }
                ast::ObjectPatProp::Rest(last) => {
                    rest = Some(Box::new(self.pattern(&last.arg, role)));
                }
            }
        }
        Pattern::Object { properties, rest }
    }

    /// A variable, global or member that is assigned to.
    pub(super) fn place(&mut self, place: &'a ast::Expr) -> Expr {
        match place.unwrap_parens() {
            ast::Expr::Ident(name) => self.assigned_identifier(name),
            member @ (ast::Expr::Member(_) | ast::Expr::SuperProp(_)) => self.expr(member),
            other => self.not_assignable(span_of(other)),
        }
    }

    pub(super) fn not_assignable(&mut self, span: Span) -> Expr {
        let help = "assign to a variable or a property";
        Expr { kind: self.syntax_error(span, "this cannot be assigned to", help), span }
    }
}
