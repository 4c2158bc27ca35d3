//! The notifications of Codex's app server.

use std::collections::HashMap;
use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use super::tools::Tools;
use crate::agents::program::{TurnLog, count, list, text, words};
use crate::agents::recorder::Recorder;
use crate::agents::{AgentError, Cause};
use crate::model::Usage;

pub struct Events {
    /// The call's own. Any other is that of an agent that it started.
    pub thread: String,
    /// Known once Codex has taken up the prompt.
    pub turn: Option<String>,
    pub tools: Tools,
    log: TurnLog,
    answer: String,
    /// The tokens recorded so far, by thread.
    counted: HashMap<String, u64>,
    limits: Value,
}

impl Events {
    pub fn new(log: TurnLog, cwd: &Path) -> Self {
        Self {
            thread: String::new(),
            turn: None,
            tools: Tools::new(cwd),
            log,
            answer: String::new(),
            counted: HashMap::new(),
            limits: Value::Null,
        }
    }

    /// Gives the verdict, if this message ends the work.
    pub fn take(
        &mut self,
        message: &Value,
        recorder: &mut Recorder<'_>,
    ) -> Option<Result<(), AgentError>> {
        let news = &message["params"];
        let (thread, item) = (text(&news["threadId"]), &news["item"]);
        let is_own = thread == self.thread;
        match (text(&message["method"]), text(&item["type"])) {
            ("item/agentMessage/delta", _) if is_own => recorder.streamed(text(&news["delta"])),
            ("item/completed", "userMessage") if is_own => {
                self.turn = Some(text(&news["turnId"]).into());
                self.answer.clear();
                recorder.heard(&words(&item["content"]));
            }
            ("item/completed", "agentMessage") if is_own => {
                recorder.said(text(&item["text"]));
                if item["phase"] != "commentary" {
                    self.answer = text(&item["text"]).into();
                }
            }
            ("item/started", _) => self.tools.started(item, recorder),
            ("item/completed", _) => self.tools.completed(item, recorder),
            ("rawResponseItem/completed", _) if is_own => self.raw_item(item, recorder),
            // This comes before the turn's tools run, and the totals come after.
            ("rawResponse/completed", _) => {
                if is_own {
                    self.log.save(recorder);
                }
                self.spent(thread, &news["usage"], recorder);
            }
            ("thread/tokenUsage/updated", _) => {
                let tokens = &news["tokenUsage"];
                let counted = self.counted.get(thread).copied().unwrap_or_default();
                if usage(&tokens["total"]).tokens() > counted {
                    self.spent(thread, &tokens["last"], recorder);
                }
            }
            ("account/rateLimits/updated", _) => self.limits = news["rateLimits"].clone(),
            ("model/rerouted", _) if is_own => {
                recorder.reply.model = Some(format!("openai/{}", text(&news["toModel"])));
            }
            ("error", _) if news["willRetry"] == true => {
                recorder.retrying(&self.failure(&news["error"]));
            }
            ("turn/completed", _) if is_own => return Some(self.ended(&news["turn"], recorder)),
            _ => {}
        }
        None
    }

    /// An item of the conversation, as the model is sent it.
    fn raw_item(&mut self, item: &Value, recorder: &mut Recorder<'_>) {
        let kinds = list(&item["internal_chat_message_metadata_passthrough"]["content_item_kinds"]);
        // Each thread is given its instructions and surroundings afresh.
        let is_context = item["role"] == "developer"
            || item["role"] == "user" && !kinds.is_empty() && !kinds.contains(&"user.text".into());
        if is_context {
            return;
        }
        self.log.pending.push(item.clone());
        let kind = text(&item["type"]);
        if kind.ends_with("_call") {
            self.answer.clear();
            self.tools.called(item);
        } else if kind.ends_with("_output") {
            self.log.save(recorder);
            self.tools.answered(item, recorder);
        }
    }

    fn spent(&mut self, thread: &str, tokens: &Value, recorder: &mut Recorder<'_>) {
        let usage = usage(tokens);
        *self.counted.entry(thread.into()).or_default() += usage.tokens();
        recorder.spent(usage.as_one_turn());
    }

    fn ended(&mut self, turn: &Value, recorder: &mut Recorder<'_>) -> Result<(), AgentError> {
        match text(&turn["status"]) {
            "completed" => {
                if !self.log.pending.is_empty() {
                    self.log.save(recorder);
                }
                recorder.said(&self.answer);
                Ok(())
            }
            _ if turn["error"].is_object() => Err(self.failure(&turn["error"])),
            status => {
                Err(AgentError::new(Cause::Program, format!("Codex's turn ended as {status:?}")))
            }
        }
    }

    /// An error's kind is a word, or an object whose one key is that word.
    fn failure(&self, error: &Value) -> AgentError {
        let info = &error["codexErrorInfo"];
        let (code, status) = match info.as_object().and_then(|info| info.iter().next()) {
            Some((code, details)) => (code.as_str(), details["httpStatusCode"].as_u64()),
            None => (text(info), None),
        };
        let message = format!("{} {}", text(&error["message"]), text(&error["additionalDetails"]));
        let mut failure =
            AgentError::of_code(code, status.and_then(|it| it.try_into().ok()), &message);
        if failure.cause == Cause::Quota {
            let windows = ["primary", "secondary"].map(|name| &self.limits[name]);
            let spent = windows.iter().filter(|it| it["usedPercent"].as_f64() >= Some(100.0));
            let reset = spent.filter_map(|window| window["resetsAt"].as_i64()).max();
            failure.resets_at =
                reset.and_then(|at| Timestamp::from_second(at).ok()).or(failure.resets_at);
        }
        failure
    }
}

/// Codex counts the cached tokens inside the input.
fn usage(tokens: &Value) -> Usage {
    let cache_read = count(&tokens["cachedInputTokens"]);
    let cache_write = count(&tokens["cacheWriteInputTokens"]);
    let input =
        count(&tokens["inputTokens"]).saturating_sub(cache_read).saturating_sub(cache_write);
    let output = count(&tokens["outputTokens"]);
    Usage { input, output, cache_read, cache_write, ..Usage::default() }
}
