//! A call on a warm Claude Code process.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::events::Events;
use crate::agents::job::Job;
use crate::agents::program::{Conversation, Incoming, Link, TurnLog, text};
use crate::agents::{AgentError, Cause};

pub struct Call {
    events: Events,
    is_single_use: bool,
}

impl Call {
    pub fn new(log: TurnLog, is_single_use: bool) -> Self {
        Self { events: Events::new(log), is_single_use }
    }
}

#[async_trait]
impl Conversation for Call {
    async fn begin(&mut self, worker: &mut Link, job: &mut Job<'_>) -> Result<(), AgentError> {
        if worker.served > 0 {
            clear(worker, job).await?;
        }
        worker.send(&plain_message(&job.request.prompt));
        worker.wait_for_output(job).await
    }

    async fn finish(&mut self, worker: &mut Link, job: &mut Job<'_>) -> Result<(), AgentError> {
        loop {
            match worker.next_or_steering(job, self.events.has_prompt).await? {
                Incoming::Steering(text) => worker.send(&plain_message(&text)),
                Incoming::Event(event) => match self.events.take(&event, &mut job.recorder) {
                    // Steering that came during the answer gets an answer of its own.
                    Some(Ok(())) if !job.recorder.unheard.is_empty() => {}
                    Some(verdict) => return verdict,
                    None => {}
                },
            }
        }
    }

    /// Clearing frees nearly all, and a new process is slow for its first calls.
    fn most_calls(&self) -> u32 {
        500
    }

    fn leaves_traces(&self) -> bool {
        self.is_single_use || self.events.has_background_work
    }
}

/// Without `client_composed`, `/name` would run a command and `@path` would send a file.
fn plain_message(text: &str) -> Value {
    let message = json!({ "role": "user", "content": text });
    json!({ "type": "user", "client_composed": true, "message": message })
}

async fn clear(worker: &mut Link, job: &mut Job<'_>) -> Result<(), AgentError> {
    worker.send(&json!({ "type": "user", "message": { "role": "user", "content": "/clear" } }));
    let mut is_reset = false;
    loop {
        match text(&worker.next(job).await?["type"]) {
            "conversation_reset" => is_reset = true,
            "result" if is_reset => return Ok(()),
            "result" | "stream_event" => {
                return Err(AgentError::new(Cause::Program, "Claude Code could not be cleared"));
            }
            _ => {}
        }
    }
}
