//! Lays out items from the inside out: steps go down a spine, and lanes go side by side in a frame.

use super::figure::{CHARACTER, Figure, PADDING, Paint, Paragraph};
use crate::draw::Tone;
use crate::draw::card::{Card, Cards, guard, lane_card};
use crate::outline::{Item, Kind, Lane};
use crate::plan::with_stack;

const COLUMNS: usize = 56;
/// Between two steps, and between a frame and what it holds.
const GAP: f32 = 20.0;
/// More lanes than this go on further rows.
const LANES_A_ROW: usize = 3;
const WIRE: Tone = Tone::Muted;

pub fn sequence(cards: &Cards, items: &[Item]) -> Figure {
    column(items.iter().map(|item| with_stack(|| figure(cards, item))).collect())
}

fn figure(cards: &Cards, item: &Item) -> Figure {
    let card = cards.item(item);
    if let Some((_, exit)) = guard(item) {
        return side_exit(boxed(item, &card), boxed(exit, &cards.item(exit)));
    }
    let headed = |lane: &Lane| lane_figure(cards, item, lane);
    let body = match (&item.kind, item.lanes.as_slice()) {
        (_, []) => return boxed(item, &card),
        (Kind::Pipeline { .. }, stages) => column(stages.iter().map(headed).collect()),
        (Kind::Try, lanes) => {
            let (last, first): (Vec<_>, Vec<_>) =
                lanes.iter().partition(|lane| lane.title == "finally");
            column(
                [side_by_side(first.into_iter().map(headed).collect())]
                    .into_iter()
                    .chain(last.into_iter().map(headed))
                    .collect(),
            )
        }
        (_, [only]) => sequence(cards, &only.items),
        (_, lanes) => side_by_side(lanes.iter().map(headed).collect()),
    };
    framed(item, &card, body)
}

fn words(item: &Item, card: &Card, columns: usize) -> Paragraph {
    let mut text = Paragraph::default();
    let title = match item.kind {
        Kind::Phase { .. } => card.title.to_uppercase(),

        _ => format!("{} {}", card.glyph, card.title),
    };
    let corner = corner(item).map_or(0, |place| place.len() + 2);
    text.add(card.tone, !matches!(item.kind, Kind::Exit { .. }), &title, columns - corner);
    text.keep_clear(corner);
    text.add(Tone::Plain, false, &card.facts().unwrap_or_default(), columns);
    text.add(Tone::Muted, false, card.quote.as_deref().unwrap_or_default(), columns);
    text.add(Tone::Plain, false, card.flow.as_deref().unwrap_or_default(), columns);
    card.outcome.iter().for_each(|(tone, outcome)| text.add(*tone, true, outcome, columns));
    text.add(Tone::Critical, true, &card.critical().unwrap_or_default(), columns);
    text
}

/// The line of anything that may be looked up in the source.
fn corner(item: &Item) -> Option<String> {
    (item.effect().is_some() || !item.lanes.is_empty() && item.kind != Kind::Branch)
        .then(|| format!("line {}", item.line))
}

fn mark_corner(figure: &mut Figure, item: &Item, right: f32, top: f32) {
    let mut text = Paragraph::default();
    text.add(Tone::Muted, false, &corner(item).unwrap_or_default(), COLUMNS);
    figure.text(right - PADDING - text.width(), top, &text);
}

