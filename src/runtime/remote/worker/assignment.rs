//! What is different for a run that a worker has started, to make one call.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::Repeat;
use crate::project::private;
use crate::runtime::driver::{Message, Outbox};
use crate::runtime::trace::Step;

// The flags that only a worker gives.
#[derive(Clone, Default, clap::Args)]
pub struct Assignment {
    #[arg(long, hide = true)]
    steps_file: Option<PathBuf>,
    #[arg(long, hide = true, requires = "steps_file")]
    as_repeat: bool,
}

impl Assignment {
    pub fn repeat(&self) -> Option<Repeat> {
        // Commits stay in the worker's copy.
        self.as_repeat.then_some(Repeat { may_commit: true })
    }

    pub fn is_for_a_worker(&self) -> bool {
        self.steps_file.is_some()
    }

    /// Keeps a step for the trace of the run that sent the call.
    pub fn keep(&self, step: &Step) -> Result<()> {
        let Some(file) = &self.steps_file else { return Ok(()) };
        let line = serde_json::to_string(step)? + "\n";
        Ok(private::append(file)?.write_all(line.as_bytes())?)
    }

    /// Nobody would collect what the run spent after its worker's death, which closes its stdin.
    pub(in crate::runtime) fn end_with_worker(&self, outbox: &Outbox) {
        if self.is_for_a_worker() {
            let outbox = outbox.clone();
            std::thread::spawn(move || {
                std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
                outbox.send(Message::Signal);
            });
        }
    }
}

pub fn kept_steps(file: &Path) -> Vec<Step> {
    let lines = fs::read_to_string(file).unwrap_or_default();
    lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}
