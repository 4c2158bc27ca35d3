//! A run, without its calls, logs and large values.

use std::path::PathBuf;

use anyhow::Result;

use super::location::Location;
use super::lock;
use crate::model::{Launch, RunState, Totals};
use crate::project::{layout, now_ms, read_text};

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Run {
    pub id: String,
    pub workflow: String,
    /// Its folder, for people to open.
    #[serde(skip)]
    pub dir: PathBuf,
    /// Outside the working tree. It moves with the project, and goes when the run is deleted.
    #[serde(skip)]
    pub private_dir: PathBuf,
    /// `Running` only if its process was alive when it was read.
    pub state: RunState,
    pub attempt: u32,
    pub started_at: i64,
    pub updated_at: i64,
    pub ended_at: Option<i64>,
    /// Grows with every commit.
    pub revision: i64,
    pub owner: Option<String>,
    pub launch: Launch,
    pub totals: Totals,
    pub error: Option<String>,
}

impl Run {
    /// A run of which nothing is known but what its id says.
    pub(super) fn named(location: &Location, id: &str) -> Self {
        let (started_at, workflow) = crate::project::names::parts_of_run_id(id).unwrap_or((0, id));
        Self {
            id: id.into(),
            workflow: workflow.into(),
            dir: location.folder(id),
            private_dir: location.private_dir(id),
            state: RunState::Failed,
            attempt: 1,
            started_at,
            updated_at: started_at,
            ended_at: None,
            revision: -1,
            owner: None,
            launch: Launch::default(),
            totals: Totals::default(),
            error: None,
        }
    }

    /// Stands in a listing for a run whose journal cannot be read.
    pub(super) fn unreadable(location: &Location, id: &str, cause: &anyhow::Error) -> Self {
        let run = Self { error: Some(format!("{cause:#}")), ..Self::named(location, id) };
        if lock::is_live(&run.private_dir) { Self { state: RunState::Running, ..run } } else { run }
    }

    pub fn is_live(&self) -> bool {
        self.state == RunState::Running
    }

    /// It was live when it was read, and is not any more.
    pub fn has_died(&self) -> bool {
        self.is_live() && !lock::is_live(&self.private_dir)
    }

    /// Completed, but with failed calls or branches.
    pub fn is_partial(&self) -> bool {
        self.state == RunState::Completed && !self.totals.integrity.is_whole()
    }

    /// Completed, with the verdict no.
    pub fn is_rejected(&self) -> bool {
        self.state == RunState::Completed
            && self.totals.verdict.as_ref().is_some_and(|verdict| !verdict.passed)
    }

    /// Completed, with nothing failed and no verdict against it.
    pub fn is_ok(&self) -> bool {
        self.state == RunState::Completed && !self.is_partial() && !self.is_rejected()
    }

    /// Without `--force`.
    pub fn is_resumable(&self) -> bool {
        self.is_partial() || !matches!(self.state, RunState::Running | RunState::Completed)
    }

    /// Over all attempts, up to now if it is live.
    pub fn elapsed_ms(&self) -> u64 {
        let unrecorded = self.last_seen() - self.updated_at;
        self.totals.elapsed_ms + u64::try_from(unrecorded).unwrap_or(0)
    }

    /// The latest time at which it is known to have been running.
    pub fn last_seen(&self) -> i64 {
        if self.is_live() { now_ms() } else { self.updated_at }
    }

    pub fn icon(&self) -> &'static str {
        match self.state {
            RunState::Running => "▶",
            RunState::Completed if self.is_rejected() => "✗",
            RunState::Completed if self.is_partial() => "!",
            RunState::Completed => "✓",
            RunState::Failed => "✗",
            RunState::Cancelled => "■",
            RunState::Paused => "‖",
            RunState::Stale => "?",
        }
    }

    /// The state in words that never pass failed work off as a success.
    pub fn status(&self) -> String {
        match self.state {
            RunState::Running if self.totals.waiting_questions > 0 => {
                "waiting for an answer".into()
            }
            RunState::Completed if self.is_rejected() => "did not pass".into(),
            RunState::Completed if self.is_partial() => "completed with failures".into(),
            state => state.to_string(),
        }
    }

    /// The random end of its id, which is enough to name it.
    pub fn short_id(&self) -> &str {
        self.id.rsplit('-').next().unwrap_or(&self.id)
    }

    pub fn launched_source(&self) -> Result<String> {
        read_text(&self.dir.join(layout::SOURCE))
    }
}
