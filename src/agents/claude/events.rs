//! Claude Code's `stream-json` events.

use serde_json::Value;

use super::session;
use crate::agents::program::{TurnLog, count, list, status, text, words};
use crate::agents::recorder::Recorder;
use crate::agents::{AgentError, Cause};
use crate::model::Usage;
use crate::model::tools::common_name;

/// The reasons in a failed result that say more than the code of its error.
const ENDINGS: [(&str, Cause); 9] = [
    ("error_max_turns", Cause::TurnLimit),
    ("error_max_budget_usd", Cause::TurnLimit),
    ("refusal", Cause::Refused),
    ("prompt_too_long", Cause::ContextOverflow),
    ("blocking_limit", Cause::ContextOverflow),
    ("rapid_refill_breaker", Cause::ContextOverflow),
    ("malformed_tool_use_exhausted", Cause::CutStream),
    ("five_hour_line_reached", Cause::Quota),
    ("usage_limit_reached", Cause::Quota),
];

pub struct Events {
    log: TurnLog,
    pub has_prompt: bool,
    /// It started something whose end would be told to whichever call came next.
    pub has_background_work: bool,
    turn: Usage,
    turn_text: String,
    /// After a stop at the token limit it asks the model to go on, but reports only the last part.
    earlier_parts: String,
    /// The code of the latest error, and the latest word on the subscription's limit.
    error_code: String,
    limit: Value,
}

impl Events {
    pub fn new(log: TurnLog) -> Self {
        Self {
            log,
            has_prompt: false,
            has_background_work: false,
            turn: Usage::default(),
            turn_text: String::new(),
            earlier_parts: String::new(),
            error_code: String::new(),
            limit: Value::Null,
        }
    }

    /// Gives the verdict, if this event is the result.
    pub fn take(
        &mut self,
        event: &Value,
        recorder: &mut Recorder<'_>,
    ) -> Option<Result<(), AgentError>> {
        let is_nested = !event["parent_tool_use_id"].is_null();
        match (text(&event["type"]), text(&event["subtype"])) {
            ("stream_event", _) if !is_nested => self.streamed(&event["event"], recorder),
            ("assistant", _) => self.assistant(event, is_nested, recorder),
            ("user", _) => self.user(event, is_nested, recorder),
            ("rate_limit_event", _) => self.limit = event["rate_limit_info"].clone(),
            ("system", "compact_boundary") => self.log.pending.push(session::entry(event)),
            ("system", "background_tasks_changed") => {
                self.has_background_work |= !list(&event["tasks"]).is_empty();
            }
            ("system", "api_retry") => {
                let code = text(&event["error"]);
                recorder.retrying(&AgentError::of_code(code, status(&event["error_status"]), code));
            }
            ("result", _) => return Some(self.result(event, recorder)),
            _ => {}
        }
        None
    }

    fn assistant(&mut self, event: &Value, is_nested: bool, recorder: &mut Recorder<'_>) {
        if !is_nested {
            self.error_code = text(&event["error"]).into();
            if self.error_code.is_empty() && event["aborted"] != true {
                self.log.pending.push(session::entry(event));
            }
        }
        for call in blocks(event, "tool_use") {
            let name = text(&call["name"]);
            self.has_background_work |= matches!(name, "ScheduleWakeup" | "CronCreate");
            // What it said before the call comes first in the transcript.
            if !is_nested {
                recorder.said(&self.turn_text);
            }
            recorder.tool_started(text(&call["id"]), common_name(name), &call["input"]);
        }
    }

    fn user(&mut self, event: &Value, is_nested: bool, recorder: &mut Recorder<'_>) {
        if !is_nested {
            self.log.pending.push(session::entry(event));
            if blocks(event, "tool_result").next().is_some() {
                self.log.save(recorder);
            }
        }
        if event["isReplay"] == true {
            self.has_prompt = true;
            recorder.heard(&words(&event["message"]["content"]));
        }
        for result in blocks(event, "tool_result") {
            let (id, output) = (text(&result["tool_use_id"]), words(&result["content"]));
            recorder.tool_ended(id, &output, result["is_error"] == true);
        }
    }

