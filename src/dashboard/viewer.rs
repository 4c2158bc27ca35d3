//! A scrolling view of one thing, with a page for each of its sides.

use std::path::PathBuf;
use std::sync::Arc;

use moonflow_graphs::outline::ItemId;

use super::feed::Feed;
use super::list::{Motion, RunId, scroll_to};
use super::sheet::{NodeLine, Sheet};
use crate::catalog::Workflow;
use crate::model::CallId;

#[derive(Clone)]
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr)]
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

impl Page {
    pub fn shows_the_time(self) -> bool {
        matches!(self, Self::Card | Self::Transcript)
    }
}

pub struct Viewer {
    number: u64,
    pub subject: Subject,
    /// Empty until the page has been made.
    pub sheet: Arc<Sheet>,
    /// Stays above the lines, however they are scrolled.
    pub warning: Option<&'static str>,
    page: usize,
    /// The first visible row of each page.
    tops: [usize; 7],
    /// Among the graph's nodes. It starts on the viewed call's.
    cursor: Option<usize>,
    height: usize,
}

impl Viewer {
    pub fn new(number: u64, subject: Subject) -> Self {
        Self {
            number,
            subject,
            sheet: Arc::default(),
            warning: None,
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

    /// Takes the latest sheet of its page, and asks for another if that is out of date.
    pub fn prepare(&mut self, feed: &mut Feed, width: usize, height: usize) {
        let (page, run) = (self.page(), self.subject.run());
        let sheet = match run {
            Some(run) if page == Page::Graph && feed.reading(run).is_some() => {
                feed.want_drawing(run, width);
                feed.drawing(run).map(|drawing| &drawing.sheet)
            }
            _ => {
                feed.want_sheet(self.number, &self.subject, page, width);
                feed.sheet(self.number, page)
            }
        };
        self.sheet = sheet.filter(|sheet| sheet.width == width).cloned().unwrap_or_default();
        self.warning = match page {
            Page::Graph | Page::Definition => run.and_then(|run| feed.workflow_file(run)?.warning),
            _ => None,
        };
        self.height = height.saturating_sub(self.warning.iter().count());
        if self.cursor.is_none() && !self.sheet.nodes.is_empty() {
            self.cursor = self.first_node(feed).or(Some(0));
            self.follow_cursor();
        }
    }

    fn first_node(&self, feed: &Feed) -> Option<usize> {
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
