//! Works out what the sandbox denied. The kernel tells only the process, so its errors are read.

use std::fmt;
use std::path::PathBuf;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::bubblewrap::Traffic;
use super::{Mechanism, Right, Rules};
use crate::model::{Confinement, SandboxLevel};
use crate::project::settings::user_file;

const LONGEST_LINE: usize = 4096;
const LONGEST_QUOTE: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Complaint {
    ReadOnly,
    Forbidden,
    Missing,
    Busy,
    Unreachable,
    Refused,
}

const COMPLAINTS: [(&str, Complaint); 18] = [
    ("read-only file system", Complaint::ReadOnly),
    ("EROFS:", Complaint::ReadOnly),
    ("write a readonly database", Complaint::ReadOnly),
    // Git, pushing to a repository on this machine.
    ("unable to create temporary object directory", Complaint::ReadOnly),
    ("permission denied", Complaint::Forbidden),
    ("operation not permitted", Complaint::Forbidden),
    ("EACCES", Complaint::Forbidden),
    ("no such file", Complaint::Missing),
    ("resource busy", Complaint::Busy),
    ("network is unreachable", Complaint::Unreachable),
    ("ENETUNREACH", Complaint::Unreachable),
    ("could not resolve host", Complaint::Unreachable),
    ("failure in name resolution", Complaint::Unreachable),
    ("EAI_AGAIN", Complaint::Unreachable),
    ("connection refused", Complaint::Refused),
    ("ECONNREFUSED", Complaint::Refused),
    ("cannot connect to", Complaint::Refused),
    ("failed to connect to", Complaint::Refused),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Denial {
    /// With the error, or the path.
    Write(String),
    Hidden(PathBuf),
    Network,
    /// Changes that could not be stopped, and were undone.
    Restored(Vec<PathBuf>),
    /// A change to the repository's branches, which could not be stopped.
    Commit,
}

impl fmt::Display for Denial {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(what) => write!(out, "a write ({what})"),
            Self::Hidden(path) => write!(out, "access to {}", path.display()),
            Self::Network => write!(out, "a connection to the network"),
            Self::Restored(paths) => {
                let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
                write!(out, "a change to {}, undone and kept as *.undone", paths.join(", "))
            }
            Self::Commit => write!(out, "a change to the repository's branches"),
        }
    }
}

impl Denial {
    /// A sentence that names what would allow it.
    pub fn explain(&self, confinement: Confinement) -> String {
        let file = user_file().unwrap_or_else(|_| "your settings".into());
        let setting =
            |key| format!("add the path to `{key}` under [sandbox] in {}", file.display());
        let remedy = match self {
            _ if confinement.repeat.is_some() => "resume with `--commands again`".into(),
            Self::Network => "take `network: false` off the call".into(),
            Self::Hidden(_) => setting("read"),
            _ if confinement.level == SandboxLevel::ReadOnly => {
                "use the sandbox level `workspace`, not `read-only`".into()
            }
            _ => setting("write") + "; temporary files belong in $TMPDIR",
        };
        format!("The sandbox denied {self}. To allow it, {remedy}.")
    }
}

/// For the output of a command that another program's sandbox confined: the line, if any, that
/// looks like a denial.
pub fn complaint_in(output: &str) -> Option<&str> {
    let is_denial = |line: &&str| match complaint(line.as_bytes()) {
        Some(Complaint::Missing | Complaint::Busy) => false,
        Some(_) => true,
        None => line.contains("<sandbox_violations>") || line.contains("by network allowlist"),
    };
    output.lines().find(is_denial).map(quoted)
}

fn complaint(line: &[u8]) -> Option<Complaint> {
    static FINDER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        let words = COMPLAINTS.map(|(words, _)| words);
        AhoCorasick::builder().ascii_case_insensitive(true).build(words).ok()
    });
    Some(COMPLAINTS[FINDER.as_ref()?.find(line)?.pattern().as_usize()].1)
}

fn quoted(line: &str) -> &str {
    &line[..line.floor_char_boundary(LONGEST_QUOTE)]
}

/// Reads a process's output for the first error that the sandbox would cause.
#[derive(Default)]
pub struct Listener {
    unfinished: Vec<u8>,
    denial: Option<Denial>,
}

impl Listener {
    pub fn hear(&mut self, output: &[u8], mechanism: &Mechanism, rules: &Rules) {
        if self.denial.is_some() {
            return;
        }
        self.unfinished.extend(output);
        let whole = memchr::memrchr(b'\n', &self.unfinished).map_or(0, |end| end + 1);
        let done = whole.max(self.unfinished.len().saturating_sub(LONGEST_LINE));
        let mut lines = self.unfinished[..done].split(|byte| *byte == b'\n');
        self.denial = lines.find_map(|line| {
            interpret(complaint(line)?, String::from_utf8_lossy(line).trim(), mechanism, rules)
        });
        self.unfinished.drain(..done);
    }

    pub fn denial(self, traffic: Option<Traffic>) -> Option<Denial> {
        match (self.denial, traffic) {
            // It only printed the words.
            (Some(Denial::Network), Some(traffic)) if !traffic.has_failures() => None,
            (None, Some(traffic)) if traffic.has_failures() && !traffic.had_own_server() => {
                Some(Denial::Network)
            }
            (denial, _) => denial,
        }
    }
}

fn interpret(
    complaint: Complaint,
    line: &str,
    mechanism: &Mechanism,
    rules: &Rules,
) -> Option<Denial> {
    let is_named = |path: &&std::path::Path| {
        let under_run = path.strip_prefix("/run").map(|rest| format!("run/{}", rest.display()));
        line.contains(&under_run.unwrap_or_else(|_| path.display().to_string()))
    };
    if let Some(path) = rules.paths_with(Right::None).find(is_named) {
        return Some(Denial::Hidden(path.into()));
    }
    let uses_mounts = matches!(mechanism, Mechanism::Bubblewrap(_));
    let is_offline = !rules.confinement.has_network();
    let write = || Denial::Write(quoted(line).into());
    match complaint {
        Complaint::ReadOnly => Some(write()),
        Complaint::Busy if line.contains(".git/config") => Some(write()),
        Complaint::Unreachable if is_offline => Some(Denial::Network),
        _ if uses_mounts => None,
        Complaint::Forbidden if is_offline && line.contains("connect") => Some(Denial::Network),
        Complaint::Forbidden => Some(write()),
        Complaint::Refused if is_offline => Some(Denial::Network),
        _ => None,
    }
}
