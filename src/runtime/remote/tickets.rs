//! What a later attempt needs in order to collect the calls that this one has sent.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::messages::Task;
use super::parcels::Snapshot;
use crate::files::courier::Commit;
use crate::model::CallId;
use crate::project::private;

#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    pub task: Task,
    /// What went with it.
    pub sent: Snapshot,
    /// What would have gone with the call that now waits for it.
    pub wanted: Snapshot,
    /// The reply's parcel, once this machine has it.
    pub reply: Option<Commit>,
}

/// A folder among the run's private files, with a file for each call.
pub struct Tickets(pub PathBuf);

impl Tickets {
    pub fn keep(&self, call: CallId, ticket: &Ticket) -> Result<()> {
        private::write(&self.file(call), serde_json::to_string(ticket)?)
    }

    pub fn of(&self, call: CallId) -> Option<Ticket> {
        read(&self.file(call))
    }

    pub fn remove(&self, call: CallId) -> Result<()> {
        Ok(fs::remove_file(self.file(call))?)
    }

    /// The tasks whose replies have not been fetched.
    pub fn open_tasks(&self) -> Vec<Task> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let tickets = files.filter_map(|file| read(&file.path()));
        tickets.filter(|ticket| ticket.reply.is_none()).map(|ticket| ticket.task).collect()
    }

    pub fn remove_all(&self) {
        fs::remove_dir_all(&self.0).ok();
    }

    fn file(&self, call: CallId) -> PathBuf {
        self.0.join(call.to_string())
    }
}

fn read(file: &Path) -> Option<Ticket> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}
