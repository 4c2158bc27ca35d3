//! `read`, `edit` and `write`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::root::Root;
use super::{Listing, Output};
use crate::project::read_text;

const MOST_LINES: usize = 2000;
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Deserialize)]
pub struct Read {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    path: String,
    old_text: String,
    new_text: String,
}

#[derive(Deserialize)]
pub struct Write {
    path: String,
    content: String,
}

pub fn read(root: &Root, Read { path, offset, limit }: Read) -> Output {
    let text = read_text(&existing_file(root, &path)?)?;
    ensure!(!text.contains('\0'), "{path} is not text");
    let skipped = offset.unwrap_or(1).saturating_sub(1);
    let mut listing = Listing::new(limit.unwrap_or(MOST_LINES));
    let shown = text.lines().skip(skipped).take_while(|line| listing.add(line)).count();
    let next = skipped.saturating_add(shown).saturating_add(1);
    Ok(listing.finish("There are no lines there.", &format!("go on from offset {next}")))
}

pub fn edit(root: &Root, Edit { path, mut old_text, mut new_text }: Edit) -> Output {
    let file = existing_file(root, &path)?;
    let text = fs::read_to_string(&file)?;
    // `read` does not show carriage returns, so the model cannot give them back.
    if text.contains("\r\n")
        && !old_text.contains('\r')
        && !(old_text.contains('\n') && text.contains(&old_text))
    {
        old_text = old_text.replace('\n', "\r\n");
        new_text = new_text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    let first = text.find(&old_text).with_context(|| format!("oldText is not in {path}"))?;
    ensure!(text.rfind(&old_text) == Some(first), "oldText is in {path} more than once");
    fs::write(file, text.replacen(&old_text, &new_text, 1))?;
    Ok(format!("Edited {path}."))
}

pub fn write(root: &Root, Write { path, content }: Write) -> Output {
    let file = root.resolve(&path)?;
    ensure!(file.is_file() || !file.exists(), "{path} is not a file");
    file.parent().map(fs::create_dir_all).transpose()?;
    fs::write(file, content)?;
    Ok(format!("Wrote {path}."))
}

/// Never a pipe or a device, which could block for ever.
fn existing_file(root: &Root, path: &str) -> anyhow::Result<PathBuf> {
    let file = root.resolve(path)?;
    ensure!(file.is_file(), "there is no file {path}");
    ensure!(file.metadata()?.len() <= LARGEST_FILE, "{path} is over {} MB", LARGEST_FILE >> 20);
    Ok(file)
}
