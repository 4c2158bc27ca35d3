//! The pages of a viewer.

use std::path::Path;

use anyhow::{Context, Result};
use ratatui::text::Span;

use super::sheet::{LONGEST_TEXT, Sheet};
use super::theme::{ACCENT, BAD, CODE, DIM, PLAIN, WARNING};
use super::viewer::{Page, Subject};
use super::{changes, plan};
use crate::model::{Call, CallId};
use crate::project::Project;
use crate::store::{Run, Store};
use crate::views::exchange::{Exchange, is_markdown, preview};
use crate::views::picture::outline_of_workflow;
use crate::views::standing::Standing;
use crate::views::{Reading, exchange};

/// What a page is made from.
pub struct Sources<'a> {
    pub project: &'a Project,
    pub store: &'a Store,
    pub run: Option<&'a Run>,
    pub reading: Option<&'a Reading>,
    pub now: i64,
}

/// A run's graph is not made here, since the Monitor shows it too.
pub fn make(from: &Sources, subject: &Subject, page: Page, width: usize) -> Sheet {
    let mut sheet = Sheet::new(width);
    let made = match subject {
        Subject::File(path) => file(&mut sheet, path),
        Subject::Workflow(workflow) => outline_of_workflow(from.project, workflow, None)
            .map(|outline| plan::add(&mut sheet, &outline, None)),
        Subject::Call(_, call) => of_run(&mut sheet, from, Some(*call), page),
        Subject::Run(_) | Subject::Plan(_) => of_run(&mut sheet, from, None, page),
    };
    if let Err(error) = made {
        sheet.text(&format!("{error:#}"), BAD);
    }
    sheet
}

fn of_run(sheet: &mut Sheet, from: &Sources, call: Option<CallId>, page: Page) -> Result<()> {
    let run = from.run.context("This run has been deleted.")?;
    let reading = from.reading.context("This run cannot be read.")?;
    let call = call.map(|id| reading.calls.get(&id).context("This call cannot be read."));
    match (page, call.transpose()?) {
        (Page::Definition, Some(call)) => {
            let current = run.current_workflow(from.project).and_then(|it| it.source());
            let is_in_it = call.workflow.is_none() && run.source_warning(from.project).is_none();
            let marked = if is_in_it { call.line } else { None };
            source(sheet, &current.or_else(|_| run.launched_source())?, marked);
        }
        (Page::Transcript, Some(call)) => {
            transcript(sheet, &exchange::transcript(run, call, LONGEST_TEXT));
        }
        (Page::Card | Page::Prompt | Page::Output, Some(call)) => {
            of_call(sheet, from, reading, call, page)?;
            if page == Page::Output && call.ended_at.is_some() {
                changes::add(sheet, from, run, Some(call.id))?;
            }
        }
        _ => {
            sheet.markdown(&crate::views::page::view(from.project, from.store, reading)?);
            if !run.is_live() {
                changes::add(sheet, from, run, None)?;
            }
        }
    }
    Ok(())
}

fn of_call(
    sheet: &mut Sheet,
    from: &Sources,
    reading: &Reading,
    call: &Call,
    page: Page,
) -> Result<()> {
    let exchange = &Exchange::load(from.store, &reading.run, call)?;
    let is_running = reading.standing(call) == Standing::Running;
    if page != Page::Prompt {
        sheet.section("Error", call.error.as_deref().unwrap_or_default(), BAD);
        if is_running {
            activity(sheet, call);
        }
    }
    match page {
        Page::Card => {
            sheet.fields("Summary", &exchange::facts(reading, call, from.now));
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
        match line.strip_prefix("    ") {
            Some(body) => sheet.hanging(Span::default(), 2, body, PLAIN),
            None => sheet.text(line.trim_start_matches("## "), ACCENT),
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
