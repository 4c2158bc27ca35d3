//! What the checks share, gathered in one pass over the plan.

use moonflow_graphs::plan::{
    BindingId, Call, Expr, ExprKind, FunctionId, Iteration, LoopHead, NodeId, Pattern, Plan, Scope,
    Step, UnaryOp,
};
use moonflow_graphs::primitives::Primitive;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::literal::{Literals, is_method};

const MUTATORS: &[&str] = &["push", "pop", "shift", "unshift", "splice", "fill", "copyWithin"];
/// Array methods whose callback is given each element first.
const ITERATORS: &[&str] =
    &["map", "flatMap", "filter", "forEach", "find", "findLast", "findIndex", "some", "every"];

pub struct Facts<'p> {
    pub plan: &'p Plan,
    pub literals: Literals<'p>,
    /// Every expression, with its node.
    pub exprs: Vec<(NodeId, &'p Expr)>,
    /// Every variable, global or member that is assigned to.
    pub assigned: Vec<&'p Expr>,
    /// Variables that hold an element of a list, with that list.
    pub elements: FxHashMap<BindingId, &'p Expr>,
    declared_functions: FxHashMap<BindingId, FunctionId>,
    /// Each function's `return` statements, in the order of the source.
    returns: Vec<Vec<NodeId>>,
}

impl<'p> Facts<'p> {
    pub fn of(plan: &'p Plan) -> Self {
        let mut exprs = Vec::with_capacity(8 * plan.graph.node_count());
        plan.for_each_expr(|node, expr| exprs.push((node, expr)));
        let assigned = assigned_places(plan, &exprs);
        let changed = changed_bindings(&exprs, &assigned);
        let is_fixed = |id: &BindingId| !plan.binding(*id).assigned && !changed.contains(id);

        let mut constants = FxHashMap::default();
        let mut elements: FxHashMap<_, _> =
            exprs.iter().filter_map(|(_, expr)| callback_element(plan, expr)).collect();
        let mut declared_functions = FxHashMap::default();
        let mut returns = vec![Vec::new(); plan.functions.len()];
        for id in plan.graph.node_indices() {
            let node = plan.node(id);
            match &node.step {
                Step::Declare { target, value: Some(value) } => {
                    constants.extend(binding_of(target).map(|name| (name, value)));
                }
                Step::Loop { head: LoopHead::Each { over, target, source, .. }, .. }
                    if *over == Iteration::Values =>
                {
                    elements.extend(binding_of(target).map(|name| (name, source)));
                }
                Step::Return(_) => returns[node.function.0 as usize].push(id),
                step => declared_functions
                    .extend(scope_of(plan, step).iter().flat_map(|s| &s.hoisted).copied()),
            }
        }
        constants.retain(|name, _| is_fixed(name));
        elements.retain(|name, _| is_fixed(name));
        declared_functions.retain(|name, _| is_fixed(name));
        let literals = Literals::new(constants, plan.source.text.len());
        Self { plan, literals, exprs, assigned, elements, declared_functions, returns }
    }

    pub fn effects(&self) -> impl Iterator<Item = (NodeId, Primitive, &'p Call)> + use<'p> {
        let plan = self.plan;
        plan.graph.node_indices().filter_map(move |id| match &plan.node(id).step {
            Step::Effect { primitive, call } => Some((id, *primitive, call)),
            _ => None,
        })
    }

    /// The function that an expression is sure to be.
    pub fn function(&self, expr: &'p Expr) -> Option<FunctionId> {
        match self.literals.resolve(expr).kind {
            ExprKind::Function(function) => Some(function),
            ExprKind::Variable(variable) => self.declared_functions.get(&variable.binding).copied(),
            _ => None,
        }
    }

    pub fn returns(&self, function: FunctionId) -> &[NodeId] {
        &self.returns[function.0 as usize]
    }

    /// The value of a function that returns in one place only.
    pub fn sole_result(&self, function: FunctionId) -> Option<&'p Expr> {
        let [only] = self.returns(function) else { return None };
        match &self.plan.node(*only).step {
            Step::Return(value) if !self.plan.function(function).is_generator => value.as_ref(),
            _ => None,
        }
    }

