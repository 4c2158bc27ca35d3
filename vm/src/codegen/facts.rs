//! What holds of a variable or a function throughout the plan.

use moonflow_graphs::plan::{
    BinaryOp, BindingId, CompoundOp, Expr, ExprKind, FunctionId, LoopHead, Pattern, Plan, Step,
    UnaryOp, with_stack,
};
use rustc_hash::FxHashSet;

/// How often a doubt may pass from one variable to the next before all are given up on.
const MAX_ROUNDS: usize = 12;

#[derive(Default)]
pub(super) struct Facts {
    /// Once initialised, these only ever hold numbers.
    pub numbers: FxHashSet<BindingId>,
    /// These are appended to, and so may hold ropes.
    pub ropes: FxHashSet<BindingId>,
    /// The names of properties that are appended to.
    pub rope_keys: FxHashSet<String>,
    /// These functions make calls, and so may run for ever without a loop.
    pub callers: FxHashSet<FunctionId>,
}

impl Facts {
    pub fn of(plan: &Plan) -> Self {
        let mut facts = Self::default();
        let mut writes: Vec<(BindingId, &Expr)> = Vec::new();
        let mut unknown = Vec::new();
        for node in plan.graph.node_weights() {
            match &node.step {
                Step::Declare { target: Pattern::Place(place), value: Some(value) } => {
                    facts.numbers.extend(binding_of(place));
                    writes.extend(binding_of(place).zip(Some(value)));
                }
                Step::Loop { head: LoopHead::Each { target, .. }, .. } => {
                    target.for_each_place(&mut |place| unknown.extend(binding_of(place)));
                }
                _ => {}
            }
        }
        plan.for_each_expr(|node, expr| {
            if let Some((target, _)) = as_append(expr) {
                facts.ropes.extend(binding_of(target));
                facts.rope_keys.extend(target.as_field().map(|(_, name)| name.to_owned()));
            }
            match &expr.kind {
                ExprKind::Assign { target, value } => match &**target {
                    Pattern::Place(place) => writes.extend(binding_of(place).zip(Some(&**value))),
                    _ => target.for_each_place(&mut |place| unknown.extend(binding_of(place))),
                },
                ExprKind::Compound { target, .. } => {
                    writes.extend(binding_of(target).zip(Some(expr)))
                }
                ExprKind::Call(_) | ExprKind::New { .. } => {
                    facts.callers.insert(plan.node(node).function);
                }
                _ => {}
            }
        });
        for binding in unknown {
            facts.numbers.remove(&binding);
        }
        facts.keep_proven_numbers(&writes);
        facts.ropes.retain(|binding| !facts.numbers.contains(binding));
        facts
    }

    fn keep_proven_numbers(&mut self, writes: &[(BindingId, &Expr)]) {
        for _ in 0..MAX_ROUNDS {
            let before = self.numbers.len();
            for (binding, value) in writes {
                if self.numbers.contains(binding) && !self.is_number(value) {
                    self.numbers.remove(binding);
                }
            }
            if self.numbers.len() == before {
                return;
            }
        }
        self.numbers.clear();
    }

    pub fn is_number(&self, expr: &Expr) -> bool {
        with_stack(|| match &expr.kind {
            ExprKind::Number(_) | ExprKind::Update { .. } => true,
            ExprKind::Variable(variable) => self.numbers.contains(&variable.binding),
            ExprKind::Unary(op, _) => {
                matches!(op, UnaryOp::Negate | UnaryOp::Plus | UnaryOp::BitNot)
            }
            ExprKind::Conditional { then, otherwise, .. } => {
                self.is_number(then) && self.is_number(otherwise)
            }
            ExprKind::Binary { first, rest } => (rest.iter())
                .fold(self.is_number(first), |left, (op, right)| {
                    self.gives_number(left, *op, right)
                }),
            ExprKind::Compound { op: CompoundOp::Binary(op), target, value } => {
                self.gives_number(self.is_number(target), *op, value)
            }
            _ => false,
        })
    }

    fn gives_number(&self, left_is_number: bool, op: BinaryOp, right: &Expr) -> bool {
        use BinaryOp::*;
        match op {
            Add => left_is_number && self.is_number(right),
            Subtract | Multiply | Divide | Remainder | Power => true,
            BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight | ShiftRightUnsigned => true,
            _ => false,
        }
    }
}

pub(super) fn binding_of(expr: &Expr) -> Option<BindingId> {
    match expr.kind {
        ExprKind::Variable(variable) => Some(variable.binding),
        _ => None,
    }
}

/// Whether both are one variable, or one field of a variable or of `this`.
fn is_same_place(a: &Expr, b: &Expr) -> bool {
    let is_same_variable = |a, b| binding_of(a).is_some_and(|id| binding_of(b) == Some(id));
    match (a.as_field(), b.as_field()) {
        (Some((a, a_name)), Some((b, b_name))) => {
            let is_this = |expr: &Expr| matches!(expr.kind, ExprKind::This);
            a_name == b_name && (is_same_variable(a, b) || (is_this(a) && is_this(b)))
        }
        _ => is_same_variable(a, b),
    }
}

/// The target and the addends of `target += a`, or of `target = target + a + b`.
pub(super) fn as_append(expr: &Expr) -> Option<(&Expr, Vec<&Expr>)> {
    match &expr.kind {
        ExprKind::Compound { op: CompoundOp::Binary(BinaryOp::Add), target, value } => {
            Some((target, vec![value]))
        }
        ExprKind::Assign { target, value } => {
            let (Pattern::Place(place), ExprKind::Binary { first, rest }) =
                (&**target, &value.kind)
            else {
                return None;
            };
            let is_append =
                is_same_place(place, first) && rest.iter().all(|(op, _)| *op == BinaryOp::Add);
            is_append.then(|| (&**first, rest.iter().map(|(_, addend)| addend).collect()))
        }
        _ => None,
    }
}
