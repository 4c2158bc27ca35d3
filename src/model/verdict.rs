//! Whether a run passed, by its script's own judgement.

use serde::{Deserialize, Serialize};

use super::Totals;
use super::format::clip;

const REASON_LENGTH: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub passed: bool,
    pub reason: String,
    /// The sub-workflow that gave it; `None` for the run's own script.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
}

impl Totals {
    /// The script's own verdict outranks a sub-workflow's, and of equals the first no stands.
    pub fn give_verdict(&mut self, passed: bool, reason: &str, workflow: Option<String>) {
        let new = Verdict { passed, reason: clip(reason, REASON_LENGTH).into_owned(), workflow };
        let rank = |verdict: &Verdict| (verdict.workflow.is_none(), !verdict.passed);
        if self.verdict.as_ref().is_none_or(|old| rank(&new) > rank(old)) {
            self.verdict = Some(new);
        }
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(if self.passed { "passed" } else { "not passed" })?;
        if let Some(workflow) = &self.workflow {
            write!(out, ", says {workflow}")?;
        }
        if self.reason.is_empty() { Ok(()) } else { write!(out, ": {}", self.reason) }
    }
}
