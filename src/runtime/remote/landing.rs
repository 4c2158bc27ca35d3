//! Brings a worker's reply into the run. It blocks, on the thread for files.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::messages::{Reply, STREAMS};
use super::tickets::{Ticket, Tickets};
use crate::engine::looks::Scope;
use crate::engine::protocol::{Ended, Event, Use};
use crate::files::courier::Courier;
use crate::model::facts::Seen;
use crate::model::files::{Edit, FilePath};
use crate::model::{Agent, Call};
use crate::process::is_env_file;
use crate::project::private;
use crate::runtime::agent::stream_path;
use crate::runtime::executor::Reporter;
use crate::runtime::past::save_patch;

pub struct Landing<'a> {
    pub courier: &'a Courier,
    pub tickets: &'a Tickets,
    pub reporter: &'a Reporter,
}

impl Landing<'_> {
    /// A file that the call read and that has changed since it was sent, but not by a remote call.
    pub fn outdated_read(&self, ticket: &Ticket, call: &Call) -> Result<Option<FilePath>> {
        let saw = &call.journal.saw;
        let now = self.courier.snapshot("HEAD", is_env_file)?;
        let mut changed = Vec::new();
        for difference in self.courier.differences(&ticket.snapshot, &now)? {
            let path = FilePath::project(&difference.name);
            if saw.iter().any(|Seen(look, _)| Scope::of(look).covers(&path)) {
                changed.push(self.reporter.disk.known.import(self.courier, &difference)?);
            }
        }
        Ok(self.tickets.not_landed(changed).pop().map(|edit| edit.path))
    }

    /// Makes all of the reply's edits or none, and tells the engine what the call read.
    pub fn land(&self, files: &str, reply: Reply) -> Result<Ended> {
        let Reporter { disk, outbox, request, .. } = self.reporter;
        let Reply { call, result, worker, .. } = reply;
        let differences = self.courier.differences(&format!("{files}^"), files)?;
        let edits = differences.iter().map(|it| disk.known.import(self.courier, it));
        let edits: Vec<Edit> = edits.collect::<Result<_>>()?;
        let paths: Vec<_> = edits.iter().map(|edit| edit.path.clone()).collect();
        disk.notice(&paths, true)?;

        let marks = call.journal;
        let mut uses: Vec<_> = marks.saw.into_iter().map(|Seen(look, _)| Use::Look(look)).collect();
        uses.extend(marks.ran_shell.then_some(Use::ShellInWorktree));
        uses.extend(marks.used_web.then_some(Use::Web));
        uses.into_iter().for_each(|used| outbox.tell(Event::Used(*request, used)));

        let plan = || Ok((Value::Null, disk.known.plan_arrival(&edits)?));
        let made = match disk.change(self.reporter.call, plan) {
            Ok(changed) => changed.edits,
            Err(error) => {
                let name = format!("call-{}", self.reporter.call);
                let patch = save_patch(&disk.known, &self.tickets.0, &name, &edits)?;
                let kept =
                    patch.map(|path| format!(". They are kept in {path}")).unwrap_or_default();
                return Ok(Ended::thrown(format!(
                    "none of its edits on {worker} were made: {error:#}{kept}"
                )));
            }
        };
        // Without the note, a resume at worst makes a call again.
        self.tickets.note_landed(&made).ok();
        Ok(Ended {
            state: call.state,
            error: call.error,
            timed_out: marks.timed_out_after.is_some(),
            edits: made,
            result,
            ..Ended::default()
        })
    }
}

/// Gives an agent's reply the number and the page that it has in this run.
pub fn adopt(reply: &mut Reply, launched: &Agent, page: &Path) -> Result<()> {
    if let Some(agent) = &mut reply.call.agent {
        (agent.id, agent.batch) = (launched.id, launched.batch);
    }
    if let Some(Value::Object(result)) = &mut reply.result {
        result.insert("id".into(), launched.id.into());
        result.insert("artifactPath".into(), json!(page));
    }
    if let Some(text) = &reply.page {
        private::write(page, text)?;
    }
    for stream in STREAMS {
        if let Some(text) = reply.streams.get(stream) {
            private::write(&stream_path(page, stream), text)?;
        }
    }
    Ok(())
}
