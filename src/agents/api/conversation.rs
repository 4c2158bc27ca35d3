//! The agent's loop: ask the model, run the tools that it calls, and ask again.

use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ReasoningEffort, StreamEnd, ToolCall,
    ToolResponse,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use serde_json::{Value, json};

use super::providers::Target;
use super::tools::Toolbox;
use super::{instructions, reply};
use crate::agents::job::Job;
use crate::agents::{Cause, Class, Failure};
use crate::project::agent_settings::Protocol;

const MAX_TURNS: u32 = 100;
/// How often a turn is tried again in place, to save the turns already paid for.
const RETRIES: u32 = 5;
/// What to do about a longer wait is for the engine to say.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub struct Conversation<'a> {
    client: &'a Client,
    target: Target,
    options: ChatOptions,
    toolbox: Toolbox,
    messages: Vec<ChatMessage>,
}

impl<'a> Conversation<'a> {
    pub fn new(client: &'a Client, target: Target, job: &mut Job<'_>) -> Result<Self, Failure> {
        let toolbox = Toolbox::new(job)?;
        let mut options = ChatOptions::default()
            .with_capture_usage(true)
            .with_capture_content(true)
            .with_capture_reasoning_content(true)
            .with_capture_tool_calls(true)
            // Without this, genai switches off OpenAI's automatic caching.
            .with_cache_control(CacheControl::Ephemeral);
        options.reasoning_effort = job.effort().map(effort).transpose()?;
        job.recorder.loads_context(&["AGENTS.md", "CLAUDE.md"]);
        let system = ChatMessage::system(instructions::system_prompt(job.request)?);
        let messages = vec![system, ChatMessage::user(&job.request.prompt)];
        Ok(Self { client, target, options, toolbox, messages })
    }

    pub async fn run(mut self, job: &mut Job<'_>) -> Result<(), Failure> {
        let max_turns = job.run.options.settings.max_turns.unwrap_or(MAX_TURNS);
        for turn in 1..=max_turns {
            // The engine retries a first turn itself, and frees its slot meanwhile.
            let reply = self.ask_patiently(job, if turn == 1 { 0 } else { RETRIES }).await?;
            let Some(message) = reply.into_assistant_message_for_tool_use() else { return Ok(()) };
            let mut responses = Vec::new();
            for call in message.content.tool_calls() {
                responses.push(self.use_tool(job, call).await?);
            }
            self.messages.extend([message, responses.into()]);
        }
        let message =
            format!("no answer after {max_turns} turns; max_turns in the settings allows more");
        Err(Failure::new(Cause::TurnLimit, message))
    }

    async fn ask_patiently(
        &mut self,
        job: &mut Job<'_>,
        retries: u32,
    ) -> Result<StreamEnd, Failure> {
        let mut tried = 0;
        loop {
            let failure = match Box::pin(self.ask(job)).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            if rejects_effort(&failure) && self.options.reasoning_effort.take().is_some() {
                job.recorder.note(format!(
                    "{} does not take that effort, so it uses its own",
                    self.target.name()
                ));
                job.recorder.reply.effort = None;
                continue;
            }
            let (Class::Retry { after, .. }, true) = (failure.class(), tried < retries) else {
                return Err(failure);
            };
            if after.is_some_and(|wait| wait > LONGEST_WAIT) {
                return Err(failure);
            }
            job.recorder.retrying(&failure);
            let backoff = Duration::from_secs(1 << tried).mul_f64(0.5 + fastrand::f64());
            job.clock.race(tokio::time::sleep(after.unwrap_or(backoff))).await?;
            job.clock.heard();
            tried += 1;
        }
    }

    async fn ask(&self, job: &mut Job<'_>) -> Result<StreamEnd, Failure> {
        let started =
            self.client.exec_chat_stream(self.service(), self.request(), Some(&self.options));
        let response = job.clock.race(started).await?.map_err(|error| reply::failure(&error))?;
        reply::receive(response.stream, job).await
    }

    fn request(&self) -> ChatRequest {
        let mut request = ChatRequest::new(self.messages.clone());
        request.tools = Some(self.toolbox.definitions()).filter(|tools| !tools.is_empty());
        // Anthropic caches only up to a mark. The others find the common start by themselves.
        if let (Protocol::Anthropic, [system, .., latest]) =
            (self.target.endpoint.protocol, &mut request.messages[..])
        {
            system.options = Some(CacheControl::Ephemeral.into());
            latest.options = request.tools.is_some().then(|| CacheControl::Ephemeral.into());
        }
        request
    }

    fn service(&self) -> ServiceTarget {
        let endpoint = &self.target.endpoint;
        let adapter = match endpoint.protocol {
            Protocol::OpenAi => AdapterKind::OpenAI,
            Protocol::Responses => AdapterKind::OpenAIResp,
            Protocol::Anthropic => AdapterKind::Anthropic,
            Protocol::Gemini => AdapterKind::Gemini,
        };
        ServiceTarget {
            endpoint: Endpoint::from_owned(endpoint.url.as_str()),
            // genai insists on a key, which a local server ignores.
            auth: AuthData::from_single(endpoint.key.as_deref().unwrap_or("none")),
            model: ModelIden::new(adapter, self.target.id.clone()),
        }
    }

    async fn use_tool(&self, job: &mut Job<'_>, call: &ToolCall) -> Result<ToolResponse, Failure> {
        let before = job.recorder.reply.activity;
        job.recorder.tool_started(&call.call_id, &call.fn_name, &call.fn_arguments);
        if !self.toolbox.has(&call.fn_name) {
            job.recorder.reply.activity = before;
        }
        let result = Box::pin(self.toolbox.call(job, &call.fn_name, &call.fn_arguments)).await?;
        job.clock.heard();
        let failed = result.is_err();
        let output = result.unwrap_or_else(|error| format!("Error: {error:#}"));
        job.recorder.tool_ended(&call.call_id, &output, failed);
        log(
            job,
            &json!({ "type": "tool", "name": call.fn_name, "args": call.fn_arguments, "output": output }),
        );
        Ok(ToolResponse::from_tool_call(call, output))
    }
}

pub fn log(job: &mut Job<'_>, event: &Value) {
    job.recorder.stdout.append(format!("{event}\n").as_bytes());
}

fn effort(name: &str) -> Result<ReasoningEffort, Failure> {
    ReasoningEffort::from_keyword(if name == "off" { "none" } else { name }).ok_or_else(|| {
        Failure::not_started(format!(
            "effort {name:?} is not off, minimal, low, medium, high, xhigh or max"
        ))
    })
}

/// Which models reason, and at which levels, only the provider knows.
fn rejects_effort(failure: &Failure) -> bool {
    let message = failure.message.to_lowercase();
    failure.cause == Cause::Provider
        && ["effort", "think", "reasoning"].iter().any(|it| message.contains(it))
}
