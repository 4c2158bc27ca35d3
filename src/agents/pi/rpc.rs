//! A call on a warm `pi --mode rpc` process.
//!
//! The commands that change the model or the effort also overwrite the user's settings in some
//! versions, so those are start-up flags.

use std::path::Path;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::as_text;
use super::events::Events;
use super::guard::Guarded;
use crate::agents::job::Job;
use crate::agents::program::{Conversation, Incoming, Link, text};
use crate::agents::{AgentError, Cause};

pub struct Rpc<'a> {
    pub prompt: &'a str,
    pub session: Option<&'a Path>,
    pub guarded: Option<&'a Guarded>,
}

#[async_trait]
impl Conversation for Rpc<'_> {
    async fn begin(&mut self, worker: &mut Link, job: &mut Job<'_>) -> Result<(), AgentError> {
        if let Some(guarded) = self.guarded {
            guarded.attach(worker);
        }
        let command = match self.session {
            Some(file) => {
                json!({ "type": "switch_session", "sessionPath": file.to_string_lossy() })
            }
            None => json!({ "type": "new_session" }),
        };
        worker.send(&command);
        loop {
            let event = worker.next(job).await?;
            dismiss_dialog(worker, &event);
            if event["type"] == "response" && event["command"] == command["type"] {
                return accepted(&event);
            }
        }
    }

    async fn finish(&mut self, worker: &mut Link, job: &mut Job<'_>) -> Result<(), AgentError> {
        worker.send(&json!({ "type": "prompt", "message": self.prompt.trim() }));
        let mut events = Events::default();
        while !events.has_settled {
            match worker.next_or_steering(job, events.has_prompt).await? {
                Incoming::Steering(text) => {
                    let message = as_text(&text, &job.recorder.reply.access);
                    worker.send(&json!({ "type": "steer", "message": message }));
                }
                Incoming::Event(event) if event["command"] == "prompt" => accepted(&event)?,
                Incoming::Event(event) => {
                    dismiss_dialog(worker, &event);
                    events.take(&event, &mut job.recorder);
                }
            }
        }
        events.verdict(0).unwrap_or_else(|| Err(worker.unexplained(job)))
    }
}

/// Nobody is there to see an extension's dialog.
fn dismiss_dialog(worker: &mut Link, event: &Value) {
    if event["type"] == "extension_ui_request"
        && matches!(text(&event["method"]), "select" | "confirm" | "input" | "editor")
    {
        worker.send(
            &json!({ "type": "extension_ui_response", "id": event["id"], "cancelled": true }),
        );
    }
}

fn accepted(response: &Value) -> Result<(), AgentError> {
    let data = &response["data"];
    if response["success"] != true {
        Err(AgentError::of_provider(None, text(&response["error"])))
    } else if data["cancelled"] == true || data["disposition"] == "handled" {
        Err(AgentError::new(Cause::Program, "an extension intercepted the call"))
    } else {
        Ok(())
    }
}
