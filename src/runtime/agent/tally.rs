//! Makes the runs that agents start count against the run above them.
//!
//! Each run has a file to which it and all runs below it add lines. Every reader sees the lines in
//! one order, so they agree without a lock, which a suspended process could hold for ever.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::fcntl::OFlag;
use serde::{Deserialize, Serialize};

use crate::model::{Limits, Spend};
use crate::project::private;

/// The tallies of the runs above this process, as a list of paths.
pub const VARIABLE: &str = "MOONFLOW_TALLIES";
const LONGEST_LINE: u64 = 1024;

#[derive(Serialize, Deserialize)]
enum Entry {
    /// Only from the file's own run.
    Limits(Limits),
    Launch,
    Spent(Spend),
}

pub struct Tally {
    writer: File,
    reader: BufReader<File>,
    /// The start of a line whose end has not been written yet.
    line: Vec<u8>,
    /// Tells this run's lines from the others'.
    author: u32,
    pub limits: Option<Limits>,
    launches: u32,
    /// What other runs have launched and spent.
    pub others: Spend,
    pub refused_to_others: u32,
    /// Set if this is the run's own. Agents can write to the file, so it takes no limits from there.
    own_path: Option<PathBuf>,
}

impl Tally {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        // A run left over from an earlier attempt may still be writing to the old one.
        fs::remove_file(&path).ok();
        let mut tally = Self::of(private::append(&path)?, &path)?;
        tally.own_path = Some(path);
        Ok(tally)
    }

    /// The tallies of the runs above this one. A run that has ended has none.
    pub fn inherited() -> io::Result<Vec<Self>> {
        let open = |path: PathBuf| {
            let mut options = File::options();
            options.append(true).custom_flags(OFlag::O_NONBLOCK.bits());
            match options.open(&path) {
                Err(error) if crate::project::is_missing(&error) => None,
                Err(error) => Some(Err(io::Error::other(format!(
                    "cannot count against the run above this one, in {}: {error}",
                    path.display()
                )))),
                Ok(file) => Some(Self::of(file, &path)),
            }
        };
        inherited_paths().into_iter().filter_map(open).collect()
    }

    fn of(writer: File, path: &Path) -> io::Result<Self> {
        if !writer.metadata()?.is_file() {
            return Err(io::Error::other(format!("{} is not a regular file", path.display())));
        }
        Ok(Self {
            writer,
            reader: BufReader::new(File::open(path)?),
            line: Vec::new(),
            author: fastrand::u32(..),
            limits: None,
            launches: 0,
            others: Spend::default(),
            refused_to_others: 0,
            own_path: None,
        })
    }

    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = Some(limits);
        self.add(Entry::Limits(limits));
    }

    pub fn add_spend(&mut self, spend: Spend) {
        self.add(Entry::Spent(spend));
    }

    /// Asks to launch one agent, and says whether `max_agents` allows it.
    pub fn launch(&mut self) -> bool {
        self.add(Entry::Launch);
        self.catch_up().unwrap_or(true)
    }

    fn add(&mut self, entry: Entry) {
        let mut line = serde_json::to_vec(&(self.author, entry)).unwrap_or_default();
        line.push(b'\n');
        // A run keeps its own count whatever becomes of the file.
        self.writer.write_all(&line).ok();
    }

    /// Reads the new lines. If one was a launch of this run's, says whether that was allowed.
    pub fn catch_up(&mut self) -> Option<bool> {
        let mut own_launch = None;
        while let Ok(1..) =
            self.reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut self.line)
        {
            if self.line.ends_with(b"\n") || self.line.len() as u64 >= LONGEST_LINE {
                let entry = serde_json::from_slice(&std::mem::take(&mut self.line));
                own_launch =
                    entry.ok().and_then(|(by, entry)| self.apply(by, entry)).or(own_launch);
            }
        }
        own_launch
    }

    fn apply(&mut self, author: u32, entry: Entry) -> Option<bool> {
        let is_own = author == self.author;
        match entry {
            Entry::Limits(limits) if self.own_path.is_none() => self.limits = Some(limits),
            Entry::Spent(spend) if !is_own => {
                self.others +=
                    Spend { known_cost: spend.known_cost.max(0.0), nested_agents: 0, ..spend };
            }
            Entry::Limits(_) | Entry::Spent(_) => {}
            Entry::Launch => {
                let is_allowed = self.limits.is_none_or(|it| self.launches < it.max_agents);
                self.launches += u32::from(is_allowed);
                if is_own {
                    return Some(is_allowed);
                }
                self.others += Spend { nested_agents: is_allowed.into(), ..Spend::default() };
                self.refused_to_others += u32::from(!is_allowed);
            }
        }
        None
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        self.own_path.as_ref().map(fs::remove_file);
    }
}

fn inherited_paths() -> Vec<PathBuf> {
    std::env::var(VARIABLE)
        .ok()
        .and_then(|list| serde_json::from_str(&list).ok())
        .unwrap_or_default()
}

/// The value of [`VARIABLE`] for the agents of the run whose tally is `own`.
pub fn for_agents(own: &Path) -> String {
    let mut paths = inherited_paths();
    paths.push(own.into());
    serde_json::to_string(&paths).unwrap_or_default()
}
