//! The screen: a header, the tab or the layer over it, the key bar, and any dialog.

mod dialog;
mod monitor;
mod preview;
mod rows;
mod table;
mod viewer;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding};
use strum::IntoEnumIterator;

use super::Tab;
use super::app::{App, Layer};
use super::dialog::Dialog;
use super::keys::{Action, Binding};
use super::text::{fit_line, span, wrap};
use super::theme::{self, ACCENT, BAD, BOLD, DIM, HEADING, PLAIN, SELECTED, WARNING};
use crate::model::{LogEntry, LogKind, format};

/// From this width the keys fit on one line, and the program's name in the header.
const ROOMY: u16 = 120;

impl App {
    pub fn draw(&mut self, frame: &mut Frame) {
        let area = frame.area().inner(Margin::new(1, 0));
        let bar_height = if area.width < ROOMY { 2 } else { 1 };
        let [header, body, bar] = Layout::vertical([
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(bar_height),
        ])
        .areas(area);
        match self.layers.last_mut() {
            Some(Layer::Viewer(open)) => {
                viewer::draw(frame, header.union(body), open, &mut self.feed)
            }
            Some(Layer::Node(node)) => {
                put(
                    frame,
                    header,
                    [Line::from(vec![Span::styled("Calls at ", DIM), span(&node.title, BOLD)])],
                );
                self.draw_list_and_preview(frame, body, "Calls");
            }
            None => {
                self.draw_header(frame, header);
                if self.tab == Tab::Monitor {
                    self.draw_monitor(frame, body);
                } else {
                    self.draw_list_and_preview(frame, body, self.tab.into());
                }
            }
        }
        let bindings = self.bindings();
        self.draw_bar(frame, bar, &bindings);
        match &mut self.dialog {
            Some(Dialog::Help) => dialog::help(frame, &bindings),
            Some(Dialog::Ask(ask)) => dialog::ask(frame, ask),
            Some(Dialog::Filter(_)) | None => {}
        }
        if !self.has_colour {
            frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
        }
    }

    fn draw_header(&self, frame: &mut Frame, area: Rect) {
        let is_roomy = area.width >= ROOMY;
        let name = is_roomy.then(|| Span::styled("☾ moonflow  ", HEADING));
        let tabs =
            tab_strip(Tab::iter().map(|tab| (<&str>::from(tab).to_owned(), tab == self.tab)));
        let active = self.feed.active().count();
        let age = (self.feed.now - self.feed.read_at).max(0) / 1000;
        let status = vec![
            Span::styled(
                format!("▶ {active}{}  ", if is_roomy { " active" } else { "" }),
                if active > 0 { ACCENT } else { DIM },
            ),
            match self.feed.error() {
                Some(_) => Span::styled(format!("↻ {age}s ago"), BAD),
                None => Span::styled("↻ now", DIM),
            },
        ];
        put_apart(frame, area, Line::from_iter(name.into_iter().chain(tabs)), Line::from(status));
    }

    fn draw_bar(&self, frame: &mut Frame, area: Rect, bindings: &[Binding]) {
        let width = usize::from(area.width);
        let message = match (&self.dialog, self.workers.first()) {
            (Some(Dialog::Filter(field)), _) => Some(
                [
                    vec![Span::styled("/ ", ACCENT)],
                    dialog::field(field, false, width.saturating_sub(4)),
                ]
                .concat(),
            ),
            (Some(_), _) => Some(Vec::new()),
            (None, Some(_)) => Some(vec![Span::styled("Working…", WARNING)]),
            (None, None) => self.notice.clone().map(|notice| vec![notice]),
        };
        if let Some(message) = message {
            return put_over(frame, area, wrap(&message, width));
        }
        let mut rows = key_rows(bindings, width, area.height.into());
        if let Some(error) = self.feed.error().or_else(|| self.feed.damage()) {
            rows.insert(0, vec![span(&format!("{error:#}"), BAD)]);
        }
        put_over(frame, area, rows);
    }
}

/// Lines that end at the bottom of the area, and grow upwards if they need more room.
fn put_over(frame: &mut Frame, area: Rect, rows: Vec<Vec<Span<'static>>>) {
    let height = u16::try_from(rows.len()).unwrap_or(u16::MAX).min(area.bottom() / 2);
    let area = Rect { y: area.bottom() - height, height, ..area };
    frame.render_widget(ratatui::widgets::Clear, area);
    put(frame, area, rows.into_iter().map(Line::from));
}

