//! When each agent ran. Attempts are drawn end to end, without the time between them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use maud::{Markup, html};

use super::Page;
use super::agents::{anchor, link};
use crate::model::{Call, format};
use crate::views::standing::{Standing, title};

/// With more agents than this, they share unlabelled lanes.
const MOST_LABELLED: usize = 40;

struct Bar<'a> {
    call: &'a Call,
    standing: Standing,
    start: i64,
    end: i64,
}

impl Bar<'_> {
    fn draw(&self, length: i64) -> Markup {
        let Self { call, standing, start, end } = self;
        let percent = |ms: i64| format!("{:.3}%", ms as f64 * 100.0 / length as f64);
        let time = format::duration((end - start).unsigned_abs());
        html! {
            a.(standing) href={ "#" (anchor(call)) }
                style={ "left:" (percent(*start)) ";width:" (percent(end - start)) }
                title={ (title(call)) ": " (standing) ", " (time) } {}
        }
    }
}

impl Page<'_> {
    pub(super) fn timeline(&self) -> Option<Markup> {
        let bars = self.bars();
        let length = bars.iter().map(|bar| bar.end).max()?.max(1);
        let is_packed = bars.len() > MOST_LABELLED;
        let lanes =
            if is_packed { pack(&bars) } else { bars.iter().map(|bar| vec![bar]).collect() };
        let ticks = [0, 1, 2, 3, 4].map(|at| format::duration((length * at / 4).unsigned_abs()));
        Some(html! {
            div.packed[is_packed] {
                @for lane in &lanes { .lane {
                    @if !is_packed { span { (link(lane[0].call)) } }
                    .track { @for bar in lane { (bar.draw(length)) } }
                } }
                .lane {
                    @if !is_packed { span {} }
                    .axis { @for tick in ticks { span { (tick) } } }
                }
            }
            @if self.reading.run.attempt > 1 { p.muted { "The time between attempts is left out." } }
        })
    }

    /// By start, in milliseconds from the first.
    fn bars(&self) -> Vec<Bar<'_>> {
        let mut attempts = BTreeMap::<u32, Vec<Bar>>::new();
        for (call, standing) in self.reading.agents() {
            let Some(start) = call.started_at else { continue };
            let end = start + self.reading.elapsed_ms(call, self.now).unwrap_or(0).cast_signed();
            attempts.entry(call.attempt).or_default().push(Bar { call, standing, start, end });
        }
        let mut all: Vec<Bar> = Vec::new();
        let mut reached = 0;
        for mut bars in attempts.into_values() {
            bars.sort_by_key(|bar| bar.start);
            let shift = reached - bars[0].start;
            for bar in bars {
                reached = reached.max(bar.end + shift);
                all.push(Bar { start: bar.start + shift, end: bar.end + shift, ..bar });
            }
        }
        all
    }
}

/// As few lanes as hold the bars without overlap.
fn pack<'a>(bars: &'a [Bar<'a>]) -> Vec<Vec<&'a Bar<'a>>> {
    let mut lanes: Vec<Vec<&Bar>> = Vec::new();
    let mut ends = BinaryHeap::new();
    for bar in bars {
        let lane = match ends.peek() {
            Some(&Reverse((end, lane))) if end <= bar.start => {
                ends.pop();
                lane
            }
            _ => {
                lanes.push(Vec::new());
                lanes.len() - 1
            }
        };
        lanes[lane].push(bar);
        ends.push(Reverse((bar.end, lane)));
    }
    lanes
}
