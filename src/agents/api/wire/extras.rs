//! What only some servers and models take. Each is sent where it is known to be accepted, and a
//! server that says otherwise has its way.

use moonflow_graphs::primitives::EFFORTS;

use crate::agents::api::providers::Target;
use crate::agents::{AgentError, Cause};
use crate::project::agent_settings::Protocol;

/// A limit on output that every model behind Anthropic's protocol allows.
const MODEST_OUTPUT: u64 = 8192;

pub struct Extras {
    pub effort: Option<String>,
    pub(super) asks_for_usage: bool,
    pub(super) asks_for_encrypted_reasoning: bool,
    pub(super) returns_reasoning_content: bool,
    /// Only Anthropic's protocol must be told.
    pub(super) most_output: u64,
}

impl Extras {
    pub fn new(target: &Target, effort: Option<&str>) -> Result<Self, AgentError> {
        let effort = effort.map(|name| if name == "none" { "off" } else { name });
        if let Some(name) = effort.filter(|name| !EFFORTS.contains(name)) {
            return Err(AgentError::not_started(format!(
                "effort {name:?} is not one of {}",
                EFFORTS.join(", ")
            )));
        }
        let (endpoint, model) =
            (&target.endpoint, target.id.rsplit('/').next().unwrap_or_default());
        let is_any = |starts: &[&str]| starts.iter().any(|start| model.starts_with(start));
        let cannot_reason = is_any(&["gpt-3", "gpt-4", "gpt-oss"]) || model.contains("chat");
        let reasons =
            !cannot_reason && (effort.is_some() || is_any(&["gpt-", "o1", "o3", "o4", "codex"]));
        let most_output = match model {
            _ if is_any(&["claude-3"]) => MODEST_OUTPUT,
            _ if is_any(&["claude-opus-4-0", "claude-opus-4-1", "claude-opus-4-2025"]) => 32_000,
            _ if is_any(&["claude"]) => 64_000,
            _ => 32_000,
        };
        Ok(Self {
            effort: effort.map(String::from),
            asks_for_usage: endpoint.protocol == Protocol::OpenAi,
            asks_for_encrypted_reasoning: endpoint.protocol == Protocol::Responses && reasons,
            returns_reasoning_content: ["deepseek", "moonshot", "z.ai"]
                .iter()
                .any(|it| endpoint.is(it)),
            most_output,
        })
    }

    /// Changes what the server objects to. Says whether the request is worth making again.
    pub fn give_way(&mut self, failure: &AgentError) -> bool {
        let message = failure.message.to_lowercase();
        let names = |word: &str| failure.cause == Cause::Provider && message.contains(word);
        // The limit on output counts against a small context.
        let crowds_context =
            failure.cause == Cause::ContextOverflow && message.contains("max_tokens");
        if names("signature") {
            // That is about the earlier turns, though it speaks of thinking.
            return false;
        }
        if names("stream_options") && self.asks_for_usage {
            self.asks_for_usage = false;
        } else if names("encrypted") && self.asks_for_encrypted_reasoning {
            self.asks_for_encrypted_reasoning = false;
        } else if names("reasoning_content") && !self.returns_reasoning_content {
            self.returns_reasoning_content = true;
        } else if (names("max_tokens") || crowds_context) && self.most_output > MODEST_OUTPUT {
            self.most_output = MODEST_OUTPUT;
        } else {
            return ["effort", "think", "reasoning"].into_iter().any(names)
                && self.effort.take().is_some();
        }
        true
    }

    /// The effort, by OpenAI's names.
    pub(super) fn openai_effort(&self) -> Option<&str> {
        self.effort.as_deref().map(|effort| if effort == "off" { "none" } else { effort })
    }
}

/// For the older models, which are told how many tokens to think in.
pub(super) fn thinking_budget(effort: &str) -> u64 {
    match effort {
        "off" => 0,
        "minimal" => 1024,
        "low" => 2048,
        "medium" => 8192,
        _ => 24_576,
    }
}
