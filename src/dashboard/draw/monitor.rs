//! One run at a glance.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::table::{Table, column};
use super::{age, apart, below, log_span, put, section};
use crate::dashboard::app::App;
use crate::dashboard::list::{RunId, scroll_to};
use crate::dashboard::text::{fit, fit_end, span};
use crate::dashboard::theme::{self, ACCENT, BAD, BOLD, DIM, PLAIN, WARNING};
use crate::model::format::count;
use crate::model::{RunState, format};
use crate::project::terminal::safe_line;
use crate::views::Reading;
use crate::views::phases::{Phase, Tally, agents_done};
use crate::views::standing::Standing;

/// From this width the phases and the plan have a column of their own.
const WIDE: u16 = 140;
const TALL: u16 = 28;

impl App {
    pub(super) fn draw_monitor(&mut self, frame: &mut Frame, area: Rect) {
        let Some((id, reading)) =
            self.focus.clone().and_then(|id| Some((id.clone(), self.feed.reading(&id)?)))
        else {
            return self.draw_list_and_preview(frame, area, "Agents");
        };
        let (is_wide, is_tall) = (area.width >= WIDE, area.height >= TALL);
        let inner = area.inner(Margin::new(1, 0));
        let mut lines = self.summary(reading, inner.width.into(), is_tall);
        if !is_wide && !reading.phases.is_empty() {
            lines.insert(
                lines.len() - remarks(reading).len() - 1,
                phase_strip(&reading.phases, inner.width.into()),
            );
        }
        lines.extend(is_tall.then(Line::default));
        let rest = below(area, lines.len());
        put(frame, inner, lines);
        if !is_wide {
            return self.draw_list_and_preview(frame, rest, "Agents");
        }
        let [agents, side] =
            Layout::horizontal([Constraint::Fill(5), Constraint::Fill(3)]).spacing(3).areas(rest);
        let side = draw_phases(frame, side, &reading.phases);
        self.draw_plan(frame, side, &id);
        self.draw_list_and_preview(frame, agents, "Agents");
    }

    fn summary(&self, reading: &Reading, width: usize, is_tall: bool) -> Vec<Line<'static>> {
        let run = &reading.run;
        let style = theme::of_run(run);
        let name = Line::from(vec![
            Span::styled(format!("{} ", run.icon()), style),
            span(reading.title(), BOLD),
            Span::styled(format!("  {}", run.status()), style),
            Span::styled(format!("  {}", age(run.elapsed_ms().cast_signed())), DIM),
        ]);
        let directory = safe_line(&self.feed.project.display_path(&run.dir));
        let mut lines = Vec::from_iter(is_tall.then(Line::default));
        lines.extend(self.active_runs(width));
        lines.push(apart(
            name,
            Line::from(Span::styled(run.totals.spend.to_string(), BOLD)),
            width,
        ));
        if is_tall {
            lines.extend(reading.description().map(|text| Line::from(span(text, DIM))));
            lines.push(Line::default());
        }
        lines.extend(meters(reading, (width / 4).clamp(4, 40)));
        lines.push(labelled(
            "Run",
            vec![Span::styled(fit_end(&directory, width.saturating_sub(9)), DIM)],
        ));
        lines.extend(remarks(reading));
        lines
    }

    /// Only when there are several to choose from.
    fn active_runs(&self, width: usize) -> Option<Line<'static>> {
        let runs = self.monitorable();
        if runs.len() < 2 {
            return None;
        }
        let place = runs.iter().position(|run| self.focus.as_deref() == Some(&run.id))?;
        let mut line =
            Line::from(Span::styled(format!("Active runs ({})", self.feed.active().count()), DIM));
        for (index, run) in runs.iter().enumerate().skip(place.saturating_sub(1)) {
            let (name, done) = (fit(&run.workflow, 20), agents_done(&run.totals));
            let text = format!("{} {name} {done}", run.icon());
            line.extend([
                Span::raw("  "),
                span(&text, if index == place { theme::of_run(run).underlined() } else { DIM }),
            ]);
        }
        Some(apart(
            line,
            Line::from(Span::styled(format!("run {}/{}", place + 1, runs.len()), DIM)),
            width,
        ))
    }

    /// Scrolled to where the run is now.
    fn draw_plan(&mut self, frame: &mut Frame, area: Rect, run: &RunId) {
        let area =
            section(frame, area, vec![Span::styled("Plan", BOLD)], "").inner(Margin::new(1, 0));
        self.feed.want_drawing(run, area.width.into());
        let Some(sheet) = self.feed.drawing(run).map(|drawing| &drawing.sheet) else { return };
        let reached = sheet
            .nodes
            .iter()
            .rposition(|line| line.has_calls)
            .map_or(0, |place| sheet.last_row_of(place));
        // The picture's heading repeats the summary above it.
        let first = sheet.nodes.first().map_or(0, |line| line.row);
        let top = scroll_to(reached, 0, usize::from(area.height).saturating_sub(1)).max(first);
        put(frame, area, sheet.lines.iter().skip(top).take(area.height.into()).cloned());
    }
}

