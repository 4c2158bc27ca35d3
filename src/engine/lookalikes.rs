//! Says what was edited in a call that no record answers. It is a hint, and decides nothing.

use std::collections::{BTreeSet, HashMap, VecDeque};

use serde_json::Value;

use crate::model::{Branch, Call, CallKind};

/// The ways in which a call may be known again after its arguments have changed.
#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    Label(CallKind, String),
    Place(CallKind, Option<u32>, Branch),
}

#[derive(Default)]
pub struct Lookalikes(HashMap<Likeness, VecDeque<usize>>);

impl Lookalikes {
    pub fn add(&mut self, index: usize, call: &Call) {
        for likeness in likenesses(call) {
            self.0.entry(likeness).or_default().push_back(index);
        }
    }

    /// What `find` gives for the first lookalike that it accepts. Each is offered once.
    pub fn take<T>(&mut self, call: &Call, find: impl Fn(usize) -> Option<T>) -> Option<T> {
        likenesses(call).iter().find_map(|likeness| {
            let queue = self.0.get_mut(likeness)?;
            std::iter::from_fn(|| queue.pop_front()).find_map(&find)
        })
    }
}

fn likenesses(call: &Call) -> [Likeness; 2] {
    [
        Likeness::Label(call.kind, call.label.clone()),
        Likeness::Place(call.kind, call.node, call.journal.branch.clone()),
    ]
}

/// Such as "its model and prompt changed".
pub fn describe(before: &Value, after: &Value) -> Option<String> {
    let names: BTreeSet<&String> =
        before.as_object()?.keys().chain(after.as_object()?.keys()).collect();
    let changed = names.into_iter().filter(|name| before.get(name) != after.get(name));
    let changed: Vec<&str> =
        changed.map(|name| if name == "thinking" { "effort" } else { name }).collect();
    (!changed.is_empty()).then(|| format!("its {} changed", changed.join(" and ")))
}
