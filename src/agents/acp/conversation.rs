//! A call as a session of a warm agent.

use std::path::PathBuf;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::agents::Agent;
use super::message;
use super::records::{Ending, Records};
use super::updates::Updates;
use crate::agents::job::Job;
use crate::agents::program::{Conversation, Incoming, Link, TurnLog, list, text};
use crate::agents::{AgentError, Cause};
use crate::process::Launch;

pub struct Call {
    agent: &'static Agent,
    /// To be chosen once the session exists.
    model: Option<String>,
    instructions: Vec<String>,
    first_message: Value,
    updates: Updates,
}

impl Call {
    pub fn new(
        job: &mut Job<'_>,
        agent: &'static Agent,
        model: Option<String>,
        folder: PathBuf,
    ) -> Result<Self, AgentError> {
        let (log, earlier) = TurnLog::open(job)?;
        let added = job.added_instructions(agent.context_files)?;
        let instructions =
            Vec::from_iter(job.request.system_prompt.clone().into_iter().chain(added));
        let first_message = message::blocks(&instructions, &earlier, &job.request.prompt);
        let mut updates = Updates::new(job, agent, log, earlier);
        updates.records.folder = folder;
        updates.add_step(message::step("user", &job.request.prompt));
        Ok(Self { agent, model, instructions, first_message, updates })
    }

    fn session(&self) -> &str {
        &self.updates.records.session
    }

    async fn open_session(
        &mut self,
        worker: &mut Link,
        job: &mut Job<'_>,
    ) -> Result<(), AgentError> {
        let place = json!({ "cwd": job.request.cwd.to_string_lossy(), "mcpServers": [] });
        let session = worker.call(job, "session/new", place).await?;
        self.updates.records.session = text(&session["sessionId"]).into();
        self.updates.records.worker = worker.number;
        let session = self.choose_model(&session, worker, job).await?;
        let current = option(&session, "model")
            .map_or(&session["models"]["currentModelId"], |it| &it["currentValue"]);
        if let Some(id) = current.as_str() {
            let name = self.agent.provider.map_or(id.into(), |provider| format!("{provider}/{id}"));
            job.recorder.reply.model = Some(name);
        }
        self.choose_effort(&session, worker, job).await
    }

    /// This frees its memory. The response, or the refusal, is of no interest.
    fn close_session(&self, worker: &mut Link) {
        worker.request("session/close", json!({ "sessionId": self.session() }));
    }

    async fn choose_model(
        &self,
        session: &Value,
        worker: &mut Link,
        job: &mut Job<'_>,
    ) -> Result<Value, AgentError> {
        let Some(model) = &self.model else { return Ok(session.clone()) };
        job.recorder.reply.model = Some(model.clone());
        let chosen = match option(session, "model") {
            Some(option) => self.set_option(option, model, worker, job).await,
            None => {
                let choice = json!({ "sessionId": self.session(), "modelId": model });
                worker.call(job, "session/set_model", choice).await
            }
        };
        chosen.map_err(|failure| match failure.cause {
            Cause::Provider => AgentError::not_started(format!(
                "it cannot use the model {model:?}: {}",
                failure.message
            )),
            _ => failure,
        })
    }

    async fn choose_effort(
        &self,
        session: &Value,
        worker: &mut Link,
        job: &mut Job<'_>,
    ) -> Result<(), AgentError> {
        let Some(effort) = job.effort() else { return Ok(()) };
        let offers =
            |option: &&Value| list(&option["options"]).iter().any(|it| it["value"] == effort);
        if let Some(option) = option(session, "thought_level").filter(offers) {
            return self.set_option(option, effort, worker, job).await.map(drop);
        }
        job.recorder
            .note(format!("the agent does not offer the effort {effort}, so it uses its own"));
        job.recorder.reply.effort = None;
        Ok(())
    }

    async fn set_option(
        &self,
        option: &Value,
        value: &str,
        worker: &mut Link,
        job: &mut Job<'_>,
    ) -> Result<Value, AgentError> {
        let choice =
            json!({ "sessionId": self.session(), "configId": option["id"], "value": value });
        worker.call(job, "session/set_config_option", choice).await
    }

