//! The picture of a plan.

use std::sync::Arc;

use anyhow::Result;
use moonflow_graphs::draw::{self, Tone};
use moonflow_graphs::outline::{ItemId, Outline};
use moonflow_graphs::overlay::Overlay;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use strum::IntoEnumIterator;

use super::sheet::{NodeLine, Sheet};
use super::theme::{self, ACCENT, BAD, BOLD, CODE, DIM, GOOD, PLAIN, REUSED, WARNING};
use crate::views::Reading;
use crate::views::picture;
use crate::views::standing::Standing;

/// A run's plan, with what has happened laid over it.
pub struct Drawing {
    pub outline: Arc<Result<Outline>>,
    overlay: Option<Overlay>,
    pub sheet: Arc<Sheet>,
}

impl Drawing {
    pub fn of_run(
        outline: Arc<Result<Outline>>,
        reading: &Reading,
        now: i64,
        width: usize,
    ) -> Self {
        let (mut sheet, mut overlay) = (Sheet::new(width), None);
        match &*outline {
            Ok(outline) => {
                overlay = Some(picture::overlay(outline, reading, now));
                add(&mut sheet, outline, overlay.as_ref());
            }
            Err(error) => sheet.text(&format!("{error:#}"), BAD),
        }
        Self { outline, overlay, sheet: sheet.into() }
    }

    pub fn calls_at(&self, node: ItemId) -> &[u32] {
        self.overlay.as_ref().map_or(&[], |overlay| calls_at(overlay, node))
    }
}

fn calls_at(overlay: &Overlay, node: ItemId) -> &[u32] {
    overlay.activity(node).map_or(&[], |activity| &activity.calls)
}

pub fn add(sheet: &mut Sheet, outline: &Outline, overlay: Option<&Overlay>) {
    for line in &draw::text(outline, overlay, sheet.width).lines {
        if let Some((node, overlay)) = line.item.zip(overlay)
            && sheet.nodes.last().is_none_or(|last| last.node != node)
        {
            let has_calls = !calls_at(overlay, node).is_empty();
            sheet.nodes.push(NodeLine { row: sheet.lines.len(), node, has_calls });
        }
        sheet.lines.push(Line::from_iter(line.spans.iter().flat_map(styled)));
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