fn boxed(item: &Item, card: &Card) -> Figure {
    let text = words(item, card, COLUMNS);
    let is_agent = card.tone == Tone::Agent;
    let inner = if is_agent { COLUMNS as f32 * CHARACTER } else { text.width() };
    let padding = if is_agent { PADDING } else { PADDING / 2.0 };
    let mut figure = Figure::sized((inner + 2.0 * PADDING).ceil(), text.height() + 2.0 * padding);
    let (radius, stroke, opacity) = match item.kind {
        _ if card.is_critical => (6.0, 3.0, 0.08),
        Kind::Phase { .. } => (2.0, 0.0, 0.16),
        Kind::Exit { .. } => (13.0, 1.0, 0.0),
        _ => (6.0, if is_agent { 1.6 } else { 1.0 }, 0.08),
    };
    let tone = card.outcome.as_ref().map_or(card.tone, |(tone, _)| *tone);
    figure.rectangle(
        [0.0, 0.0, figure.width, figure.height],
        Paint { tone, opacity, stroke, radius, is_dashed: item.kind == Kind::Branch },
    );
    figure.text(PADDING, padding, &text);
    let right = figure.width;
    mark_corner(&mut figure, item, right, padding);
    figure.is_dead_end = matches!(item.kind, Kind::Exit { .. });
    figure
}

/// A test on the spine, and to its right where it leads when it holds.
fn side_exit(test: Figure, exit: Figure) -> Figure {
    let (height, exit_x) = (test.height.max(exit.height), test.width + 1.5 * GAP);
    let mut figure = Figure::sized(exit_x + exit.width, height);
    figure.spine = test.spine;
    figure.wire(WIRE, &[(test.spine, 0.0), (test.spine, height)]);
    figure.arrow(Tone::Control, &[(test.width, 13.0), (exit_x, 13.0)]);
    figure.place(0.0, 0.0, test);
    figure.place(exit_x, 0.0, exit);
    figure
}

fn column(steps: Vec<Figure>) -> Figure {
    let spine = steps.iter().map(|step| step.spine).fold(0.0, f32::max);
    let right = steps.iter().map(|step| step.width - step.spine).fold(0.0, f32::max);
    let mut figure = Figure::sized(spine + right, 0.0);
    figure.spine = spine;
    for (index, step) in steps.into_iter().enumerate() {
        let top = if index == 0 { 0.0 } else { figure.height + GAP };
        if index > 0 && !figure.is_dead_end {
            figure.arrow(WIRE, &[(spine, figure.height), (spine, top)]);
        }
        (figure.height, figure.is_dead_end) = (top + step.height, step.is_dead_end);
        figure.place(spine - step.spine, top, step);
    }
    figure
}

fn lane_figure(cards: &Cards, item: &Item, lane: &Lane) -> Figure {
    let card = lane_card(item, lane);
    let mut steps: Vec<_> =
        lane.items.iter().map(|item| with_stack(|| figure(cards, item))).collect();
    let mut text = Paragraph::default();
    text.add(Tone::Control, true, if card.title == "try" { "" } else { &card.title }, COLUMNS);
    text.add(Tone::Plain, false, &card.facts().unwrap_or_default(), COLUMNS);
    text.add(
        Tone::Muted,
        false,
        if steps.is_empty() && item.kind != Kind::Try { "(no calls)" } else { "" },
        COLUMNS,
    );
    if text.height() > 0.0 {
        let mut heading = Figure::sized(text.width().ceil(), text.height() + 4.0);
        heading.text(0.0, 2.0, &text);
        steps.insert(0, heading);
    }
    column(steps)
}

