//! The few lines that are redrawn in place at a terminal.

use std::collections::BTreeMap;
use std::time::Instant;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::{BOLD, CYAN, DIM, GREEN, Palette, RED};
use crate::dashboard::text::{fit, fit_end};
use crate::project::terminal::safe_line;
use crate::project::{format, now_ms};
use crate::report::standing::{elapsed_ms, title};
use crate::store::model::{Agent, Call, Totals};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const BAR_WIDTH: usize = 16;
const MOST_ROWS: usize = 6;

type Row = Vec<(Style, String)>;

pub struct Block {
    started: Instant,
    /// The widths of the rows on the screen, which a narrowed window folds.
    drawn: Vec<usize>,
}

impl Block {
    pub fn new() -> Self {
        Self { started: Instant::now(), drawn: Vec::new() }
    }

    pub fn erase(&mut self) -> String {
        if self.drawn.is_empty() {
            return String::new();
        }
        let (columns, _) = size();
        let rows: usize = self.drawn.drain(..).map(|width| width.div_ceil(columns).max(1)).sum();
        format!("\r\x1b[{rows}A\x1b[J")
    }

    pub fn draw(
        &mut self,
        totals: &Totals,
        running: &BTreeMap<u32, Call>,
        palette: Palette,
    ) -> String {
        let (columns, lines) = size();
        let shown = MOST_ROWS.min(lines.saturating_sub(3));
        let mut rows = vec![self.headline(totals)];
        rows.extend(running.values().take(shown).map(|call| call_row(call, columns)));
        if running.len() > shown {
            rows.push(vec![(DIM, format!("  and {} more", running.len() - shown))]);
        }
        rows.iter().map(|row| self.paint(row, columns - 1, palette)).collect()
    }

    fn headline(&self, totals: &Totals) -> Row {
        let elapsed = self.started.elapsed().as_millis();
        let filled = (totals.agents_ended as usize * BAR_WIDTH
            / totals.agents_asked.max(1) as usize)
            .min(BAR_WIDTH);
        let phase = safe_line(totals.phase.as_deref().unwrap_or("running"));
        let mut row = vec![
            (CYAN, format!("{} ", SPINNER[(elapsed / 100) as usize % SPINNER.len()])),
            (BOLD, format!("{} ", fit(&phase, 20))),
            (GREEN, "━".repeat(filled)),
            (DIM, "─".repeat(BAR_WIDTH - filled)),
            (Style::new(), format!(" {}/{}", totals.agents_ended, totals.agents_asked)),
        ];
        if totals.integrity.failed_agents > 0 {
            row.push((RED, format!(" · {} failed", totals.integrity.failed_agents)));
        }
        if totals.spend.tokens > 0 {
            row.push((Style::new(), format!(" · {}", totals.spend)));
        }
        row.push((DIM, format!(" · {}", format::duration(elapsed as u64))));
        row
    }

    fn paint(&mut self, row: &Row, width: usize, palette: Palette) -> String {
        let mut used = 0;
        let mut line = String::new();
        for (style, text) in row {
            let text = fit(text, width.saturating_sub(used));
            used += text.width();
            line += &palette.paint(*style, &text);
        }
        self.drawn.push(used);
        line + "\n"
    }
}

fn call_row(call: &Call, columns: usize) -> Row {
    let icon = if call.agent.is_some() { "  ▶ " } else { "  $ " };
    let name = fit(&safe_line(&title(call)), columns / 2);
    let time = format!("  {}  ", format::duration(elapsed_ms(call, now_ms()).unwrap_or(0)));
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
