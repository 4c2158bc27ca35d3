//! Runs the person's own `notify` command when a run needs them or has ended.

use std::io::{Seek, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::model::{CallId, RunState};
use crate::project::{Project, terminal};
use crate::runtime::prepare::Prepared;
use crate::store::{Run, Store};
use crate::views::{Reading, record};

/// A command that takes longer, such as a dialog, is left to itself.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(10);

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Event {
    Question,
    Paused,
    Ended,
}

#[derive(Clone)]
pub struct Notifier {
    project: Project,
    command: String,
    run_id: String,
}

impl Notifier {
    /// A run that an agent started is that agent's business.
    pub fn of(prepared: &Prepared) -> Option<Self> {
        if crate::process::depth() > 0 {
            return None;
        }
        let command = prepared.notify.clone()?;
        Some(Self { project: prepared.project.clone(), command, run_id: prepared.run_id.clone() })
    }

    pub fn question(&self, call: CallId) {
        let notifier = self.clone();
        std::thread::spawn(move || warn_of(notifier.tell_of_question(call)));
    }

    pub fn end(&self, reading: &Reading) {
        let event =
            if reading.run.state == RunState::Paused { Event::Paused } else { Event::Ended };
        let mut facts = self.facts(event, &reading.run);
        facts.insert("failures".into(), json!(Vec::from_iter(reading.failures())));
        warn_of(self.run(facts));
    }

    /// Only once the question is in the store, so that the command can answer it.
    fn tell_of_question(&self, call: CallId) -> Result<()> {
        let (store, deadline) = (Store::new(&self.project), Instant::now() + 6 * PATIENCE);
        while Instant::now() < deadline {
            let run = store.find(Some(&self.run_id))?;
            if let Some(question) =
                record::questions(&store, &run)?.iter().find(|it| it["id"] == call.0)
            {
                let mut facts = self.facts(Event::Question, &run);
                facts.insert("question".into(), question.clone());
                return self.run(facts);
            }
            std::thread::sleep(5 * POLL);
        }
        Ok(())
    }

    fn facts(&self, event: Event, run: &Run) -> Map<String, Value> {
        let mut facts = Map::new();
        facts.insert("event".into(), json!(event));
        facts.insert("status".into(), run.status().into());
        facts.insert("project".into(), self.project.cwd.to_string_lossy().into());
        facts.extend(record::brief(run));
        facts
    }

    fn run(&self, facts: Map<String, Value>) -> Result<()> {
        let mut input = tempfile::tempfile()?;
        input.write_all(format!("{}\n", Value::from(facts)).as_bytes())?;
        input.rewind()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &self.command]).current_dir(&self.project.cwd);
        // It must not hold open a pipe that somebody reads the run's result from.
        shell.stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = shell.spawn().context("it cannot be started")?;
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            if let Some(status) = child.try_wait()? {
                ensure!(status.success(), "it ended with {status}");
                break;
            }
            std::thread::sleep(POLL);
        }
        Ok(())
    }
}

fn warn_of(result: Result<()>) {
    if let Err(error) = result {
        terminal::note(format_args!("warning: the notify command failed: {error:#}"));
    }
}
