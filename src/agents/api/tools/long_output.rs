//! Output that is too long to give the model at once. It gets a part, and a file with the whole.

use std::path::{Path, PathBuf};

use crate::agents::streams::{Lines, Log};
use crate::process::Secrets;

/// The most that one call gives the model.
pub const MOST_BYTES: usize = 50 << 10;
/// A search stops when it has found this much.
const MOST_FOUND: usize = 8 << 20;
const MARK: &str = ".output-";

/// The files lie beside the agent's logs, and are masked as they are.
#[derive(Clone)]
pub struct OutputFiles {
    /// What their paths start with.
    stem: Option<PathBuf>,
    pub secrets: Secrets,
}

impl OutputFiles {
    pub fn beside(log: Option<&Path>, secrets: Secrets) -> Self {
        Self { stem: log.map(|log| log.with_extension("").with_extension("")), secrets }
    }

    /// Those of the run's other calls count too, since a session may be passed on.
    pub fn has(&self, real_path: &Path) -> bool {
        let is_named_so =
            real_path.file_name().is_some_and(|it| it.to_string_lossy().contains(MARK));
        let folder = || self.stem.as_ref()?.parent()?.canonicalize().ok();
        is_named_so && folder().is_some_and(|folder| real_path.parent() == Some(&folder))
    }

    pub fn new_path(&self) -> Option<PathBuf> {
        Some(format!("{}{MARK}{:08x}.txt", self.stem.as_ref()?.display(), fastrand::u32(..)).into())
    }
}

fn where_it_is(path: Option<&Path>, log: Log<'_>) -> String {
    match (log.close(), path) {
        (Some(trouble), _) => trouble,
        (None, Some(path)) => format!("All of it is in {}", path.display()),
        (None, None) => "It was not kept".into(),
    }
}

/// What a search found. The model gets its start.
pub struct Listing {
    text: String,
    lines_left: usize,
    /// The length of the part that the model gets.
    shown: usize,
}

impl Listing {
    pub fn new(most_lines: usize) -> Self {
        Self { text: String::new(), lines_left: most_lines, shown: 0 }
    }

    /// Says whether there is room for more.
    pub fn add(&mut self, line: &str) -> bool {
        self.text.extend([line, "\n"]);
        if self.lines_left > 0 && self.text.len() <= MOST_BYTES {
            self.lines_left -= 1;
            self.shown = self.text.len();
        }
        !self.is_full()
    }

    pub fn is_full(&self) -> bool {
        self.text.len() > MOST_FOUND
    }

    pub fn finish(self, if_empty: &str, files: &OutputFiles) -> String {
        let (shown, rest) = self.text.split_at(self.shown);
        if rest.is_empty() {
            return if shown.is_empty() { if_empty } else { shown }.into();
        }
        let path = files.new_path();
        let mut log = Log::new(path.as_deref(), &files.secrets);
        log.append(self.text.as_bytes());
        let gave_up = if self.is_full() { ", and the search stopped there" } else { "" };
        let (more, whole) = (rest.lines().count(), where_it_is(path.as_deref(), log));
        format!("{shown}[Lines left out: {more}{gave_up}. {whole} ]")
    }
}

/// What a command writes. The model gets its end.
pub struct Tail<'a> {
    path: Option<&'a Path>,
    log: Log<'a>,
    lines: Lines,
    end: Vec<u8>,
    dropped: usize,
}

impl<'a> Tail<'a> {
    pub fn new(path: Option<&'a Path>, secrets: &'a Secrets) -> Self {
        Self {
            path,
            log: Log::new(path, secrets),
            lines: Lines::default(),
            end: Vec::new(),
            dropped: 0,
        }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.end.extend(bytes);
        if self.end.len() <= MOST_BYTES {
            return;
        }
        let unwritten = if self.dropped == 0 { &self.end } else { bytes };
        self.log.append(&self.lines.complete(unwritten));
        if self.lines.overflowed() {
            self.log.append(&self.lines.rest());
        }
        self.dropped += self.end.drain(..self.end.len() - MOST_BYTES).len();
    }

    pub fn finish(mut self) -> String {
        if self.dropped == 0 {
            return if self.end.is_empty() {
                "(no output)".into()
            } else {
                String::from_utf8_lossy(&self.end).into()
            };
        }
        self.log.append(&self.lines.rest());
        // The end of a secret would not be masked, so the first, broken word goes too.
        let broken =
            self.end.iter().position(u8::is_ascii_whitespace).filter(|at| *at < MOST_BYTES / 2);
        let start = broken.map_or(MOST_BYTES / 2, |at| at + 1);
        let (dropped, whole) = (self.dropped + start, where_it_is(self.path, self.log));
        format!(
            "[The first {dropped} bytes are left out. {whole} ]\n{}",
            String::from_utf8_lossy(&self.end[start..])
        )
    }
}
