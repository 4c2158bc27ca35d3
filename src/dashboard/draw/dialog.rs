//! Boxes over the screen.

use ratatui::Frame;
use ratatui::layout::{Constraint, Margin};
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::{hints, panel, put};
use crate::dashboard::dialog::{Ask, Entry, Reply, around_cursor};
use crate::dashboard::keys::Binding;
use crate::dashboard::list::scroll_to;
use crate::dashboard::text::{fit, fit_end, plain, span, wrap};
use crate::dashboard::theme::{ACCENT, BAD, BOLD, DIM, PLAIN, SELECTED};
use crate::project::terminal::safe;
use tui_input::Input;

const WIDTH: u16 = 76;
/// The border, and a column of padding on either side.
const FRAME: u16 = 4;

pub fn help(frame: &mut Frame, bindings: &[Binding]) {
    let cell = |binding: &Binding| {
        [
            Span::styled(format!("{:>12}  ", binding.keys.join(" ")), ACCENT),
            Span::raw(format!("{:<20}", binding.label)),
        ]
    };
    let (left, right) = bindings.split_at(bindings.len().div_ceil(2));
    let rows = left.iter().enumerate().map(|(row, binding)| {
        Line::from_iter([Some(binding), right.get(row)].into_iter().flatten().flat_map(cell))
    });
    show(frame, "Keys", rows.collect(), &[("any key", "close")]);
}

pub fn ask(frame: &mut Frame, ask: &mut Ask) {
    let area = frame.area();
    let width = usize::from(area.width.min(WIDTH).saturating_sub(FRAME));
    let room = usize::from(area.height.saturating_sub(FRAME));
    let mut body = plain(&ask.body, PLAIN, width);
    let reply_room = room.saturating_sub(body.len().min(room / 2) + 1).max(1);
    let (reply, keys): (_, &[_]) = match &ask.reply {
        Reply::None => (Vec::new(), &[("any key", "close")]),
        Reply::Confirm(_) => (Vec::new(), &[("y", "yes"), ("n", "no")]),
        Reply::Type(entry) => {
            (entry_rows(entry, width, reply_room), &[("Enter", "accept"), ("Esc", "back")])
        }
        Reply::Pick { choices, selected } => {
            let rows = choices
                .iter()
                .enumerate()
                .skip(scroll_to(*selected, 0, reply_room))
                .take(reply_room);
            let row = |(index, (label, _)): (usize, &(String, _))| match index == *selected {
                true => Line::from(vec![Span::styled("› ", ACCENT), span(label, BOLD)]),
                false => Line::from(vec![Span::raw("  "), span(label, PLAIN)]),
            };
            (rows.map(row).collect(), &[("↑↓", "move"), ("Enter", "choose"), ("Esc", "back")])
        }
    };
    let body_room = room.saturating_sub(reply.len() + 1);
    ask.shown = if body.len() > body_room { body_room.saturating_sub(1) } else { body.len() };
    ask.hidden = body.len() - ask.shown;
    ask.top = ask.top.min(ask.hidden);
    if ask.hidden > 0 {
        let (end, length) = (ask.top + ask.shown, body.len());
        body = body.drain(ask.top..end).collect();
        let place = format!("Lines {} to {end} of {length}; PgDn and PgUp scroll", ask.top + 1);
        body.push(Line::styled(place, DIM));
    }
    if !body.is_empty() && !reply.is_empty() {
        body.push(Line::default());
    }
    body.extend(reply);
    show(frame, &ask.title, body, keys);
}

fn entry_rows(entry: &Entry, width: usize, room: usize) -> Vec<Line<'static>> {
    let errors = plain(entry.error.as_deref().unwrap_or_default(), BAD, width);
    let room = room.saturating_sub(errors.len()).max(1);
    let mut spans = field(&entry.field, entry.is_secret, width * room.max(2) / 2 * 2);
    if entry.field.value().is_empty() {
        spans.push(span(&entry.placeholder, DIM));
    }
    let rows = wrap(&spans, width);
    let cursor = rows.iter().position(|row| row.iter().any(|span| span.style == SELECTED));
    let rows = rows.into_iter().skip(scroll_to(cursor.unwrap_or(0), 0, room)).take(room);
    rows.map(Line::from).chain(errors).collect()
}

/// What is being typed and its cursor, with at most `reach` columns on either side.
pub fn field(field: &Input, is_secret: bool, reach: usize) -> Vec<Span<'static>> {
    let shown = |text: &str| match is_secret {
        true => "•".repeat(text.chars().count()),
        false => safe(text).replace('\n', "↵").replace('\t', " "),
    };
    let (before, after) = around_cursor(field);
    let after = shown(after);
    let mut rest = after.chars();
    // A plain space would be dropped at the end of a row.
    let cursor = rest.next().filter(|c| *c != ' ').unwrap_or('\u{a0}');
    vec![
        Span::raw(fit_end(&shown(before), reach)),
        Span::styled(cursor.to_string(), SELECTED),
        Span::raw(fit(rest.as_str(), reach)),
    ]
}

fn show(frame: &mut Frame, title: &str, lines: Vec<Line<'static>>, keys: &[(&str, &str)]) {
    let height = u16::try_from(lines.len() + 2).unwrap_or(u16::MAX);
    let area = frame.area().centered(Constraint::Length(WIDTH), Constraint::Length(height));
    let block =
        panel(title).border_style(ACCENT).title_bottom(hints(keys.iter().copied()).right_aligned());
    let inner = block.inner(area);
    let screen = frame.area();
    frame.buffer_mut().set_style(screen, DIM);
    frame.render_widget(Clear, area.outer(Margin::new(1, 0)).intersection(screen));
    frame.render_widget(block, area);
    put(frame, inner, lines);
}
