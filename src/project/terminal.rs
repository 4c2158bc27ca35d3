//! Printing. Text from users and agents must not steer the terminal, and a reader that has gone
//! away (`| head`) is no error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

/// Drops escape sequences, and the characters that move the cursor or reorder text. Line breaks
/// and tabs stay.
pub fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(steers_terminal) {
        return text.into();
    }
    // The stripper drops tabs, and would let an unfinished sequence swallow the lines after it.
    let pieces = text.split_inclusive(['\n', '\t']).flat_map(|piece| {
        let (body, end) = piece.split_at(piece.trim_end_matches(['\n', '\t']).len());
        [strip_ansi_escapes::strip_str(body).replace(steers_terminal, ""), end.to_owned()]
    });
    pieces.collect()
}

/// As [`safe`], on one line.
pub fn safe_line(text: &str) -> String {
    safe(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn steers_terminal(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

static HAS_PRINTED: AtomicBool = AtomicBool::new(false);

/// Whether [`print`] has been called.
pub fn has_printed() -> bool {
    HAS_PRINTED.load(Ordering::Relaxed)
}

/// Prints a line on stdout: made [`safe`] for a terminal, and exactly as it is for a pipe or file.
pub fn print(text: impl Display) -> Result<()> {
    HAS_PRINTED.store(true, Ordering::Relaxed);
    let text = text.to_string();
    let mut stdout = io::stdout().lock();
    let text = if stdout.is_terminal() { safe(&text) } else { text.as_str().into() };
    let end = if text.ends_with('\n') { "" } else { "\n" };
    match write!(stdout, "{text}{end}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

/// Prints a [`safe`] line on stderr.
pub fn note(text: impl Display) {
    let line = format!("{}\n", safe(text.to_string().trim_end()));
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Rings the bell, if stderr is a terminal.
pub fn ring() {
    if io::stderr().is_terminal() {
        let _ = io::stderr().write_all(b"\x07");
    }
}

/// Whether a person can be asked something.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks a yes-or-no question. Anything but yes is no.
pub fn confirm(question: &str) -> Result<bool> {
    write!(io::stderr(), "{} [y/N] ", safe(question))?;
    let mut reply = String::new();
    io::stdin().lock().read_line(&mut reply)?;
    Ok(matches!(reply.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Lines up rows in columns. Each cell is made a [`safe_line`].
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| safe_line(&cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let lines = rows.iter().map(|row| {
        let cells = row.iter().zip(widths).filter(|(_, width)| *width > 0);
        let padded = cells.map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width()));
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// A [`table`] that gives up its `expendable` columns, in that order, until it fits.
pub fn table_within<const N: usize>(
    columns: Option<u16>,
    mut rows: Vec<[String; N]>,
    expendable: &[usize],
) -> String {
    for &column in expendable {
        let text = table(rows.clone());
        if columns.is_none_or(|most| text.lines().all(|line| line.width() <= most.into())) {
            return text;
        }
        rows.iter_mut().for_each(|row| row[column].clear());
    }
    table(rows)
}

/// The width of stdout, if it is a terminal that has been given a size.
pub fn columns() -> Option<u16> {
    let size = io::stdout().is_terminal().then(crossterm::terminal::size)?;
    size.ok().map(|(columns, _)| columns).filter(|&columns| columns > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_steer_the_terminal() {
        assert_eq!(safe("a\x1b[2Jb\x1b]0;title\x07c\r\n\td\u{202E}\u{9b}"), "abc\n\td");
        assert_eq!(safe("a\x1b]unfinished\nnext"), "a\nnext");
    }

    #[test]
    fn columns_line_up_by_width() {
        let rows = [["日本", "", "x"], ["a\nb", "", "y"]].map(|row| row.map(String::from));
        assert_eq!(table(rows), "日本  x\na b   y");
    }
}
