//! The outline as lines for a terminal.

use std::collections::HashSet;
use std::fmt;

use super::Tone;
use super::card::{Card, Cards, guard, lane_card};
use crate::outline::{Item, ItemId, Kind, Lane, Outline};
use crate::overlay::Overlay;
use crate::plan::with_stack;
use crate::words::{excerpt, fit, one_line, width, wrap};

/// Indentation stops when only this much of a line is left.
const LEAST_ROOM: usize = 24;
const INDENT: usize = 3;

#[derive(Debug, Clone, Default)]
pub struct Picture {
    pub lines: Vec<Line>,
}

#[derive(Debug, Clone, Default)]
pub struct Line {
    /// The item that it is about.
    pub item: Option<ItemId>,
    pub spans: Vec<Span>,
}

#[derive(Debug, Clone)]
pub struct Span {
    pub text: String,
    pub tone: Tone,
}

impl fmt::Display for Picture {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let plain =
            |line: &Line| line.spans.iter().map(|span| span.text.as_str()).collect::<String>();
        self.lines.iter().try_for_each(|line| writeln!(out, "{}", plain(line).trim_end()))
    }
}

/// No line is wider than `columns`, or than 20 if that is less.
pub fn text(outline: &Outline, overlay: Option<&Overlay>, columns: usize) -> Picture {
    if !outline.is_brief {
        return drawn(outline, overlay, columns, Layout::Full);
    }
    let roomy = drawn(outline, overlay, columns, Layout::TwoLines);
    if roomy.is_long() { drawn(outline, overlay, columns, Layout::OneLine) } else { roomy }
}

impl Picture {
    /// Whether it is too long to take in. That of a brief outline never is.
    pub fn is_long(&self) -> bool {
        self.lines.len() > 100
    }
}

/// How many lines an item may take.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Full,
    TwoLines,
    OneLine,
}

fn drawn(outline: &Outline, overlay: Option<&Overlay>, columns: usize, layout: Layout) -> Picture {
    let last_line = outline.all().map(|item| item.line).max().unwrap_or(0);
    let mut pen = Pen {
        cards: Cards::new(outline, overlay),
        layout,
        columns: columns.max(20),
        gutter: last_line.to_string().len().max(4),
        rails: Vec::new(),
        fork: None,
        numbered: HashSet::new(),
        lines: Vec::new(),
    };
    pen.heading(outline);
    pen.sequence(&outline.items);
    Picture { lines: pen.lines }
}

struct Pen<'a> {
    cards: Cards<'a>,
    layout: Layout,
    columns: usize,
    /// The width of the column of line numbers.
    gutter: usize,
    /// One for each group that the next line is inside.
    rails: Vec<&'static str>,
    /// Stands in for one of the rails on the next line.
    fork: Option<(usize, &'static str)>,
    /// The items whose line has been given.
    numbered: HashSet<ItemId>,
    lines: Vec<Line>,
}

fn span(tone: Tone, text: impl Into<String>) -> Span {
    Span { text: text.into(), tone }
}

