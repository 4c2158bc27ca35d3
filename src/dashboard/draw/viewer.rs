//! A viewer: its title, its tabs and the visible part of its page.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::{below, highlight, put, put_apart, section, tab_strip};
use crate::dashboard::feed::Feed;
use crate::dashboard::terminal::REFRESH;
use crate::dashboard::text::span;
use crate::dashboard::theme::{self, ACCENT, BOLD, DIM, WARNING};
use crate::dashboard::viewer::{Subject, Viewer};
use crate::views::standing::title;

pub fn draw(frame: &mut Frame, area: Rect, viewer: &mut Viewer, feed: &mut Feed) {
    let rule = below(area, 1);
    let page = below(rule, 1);
    let text = page.inner(Margin::new(2, 0));
    viewer.prepare(feed, text.width.into(), text.height.into());
    put(frame, text, viewer.warning.map(|warning| Line::styled(warning, WARNING)));
    let [page, text] = [page, text].map(|area| below(area, viewer.warning.iter().count()));
    put_apart(
        frame,
        area,
        heading(&viewer.subject, feed),
        Line::from(freshness(&viewer.subject, feed)),
    );

    let tabs =
        match viewer.pages() {
            [only] => vec![Span::styled(<&str>::from(only), BOLD)],
            pages => tab_strip(pages.iter().zip(1..).map(|(page, key)| {
                (format!("{key} {}", <&str>::from(page)), *page == viewer.page())
            }))
            .collect(),
        };
    let (top, length) = (viewer.top(), viewer.sheet.lines.len());
    let end = length.min(top + usize::from(text.height));
    section(
        frame,
        rule,
        tabs,
        &if end - top < length { format!("{}%", end * 100 / length) } else { String::new() },
    );
    put(frame, text, viewer.sheet.lines[top..end].iter().cloned());
    if let Some(row) =
        viewer.cursor_line().and_then(|line| page.rows().nth(line.row.checked_sub(top)?))
    {
        highlight(frame, row);
    }
}

fn heading(subject: &Subject, feed: &Feed) -> Line<'static> {
    let run = subject.run().and_then(|run| feed.run(run));
    let run_name =
        run.map(|run| format!("{} {}", run.workflow, run.short_id())).unwrap_or_default();
    match subject {
        Subject::Workflow(workflow) => Line::from(span(&workflow.name, BOLD)),
        Subject::File(path) => {
            Line::from(span(&path.file_name().unwrap_or_default().to_string_lossy(), BOLD))
        }
        Subject::Run(_) | Subject::Plan(_) => Line::from(span(&run_name, BOLD)),
        Subject::Call(run, id) => {
            feed.call(run, *id).map_or_else(Line::default, |(reading, call)| {
                let standing = reading.standing(call);
                let state = Span::styled(
                    format!("{} {standing}  ", standing.icon()),
                    theme::of_standing(standing),
                );
                Line::from(vec![
                    state,
                    span(&title(call), BOLD),
                    Span::raw("  "),
                    span(&run_name, DIM),
                ])
            })
        }
    }
}

fn freshness(subject: &Subject, feed: &Feed) -> Span<'static> {
    match subject.run().and_then(|run| feed.run(run)) {
        Some(run) if run.is_live() => {
            Span::styled(format!("refresh {}s", REFRESH.as_secs()), ACCENT)
        }
        Some(run) => Span::styled(format!("final ({})", run.status()), theme::of_run(run)),
        None => Span::default(),
    }
}
