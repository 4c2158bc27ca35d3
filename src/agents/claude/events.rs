//! Claude Code's `stream-json` events.

use serde_json::Value;

use crate::agents::program::{Dialect, count, list, text, words};
use crate::agents::recorder::Recorder;
use crate::agents::{Cause, Failure};
use crate::model::Usage;
use crate::model::tools::common_name;

#[derive(Default)]
pub struct Events {
    verdict: Option<Result<(), Failure>>,
    turn: Usage,
    turn_text: String,
    /// After a stop at the token limit it asks the model to go on, but reports only the last part.
    earlier_parts: String,
}

impl Dialect for Events {
    fn event(&mut self, event: &Value, recorder: &mut Recorder<'_>) -> bool {
        let blocks = list(&event["message"]["content"]).iter();
        match (text(&event["type"]), text(&event["subtype"])) {
            ("stream_event", _) if event["parent_tool_use_id"].is_null() => {
                self.streamed(&event["event"], recorder);
            }
            ("assistant", _) => {
                for call in blocks.filter(|block| block["type"] == "tool_use") {
                    recorder.tool_started(
                        text(&call["id"]),
                        common_name(text(&call["name"])),
                        &call["input"],
                    );
                }
            }
            ("user", _) => {
                for result in blocks.filter(|block| block["type"] == "tool_result") {
                    let (id, output) = (text(&result["tool_use_id"]), words(&result["content"]));
                    recorder.tool_ended(id, &output, result["is_error"] == true);
                }
            }
            ("system", "api_retry") => {
                recorder.retrying(&provider_failure(&event["error_status"], text(&event["error"])));
            }
            ("result", _) => self.result(event, recorder),
            (kind, _) => return !kind.is_empty(),
        }
        true
    }

    fn verdict(&mut self, _: &mut Recorder<'_>) -> Option<Result<(), Failure>> {
        self.verdict.take()
    }
}

impl Events {
    fn streamed(&mut self, event: &Value, recorder: &mut Recorder<'_>) {
        let delta = &event["delta"];
        match text(&event["type"]) {
            "message_start" => {
                let (model, usage) = (&event["message"]["model"], &event["message"]["usage"]);
                recorder.reply.model = Some(format!("anthropic/{}", text(model)));
                self.turn_text.clear();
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
                recorder.spent(Usage { output, ..self.turn }.as_one_turn());
                recorder.said(&self.turn_text);
                match text(&delta["stop_reason"]) {
                    "max_tokens" => self.earlier_parts += &self.turn_text,
                    "tool_use" => self.earlier_parts.clear(),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn result(&mut self, result: &Value, recorder: &mut Recorder<'_>) {
        count_all_models(result, recorder);
        for denial in list(&result["permission_denials"]) {
            let tool = text(&denial["tool_name"]);
            recorder.note(format!(
                "Claude Code denied an agent a use of {tool}: its permission rules do not allow it"
            ));
        }
        let answer = text(&result["result"]);
        self.verdict = Some(match (text(&result["subtype"]), text(&result["stop_reason"])) {
            ("success", _) if result["is_error"] == true => {
                Err(provider_failure(&result["api_error_status"], answer))
            }
            ("success", "max_tokens") => Err(Failure::token_limit()),
            ("success", "refusal") => Err(Failure::new(Cause::Provider, "the model refused")),
            ("success", _) => {
                recorder.said(&(std::mem::take(&mut self.earlier_parts) + answer));
                Ok(())
            }
            ("error_max_turns", _) => {
                Err(Failure::new(Cause::TurnLimit, "Claude Code ran out of turns"))
            }
            (subtype, _) => {
                let errors: Vec<_> = list(&result["errors"]).iter().map(text).collect();
                Err(Failure::of_provider(None, &format!("{subtype}: {}", errors.join("; "))))
            }
        });
    }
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

fn provider_failure(status: &Value, message: &str) -> Failure {
    Failure::of_provider(status.as_u64().and_then(|status| status.try_into().ok()), message)
}
