//! The primitives that a workflow can call.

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
    Fetch,
    Sleep,
    Log,
    Phase,
}
