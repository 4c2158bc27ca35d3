//! What an agent reports while it works on a prompt, and what it asks permission for.

use std::collections::HashMap;

use serde_json::Value;

use super::agents::Agent;
use super::message::step;
use super::records::{Ending, Records};
use super::spending::{self, Spending};
use super::tools::ToolCall;
use crate::agents::confinement::ToolGuard;
use crate::agents::job::Job;
use crate::agents::program::{TurnLog, text};
use crate::agents::recorder::Recorder;
use crate::agents::{AgentError, Cause};
use crate::model::Access;

pub struct Updates {
    agent: &'static Agent,
    guard: ToolGuard,
    log: TurnLog,
    pub records: Records,
    /// The whole conversation so far.
    pub steps: Vec<Value>,
    spending: Spending,
    /// Those that have not ended, by their ids.
    calls: HashMap<String, ToolCall>,
    /// The message under way, and its id if it has one.
    words: String,
    message_id: Value,
    /// How much of the message came before the latest report of usage, and so from earlier requests.
    settled_words: usize,
    /// A prompt that is stopped before the model has replied may be forgotten.
    has_replied: bool,
}

impl Updates {
    pub fn new(job: &Job<'_>, agent: &'static Agent, log: TurnLog, steps: Vec<Value>) -> Self {
        Self {
            agent,
            guard: job.tool_guard(),
            log,
            records: Records::default(),
            steps,
            spending: Spending::new(agent.totals),
            calls: HashMap::new(),
            words: String::new(),
            message_id: Value::Null,
            settled_words: 0,
            has_replied: false,
        }
    }

    pub fn add_step(&mut self, step: Value) {
        self.steps.push(step.clone());
        self.log.pending.push(step);
    }

    pub fn is_between_tools(&self) -> bool {
        self.has_replied && self.calls.is_empty()
    }

    pub fn take(&mut self, update: &Value, job: &mut Job<'_>) -> Result<(), AgentError> {
        let recorder = &mut job.recorder;
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" => {
                if let Some(id) = update.get("messageId").filter(|id| **id != self.message_id) {
                    self.message_ended(recorder);
                    self.message_id = id.clone();
                }
                let chunk = text(&update["content"]["text"]);
                if self.agent.is_notice_of_retry(chunk) {
                    self.words.truncate(self.settled_words);
                    return Ok(());
                }
                self.words += chunk;
                recorder.streamed(chunk);
                if let Some(tokens) = update["_meta"].get("usage") {
                    self.spending.turn_ended(spending::usage(tokens), recorder);
                }
            }
            // Gemini CLI has thrown away a reply, and asks for another.
            "agent_thought_chunk" if update["_meta"]["retry"] == true => self.words.clear(),
            "usage_update" if self.agent.read_turns.is_none() => {
                self.settled_words = self.words.len();
                self.spending.context_changed(update, recorder);
            }
            "tool_call" | "tool_call_update" => return self.tool_changed(update, job),
            _ => {}
        }
        Ok(())
    }

    /// Says whether the call may go ahead.
    pub fn permit(&mut self, news: &Value, job: &mut Job<'_>) -> bool {
        let id = text(&news["toolCallId"]);
        let call = self.calls.entry(id.into()).or_default();
        call.update(news, self.agent);
        let (name, arguments) = (call.name(), call.arguments());
        if !allows(&job.request.access, name) {
            job.recorder.denied(name, &arguments[0]);
            call.was_refused = true;
        } else if arguments.iter().any(|arguments| self.guard.check(name, arguments).is_err()) {
            call.was_refused = true;
        }
        let is_allowed = !call.was_refused;
        if is_allowed {
            self.start(id, &mut job.recorder);
        }
        is_allowed
    }

    fn tool_changed(&mut self, news: &Value, job: &mut Job<'_>) -> Result<(), AgentError> {
        let (id, recorder) = (text(&news["toolCallId"]), &mut job.recorder);
        self.has_replied = true;
        if !self.calls.contains_key(id) {
            self.read_turns(recorder);
        }
        let call = self.calls.entry(id.into()).or_default();
        call.update(news, self.agent);
        let (is_pending, has_ended) = (
            matches!(call.status(), "pending" | ""),
            matches!(call.status(), "completed" | "failed"),
        );
        if !is_pending {
            self.start(id, recorder);
        }
        let Some(call) = has_ended.then(|| self.calls.remove(id)).flatten() else { return Ok(()) };
        let (name, output, failed) = (call.name(), call.output(), call.status() == "failed");
        while recorder.is_running(id) {
            recorder.tool_ended(id, &output, failed);
        }
        self.add_step(step("your-tool-call", &format!("{name} {}", Value::from(call.arguments()))));
        self.add_step(step(if failed { "tool-error" } else { "tool-result" }, &output));
        self.log.save(recorder);
        if !failed && name != "other" && !allows(&job.request.access, name) {
            let message =
                format!("the agent used {name} without asking, which the call does not allow");
            return Err(AgentError::new(Cause::Program, message));
        }
        Ok(())
    }

    fn start(&mut self, id: &str, recorder: &mut Recorder<'_>) {
        self.message_ended(recorder);
        if let Some(call) =
            self.calls.get_mut(id).filter(|call| !call.has_started && !call.was_refused)
        {
            call.has_started = true;
            for arguments in call.arguments() {
                recorder.tool_started(id, call.name(), &arguments);
            }
        }
    }

    fn message_ended(&mut self, recorder: &mut Recorder<'_>) {
        let words = std::mem::take(&mut self.words);
        self.settled_words = 0;
        recorder.said(&words);
        if !words.trim().is_empty() {
            self.add_step(step("you", &words));
        }
    }

    /// What cannot be read now is read at the next look.
    fn read_turns(&mut self, recorder: &mut Recorder<'_>) {
        if let Some(Ok(turns)) = self.agent.read_turns.map(|read| read(&self.records)) {
            self.spending.turns_read(&turns, recorder);
        }
    }

    pub fn prompt_ended(
        &mut self,
        ending: Ending,
        usage: &Value,
        recorder: &mut Recorder<'_>,
    ) -> Result<(), AgentError> {
        self.calls.clear();
        self.read_turns(recorder);
        self.spending.prompt_ended(usage, recorder);
        match ending {
            Ending::AsStreamed => {}
            Ending::Answer(text) => self.words = text,
            Ending::ProviderError(error) => return Err(error),
            // The piece is shown, but the next try starts from the last whole turn.
            Ending::Failed(error) => {
                recorder.said(&self.words);
                return Err(error);
            }
        }
        self.message_ended(recorder);
        self.log.save(recorder);
        Ok(())
    }
}

/// A tool of no known kind is allowed only to an agent that has all its tools.
fn allows(access: &Access, tool: &str) -> bool {
    match tool {
        "other" => access.tools.is_none() && access.exclude_tools.is_empty(),
        "search" => ["grep", "find", "ls"].iter().any(|tool| access.allows(tool)),
        tool => access.allows(tool),
    }
}
