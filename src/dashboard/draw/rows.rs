//! The lists. Only the rows on the screen are made.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::table::{Column, Table, column};
use super::{age, below, highlight, log_span, put, section};
use crate::dashboard::Tab;
use crate::dashboard::app::App;
use crate::dashboard::list::Item;
use crate::dashboard::text::{fit_end, span};
use crate::dashboard::theme::{self, ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, REUSED, WARNING};
use crate::model::{Agent, Call, CallKind, Totals, format};
use crate::project::terminal::safe_line;
use crate::store::Run;
use crate::store::heartbeats::{Liveness, Session};
use crate::views::Reading;
use crate::views::exchange::setup_chips;
use crate::views::phases::agents_done;
use crate::views::standing::{Standing, title};

type Cells = Vec<Span<'static>>;

const fn call_columns(has_run: bool) -> [Column; 10] {
    let run_width = if has_run { 15 } else { 0 };
    [
        column("", 1),
        column("STATE", 11).grows(1).needs(110 + run_width),
        column("RUN", 10).grows(1).needs(if has_run { 0 } else { usize::MAX }),
        column("AGENT", 16).grows(4),
        column("PHASE", 10).grows(1).needs(100 + run_width),
        column("MODEL", 8).grows(1).needs(85 + run_width),
        column("TIME", 7).number(),
        column("TOKENS", 6).number().needs(60 + 2 * run_width),
        column("COST", 8).number(),
        column("", 8).grows(3).needs(60),
    ]
}

const RUN_COLUMNS: [Column; 10] = [
    column("WORKFLOW", 14).grows(2),
    column("ID", 8),
    column("STATE", 10).grows(4),
    column("STARTED", 11).number().needs(110),
    column("TIME", 7).number(),
    column("AGENTS", 6).number(),
    column("PARALLEL", 8).number().needs(95),
    column("TOKENS", 6).number().needs(125),
    column("COST", 8).number(),
    column("", 9).grows(1).needs(70),
];
const ACTIVITY_COLUMNS: [Column; 3] =
    [column("WHEN", 11).number(), column("RUN", 12).grows(1), column("", 10).grows(8)];
const SESSION_COLUMNS: [Column; 6] = [
    column("STATE", 17),
    column("SESSION", 10).grows(1),
    column("MODE", 4),
    column("PID", 7).number(),
    column("RUNS", 4).number(),
    column("SEEN", 11).number(),
];
const WORKFLOW_COLUMNS: [Column; 3] =
    [column("NAME", 24).grows(1), column("SCOPE", 7), column("PATH", 10).grows(3)];
const PATTERN_COLUMNS: [Column; 3] =
    [column("PATTERN", 26), column("KIND", 8), column("", 10).grows(1)];

impl App {
    pub(super) fn draw_list_and_preview(&mut self, frame: &mut Frame, area: Rect, title: &str) {
        let fifths = if self.tab == Tab::Patterns { 3 } else { 2 };
        let least = if self.list().items.is_empty() || area.height < 9 {
            0
        } else {
            area.height * fifths / 5
        };
        let rows = u16::try_from(self.list().items.len().max(1) + 3).unwrap_or(u16::MAX);
        let [list, preview] = Layout::vertical([
            Constraint::Length(rows.min(area.height - least)),
            Constraint::Fill(1),
        ])
        .areas(area);
        self.draw_list(frame, list, title);
        self.draw_preview(frame, preview);
    }

    fn draw_list(&mut self, frame: &mut Frame, area: Rect, title: &str) {
        let list = self.list();
        let mut heading = [vec![Span::styled(title.to_owned(), BOLD)], self.list_totals()].concat();
        if !list.filter.is_empty() {
            heading.extend([Span::styled("  / ", ACCENT), span(&list.filter, ACCENT)]);
        }
        let place =
            list.selection().map(|_| format!("{} of {}", list.selected + 1, list.items.len()));
        let area = section(frame, area, heading, &place.unwrap_or_default());
        if list.items.is_empty() {
            return put(frame, area, [Line::styled(format!("  {}", self.why_empty()), DIM)]);
        }
        let window = self.list_mut().window(below(area, 1).height.into());
        let items = &self.list().items[window.clone()];
        let rows: Vec<_> = items.iter().filter_map(|item| self.cells(item, 0)).collect();
        let table = Table::new(&self.columns(), usize::from(area.width).saturating_sub(2), &rows);
        let indented =
            |line: Line<'static>| Line::from_iter([Span::raw("  ")].into_iter().chain(line.spans));
        put(frame, area, [indented(table.header())]);
        let area = below(area, 1);
        for (row, index) in area.rows().zip(window) {
            let cells = self.cells(&self.list().items[index], table.last_width());
            put(frame, row, [indented(table.row(cells.unwrap_or_default()))]);
            if index == self.list().selected {
                highlight(frame, row);
            }
        }
    }