    /// The callback of `list.map(callback)`.
    fn mapper(&self, list: &'p Expr) -> Option<FunctionId> {
        let (_, "map", call) = as_method_call(self.literals.resolve(list))? else { return None };
        self.function(call.argument(0)?)
    }

    /// The elements of an array literal, or what a `map` makes of each.
    pub fn items(&self, list: &'p Expr) -> Vec<&'p Expr> {
        let ExprKind::Array(elements) = &self.literals.resolve(list).kind else {
            return self.mapper(list).and_then(|map| self.sole_result(map)).into_iter().collect();
        };
        let plain = elements.iter().flatten().map_while(|e| self.literals.step(|| Some(e)));
        plain.filter(|element| !element.spread).map(|element| &element.value).collect()
    }

    /// The object that holds a call's options.
    pub fn options(&self, primitive: Primitive, call: &'p Call) -> Option<&'p Expr> {
        call.argument(primitive.options_position(call.arguments.len())?)
    }

    /// An option's value, where it is certain.
    pub fn option(&self, primitive: Primitive, call: &'p Call, name: &str) -> Option<&'p Expr> {
        let options = self.literals.resolve(self.options(primitive, call)?);
        self.literals.fields(role_defaults(options).unwrap_or(options))?.get(name)
    }
}

/// The second argument of `role(name, defaults)`.
pub fn role_defaults(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Call(call) if call.callee.as_global() == Some("role") => call.argument(1),
        _ => None,
    }
}

/// The parts of `object.method(...)`.
pub fn as_method_call(expr: &Expr) -> Option<(&Expr, &str, &Call)> {
    let ExprKind::Call(call) = &expr.kind else { return None };
    call.callee.as_field().map(|(object, method)| (object, method, &**call))
}

fn binding_of(target: &Pattern) -> Option<BindingId> {
    match target {
        Pattern::Place(place) => place.as_variable(),
        _ => None,
    }
}

fn scope_of<'p>(plan: &'p Plan, step: &'p Step) -> Option<&'p Scope> {
    match step {
        Step::Entry(function) => Some(&plan.function(*function).body_scope),
        Step::Block(scope) | Step::Switch { scope, .. } => Some(scope),
        _ => None,
    }
}

fn assigned_places<'p>(plan: &'p Plan, exprs: &[(NodeId, &'p Expr)]) -> Vec<&'p Expr> {
    let mut places = Vec::new();
    for (_, expr) in exprs {
        match &expr.kind {
            ExprKind::Assign { target, .. } => target.for_each_place(&mut |one| places.push(one)),
            ExprKind::Compound { target, .. } | ExprKind::Update { target, .. } => {
                places.push(target)
            }
            _ => {}
        }
    }
    for node in plan.graph.node_weights() {
        if let Step::Loop { head: LoopHead::Each { target, declares: false, .. }, .. } = &node.step
        {
            target.for_each_place(&mut |one| places.push(one));
        }
    }
    places
}

/// The variables whose objects are visibly changed.
fn changed_bindings(exprs: &[(NodeId, &Expr)], assigned: &[&Expr]) -> FxHashSet<BindingId> {
    let by_operation = exprs.iter().filter_map(|(_, expr)| match &expr.kind {
        ExprKind::Unary(UnaryOp::Delete, member) => Some(&**member),
        ExprKind::Call(call) if is_method(&call.callee, "Object", "assign") => call.argument(0),
        _ => as_method_call(expr).filter(|call| MUTATORS.contains(&call.1)).map(|call| call.0),
    });
    by_operation.chain(assigned.iter().copied()).filter_map(root).collect()
}

fn root(mut place: &Expr) -> Option<BindingId> {
    loop {
        match &place.kind {
            ExprKind::Member { object: inner, .. } | ExprKind::OptionalChain(inner) => {
                place = inner
            }
            ExprKind::Variable(variable) => return Some(variable.binding),
            _ => return None,
        }
    }
}

/// For `list.map(item => ...)` and its like, `item` and `list`.
fn callback_element<'p>(plan: &Plan, expr: &'p Expr) -> Option<(BindingId, &'p Expr)> {
    let (list, _, call) = as_method_call(expr).filter(|call| ITERATORS.contains(&call.1))?;
    let ExprKind::Function(callback) = call.argument(0)?.kind else { return None };
    Some((binding_of(&plan.function(callback).parameters.first()?.target)?, list))
}
