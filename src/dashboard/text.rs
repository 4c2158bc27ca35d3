//! Fitting text to columns. Whatever comes from a user or an agent passes through here or through
//! [`safe`] on its way to the screen.

pub use moonflow_graphs::words::fit;
use moonflow_graphs::words::split_at_column;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::model::format::clip;
use crate::project::terminal::{safe, safe_line};
pub use crate::views::text::fit_end;

/// No screen is wider, and cleaning more would cost time on every frame.
const WIDEST: usize = 2000;

/// Untrusted text on one line.
pub fn span(text: &str, style: Style) -> Span<'static> {
    Span::styled(safe_line(&clip(text, WIDEST)), style)
}

/// The spans that fit in `width` columns, the last one cut short if need be.
pub fn fit_line(line: Line<'static>, width: usize) -> Line<'static> {
    if line.width() <= width {
        return line;
    }
    let mut left = width;
    let mut spans = Vec::new();
    for span in line.spans {
        if span.width() >= left {
            spans.push(Span::styled(fit(&format!("{}  ", span.content), left), span.style));
            break;
        }
        left -= span.width();
        spans.push(span);
    }
    Line::from(spans).style(line.style)
}

/// Untrusted text as it was written, wrapped.
pub fn plain(text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    let text = safe(text).replace('\t', "    ");
    let lines = text.lines().map(|line| vec![Span::styled(line.to_owned(), style)]);
    lines.flat_map(|spans| wrap(&spans, width)).map(Line::from).collect()
}

/// Breaks one line between words, and within a word that is wider than a row.
pub fn wrap(spans: &[Span], width: usize) -> Vec<Vec<Span<'static>>> {
    let mut rows = Rows { width: width.max(2), ..Rows::default() };
    for span in spans {
        for word in span.content.split_inclusive(' ') {
            rows.push_word(word, span.style);
        }
    }
    rows.end_row();
    rows.done
}

#[derive(Default)]
struct Rows {
    width: usize,
    done: Vec<Vec<Span<'static>>>,
    row: Vec<Span<'static>>,
    used: usize,
}

impl Rows {
    fn push_word(&mut self, mut word: &str, style: Style) {
        let needed = word.trim_end().width();
        if needed > 0 && needed <= self.width && self.used + needed > self.width {
            self.end_row();
        }
        loop {
            let (head, rest) = split_at_column(word, self.width.saturating_sub(self.used));
            self.append(head, style);
            if rest.trim_start().is_empty() {
                return;
            }
            self.end_row();
            word = rest;
        }
    }

    fn append(&mut self, text: &str, style: Style) {
        self.used += text.width();
        match self.row.last_mut() {
            Some(last) if last.style == style => last.content.to_mut().push_str(text),
            _ => self.row.push(Span::styled(text.to_owned(), style)),
        }
    }

    fn end_row(&mut self) {
        self.done.push(std::mem::take(&mut self.row));
        self.used = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str, width: usize) -> Vec<String> {
        let lines = plain(text, Style::new(), width);
        lines.iter().map(|line| line.to_string().trim_end().to_owned()).collect()
    }

    #[test]
    fn wide_characters_take_two_columns() {
        assert_eq!([fit("日本語", 6), fit("日本語", 5), fit("日本語", 0)], ["日本語", "日本…", ""]);
        assert_eq!(fit_end("日本語", 5), "…本語");
        assert_eq!(rows("日本語です", 5), ["日本", "語で", "す"]);
    }

    #[test]
    fn wrapping_prefers_the_gaps_between_words() {
        assert_eq!(
            rows("one two three\n\n  abcdefghij", 7),
            ["one two", "three", "", "  abcde", "fghij"]
        );
    }
}
