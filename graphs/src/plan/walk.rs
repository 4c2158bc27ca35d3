//! Visits the expressions of a plan. Effects and the bodies of functions are nodes of their own,
//! so an expression that names one has no children there.

use super::{
    Call, Class, ClassMember, Element, Expr, ExprKind, Function, Key, LoopHead, NodeId, Pattern,
    Plan, Property, Step,
};

type Visit<'v, 'p> = &'v mut dyn FnMut(&'p Expr);

impl Plan {
    /// Every expression, however deep, after its parent and with the node that holds it.
    pub fn for_each_expr<'p>(&'p self, mut visit: impl FnMut(NodeId, &'p Expr)) {
        let mut pending = Vec::new();
        for id in self.graph.node_indices() {
            self.for_each_operand(id, &mut |operand| pending.push(operand));
            while let Some(expr) = pending.pop() {
                visit(id, expr);
                expr.for_each_child(&mut |child| pending.push(child));
            }
        }
    }

    /// The outermost expressions of a node. Those of an entry are in its function's parameters.
    pub fn for_each_operand<'p>(&'p self, id: NodeId, visit: Visit<'_, 'p>) {
        match &self.node(id).step {
            Step::Entry(function) => parameters(self.function(*function), visit),
            Step::Compute(value) | Step::Branch(value) | Step::Throw(value) => visit(value),
            Step::Return(value) => value.iter().for_each(visit),
            Step::Declare { target, value } => {
                value.iter().for_each(&mut *visit);
                pattern(target, visit);
            }
            Step::Effect { call, .. } => operands(call, visit),
            Step::Loop { head: LoopHead::While { test, update }, .. } => {
                test.iter().chain(update).for_each(visit);
            }
            Step::Loop { head: LoopHead::DoWhile { test }, .. } => visit(test),
            Step::Loop { head: LoopHead::Each { target, source, .. }, .. } => {
                visit(source);
                pattern(target, visit);
            }
            Step::Switch { value, tests, .. } => {
                [value].into_iter().chain(tests.iter().flatten()).for_each(visit);
            }
            Step::Try { catch } => {
                catch.iter().flat_map(|catch| &catch.parameter).for_each(|p| pattern(p, visit));
            }
            Step::Start { exported, main } => [exported].into_iter().chain(main).for_each(visit),
            Step::Block(_) | Step::Break(_) | Step::Continue(_) => {}
        }
    }
}

impl Expr {
    pub fn for_each_child<'p>(&'p self, visit: Visit<'_, 'p>) {
        use ExprKind::*;
        match &self.kind {
            Template { values, .. } => values.iter().for_each(visit),
            Logical(_, operands) | Sequence(operands) => operands.iter().for_each(visit),
            Array(elements) => elements.iter().flatten().for_each(|element| visit(&element.value)),
            Object(properties) => properties.iter().for_each(|one| property(one, visit)),
            Class(definition) => class(definition, visit),
            Member { object, key: name, .. } => {
                visit(object);
                key(name, visit);
            }
            Call(call) => operands(call, visit),
            New { callee, arguments } => {
                visit(callee);
                arguments.iter().for_each(|argument| visit(&argument.value));
            }
            OptionalChain(only) | Unary(_, only) | HasPrivate(_, only) | Await(only) => visit(only),
            Update { target, .. } => visit(target),
            Binary { first, rest } => {
                visit(first);
                rest.iter().for_each(|(_, operand)| visit(operand));
            }
            Conditional { test, then, otherwise } => {
                [test, then, otherwise].into_iter().for_each(|part| visit(part));
            }
            Assign { target, value } => {
                pattern(target, visit);
                visit(value);
            }
            Compound { target, value, .. } => [target, value].into_iter().for_each(|e| visit(e)),
            Yield { value, .. } => value.iter().for_each(|value| visit(value)),
            Undefined | Null | Boolean(_) | Number(_) | String(_) | RegExp { .. } => {}
            TemplateStrings { .. } | Function(_) | Variable(_) | Global(_) | Effect(_) => {}
            This | NewTarget | Super => {}
        }
    }
}

impl Pattern {
    /// The variables, globals and members that it stores into.
    pub fn for_each_place<'p>(&'p self, visit: Visit<'_, 'p>) {
        let (elements, rest): (Vec<&Element>, _) = match self {
            Self::Place(place) => return visit(place),
            Self::Array { elements, rest } => (elements.iter().flatten().collect(), rest),
            Self::Object { properties, rest } => (properties.iter().map(|p| &p.1).collect(), rest),
        };
        let targets = elements.into_iter().map(|element| &element.target);
        targets.chain(rest.as_deref()).for_each(|target| target.for_each_place(visit));
    }
}

fn parameters<'p>(function: &'p Function, visit: Visit<'_, 'p>) {
    function.parameters.iter().for_each(|parameter| element(parameter, visit));
    function.rest.iter().for_each(|rest| pattern(rest, visit));
}

fn operands<'p>(call: &'p Call, visit: Visit<'_, 'p>) {
    visit(&call.callee);
    call.arguments.iter().for_each(|argument| visit(&argument.value));
}

fn key<'p>(key: &'p Key, visit: Visit<'_, 'p>) {
    if let Key::Computed(computed) = key {
        visit(computed);
    }
}

fn property<'p>(property: &'p Property, visit: Visit<'_, 'p>) {
    match property {
        Property::Value { key: name, value, .. } => {
            key(name, visit);
            visit(value);
        }
        Property::Method { key: name, .. } => key(name, visit),
        Property::Spread(value) | Property::Prototype(value) => visit(value),
    }
}

fn class<'p>(class: &'p Class, visit: Visit<'_, 'p>) {
    class.extends.iter().for_each(&mut *visit);
    for member in &class.members {
        if let ClassMember::Method { key: name, .. } | ClassMember::Field { key: name, .. } = member
        {
            key(name, visit);
        }
    }
}

fn element<'p>(element: &'p Element, visit: Visit<'_, 'p>) {
    element.default.iter().for_each(&mut *visit);
    pattern(&element.target, visit);
}

fn pattern<'p>(target: &'p Pattern, visit: Visit<'_, 'p>) {
    let rest = match target {
        Pattern::Place(place) => return visit(place),
        Pattern::Array { elements, rest } => {
            elements.iter().flatten().for_each(|one| element(one, visit));
            rest
        }
        Pattern::Object { properties, rest } => {
            for (name, one) in properties {
                key(name, visit);
                element(one, visit);
            }
            rest
        }
    };
    rest.iter().for_each(|rest| pattern(rest, visit));
}
