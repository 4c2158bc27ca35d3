//! The agent's loop: ask the model, run the tools that it calls, and ask again.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::compaction::{self, Compaction};
use super::history::{History, Message, ToolCall, ToolResult, Turn};
use super::instructions;
use super::model::{Context, Model};
use super::overflow;
use super::providers::Target;
use super::tools::Toolbox;
use super::wire::Tool;
use crate::agents::job::Job;
use crate::agents::{AgentError, Cause, Session};
use crate::model::Usage;

const MAX_TURNS: u32 = 100;
/// How often the context is compacted for one turn, before it is plain that the turn cannot fit.
const MOST_COMPACTIONS: u32 = 3;
const CUT_OFF: &str = "you were interrupted while this ran, so it may or may not have taken effect. \
    Check before you repeat it";
const NOT_RUN: &str = "you were interrupted, and this was not run";

pub struct Conversation<'a> {
    model: Model<'a>,
    system: String,
    toolbox: Toolbox,
    tools: Vec<Tool>,
    /// A digest of the model's name, the instructions and the tools.
    setup: String,
    history: History,
}

impl<'a> Conversation<'a> {
    pub fn new(
        client: &'a reqwest::Client,
        target: Target,
        job: &mut Job<'_>,
    ) -> Result<Self, AgentError> {
        let toolbox = Toolbox::new(job)?;
        let tools = toolbox.definitions();
        job.recorder.loads_context(&instructions::CONTEXT_FILES);
        let system = instructions::system_prompt(job.request)?;
        let names: Vec<_> = tools.iter().map(|tool| tool.name).collect();
        let setup = format!("{} {:?} {names:?} {system}", target.name(), target.endpoint.protocol);
        let setup = hex::encode(&Sha256::digest(setup)[..8]);
        let history = match job.open_session()? {
            Some(folder) => History::open(folder)?,
            None => History::default(),
        };
        let model = Model::new(client, target, job.effort())?;
        Ok(Self { model, system, toolbox, tools, setup, history })
    }

    pub async fn run(mut self, job: &mut Job<'_>) -> Result<(), AgentError> {
        self.finish_interrupted_turn(job).await?;
        self.history.adapt_to(&self.setup);
        self.history.push(Message::User(job.request.prompt.clone()));
        let max_turns = job.run.options.settings.max_turns.unwrap_or(MAX_TURNS);
        for _ in 0..max_turns {
            let (turn, usage) = self.next_turn(job).await?;
            job.recorder.said(&turn.text);
            let calls = turn.calls.clone();
            self.keep(Message::Model(Turn { setup: self.setup.clone(), ..turn }), job);
            job.recorder.spent(usage);
            if calls.is_empty() {
                return Ok(());
            }
            job.recorder.goes_on();
            for call in calls {
                self.use_tool(call, job).await?;
            }
            if let Some(text) = job.request.inbox.take() {
                job.recorder.steered(&text);
                self.keep(Message::User(text), job);
            }
        }
        let message =
            format!("no answer after {max_turns} turns; max_turns in the settings allows more");
        Err(AgentError::new(Cause::TurnLimit, message))
    }

    /// The session's last turn is paid for, so its tools are run if it is this call's own.
    async fn finish_interrupted_turn(&mut self, job: &mut Job<'_>) -> Result<(), AgentError> {
        for call in self.history.waiting_calls() {
            if std::mem::take(&mut self.history.tool_was_cut_off) {
                self.keep_result(call, Err(anyhow::anyhow!(CUT_OFF)), job);
            } else if job.request.session.as_ref().is_some_and(Session::is_under_way) {
                self.use_tool(call, job).await?;
            } else {
                self.keep_result(call, Err(anyhow::anyhow!(NOT_RUN)), job);
            }
        }
        Ok(())
    }

    async fn next_turn(&mut self, job: &mut Job<'_>) -> Result<(Turn, Usage), AgentError> {
        let messages = self.history.messages();
        if messages.len() > 1
            && self
                .model
                .context_size()
                .is_some_and(|size| overflow::is_nearly_full(size, messages))
            && let Some(compaction) = Compaction::of(messages).filter(Compaction::is_worthwhile)
        {
            self.compact(compaction, job).await?;
        }
        let mut compactions = 0;
        loop {
            let messages = self.history.messages();
            let context = Context { system: &self.system, tools: &self.tools, messages };
            let failure = match self.model.ask(context, job).await {
                Ok(answered) => return Ok(answered),
                Err(failure) => failure,
            };
            let is_mended = match failure.cause {
                Cause::ContextOverflow if compactions < MOST_COMPACTIONS => {
                    compactions += 1;
                    let Some(compaction) = Compaction::of(messages) else { return Err(failure) };
                    self.compact(compaction, job).await?;
                    true
                }
                // Reasoning that was kept in a session is no use under another key.
                Cause::Provider
                    if ["signature", "encrypted"].iter().any(|it| failure.message.contains(it)) =>
                {
                    self.history.retell()
                }
                _ => false,
            };
            if !is_mended {
                return Err(failure);
            }
        }
    }

    async fn compact(
        &mut self,
        mut compaction: Compaction,
        job: &mut Job<'_>,
    ) -> Result<(), AgentError> {
        let (turn, usage) = loop {
            let messages = &[compaction.request()];
            match self
                .model
                .ask(Context { system: compaction::SYSTEM, tools: &[], messages }, job)
                .await
            {
                Err(failure) if failure.cause == Cause::ContextOverflow && compaction.shrink() => {}
                answered => break answered?,
            }
        };
        self.keep(compaction.finish(&turn.text), job);
        job.recorder.spent(usage);
        job.recorder.note("an agent's context filled up, so its earlier turns were summarised");
        Ok(())
    }

    async fn use_tool(&mut self, call: ToolCall, job: &mut Job<'_>) -> Result<(), AgentError> {
        if let Some(stop) = job.clock.expired() {
            return Err(job.clock.failure(stop));
        }
        self.history.note_tool_start(&mut job.recorder);
        let before = job.recorder.reply.activity;
        job.recorder.tool_started(&call.id, &call.name, &call.arguments);
        if !self.toolbox.has(&call.name) {
            job.recorder.reply.activity = before;
        }
        let result = Box::pin(self.toolbox.call(job, &call.name, &call.arguments)).await?;
        job.clock.heard();
        self.keep_result(call, result, job);
        Ok(())
    }

    fn keep_result(&mut self, call: ToolCall, result: anyhow::Result<String>, job: &mut Job<'_>) {
        let failed = result.is_err();
        let output = result.unwrap_or_else(|error| format!("Error: {error:#}"));
        job.recorder.tool_ended(&call.id, &output, failed);
        super::log(
            job,
            &json!({ "type": "tool", "name": call.name, "args": call.arguments, "output": output }),
        );
        self.keep(Message::Result(ToolResult { call, output, failed }), job);
    }

    fn keep(&mut self, message: Message, job: &mut Job<'_>) {
        self.history.push(message);
        self.history.save(&mut job.recorder);
    }
}
