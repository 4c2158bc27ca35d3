//! What can change, read off the whole plan before the walk.
//!
//! The walk meets each piece of code once, not in the order or as often as a run would. So it may
//! trust a list or an object only if nothing anywhere can change it.

mod reader;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::plan::*;
use crate::primitives::Primitive;

/// The methods by which a list, set or map takes in a value.
pub const FILLING: &[&str] = &["push", "unshift", "splice", "fill", "add", "set"];

#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    /// It only ever holds values that were made for it.
    is_sole_owner: bool,
    is_given_shared: bool,
    /// Its value is handed on, so that it may be changed under another name.
    leaks: bool,
    /// Its value is changed in place.
    pub is_changed: bool,
    /// Something is put into its value, at any depth.
    pub is_filled: bool,
    /// A function other than its owner assigns to it.
    pub is_assigned_elsewhere: bool,
    /// It picks an element, as `i` does in `list[i]`.
    pub is_index: bool,
}

#[derive(Default)]
pub struct Facts {
    usage: Vec<Usage>,
    /// Where each function assigns to which variable, in the order of the source.
    assignments: FxHashMap<FunctionId, Vec<(u32, BindingId)>>,
    /// What some `break` leaves.
    pub break_targets: FxHashSet<NodeId>,
    /// Where the first `continue` of each loop is.
    pub first_continue: FxHashMap<NodeId, u32>,
    /// Some list that cannot be named changes.
    pub any_list_changes: bool,
    /// So does some field that cannot be named.
    pub any_field_changes: bool,
    /// The fields that are written on objects that cannot be named.
    pub changed_fields: BTreeSet<String>,
    /// The names of the script's functions, any of which may be a method.
    pub own_methods: FxHashSet<String>,
    /// Those that it calls by name.
    pub primitives: FxHashSet<Primitive>,
    pub uses_this: bool,
    /// It replaces a global, or changes a built-in.
    pub tampers: bool,
}

impl Facts {
    pub fn usage(&self, binding: BindingId) -> Usage {
        self.usage[binding.0 as usize]
    }

    /// The variables that a function assigns to within a span, once for each assignment.
    pub fn assigned_in(&self, function: FunctionId, span: Span) -> impl Iterator<Item = BindingId> {
        let all = self.assignments.get(&function).map_or(&[][..], Vec::as_slice);
        let from = &all[all.partition_point(|(at, _)| *at < span.start)..];
        from.iter().take_while(move |(at, _)| *at < span.end).map(|(_, binding)| *binding)
    }

    pub fn changes_through_aliases(&self) -> bool {
        self.any_list_changes || !self.changed_fields.is_empty()
    }
}

impl Usage {
    pub fn owns(self) -> bool {
        self.is_sole_owner && !self.is_given_shared
    }

    /// No other name can reach its value.
    pub fn is_sealed(self) -> bool {
        self.owns() && !self.leaks
    }
}

/// What `a.b[c].get(d)` starts from.
pub fn root(mut expr: &Expr) -> &Expr {
    loop {
        expr = match &expr.kind {
            ExprKind::Member { object, .. } | ExprKind::OptionalChain(object) => object,
            ExprKind::Call(call) => &call.callee,
            ExprKind::Compound { target, .. } => target,
            _ => return expr,
        }
    }
}
