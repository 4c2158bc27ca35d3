//! Pi's events. It exits with 0 whatever the provider did, so only they tell success.

use serde_json::Value;

use crate::agents::program::{count, list, text, words};
use crate::agents::recorder::Recorder;
use crate::agents::{AgentError, Cause};
use crate::model::Usage;

#[derive(Default)]
pub struct Events {
    /// By the latest message. An earlier error may have been retried with success.
    verdict: Option<Result<(), AgentError>>,
    saw_message_end: bool,
    saw_turn_end: bool,
    awaits_tools: bool,
    pub has_prompt: bool,
    pub has_finished_a_turn: bool,
    /// Pi says that nothing more will follow.
    pub has_settled: bool,
    /// The nearest to that, for a Pi too old to say so.
    pub seems_over: bool,
}

impl Events {
    /// Says whether the event is one of Pi's.
    pub fn take(&mut self, event: &Value, recorder: &mut Recorder<'_>) -> bool {
        let (message, tool_id) = (&event["message"], text(&event["toolCallId"]));
        let kind = text(&event["type"]);
        if kind.ends_with("_start") || kind.ends_with("_update") {
            (self.has_settled, self.seems_over) = (false, false);
        }
        match kind {
            "agent_settled" => (self.has_settled, self.seems_over) = (true, true),
            "message_end" if message["role"] == "user" => {
                self.has_prompt = true;
                recorder.heard(&words(&message["content"]));
            }
            "message_update" => {
                self.verdict.take_if(|verdict| verdict.is_ok());
                self.verdict.get_or_insert_with(|| Err(cut_short()));
                let update = &event["assistantMessageEvent"];
                if update["type"] == "text_delta" {
                    recorder.streamed(text(&update["delta"]));
                }
            }
            "message_end" if is_reply(message) => {
                self.saw_message_end = true;
                self.reply(message, recorder);
            }
            "turn_end" if is_reply(message) && !self.saw_message_end => {
                self.saw_turn_end = true;
                self.reply(message, recorder);
            }
            "agent_end" => self.ended(list(&event["messages"]), recorder),
            "tool_execution_start" => {
                recorder.tool_started(tool_id, text(&event["toolName"]), &event["args"]);
            }
            "tool_execution_end" => {
                let output = words(&event["result"]["content"]);
                recorder.tool_ended(tool_id, &output, event["isError"] == true);
            }
            "auto_retry_start" => {
                recorder.retrying(&AgentError::of_provider(None, text(&event["errorMessage"])));
            }
            "compaction_end" if event["result"]["usage"].is_object() => {
                recorder.spent(usage(&event["result"]["usage"]));
            }
            "" => return false,
            // Others are skipped, but a wrapper's plain answer could be JSON with a `type` too.
            _ => {
                return self.verdict.is_some()
                    || ["session", "agent_", "turn_", "message_", "entry_", "thinking_"]
                        .iter()
                        .any(|start| kind.starts_with(start));
            }
        }
        true
    }

    /// How the events say that the work ended, if they do.
    pub fn verdict(self, exit_code: i32) -> Option<Result<(), AgentError>> {
        match self.verdict {
            // The program died in mid-answer, and its exit says more than the stream does.
            Some(Err(failure)) if failure == cut_short() && exit_code != 0 => None,
            verdict => verdict,
        }
    }

    fn reply(&mut self, message: &Value, recorder: &mut Recorder<'_>) {
        if let (Some(provider), Some(id)) =
            (message["provider"].as_str(), message["model"].as_str())
        {
            recorder.reply.model = Some(format!("{provider}/{id}"));
        }
        // Pi leaves a broken reply out of the conversation, so it is paid for but is no turn.
        let is_turn = !matches!(text(&message["stopReason"]), "error" | "aborted");
        self.has_finished_a_turn |= is_turn;
        let turns = u64::from(is_turn);
        recorder.spent(Usage { turns, ..usage(&message["usage"]).as_one_turn() });
        if message["stopReason"] == "toolUse" {
            recorder.goes_on();
        }
        // The words of a failed try must not stand in for a later, blank answer.
        if matches!(&self.verdict, Some(Err(failure)) if *failure != cut_short()) {
            recorder.reply.text.clear();
        }
        recorder.said(&words(&message["content"]));
        self.awaits_tools = message["stopReason"] == "toolUse";
        self.verdict = Some(match text(&message["stopReason"]) {
            "stop" | "" => Ok(()),
            "toolUse" => Err(cut_short()),
            "length" => Err(AgentError::token_limit()),
            "error" => Err(AgentError::of_provider(None, text(&message["errorMessage"]))),
            reason => {
                Err(AgentError::new(Cause::Provider, format!("the reply ended as {reason:?}")))
            }
        });
        self.seems_over = matches!(self.verdict, Some(Ok(())));
    }

    fn ended(&mut self, messages: &[Value], recorder: &mut Recorder<'_>) {
        if !self.saw_message_end && !self.saw_turn_end {
            for message in messages.iter().filter(|message| is_reply(message)) {
                self.reply(message, recorder);
            }
        }
        self.seems_over = true;
        // An extension's tool may end the conversation on purpose.
        if std::mem::take(&mut self.awaits_tools) {
            self.verdict = Some(Ok(()));
        }
    }
}

fn cut_short() -> AgentError {
    AgentError::new(Cause::CutStream, "Pi stopped in the middle of its work")
}

fn is_reply(message: &Value) -> bool {
    message["role"] == "assistant"
}

fn usage(usage: &Value) -> Usage {
    Usage {
        input: count(&usage["input"]),
        output: count(&usage["output"]),
        cache_read: count(&usage["cacheRead"]),
        cache_write: count(&usage["cacheWrite"]),
        cost: usage["cost"]["total"].as_f64(),
        ..Usage::default()
    }
}
