//! One `pi --mode rpc` process, serving a fresh conversation for each call.
//!
//! It is only ever sent `new_session` and `prompt`. The commands that change the model or the
//! effort also overwrite the user's settings in some versions, so those are start-up flags.

use serde_json::{Value, json};

use super::events::Events;
use crate::agents::job::Job;
use crate::agents::program::{Dialect, Reader, text};
use crate::agents::recorder::Recorder;
use crate::agents::{Cause, Failure};
use crate::process::{Child, Heard, Stop};

pub struct Worker {
    pub child: Child,
    pub conversations: u32,
}

/// Pi's events, and around them the answers to commands.
#[derive(Default)]
struct Rpc {
    events: Events,
    refusal: Option<Failure>,
    done: bool,
    /// Answers to extensions' dialogs, which nobody is there to see.
    outbox: String,
}

impl Worker {
    /// Forgets the last conversation. Its answer also shows that a new worker is ready.
    pub async fn reset(&mut self, job: &mut Job<'_>) -> Result<(), Failure> {
        self.command(job, json!({ "type": "new_session" })).await
    }

    pub async fn prompt(&mut self, job: &mut Job<'_>, prompt: &str) -> Result<(), Failure> {
        self.conversations += 1;
        self.command(job, json!({ "type": "prompt", "message": prompt.trim() })).await
    }

    async fn command(&mut self, job: &mut Job<'_>, command: Value) -> Result<(), Failure> {
        let mut reader = Reader::<Rpc>::default();
        let mut outgoing = format!("{command}\n").into_bytes();
        let mut sent = 0;
        let (code, stop) = loop {
            let mut input = &outgoing[sent..];
            let heard = self.child.listen(&mut input, &mut job.clock).await;
            sent = outgoing.len() - input.len();
            match heard {
                Heard::Output(stream, bytes) if !reader.read(stream, bytes, &mut job.recorder) => {
                    break (0, Some(Stop::Flooded));
                }
                Heard::Output(..) if reader.dialect.done => break (0, None),
                Heard::Output(..) | Heard::InputTaken => {}
                Heard::Exit(code) => break (code, None),
                Heard::Stop(stop) => break (0, Some(stop)),
            }
            outgoing.extend(std::mem::take(&mut reader.dialect.outbox).bytes());
        };
        let verdict = reader.conclude(code, &mut job.recorder);
        stop.map_or(verdict, |stop| Err(job.clock.failure(stop)))
    }
}

impl Dialect for Rpc {
    fn event(&mut self, event: &Value, recorder: &mut Recorder<'_>) -> bool {
        match text(&event["type"]) {
            "response" => self.response(event),
            "agent_settled" => self.done = true,
            "extension_ui_request" => {
                if matches!(text(&event["method"]), "select" | "confirm" | "input" | "editor") {
                    let answer = json!({ "type": "extension_ui_response", "id": event["id"], "cancelled": true });
                    self.outbox += &format!("{answer}\n");
                }
            }
            _ => _ = self.events.event(event, recorder),
        }
        true
    }

    fn verdict(&mut self, recorder: &mut Recorder<'_>) -> Option<Result<(), Failure>> {
        self.refusal.take().map(Err).or_else(|| self.events.verdict(recorder))
    }
}

impl Rpc {
    fn response(&mut self, response: &Value) {
        let data = &response["data"];
        if response["success"] != true {
            self.refusal = Some(Failure::of_provider(None, text(&response["error"])));
        } else if data["cancelled"] == true || data["disposition"] == "handled" {
            self.refusal = Some(Failure::new(Cause::Program, "an extension intercepted the call"));
        } else if response["command"] == "new_session" {
            self.events = Events::succeeded();
        } else {
            return;
        }
        self.done = true;
    }
}
