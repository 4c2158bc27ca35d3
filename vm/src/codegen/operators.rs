//! Unary and binary operators. Where the operands' types are known, they are Lua's own.

use moonflow_graphs::plan::{BinaryOp, Expr, ExprKind, UnaryOp};

use super::expressions::nullish;
use super::literals::joined;
use super::{Form, Generator, Type, Value, syntax};

pub(super) fn number(value: &Value) -> String {
    if value.ty.is_number() { value.code.clone() } else { format!("to_number({value})") }
}

fn int32(value: &Value) -> String {
    if value.ty == Type::Int32 { value.code.clone() } else { format!("to_int32({value})") }
}

fn is_null_or_undefined(value: &Value) -> bool {
    value.code == "nil" || value.code == "null"
}

fn add(left: &Value, right: &Value) -> (String, Type) {
    match (left.ty, right.ty) {
        (Type::String, Type::String) => (format!("{left} .. {right}"), Type::String),
        (Type::String, _) => (format!("{left} .. to_addend({right})"), Type::String),
        (_, Type::String) => (format!("to_addend({left}) .. {right}"), Type::String),
        (a, b) if a.is_number() && b.is_number() => (format!("{left} + {right}"), Type::Number),
        _ => (format!("add({left}, {right})"), Type::Unknown),
    }
}

/// On arm64 LuaJIT multiplies two integers as integers, which have no -0. A quotient is never kept
/// as an integer, and compiled code drops a division by 1.
fn multiply(left: &Value, right: &Value) -> String {
    let is_constant = |value: &Value| value.form == Form::Literal && value.ty.is_number();
    let (a, b) = (number(left), number(right));
    // Lua's parser would work out the quotient of a constant, and make an integer of it again.
    match (is_constant(left), is_constant(right)) {
        (false, _) => format!("{a} / 1 * {b}"),
        (true, false) => format!("{b} / 1 * {a}"),
        (true, true) => format!("to_number({a}) / 1 * {b}"),
    }
}

fn loosely_equal(left: &Value, right: &Value) -> String {
    match (is_null_or_undefined(left), is_null_or_undefined(right)) {
        (_, true) => nullish(left),
        (true, _) => nullish(right),
        _ => format!("loose_equal({left}, {right})"),
    }
}

/// `=== ""` or `!== ""`, which a rope answers as it is.
fn is_test_for_empty(rest: &[(BinaryOp, Expr)]) -> bool {
    let [(BinaryOp::StrictEqual | BinaryOp::StrictNotEqual, right)] = rest else { return false };
    matches!(&right.kind, ExprKind::String(text) if text.lossy().is_empty())
}

impl Generator<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: &Expr) -> Value {
        let height = self.height();
        let (code, ty) = match op {
            UnaryOp::Negate => match operand.kind {
                ExprKind::Number(value) => return syntax::number(-value),
                _ => (format!("-{}", number(&self.expr(operand))), Type::Number),
            },
            UnaryOp::Plus => (number(&self.expr(operand)), Type::Number),
            UnaryOp::BitNot => (format!("bnot({})", int32(&self.expr(operand))), Type::Int32),
            UnaryOp::Not => (format!("not ({})", self.condition(operand)), Type::Boolean),
            UnaryOp::TypeOf => {
                (format!("typeof({})", self.expr_or_undefined(operand)), Type::String)
            }
            UnaryOp::Void => {
                self.discard(operand);
                return Value::undefined();
            }
            UnaryOp::Delete => return self.delete(operand),
        };
        self.replace(height, code, ty)
    }

    /// Evaluates all but the last operation, and gives Lua for that.
    pub(super) fn binary(&mut self, first: &Expr, rest: &[(BinaryOp, Expr)]) -> (String, Type) {
        let height = self.height();
        let rope = if is_test_for_empty(rest) { self.unflattened(first) } else { None };
        let mut left =
            rope.unwrap_or_else(|| self.operand(first, rest.first().map(|(_, right)| right)));
        let mut pending = (left.code.clone(), left.ty);
        let mut rest = rest.iter().enumerate().peekable();
        while let Some((position, (op, right))) = rest.next() {
            if position > 0 {
                left = self.replace(height, &pending.0, pending.1);
            }
            let right = self.expr(right);
            if *op != BinaryOp::Add || (left.ty != Type::String && right.ty != Type::String) {
                pending = self.operate(*op, &left, &right);
                continue;
            }
            let mut parts =
                [left.clone(), right].map(|part| self.as_part(part, "to_added_piece")).to_vec();
            while let Some((_, (_, part))) = rest.next_if(|(_, (op, _))| *op == BinaryOp::Add) {
                self.add_part(&mut parts, height, part, "to_added_piece");
            }
            pending = (joined(&parts), Type::String);
        }
        pending
    }

    pub(super) fn operate(&mut self, op: BinaryOp, left: &Value, right: &Value) -> (String, Type) {
        let infix = |sign| (format!("{} {sign} {}", number(left), number(right)), Type::Number);
        let numeric = |name| (format!("{name}({}, {})", number(left), number(right)), Type::Number);
        let bitwise = |name| format!("{name}({}, {})", int32(left), int32(right));
        let test = match op {
            BinaryOp::Add => return add(left, right),
            BinaryOp::Subtract => return infix('-'),
            BinaryOp::Multiply => return (multiply(left, right), Type::Number),
            BinaryOp::Divide => return infix('/'),
            BinaryOp::Remainder => return numeric("remainder"),
            BinaryOp::Power => return numeric("power"),
            BinaryOp::BitAnd => return (bitwise("band"), Type::Int32),
            BinaryOp::BitOr => return (bitwise("bor"), Type::Int32),
            BinaryOp::BitXor => return (bitwise("bxor"), Type::Int32),
            BinaryOp::ShiftLeft => return (bitwise("lshift"), Type::Int32),
            BinaryOp::ShiftRight => return (bitwise("arshift"), Type::Int32),
            BinaryOp::ShiftRightUnsigned => return (bitwise("rshift") + " % 2^32", Type::Number),
            BinaryOp::StrictEqual => format!("{left} == {right}"),
            BinaryOp::StrictNotEqual => format!("{left} ~= {right}"),
            BinaryOp::LooseEqual => loosely_equal(left, right),
            BinaryOp::LooseNotEqual => format!("not ({})", loosely_equal(left, right)),
            BinaryOp::Less => self.compare("<", left, right),
            BinaryOp::LessOrEqual => self.compare("<=", left, right),
            BinaryOp::Greater => self.compare(">", left, right),
            BinaryOp::GreaterOrEqual => self.compare(">=", left, right),
            BinaryOp::In => format!("is_in({left}, {right})"),
            BinaryOp::InstanceOf => format!("instance_of({left}, {right})"),
        };
        (test, Type::Boolean)
    }

    fn compare(&mut self, sign: &str, left: &Value, right: &Value) -> String {
        if left.ty.is_number() || right.ty.is_number() {
            return format!("{} {sign} {}", number(left), number(right));
        }
        let [first, second] = [(); 2].map(|()| self.temporary());
        self.line(format!("{first}, {second} = comparable({left}, {right})"));
        format!("{first} {sign} {second}")
    }
}
