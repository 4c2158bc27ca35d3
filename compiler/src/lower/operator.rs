//! Unary, binary and assignment operators.

use moonflow_graphs::plan::{
    BinaryOp, CompoundOp, Expr, ExprKind, Key, LogicalOp, Pattern, UnaryOp,
};
use swc_ecma_ast as ast;

use super::pattern::Role;
use super::{Lowerer, span_of};

fn operator(op: ast::BinaryOp) -> CompoundOp {
    use ast::BinaryOp as Op;
    CompoundOp::Binary(match op {
        Op::LogicalAnd => return CompoundOp::Logical(LogicalOp::And),
        Op::LogicalOr => return CompoundOp::Logical(LogicalOp::Or),
        Op::NullishCoalescing => return CompoundOp::Logical(LogicalOp::Coalesce),
        Op::EqEq => BinaryOp::LooseEqual,
        Op::NotEq => BinaryOp::LooseNotEqual,
        Op::EqEqEq => BinaryOp::StrictEqual,
        Op::NotEqEq => BinaryOp::StrictNotEqual,
        Op::Lt => BinaryOp::Less,
        Op::LtEq => BinaryOp::LessOrEqual,
        Op::Gt => BinaryOp::Greater,
        Op::GtEq => BinaryOp::GreaterOrEqual,
        Op::LShift => BinaryOp::ShiftLeft,
        Op::RShift => BinaryOp::ShiftRight,
        Op::ZeroFillRShift => BinaryOp::ShiftRightUnsigned,
        Op::Add => BinaryOp::Add,
        Op::Sub => BinaryOp::Subtract,
        Op::Mul => BinaryOp::Multiply,
        Op::Div => BinaryOp::Divide,
        Op::Mod => BinaryOp::Remainder,
        Op::Exp => BinaryOp::Power,
        Op::BitOr => BinaryOp::BitOr,
        Op::BitXor => BinaryOp::BitXor,
        Op::BitAnd => BinaryOp::BitAnd,
        Op::In => BinaryOp::In,
        Op::InstanceOf => BinaryOp::InstanceOf,
    })
}

/// The first operand of a chain, and each later one with what `link` makes of its operator.
fn flatten<T>(
    last: &ast::BinExpr,
    link: impl Fn(CompoundOp) -> Option<T>,
) -> (&ast::Expr, Vec<(T, &ast::Expr)>) {
    let (mut first, mut rest, mut next) = (&*last.left, Vec::new(), Some(last));
    while let Some(binary) = next.filter(|binary| !binary.left.is_private_name())
        && let Some(op) = link(operator(binary.op))
    {
        rest.push((op, &*binary.right));
        first = &binary.left;
        next = first.as_bin();
    }
    rest.reverse();
    (first, rest)
}

impl<'a> Lowerer<'a> {
    pub(super) fn unary(&mut self, unary: &'a ast::UnaryExpr) -> ExprKind {
        let op = match unary.op {
            ast::UnaryOp::Minus => UnaryOp::Negate,
            ast::UnaryOp::Plus => UnaryOp::Plus,
            ast::UnaryOp::Bang => UnaryOp::Not,
            ast::UnaryOp::Tilde => UnaryOp::BitNot,
            ast::UnaryOp::TypeOf => UnaryOp::TypeOf,
            ast::UnaryOp::Void => UnaryOp::Void,
            ast::UnaryOp::Delete => UnaryOp::Delete,
        };
        let operand = self.boxed(&unary.arg);
        if op == UnaryOp::Delete && (is_private(&operand) || unary.arg.unwrap_parens().is_ident()) {
            let message = "only a public property can be deleted";
            return self.syntax_error(span_of(unary), message, "assign `undefined` to it");
        }
        ExprKind::Unary(op, operand)
    }

    pub(super) fn binary(&mut self, binary: &'a ast::BinExpr) -> ExprKind {
        if let ast::Expr::PrivateName(name) = &*binary.left {
            if binary.op != ast::BinaryOp::In {
                return self.not_javascript(span_of(name)).kind;
            }
            return ExprKind::HasPrivate(self.private_name(name), self.boxed(&binary.right));
        }
        if let same @ CompoundOp::Logical(op) = operator(binary.op) {
            let (first, rest) = flatten(binary, |link| (link == same).then_some(()));
            let operands = [first].into_iter().chain(rest.into_iter().map(|(_, operand)| operand));
            return ExprKind::Logical(op, operands.map(|operand| self.expr(operand)).collect());
        }
        let (first, rest) = flatten(binary, |link| match link {
            CompoundOp::Binary(op) => Some(op),
            CompoundOp::Logical(_) => None,
        });
        let first = self.boxed(first);
        let rest = rest.into_iter().map(|(op, operand)| (op, self.expr(operand))).collect();
        ExprKind::Binary { first, rest }
    }

    pub(super) fn assignment(&mut self, assignment: &'a ast::AssignExpr) -> ExprKind {
        let target = self.assignment_target(&assignment.left);
        let op = assignment.op.to_update().map(operator);
        let gives_name = !matches!(op, Some(CompoundOp::Binary(_)));
        let name = assignment.left.as_ident().filter(|_| gives_name).map_or("", |name| &name.sym);
        let value = Box::new(self.named_expr(&assignment.right, || name.into()));
        match (op, target) {
            (None, target) => ExprKind::Assign { target: Box::new(target), value },
            (Some(op), Pattern::Place(place)) => {
                ExprKind::Compound { op, target: Box::new(place), value }
            }
            (Some(_), _) => self.not_assignable(span_of(&assignment.left)).kind,
        }
    }

    fn assignment_target(&mut self, target: &'a ast::AssignTarget) -> Pattern {
        use ast::{AssignTarget as Target, AssignTargetPat, SimpleAssignTarget as Simple};
        let span = span_of(target);
        Pattern::Place(match target {
            Target::Pat(AssignTargetPat::Array(array)) => {
                return self.array_pattern(array, Role::Assign);
            }
            Target::Pat(AssignTargetPat::Object(object)) => {
                return self.object_pattern(object, Role::Assign);
            }
            Target::Simple(Simple::Ident(name)) => self.assigned_identifier(&name.id),
            Target::Simple(Simple::Member(member)) => Expr { kind: self.member(member), span },
            Target::Simple(Simple::SuperProp(member)) => {
                Expr { kind: self.super_member(member), span }
            }
            Target::Simple(Simple::Paren(inner)) => self.place(&inner.expr),
            _ => self.not_assignable(span),
        })
    }
}

fn is_private(operand: &Expr) -> bool {
    match &operand.kind {
        ExprKind::OptionalChain(chain) => is_private(chain),
        ExprKind::Member { key, .. } => matches!(**key, Key::Private(_)),
        _ => false,
    }
}