    fn columns(&self) -> Vec<Column> {
        match self.tab {
            _ if !self.layers.is_empty() => call_columns(false).to_vec(),
            Tab::Monitor => call_columns(false).to_vec(),
            Tab::Agents => call_columns(true).to_vec(),
            Tab::Runs => RUN_COLUMNS.to_vec(),
            Tab::Activity => ACTIVITY_COLUMNS.to_vec(),
            Tab::Sessions => SESSION_COLUMNS.to_vec(),
            Tab::Workflows => WORKFLOW_COLUMNS.to_vec(),
            Tab::Patterns => PATTERN_COLUMNS.to_vec(),
        }
    }

    fn why_empty(&self) -> &'static str {
        match self.tab {
            _ if !self.list().filter.is_empty() => "Nothing matches the filter.",
            _ if self.feed.is_reading() => "",
            Tab::Sessions => "No Pi session is open in this project.",
            Tab::Workflows | Tab::Patterns => "There are none.",
            _ if self.feed.runs().is_empty() => {
                "This project has no runs yet. Press w to choose a workflow."
            }
            Tab::Activity => "Nothing has been logged.",
            _ => "No agents so far.",
        }
    }

    fn list_totals(&self) -> Cells {
        if self.tab != Tab::Agents || !self.layers.is_empty() {
            return Vec::new();
        }
        let sum = |count: fn(&Totals) -> u32| {
            self.feed.runs().iter().map(|run| count(&run.totals)).sum::<u32>()
        };
        vec![
            Span::styled(format!("  {} running", sum(|totals| totals.parallel_agents)), ACCENT),
            Span::styled(format!("  {} failed", sum(|totals| totals.integrity.failed_agents)), BAD),
            Span::styled(format!("  {} cached", sum(|totals| totals.cached_calls)), REUSED),
        ]
    }

    /// `room` is the last column's width, for a text whose end matters most.
    fn cells(&self, item: &Item, room: usize) -> Option<Cells> {
        let feed = &self.feed;
        Some(match item {
            Item::Call(run, id) => feed
                .call(run, *id)
                .map(|(reading, call)| call_cells(reading, call, feed.now, room))?,
            Item::Run(id) if self.tab == Tab::Runs => run_cells(feed.run(id)?, feed.now),
            Item::Run(id) => {
                let (run, totals) = feed.run(id).map(|run| (run, &run.totals))?;
                let progress = format!(
                    "{} agents · {} · {}",
                    agents_done(totals),
                    totals.spend,
                    totals.phase.as_deref().unwrap_or("running")
                );
                vec![
                    Span::styled("▶ active", ACCENT),
                    span(&run.workflow, ACCENT),
                    span(&progress, ACCENT),
                ]
            }
            Item::Log(id, place) => {
                let entry = feed.tail(id).get(*place)?;
                vec![
                    ago(entry.time, feed.now),
                    span(&feed.run(id)?.workflow, PLAIN),
                    log_span(entry),
                ]
            }
            Item::Session(id) => session_cells(feed.session(id)?, feed.now),
            Item::Workflow(place) => {
                let workflow = feed.workflows().get(*place)?;
                let path = workflow.path().map_or_else(
                    || "built in, read-only".to_owned(),
                    |_| workflow.file_label(&feed.project),
                );
                vec![
                    span(&workflow.name, PLAIN),
                    span(&workflow.scope.to_string(), DIM),
                    span(&path, DIM),
                ]
            }
            Item::Pattern(place) => feed.patterns().get(*place).map(|it| {
                vec![span(&it.key, PLAIN), span(&it.category, DIM), span(&it.blurb, DIM)]
            })?,
        })
    }
}

fn ago(time: i64, now: i64) -> Span<'static> {
    Span::styled(format!("{} ago", age(now - time)), DIM)
}