/// As many of the keys as fit. Help and the way out always do.
fn key_rows(bindings: &[Binding], width: usize, height: usize) -> Vec<Vec<Span<'static>>> {
    let mut shown: Vec<_> = bindings.iter().filter(|binding| binding.is_in_bar()).collect();
    loop {
        let mut rows = vec![Line::default()];
        for binding in &shown {
            let key = match binding.action {
                Action::ShowPage => "1-7",
                Action::OtherRun => "[ ]",
                _ => binding.keys[0],
            };
            let hint = hints([(key, binding.label)].into_iter());
            match rows.last_mut() {
                Some(row) if row.width() + hint.width() <= width => row.extend(hint.spans),
                _ => rows.push(hint),
            }
        }
        if rows.len() <= height || shown.len() <= 2 {
            return rows.into_iter().map(|row| row.spans).collect();
        }
        shown.remove(shown.len() - 3);
    }
}

fn hints<'a>(keys: impl Iterator<Item = (&'a str, &'a str)>) -> Line<'static> {
    Line::from_iter(keys.flat_map(|(key, label)| {
        [Span::styled(format!(" {key}"), ACCENT), Span::styled(format!(" {label} "), DIM)]
    }))
}

fn tab_strip(tabs: impl Iterator<Item = (String, bool)>) -> impl Iterator<Item = Span<'static>> {
    tabs.map(|(name, is_shown)| {
        Span::styled(format!(" {name} "), if is_shown { HEADING.patch(SELECTED) } else { PLAIN })
    })
}

fn panel(title: &str) -> Block<'static> {
    let title = Line::from(vec![Span::raw(" "), span(title, BOLD), Span::raw(" ")]);
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(DIM)
        .padding(Padding::horizontal(1))
        .title(title)
}

/// Draws a titled rule across the top of an area, and returns the rest.
fn section(frame: &mut Frame, area: Rect, title: Vec<Span<'static>>, note: &str) -> Rect {
    let mut line =
        Line::from([vec![Span::styled("─ ", DIM)], title, vec![Span::raw(" ")]].concat());
    let note = if note.is_empty() { String::new() } else { format!(" {note} ─") };
    let rule = usize::from(area.width).saturating_sub(line.width() + Span::raw(&note).width());
    line.push_span(Span::styled("─".repeat(rule) + &note, DIM));
    put(frame, area, [line]);
    below(area, 1)
}

fn below(area: Rect, rows: usize) -> Rect {
    let rows = u16::try_from(rows).unwrap_or(u16::MAX).min(area.height);
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

/// One line a row, each cut to fit.
fn put(frame: &mut Frame, area: Rect, lines: impl IntoIterator<Item = Line<'static>>) {
    for (row, line) in area.rows().zip(lines) {
        frame.render_widget(fit_line(line, area.width.into()), row);
    }
}

fn put_apart(frame: &mut Frame, area: Rect, left: Line<'static>, right: Line<'static>) {
    put(frame, area, [apart(left, right, area.width.into())]);
}

/// Two lines at either end of one. The left gives way.
fn apart(left: Line<'static>, right: Line<'static>, width: usize) -> Line<'static> {
    let mut line = fit_line(left, width.saturating_sub(right.width() + 1));
    line.push_span(" ".repeat(width.saturating_sub(line.width() + right.width())));
    line.extend(right.spans);
    line
}

/// Marks a row as the selected one, in a way that needs no colour.
fn highlight(frame: &mut Frame, row: Rect) {
    if row.is_empty() {
        return;
    }
    let Some(marker) = frame.buffer_mut().cell_mut((row.x, row.y)) else {
        return;
    };
    marker.set_symbol("▌").set_style(ACCENT);
    frame.buffer_mut().set_style(row, Style::new().bold().not_dim());
}

fn log_span(entry: &LogEntry) -> Span<'static> {
    let mut span = span(&entry.message, theme::of_log(entry.kind));
    if entry.kind == LogKind::Phase {
        span.content.to_mut().insert_str(0, "◆ ");
    }
    span
}

/// Whole seconds, for a time that is still going.
fn age(ms: i64) -> String {
    match ms.max(0).unsigned_abs() {
        ms @ 0..60_000 => format!("{}s", ms / 1000),
        ms => format::duration(ms),
    }
}
