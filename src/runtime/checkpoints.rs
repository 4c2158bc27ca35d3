//! A script's calls on checkpoints.

use std::collections::HashMap;

use anyhow::Result;
use moonflow_vm::CheckpointAction;
use serde_json::{Value, json};

use super::disk::Disk;
use crate::engine::protocol::Ended;
use crate::engine::tree::reversed;
use crate::model::CallId;
use crate::model::files::{Edit, FilePath, Look};

/// How many edits the attempt had made at each checkpoint.
#[derive(Default)]
pub struct Checkpoints(HashMap<String, usize>);

pub struct CheckpointWork {
    pub name: String,
    pub action: CheckpointAction,
    /// Those that the run has made since the checkpoint.
    pub edits: Vec<Edit>,
}

impl Checkpoints {
    /// Gives the work its edits, out of all that the attempt has `made` or reused so far.
    pub fn place(&mut self, work: &mut CheckpointWork, made: &[Edit]) {
        let start = *self.0.entry(work.name.clone()).or_insert(made.len());
        work.edits = made.get(start..).unwrap_or_default().to_vec();
        if let Some(wanted) = work.named_files() {
            work.edits.retain(|edit| wanted.iter().any(|file| edit.path.within(file).is_some()));
        }
    }
}

impl CheckpointWork {
    fn named_files(&self) -> Option<Vec<FilePath>> {
        let CheckpointAction::Restore { files: Some(files) } = &self.action else { return None };
        Some(files.iter().map(|it| FilePath::project(it.trim_start_matches("./"))).collect())
    }

    /// It blocks. An error means that the files can no longer be followed.
    pub fn perform(mut self, disk: &Disk, call: CallId) -> Result<Ended> {
        let covered =
            disk.known.restorable(&self.edits, &self.named_files().unwrap_or_default())?;
        self.edits.retain(|edit| covered.contains(&edit.path));
        let covered = Vec::from_iter(covered);
        disk.notice(&covered, false)?;
        let looks = covered.into_iter().map(Look::File).collect();
        Ok(Ended { looks, ..Ended::of(self.act(disk, call)) })
    }

    fn act(&self, disk: &Disk, call: CallId) -> Result<Ended> {
        let plan = || disk.known.plan_restore(&self.edits);
        // What can no longer be taken back can still be shown.
        let changes = || match plan() {
            Ok(restoring) => restoring.iter().map(reversed).collect(),
            Err(_) => crate::files::net_edits(&self.edits),
        };
        match self.action {
            CheckpointAction::Mark => Ok(Ended::value(Value::Null)),
            CheckpointAction::Diff => Ok(Ended::value(disk.known.patch(&changes())?.into())),
            CheckpointAction::Files => Ok(Ended::value(names(&changes()))),
            CheckpointAction::Restore { .. } => {
                disk.change(call, || plan().map(|edits| (json!({"files": names(&edits)}), edits)))
            }
        }
    }
}

fn names(edits: &[Edit]) -> Value {
    edits.iter().map(|edit| edit.path.to_string()).collect()
}
