//! An outline of only phases, fan-outs, loops and agents, cut down until it fits on a page.

use super::{Amount, Effect, Item, Kind, Lane, Outline, Wait, descend, fold};
use crate::plan::with_stack;
use crate::words::{head, unless};

/// With its heading, a drawing of this many steps takes at most 100 lines.
const MOST_STEPS: usize = 70;

/// How deep to go, and how many steps of a phase or a lane to show, from most to least.
const CUTS: [(usize, usize); 9] =
    [(8, 64), (5, 16), (4, 10), (4, 6), (3, 4), (2, 3), (2, 2), (1, 1), (0, 0)];

#[derive(Clone, Copy, PartialEq)]
enum Frames {
    /// Conditions and the script's own functions are drawn around their steps.
    Kept,
    Dropped,
}

impl Outline {
    pub fn brief(&self) -> Self {
        let mut items = essentials(&self.items, Frames::Kept);
        if steps(&items) > MOST_STEPS {
            let all = essentials(&self.items, Frames::Dropped);
            let mut cuts = CUTS.iter().map(|&(depth, length)| cut(&all, depth, length));
            items = cuts.find(|items| steps(items) <= MOST_STEPS).unwrap_or_else(|| {
                let mut items = cut(&all, 0, 0);
                let rest = items.split_off(MOST_STEPS - 1);
                items.extend(more(&rest));
                items
            });
        }
        fold::renumber(&mut items);
        Self {
            name: self.name.clone(),
            description: self.description.clone(),
            summary: self.summary.clone(),
            items,
            is_brief: true,
        }
    }
}

/// Each item takes a line, and so may the heading of each lane of a group.
fn steps(items: &[Item]) -> usize {
    let headings = |item: &Item| match item.kind {
        Kind::Branch => item.lanes.len() - 1,
        Kind::Pipeline { .. } => item.lanes.len(),
        _ if item.lanes.len() == 1 => 0,
        _ => item.lanes.iter().filter(|it| !it.title.is_empty() || !it.times.is(1)).count(),
    };
    descend(items).map(|item| 1 + headings(item)).sum()
}

fn rebuilt(item: &Item, kind: Kind, lanes: Vec<Lane>) -> Item {
    let (workflow, wait) = (item.workflow.clone(), Wait::AtOnce);
    Item { workflow, kind, result: None, wait, uses: Vec::new(), lanes, ..*item }
}

fn essentials(items: &[Item], frames: Frames) -> Vec<Item> {
    items.iter().flat_map(|item| with_stack(|| essence(item, frames))).collect()
}

fn essence(item: &Item, frames: Frames) -> Vec<Item> {
    if item.launches() || matches!(item.kind, Kind::Phase { .. } | Kind::Recursion { .. }) {
        return vec![rebuilt(item, item.kind.clone(), Vec::new())];
    }
    let mut lanes: Vec<Lane> = Vec::new();
    for (index, lane) in item.lanes.iter().enumerate().filter(|(_, lane)| !lane.times.is(0)) {
        let items = essentials(&lane.items, frames);
        let first_test = item.lanes[0].title.strip_prefix("if ");
        let title = match first_test {
            Some(test) if lanes.is_empty() && index == 1 && lane.title == "otherwise" => {
                unless(test)
            }
            _ => lane.title.clone(),
        };
        if !items.is_empty() {
            lanes.push(Lane { title, times: lane.times.clone(), items });
        }
    }
    let contents = |lanes: Vec<Lane>| lanes.into_iter().flat_map(|lane| lane.items);
    if !lanes.iter().any(|lane| descend(&lane.items).any(Item::launches)) {
        // A function that calls itself matters only if it launches agents.
        let is_function = matches!(item.kind, Kind::Call { .. });
        let is_kept = |it: &Item| !is_function || !matches!(it.kind, Kind::Recursion { .. });
        return contents(lanes).filter(is_kept).collect();
    }
    match &item.kind {
        Kind::Call { name } => match wrapped_agent(&lanes[0].items, name) {
            Some((agent, effect)) => {
                let kind = Kind::Effect(effect.into());
                vec![Item { line: item.line, ..rebuilt(agent, kind, Vec::new()) }]
            }
            None if frames == Frames::Dropped => contents(lanes).collect(),
            None => vec![rebuilt(item, item.kind.clone(), lanes)],
        },
        Kind::Branch | Kind::Try if frames == Frames::Dropped => contents(lanes).collect(),
        Kind::Try => {
            let steps = |lane: Lane| match lane.is_handler() {
                true => vec![rebuilt(item, Kind::Branch, vec![lane])],
                false => lane.items,
            };
            lanes.into_iter().flat_map(steps).collect()
        }
        kind => vec![rebuilt(item, kind.clone(), lanes)],
    }
}

