//! Markdown as styled lines. Links and HTML are shown as the text they are.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::text::wrap;
use super::theme::{BOLD, CODE, DIM, HEADING, PLAIN};
use crate::project::terminal::safe;

type Spans = Vec<Span<'static>>;

/// Deeper quotes and lists are indented no further.
const DEEPEST: usize = 10;

pub fn render(source: &str, width: usize) -> Vec<Line<'static>> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut page = Page { width, ..Page::default() };
    Parser::new_ext(&safe(source), options).for_each(|event| page.event(event));
    page.end_line();
    page.lines
}

#[derive(Default)]
struct Page {
    width: usize,
    lines: Vec<Line<'static>>,
    line: Spans,
    styles: Vec<Style>,
    /// What starts the next row, for each open quote, list item and code block.
    margins: Vec<String>,
    /// The next number of each open list; `None` for bullets.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    table: Vec<Vec<Spans>>,
    wants_gap: bool,
}

impl Page {
    fn event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.write(&text, PLAIN)
            }
            Event::Code(text) => self.write(&text, CODE),
            // Agents use single line breaks to mean line breaks.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::TaskListMarker(done) => self.write(if done { "[x] " } else { "[ ] " }, DIM),
            Event::Rule => {
                self.write(&"─".repeat(self.width.min(40)), DIM);
                self.end_block();
            }
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let style = match tag {
            Tag::Heading { level: HeadingLevel::H1 | HeadingLevel::H2, .. } => HEADING,
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => BOLD,
            Tag::Emphasis => Style::new().add_modifier(Modifier::ITALIC),
            Tag::Strikethrough => Style::new().add_modifier(Modifier::CROSSED_OUT),
            Tag::CodeBlock(_) => CODE,
            _ => PLAIN,
        };
        self.styles.push(self.style().patch(style));
        match tag {
            Tag::BlockQuote(_) => self.indent("│ ".to_owned()),
            Tag::CodeBlock(_) => self.indent("  ".to_owned()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number = self.lists.last_mut().and_then(Option::as_mut);
                let marker = number.map(|next| format!("{}. ", std::mem::replace(next, *next + 1)));
                self.indent(marker.unwrap_or_else(|| "• ".to_owned()));
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.into_string())
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.end_block(),
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Item => {
                self.end_line();
                self.margins.pop();
                self.wants_gap |= tag != TagEnd::Item;
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.wants_gap |= self.lists.is_empty();
            }
            TagEnd::Link | TagEnd::Image => {
                let is_shown =
                    |url: &String| self.line.last().is_some_and(|span| span.content == *url);
                if let Some(url) = self.links.pop().filter(|url| !is_shown(url)) {
                    self.write(&format!(" ({url})"), DIM);
                }
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.line);
                self.table.last_mut().into_iter().for_each(|row| row.push(cell.clone()));
            }
            TagEnd::Table => self.end_table(),
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn indent(&mut self, margin: String) {
        self.end_line();
        self.leave_gap();
        self.margins.push(margin);
    }

    fn write(&mut self, text: &str, style: Style) {
        let style = self.style().patch(style);
        // An entity such as `&#27;` has only now become a character.
        for piece in safe(text).split_inclusive('\n') {
            self.line.push(Span::styled(piece.trim_end_matches('\n').replace('\t', "    "), style));
            if piece.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        self.wants_gap = true;
    }

    fn leave_gap(&mut self) {
        if std::mem::take(&mut self.wants_gap) {
            self.lines.push(Line::default());
        }
    }

    fn margin(&self) -> Span<'static> {
        Span::styled(self.margins[self.margins.len().saturating_sub(DEEPEST)..].concat(), DIM)
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            let line = std::mem::take(&mut self.line);
            let room = self.width.saturating_sub(self.margin().width());
            wrap(&line, room).into_iter().for_each(|row| self.push_row(row));
        }
    }

    fn push_row(&mut self, mut row: Spans) {
        self.leave_gap();
        row.insert(0, self.margin());
        self.lines.push(Line::from(row));
        // A bullet marks only its item's first row.
        for margin in
            self.margins.iter_mut().rev().take(DEEPEST).filter(|margin| !margin.starts_with('│'))
        {
            *margin = " ".repeat(margin.chars().count());
        }
    }

    fn end_table(&mut self) {
        let table = std::mem::take(&mut self.table);
        let widths = column_widths(&table, self.width.saturating_sub(self.margin().width()));
        for (index, row) in table.iter().enumerate() {
            let cells: Vec<_> =
                row.iter().zip(&widths).map(|(cell, width)| wrap(cell, *width)).collect();
            for depth in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                let mut spans = Vec::new();
                for (cell, width) in cells.iter().zip(&widths) {
                    let part = cell.get(depth).cloned().unwrap_or_default();
                    let padding = (width + 2).saturating_sub(width_of(&part));
                    spans.extend(part.into_iter().chain([Span::raw(" ".repeat(padding))]));
                }
                self.push_row(spans);
            }
            if index == 0 {
                let rules = widths.iter().map(|width| Span::styled("─".repeat(*width) + "  ", DIM));
                self.push_row(rules.collect());
            }
        }
        self.wants_gap = true;
    }
}

fn width_of(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// Narrow columns keep their width, and the wide ones share what is left. Those that could only be
/// off the screen are left out.
fn column_widths(table: &[Vec<Spans>], room: usize) -> Vec<usize> {
    let widest = |column: usize| {
        table.iter().filter_map(|row| row.get(column)).map(|cell| width_of(cell)).max()
    };
    let natural: Vec<_> = (0..=room / 4).map_while(widest).collect();
    let fits =
        |cap: &usize| natural.iter().map(|width| width.min(cap) + 2).sum::<usize>() <= room + 2;
    let cap = (2..=room).rev().find(fits).unwrap_or(2);
    natural.into_iter().map(|width| width.min(cap)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(source: &str, width: usize) -> String {
        let lines = render(source, width);
        lines.iter().map(|line| line.to_string().trim_end().to_owned() + "\n").collect()
    }

    #[test]
    fn blocks_are_laid_out() {
        let source = "# Title\nSee **this** [page](https://example.com).\n\n1. one two three four five six\n   - inner\n2. two\n\n> quoted\n\n```\na\n\n\tb\n```\n\n| a | b |\n|---|---|\n| 日本 | words that need two rows |\n";
        insta::assert_snapshot!(shown(source, 26), @r"
        Title

        See this page
        (https://example.com).

        1. one two three four five
           six
           • inner
        2. two

        │ quoted

          a

              b

        a     b
        ────  ────────────────────
        日本  words that need two
              rows
        ");
    }

    #[test]
    fn an_escape_is_dropped_however_it_is_spelled() {
        assert_eq!(shown("a\x1b[2J b&#27; <b>c</b>", 40), "a b <b>c</b>\n");
    }
}