fn labelled(label: &str, spans: Vec<Span<'static>>) -> Line<'static> {
    Line::from([vec![Span::styled(format!("{label:9}"), DIM)], spans].concat())
}

fn meters(reading: &Reading, width: usize) -> [Line<'static>; 2] {
    let (tally, totals, slots) =
        (&reading.tally, &reading.run.totals, reading.run.launch.limits.concurrency);
    let mut agents = tally_meter(tally, width);
    agents.push(Span::raw(format!(" {}/{}", tally.ended(), tally.total())));
    let notable = tally.counts.iter().filter(|(standing, _)| **standing != Standing::Completed);
    agents.extend(notable.map(|(standing, count)| {
        Span::styled(format!("  {count} {standing}"), theme::of_standing(*standing))
    }));
    let mut parallel = meter(
        &[
            (totals.parallel_agents, "━", ACCENT),
            (slots.saturating_sub(totals.parallel_agents), "─", DIM),
        ],
        width,
    );
    parallel.push(Span::raw(format!(" {}/{slots}", totals.parallel_agents)));
    let (commands, artifacts) =
        (count(totals.commands, "command"), count(totals.artifacts, "artifact"));
    parallel.push(Span::styled(
        format!("  peak {}  {commands}  {artifacts}", totals.peak_parallel_agents),
        DIM,
    ));
    [labelled("Agents", agents), labelled("Parallel", parallel)]
}

/// The last log entry, and what has gone wrong.
fn remarks(reading: &Reading) -> Vec<Line<'static>> {
    let run = &reading.run;
    let stale = (run.state == RunState::Stale).then_some("its process ended before the run did");
    let branches = run.totals.integrity.failed_branches;
    let branch = reading
        .failed_branches()
        .next_back()
        .map(|entry| format!("{branches} failed, the last with: {}", entry.message));
    let remarks = [
        ("Log", reading.logs.last().map(log_span)),
        ("Branches", branch.map(|text| span(&text, BAD))),
        (
            "Verdict",
            crate::views::text::verdict_text(run)
                .map(|text| span(&text, crate::dashboard::theme::of_run(run))),
        ),
        ("Error", run.error.as_deref().map(|error| span(error, BAD))),
        ("Stale", stale.map(|text| span(text, WARNING))),
    ];
    remarks.into_iter().filter_map(|(label, text)| Some(labelled(label, vec![text?]))).collect()
}

fn tally_meter(tally: &Tally, width: usize) -> Vec<Span<'static>> {
    let stroke = |standing| if standing == Standing::Queued { "─" } else { "━" };
    let parts = tally
        .segments()
        .into_iter()
        .map(|(standing, count)| (count, stroke(standing), theme::of_standing(standing)));
    meter(&parts.collect::<Vec<_>>(), width)
}

/// Each part that is not zero gets at least one column, so that one failure in a thousand shows.
fn meter(parts: &[(u32, &str, Style)], width: usize) -> Vec<Span<'static>> {
    let parts: Vec<_> = parts.iter().filter(|(count, ..)| *count > 0).collect();
    if parts.is_empty() {
        return vec![Span::styled("─".repeat(width), DIM)];
    }
    let total: usize = parts.iter().map(|(count, ..)| *count as usize).sum();
    let spare = width.saturating_sub(parts.len());
    let mut before = 0;
    let spans = parts.into_iter().map(|&(count, stroke, style)| {
        let start = before * spare / total;
        before += count as usize;
        Span::styled(stroke.repeat(1 + before * spare / total - start), style)
    });
    spans.collect()
}

fn phase_name(phase: &Phase) -> Span<'static> {
    let standing = phase.standing();
    span(&format!("{} {}", standing.icon(), phase.title()), theme::of_standing(standing))
}

fn latest_reached(phases: &[Phase]) -> usize {
    let running = phases.iter().position(|phase| phase.standing() == Standing::Running);
    running.or_else(|| phases.iter().rposition(|phase| phase.is_reached)).unwrap_or(0)
}

/// Earlier phases give way, so that the current one always shows.
fn phase_strip(phases: &[Phase], width: usize) -> Line<'static> {
    let piece = |phase: &Phase| {
        let cost = (phase.tally.spend.known_cost > 0.0)
            .then(|| format!(" {}", phase.tally.spend.cost_text()));
        [phase_name(phase), Span::styled(cost.unwrap_or_default() + "  ", DIM)]
    };
    let mut used = 11;
    let mut fitting = (0..=latest_reached(phases)).rev().take_while(|&index| {
        used += piece(&phases[index]).iter().map(Span::width).sum::<usize>();
        used <= width
    });
    let first = fitting.by_ref().last().unwrap_or_else(|| latest_reached(phases));
    let dots = (first > 0).then(|| Span::styled("… ", DIM));
    labelled(
        "Phases",
        dots.into_iter().chain(phases[first..].iter().take(width / 4).flat_map(piece)).collect(),
    )
}

/// Returns the room that is left.
fn draw_phases(frame: &mut Frame, area: Rect, phases: &[Phase]) -> Rect {
    const METER: usize = 10;
    if phases.is_empty() {
        return area;
    }
    let rest = section(frame, area, vec![Span::styled("Phases", BOLD)], "");
    let inner = rest.inner(Margin::new(1, 0));
    let columns = [
        column("", 8).grows(1),
        column("", METER),
        column("DONE", 7).number(),
        column("TOKENS", 6).number(),
        column("COST", 8).number(),
    ];
    let names: Vec<_> = phases.iter().map(|phase| vec![phase_name(phase)]).collect();
    let table = Table::new(&columns, inner.width.into(), &names);
    let shown = phases.len().min(usize::from(area.height / 3));
    let rows =
        phases.iter().skip(scroll_to(latest_reached(phases), 0, shown)).take(shown).map(|phase| {
            let tally = &phase.tally;
            let figure = |text: String| {
                Line::from(Span::styled(
                    if tally.total() > 0 || tally.spend.tokens > 0 { text } else { String::new() },
                    PLAIN,
                ))
            };
            table.row([
                Line::from(phase_name(phase)),
                Line::from(tally_meter(tally, METER)),
                figure(format!("{}/{}", tally.ended(), tally.total())),
                figure(format::tokens(tally.spend.tokens)),
                figure(tally.spend.cost_text()),
            ])
        });
    put(frame, inner, [table.header()].into_iter().chain(rows));
    below(rest, shown + 2)
}
