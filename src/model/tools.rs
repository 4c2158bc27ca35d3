//! Tools go by Pi's names on every back end. Claude Code's names are understood too.

/// What an agent may use. Tools go by Pi's names on every back end.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Access {
    /// `None` is the back end's usual tools, and an empty list is no tools.
    pub tools: Option<Vec<String>>,
    pub exclude_tools: Vec<String>,
    pub skills: Vec<String>,
    pub include_skills: Option<bool>,
    pub extensions: Vec<String>,
    pub include_extensions: Option<bool>,
}

/// Pi's name, then Claude Code's. A name may stand for several.
const NAMES: [(&str, &str); 10] = [
    ("read", "Read"),
    ("grep", "Grep"),
    ("find", "Glob"),
    ("ls", "Glob"),
    ("bash", "Bash"),
    ("edit", "Edit"),
    ("edit", "NotebookEdit"),
    ("write", "Write"),
    ("web_search", "WebSearch"),
    ("web_fetch", "WebFetch"),
];

pub const READING: [&str; 4] = ["read", "grep", "find", "ls"];
pub const EDITING: [&str; 2] = ["edit", "write"];

pub fn common_name(tool: &str) -> &str {
    NAMES.iter().find(|(_, claude)| *claude == tool).map_or(tool, |(common, _)| common)
}

pub fn claude_names(tool: &str) -> Vec<&str> {
    let known: Vec<_> = NAMES.iter().filter(|(name, _)| *name == tool).map(|(_, it)| *it).collect();
    if known.is_empty() { vec![tool] } else { known }
}

/// What a tool may do to files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Looks,
    Edits,
    Anything,
}

impl Reach {
    pub fn of(tool: &str) -> Self {
        match common_name(tool) {
            "web_search" | "web_fetch" | "ToolSearch" | "TodoWrite" => Self::Looks,
            tool if READING.contains(&tool) => Self::Looks,
            tool if EDITING.contains(&tool) => Self::Edits,
            _ => Self::Anything,
        }
    }
}

impl Access {
    pub fn allows(&self, tool: &str) -> bool {
        !self.excludes(tool) && self.tools.as_ref().is_none_or(|tools| names(tools, tool))
    }

    pub fn excludes(&self, tool: &str) -> bool {
        names(&self.exclude_tools, tool)
    }

    pub fn is_read_only(&self) -> bool {
        !self.allows("bash") && !EDITING.iter().any(|tool| self.allows(tool))
    }
}

/// As in Pi, an entry may be a pattern with `*`.
fn names(list: &[String], tool: &str) -> bool {
    let matches = |pattern: &str| {
        globset::Glob::new(pattern).is_ok_and(|it| it.compile_matcher().is_match(tool))
    };
    list.iter().any(|entry| common_name(entry) == tool || entry.contains('*') && matches(entry))
}
