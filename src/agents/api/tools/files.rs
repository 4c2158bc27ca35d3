//! `read` and `write`.

use std::fs;
use std::path::PathBuf;

use anyhow::ensure;
use serde::Deserialize;

use super::long_output::MOST_BYTES;
use super::root::Root;
use super::{Output, given};

const MOST_LINES: usize = 2000;
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Deserialize)]
pub struct Read {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
    column: Option<usize>,
}

#[derive(Deserialize)]
pub struct Write {
    path: String,
    content: String,
}

pub fn read(root: &Root, Read { path, offset, limit, column }: Read) -> Output {
    let file = existing_file(root.resolve_to_read(&path)?, &path)?;
    let text = root.text_of(&fs::read(file)?);
    ensure!(!text.contains('\0'), "{path} is not text");
    let (first, total) = (given(offset).unwrap_or(1), text.lines().count());
    if first > total {
        return Ok(format!("There are no lines there: the file has {total}."));
    }
    let mut shown = String::new();
    let mut column = given(column).unwrap_or(1);
    for (number, line) in (1..).zip(text.lines()).skip(first - 1) {
        let line = &line[line.floor_char_boundary(column - 1)..];
        let is_enough = number - first == given(limit).unwrap_or(MOST_LINES);
        if number > first && (is_enough || shown.len() + line.len() > MOST_BYTES) {
            return Ok(format!("{shown}[{path} has {total} lines: go on from offset {number}]"));
        }
        let fitting = &line[..line.floor_char_boundary(MOST_BYTES)];
        shown += &numbered(number, fitting);
        if fitting.len() < line.len() {
            let next = column + fitting.len();
            return Ok(format!(
                "{shown}[This line of {path} is cut: go on from offset {number}, column {next}]"
            ));
        }
        column = 1;
    }
    Ok(shown)
}

pub fn numbered(number: usize, line: &str) -> String {
    format!("{number}\t{line}\n")
}

pub fn write(root: &Root, Write { path, content }: Write) -> Output {
    let file = root.resolve(&path)?;
    ensure!(file.is_file() || !file.exists(), "{path} is not a file");
    crate::files::replace(&file, content.as_bytes())?;
    Ok(format!("Wrote {path}."))
}

/// Never a pipe or a device, which could block for ever.
pub fn existing_file(file: PathBuf, path: &str) -> anyhow::Result<PathBuf> {
    ensure!(file.is_file(), "there is no file {path}");
    ensure!(
        file.metadata()?.len() <= LARGEST_FILE,
        "{path} is over {} MB: use grep",
        LARGEST_FILE >> 20
    );
    Ok(file)
}
