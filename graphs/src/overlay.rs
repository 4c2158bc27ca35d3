//! What happened in a run, by item of its outline.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::draw::Tone;
use crate::outline::{Item, ItemId, Kind, Outline};
use crate::primitives::Primitive;

#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overlay {
    /// Lines on the run as a whole, as a heading and a text each.
    #[serde(skip)]
    pub rows: Vec<(&'static str, String)>,
    pub items: BTreeMap<ItemId, Activity>,
    /// The ids of the calls that the run's end waited for, in order.
    pub critical_path: Vec<u32>,
    /// The ids of the calls that belong to no item.
    pub unplaced: Vec<u32>,
}

#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub calls: Vec<u32>,
    /// How many of them are in each state.
    pub states: BTreeMap<String, u32>,
    /// Added up over the calls.
    pub elapsed_ms: u64,
    pub tokens: u64,
    /// In US dollars. `None` if any part of it is unknown.
    pub cost: Option<f64>,
    pub is_critical: bool,
    /// The same, in words.
    pub text: String,
    #[serde(skip)]
    pub tone: Tone,
}

impl Overlay {
    pub fn activity(&self, item: ItemId) -> Option<&Activity> {
        self.items.get(&item)
    }
}

/// Finds the item that made a call.
pub struct Locator<'a> {
    by_node: HashMap<(Option<&'a str>, usize), Vec<&'a Item>>,
    /// The sub-workflows that are expanded, by name, and under `None` the first that is not.
    workflows: HashMap<Option<&'a str>, ItemId>,
}

impl<'a> Locator<'a> {
    pub fn new(outline: &'a Outline) -> Self {
        let (mut by_node, mut workflows) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for item in outline.all() {
            match &item.kind {
                Kind::Workflow { name, .. } => {
                    workflows.insert(Some(name.as_str()), item.id);
                }
                Kind::Effect(effect) if effect.primitive == Primitive::Workflow => {
                    workflows.entry(None).or_insert(item.id);
                }
                Kind::Effect(_) => {}
                _ => continue,
            }
            by_node.entry((item.workflow.as_deref(), item.node.index())).or_default().push(item);
        }
        Self { by_node, workflows }
    }

    /// A node that is drawn in several places is told apart by its label. A call inside a
    /// sub-workflow that is not drawn, or has changed since, goes to the item that started that.
    pub fn find(&self, workflow: Option<&str>, node: Option<u32>, label: &str) -> Option<ItemId> {
        let Some(items) = node.and_then(|node| self.by_node.get(&(workflow, node as usize))) else {
            return workflow
                .and(self.workflows.get(&workflow).or(self.workflows.get(&None)))
                .copied();
        };
        let fit = |item: &&&Item| {
            let effect = item.effect()?;
            let pattern =
                effect.agent.as_ref().map_or(Some(&effect.subject), |agent| agent.label.as_ref());
            fixed_letters(pattern?, label)
        };
        items.iter().take(64).rev().max_by_key(fit).map(|item| item.id)
    }
}

/// How much of a label a pattern such as `review:{file}` spells out, if it matches.
fn fixed_letters(pattern: &str, label: &str) -> Option<usize> {
    let pieces = pattern.split('{').enumerate();
    let mut pieces =
        pieces.map(
            |(index, piece)| {
                if index == 0 { piece } else { piece.split_once('}').map_or("", |it| it.1) }
            },
        );
    let first = pieces.next()?;
    let start = (label.strip_prefix(first)?, first.len());
    let (_, letters) = pieces.try_fold(start, |(rest, letters), piece| {
        Some((rest.split_once(piece)?.1, letters + piece.len()))
    })?;
    Some(letters)
}

/// When a call ran, in milliseconds.
#[derive(Debug, Clone, Copy)]
pub struct Interval {
    pub call: u32,
    pub start: i64,
    pub end: i64,
}

/// The call that ended last, the last to end before that one started, and so on back.
pub fn critical_path(mut calls: Vec<Interval>) -> Vec<u32> {
    calls.sort_by_key(|it| (it.end, it.call));
    let (mut path, mut deadline) = (Vec::new(), i64::MAX);
    for Interval { call, start, end } in calls.into_iter().rev() {
        if end <= deadline {
            path.push(call);
            deadline = start;
        }
    }
    path.reverse();
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_critical_path_goes_through_the_slowest_of_a_fan_out() {
        let calls = [(1, 0, 10), (2, 10, 20), (3, 10, 90), (4, 11, 40), (5, 91, 100)];
        let calls = calls.map(|(call, start, end)| Interval { call, start, end });
        assert_eq!(critical_path(calls.to_vec()), [1, 3, 5]);
    }

    #[test]
    fn a_label_fits_the_pattern_that_spells_out_most_of_it() {
        let fits = ["{name}", "review:{file}", "review:{file}:again", "fix:{file}"]
            .map(|it| fixed_letters(it, "review:a.js:again"));
        assert_eq!(fits, [Some(0), Some(7), Some(13), None]);
    }
}
