//! What one use of a tool, or one command, reads and writes. Paths are absolute, and may lie
//! outside the project. In any doubt the answer is the wider one.

mod pattern;
mod programs;
mod shell;

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::tools::{Reach, common_name};
use pattern::{Pattern, Syntax};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Touch {
    Read(PathBuf),
    Edit(PathBuf),
    /// The names in a folder.
    Names(PathBuf),
    /// The names in a folder and in all below it.
    AllNames(PathBuf),
    /// Every file in a folder and below it.
    Folder(PathBuf),
    /// The scope is a file or a folder. The pattern is for the `regex` crate.
    Search {
        scope: PathBuf,
        pattern: String,
    },
    Web,
    Anything,
}

impl Touch {
    pub fn of_tool(name: &str, arguments: &Value, cwd: &Path) -> Vec<Self> {
        of_known_tool(common_name(name), arguments, cwd).unwrap_or_else(|| vec![Self::Anything])
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Read(path) | Self::Edit(path) | Self::Search { scope: path, .. } => Some(path),
            Self::Names(path) | Self::AllNames(path) | Self::Folder(path) => Some(path),
            Self::Web | Self::Anything => None,
        }
    }

    /// The same, done to another path.
    pub fn at(&self, other: PathBuf) -> Self {
        match self {
            Self::Read(_) => Self::Read(other),
            Self::Edit(_) => Self::Edit(other),
            Self::Names(_) => Self::Names(other),
            Self::AllNames(_) => Self::AllNames(other),
            Self::Folder(_) => Self::Folder(other),
            Self::Search { pattern, .. } => Self::Search { scope: other, pattern: pattern.clone() },
            Self::Web | Self::Anything => self.clone(),
        }
    }

    /// `[Anything]` unless all of it is plain reading commands.
    pub fn of_command(command: &str, cwd: &Path) -> Vec<Self> {
        programs::of_script(command, cwd).unwrap_or_else(|| vec![Self::Anything])
    }
}

fn of_known_tool(name: &str, arguments: &Value, cwd: &Path) -> Option<Vec<Touch>> {
    let text = |keys: &[&str]| keys.iter().find_map(|key| arguments[key].as_str());
    let is_set = |keys: &[&str]| keys.iter().any(|key| arguments[key] == true);
    let named = text(&["path", "file_path", "notebook_path"]);
    let path = match named {
        Some(path) if path.starts_with('~') => return None,
        // Pi drops the `@` with which people mention a file, and others do not.
        Some(path) if path.starts_with('@') => return with_and_without_mention(name, path, cwd),
        Some(path) => cwd.join(path),
        None => cwd.to_owned(),
    };
    let touch = match name {
        "read" if named.is_some() => Touch::Read(path),
        "edit" | "write" if named.is_some() => Touch::Edit(path),
        "ls" => Touch::Names(path),
        // Some tools let a pattern match at any depth.
        "find" => match text(&["pattern"]).unwrap_or_default() {
            outside if outside.starts_with('/') || outside.starts_with("../") => {
                Touch::AllNames(fixed_folder(&path, outside)?)
            }
            _ => Touch::AllNames(path),
        },
        "grep" => {
            let syntax = if is_set(&["literal"]) { Syntax::Literal } else { Syntax::Rust };
            let pattern = Pattern {
                alternatives: vec![text(&["pattern"])?],
                syntax,
                ignores_case: is_set(&["ignoreCase", "-i"]),
                spans_lines: is_set(&["multiline"]),
            };
            pattern.search(path)
        }
        "web_search" | "web_fetch" => Touch::Web,
        "bash" => {
            let cwd = cwd.join(text(&["cwd", "workdir"]).unwrap_or_default());
            return programs::of_script(text(&["command"])?, &cwd);
        }
        "read" => return None,
        other => return (Reach::of(other) == Reach::Looks).then(Vec::new),
    };
    Some(vec![touch])
}

fn with_and_without_mention(name: &str, path: &str, cwd: &Path) -> Option<Vec<Touch>> {
    let paths = [path, &path[1..]].map(|path| cwd.join(path));
    let touch = match name {
        "edit" | "write" => Touch::Edit,
        "read" => Touch::Read,
        _ => Touch::Folder,
    };
    Some(paths.map(touch).into())
}

/// The folder that holds whatever a glob can match.
fn fixed_folder(base: &Path, glob: &str) -> Option<PathBuf> {
    let first_wildcard = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
    let (fixed, rest) = glob.split_at(glob[..first_wildcard].rfind('/').map_or(0, |at| at + 1));
    (!rest.contains("..")).then(|| base.join(fixed))
}
