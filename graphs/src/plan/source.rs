//! The text of a workflow, and places in it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A range of bytes in [`Source::text`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

/// Both count from 1; the column is in characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    /// What messages call the file.
    pub name: String,
    pub text: Arc<str>,
    line_starts: Vec<u32>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        let text: Arc<str> = text.into();
        let after_newlines = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        Self { name: name.into(), text, line_starts }
    }

    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self.line(offset);
        let before = self.slice(Span { start: self.line_starts[line as usize - 1], end: offset });
        Position { line, column: before.chars().count() as u32 + 1 }
    }

    /// The text of a line, without its ending.
    pub fn line_text(&self, line: u32) -> &str {
        let start = self.line_starts.get((line as usize).wrapping_sub(1));
        start.and_then(|&start| self.text[start as usize..].lines().next()).unwrap_or_default()
    }
}