impl Pen<'_> {
    fn plain_line(&mut self, spans: Vec<Span>) {
        self.lines.push(Line { item: None, spans });
    }

    /// Wraps a text, or in a brief drawing cuts it to so many lines.
    fn lines_of(&self, text: &str, columns: usize, most: usize) -> Vec<String> {
        let mut lines: Vec<_> = wrap(text, columns).map(str::to_owned).collect();
        if self.layout != Layout::Full && lines.len() > most {
            let rest = lines.split_off(most - 1).join(" ");
            lines.push(fit(&rest, columns));
        }
        lines
    }

    fn heading(&mut self, outline: &Outline) {
        self.plain_line(vec![span(Tone::Heading, excerpt(&outline.name, self.columns))]);
        let description = excerpt(outline.description.as_deref().unwrap_or_default(), 600);
        for line in self.lines_of(&description, self.columns, 2) {
            self.plain_line(vec![span(Tone::Plain, line)]);
        }
        self.plain_line(Vec::new());
        for (mut heading, text) in self.cards.rows() {
            let most = if heading == "access" { 5 } else { 2 };
            for line in self.lines_of(&text, self.columns - 8, most) {
                let heading = format!("{:<8}", std::mem::take(&mut heading));
                self.plain_line(vec![span(Tone::Muted, heading), span(Tone::Plain, line)]);
            }
        }
        self.plain_line(Vec::new());
        self.plain_line(vec![span(Tone::Muted, format!("{:>1$}", "line", self.gutter))]);
    }

    fn visible_rails(&self) -> usize {
        self.rails.len().min(self.columns.saturating_sub(self.gutter + 2 + LEAST_ROOM) / INDENT)
    }

    fn room(&self) -> usize {
        self.columns - self.gutter - 2 - INDENT * self.visible_rails()
    }

    fn line(&mut self, item: &Item, is_numbered: bool, mut spans: Vec<Span>) {
        let number = if is_numbered { item.line.to_string() } else { String::new() };
        let (first, fork) = (self.rails.len() - self.visible_rails(), self.fork.take());
        let rail = |(level, rail): (usize, &&'static str)| {
            fork.filter(|fork| fork.0 == level).map_or(*rail, |fork| fork.1)
        };
        let rails: String = self.rails.iter().enumerate().skip(first).map(rail).collect();
        spans.insert(0, span(Tone::Muted, format!("{number:>0$}  {rails}", self.gutter)));
        self.lines.push(Line { item: Some(item.id), spans });
    }

    fn sequence(&mut self, items: &[Item]) {
        items.iter().for_each(|item| with_stack(|| self.item(item)));
    }

    fn item(&mut self, item: &Item) {
        let card = self.cards.item(item);
        match (&item.kind, item.lanes.as_slice()) {
            (Kind::Phase { .. }, _) => self.phase(item, &card),
            (Kind::Branch, lanes) => self.branch(item, lanes),
            (Kind::Try, lanes) => lanes.iter().for_each(|lane| {
                self.titled(item, &Card { glyph: card.glyph, ..lane_card(item, lane) }, lane)
            }),
            (Kind::Pipeline { .. }, lanes) | (_, lanes @ ([] | [_, _, ..])) => {
                self.card(item, &card);
                lanes
                    .iter()
                    .enumerate()
                    .for_each(|(index, lane)| self.fork(item, lane, index + 1 == lanes.len()));
            }
            (_, [lane]) => self.titled(item, &card, lane),
        }
    }

    fn phase(&mut self, item: &Item, card: &Card) {
        let has_room = self.layout != Layout::OneLine;
        if has_room
            && self.rails.is_empty()
            && self.lines.last().is_some_and(|line| line.item.is_some())
        {
            self.plain_line(Vec::new());
        }
        let title = fit(&format!("━━ {}", card.title), self.room());
        let mut spans = vec![span(Tone::Heading, &title)];
        let mut below = card.quote.as_deref();
        if let Some(detail) = below.take_if(|it| width(&title) + 2 + width(it) <= self.room()) {
            spans.push(span(Tone::Plain, format!(": {detail}")));
        }
        self.line(item, true, spans);
        let below = below.filter(|_| has_room).unwrap_or_default();
        for line in self.lines_of(below, self.room() - INDENT, 1) {
            self.line(item, false, vec![span(Tone::Plain, format!("{:INDENT$}{line}", ""))]);
        }
    }

    fn branch(&mut self, item: &Item, lanes: &[Lane]) {
        if let Some((lane, exit)) = guard(item) {
            let (test, exit) = (lane_card(item, lane), self.cards.item(exit));
            let title = format!("{} → {}", test.title, exit.title);
            if width(&title) + 2 <= self.room() && exit.flow.is_none() {
                return self.card(item, &Card { title, ..test });
            }
        }
        for (index, lane) in lanes.iter().enumerate() {
            let flow = self.cards.item(item).flow.filter(|_| index == 0);
            self.titled(item, &Card { flow, ..lane_card(item, lane) }, lane);
        }
    }

    fn titled(&mut self, item: &Item, card: &Card, lane: &Lane) {
        self.card(item, card);
        self.rails.push("│  ");
        self.contents(item, lane);
        self.rails.pop();
    }

    /// One of several lanes, hung from the line above.
    fn fork(&mut self, item: &Item, lane: &Lane, is_last: bool) {
        self.fork = Some((self.rails.len(), if is_last { "└─ " } else { "├─ " }));
        self.rails.push(if is_last { "   " } else { "│  " });
        let card = lane_card(item, lane);
        let heading = one_line(&format!("{} {}", card.title, card.facts().unwrap_or_default()));
        for line in self.lines_of(&heading, self.room(), 1) {
            self.line(item, false, vec![span(Tone::Control, line)]);
        }
        self.contents(item, lane);
        self.rails.pop();
    }

    fn contents(&mut self, item: &Item, lane: &Lane) {
        if lane.items.is_empty() && item.kind != Kind::Try {
            self.line(item, false, vec![span(Tone::Muted, fit("(no calls)", self.room()))]);
        }
        self.sequence(&lane.items);
    }

    fn brief_card(&mut self, item: &Item, card: &Card) {
        let quote = card.quote.clone().filter(|_| item.kind != Kind::Race);
        let (beside, below) = match self.layout {
            Layout::OneLine => (quote, None),
            _ => (None, quote),
        };
        let parts = [
            Some((card.tone, format!("{} {}", card.glyph, card.title))),
            card.outcome.clone(),
            card.facts().map(|facts| (Tone::Plain, facts)),
            beside.map(|quote| (Tone::Muted, quote)),
        ];
        let (mut spans, mut room) = (Vec::new(), self.room());
        for (tone, text) in parts.into_iter().flatten() {
            let gap = if spans.is_empty() { "" } else { "  " };
            let text = fit(&format!("{gap}{text}"), room);
            room = if text.ends_with('…') { 0 } else { room.saturating_sub(width(&text)) };
            spans.push(span(tone, text));
        }
        let is_new = self.numbered.insert(item.id);
        self.line(item, is_new, spans);
        if let Some(quote) = below {
            let lead = if item.lanes.is_empty() { "  " } else { "│ " };
            let text = fit(&format!("{lead}{quote}"), self.room());
            self.line(item, false, vec![span(Tone::Muted, text)]);
        }
    }

    fn card(&mut self, item: &Item, card: &Card) {
        if self.layout != Layout::Full {
            return self.brief_card(item, card);
        }
        let room = self.room() - 2;
        // A group's result reads best beside its title.
        let is_group = !item.lanes.is_empty();
        let facts = card
            .facts()
            .into_iter()
            .chain(card.flow.clone().filter(|_| is_group))
            .reduce(|a, b| format!("{a} · {b}"));
        let fits = |facts: &String| width(&card.title) + 2 + width(facts) <= room;
        for (index, line) in wrap(&card.title, room).enumerate() {
            let lead = if index == 0 { card.glyph } else { " " };
            let beside =
                facts.iter().filter(|it| fits(it)).map(|it| span(Tone::Plain, format!("  {it}")));
            let is_new = self.numbered.insert(item.id);
            self.line(
                item,
                is_new,
                [span(card.tone, format!("{lead} {line}"))].into_iter().chain(beside).collect(),
            );
        }
        let critical = card.critical().map(|text| (Tone::Critical, text));
        let details = [
            facts.filter(|it| !fits(it)).map(|it| (Tone::Plain, it)),
            card.quote.as_ref().map(|it| (Tone::Muted, fit(it, 2 * room - 12))),
            card.flow.clone().filter(|_| !is_group).map(|it| (Tone::Muted, it)),
        ];
        let lead = if is_group { "│ " } else { "  " };
        for (tone, text) in details.into_iter().flatten() {
            wrap(&text, room).for_each(|line| {
                self.line(item, false, vec![span(Tone::Muted, lead), span(tone, line)])
            });
        }
        self.outcome(item, lead, card.outcome.iter().cloned().chain(critical).collect());
    }

    /// On one line if they fit.
    fn outcome(&mut self, item: &Item, lead: &str, parts: Vec<(Tone, String)>) {
        let room = self.room() - 2;
        if !parts.is_empty() && parts.iter().map(|(_, text)| width(text) + 2).sum::<usize>() <= room
        {
            let spans = parts.into_iter().map(|(tone, text)| span(tone, text + "  "));
            return self.line(
                item,
                false,
                [span(Tone::Muted, lead)].into_iter().chain(spans).collect(),
            );
        }
        for (tone, text) in parts {
            wrap(&text, room).for_each(|line| {
                self.line(item, false, vec![span(Tone::Muted, lead), span(tone, line)])
            });
        }
    }
}
