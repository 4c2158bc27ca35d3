//! Bounds on the agents that a tree of items launches.
//!
//! The most holds for every run. The least holds for a run in which nothing fails, so a path that
//! ends in an uncaught `throw` does not lower it.

use super::{Amount, Exit, Item, Kind, Lane, Wait};
use crate::plan::NodeId;
use crate::plan::with_stack;
use crate::primitives::Primitive;

/// How control leaves some items: `None` is by their end.
type Way = Option<(Exit, Option<NodeId>)>;

const THROW: Way = Some((Exit::Throw, None));

/// The agents launched on the way to each way out.
#[derive(Default)]
struct Paths(Vec<(Way, Amount)>);

pub fn agents(items: &[Item]) -> Amount {
    sequence(items).of_function()
}

impl Paths {
    fn through(agents: Amount) -> Self {
        Self(vec![(None, agents)])
    }

    fn add(&mut self, way: Way, agents: Amount) {
        match self.0.iter_mut().find(|(known, _)| *known == way) {
            Some((_, known)) => *known = known.or(&agents),
            None => self.0.push((way, agents)),
        }
    }

    fn add_after(&mut self, before: &Amount, paths: Self) {
        paths.0.into_iter().for_each(|(way, agents)| self.add(way, before.plus(&agents)));
    }

    fn take(&mut self, way: Way) -> Option<Amount> {
        let place = self.0.iter().position(|(known, _)| *known == way)?;
        Some(self.0.swap_remove(place).1)
    }

    /// Makes a jump end here.
    fn catching(mut self, how: Exit, target: NodeId) -> Self {
        if let Some(agents) = self.take(Some((how, Some(target)))) {
            self.add(None, agents);
        }
        self
    }

    fn over(&self, counts: impl Fn(Way) -> bool) -> Amount {
        let amounts = self.0.iter().filter(|(way, _)| counts(*way)).map(|(_, it)| it.clone());
        amounts.reduce(|a, b| a.or(&b)).unwrap_or_else(|| Amount::exactly(0))
    }

    fn of_function(&self) -> Amount {
        self.over(|way| way != THROW).up_to(&self.over(|_| true))
    }

    /// Of these items when an error may stop them anywhere.
    fn interrupted(&self) -> Amount {
        self.over(|_| true).or_fewer()
    }
}

fn sequence(items: &[Item]) -> Paths {
    let mut paths = Paths::through(Amount::exactly(0));
    for item in items {
        let Some(before) = paths.take(None) else { break };
        let own = with_stack(|| of(item));
        match item.wait {
            Wait::Unsure | Wait::UnlessCaught => paths.add(None, before.plus(&own.interrupted())),
            Wait::AtOnce | Wait::Later => paths.add_after(&before, own),
        }
    }
    paths
}

fn of(item: &Item) -> Paths {
    let lanes = item.lanes.iter().filter(|lane| !lane.times.is(0));
    let total = || {
        let each = lanes.clone().map(|lane| lane.times.times(&agents(&lane.items)));
        each.fold(Amount::exactly(0), |sum, lane| sum.plus(&lane))
    };
    match &item.kind {
        Kind::Effect(effect) => Paths::through(match effect.primitive {
            Primitive::Agent | Primitive::Agents => Amount::exactly(1),
            Primitive::Workflow => Amount::any(),
            _ => Amount::exactly(0),
        }),
        Kind::Exit { how, target, .. } => Paths(vec![(Some((*how, *target)), Amount::exactly(0))]),
        Kind::Race => Paths::through(race(lanes)),
        Kind::Branch => {
            let mut paths = Paths::default();
            lanes.for_each(|lane| paths.add_after(&Amount::exactly(0), sequence(&lane.items)));
            paths
        }
        Kind::Loop => repeat(&item.lanes[0], item.node),
        Kind::Try => try_statement(&item.lanes),
        Kind::Block => sequence(&item.lanes[0].items).catching(Exit::Break, item.node),
        Kind::Phase { .. } | Kind::Recursion { .. } | Kind::Parallel | Kind::Pipeline { .. } => {
            Paths::through(total())
        }
        Kind::Call { .. } | Kind::Workflow { .. } | Kind::Unfollowed { .. } | Kind::More { .. } => {
            Paths::through(total())
        }
    }
}

/// Only the winner is sure to finish.
fn race<'a>(lanes: impl Iterator<Item = &'a Lane>) -> Amount {
    let (mut winner, mut all) = (None::<Amount>, Amount::exactly(0));
    for lane in lanes {
        let agents = sequence(&lane.items);
        let one = agents.over(|_| true);
        all = all.plus(&lane.times.times(&one));
        winner = Some(winner.map_or(one.clone(), |other| other.or(&one)));
    }
    winner.unwrap_or_else(|| all.clone()).up_to(&all)
}

fn repeat(lane: &Lane, node: NodeId) -> Paths {
    if lane.times.is(0) {
        return Paths::through(Amount::exactly(0));
    }
    let mut body = sequence(&lane.items).catching(Exit::Continue, node);
    let one_round = body.over(|_| true);
    let finished = body.take(None).map(|round| lane.times.times(&round));
    let ceiling = if finished.is_some() { lane.times.times(&one_round) } else { one_round };
    let skipped = (lane.times.least == 0).then(|| Amount::exactly(0));
    let mut paths = Paths(finished.or(skipped).map(|agents| (None, agents)).into_iter().collect());
    body.0.into_iter().for_each(|(way, agents)| paths.add(way, agents.up_to(&ceiling)));
    paths.catching(Exit::Break, node)
}

fn try_statement(lanes: &[Lane]) -> Paths {
    let [body, catch, finally] = lanes else { return Paths::through(Amount::any()) };
    let mut tried = sequence(&body.items);
    if !catch.times.is(0) {
        let before = tried.interrupted();
        tried.take(THROW);
        tried.add_after(&before, sequence(&catch.items));
    }
    let (mut paths, mut last) = (Paths::default(), sequence(&finally.items));
    let before = tried.interrupted();
    if let Some(added) = last.take(None) {
        paths.add_after(&added, tried);
    }
    paths.add_after(&before, last);
    paths
}
