//! The literal of `export const meta`, as JSON.

use moonflow_graphs::plan::Span;
use serde_json::{Map, Value};
use swc_ecma_ast as ast;

use super::span_of;

/// JSON is dropped, cloned and printed by recursion, and read back only to this depth.
const DEEPEST: usize = 100;

/// The value, or the first part of it that is not a literal.
pub fn value(expr: &ast::Expr) -> Result<Value, Span> {
    match expr.unwrap_parens() {
        ast::Expr::Object(_) | ast::Expr::Array(_) => json(expr, 0),
        other => Err(span_of(other)),
    }
}

fn json(expr: &ast::Expr, depth: usize) -> Result<Value, Span> {
    let refused = span_of(expr);
    if depth > DEEPEST {
        return Err(refused);
    }
    match expr.unwrap_parens() {
        ast::Expr::Lit(ast::Lit::Null(_)) => Ok(Value::Null),
        ast::Expr::Lit(ast::Lit::Bool(boolean)) => Ok(boolean.value.into()),
        ast::Expr::Lit(ast::Lit::Num(literal)) => Ok(number(literal.value)),
        ast::Expr::Unary(ast::UnaryExpr { op: ast::UnaryOp::Minus, arg, .. }) => {
            json(arg, depth + 1)?.as_f64().map(|value| number(-value)).ok_or(refused)
        }
        ast::Expr::Array(array) => (array.elems.iter())
            .map(|element| match element {
                Some(ast::ExprOrSpread { spread: None, expr }) => json(expr, depth + 1),
                other => Err(other.as_ref().map_or(refused, span_of)),
            })
            .collect(),
        ast::Expr::Object(object) => {
            let entries = object.props.iter().map(|property| entry(property, depth + 1));
            entries.collect::<Result<Map<_, _>, _>>().map(Value::Object)
        }
        other => {
            let mut text = String::new();
            append(other, &mut text).map(|()| text.into())
        }
    }
}

fn entry(property: &ast::PropOrSpread, depth: usize) -> Result<(String, Value), Span> {
    let pair = property.as_prop().and_then(|p| p.as_key_value()).ok_or(span_of(property))?;
    let key = match &pair.key {
        ast::PropName::Ident(name) => name.sym.to_string(),
        ast::PropName::Str(name) => name.value.to_string_lossy().into_owned(),
        ast::PropName::Num(name) => name.value.to_string(),
        other => return Err(span_of(other)),
    };
    Ok((key, json(&pair.value, depth)?))
}

/// Long descriptions are often written as several strings joined by `+`.
fn append(last: &ast::Expr, text: &mut String) -> Result<(), Span> {
    let mut pending = vec![last];
    while let Some(expr) = pending.pop() {
        match expr.unwrap_parens() {
            ast::Expr::Lit(ast::Lit::Str(string)) => text.push_str(&string.value.to_string_lossy()),
            ast::Expr::Tpl(template) if template.exprs.is_empty() => {
                let parts = template.quasis.iter().filter_map(|part| part.cooked.as_ref());
                text.extend(parts.map(|part| part.to_string_lossy()));
            }
            ast::Expr::Bin(sum) if sum.op == ast::BinaryOp::Add => {
                pending.extend([&*sum.right, &*sum.left]);
            }
            other => return Err(span_of(other)),
        }
    }
    Ok(())
}

/// A whole number stays whole, as `JSON.stringify` prints it.
pub fn number(value: f64) -> Value {
    let whole = value as i64;
    if whole as f64 == value && whole != i64::MAX { whole.into() } else { value.into() }
}
