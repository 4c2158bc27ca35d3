//! The names of calls and of branches.

use std::fmt;

use serde::{Deserialize, Serialize};

/// From 1 within a run, over calls of every kind.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct CallId(pub u32);

impl fmt::Display for CallId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// A path of `/combinator.item` steps, empty at the root.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Branch(pub String);

impl Branch {
    /// Its items alone. Editing a script renumbers its combinators, and a loop counts them up.
    pub fn items(&self) -> String {
        self.0.split('/').filter_map(|step| step.find('.').map(|dot| &step[dot..])).collect()
    }

    /// Whether the two part at different items of one combinator.
    pub fn is_sibling_of(&self, other: &Self) -> bool {
        let parting = self.0.split('/').zip(other.0.split('/')).find(|(a, b)| a != b);
        parting.is_some_and(|(a, b)| a.split('.').next() == b.split('.').next())
    }

    /// Whether this lies in another item of the combinator whose item `winner` is.
    pub fn is_rival_of(&self, winner: &Self) -> bool {
        let combinator = &winner.0[..winner.0.rfind('.').map_or(0, |dot| dot + 1)];
        self.0.starts_with(combinator) && self.is_sibling_of(winner)
    }
}
