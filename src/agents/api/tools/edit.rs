//! `edit`. It works on bytes, so that all that it does not replace stays as it was.

use std::fs;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;
use serde::Deserialize;

use super::Output;
use super::files::{existing_file, numbered};
use super::root::Root;

const MOST_PLACES_NAMED: usize = 10;
const MOST_LINES_SHOWN: usize = 20;
/// Only so much of a line is compared or shown.
const LONGEST_LINE: usize = 300;

#[derive(Deserialize)]
pub struct Edit {
    path: String,
    #[serde(default)]
    edits: Vec<Replacement>,
    /// Models often give a single one without the list.
    #[serde(flatten)]
    single: Option<Replacement>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Replacement {
    old_text: String,
    new_text: String,
}

pub fn edit(root: &Root, Edit { path, mut edits, single }: Edit) -> Output {
    edits.extend(single);
    ensure!(!edits.is_empty(), "give edits, each with oldText and newText");
    let file = existing_file(root.resolve(&path)?, &path)?;
    let mut bytes = fs::read(&file)?;
    ensure!(!bytes.contains(&0), "{path} is binary or UTF-16, and cannot be edited");
    let mut changes = Vec::new();
    for (index, replacement) in edits.into_iter().enumerate() {
        let failed = || format!("{path} is unchanged, because of edits[{index}]");
        changes.push(replacement.locate(&bytes, root).with_context(failed)?);
    }
    changes.sort_by_key(|(place, _)| place.start);
    if let Some([_, (second, _)]) = changes.array_windows().find(|[(a, _), (b, _)]| b.start < a.end)
    {
        bail!("{path} is unchanged: two edits overlap at line {}", line_at(&bytes, second.start));
    }
    let lines: Vec<_> =
        changes.iter().map(|(place, _)| line_at(&bytes, place.start).to_string()).collect();
    for (place, new_text) in changes.into_iter().rev() {
        bytes.splice(place, new_text.bytes());
    }
    crate::files::replace(&file, &bytes)?;
    Ok(format!("Edited {path} at line {}.", lines.join(", ")))
}

impl Replacement {
    /// The bytes to replace, and what with.
    fn locate(self, file: &[u8], root: &Root) -> Result<(Range<usize>, String)> {
        let Self { mut old_text, mut new_text } = self;
        ensure!(!old_text.is_empty(), "oldText is empty");
        let has = |text: &str| memmem::find(file, text.as_bytes()).is_some();
        // `read` does not show carriage returns, so the model cannot give them back.
        if has("\r\n") && !old_text.contains('\r') && !(old_text.contains('\n') && has(&old_text)) {
            old_text = old_text.replace('\n', "\r\n");
            new_text = new_text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        let find_from =
            |from: usize| Some(from + memmem::find(&file[from..], old_text.as_bytes())?);
        let starts = std::iter::successors(find_from(0), |last| find_from(last + 1));
        match starts.take(MOST_PLACES_NAMED).collect::<Vec<_>>()[..] {
            [start] => Ok((start..start + old_text.len(), new_text)),
            [] => bail!("oldText is not in the file. {}", nearest(&root.text_of(file), &old_text)),
            ref several => {
                let lines: Vec<_> =
                    several.iter().map(|at| line_at(file, *at).to_string()).collect();
                bail!(
                    "oldText is in the file more than once, at lines {}: add the text around it",
                    lines.join(", ")
                )
            }
        }
    }
}

fn line_at(file: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &file[..offset]).count() + 1
}

/// Shows the lines that the model most likely meant.
fn nearest(text: &str, wanted: &str) -> String {
    fn start_of(line: &str) -> &str {
        &line[..line.floor_char_boundary(LONGEST_LINE)]
    }
    let lines: Vec<_> = text.lines().map(start_of).collect();
    let wanted: Vec<_> =
        wanted.trim().lines().take(MOST_LINES_SHOWN).map(|it| start_of(it).trim()).collect();
    let likeness = |start: usize| -> usize {
        lines[start..]
            .iter()
            .zip(&wanted)
            .map(|(line, wanted)| common_ends(line.trim(), wanted))
            .sum()
    };
    let enough = wanted.iter().map(|line| line.len()).sum::<usize>() / 2;
    match (0..lines.len()).rev().max_by_key(|start| likeness(*start)) {
        Some(start) if likeness(start) > enough => {
            let shown = (start + 1..).zip(&lines[start..]).take(wanted.len());
            let shown: String = shown.map(|(number, line)| numbered(number, line)).collect();
            format!("The nearest text is at line {}:\n{shown}", start + 1)
        }
        _ => "Nothing in it is close: read it again, and leave out the line numbers".into(),
    }
}

/// How many bytes two lines share at their starts and their ends.
fn common_ends(a: &str, b: &str) -> usize {
    let start = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let end = a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count();
    (start + end).min(a.len()).min(b.len())
}