/// The one agent of a helper that only asks the same thing again, as a retry wrapper does.
fn wrapped_agent<'a>(body: &'a [Item], helper: &str) -> Option<(&'a Item, Effect)> {
    let first = descend(body).find(|item| item.launches())?;
    let effect = first.effect()?;
    let is_the_same_call = |item: &Item| match &item.kind {
        Kind::Effect(other) => {
            let repeats = |a: &Effect, b: &Effect| a.subject.contains(head(&b.subject, 40));
            let is_read_only = |it: &Effect| it.agent.as_ref().map(|agent| agent.is_read_only);
            is_read_only(other) == is_read_only(effect)
                && (repeats(other, effect) || repeats(effect, other))
        }
        Kind::Loop => !item.lanes[0].title.starts_with("for each") || is_few(&item.lanes[0].times),
        Kind::Branch | Kind::Call { .. } | Kind::Recursion { .. } => true,
        _ => false,
    };
    if !descend(body).all(is_the_same_call) {
        return None;
    }
    let most = most_calls(body);
    let repeats = (!most.is(1)).then(|| most.or_fewer());
    Some((first, Effect { helper: Some(helper.to_owned()), repeats, ..effect.clone() }))
}

/// A loop over a few fixed values, such as delays or fallback models.
fn is_few(times: &Amount) -> bool {
    times.most.is_some_and(|most| most <= 5) && times.symbols().is_empty()
}

fn most_calls(items: &[Item]) -> Amount {
    let of = |item: &Item| {
        let lanes = item.lanes.iter().map(|lane| lane.times.times(&most_calls(&lane.items)));
        match &item.kind {
            Kind::Effect(effect) => effect.repeats.clone().unwrap_or(Amount::exactly(1)),
            Kind::Recursion { .. } => Amount::any(),
            _ => lanes.reduce(|a, b| a.or(&b)).unwrap_or(Amount::exactly(0)),
        }
    };
    items.iter().fold(Amount::exactly(0), |sum, item| sum.plus(&with_stack(|| of(item))))
}

/// The first `length` steps of each phase and lane, down to `depth` groups.
fn cut(items: &[Item], depth: usize, length: usize) -> Vec<Item> {
    let is_phase = |item: &Item| matches!(item.kind, Kind::Phase { .. });
    let mut shown = Vec::new();
    for phase in items.chunk_by(|_, next| !is_phase(next)) {
        let room = usize::from(is_phase(&phase[0])) + if depth == 0 { 0 } else { length };
        let is_one_over = phase.len() == room + 1 && phase[room].lanes.is_empty();
        let (first, rest) =
            phase.split_at(if is_one_over { room + 1 } else { room.min(phase.len()) });
        shown.extend(first.iter().map(|item| cut_lanes(item, depth, length)));
        shown.extend(more(rest));
    }
    shown
}

fn cut_lanes(item: &Item, depth: usize, length: usize) -> Item {
    let (first, rest) = item.lanes.split_at(length.max(2).min(item.lanes.len()));
    let shorter = |lane: &Lane| Lane {
        title: lane.title.clone(),
        times: lane.times.clone(),
        items: cut(&lane.items, depth - 1, length),
    };
    let others = more(rest.iter().flat_map(|lane| &lane.items)).map(|more| Lane {
        title: String::new(),
        times: Amount::exactly(1),
        items: vec![more],
    });
    rebuilt(item, item.kind.clone(), first.iter().map(shorter).chain(others).collect())
}

/// One item in place of these.
fn more<'a>(items: impl IntoIterator<Item = &'a Item>) -> Option<Item> {
    let mut items = items.into_iter().peekable();
    let first = *items.peek()?;
    let count = |item: &Item| match item.kind {
        Kind::More { agents } => agents,
        _ => usize::from(item.launches()),
    };
    let agents = items.flat_map(|item| descend(std::slice::from_ref(item))).map(count).sum();
    Some(rebuilt(first, Kind::More { agents }, Vec::new()))
}
