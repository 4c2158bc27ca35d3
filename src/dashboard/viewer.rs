//! A scrolling view of one thing, with a page for each of its sides.

use std::path::PathBuf;

use moonflow_graphs::outline::ItemId;

use super::feed::Feed;
use super::list::{Motion, RunId, scroll_to};
use super::pages;
use super::sheet::{NodeLine, Sheet};
use crate::catalog::Workflow;
use crate::model::{CallId, RunState};

pub enum Subject {
    Call(RunId, CallId),
    Run(RunId),
    Plan(RunId),
    Workflow(Workflow),
    File(PathBuf),
}

impl Subject {
    pub fn run(&self) -> Option<&RunId> {
        match self {
            Self::Call(run, _) | Self::Run(run) | Self::Plan(run) => Some(run),
            Self::Workflow(_) | Self::File(_) => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Page {
    Card,
    Prompt,
    Graph,
    Output,
    Definition,
    Run,
    #[strum(serialize = "Turns")]
    Transcript,
    File,
}

/// What a sheet was made from: the page, the width, and the run's revision, state and clock.
type Stamp = (Page, usize, Option<(i64, RunState, i64)>);

pub struct Viewer {
    pub subject: Subject,
    pub sheet: Sheet,
    stamp: Option<Stamp>,
    page: usize,
    /// The first visible row of each page.
    tops: [usize; 7],
    /// Among the graph's nodes. It starts on the viewed call's.
    cursor: Option<usize>,
    height: usize,
}

impl Viewer {
    pub fn new(subject: Subject) -> Self {
        Self {
            subject,
            sheet: Sheet::default(),
            stamp: None,
            page: 0,
            tops: [0; 7],
            cursor: None,
            height: 1,
        }
    }

    pub fn pages(&self) -> &'static [Page] {
        match self.subject {
            Subject::Call(..) => &[
                Page::Card,
                Page::Prompt,
                Page::Graph,
                Page::Output,
                Page::Definition,
                Page::Run,
                Page::Transcript,
            ],
            Subject::Run(_) => &[Page::Run],
            Subject::Plan(_) | Subject::Workflow(_) => &[Page::Graph],
            Subject::File(_) => &[Page::File],
        }
    }

    pub fn page(&self) -> Page {
        self.pages()[self.page]
    }

    pub fn show(&mut self, page: usize) {
        self.page = page % self.pages().len();
    }

    pub fn turn(&mut self, step: isize) {
        self.show((self.page + self.pages().len()).saturating_add_signed(step));
    }

    /// Makes the sheet again if what it shows has changed.
    pub fn prepare(&mut self, feed: &mut Feed, width: usize, height: usize) {
        let reading = self.subject.run().and_then(|run| feed.reading(run));
        let is_ticking = |state| {
            state == RunState::Running && matches!(self.page(), Page::Card | Page::Transcript)
        };
        let progress = reading.map(|it| {
            (it.run.revision, it.run.state, if is_ticking(it.run.state) { feed.now } else { 0 })
        });
        let stamp = Some((self.page(), width, progress));

        if self.stamp != stamp {
            self.stamp = stamp;
            self.sheet = pages::make(feed, &self.subject, self.page(), width);
        }
        self.height = height.saturating_sub(self.sheet.warning.iter().count());
        if self.cursor.is_none() && !self.sheet.nodes.is_empty() {
            self.cursor = self.first_node(feed).or(Some(0));
            self.follow_cursor();
        }
    }

    fn first_node(&self, feed: &mut Feed) -> Option<usize> {
        let drawing = feed.drawing(self.subject.run()?)?;
        self.sheet.nodes.iter().rposition(|line| match self.subject {
            Subject::Call(_, call) => drawing.calls_at(line.node).contains(&call.0),
            _ => false,
        })
    }

    fn last_top(&self) -> usize {
        self.sheet.lines.len().saturating_sub(self.height)
    }

    pub fn top(&self) -> usize {
        self.tops[self.page].min(self.last_top())
    }

    /// On a run's graph the cursor goes from node to node. Past the first or last, the page moves.
    pub fn go(&mut self, motion: Motion) {
        let moved =
            self.cursor.zip(self.sheet.nodes.len().checked_sub(1)).and_then(|(cursor, last)| {
                Some(motion.apply(cursor, self.height / 2, last)).filter(|moved| *moved != cursor)
            });
        if moved.is_none() || matches!(motion, Motion::First | Motion::Last) {
            self.tops[self.page] =
                motion.apply(self.top(), self.height.saturating_sub(1).max(1), self.last_top());
        }
        if moved.is_some() {
            self.cursor = moved;
            self.follow_cursor();
        }
    }

    fn follow_cursor(&mut self) {
        if let Some((cursor, line)) = self.cursor.zip(self.cursor_line()) {
            self.tops[self.page] =
                scroll_to(self.sheet.last_row_of(cursor), self.top(), self.height).min(line.row);
        }
    }

    pub fn cursor_line(&self) -> Option<NodeLine> {
        self.sheet.nodes.get(self.cursor?).copied()
    }

    /// The node under the cursor and its text, if any call was made there.
    pub fn node(&self) -> Option<(ItemId, String)> {
        let line = self.cursor_line().filter(|line| line.has_calls)?;
        let text = self.sheet.lines[line.row].to_string();
        Some((
            line.node,
            text.trim_start_matches(|c: char| !c.is_alphabetic()).split("  ").next()?.to_owned(),
        ))
    }
}
