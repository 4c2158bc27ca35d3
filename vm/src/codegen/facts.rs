//! What holds of a variable or a function throughout the plan.

use moonflow_graphs::plan::{
    BinaryOp, BindingId, Call, CompoundOp, Element, Expr, ExprKind, FunctionId, Key, LogicalOp,
    LoopHead, Pattern, Plan, Step, Text, UnaryOp, with_stack,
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
    /// The same for members, by [`place_name`].
    rope_members: FxHashSet<String>,
    /// These callbacks of `reduce` can take a rope as the total, and give one back.
    pub folds: FxHashSet<FunctionId>,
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
        plan.for_each_expr(|node, expr| match &expr.kind {
            ExprKind::Assign { target, value } => match &**target {
                Pattern::Place(place) => writes.extend(binding_of(place).zip(Some(&**value))),
                _ => target.for_each_place(&mut |place| unknown.extend(binding_of(place))),
            },
            ExprKind::Compound { target, .. } => writes.extend(binding_of(target).zip(Some(expr))),
            ExprKind::Call(_) | ExprKind::New { .. } => {
                facts.callers.insert(plan.node(node).function);
            }
            _ => {}
        });
        for binding in unknown {
            facts.numbers.remove(&binding);
        }
        facts.keep_proven_numbers(&writes);
        plan.for_each_expr(|_, expr| facts.note_ropes(plan, expr));
        facts
    }

    fn note_ropes(&mut self, plan: &Plan, expr: &Expr) {
        if let Some(target) = self.appended_by(expr) {
            match binding_of(target) {
                Some(binding) => _ = self.ropes.insert(binding),
                None => self.rope_members.extend(place_name(target)),
            }
        }
        if let ExprKind::Call(call) = &expr.kind
            && let Some((callback, total)) = as_fold(plan, call)
        {
            self.folds.insert(callback);
            self.ropes.insert(total);
        }
    }

    pub fn may_hold_rope(&self, expr: &Expr) -> bool {
        match binding_of(expr) {
            Some(binding) => self.ropes.contains(&binding),
            None => place_name(expr).is_some_and(|name| self.rope_members.contains(&name)),
        }
    }

    /// The target of `target += more`, or of an assignment to the same effect, unless it is plainly
    /// a number.
    pub fn appended_by<'e>(&self, expr: &'e Expr) -> Option<&'e Expr> {
        let (target, appends) = match &expr.kind {
            ExprKind::Compound { op: CompoundOp::Binary(BinaryOp::Add), target, value } => {
                (&**target, self.may_add_text(target, value))
            }
            ExprKind::Assign { target, value } => {
                let Pattern::Place(target) = &**target else { return None };
                (target, self.lengthens(target, value, false))
            }
            _ => return None,
        };
        (appends && place_name(target).is_some() && !self.is_number(target)).then_some(target)
    }

    /// A member that has a number added to it is nearly always a count.
    fn may_add_text(&self, target: &Expr, addend: &Expr) -> bool {
        binding_of(target).is_some() || !self.is_number(addend)
    }

    /// Whether `value` may be `target` with more after it. `has_more` says that something follows.
    fn lengthens(&self, target: &Expr, value: &Expr, has_more: bool) -> bool {
        with_stack(|| match &value.kind {
            ExprKind::Binary { first, rest } if is_sum(rest) => {
                let adds = rest.iter().any(|(_, addend)| self.may_add_text(target, addend));
                self.lengthens(target, first, has_more || adds)
            }
            ExprKind::Template { strings, values } if starts_with_value(strings) => {
                self.lengthens(target, &values[0], true)
            }
            ExprKind::Conditional { then, otherwise, .. } => {
                [then, otherwise].iter().any(|value| self.lengthens(target, value, has_more))
            }
            ExprKind::Logical(LogicalOp::Or | LogicalOp::Coalesce, operands) => {
                operands.iter().any(|value| self.lengthens(target, value, has_more))
            }
            _ => has_more && place_name(value) == place_name(target),
        })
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

    fn is_number(&self, expr: &Expr) -> bool {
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

pub(super) fn is_sum(rest: &[(BinaryOp, Expr)]) -> bool {
    rest.iter().all(|(op, _)| *op == BinaryOp::Add)
}

/// Whether the template with these strings starts with `${`.
pub(super) fn starts_with_value(strings: &[Text]) -> bool {
    matches!(strings, [first, _, ..] if first.lossy().is_empty())
}

/// The same for places that are likely to be one. A wrong guess costs only time.
fn place_name(expr: &Expr) -> Option<String> {
    let (object, key) = match &expr.kind {
        ExprKind::Variable(variable) => return Some(variable.binding.0.to_string()),
        ExprKind::Member { object, key, .. } if !matches!(object.kind, ExprKind::Super) => {
            (object, &**key)
        }
        _ => return None,
    };
    Some(match key {
        Key::Named(name) => format!(".{}", name.lossy()),
        Key::Private(name) => format!("#{}", name.0),
        Key::Computed(_) => with_stack(|| place_name(object)).unwrap_or_default() + "[]",
    })
}

/// For `x.reduce((total, ...) => ...)`: the callback, and `total`.
fn as_fold(plan: &Plan, call: &Call) -> Option<(FunctionId, BindingId)> {
    let (_, "reduce" | "reduceRight") = call.callee.as_field()? else { return None };
    let ExprKind::Function(id) = call.arguments.first()?.value.kind else { return None };
    let callback = plan.function(id);
    let Element { target: Pattern::Place(total), .. } = callback.parameters.first()? else {
        return None;
    };
    let is_plain = !(callback.is_async || callback.is_generator || callback.uses.this);
    (is_plain && callback.arguments.is_none()).then_some(id).zip(binding_of(total))
}
