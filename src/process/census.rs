//! Finds the process groups that descend from a child, wherever they have moved to.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io::Read;

use nix::sys::signal::killpg;
use nix::unistd::Pid;

/// Each child gets a mark in this variable. What it starts inherits the mark, and so can be found
/// after leaving its group and losing its parent.
pub const OWNER_VARIABLE: &str = "MOONFLOW_OWNER";

/// The living processes at one moment. Without `/proc`, only the groups already known are seen.
#[derive(Default)]
pub struct Census {
    /// For each living group, the other groups that hold its members' children.
    offspring: HashMap<Pid, Vec<Pid>>,
    marked: BTreeSet<(String, Pid)>,
}

struct Process {
    parent: Pid,
    group: Pid,
    /// In ticks since the machine started.
    started: u64,
}

impl Census {
    pub fn take() -> Self {
        let ids = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let living: HashMap<Pid, Process> =
            ids.map(Pid::from_raw).filter_map(|id| Some((id, Process::living(id)?))).collect();
        // An older process cannot bear a mark of this run, and environments are slow to read.
        let since = living.get(&Pid::this()).map_or(0, |own| own.started);
        let mut census = Self::default();
        for (id, process) in &living {
            census.offspring.entry(process.group).or_default();
            if let Some(parent) = living.get(&process.parent) {
                census.offspring.entry(parent.group).or_default().push(process.group);
            }
            if process.started >= since {
                census.marked.extend(mark_of(*id).map(|mark| (mark, process.group)));
            }
        }
        census
    }

    /// The living groups among `known`, those whose mark starts with `mark`, and their offspring.
    pub fn groups(&self, mark: &str, known: &HashSet<Pid>) -> HashSet<Pid> {
        if self.offspring.is_empty() {
            return known.iter().copied().filter(|group| killpg(*group, None).is_ok()).collect();
        }
        let marked = self.marked.range((mark.to_owned(), Pid::from_raw(0))..);
        let marked = marked.take_while(|(found, _)| found.starts_with(mark));
        let mut waiting: Vec<Pid> = marked.map(|(_, group)| *group).collect();
        waiting.extend(known);
        let mut groups = HashSet::new();
        let own_group = nix::unistd::getpgrp();
        while let Some(group) = waiting.pop() {
            if let Some(offspring) = self.offspring.get(&group)
                && group != own_group
                && group.as_raw() > 1
                && groups.insert(group)
            {
                waiting.extend(offspring);
            }
        }
        groups
    }
}

impl Process {
    fn living(id: Pid) -> Option<Self> {
        let mut stat = [0; 1024];
        let size = File::open(format!("/proc/{id}/stat")).ok()?.read(&mut stat).ok()?;
        // The program's name, in parentheses, may hold anything.
        let after_name = stat[..size].rsplit(|byte| *byte == b')').next()?;
        let mut fields = str::from_utf8(after_name).ok()?.split_ascii_whitespace();
        if matches!(fields.next()?, "Z" | "X") {
            return None;
        }
        let mut next_id = || fields.next()?.parse().ok().map(Pid::from_raw);
        let (parent, group) = (next_id()?, next_id()?);
        Some(Self { parent, group, started: fields.nth(16)?.parse().ok()? })
    }
}

fn mark_of(id: Pid) -> Option<String> {
    let variables = fs::read(format!("/proc/{id}/environ")).ok()?;
    let mark = variables
        .split(|byte| *byte == 0)
        .find_map(|entry| entry.strip_prefix(OWNER_VARIABLE.as_bytes())?.strip_prefix(b"="))?;
    String::from_utf8(mark.into()).ok()
}