    /// Sends one message, and waits until the agent stops working on it.
    async fn prompt(
        &mut self,
        blocks: Value,
        worker: &mut Link,
        job: &mut Job<'_>,
    ) -> Result<(), AgentError> {
        let request = worker
            .request("session/prompt", json!({ "sessionId": self.session(), "prompt": blocks }));
        let mut is_interrupted = false;
        loop {
            // The protocol has no steering, so the agent is stopped between tools and told then.
            let can_steer = !is_interrupted && self.updates.is_between_tools();
            let message = match worker.next_or_steering(job, can_steer).await? {
                Incoming::Event(message) => message,
                Incoming::Steering(_) => {
                    let session = json!({ "sessionId": self.session() });
                    worker.send(
                        &json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": session }),
                    );
                    is_interrupted = true;
                    continue;
                }
            };
            if let Some(response) = Link::response(&message, request) {
                let usage = &message["result"]["usage"];
                let ending = self.ending(response, is_interrupted).await;
                return self.updates.prompt_ended(ending, usage, &mut job.recorder);
            }
            let news = &message["params"];
            match text(&message["method"]) {
                "session/update" if news["sessionId"] == self.session() => {
                    self.updates.take(&news["update"], job)?
                }
                "session/request_permission" => {
                    let is_allowed = !is_interrupted && self.updates.permit(&news["toolCall"], job);
                    let result = json!({ "outcome": decision(&news["options"], is_allowed) });
                    worker
                        .send(&json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }));
                }
                _ => worker.refuse(&message),
            }
        }
    }

    async fn ending(&self, response: Result<&Value, AgentError>, is_interrupted: bool) -> Ending {
        let records = &self.updates.records;
        match response.map(|result| text(&result["stopReason"])) {
            // It is about to be told more, and to answer again.
            Ok(_) if is_interrupted => Ending::AsStreamed,
            Ok("max_turn_requests") => {
                Ending::Failed(AgentError::new(Cause::TurnLimit, "the agent ran out of turns"))
            }
            Ok(reason) => match AgentError::of_stop(reason) {
                Some(error) => Ending::Failed(error),
                None => records.ending(self.agent).await,
            },
            // Its records may hold the status and the code that it left out.
            Err(error) => match self.agent.read_ending.map(|read| read(records)) {
                Some(Ok(Ending::ProviderError(exact))) => Ending::Failed(exact),
                _ => Ending::Failed(error),
            },
        }
    }
}

#[async_trait]
impl Conversation for Call {
    fn adapt(&self, launch: &mut Launch, worker: u64) {
        let place = Records::of_worker(&self.updates.records.folder, worker);
        (self.agent.keep_records_in)(&place, launch);
    }

    async fn begin(&mut self, worker: &mut Link, job: &mut Job<'_>) -> Result<(), AgentError> {
        if worker.served == 0 {
            let client = json!({ "name": "moonflow", "version": env!("CARGO_PKG_VERSION") });
            let hello =
                json!({ "protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client });
            let version = &worker.call(job, "initialize", hello).await?["protocolVersion"];
            if *version != 1 {
                return Err(AgentError::not_started(format!(
                    "it speaks version {version} of the protocol, not 1"
                )));
            }
        }
        self.open_session(worker, job).await
    }

    async fn finish(&mut self, worker: &mut Link, job: &mut Job<'_>) -> Result<(), AgentError> {
        let mut blocks = self.first_message.take();
        loop {
            self.prompt(blocks, worker, job).await?;
            let Some(steering) = job.recorder.unheard.pop() else { break };
            job.recorder.steered(&steering);
            blocks = if self.agent.forgets_when_cancelled() {
                self.close_session(worker);
                self.open_session(worker, job).await?;
                message::blocks(&self.instructions, &self.updates.steps, &steering)
            } else {
                message::blocks(&[], &[], &steering)
            };
            self.updates.add_step(message::step("user", &steering));
        }
        self.close_session(worker);
        Ok(())
    }
}

fn option<'a>(session: &'a Value, category: &str) -> Option<&'a Value> {
    list(&session["configOptions"]).iter().find(|option| option["category"] == category)
}

/// Only ever for this once: "always" would be written to the person's settings.
fn decision(options: &Value, is_allowed: bool) -> Value {
    let kind = if is_allowed { "allow_once" } else { "reject_once" };
    match list(options).iter().find(|option| option["kind"] == kind) {
        Some(option) => json!({ "outcome": "selected", "optionId": option["optionId"] }),
        None => json!({ "outcome": "cancelled" }),
    }
}
