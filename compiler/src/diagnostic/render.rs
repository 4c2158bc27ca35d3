//! A diagnostic as text for a terminal.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Diagnostic, Severity};

/// The characters of a line that are kept before the span, and in all.
const LEAD: usize = 70;
const WIDTH: usize = 120;
/// Messages quote names and strings, which can be of any length.
const LONGEST_MESSAGE: usize = 600;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Coloured,
}

/// The part of a line that surrounds a span.
#[derive(Debug, Clone)]
pub(super) struct Excerpt {
    text: String,
    marked: Range<usize>,
}

impl Excerpt {
    pub fn new(line: &str, column: u32, spanned: &str) -> Self {
        let before = column as usize - 1;
        let fits = line.chars().nth(WIDTH).is_none();
        let skipped = if fits { 0 } else { before.saturating_sub(LEAD) };
        let mut rest = line.chars().skip(skipped).map(visible);
        let mut text = String::from(if skipped > 0 { "..." } else { "" });
        text.extend(rest.by_ref().take(before - skipped));
        let start = text.len();
        let mut room = rest.by_ref().take(WIDTH.saturating_sub(before - skipped));
        text.extend(room.by_ref().take(spanned.chars().take(WIDTH).count()));
        let marked = start..text.len();
        text.extend(room);
        if rest.next().is_some() {
            text.push_str("...");
        }
        Self { text, marked }
    }
}

/// Keeps a character from acting on the terminal, or reordering the text around it.
fn visible(character: char) -> char {
    match character {
        '\t' => '\t',
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}

fn printable(text: &str) -> String {
    let mut characters = text.chars().map(visible);
    let kept: String = characters.by_ref().take(LONGEST_MESSAGE).collect();
    if characters.next().is_some() { kept + "..." } else { kept }
}

impl Diagnostic {
    /// Ends without a newline.
    pub fn render(&self, style: Style) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let title = level.primary_title(printable(&self.message)).id(<&str>::from(self.code));
        let mark = AnnotationKind::Primary.span(self.excerpt.marked.clone());
        let snippet = Snippet::source(&self.excerpt.text).line_start(self.line as usize);
        let file = printable(&self.file);
        let group = Group::with_title(title);
        let group = match self.excerpt.text.is_empty() {
            true => group.element(Origin::path(&file)),
            false => group.element(snippet.path(&file).annotation(mark)),
        };
        let group = group.element(Level::HELP.message(printable(&self.help)));
        let renderer = match style {
            Style::Plain => Renderer::plain(),
            Style::Coloured => Renderer::styled(),
        };
        // The excerpt is cut already, so the renderer must not cut it again.
        let text = renderer.term_width(WIDTH * 8).render(&[group]);
        // The renderer counts the column from the start of the excerpt.
        let shown = self.excerpt.text[..self.excerpt.marked.start].chars().count() + 1;
        let place = |column: usize| format!("{file}:{}:{column}\n", self.line);
        text.replacen(&place(shown), &place(self.column as usize), 1)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(Style::Plain))
    }
}
