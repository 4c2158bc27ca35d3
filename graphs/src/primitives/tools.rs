//! The tools of agents, and what it means for an agent to be read-only. Tools go by Pi's names on
//! every back end, and Claude Code's names are understood too.

/// What a tool may do to files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Looks,
    Edits,
    Anything,
}

/// A tool's name, the tools that do its job in Claude Code, and its reach.
const TOOLS: [(&str, &[&str], Reach); 9] = [
    ("read", &["Read"], Reach::Looks),
    ("grep", &["Grep"], Reach::Looks),
    ("find", &["Glob"], Reach::Looks),
    ("ls", &["Glob"], Reach::Looks),
    ("bash", &["Bash"], Reach::Anything),
    ("edit", &["Edit", "NotebookEdit"], Reach::Edits),
    ("write", &["Write"], Reach::Edits),
    ("web_search", &["WebSearch"], Reach::Looks),
    ("web_fetch", &["WebFetch"], Reach::Looks),
];

/// Tools that only Claude Code has.
const CLAUDE_ONLY: [(&str, Reach); 5] = [
    ("ToolSearch", Reach::Looks),
    ("TodoWrite", Reach::Looks),
    ("Agent", Reach::Anything),
    ("Task", Reach::Anything),
    ("Skill", Reach::Anything),
];

/// Names that Claude Code once had, and that many personas still list.
const FORMER_NAMES: [(&str, &str); 3] =
    [("LS", "ls"), ("MultiEdit", "edit"), ("NotebookRead", "read")];

/// The tools that read the project. A role or a built-in persona has just these.
pub const READING: [&str; 4] = ["read", "grep", "find", "ls"];
pub const EDITING: [&str; 2] = ["edit", "write"];

/// The names of the built-in tools.
pub fn names() -> impl Iterator<Item = &'static str> + Clone {
    TOOLS.iter().map(|(name, ..)| *name)
}

pub fn common_name(tool: &str) -> &str {
    let current = TOOLS.iter().find(|(_, claude, _)| claude.contains(&tool)).map(|it| it.0);
    let former = || FORMER_NAMES.iter().find(|(former, _)| *former == tool).map(|it| it.1);
    current.or_else(former).unwrap_or(tool)
}

pub fn claude_names(tool: &str) -> Vec<&str> {
    let known = TOOLS.iter().find(|(name, ..)| *name == common_name(tool));
    known.map_or_else(|| vec![tool], |(_, claude, _)| claude.to_vec())
}

/// Whether some back end has a tool of this name without any extension.
pub fn is_built_in(tool: &str) -> bool {
    known_reach(tool).is_some()
}

fn known_reach(tool: &str) -> Option<Reach> {
    let mut known = TOOLS.iter().map(|(name, _, reach)| (*name, *reach)).chain(CLAUDE_ONLY);
    known.find(|(name, _)| *name == common_name(tool)).map(|(_, reach)| reach)
}

impl Reach {
    pub fn of(tool: &str) -> Self {
        known_reach(tool).unwrap_or(Self::Anything)
    }
}

/// The tools that an agent was given. As in Pi, an entry may be a pattern with `*`.
#[derive(Debug, Clone, Copy)]
pub struct ToolChoice<'a> {
    /// `None` is the back end's usual tools, and an empty list is no tools.
    pub listed: Option<&'a [String]>,
    pub excluded: &'a [String],
    /// Extensions may bring tools of any kind.
    pub has_extensions: bool,
}

impl ToolChoice<'_> {
    pub fn allows(self, tool: &str) -> bool {
        !self.excludes(tool) && self.listed.is_none_or(|listed| holds(listed, tool))
    }

    pub fn excludes(self, tool: &str) -> bool {
        holds(self.excluded, tool)
    }

    /// Whether none of its tools can change a file or run a command.
    pub fn is_read_only(self) -> bool {
        let is_harmless = |tool: &str| Reach::of(tool) == Reach::Looks || self.excludes(tool);
        match self.listed {
            Some(listed) => listed.iter().all(|tool| is_harmless(tool)),
            None => !self.has_extensions && names().all(is_harmless),
        }
    }
}

fn holds(list: &[String], tool: &str) -> bool {
    let tool = common_name(tool);
    let matches = |pattern: &str| {
        globset::Glob::new(pattern).is_ok_and(|it| it.compile_matcher().is_match(tool))
    };
    list.iter().any(|entry| common_name(entry) == tool || entry.contains('*') && matches(entry))
}
