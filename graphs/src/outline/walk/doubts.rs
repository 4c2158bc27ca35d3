//! Why the tree of items may not be the whole truth.

use crate::outline::{Amount, Item, Kind, descend, for_each_mut};

#[derive(Default)]
pub struct Doubts {
    /// A function that launches agents calls itself, or a call was not followed.
    pub unbounded: bool,
    /// A function that launches agents was stored, so it may have been called unseen too.
    pub stored_launches: bool,
    /// So was one with any effect.
    pub stored_effects: bool,
    /// The script replaces a global.
    pub tampers: bool,
}

impl Doubts {
    pub fn widen(&self, agents: Amount) -> Amount {
        match self {
            Self { tampers: true, .. } if !agents.is(0) => Amount::any(),
            Self { unbounded: true, .. } => agents.up_to(&Amount::any()),
            Self { stored_launches: true, .. } => agents.unlimited(),
            _ => agents,
        }
    }

    /// Takes back all that was ruled out, if a call that the walk did not enter may reach it.
    pub fn reopen(&self, items: &mut [Item]) {
        let is_unseen =
            |item: &Item| matches!(item.kind, Kind::Recursion { .. } | Kind::Unfollowed { .. });
        if !(self.stored_effects || self.tampers || descend(items).any(is_unseen)) {
            return;
        }
        for_each_mut(items, |item| {
            let times = match item.kind {
                Kind::Try => return,
                Kind::Branch => Amount::exactly(1),
                _ => Amount::any(),
            };
            let closed = item.lanes.iter_mut().filter(|lane| lane.times.is(0));
            closed.for_each(|lane| lane.times = times.clone());
        });
    }
}
