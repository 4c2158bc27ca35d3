//! Calls that are sure to be refused, however their arguments reach them.

use std::collections::BTreeSet;

use moonflow_graphs::outline::{Amount, Effect, Exit, Item, Kind, Lane, Wait, descend};
use moonflow_graphs::plan::{Call, Expr, ExprKind, Plan, Span, with_stack};
use moonflow_graphs::primitives::restrictions::Refusal;
use moonflow_graphs::primitives::{Primitive, locales};

use super::facts::{Facts, role_defaults};
use super::workflows::Children;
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
        use ExprKind::*;
        !matches!(kind, String(_) | Number(_) | Boolean(_) | Array(_) | Object(_))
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
    /// Those that would be refused, but that the script may never make.
    avoidable: Vec<(Span, Refusal)>,
    pub backends: BTreeSet<String>,
}

/// Where the items come from.
#[derive(Clone, Copy)]
pub enum Walk<'a> {
    /// A loop has one body for all its rounds. Holds the sub-workflows that were expanded.
    Outline(&'a Children<'a>),
    /// A lane may stand for a single row, which a filter may have dropped.
    RowByRow,
}

#[derive(Clone, Copy, Default)]
struct Around {
    /// The place of the item, or of the `workflow()` call that it is inside.
    span: Span,
    /// The script may catch an error.
    may_catch: bool,
    /// An error ends only this task of `parallel` or `pipeline`.
    is_in_task: bool,
    /// A test comes first, which may be for whether a program or a persona is installed.
    is_conditional: bool,
}

impl Calls {
    pub fn gather(&mut self, plan: &Plan, walk: Walk, items: &[Item]) {
        self.sequence(plan, walk, items, Around::default());
    }

    fn sequence(&mut self, plan: &Plan, walk: Walk, items: &[Item], mut outer: Around) {
        for (index, item) in items.iter().enumerate() {
            // The handler of `.catch` is the item after its promise.
            let rest = &items[index..];
            let has_remedy = rest.iter().take(2).any(has_fallback) || tries_next(rest);
            if self.refused.len() <= MOST_REPORTED && !has_remedy {
                with_stack(|| self.item(plan, walk, item, outer));
            }
            outer.is_conditional = outer.is_conditional
                || may_leave(item, outer.may_catch || outer.is_in_task)
                || may_skip_later_rows(rest);
        }
    }

    fn item(&mut self, plan: &Plan, walk: Walk, item: &Item, outer: Around) {
        let catches = item.lanes.iter().any(Lane::is_handler)
            || matches!(item.wait, Wait::UnlessCaught | Wait::Unsure);
        let around = Around {
            span: if item.workflow.is_none() { plan.node(item.node).span } else { outer.span },
            may_catch: outer.may_catch || catches,
            is_in_task: outer.is_in_task
                || matches!(item.kind, Kind::Parallel | Kind::Pipeline { .. }),
            is_conditional: outer.is_conditional || matches!(item.kind, Kind::Branch | Kind::Race),
        };
        for (index, lane) in item.lanes.iter().enumerate().filter(|(_, it)| !it.times.is(0)) {
            let is_conditional = around.is_conditional || may_be_skipped(walk, item, index);
            self.sequence(plan, walk, &lane.items, Around { is_conditional, ..around });
        }
        let Some(effect) = item.effect() else { return };
        // To catch an agent's error is no remedy: its work is still not done.
        if let Some(refusal) = &effect.refusal
            && (effect.agent.is_some() || !around.may_catch)
        {
            if !around.is_conditional || spells_out_persona(plan, walk, item) {
                self.refused.push((around.span, refusal.clone()));
            } else if self.avoidable.len() <= MOST_REPORTED {
                self.avoidable.push((around.span, refusal.clone()));
            }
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
        // The error of a sub-workflow is reported with its name in front.
        let tells = |found: &Finding, refusal: &Refusal| found.message.ends_with(&refusal.message);
        for (span, refusal) in &self.refused {
            match findings.iter_mut().find(|found| tells(found, refusal)) {
                Some(found) if found.code == Code::UnknownPersona => found.code = Code::RefusedCall,
                Some(_) => {}
                None => findings.push(Code::RefusedCall.refusing(*span, refusal.clone())),
            }
        }
        for (span, refusal) in &self.avoidable {
            if !findings.iter().any(|found| tells(found, refusal)) {
                findings.push(Code::MaybeRefused.refusing(*span, refusal.clone()));
            }
        }
    }
}

/// Whether the persona is written in the call itself, which then fails whenever it is made.
fn spells_out_persona(plan: &Plan, walk: Walk, item: &Item) -> bool {
    let Walk::Outline(children) = walk else { return false };
    let plan = item.workflow.as_ref().map_or(Some(plan), |name| children.loaded_plan(name));
    let persona = item.effect().and_then(|it| it.agent.as_ref()?.persona.as_ref());
    plan.zip(persona).is_some_and(|(plan, persona)| {
        let call = plan.source.slice(plan.node(item.node).span);
        call.split(['"', '\'', '`']).any(|quoted| quoted == persona)
    })
}

/// Whether an item may run without its lane at this index.
fn may_be_skipped(walk: Walk, item: &Item, index: usize) -> bool {
    // A stage can drop a row by giving null, but one that only asks agents is no filter.
    let only_asks = |stage: &Lane| !stage.items.is_empty() && stage.items.iter().all(can_start);
    let lane = match item.kind {
        Kind::Pipeline { .. } if item.lanes[..index].iter().all(only_asks) => &item.lanes[0],
        _ => &item.lanes[index],
    };
    lane.is_handler()
        || match walk {
            Walk::Outline(_) => lane.times == Amount::between(0, Some(1)),
            Walk::RowByRow => lane.times.least == 0,
        }
}

/// Whether it may jump past the items after it, in a run that goes on.
fn may_leave(item: &Item, survives_throw: bool) -> bool {
    let mut waiting = vec![(item, false, Vec::new())];
    while let Some((item, is_in_call, mut loops)) = waiting.pop() {
        let leaves = match item.kind {
            Kind::Exit { how: Exit::Throw, .. } => survives_throw,
            Kind::Exit { target: Some(target), .. } => !is_in_call && !loops.contains(&target),
            Kind::Exit { .. } => !is_in_call,
            _ => false,
        };
        if leaves {
            return true;
        }
        loops.extend((item.kind == Kind::Loop).then_some(item.node));
        let is_in_call =
            is_in_call || !matches!(item.kind, Kind::Loop | Kind::Branch | Kind::Try | Kind::Block);
        if survives_throw || !is_in_call {
            let inside = item.lanes.iter().filter(|it| !it.times.is(0)).flat_map(|it| &it.items);
            waiting.extend(inside.map(|it| (it, is_in_call, loops.clone())));
        }
    }
    false
}

/// Whether the first item is a row of a loop, and may break out before the next row.
fn may_skip_later_rows(items: &[Item]) -> bool {
    let [row @ Item { kind: Kind::Loop, .. }, next, ..] = items else { return false };
    let breaks = |item: &Item| matches!(item.kind, Kind::Exit { how: Exit::Break, .. });
    next.node == row.node && descend(&row.lanes[0].items).any(breaks)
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
