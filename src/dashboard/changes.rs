//! What a run or a call changed, on a viewer's page.

use anyhow::Result;

use super::pages::Sources;
use super::sheet::Sheet;
use super::theme::{ACCENT, BAD, DIM, GOOD, PLAIN};
use crate::model::CallId;
use crate::store::Run;
use crate::views::changes::{Changes, Line, lines};

const MOST_LINES: usize = 5000;

/// Adds nothing if no file was changed.
pub fn add(sheet: &mut Sheet, from: &Sources, run: &Run, call: Option<CallId>) -> Result<()> {
    let changes = Changes::load(from.project, from.store, run, call)?;
    if changes.files().len() > 0 {
        sheet.heading("Changes");
    }
    let mut room = MOST_LINES;
    for patch in changes.patches() {
        for (kind, line) in lines(&patch?) {
            if room == 0 {
                sheet.text(&format!("For the rest: {}", run.command("diff")), DIM);
                return Ok(());
            }
            room -= 1;
            let style = match kind {
                Line::Heading => ACCENT,
                Line::Added => GOOD,
                Line::Removed => BAD,
                Line::Same => PLAIN,
            };
            sheet.text(line, style);
        }
    }
    Ok(())
}
