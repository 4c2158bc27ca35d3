//! A run: how it was launched, how it stands, and its log.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, IntoStaticStr};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RunState {
    Running,
    Completed,
    Failed,
    Cancelled,
    Paused,
    /// Never stored: a running record whose lock nobody holds.
    Stale,
}

/// How a run was launched. A resume carries it over, apart from what its flags change.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Launch {
    /// `project` or `global`.
    pub scope: String,
    /// The workflow's path; `None` for a built-in.
    pub file: Option<String>,
    /// Where the project was, since it may have been moved or copied since.
    pub project_dir: Option<String>,
    /// Where its worktrees were, which also differs from one machine to another.
    pub worktrees_dir: String,
    pub code_hash: String,
    pub background: bool,
    /// A model asked for the latest attempt, and not a person.
    pub by_model: bool,
    pub limits: super::Limits,
    pub backend: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// What `--sandbox` said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<super::SandboxLevel>,
    /// Its agents run on workers.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub remote: bool,
    pub seed: u64,
    /// Where the script's `Date` starts. A fork keeps its original's.
    pub clock_start: i64,
    pub time_zone: Option<String>,
    pub forked_from: Option<String>,
    /// The places that the run has left, each with the last attempt that ran there.
    pub earlier_dirs: Vec<(u32, Dirs)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dirs {
    pub project: String,
    pub worktrees: String,
}

impl Launch {
    pub fn dirs(&self) -> Option<Dirs> {
        Some(Dirs { project: self.project_dir.clone()?, worktrees: self.worktrees_dir.clone() })
    }
}

/// Tokens and money.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spend {
    pub tokens: u64,
    /// In US dollars, of the calls whose cost is known.
    pub known_cost: f64,
    /// Calls that used tokens at an unknown price.
    pub unpriced_calls: u32,
    /// The agents of runs that its own agents started. What they used is counted above.
    pub nested_agents: u32,
}

/// A run's counts, kept current so that nothing has to add up its calls.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Totals {
    /// Over all attempts.
    pub elapsed_ms: u64,
    pub agent_count: u32,
    pub peak_parallel_agents: u32,
    pub spend: Spend,
    /// From here on, of the latest attempt alone.
    pub cached_calls: u32,
    /// Agent calls that the script has made, and those that have ended. Both include reused ones.
    pub agents_asked: u32,
    pub agents_ended: u32,
    pub parallel_agents: u32,
    /// Items of fan-outs that have not started, and so have not yet asked for an agent.
    pub waiting_items: u32,
    pub commands: u32,
    pub artifacts: u32,
    pub waiting_questions: u32,
    pub integrity: Integrity,
    pub phase: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<super::Verdict>,
}

/// What went wrong. A failure that the script retried with success is not counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Integrity {
    pub failed_agents: u32,
    pub empty_output_agents: u32,
    /// Stopped at the model's token limit.
    pub output_truncated_agents: u32,
    pub stdout_truncated_agents: u32,
    pub timed_out_agents: u32,
    pub schema_failed_agents: u32,
    /// Refused by `maxAgents` or a budget.
    pub skipped_agents: u32,
    pub failed_branches: u32,
    /// Results that were used although the files are not what their calls saw.
    pub stale_results: u32,
}

impl Integrity {
    /// False makes a completed run exit with 3, and resumable.
    pub fn is_whole(&self) -> bool {
        !self.has_failures() && self.stale_results == 0
    }

    pub fn has_failures(&self) -> bool {
        self.failed_agents + self.skipped_agents + self.failed_branches > 0
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum LogKind {
    /// From the script's `log` or `console`.
    #[default]
    Script,
    /// The message is the phase's label.
    Phase,
    /// From moonflow itself.
    Note,
    Warning,
    /// An item's own error. One that an agent's failure caused is told as that agent's.
    BranchFailed,
}

/// A resume runs the script from the top, so each attempt logs afresh.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LogEntry {
    pub time: i64,
    pub kind: LogKind,
    pub message: String,
    pub details: Option<Value>,
    pub workflow: Option<String>,
    pub node: Option<u32>,
}