/// Lanes between a fork and a join. Further rows are reached along the left and left along the right.
fn side_by_side(mut lanes: Vec<Figure>) -> Figure {
    if lanes.len() == 1 {
        return lanes.remove(0);
    }
    let rail = if lanes.len() > LANES_A_ROW { GAP / 2.0 } else { 0.0 };
    let row_width = |row: &[Figure]| row.iter().map(|lane| lane.width + GAP).sum::<f32>() - GAP;
    let mut figure = Figure::sized(
        lanes.chunks(LANES_A_ROW).map(row_width).fold(0.0, f32::max) + 2.0 * rail,
        0.0,
    );
    figure.is_dead_end = lanes.iter().all(|lane| lane.is_dead_end);
    let (spine, right) = (figure.spine, figure.width);
    let mut lanes = lanes.into_iter().peekable();
    while lanes.peek().is_some() {
        let row: Vec<_> = lanes.by_ref().take(LANES_A_ROW).collect();
        let fork = if figure.height == 0.0 { 0.0 } else { figure.height + GAP / 2.0 };
        let join = fork + GAP + row.iter().map(|lane| lane.height).fold(0.0, f32::max) + GAP / 2.0;
        let (mut x, is_last) = (rail, lanes.peek().is_none());
        for lane in row {
            let along = x + lane.spine;
            figure.arrow(
                WIRE,
                &[
                    (if fork == 0.0 { spine } else { 0.0 }, fork),
                    (along, fork),
                    (along, fork + GAP),
                ],
            );
            if !lane.is_dead_end {
                figure.wire(
                    WIRE,
                    &[
                        (along, fork + GAP + lane.height),
                        (along, join),
                        (if is_last { spine } else { right }, join),
                    ],
                );
            }
            x += lane.width + GAP;
            figure.place(along - lane.spine, fork + GAP, lane);
        }
        if rail > 0.0 && fork == 0.0 {
            figure.wire(WIRE, &[(spine, 0.0), (0.0, 0.0)]);
        }
        if fork > 0.0 {
            figure.wire(WIRE, &[(0.0, 0.0), (0.0, fork)]);
            figure.wire(
                WIRE,
                &[
                    (right, figure.height),
                    (right, join),
                    (if is_last { spine } else { right }, join),
                ],
            );
        }
        figure.height = join;
    }
    figure
}

/// A group's heading over its body. A fan-out is a stack of frames, and a loop has a way back.
fn framed(item: &Item, card: &Card, body: Figure) -> Figure {
    let text = words(item, card, (body.width / CHARACTER).max(COLUMNS as f32) as usize);
    let (heading, margin) =
        (text.height() + PADDING, if item.kind == Kind::Loop { 1.5 * GAP } else { 0.7 * GAP });
    let (top, bottom) = (heading + GAP, heading + GAP + body.height);
    let (width, height) =
        ((body.width + 2.0 * margin).max(text.width() + 2.0 * PADDING).ceil(), bottom + GAP);
    let is_many = !matches!(item.kind, Kind::Loop | Kind::Branch | Kind::Unfollowed { .. })
        && item.lanes.iter().all(|lane| !lane.times.is(1));
    let copies = if is_many { 2 } else { 0 };
    let mut figure = Figure::sized(width + copies as f32 * 5.0, height + copies as f32 * 5.0);
    let left = ((width - body.width) / 2.0).round();
    let spine = left + body.spine;
    let is_dashed = matches!(item.kind, Kind::Branch | Kind::Unfollowed { .. });
    let paint = Paint { tone: card.tone, opacity: 0.0, stroke: 1.0, radius: 8.0, is_dashed };
    for offset in (0..=copies).rev().map(|copy| copy as f32 * 5.0) {
        figure.rectangle([offset, offset, width, height], paint);
    }
    figure.rectangle(
        [1.0, 1.0, width - 2.0, heading - 1.0],
        Paint { opacity: 0.12, stroke: 0.0, radius: 7.0, ..paint },
    );
    figure.text(PADDING, PADDING / 2.0, &text);
    mark_corner(&mut figure, item, width, PADDING / 2.0);
    match item.lanes.len() > 1 && !matches!(item.kind, Kind::Pipeline { .. }) {
        true => figure.wire(WIRE, &[(spine, heading), (spine, top)]),
        false => figure.arrow(WIRE, &[(spine, heading), (spine, top)]),
    }
    if !body.is_dead_end {
        figure.wire(WIRE, &[(spine, bottom), (spine, figure.height)]);
    }
    if item.kind == Kind::Loop && !body.is_dead_end {
        let turn = bottom + GAP / 2.0;
        figure
            .arrow(Tone::Control, &[(spine, turn), (margin / 2.0, turn), (margin / 2.0, heading)]);
    }
    figure.spine = spine;
    figure.place(left, top, body);
    figure
}
