//! The selected row, in more words.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::{log_span, put, section};
use crate::catalog::describe::Pattern;
use crate::dashboard::app::App;
use crate::dashboard::feed::Feed;
use crate::dashboard::list::Item;
use crate::dashboard::sheet::Sheet;
use crate::dashboard::text::span;
use crate::dashboard::theme::{self, ACCENT, BAD, BOLD, DIM, PLAIN, WARNING};
use crate::model::CallId;
use crate::model::format::clip;
use crate::project::terminal::safe_line;
use crate::store::Run;
use crate::views::exchange::{Exchange, present};
use crate::views::standing::{Standing, title};
use crate::views::text::output_text;

const LABEL_WIDTH: usize = 8;
const LAST_LOGS: usize = 5;

impl App {
    pub(super) fn draw_preview(&self, frame: &mut Frame, area: Rect) {
        let Some(item) = self.list().selection().cloned() else { return };
        let mut sheet = Sheet::new(usize::from(area.width).saturating_sub(4));
        let room = usize::from(area.height).saturating_sub(1);
        let title = describe(&mut sheet, &self.feed, &item, room);
        let area = section(frame, area, vec![span(&title.unwrap_or_default(), BOLD)], "");
        put(frame, area.inner(Margin::new(2, 0)), sheet.lines);
    }
}

/// Returns the title.
fn describe(sheet: &mut Sheet, feed: &Feed, item: &Item, room: usize) -> Option<String> {
    match item {
        Item::Call(run, id) => call(sheet, feed, run, *id, room),
        Item::Run(id) => feed.run(id).map(|it| run(sheet, feed, it)),
        Item::Log(id, place) => {
            let entry = feed.tail(id).get(*place)?;
            let most = room * sheet.width;
            sheet.text(&clip(&entry.message, most), theme::of_log(entry.kind));
            sheet.text(
                &clip(&entry.details.as_ref().map(output_text).unwrap_or_default(), most),
                DIM,
            );
            Some(id.to_string())
        }
        Item::Session(id) => {
            let fields = serde_json::to_value(&feed.session(id)?.heartbeat).ok()?;
            let mut fields: Vec<_> = fields
                .as_object()?
                .iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| (name.clone(), output_text(value)))
                .collect();
            fields.sort_by_key(|(name, _)| !name.starts_with("session"));
            sheet.fields("", &fields);
            Some(id.clone())
        }
        Item::Workflow(place) => {
            let workflow = feed.workflows().get(*place)?;
            let meta = feed.meta(*place)?;
            let phases = crate::views::phases::phases(meta, &[], [].into_iter());
            let titles: Vec<_> = phases.into_iter().map(|phase| phase.title().to_owned()).collect();
            sheet.text(meta["description"].as_str().unwrap_or_default(), PLAIN);
            sheet.fields(
                "",
                &present([
                    ("Phases", Some(titles.join(" › ")).filter(|text| !text.is_empty())),
                    ("File", Some(workflow.file_label(&feed.project))),
                ]),
            );
            Some(meta["name"].as_str().unwrap_or(&workflow.name).to_owned())
        }
        Item::Pattern(place) => feed.patterns().get(*place).map(|it| pattern(sheet, it)),
    }
}

fn call(sheet: &mut Sheet, feed: &Feed, run: &str, id: CallId, room: usize) -> Option<String> {
    let (reading, call) = feed.call(run, id)?;
    let exchange = match feed.exchange(run, id) {
        Some(Ok(exchange)) => exchange,
        None => &Exchange::default(),
        Some(Err(error)) => {
            sheet.text(&format!("{error:#}"), BAD);
            return None;
        }
    };
    if let Some(question) = &call.question {
        sheet.text(&question.text, WARNING);
        sheet.text(&format!("Expects {}", question.expectation()), DIM);
        return Some("Question".to_owned());
    }
    let is_running = reading.standing(call) == Standing::Running;
    let running = if is_running { call.agent.as_deref() } else { None };
    let model = call.agent.as_ref().and_then(|agent| agent.model.clone());
    let width = sheet.width.saturating_sub(LABEL_WIDTH);
    // Each part gets a share of the rows, so that a long one does not hide the answer.
    let mut part = |label: &'static str, text: &str, style| {
        if !text.is_empty() {
            let brief = safe_line(&clip(text, width * (room / 6).max(1)));
            let end = sheet.lines.len() + (room / 6).max(1);
            sheet.hanging(Span::styled(label, DIM), LABEL_WIDTH, &brief, style);
            if sheet.lines.len() > end {
                sheet.lines.truncate(end);
                sheet.lines.last_mut().into_iter().for_each(|line| line.push_span("…"));
            }
        }
    };
    part("Error", call.error.as_deref().unwrap_or_default(), BAD);
    part(
        "Setup",
        &model.into_iter().chain(exchange.chips(call)).collect::<Vec<_>>().join(" · "),
        DIM,
    );
    part("Prompt", &exchange.prompt(), PLAIN);
    part("Using", running.and_then(|agent| agent.tool.as_deref()).unwrap_or_default(), ACCENT);
    let left = room.saturating_sub(sheet.lines.len());
    let mut words = Sheet::new(width);
    let label = match running.and_then(|agent| agent.streamed.as_deref()) {
        Some(streamed) => {
            words.text(streamed, PLAIN);
            words.lines.drain(..words.lines.len().saturating_sub(left));
            "Saying"
        }
        None => {
            words.markdown(&clip(&exchange.output(), 2 * width * left));
            "Output"
        }
    };
    let labels = [label].into_iter().chain(std::iter::repeat(""));
    let rows = labels.zip(words.lines).map(|(label, line)| {
        Line::from_iter(
            [Span::styled(format!("{label:LABEL_WIDTH$}"), DIM)].into_iter().chain(line.spans),
        )
    });
    sheet.lines.extend(rows);
    Some(title(call))
}

fn run(sheet: &mut Sheet, feed: &Feed, run: &Run) -> String {
    let resume = run.is_resumable().then(|| run.resume_command());
    if let Some(error) = &run.error {
        sheet.lines.push(Line::from(span(error, BAD)));
    }
    let integrity = crate::views::text::integrity_text(&run.totals.integrity);
    sheet.fields(
        "",
        &present([
            ("Verdict", crate::views::text::verdict_text(run)),
            ("Integrity", integrity),
            ("Directory", Some(feed.project.display_path(&run.dir))),
            ("Resume", resume),
        ]),
    );
    let logs = feed.tail(&run.id);
    let logs = logs[logs.len().saturating_sub(LAST_LOGS)..].iter();
    sheet
        .lines
        .extend(logs.map(|entry| Line::from(vec![Span::styled("› ", DIM), log_span(entry)])));
    run.id.clone()
}

fn pattern(sheet: &mut Sheet, pattern: &Pattern) -> String {
    sheet.text(&pattern.blurb, PLAIN);
    let fields = [
        ("Use when", pattern.use_when.clone()),
        ("Input", pattern.input_hint.clone()),
        ("Primitives", pattern.primitives.join(", ")),
        ("Use cases", pattern.use_cases.join("; ")),
        ("Draft", pattern.default_name.clone()),
    ];
    sheet.fields(
        "",
        &present(fields.map(|(name, text)| (name, Some(text).filter(|text| !text.is_empty())))),
    );
    pattern.title.clone()
}
