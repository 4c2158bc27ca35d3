//! A list of things with a selection that survives refreshes.

use std::ops::Range;
use std::sync::Arc;

use crate::model::CallId;

pub type RunId = Arc<str>;

const PAGE_ROWS: usize = 10;

/// Names a row. What it shows is looked up when it is drawn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Item {
    Call(RunId, CallId),
    Run(RunId),
    /// Its place among the run's latest entries.
    Log(RunId, usize),
    Session(String),
    Workflow(usize),
    Pattern(usize),
}

impl Item {
    pub fn run(&self) -> Option<&RunId> {
        match self {
            Self::Call(run, _) | Self::Run(run) | Self::Log(run, _) => Some(run),
            Self::Session(_) | Self::Workflow(_) | Self::Pattern(_) => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    By(isize),
    Pages(isize),
    First,
    Last,
}

impl Motion {
    pub fn apply(self, position: usize, page: usize, last: usize) -> usize {
        match self {
            Self::By(rows) => position.saturating_add_signed(rows).min(last),
            Self::Pages(pages) => Self::By(pages * page.cast_signed()).apply(position, page, last),
            Self::First => 0,
            Self::Last => last,
        }
    }
}

#[derive(Debug, Default)]
pub struct List {
    pub items: Vec<Item>,
    pub selected: usize,
    pub filter: String,
    pub has_failures: bool,
    top: usize,
    anchor: Anchor,
}

/// What the selection holds on to when the rows change.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Anchor {
    /// So that a list nobody has touched keeps showing what is newest or most pressing.
    #[default]
    First,
    Item,
    Last,
}

impl List {
    pub fn selection(&self) -> Option<&Item> {
        self.items.get(self.selected)
    }

    pub fn replace(&mut self, items: Vec<Item>) {
        let last = items.len().saturating_sub(1);
        let kept = || self.selection().and_then(|old| items.iter().position(|item| item == old));
        self.selected = match self.anchor {
            Anchor::First => 0,
            Anchor::Item => kept().unwrap_or(self.selected).min(last),
            Anchor::Last => last,
        };
        self.items = items;
    }

    pub fn go(&mut self, motion: Motion) {
        self.selected = motion.apply(self.selected, PAGE_ROWS, self.items.len().saturating_sub(1));
        self.anchor = match motion {
            Motion::First => Anchor::First,
            Motion::Last => Anchor::Last,
            Motion::By(_) | Motion::Pages(_) => Anchor::Item,
        };
    }

    pub fn select(&mut self, row: usize) {
        (self.selected, self.anchor) = (row, Anchor::Item);
    }

    /// Whether rows far from the selection matter.
    pub fn needs_all(&self) -> bool {
        self.anchor == Anchor::Last || !self.filter.is_empty()
    }

    /// The nearest row that is wanted in a direction, wrapping around.
    pub fn find(&self, step: isize, is_wanted: impl Fn(&Item) -> bool) -> Option<usize> {
        let count = self.items.len().cast_signed();
        let mut rows = (1..=count)
            .map(|n| (self.selected.cast_signed() + n * step).rem_euclid(count).cast_unsigned());
        rows.find(|&row| is_wanted(&self.items[row]))
    }

    /// The rows on the screen, scrolled no further than the selection needs.
    pub fn window(&mut self, height: usize) -> Range<usize> {
        self.top =
            scroll_to(self.selected, self.top, height).min(self.items.len().saturating_sub(height));
        self.top..self.items.len().min(self.top + height)
    }
}

/// The first visible row, moved as little as shows `row`.
pub fn scroll_to(row: usize, top: usize, height: usize) -> usize {
    top.max((row + 1).saturating_sub(height)).min(row)
}