    fn streamed(&mut self, event: &Value, recorder: &mut Recorder<'_>) {
        let delta = &event["delta"];
        match text(&event["type"]) {
            "message_start" => {
                let (model, usage) = (&event["message"]["model"], &event["message"]["usage"]);
                recorder.reply.model = Some(format!("anthropic/{}", text(model)));
                self.turn_text.clear();
                // A reply that broke off is asked for again.
                self.log.pending.retain(|entry| entry["type"] != "assistant");
                self.turn = Usage {
                    input: count(&usage["input_tokens"]),
                    cache_read: count(&usage["cache_read_input_tokens"]),
                    cache_write: count(&usage["cache_creation_input_tokens"]),
                    ..Usage::default()
                };
            }
            "content_block_delta" if delta["type"] == "text_delta" => {
                self.turn_text += text(&delta["text"]);
                recorder.streamed(text(&delta["text"]));
            }
            "message_delta" => {
                let output = count(&event["usage"]["output_tokens"]);
                self.log.save(recorder);
                recorder.spent(Usage { output, ..self.turn }.as_one_turn());
                recorder.said(&self.turn_text);
                match text(&delta["stop_reason"]) {
                    "max_tokens" => self.earlier_parts += &self.turn_text,
                    "tool_use" => {
                        self.earlier_parts.clear();
                        recorder.goes_on();
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn result(&mut self, result: &Value, recorder: &mut Recorder<'_>) -> Result<(), AgentError> {
        count_all_models(result, recorder);
        for denial in list(&result["permission_denials"]) {
            recorder.denied(common_name(text(&denial["tool_name"])), &denial["tool_input"]);
        }
        let subtype = text(&result["subtype"]);
        if subtype != "success" || result["is_error"] == true {
            return Err(self.failure(result));
        }
        if let Some(failure) = result["stop_reason"].as_str().and_then(AgentError::of_stop) {
            return Err(failure);
        }
        // A reply that was not streamed is still pending.
        if !self.log.pending.is_empty() {
            self.log.save(recorder);
        }
        recorder.said(&(std::mem::take(&mut self.earlier_parts) + text(&result["result"])));
        Ok(())
    }

    fn failure(&self, result: &Value) -> AgentError {
        let errors: Vec<_> = list(&result["errors"]).iter().map(text).collect();
        let message = match text(&result["subtype"]) {
            "success" => text(&result["result"]).into(),
            subtype => format!("{subtype}: {}", errors.join("; ")),
        };
        let reasons = ["subtype", "stop_reason", "terminal_reason", "api_error"];
        let cause = reasons.iter().find_map(|key| {
            ENDINGS.iter().find(|(reason, _)| result[key] == *reason).map(|(_, cause)| *cause)
        });
        let failure = match cause {
            Some(cause) => AgentError::new(cause, message),
            None => {
                AgentError::of_code(&self.error_code, status(&result["api_error_status"]), &message)
            }
        };
        failure.with_claude_limit(&self.limit)
    }
}

fn blocks<'a>(event: &'a Value, kind: &str) -> impl Iterator<Item = &'a Value> {
    list(&event["message"]["content"]).iter().filter(move |block| block["type"] == kind)
}

/// The result's totals also hold nested agents and requests that were not streamed.
fn count_all_models(result: &Value, recorder: &mut Recorder<'_>) {
    let models = || result["modelUsage"].as_object().into_iter().flat_map(|models| models.values());
    let total = |key: &str| models().map(|model| count(&model[key])).fold(0, u64::saturating_add);
    let usage = &mut recorder.reply.usage;
    usage.input = usage.input.max(total("inputTokens"));
    usage.output = usage.output.max(total("outputTokens"));
    usage.cache_read = usage.cache_read.max(total("cacheReadInputTokens"));
    usage.cache_write = usage.cache_write.max(total("cacheCreationInputTokens"));
    usage.cost = result["total_cost_usd"].as_f64();
    recorder.spent(Usage::default());
}
