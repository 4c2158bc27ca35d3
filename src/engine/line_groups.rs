//! Finds the lines that have something in common. A run may have 100,000 lines, nearly all in a
//! group of their own, so a group is only a stretch of one sorted set.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sha2::{Digest, Sha256};

use super::records::LineId;
use crate::model::Call;

/// A hash of what the lines of a group have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group([u8; 32]);

impl Group {
    pub fn of(common: &str) -> Self {
        Self(Sha256::digest(common).into())
    }
}

/// In a group, the lines of a later attempt come first.
type Entry = (Group, Reverse<u32>, LineId);

#[derive(Default, Clone)]
pub struct LineGroups(BTreeSet<Entry>);

impl LineGroups {
    /// `group_of` is given the latest record of each line.
    pub fn new<'a>(
        lines: impl Iterator<Item = (LineId, &'a Call)>,
        group_of: impl Fn(&Call) -> Group,
    ) -> Self {
        Self(
            lines
                .map(|(line, latest)| (group_of(latest), Reverse(latest.asked_in), line))
                .collect(),
        )
    }

    pub fn add(&mut self, group: Group, line: LineId, latest: &Call) {
        self.0.insert((group, Reverse(latest.asked_in), line));
    }

    pub fn lines(&self, group: Group) -> impl Iterator<Item = LineId> {
        self.entries(group).map(|(.., line)| *line)
    }

    /// Takes out the first line that is wanted, and those before it.
    pub fn take(&mut self, group: Group, is_wanted: impl Fn(LineId) -> bool) -> Option<LineId> {
        loop {
            let first @ (.., line) = *self.entries(group).next()?;
            self.0.remove(&first);
            if is_wanted(line) {
                return Some(line);
            }
        }
    }

    fn entries(&self, group: Group) -> impl Iterator<Item = &Entry> {
        let first = (group, Reverse(u32::MAX), LineId::default());
        self.0.range(first..).take_while(move |(found, ..)| *found == group)
    }
}
