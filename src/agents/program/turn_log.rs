//! A session that moonflow writes itself, from what the program reports. The program then has no
//! need to store it among the person's own.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use serde_json::Value;

use crate::agents::AgentError;
use crate::agents::job::Job;
use crate::agents::recorder::Recorder;
use crate::project::private;

const FILE: &str = "turns.jsonl";

pub struct TurnLog {
    path: Option<PathBuf>,
    /// What belongs to a turn that has not finished.
    pub pending: Vec<Value>,
}

impl TurnLog {
    /// Also gives what the session holds already.
    pub fn open(job: &mut Job<'_>) -> Result<(Self, Vec<Value>), AgentError> {
        let path = job.open_session()?.map(|folder| folder.join(FILE));
        job.recorder.usage_marks_session = false;
        let stored = match &path {
            Some(path) if path.exists() => fs::read(path)?,
            _ => Vec::new(),
        };
        // A line is a whole turn, so a crash in the middle of a write loses only that turn.
        let turns = stored.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Vec<_>>);
        Ok((Self { path, pending: Vec::new() }, turns.flatten().collect()))
    }

    pub fn save(&mut self, recorder: &mut Recorder<'_>) {
        let mut turn = Value::from(std::mem::take(&mut self.pending));
        let Some(path) = &self.path else { return };
        recorder.mask_strings(&mut turn);
        let line = format!("\n{turn}");
        match private::append(path).and_then(|mut file| file.write_all(line.as_bytes())) {
            Ok(()) => recorder.turn_kept(),
            Err(error) => {
                recorder.session_lost(&error);
                self.path = None;
            }
        }
    }
}