fn call_cells(reading: &Reading, call: &Call, now: i64, room: usize) -> Cells {
    let standing = reading.standing(call);
    let agent = call.agent.as_deref();
    let place = agent.and_then(|agent| agent.batch).map(|(place, size)| format!(" {place}/{size}"));
    let model = agent.and_then(|agent| agent.model.as_deref()?.rsplit('/').next());
    let time = reading
        .elapsed_ms(call, now)
        .map(|ms| if standing.is_pending() { age(ms.cast_signed()) } else { format::duration(ms) });
    let spend = Some(call.spend()).filter(|spend| spend.tokens > 0);
    vec![
        Span::styled(standing.icon(), theme::of_standing(standing)),
        Span::styled(standing.to_string(), theme::of_standing(standing)),
        span(&reading.run.workflow, DIM),
        span(
            &if call.kind == CallKind::Bash { format!("$ {}", call.label) } else { title(call) },
            PLAIN,
        ),
        span(&(call.phase.clone().unwrap_or_default() + &place.unwrap_or_default()), DIM),
        span(model.unwrap_or_default(), DIM),
        Span::raw(time.unwrap_or_default()),
        Span::raw(spend.map(|spend| format::tokens(spend.tokens)).unwrap_or_default()),
        Span::raw(spend.map(|spend| spend.cost_text()).unwrap_or_default()),
        remark(call, standing, room),
    ]
}

/// Why it failed, what it is doing, or else how it was set up.
fn remark(call: &Call, standing: Standing, room: usize) -> Span<'static> {
    let agent = call.agent.as_deref();
    match (standing, &call.error, agent) {
        (Standing::Waiting, ..) => Span::styled("press Enter to answer", WARNING),
        (_, Some(error), _) => span(error, theme::of_standing(standing)),
        (Standing::Running, _, Some(Agent { tool: Some(tool), .. })) => {
            span(&format!("⚙ {tool}"), ACCENT)
        }
        (Standing::Running, _, Some(Agent { streamed: Some(text), .. })) => {
            Span::raw(fit_end(&safe_line(text), room))
        }
        (_, _, Some(Agent { empty_output: true, .. })) => Span::styled("empty answer", WARNING),
        _ => {
            let exit = agent.and_then(|agent| agent.exit_code).map(|code| format!("exit {code}"));
            span(&exit.into_iter().chain(setup_chips(call)).collect::<Vec<_>>().join(" · "), DIM)
        }
    }
}

fn run_cells(run: &Run, now: i64) -> Cells {
    let (totals, style) = (&run.totals, theme::of_run(run));
    let parallel = if run.is_live() { totals.parallel_agents } else { totals.peak_parallel_agents };
    let notes = [
        run.is_resumable().then(|| "resumable".to_owned()),
        run.launch.background.then(|| "bg".to_owned()),
        (totals.cached_calls > 0).then(|| format!("{} cached", totals.cached_calls)),
    ];
    vec![
        span(&format!("{} {}", run.icon(), run.workflow), style),
        span(run.short_id(), DIM),
        Span::styled(run.status(), style),
        ago(run.started_at, now),
        Span::raw(age(run.elapsed_ms().cast_signed())),
        Span::raw(totals.agent_count.to_string()),
        Span::raw(format!("{parallel}/{}", run.launch.limits.concurrency)),
        Span::raw(format::tokens(totals.spend.tokens)),
        Span::raw(totals.spend.cost_text()),
        Span::styled(notes.into_iter().flatten().collect::<Vec<_>>().join(", "), DIM),
    ]
}

fn session_cells(session: &Session, now: i64) -> Cells {
    let (heartbeat, about) = (&session.heartbeat, &session.heartbeat.about);
    let state = match session.state {
        _ if session.current => Span::styled("● current", ACCENT),
        Liveness::Live => Span::styled("● live", GOOD),
        stale => Span::styled(format!("○ {stale}"), DIM),
    };
    vec![
        state,
        span(
            about.session_name.as_ref().or(about.session_id.as_ref()).unwrap_or(&heartbeat.id),
            PLAIN,
        ),
        span(&about.mode, DIM),
        Span::raw(heartbeat.pid.to_string()),
        Span::raw(heartbeat.active_workflow_runs.to_string()),
        ago(heartbeat.updated_at.as_millisecond(), now),
    ]
}
