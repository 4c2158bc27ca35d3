//! What `role` does, for the VM that runs it and the outline that draws it. Its default tools are
//! [`super::tools::READING`].

/// An option of a role that the workflow's input can replace.
pub struct Override {
    /// Also the input's field for all roles.
    pub option: &'static str,
    /// The input's field with a value for each role, which wins.
    pub by_role: &'static str,
    /// Only a list replaces it; otherwise only a text that is not empty.
    pub is_list: bool,
}

pub const OVERRIDES: [Override; 5] = [
    Override { option: "model", by_role: "models", is_list: false },
    Override { option: "effort", by_role: "efforts", is_list: false },
    Override { option: "tools", by_role: "toolsByRole", is_list: true },
    Override { option: "skills", by_role: "skillsByRole", is_list: true },
    Override { option: "excludeTools", by_role: "excludeByRole", is_list: true },
];
