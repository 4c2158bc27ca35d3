//! The model that an agent talks to: asking it for a turn, until it gives one or cannot.

use std::time::Duration;

use reqwest::Client;
use serde_json::json;

use super::history::{Message, Turn};
use super::http::{self, Reply};
use super::overflow;
use super::providers::Target;
use super::wire::{Extras, Question, Tool};
use crate::agents::job::Job;
use crate::agents::{AgentError, Cause, Class};
use crate::model::Usage;

/// How often a later turn is tried again in place.
const RETRIES: u32 = 5;
/// What to do about a longer wait is for the engine to say.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub struct Model<'a> {
    client: &'a Client,
    target: Target,
    extras: Extras,
    has_answered: bool,
}

/// What the model is asked to go on from.
pub struct Context<'a> {
    pub system: &'a str,
    pub tools: &'a [Tool],
    pub messages: &'a [Message],
}

impl<'a> Model<'a> {
    pub fn new(
        client: &'a Client,
        target: Target,
        effort: Option<&str>,
    ) -> Result<Self, AgentError> {
        Ok(Self { client, extras: Extras::new(&target, effort)?, target, has_answered: false })
    }

    pub fn context_size(&self) -> Option<u64> {
        crate::agents::prices::context_size(&self.target.name())
    }

    /// The caller reports the turn's usage, once it has saved the turn.
    pub async fn ask(
        &mut self,
        context: Context<'_>,
        job: &mut Job<'_>,
    ) -> Result<(Turn, Usage), AgentError> {
        let mut retries = 0;
        loop {
            let Reply { turn, mut usage, failure } = Box::pin(self.ask_once(&context, job)).await;
            let Some(failure) = failure else {
                if usage.tokens() == 0 {
                    let reply = Message::Model(turn.clone());
                    let likely = overflow::likely_usage(context.system, context.messages, &reply);
                    usage = Usage { cost: usage.cost, ..likely };
                    if !self.has_answered {
                        job.recorder.note("The server counts no tokens, so these are estimated.");
                    }
                }
                self.has_answered = true;
                return Ok((Turn { tokens: usage.tokens(), ..turn }, usage.as_one_turn()));
            };
            if usage.tokens() > 0 {
                // It is paid for, but is no turn that a session could go on from.
                job.recorder.spent(Usage { turns: 0, ..usage.as_one_turn() });
            }
            if failure.cause == Cause::TokenLimit {
                job.recorder.said(&turn.text);
            }
            if self.give_way(&failure, job) {
                continue;
            }
            // The engine retries a first turn itself, and frees its slot meanwhile.
            let may_retry = self.has_answered && retries < RETRIES;
            let wait = match failure.class() {
                Class::Retry { after, .. } if may_retry && after <= Some(LONGEST_WAIT) => after,
                _ => return Err(failure),
            };
            job.recorder.retrying(&failure);
            let backoff = Duration::from_secs(1 << retries).mul_f64(0.5 + fastrand::f64());
            job.clock.race(tokio::time::sleep(wait.unwrap_or(backoff))).await?;
            job.clock.heard();
            retries += 1;
        }
    }

    async fn ask_once(&self, context: &Context<'_>, job: &mut Job<'_>) -> Reply {
        let Context { system, tools, messages } = *context;
        let question = Question {
            target: &self.target,
            extras: &self.extras,
            system,
            tools,
            messages,
            shared_prefix: &job.request.shared_prefix,
        };
        let mut reply = http::ask(self.client, &question, job).await;
        let is_short = reply.failure.as_ref().is_some_and(|it| it.cause == Cause::TokenLimit);
        if (is_short || reply.failure.is_none()) && self.target.endpoint.is_ollama() {
            reply.failure =
                overflow::cut_by_ollama(system, messages, &reply.usage).or(reply.failure);
        }
        if is_short && messages.len() > 1 {
            reply.failure = overflow::left_no_room(&reply.usage).or(reply.failure);
        }
        let error = reply.failure.as_ref().map(AgentError::to_string);
        super::log(job, &json!({ "type": "reply", "text": reply.turn.text, "error": error }));
        reply
    }

    fn give_way(&mut self, failure: &AgentError, job: &mut Job<'_>) -> bool {
        let had_effort = self.extras.effort.is_some();
        let gave_way = self.extras.give_way(failure);
        if had_effort && self.extras.effort.is_none() {
            let name = self.target.name();
            job.recorder.note(format!("{name} does not take that effort, so it uses its own"));
            job.recorder.reply.effort = None;
        }
        gave_way
    }
}
