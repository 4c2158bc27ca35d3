//! A call as a thread of Codex's app server.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::events::Events;
use super::sandbox::Sandbox;
use super::{CONTEXT_FILES, bars_extensions, key, schema};
use crate::agents::AgentError;
use crate::agents::job::Job;
use crate::agents::program::{Conversation, Incoming, Link, TurnLog, list, text};

pub struct Thread {
    /// Of `thread/start`.
    parameters: Value,
    earlier: Vec<Value>,
    events: Events,
}

impl Thread {
    pub fn new(
        job: &mut Job<'_>,
        model: Option<String>,
        sandbox: &Sandbox,
    ) -> Result<Self, AgentError> {
        // Given a `cwd`, Codex would record the project as trusted in the person's settings.
        let mut parameters = json!({
            "model": model,
            "baseInstructions": job.request.system_prompt,
            "developerInstructions": job.added_instructions(&CONTEXT_FILES)?,
            "approvalPolicy": "never",
            "ephemeral": true,
            "experimentalRawEvents": true,
            "config": { "thread_unload_delay_secs": 0 },
        });
        sandbox.choose(&mut parameters);
        let (log, earlier) = TurnLog::open(job)?;
        Ok(Self { parameters, earlier, events: Events::new(log, &job.request.cwd) })
    }
}

#[async_trait]
impl Conversation for Thread {
    async fn begin(&mut self, worker: &mut Link, job: &mut Job<'_>) -> Result<(), AgentError> {
        if worker.served == 0 {
            let client =
                json!({ "name": "moonflow_workflow", "version": env!("CARGO_PKG_VERSION") });
            let hello =
                json!({ "clientInfo": client, "capabilities": { "experimentalApi": true } });
            worker.call(job, "initialize", hello).await?;
            worker.send(&json!({ "method": "initialized" }));
            if let Some(key) = key(job) {
                let login = json!({ "type": "apiKey", "apiKey": key });
                worker.call(job, "account/login/start", login).await?;
            }
        }
        if bars_extensions(job) {
            self.parameters["config"]["mcp_servers"] = servers_switched_off(worker, job).await?;
        }
        let started = worker.call(job, "thread/start", self.parameters.clone()).await?;
        self.events.thread = text(&started["thread"]["id"]).into();
        job.recorder.reply.model = Some(model_name(&started));
        let sources = list(&started["instructionSources"]).iter();
        job.recorder.loads_files(sources.map(|path| text(path).into()));
        if !self.earlier.is_empty() {
            let history = json!({ "threadId": self.events.thread, "items": self.earlier });
            worker.call(job, "thread/inject_items", history).await?;
        }
        Ok(())
    }

    async fn finish(&mut self, worker: &mut Link, job: &mut Job<'_>) -> Result<(), AgentError> {
        let thread = self.events.thread.clone();
        let input = |text: &str| json!([{ "type": "text", "text": text }]);
        let turn = json!({
            "threadId": thread,
            "input": input(&job.request.prompt),
            "effort": job.effort_from_low(),
            // Any other schema reaches the model through the instructions alone.
            "outputSchema": job.request.schema.as_deref().filter(|it| schema::is_strict(it)),
        });
        let request = worker.request("turn/start", turn);
        loop {
            match worker.next_or_steering(job, self.events.turn.is_some()).await? {
                Incoming::Steering(text) => {
                    let turn = &self.events.turn;
                    let steer = json!({ "threadId": thread, "expectedTurnId": turn, "input": input(&text) });
                    worker.request("turn/steer", steer);
                }
                Incoming::Event(message) => {
                    Link::response(&message, request).transpose()?;
                    worker.refuse(&message);
                    if let Some(verdict) = self.events.take(&message, &mut job.recorder) {
                        verdict?;
                        break;
                    }
                }
            }
        }
        // The answer is whole even if the worker has just died, which the next call will find.
        worker.call(job, "thread/unsubscribe", json!({ "threadId": thread })).await.ok();
        Ok(())
    }

    fn leaves_traces(&self) -> bool {
        self.events.tools.started_agents
    }
}

/// MCP servers run outside the sandbox, and Codex has no switch for all of them at once.
async fn servers_switched_off(worker: &mut Link, job: &mut Job<'_>) -> Result<Value, AgentError> {
    let place = json!({ "cwd": job.request.cwd.to_string_lossy() });
    let settings = worker.call(job, "config/read", place).await?;
    let servers = settings["config"]["mcp_servers"].as_object().into_iter().flatten();
    Ok(servers.map(|(name, _)| (name, json!({ "enabled": false }))).collect())
}

/// OpenAI's models go by its name through any gateway, so that their prices are found.
fn model_name(started: &Value) -> String {
    let id = text(&started["model"]);
    let provider = if id.starts_with("gpt-") { "openai" } else { text(&started["modelProvider"]) };
    format!("{provider}/{id}")
}
