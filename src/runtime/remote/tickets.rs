//! What a later attempt needs in order to collect the calls that this one has sent.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::CallId;
use crate::model::files::Edit;
use crate::project::private;

const FINISHED: &str = "finished";
const STOPPED: &str = "stopped";
const LANDED: &str = "landed";

#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    pub task: String,
    /// The commit of the files that went with it.
    pub snapshot: String,
}

/// A folder among the run's private files.
pub struct Tickets(pub PathBuf);

impl Tickets {
    pub fn keep(&self, call: CallId, ticket: &Ticket) -> Result<()> {
        private::write(&self.0.join(call.to_string()), serde_json::to_string(ticket)?)
    }

    pub fn of(&self, call: CallId) -> Option<Ticket> {
        serde_json::from_slice(&fs::read(self.0.join(call.to_string())).ok()?).ok()
    }

    /// Its parcels may go when an attempt ends.
    pub fn finish(&self, task: &str) -> Result<()> {
        self.add(FINISHED, task)
    }

    /// It has ended with nothing to collect, and what it cost has been counted.
    pub fn stop(&self, task: &str) -> Result<()> {
        self.add(STOPPED, task)?;
        self.finish(task)
    }

    pub fn was_stopped(&self, task: &str) -> bool {
        self.lines(STOPPED).contains(task)
    }

    pub fn finished(&self) -> HashSet<String> {
        self.lines(FINISHED)
    }

    pub fn note_landed(&self, edits: &[Edit]) -> Result<()> {
        edits.iter().try_for_each(|edit| self.add(LANDED, &outcome(edit)))
    }

    /// Leaves out the edits that end with a file as one of the run's remote calls left it.
    pub fn not_landed(&self, mut edits: Vec<Edit>) -> Vec<Edit> {
        let landed = self.lines(LANDED);
        edits.retain(|edit| !landed.contains(&outcome(edit)));
        edits
    }

    fn add(&self, list: &str, line: &str) -> Result<()> {
        Ok(private::append(&self.0.join(list))?.write_all(format!("{line}\n").as_bytes())?)
    }

    fn lines(&self, list: &str) -> HashSet<String> {
        fs::read_to_string(self.0.join(list)).unwrap_or_default().lines().map(Into::into).collect()
    }
}

fn outcome(edit: &Edit) -> String {
    serde_json::json!([edit.path, edit.after]).to_string()
}
