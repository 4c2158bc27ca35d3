//! What an agent may use. The table of tools is shared with the checker and the outline.

use moonflow_graphs::primitives::tools::ToolChoice;
pub use moonflow_graphs::primitives::tools::{EDITING, READING, Reach, claude_names, common_name};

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

impl Access {
    pub fn allows(&self, tool: &str) -> bool {
        self.choice().allows(tool)
    }

    pub fn excludes(&self, tool: &str) -> bool {
        self.choice().excludes(tool)
    }

    pub fn is_read_only(&self) -> bool {
        self.choice().is_read_only()
    }

    fn choice(&self) -> ToolChoice<'_> {
        ToolChoice {
            listed: self.tools.as_deref(),
            excluded: &self.exclude_tools,
            has_extensions: !self.extensions.is_empty() || self.include_extensions == Some(true),
        }
    }
}
