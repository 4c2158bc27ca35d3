//! Says what was edited in a call that no record answers. It is a hint, and decides nothing.

use std::collections::BTreeSet;

use serde_json::Value;

use super::line_groups::Group;
use crate::model::Call;

/// The ways in which a call may be known again after its arguments have changed, the best first.
pub const LIKENESSES: [fn(&Call) -> Group; 2] = [
    |call| Group::of(&format!("{}\n{}", call.kind, call.label)),
    |call| Group::of(&format!("{}\n{:?}\n{}", call.kind, call.node, call.journal.branch.0)),
];

/// Such as "its model and prompt changed".
pub fn describe(before: &Value, after: &Value) -> Option<String> {
    let names: BTreeSet<&String> =
        before.as_object()?.keys().chain(after.as_object()?.keys()).collect();
    let changed = names.into_iter().filter(|name| before.get(name) != after.get(name));
    let changed: Vec<&str> =
        changed.map(|name| if name == "thinking" { "effort" } else { name }).collect();
    (!changed.is_empty()).then(|| format!("its {} changed", changed.join(" and ")))
}
