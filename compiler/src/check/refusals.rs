//! Agent calls that are sure to be refused, however their options reach them.

use moonflow_graphs::outline::{Item, Kind, Outline};
use moonflow_graphs::plan::{Plan, Span, with_stack};
use moonflow_graphs::primitives::restrictions::Refusal;

use crate::diagnostic::{Code, Finding, MOST_REPORTED};

pub fn check(plan: &Plan, outline: &Outline, findings: &mut Vec<Finding>) {
    let text = &plan.source.text;
    let writes = text.contains("writeFile") || text.contains("bash");
    if writes && (text.contains(".pi/personas") || text.contains(".claude/agents")) {
        return;
    }
    let mut refused = Vec::new();
    gather(plan, &outline.items, Span::default(), &mut refused);
    for (span, refusal) in refused {
        match findings.iter_mut().find(|found| found.message == refusal.message) {
            Some(found) if found.code == Code::UnknownPersona => found.code = Code::RefusedCall,
            Some(_) => {}
            None => findings.push(Code::RefusedCall.at(span, &refusal.message, &refusal.help)),
        }
    }
}

/// `call` is the place of the `workflow()` call that the items are inside, if they are.
fn gather<'a>(plan: &Plan, items: &'a [Item], call: Span, refused: &mut Vec<(Span, &'a Refusal)>) {
    for (index, item) in items.iter().enumerate() {
        // The handler of `.catch` is the item after its promise.
        if refused.len() > MOST_REPORTED || items[index..].iter().take(2).any(has_fallback) {
            continue;
        }
        let span = if item.workflow.is_none() { plan.node(item.node).span } else { call };
        let refusal = item.effect().and_then(|effect| effect.agent.as_ref()?.refusal.as_ref());
        refused.extend(refusal.map(|refusal| (span, refusal)));
        for lane in item.lanes.iter().filter(|lane| !lane.times.is(0)) {
            with_stack(|| gather(plan, &lane.items, span, refused));
        }
    }
}

/// Whether it catches an error, and then asks an agent that can start.
fn has_fallback(item: &Item) -> bool {
    let can_start = |item: &Item| {
        item.effect().and_then(|it| it.agent.as_ref()).is_some_and(|it| it.refusal.is_none())
    };
    let mut handlers = item.lanes.iter().filter(|lane| lane.is_handler());
    matches!(item.kind, Kind::Try | Kind::Branch)
        && handlers.any(|it| it.items.iter().any(can_start))
}
