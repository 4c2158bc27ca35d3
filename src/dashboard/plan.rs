//! The picture of a plan, drawn again only when its run or its width changes.

use anyhow::Result;
use moonflow_graphs::draw::{self, Picture, Tone};
use moonflow_graphs::outline::{ItemId, Outline};
use moonflow_graphs::overlay::Overlay;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use strum::IntoEnumIterator;

use super::sheet::{NodeLine, Sheet};
use super::theme::{self, ACCENT, BAD, BOLD, CODE, DIM, GOOD, PLAIN, REUSED, WARNING};
use crate::model::RunState;
use crate::views::Reading;
use crate::views::picture;
use crate::views::standing::Standing;

pub struct Drawing {
    outline: Result<Outline>,
    /// With the revision and state of the run that it shows.
    overlay: Option<((i64, RunState), Overlay)>,
    /// With its width.
    picture: Option<(usize, Picture)>,
}

impl Drawing {
    pub fn new(outline: Result<Outline>) -> Self {
        Self { outline, overlay: None, picture: None }
    }

    pub fn lay_over(&mut self, reading: &Reading, now: i64) {
        let stamp = (reading.run.revision, reading.run.state);
        if let Ok(outline) = &self.outline
            && self.overlay.as_ref().is_none_or(|(shown, _)| *shown != stamp)
        {
            self.overlay = Some((stamp, picture::overlay(outline, reading, now)));
            self.picture = None;
        }
    }

    pub fn calls_at(&self, node: ItemId) -> &[u32] {
        let activity = self.overlay.as_ref().and_then(|(_, overlay)| overlay.activity(node));
        activity.map_or(&[], |activity| &activity.calls)
    }

    pub fn draw(&mut self, sheet: &mut Sheet) {
        let outline = match &self.outline {
            Ok(outline) => outline,
            Err(error) => return sheet.text(&format!("{error:#}"), BAD),
        };
        let overlay = self.overlay.as_ref().map(|(_, overlay)| overlay);
        let kept = self.picture.take().filter(|(width, _)| *width == sheet.width);
        let picture =
            kept.map_or_else(|| draw::text(outline, overlay, sheet.width), |(_, picture)| picture);
        for line in &picture.lines {
            let is_new = |node: &ItemId| sheet.nodes.last().is_none_or(|last| last.node != *node);
            if let Some(node) = line.item.filter(is_new).filter(|_| overlay.is_some()) {
                let has_calls = !self.calls_at(node).is_empty();
                sheet.nodes.push(NodeLine { row: sheet.lines.len(), node, has_calls });
            }
            sheet.lines.push(Line::from_iter(line.spans.iter().flat_map(styled)));
        }
        self.picture = Some((sheet.width, picture));
    }
}

/// What happened at a node has one tone in the picture. Here each count gets its own.
fn styled(span: &draw::Span) -> Vec<Span<'static>> {
    if !matches!(span.tone, Tone::Done | Tone::Active | Tone::Failed) {
        return vec![Span::styled(span.text.clone(), style(span.tone))];
    }
    let pieces = span.text.split_inclusive('·').map(|piece| {
        let standing = Standing::iter().find(|it| piece.contains(<&str>::from(it)));
        Span::styled(piece.to_owned(), standing.map_or(PLAIN, theme::of_standing))
    });
    pieces.collect()
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Muted => DIM,
        Tone::Heading => BOLD,
        Tone::Agent => CODE,
        Tone::Effect | Tone::Control => REUSED,
        Tone::Done => GOOD,
        Tone::Active => ACCENT,
        Tone::Failed => BAD,
        Tone::Critical => WARNING,
    }
}
