//! How a script shows that it knows a name may not exist.

use moonflow_graphs::plan::{BinaryOp, Edge, Expr, ExprKind, Span, Step, UnaryOp};
use moonflow_graphs::primitives::{Global, global};
use rustc_hash::FxHashSet;

use super::facts::Facts;

#[derive(Default)]
pub struct Guards<'p> {
    /// Names that are tested with `typeof` or `in`, or reached through `globalThis`, anywhere.
    tested: FxHashSet<&'p str>,
    /// The script does something with `globalThis` that may define any name.
    pub defines_globals: bool,
    /// Code that may never run here, or whose errors are caught. Sorted, and without overlaps.
    shelters: Vec<Span>,
}

fn is_global_object(expr: &Expr) -> bool {
    expr.as_global() == Some("globalThis")
}

impl<'p> Guards<'p> {
    pub fn of(facts: &Facts<'p>) -> Self {
        let mut guards = Self::default();
        // The places where the script asks for something that only other hosts have.
        let mut probes = Vec::new();
        for (_, expr) in &facts.exprs {
            let Some(name) = tested_name(expr) else { continue };
            guards.tested.insert(name);
            if matches!(global(name), None | Some(Global::Unsupported(_))) {
                probes.push(expr.span.start);
            }
        }
        probes.sort_unstable();
        guards.defines_globals = defines_globals(facts);
        guards.shelters = merge(shelters(facts, &probes));
        guards
    }

    pub fn tests(&self, name: &str) -> bool {
        self.tested.contains(name)
    }

    pub fn shelters(&self, place: Span) -> bool {
        let next = self.shelters.partition_point(|shelter| shelter.end <= place.start);
        self.shelters.get(next).is_some_and(|shelter| shelter.start <= place.start)
    }
}

fn tested_name(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Unary(UnaryOp::TypeOf, operand) => {
            // `typeof Intl.Segmenter` is as safe as `typeof Intl`.
            let owner = operand.as_field().and_then(|(owner, _)| owner.as_global());
            operand.as_global().or(owner.filter(|&owner| owner == "Intl"))
        }
        ExprKind::Binary { first, rest } => match rest.first()? {
            (BinaryOp::In, object) if is_global_object(object) => first.as_str(),
            _ => None,
        },
        _ => expr.as_field().filter(|(object, _)| is_global_object(object)).map(|(_, name)| name),
    }
}

fn defines_globals(facts: &Facts) -> bool {
    let by_computed_key = facts.assigned.iter().any(|place| match &place.kind {
        ExprKind::Member { object, key, .. } => is_global_object(object) && key.as_str().is_none(),
        _ => false,
    });
    by_computed_key
        || facts.exprs.iter().any(|(_, expr)| match &expr.kind {
            ExprKind::Call(call) => call.argument(0).is_some_and(is_global_object),
            _ => false,
        })
}

fn shelters(facts: &Facts, probes: &[u32]) -> Vec<Span> {
    let plan = facts.plan;
    let has_probe = |test: Span| {
        let next = probes.partition_point(|&probe| probe < test.start);
        probes.get(next).is_some_and(|&probe| probe < test.end)
    };
    let statements = plan.graph.node_indices().filter_map(|id| {
        let span = plan.node(id).span;
        match &plan.node(id).step {
            Step::Branch(test) if has_probe(test.span) => Some(span),
            Step::Try { catch: Some(_) } => {
                let last = plan.block(id, Edge::Body).last()?;
                Some(Span { end: plan.node(last).span.end, ..span })
            }
            _ => None,
        }
    });
    let expressions = facts.exprs.iter().filter(|(_, expr)| match &expr.kind {
        ExprKind::Conditional { test, .. } => has_probe(test.span),
        ExprKind::Logical(..) => has_probe(expr.span),
        _ => false,
    });
    statements.chain(expressions.map(|(_, expr)| expr.span)).collect()
}

fn merge(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_unstable_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    spans
}
