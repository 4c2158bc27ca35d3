//! An error as data: what `--json` prints, and what crosses from one process to another.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::UsageError;
use crate::runtime::prepare::Rejected;

#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
#[error("{error}")]
pub struct Problem {
    pub kind: ProblemKind,
    pub error: String,
    /// What the check found, if it was the check that refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProblemKind {
    /// It cannot be done as it was asked for.
    Usage,
    Failure,
}

impl Problem {
    pub fn of(error: &anyhow::Error) -> Self {
        if let Some(problem) = error.downcast_ref::<Self>() {
            return problem.clone();
        }
        let diagnostics = error.downcast_ref().map(|Rejected(found)| json!(found));
        let is_usage = diagnostics.is_some() || error.chain().any(|cause| cause.is::<UsageError>());
        let kind = if is_usage { ProblemKind::Usage } else { ProblemKind::Failure };
        Self { kind, error: format!("{error:#}"), diagnostics }
    }
}
