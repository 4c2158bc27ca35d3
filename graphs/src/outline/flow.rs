//! Sets that are cheap to unite, because each only points at its parts.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// How many members [`Sets::members`] keeps of each set, so that its cost stays linear.
const MOST_MEMBERS: usize = 32;

/// `None` is the empty set.
pub type Set = Option<NodeIndex>;

pub struct Sets<T>(DiGraph<Option<T>, ()>);

impl<T> Default for Sets<T> {
    fn default() -> Self {
        Self(DiGraph::new())
    }
}

impl<T: Copy + Ord> Sets<T> {
    pub fn single(&mut self, member: T) -> Set {
        Some(self.0.add_node(Some(member)))
    }

    pub fn union(&mut self, a: Set, b: Set) -> Set {
        if a.is_none() || b.is_none() || a == b {
            return a.or(b);
        }
        let both = self.open(a);
        self.extend(both, b);
        both
    }

    /// A set of its own, to be extended.
    pub fn open(&mut self, first: Set) -> Set {
        let set = Some(self.0.add_node(None));
        self.extend(set, first);
        set
    }

    /// Also extends every set that was made from `set`.
    pub fn extend(&mut self, set: Set, more: Set) {
        if let Some((set, more)) = set.zip(more) {
            self.0.add_edge(set, more, ());
        }
    }

    /// The members of a set, in order, without those under the parts that `is_new` refuses.
    pub fn search(&self, set: Set, mut is_new: impl FnMut(NodeIndex) -> bool) -> Vec<T> {
        let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(set));
        while let Some(part) = waiting.pop() {
            if is_new(part) {
                found.extend(self.0[part]);
                waiting.extend(self.0.neighbors(part));
            }
        }
        found.sort();
        found.dedup();
        found
    }

    /// The greatest members of every set, by its index.
    pub fn members(&self) -> impl Fn(Set) -> Vec<T> + use<T> {
        let mut component_of = vec![usize::MAX; self.0.node_count()];
        let mut members: Vec<Vec<T>> = Vec::new();
        // Each component comes after those that it points at.
        for component in kosaraju_scc(&self.0) {
            let parts = component.iter().flat_map(|&set| self.0.neighbors(set));
            let inherited =
                parts.filter_map(|part| members.get(component_of[part.index()])).flatten();
            let mut all: Vec<T> =
                inherited.copied().chain(component.iter().filter_map(|&set| self.0[set])).collect();
            all.sort();
            all.dedup();
            component.iter().for_each(|set| component_of[set.index()] = members.len());
            members.push(all.split_off(all.len().saturating_sub(MOST_MEMBERS)));
        }
        move |set| set.map_or_else(Vec::new, |set| members[component_of[set.index()]].clone())
    }
}
