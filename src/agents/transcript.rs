//! An agent's turns, tool calls and results, as Markdown for a person to read.

use std::path::Path;

use super::streams::Log;
use crate::process::Secrets;

/// How much of a prompt, or of a tool's arguments or result, is shown. The journal has the whole prompt.
const LONGEST_EXCERPT: usize = 4000;

pub struct Transcript<'a> {
    log: Log<'a>,
    secrets: &'a Secrets,
}

impl<'a> Transcript<'a> {
    pub fn new(path: Option<&'a Path>, secrets: &'a Secrets) -> Self {
        Self { log: Log::new(path, secrets), secrets }
    }

    /// The text is indented as a block of code, so that nothing in it is a heading, a link or HTML.
    pub fn whole(&mut self, heading: &str, text: &str) {
        // A heading may hold the name of a tool, which is the model's word.
        let is_markup = |letter: char| !letter.is_alphanumeric() && !"_-".contains(letter);
        let mut entry = format!("## {}\n", heading.replace(is_markup, " "));
        for line in self.secrets.mask(text).trim_end().lines().flat_map(|it| it.split('\r')) {
            entry.extend(["    ", line, "\n"]);
        }
        self.log.append(entry.as_bytes());
    }

    pub fn excerpt(&mut self, heading: &str, text: &str) {
        // A secret that is cut in two could no longer be masked.
        let text = self.secrets.mask(text);
        let (shown, rest) = text.split_at(text.floor_char_boundary(LONGEST_EXCERPT));
        match rest.len() {
            0 => self.whole(heading, shown),
            more => self.whole(heading, &format!("{shown}\n… and {more} more bytes")),
        }
    }

    /// Says why it is incomplete, if it is.
    pub fn close(self) -> Option<String> {
        self.log.close()
    }
}
