//! The pages of a viewer.

use std::path::Path;

use anyhow::{Context, Result};
use ratatui::text::Span;

use super::changes;
use super::feed::Feed;
use super::list::RunId;
use super::plan::Drawing;
use super::sheet::{LONGEST_TEXT, Sheet};
use super::theme::{ACCENT, BAD, CODE, DIM, PLAIN, WARNING};
use super::viewer::{Page, Subject};
use crate::model::{Call, CallId};
use crate::views::exchange;
use crate::views::exchange::{Exchange, is_markdown, preview};
use crate::views::picture::outline_of_workflow;
use crate::views::standing::Standing;

pub fn make(feed: &mut Feed, subject: &Subject, page: Page, width: usize) -> Sheet {
    let mut sheet = Sheet::new(width);
    let outcome = match subject {
        Subject::File(path) => file(&mut sheet, path),
        Subject::Workflow(workflow) => {
            Drawing::new(outline_of_workflow(&feed.project, workflow, None)).draw(&mut sheet);
            Ok(())
        }
        Subject::Call(run, call) => of_run(&mut sheet, feed, run, Some(*call), page),
        Subject::Run(run) | Subject::Plan(run) => of_run(&mut sheet, feed, run, None, page),
    };
    if let Err(error) = outcome {
        sheet.text(&format!("{error:#}"), BAD);
    }
    sheet
}

fn of_run(
    sheet: &mut Sheet,
    feed: &mut Feed,
    id: &RunId,
    call: Option<CallId>,
    page: Page,
) -> Result<()> {
    let run = feed.run(id).context("This run has been deleted.")?.clone();
    if matches!(page, Page::Graph | Page::Definition) {
        sheet.warning = run.source_warning(&feed.project);
    }
    match (page, call) {
        (Page::Graph, _) => feed.drawing(id).into_iter().for_each(|drawing| drawing.draw(sheet)),
        (Page::Definition, Some(call)) => {
            let current =
                run.current_workflow(&feed.project).and_then(|workflow| workflow.source());
            let own =
                feed.call(id, call).map(|(_, call)| call).filter(|call| call.workflow.is_none());
            let is_unchanged = sheet.warning.is_none();
            source(
                sheet,
                &current.or_else(|_| run.launched_source())?,
                own.and_then(|call| call.line).filter(|_| is_unchanged),
            );
        }
        (Page::Transcript, Some(call)) => {
            let (_, call) = feed.call(id, call).context("This call cannot be read.")?;
            transcript(sheet, &exchange::transcript(&run, call, LONGEST_TEXT));
        }
        (Page::Card | Page::Prompt | Page::Output, Some(call)) => {
            of_call(sheet, feed, id, call, page)?;
            let has_ended = feed.call(id, call).is_some_and(|(_, call)| call.ended_at.is_some());
            if page == Page::Output && has_ended {
                changes::add(sheet, feed, &run, Some(call))?;
            }
        }
        _ => {
            if let Some(reading) = feed.reading(id) {
                sheet.markdown(&crate::views::page::view(&feed.project, &feed.store, reading)?)
            }
            if !run.is_live() {
                changes::add(sheet, feed, &run, None)?;
            }
        }
    }
    Ok(())
}

fn of_call(sheet: &mut Sheet, feed: &mut Feed, run: &RunId, id: CallId, page: Page) -> Result<()> {
    feed.load_exchange(run, id)?;
    let ((reading, call), exchange) =
        feed.call(run, id).zip(feed.exchange(run, id)).context("This call cannot be read.")?;
    let is_running = reading.standing(call) == Standing::Running;
    if page != Page::Prompt {
        sheet.section("Error", call.error.as_deref().unwrap_or_default(), BAD);
        if is_running {
            activity(sheet, call);
        }
    }
    match page {
        Page::Card => {
            sheet.fields("Summary", &exchange::facts(reading, call, feed.now));
            sheet.fields("Configuration", &exchange::configuration(call));
            sheet.fields("Usage", &exchange::usage(call));
        }
        Page::Prompt => {
            sheet.text(&exchange.prompt(), PLAIN);
            sheet.fields("Access", &exchange::configuration(call));
        }
        _ => output(sheet, call, exchange),
    }
    Ok(())
}

fn transcript(sheet: &mut Sheet, text: &str) {
    for line in text.lines() {
        match line.strip_prefix("  ") {
            Some(body) => sheet.hanging(Span::default(), 2, body, PLAIN),
            None => sheet.text(line, ACCENT),
        }
    }
    if text.is_empty() {
        sheet.text("There is no transcript.", DIM);
    }
}

fn activity(sheet: &mut Sheet, call: &Call) {
    if let Some(agent) = &call.agent {
        sheet.section("Using", agent.tool.as_deref().unwrap_or_default(), ACCENT);
        sheet.section("Saying", agent.streamed.as_deref().unwrap_or_default(), PLAIN);
    }
}

fn output(sheet: &mut Sheet, call: &Call, exchange: &Exchange) {
    let answer = exchange.output();
    if !answer.trim().is_empty() {
        sheet.heading(if call.agent.is_some() { "Answer" } else { "Output" });
        if call.agent.is_some() { sheet.markdown(&answer) } else { sheet.text(&answer, PLAIN) }
    }
    sheet.section(
        "Structured data",
        &exchange.data().map(|data| format!("{data:#}")).unwrap_or_default(),
        CODE,
    );
    if sheet.lines.is_empty() {
        sheet.text("There is no answer.", DIM);
    }
    sheet.section("Diagnostics", &exchange.chips(call).join(" · "), DIM);
    sheet.section("End of stderr", &exchange.stderr, WARNING);
}

fn source(sheet: &mut Sheet, source: &str, marked: Option<u32>) {
    let digits = source.lines().count().to_string().len();
    for (line, number) in source.lines().zip(1..) {
        let style = if marked == Some(number) { ACCENT } else { PLAIN };
        let label = format!("{number:>digits$}{}", if marked == Some(number) { "›" } else { " " });
        sheet.hanging(Span::styled(label, DIM), digits + 2, line, style);
    }
}

fn file(sheet: &mut Sheet, path: &Path) -> Result<()> {
    let (text, is_whole) =
        preview(path, LONGEST_TEXT).with_context(|| format!("cannot read {}", path.display()))?;
    if is_markdown(path) {
        sheet.markdown(&text)
    } else {
        sheet.text(&text, PLAIN)
    }
    if !is_whole {
        sheet.text(&format!("The rest is in {}", path.display()), DIM);
    }
    Ok(())
}
