//! The one table of what a workflow can call. It feeds the checker, the runtime, the editor types
//! and the reference page.

mod declarations;
mod globals;
pub mod locales;
mod options;
mod reference;
pub mod restrictions;
pub mod role;
mod signatures;
pub mod tools;

pub use declarations::type_declarations;
pub use globals::*;
pub use options::*;
pub use reference::reference_page;
pub use signatures::Signature;

use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumString, IntoStaticStr};

/// A global whose calls are nodes of the plan. Its string form is its name in JavaScript.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    EnumIter,
    EnumString,
    IntoStaticStr,
    strum::Display,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Primitive {
    Agent,
    Agents,
    Parallel,
    Pipeline,
    Race,
    Ask,
    Bash,
    Workflow,
    ReadFile,
    WriteFile,
    AppendFile,
    ListFiles,
    WriteArtifact,
    AppendArtifact,
    ListWorkflows,
    CheckWorkflow,
    Worktree,
    Checkpoint,
    Fetch,
    Sleep,
    Log,
    Phase,
    Verdict,
}

impl Primitive {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether the `ctx` of an exported entry point has it as a method.
    pub fn is_on_context(self) -> bool {
        !matches!(self, Self::Phase | Self::Fetch)
    }
}
