//! Finds and reads the `.env` files that a project keeps out of git.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const LARGEST_FILE: u64 = 1 << 20;
const GENERATED: [&str; 6] = ["node_modules", "target", "venv", "vendor", "dist", "__pycache__"];
const EXAMPLES: [&str; 4] = ["example", "sample", "template", "dist"];

pub fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_named = name.starts_with(".env.") || name.ends_with(".env") || name == ".envrc";
    (is_named || name == ".dev.vars") && !name.split('.').any(|part| EXAMPLES.contains(&part))
}

/// Those nearest to `root` first. It opens no more folders once it has met `most_names`.
pub fn find(root: &Path, most_names: usize) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut folders = VecDeque::from([root.to_owned()]);
    let mut names_left = most_names;
    while names_left > 0 {
        let Some(folder) = folders.pop_front() else { break };
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            names_left = names_left.saturating_sub(1);
            let name = entry.file_name();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.extend(is_env_file(name.as_ref()).then(|| entry.path()));
            } else if !name.as_bytes().starts_with(b".") && !GENERATED.iter().any(|it| name == *it)
            {
                folders.push_back(entry.path());
            }
        }
    }
    found
}

/// What git tracks is no secret, and its values are likely to be in the source too.
pub fn untracked(dir: &Path, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    if files.is_empty() {
        return files;
    }
    let mut git = Command::new("git");
    git.args(["--literal-pathspecs", "-c", "core.fsmonitor=false", "ls-files", "-z", "--"]);
    git.args(&files).current_dir(dir).stdin(Stdio::null());
    let listed = git.output().map(|output| output.stdout).unwrap_or_default();
    let tracked = listed.split(|byte| *byte == 0).map(|name| dir.join(OsStr::from_bytes(name)));
    let tracked: Vec<_> = tracked.collect();
    files.retain(|file| !tracked.contains(file));
    files
}

/// Each name, what stands between it and its value (such as `="`), and the value.
pub fn read(path: &Path) -> Vec<[String; 3]> {
    if !path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FILE) {
        return Vec::new();
    }
    let bytes = std::fs::read(path).unwrap_or_default();
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let mut variables = Vec::new();
    let mut offset = 0;
    // The lines inside a quoted value are read too, since its quote may be a mistake.
    for line in text.split_inclusive(['\n', '\r']) {
        let rest = &text[offset..];
        offset += line.len();
        // A line that is commented out holds a secret all the same.
        let Some((before, after)) = line.split_once('=').or_else(|| line.split_once(':')) else {
            continue;
        };
        let name = before.trim_end().rsplit([' ', '\t', '#']).next().unwrap_or_default();
        let start = line.len() - after.trim_start_matches([' ', '\t']).len();
        let (start, value) = match quoted(&rest[start..]) {
            Some(value) => (start + 1, value),
            None => (start, line[start..].split(" #").next().unwrap_or_default().trim_end()),
        };
        variables.push([name, &rest[before.trim_end().len()..start], value].map(String::from));
    }
    variables
}

/// The inside of the quotes that `text` starts with, which may span lines.
fn quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|first| "\"'`".contains(*first))?;
    let inside = &text[1..];
    let mut ends = inside.match_indices(quote).map(|(at, _)| &inside[..at]);
    ends.find(|value| quote != '"' || !value.ends_with('\\'))
}
