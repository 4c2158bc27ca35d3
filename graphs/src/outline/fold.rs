//! Drops from the walk's tree what a reader does not need, and numbers what is left.

use rustc_hash::FxHashMap;

use super::{Exit, Item, ItemId, Kind, Lane, Wait, descend, for_each_mut};
use crate::plan::NodeId;
use crate::plan::with_stack;
use crate::words::unless;

pub fn fold(items: Vec<Item>) -> Vec<Item> {
    let mut items = sequence(items);
    renumber(&mut items);
    items
}

fn sequence(items: Vec<Item>) -> Vec<Item> {
    let mut folded = Vec::with_capacity(items.len());
    for mut item in items {
        for lane in &mut item.lanes {
            lane.items = with_stack(|| sequence(std::mem::take(&mut lane.items)));
        }
        simplify(item, &mut folded);
    }
    folded
}

/// Adds what an item with folded lanes comes to.
fn simplify(mut item: Item, folded: &mut Vec<Item>) {
    match &item.kind {
        Kind::Effect(_) | Kind::Phase { .. } | Kind::Exit { .. } | Kind::Recursion { .. } => {
            return folded.push(item);
        }
        Kind::Unfollowed { .. } | Kind::Workflow { .. } | Kind::More { .. } => {
            return folded.push(item);
        }
        Kind::Call { .. } => return call(item, folded),
        Kind::Block => {
            drop_last(&mut item.lanes[0].items, Exit::Break, Some(item.node));
            return folded.append(&mut item.lanes[0].items);
        }
        Kind::Loop => tidy_loop(&mut item.lanes[0], item.node),
        Kind::Branch if item.workflow.is_some() && is_decided(&item.lanes) => {
            item.lanes.retain(|lane| !lane.times.is(0));
            return splice(item, folded);
        }
        Kind::Branch => {
            drop_idle_lanes(&mut item.lanes);
            let result = item.result.take();
            item.lanes.iter_mut().for_each(|lane| name_result(&mut lane.items, result.as_ref()));
        }
        Kind::Pipeline { over } if item.lanes.len() == 1 => {
            item.lanes[0].title = over.clone();
            item.kind = Kind::Parallel;
        }
        Kind::Try if item.lanes[0].items.is_empty() && item.lanes[1].items.iter().all(is_exit) => {
            return folded.append(&mut item.lanes[2].items);
        }
        Kind::Try => item.lanes.retain(|lane| !lane.times.is(0)),
        Kind::Parallel
            if item.lanes.len() == 1
                && item.lanes[0].times.is(1)
                && item.lanes[0].title.is_empty() =>
        {
            return splice(item, folded);
        }
        Kind::Parallel => item.lanes.retain(|lane| !lane.items.is_empty()),
        Kind::Pipeline { .. } | Kind::Race => {}
    }
    if item.lanes.iter().any(|lane| !lane.items.is_empty()) {
        folded.push(item);
    }
}

/// Whether only one lane can run. Of a sub-workflow, a reader needs only what this call can reach.
fn is_decided(lanes: &[Lane]) -> bool {
    lanes.iter().filter(|lane| !lane.times.is(0)).count() == 1
}

/// Leaves only the side that is taken. After folding, that would look like one which may be.
pub fn drop_decided_test(item: &mut Item) {
    let is_taken = |lane: &Lane| lane.times.is(1) && !lane.is_handler();
    if item.kind == Kind::Branch && is_decided(&item.lanes) && item.lanes.iter().any(is_taken) {
        item.lanes.retain(is_taken);
        item.kind = Kind::Block;
    }
}

fn tidy_loop(body: &mut Lane, node: NodeId) {
    drop_last(&mut body.items, Exit::Continue, Some(node));
    let leaves = |item: &Item| match item.kind {
        Kind::Exit { how: Exit::Break, target, .. } => target == Some(node),
        Kind::Exit { how, .. } => matches!(how, Exit::Return | Exit::Finish),
        _ => false,
    };
    if descend(&body.items).any(leaves) {
        body.times = body.times.or_fewer();
    }
}

fn is_exit(item: &Item) -> bool {
    matches!(item.kind, Kind::Exit { .. })
}

/// A callback needs no frame, and nor does a helper that makes a single call.
fn call(mut item: Item, folded: &mut Vec<Item>) {
    let Kind::Call { name } = &item.kind else { return };
    let body = &mut item.lanes[0].items;
    drop_last(body, Exit::Return, None);
    match body.as_mut_slice() {
        [Item { kind: Kind::Effect(effect), .. }] if !name.is_empty() => {
            effect.helper = Some(name.clone())
        }
        [_, ..] if !name.is_empty() => return folded.push(item),
        _ => {}
    }
    splice(item, folded);
}

/// Adds the contents of an item's only lane in its place.
fn splice(mut item: Item, folded: &mut Vec<Item>) {
    let body = &mut item.lanes[0].items;
    name_result(body, item.result.as_ref());
    if let ([only], false) = (body.as_mut_slice(), item.wait == Wait::AtOnce) {
        only.wait = item.wait;
    }
    folded.append(body);
}

fn name_result(items: &mut [Item], name: Option<&String>) {
    if let ([only], Some(name)) = (items, name)
        && only.kind != Kind::Branch
    {
        only.result = Some(name.clone());
    }
}

/// Drops jumps to where control would go anyway.
fn drop_last(items: &mut Vec<Item>, jump: Exit, to: Option<NodeId>) {
    while let Some(last) = items.last_mut() {
        match last.kind {
            Kind::Exit { how, target, .. } if (how, target) == (jump, to) => {}
            Kind::Branch | Kind::Try => {
                last.lanes
                    .iter_mut()
                    .for_each(|lane| with_stack(|| drop_last(&mut lane.items, jump, to)));
                if last.kind == Kind::Branch {
                    drop_idle_lanes(&mut last.lanes);
                }
                if last.lanes.iter().any(|lane| !lane.items.is_empty()) {
                    return;
                }
            }
            _ => return,
        }
        items.pop();
    }
}

fn drop_idle_lanes(lanes: &mut Vec<Lane>) {
    while lanes.pop_if(|lane| lane.items.is_empty()).is_some() {}
    if let [first, second] = lanes.as_mut_slice()
        && let (true, "otherwise", Some(test)) =
            (first.items.is_empty(), second.title.as_str(), first.title.strip_prefix("if "))
    {
        second.title = unless(test);
        lanes.remove(0);
    }
}

/// Also drops the data edges that point backwards, unless a loop can carry them.
pub fn renumber(items: &mut [Item]) {
    let mut new_ids = FxHashMap::default();
    let mut loops = Vec::new();
    for_each_mut(items, |item| {
        let id = ItemId(new_ids.len() as u32);
        new_ids.insert(item.id, id);
        item.id = id;
    });
    mark_loops(items, None, &mut loops);
    for_each_mut(items, |item| {
        let carrier = loops[item.id.0 as usize];
        let reaches = |source: &ItemId| {
            *source < item.id || carrier.is_some() && loops[source.0 as usize] == carrier
        };
        item.uses =
            item.uses.iter().filter_map(|old| new_ids.get(old).copied()).filter(reaches).collect();
        item.uses.sort();
    });
}

/// Lists the outermost loop around each item.
fn mark_loops(items: &[Item], around: Option<ItemId>, loops: &mut Vec<Option<ItemId>>) {
    for item in items {
        loops.push(around);
        let around = around.or((item.kind == Kind::Loop).then_some(item.id));
        item.lanes.iter().for_each(|lane| with_stack(|| mark_loops(&lane.items, around, loops)));
    }
}
