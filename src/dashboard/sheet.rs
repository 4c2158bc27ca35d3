//! A page of wrapped lines, built from the top down.

use moonflow_graphs::outline::ItemId;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::theme::{DIM, HEADING, PLAIN};
use super::{markdown, text};
use crate::model::format::clip;
use crate::views::exchange::Fields;

/// In characters. The rest of a longer text is in the run's files.
pub const LONGEST_TEXT: usize = 500_000;

#[derive(Default)]
pub struct Sheet {
    pub width: usize,
    pub lines: Vec<Line<'static>>,
    /// The lines that stand for a node of a plan, in order.
    pub nodes: Vec<NodeLine>,
}

#[derive(Clone, Copy)]
pub struct NodeLine {
    pub row: usize,
    pub node: ItemId,
    pub has_calls: bool,
}

impl Sheet {
    pub fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// Of the node at this place among the nodes.
    pub fn last_row_of(&self, place: usize) -> usize {
        self.nodes.get(place + 1).map_or(self.lines.len(), |next| next.row).saturating_sub(1)
    }

    fn gap(&mut self) {
        if !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
    }

    pub fn heading(&mut self, title: &str) {
        self.gap();
        self.lines.push(Line::from(text::span(title, HEADING)));
    }

    pub fn text(&mut self, text: &str, style: Style) {
        self.lines.extend(text::plain(&clip(text, LONGEST_TEXT), style, self.width));
        self.mention_cut(text);
    }

    pub fn markdown(&mut self, text: &str) {
        self.lines.extend(markdown::render(&clip(text, LONGEST_TEXT), self.width));
        self.mention_cut(text);
    }

    fn mention_cut(&mut self, text: &str) {
        if text.chars().nth(LONGEST_TEXT).is_some() {
            self.lines.push(Line::styled("The rest is in the run's files.", DIM));
        }
    }

    /// Nothing if there is no text.
    pub fn section(&mut self, title: &str, text: &str, style: Style) {
        if !text.trim().is_empty() {
            self.heading(title);
            self.text(text, style);
        }
    }

    pub fn fields(&mut self, title: &str, fields: &Fields) {
        if !fields.is_empty() && !title.is_empty() {
            self.heading(title);
        }
        let indent = fields.iter().map(|(name, _)| name.len() + 2).max().unwrap_or(0);
        for (name, value) in fields {
            self.hanging(text::span(name, DIM), indent, value, PLAIN);
        }
    }

    /// Text beside a label, with its later rows indented as far.
    pub fn hanging(&mut self, label: Span<'static>, indent: usize, text: &str, style: Style) {
        let mut label = Some(label);
        let mut lines = text::plain(text, style, self.width.saturating_sub(indent));
        if lines.is_empty() {
            lines.push(Line::default());
        }
        for line in lines {
            let label = label.take().unwrap_or_default();
            let padding = Span::raw(" ".repeat(indent.saturating_sub(label.width())));
            self.lines.push(Line::from_iter([label, padding].into_iter().chain(line.spans)));
        }
    }
}
