//! Calls that are sure to be refused, however their arguments reach them.

use std::collections::BTreeSet;

use moonflow_graphs::outline::{Amount, Effect, Exit, Item, Kind, Lane, Wait, descend};
use moonflow_graphs::plan::{Call, Expr, ExprKind, Plan, Span, with_stack};
use moonflow_graphs::primitives::restrictions::Refusal;
use moonflow_graphs::primitives::{Primitive, locales};

use super::facts::{Facts, role_defaults};
use crate::diagnostic::{Code, Finding, MOST_REPORTED};

/// Whether it is worth a walk to work an option out. An unknown name may be another spelling.
fn may_be_refused(option: &str) -> bool {
    ["agentType", "backend", "isolation", "schema", "tools"].contains(&option)
        || Primitive::Agent.option(option).is_none()
}

/// Whether a walk through the script's tables could find more than a reading of its literals.
pub fn has_computed_arguments<'p>(facts: &Facts<'p>) -> bool {
    let literals = &facts.literals;
    let is_computed = |expr: &'p Expr| {
        let kind = &literals.resolve(expr).kind;
        !matches!(kind, ExprKind::String(_) | ExprKind::Array(_) | ExprKind::Object(_))
    };
    let has_computed_option = |options: &'p Expr| {
        let fields = literals.fields(role_defaults(options).unwrap_or(options));
        fields.filter(|fields| fields.is_complete()).is_none_or(|fields| {
            fields.all.iter().any(|field| may_be_refused(field.name) && is_computed(field.value))
        })
    };
    let in_effect = |primitive, call: &'p Call| {
        use Primitive::*;
        match primitive {
            Agents => true,
            Agent => call.argument(1).is_some_and(has_computed_option),
            ReadFile | WriteFile | AppendFile | ListFiles | WriteArtifact | AppendArtifact
            | Workflow => call.argument(0).is_some_and(is_computed),
            _ => false,
        }
    };
    let has_locale = |expr: &Expr| match &expr.kind {
        ExprKind::Call(call) => {
            locales::position(&call.callee).is_some_and(|at| at < call.arguments.len())
        }
        ExprKind::New { callee, .. } => locales::position(callee).is_some(),
        _ => false,
    };
    facts.effects().any(|(_, primitive, call)| in_effect(primitive, call))
        || facts.exprs.iter().any(|(_, expr)| has_locale(expr))
}

/// What is learned of the calls for which the script has no remedy.
#[derive(Default)]
pub struct Calls {
    refused: Vec<(Span, Refusal)>,
    pub backends: BTreeSet<String>,
}

#[derive(Clone, Copy, Default)]
struct Around {
    /// The place of the item, or of the `workflow()` call that it is inside.
    span: Span,
    /// The script may catch an error.
    may_catch: bool,
    /// A test comes first, which may be for whether a program is installed.
    is_conditional: bool,
}

impl Calls {
    pub fn gather(&mut self, plan: &Plan, items: &[Item]) {
        self.sequence(plan, items, Around::default());
    }

    fn sequence(&mut self, plan: &Plan, items: &[Item], mut outer: Around) {
        for (index, item) in items.iter().enumerate() {
            // The handler of `.catch` is the item after its promise.
            let rest = &items[index..];
            let has_remedy = rest.iter().take(2).any(has_fallback) || tries_next(rest);
            if self.refused.len() > MOST_REPORTED || has_remedy {
                continue;
            }
            let catches = item.lanes.iter().any(Lane::is_handler)
                || matches!(item.wait, Wait::UnlessCaught | Wait::Unsure);
            let around = Around {
                span: if item.workflow.is_none() { plan.node(item.node).span } else { outer.span },
                may_catch: outer.may_catch || catches,
                is_conditional: outer.is_conditional || item.kind == Kind::Branch,
            };
            if let Some(effect) = item.effect() {
                self.effect(effect, around);
            }
            for lane in item.lanes.iter().filter(|lane| !lane.times.is(0)) {
                let is_conditional =
                    around.is_conditional || lane.times == Amount::between(0, Some(1));
                with_stack(|| {
                    self.sequence(plan, &lane.items, Around { is_conditional, ..around })
                });
            }
            outer.is_conditional |= may_skip_the_rest(item);
        }
    }

    fn effect(&mut self, effect: &Effect, around: Around) {
        // To catch an agent's error is no remedy: its work is still not done.
        if effect.agent.is_some() || !around.may_catch {
            self.refused.extend(effect.refusal.clone().map(|refusal| (around.span, refusal)));
        }
        if let Some(agent) = &effect.agent
            && agent.is_backend_sure
            && !(around.may_catch || around.is_conditional)
        {
            self.backends.extend(agent.backend.clone());
        }
    }

    pub fn report(&self, plan: &Plan, findings: &mut Vec<Finding>) {
        let text = &plan.source.text;
        let writes = text.contains("writeFile") || text.contains("bash");
        if writes && (text.contains(".pi/personas") || text.contains(".claude/agents")) {
            return;
        }
        for (span, refusal) in &self.refused {
            // The error of a sub-workflow is reported with its name in front.
            match findings.iter_mut().find(|found| found.message.ends_with(&refusal.message)) {
                Some(found) if found.code == Code::UnknownPersona => found.code = Code::RefusedCall,
                Some(_) => {}
                None => findings.push(Code::RefusedCall.refusing(*span, refusal.clone())),
            }
        }
    }
}

fn may_skip_the_rest(item: &Item) -> bool {
    let mut inside = item.lanes.iter().flat_map(|lane| &lane.items);
    item.kind == Kind::Branch
        && inside.any(|it| matches!(it.kind, Kind::Exit { how, .. } if how != Exit::Throw))
}

fn can_start(item: &Item) -> bool {
    matches!(item.effect(), Some(Effect { agent: Some(_), refusal: None, .. }))
}

/// Whether it catches an error, and then asks an agent that can start.
fn has_fallback(item: &Item) -> bool {
    let mut handlers = item.lanes.iter().filter(|lane| lane.is_handler());
    matches!(item.kind, Kind::Try | Kind::Branch)
        && handlers.any(|it| it.items.iter().any(can_start))
}

/// Whether the first item is a round of a loop that goes on until an agent works, as a later one can.
fn tries_next(items: &[Item]) -> bool {
    let [round @ Item { kind: Kind::Loop, .. }, rest @ ..] = items else { return false };
    let leaves = |item: &Item| {
        matches!(item.kind, Kind::Exit { how: Exit::Break | Exit::Return | Exit::Finish, .. })
    };
    let later = rest.iter().take_while(|it| it.kind == Kind::Loop && it.node == round.node);
    let mut tried = round.lanes[0].items.iter().filter(|it| it.kind == Kind::Try);
    tried.any(|it| descend(&it.lanes[0].items).any(leaves))
        && later.flat_map(|it| descend(&it.lanes[0].items)).any(can_start)
}
