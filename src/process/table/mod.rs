//! Finds the process groups that descend from a child, wherever they have moved to.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

use std::collections::{BTreeSet, HashMap, HashSet};

use nix::sys::signal::killpg;
use nix::unistd::Pid;

/// Each child gets a mark in this variable. What it starts inherits the mark, and so can be found
/// after leaving its group and losing its parent.
pub const OWNER_VARIABLE: &str = "MOONFLOW_OWNER";

/// The living processes at one moment. If none can be listed, only the groups already known are seen.
#[derive(Default)]
pub struct ProcessTable {
    /// For each living group, the other groups that hold its members' children.
    descendants: HashMap<Pid, Vec<Pid>>,
    marked: BTreeSet<(String, Pid)>,
}

struct Process {
    parent: Pid,
    group: Pid,
    mark: Option<String>,
}

impl ProcessTable {
    pub fn read() -> Self {
        let living = system::living();
        let mut table = Self::default();
        for process in living.values() {
            table.descendants.entry(process.group).or_default();
            if let Some(parent) = living.get(&process.parent) {
                table.descendants.entry(parent.group).or_default().push(process.group);
            }
            table.marked.extend(process.mark.clone().map(|mark| (mark, process.group)));
        }
        table
    }

    /// The living groups among `known`, those whose mark starts with `mark`, and their descendants.
    pub fn groups(&self, mark: &str, known: &HashSet<Pid>) -> HashSet<Pid> {
        if self.descendants.is_empty() {
            return known.iter().copied().filter(|group| killpg(*group, None).is_ok()).collect();
        }
        let marked = self.marked.range((mark.to_owned(), Pid::from_raw(0))..);
        let marked = marked.take_while(|(found, _)| found.starts_with(mark));
        let mut waiting: Vec<Pid> = marked.map(|(_, group)| *group).collect();
        waiting.extend(known);
        let mut groups = HashSet::new();
        let own_group = nix::unistd::getpgrp();
        while let Some(group) = waiting.pop() {
            if let Some(descendants) = self.descendants.get(&group)
                && group != own_group
                && group.as_raw() > 1
                && groups.insert(group)
            {
                waiting.extend(descendants);
            }
        }
        groups
    }
}

/// Each variable is `NAME=value`.
fn mark_among<'a>(mut variables: impl Iterator<Item = &'a [u8]>) -> Option<String> {
    let mark = variables
        .find_map(|entry| entry.strip_prefix(OWNER_VARIABLE.as_bytes())?.strip_prefix(b"="))?;
    String::from_utf8(mark.into()).ok()
}
