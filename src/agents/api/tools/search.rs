//! `grep`, `find` and `ls`, on ripgrep's libraries. None follows a link that it meets.

use std::io;
use std::path::PathBuf;

use anyhow::ensure;
use globset::GlobBuilder;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::WalkBuilder;
use serde::Deserialize;

use super::long_output::Listing;
use super::root::Root;
use super::{Output, given};
use crate::project::layout;

const LONGEST_MATCH: usize = 500;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grep {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
    ignore_case: Option<bool>,
    literal: Option<bool>,
    context: Option<usize>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
pub struct Find {
    pattern: String,
    path: Option<String>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
pub struct List {
    path: Option<String>,
    limit: Option<usize>,
}

pub fn grep(root: &Root, grep: Grep) -> Output {
    let matcher = RegexMatcherBuilder::new()
        .case_insensitive(grep.ignore_case == Some(true))
        .fixed_strings(grep.literal == Some(true))
        .line_terminator(Some(b'\n'))
        .build(&grep.pattern)?;
    let context = grep.context.unwrap_or(0).min(100);
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .before_context(context)
        .after_context(context)
        .build();
    let mut listing =
        Listing::new(given(grep.limit).unwrap_or(100).saturating_mul(2 * context + 1));
    for file in
        files(root, grep.path, grep.glob.as_deref().filter(|it| !it.is_empty()).unwrap_or("*"))?
    {
        let sink = Matches { file: root.show(&file), listing: &mut listing, root };
        if let Err(error) = searcher.search_path(&matcher, &file, sink) {
            listing.add(&format!("{} could not be searched: {error}", root.show(&file)));
        }
        if listing.is_full() {
            break;
        }
    }
    Ok(listing.finish("No matches.", &root.outputs))
}

pub fn find(root: &Root, Find { pattern, path, limit }: Find) -> Output {
    let mut listing = Listing::new(given(limit).unwrap_or(1000));
    files(root, path, &pattern)?.all(|file| listing.add(&root.show(&file)));
    Ok(listing.finish("No files match.", &root.outputs))
}

pub fn list(root: &Root, List { path, limit }: List) -> Output {
    let mut names = Vec::new();
    for entry in root.resolve(&path.unwrap_or_default())?.read_dir()? {
        let entry = entry?;
        let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
        names.push(format!("{}{slash}", entry.file_name().display()));
    }
    names.sort();
    let mut listing = Listing::new(given(limit).unwrap_or(500));
    names.iter().all(|name| listing.add(name));
    Ok(listing.finish("The directory is empty.", &root.outputs))
}

/// The glob may match at any depth.
fn files<'a>(
    root: &'a Root,
    under: Option<String>,
    glob: &str,
) -> anyhow::Result<impl Iterator<Item = PathBuf> + use<'a>> {
    let start = root.resolve_to_read(&under.unwrap_or_default())?;
    ensure!(start.exists(), "there is no {}", root.show(&start));
    let glob = format!("**/{}", glob.trim_start_matches("./"));
    let glob = GlobBuilder::new(&glob).literal_separator(true).build()?.compile_matcher();
    let walk = WalkBuilder::new(start)
        .hidden(false)
        .require_git(false)
        .filter_entry(|entry| entry.file_name() != ".git" && !layout::is_journal(entry.path()))
        .sort_by_file_name(Ord::cmp)
        .build();
    let entries = walk.take_while(|_| !root.is_stopped()).flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    Ok(files.map(|entry| entry.into_path()).filter(move |file| glob.is_match(root.show(file))))
}

struct Matches<'a> {
    file: String,
    listing: &'a mut Listing,
    root: &'a Root,
}

impl Matches<'_> {
    fn add(&mut self, mark: char, number: Option<u64>, line: &[u8]) -> io::Result<bool> {
        let whole = self.root.text_of(line);
        let text = &whole[..whole.floor_char_boundary(LONGEST_MATCH)];
        let cut = if text.len() < whole.trim_end().len() { " [cut: read shows all]" } else { "" };
        let (file, number) = (&self.file, number.unwrap_or(0));
        Ok(self.listing.add(&format!("{file}{mark}{number}{mark} {}{cut}", text.trim_end())))
    }
}

impl Sink for Matches<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        self.add(':', line.line_number(), line.bytes())
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.add('-', line.line_number(), line.bytes())
    }
}
