//! The events of `codex exec --json`.

use std::collections::HashSet;

use serde_json::Value;

use crate::agents::Failure;
use crate::agents::program::{Dialect, count, text};
use crate::agents::recorder::Recorder;
use crate::model::Usage;

#[derive(Default)]
pub struct Events {
    verdict: Option<Result<(), Failure>>,
    /// A quick tool is reported only once it is complete.
    running_tools: HashSet<String>,
}

impl Dialect for Events {
    fn event(&mut self, event: &Value, recorder: &mut Recorder<'_>) -> bool {
        let (item, message) = (&event["item"], text(&event["message"]));
        match text(&event["type"]) {
            "item.started" => _ = self.tool_started(item, recorder),
            "item.completed" if item["type"] == "agent_message" => {
                recorder.streamed(text(&item["text"]));
                recorder.said(text(&item["text"]));
            }
            "item.completed" if self.tool_started(item, recorder) => {
                self.running_tools.remove(text(&item["id"]));
                let failed = matches!(text(&item["status"]), "failed" | "declined");
                recorder.tool_ended(text(&item["id"]), text(&item["aggregated_output"]), failed);
            }
            "error" if message.starts_with("Reconnecting") => {
                recorder.retrying(&Failure::of_provider(None, message));
            }
            "turn.completed" => {
                recorder.spent(usage(&event["usage"]));
                self.verdict = Some(Ok(()));
            }
            "turn.failed" => {
                self.verdict =
                    Some(Err(Failure::of_provider(None, text(&event["error"]["message"]))));
            }
            kind => return !kind.is_empty(),
        }
        true
    }

    fn verdict(&mut self, _: &mut Recorder<'_>) -> Option<Result<(), Failure>> {
        self.verdict.take()
    }
}

impl Events {
    /// Says whether the item is a tool call.
    fn tool_started(&mut self, item: &Value, recorder: &mut Recorder<'_>) -> bool {
        let (name, arguments) = match text(&item["type"]) {
            "command_execution" => ("bash", item),
            "file_change" => ("edit", &item["changes"][0]),
            "web_search" => ("web_search", item),
            "mcp_tool_call" | "collab_tool_call" => (text(&item["tool"]), &item["arguments"]),
            _ => return false,
        };
        if self.running_tools.insert(text(&item["id"]).into()) {
            recorder.tool_started(text(&item["id"]), name, arguments);
        }
        true
    }
}

/// Codex gives only the totals of a whole call, with the cached tokens inside the input.
fn usage(usage: &Value) -> Usage {
    let cache_read = count(&usage["cached_input_tokens"]);
    let cache_write = count(&usage["cache_write_input_tokens"]);
    let input =
        count(&usage["input_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write);
    let output = count(&usage["output_tokens"]);
    Usage { input, output, cache_read, cache_write, ..Usage::default() }.as_one_turn()
}
