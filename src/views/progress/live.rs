//! The few lines that are redrawn in place at a terminal.

use std::collections::BTreeMap;
use std::time::Instant;

use anstyle::Style;
use nix::unistd::{getpgrp, tcgetpgrp};
use unicode_width::UnicodeWidthStr;

use super::{BOLD, CYAN, DIM, GREEN, Palette, RED};
use crate::model::{Agent, Call, CallId, Totals, format};
use crate::project::now_ms;
use crate::project::terminal::safe_line;
use crate::views::phases::{agents_done, agents_expected};
use crate::views::standing::{elapsed_ms, title};
use crate::views::text::fit_end;
use moonflow_graphs::words::fit;

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const BAR_WIDTH: usize = 16;
const MOST_ROWS: usize = 6;

pub type Row = Vec<(Style, String)>;

/// The cursor rests on an empty row above the block. So erasing needs no count of rows, which a
/// resize, a pressed Enter or a suspended job would make wrong.
pub struct Block {
    started: Instant,
    is_drawn: bool,
}

impl Block {
    pub fn new() -> Self {
        Self { started: Instant::now(), is_drawn: false }
    }

    pub fn erase(&mut self) -> String {
        if std::mem::take(&mut self.is_drawn) { "\r\x1b[J" } else { "" }.to_owned()
    }

    pub fn draw(
        &mut self,
        totals: &Totals,
        running: &BTreeMap<CallId, Call>,
        palette: Palette,
    ) -> String {
        // A job in the background would draw over its shell's prompt.
        if tcgetpgrp(std::io::stderr()).is_ok_and(|foreground| foreground != getpgrp()) {
            return String::new();
        }
        let (columns, lines) = size();
        let shown = MOST_ROWS.min(lines.saturating_sub(3));
        let mut rows = vec![self.headline(totals)];
        let name = |call| fit(&safe_line(&title(call)), columns / 2);
        let calls: Vec<_> = running.values().take(shown).map(|call| (call, name(call))).collect();
        let widest = calls.iter().map(|(_, name)| name.width()).max().unwrap_or(0);
        rows.extend(calls.iter().map(|(call, name)| {
            call_row(call, name.clone() + &" ".repeat(widest - name.width()), columns)
        }));
        if running.len() > shown {
            rows.push(vec![(DIM, format!("  and {} more", running.len() - shown))]);
        }
        self.is_drawn = true;
        let text: String = rows.iter().map(|row| paint(row, columns - 1, palette)).collect();
        format!("{text}\r\x1b[{}A", rows.len())
    }

    fn headline(&self, totals: &Totals) -> Row {
        let elapsed = self.started.elapsed().as_millis();
        let phase = safe_line(totals.phase.as_deref().unwrap_or("running"));
        let mut row = vec![
            (CYAN, format!("{} ", SPINNER[(elapsed / 100) as usize % SPINNER.len()])),
            (BOLD, format!("{} ", fit(&phase, 20))),
        ];
        row.extend(bar(totals).into_iter().chain(figures(totals, "")));
        row.push((DIM, format!(" · {}", format::duration(elapsed as u64))));
        row
    }
}

pub fn bar(totals: &Totals) -> Row {
    let expected = agents_expected(totals).max(1) as usize;
    let filled = (totals.agents_ended as usize * BAR_WIDTH / expected).min(BAR_WIDTH);
    vec![(GREEN, "━".repeat(filled)), (DIM, "─".repeat(BAR_WIDTH - filled) + " ")]
}

/// How many agents have ended, followed by `unit`, then the failures and the spend.
pub fn figures(totals: &Totals, unit: &str) -> Row {
    let mut row = vec![(Style::new(), agents_done(totals) + unit)];
    if totals.integrity.failed_agents > 0 {
        row.push((RED, format!(" · {} failed", totals.integrity.failed_agents)));
    }
    if totals.spend.tokens > 0 {
        row.push((Style::new(), format!(" · {}", totals.spend)));
    }
    row
}

/// Starts a new row.
fn paint(row: &Row, width: usize, palette: Palette) -> String {
    let mut used = 0;
    let mut line = String::from("\n");
    for (style, text) in row {
        let text = fit(text, width.saturating_sub(used));
        used += text.width();
        line += &palette.paint(*style, &text);
    }
    line
}

fn call_row(call: &Call, name: String, columns: usize) -> Row {
    let icon = if call.agent.is_some() { "  ▶ " } else { "  $ " };
    let time = format!(" {:>7}  ", format::duration(elapsed_ms(call, now_ms()).unwrap_or(0)));
    let room = columns.saturating_sub(icon.width() + name.width() + time.width() + 1);
    let doing = match call.agent.as_deref() {
        Some(Agent { tool: Some(tool), .. }) => fit(&safe_line(tool), room),
        Some(Agent { streamed: Some(text), .. }) => fit_end(&safe_line(text), room),
        _ => String::new(),
    };
    vec![(CYAN, icon.to_owned()), (Style::new(), name), (DIM, time + &doing)]
}

/// Columns and lines. A terminal that has not been given a size reports zero.
fn size() -> (usize, usize) {
    match crossterm::terminal::window_size() {
        Ok(size) if size.columns > 0 => (size.columns.into(), size.rows.into()),
        _ => (80, 24),
    }
}
