//! Input that the script would not see as it was meant.

use moonflow_graphs::plan::{Expr, ExprKind, UnaryOp};
use serde_json::Value;

use super::facts::Facts;
use crate::diagnostic::{Code, Finding};

/// Plain text arrives as `{text}`. A script that was written for Claude Code expects a string.
pub fn unread_text(facts: &Facts, input: &Value) -> Option<Finding> {
    let is_text = input.as_object()?.len() == 1 && input["text"].is_string();
    let names_text = |expr: &Expr| {
        expr.as_field().is_some_and(|(_, name)| name == "text") || expr.as_str() == Some("text")
    };
    let declares_text = || facts.plan.bindings.iter().any(|binding| binding.name == "text");
    if !is_text || facts.exprs.iter().any(|(_, expr)| names_text(expr)) || declares_text() {
        return None;
    }
    let is_args = |expr: &Expr| expr.as_global() == Some("args");
    let (_, used) = facts.exprs.iter().find(|(_, expr)| match &expr.kind {
        ExprKind::Unary(UnaryOp::TypeOf, operand) => is_args(operand),
        ExprKind::Template { values, .. } => values.iter().any(is_args),
        ExprKind::Binary { first, rest } => is_args(first) || rest.iter().any(|it| is_args(&it.1)),
        ExprKind::Logical(_, operands) => {
            operands.iter().any(is_args) && operands.iter().any(|it| it.as_str().is_some())
        }
        _ => false,
    })?;
    Some(Code::UnreadText.at(
        used.span,
        "the input arrives as `args.text`, which this script never reads",
        "to give it a string as Claude Code does, move it to .claude/workflows/",
    ))
}
