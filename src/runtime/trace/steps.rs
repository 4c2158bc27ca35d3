//! Cuts an agent's progress into model turns and uses of tools.

use serde::{Deserialize, Serialize};

use crate::agents::Progress;
use crate::model::Usage;
use crate::project::now_ms;

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub start_ms: i64,
    pub end_ms: i64,
    pub kind: StepKind,
    pub error: Option<StepError>,
}

/// Its name is the span's `error.type`.
#[derive(Clone, Copy, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum StepError {
    ToolError,
    RateLimit,
    ProviderError,
    Interrupted,
}

#[derive(Serialize, Deserialize)]
pub enum StepKind {
    Turn(Usage),
    Tool { name: String, detail: String },
}

/// The steps of one try. Not every back end says when it asks its model, so a turn is taken to
/// begin where the step before it ended.
pub struct Steps {
    last_end_ms: i64,
    counted: Usage,
    running_tools: Vec<RunningTool>,
}

struct RunningTool {
    name: String,
    arguments: serde_json::Value,
    detail: String,
    start_ms: i64,
}

impl Steps {
    pub fn begin() -> Self {
        Self { last_end_ms: now_ms(), counted: Usage::default(), running_tools: Vec::new() }
    }

    /// Gives the step that has just ended, if one has.
    pub fn follow(&mut self, progress: Progress<'_>) -> Option<Step> {
        let (start_ms, kind, error) = match progress {
            Progress::ToolStarted { name, arguments, detail, .. } => {
                let (name, arguments, detail) = (name.into(), arguments.clone(), detail.into());
                self.running_tools.push(RunningTool {
                    name,
                    arguments,
                    detail,
                    start_ms: now_ms(),
                });
                return None;
            }
            Progress::ToolEnded { name, arguments, failed } => {
                let is_it = |tool: &RunningTool| tool.name == name && tool.arguments == *arguments;
                let position = self.running_tools.iter().position(is_it)?;
                let RunningTool { name, detail, start_ms, .. } =
                    self.running_tools.remove(position);
                (start_ms, StepKind::Tool { name, detail }, failed.then_some(StepError::ToolError))
            }
            Progress::Usage(total)
                if total.tokens() > self.counted.tokens() || total.turns > self.counted.turns =>
            {
                let before = std::mem::replace(&mut self.counted, *total);
                (self.last_end_ms, StepKind::Turn(growth(&before, total)), None)
            }
            Progress::Retrying { rate_limit, .. } => {
                let error =
                    if rate_limit { StepError::RateLimit } else { StepError::ProviderError };
                (self.last_end_ms, StepKind::Turn(Usage::default()), Some(error))
            }
            _ => return None,
        };
        self.last_end_ms = now_ms();
        Some(Step { start_ms, end_ms: self.last_end_ms, kind, error })
    }

    /// The tools that the end of the try cut off.
    pub fn end(&mut self) -> Vec<Step> {
        let cut_off = |RunningTool { name, detail, start_ms, .. }| Step {
            start_ms,
            end_ms: now_ms(),
            kind: StepKind::Tool { name, detail },
            error: Some(StepError::Interrupted),
        };
        self.running_tools.drain(..).map(cut_off).collect()
    }
}

fn growth(before: &Usage, after: &Usage) -> Usage {
    Usage {
        input: after.input.saturating_sub(before.input),
        output: after.output.saturating_sub(before.output),
        cache_read: after.cache_read.saturating_sub(before.cache_read),
        cache_write: after.cache_write.saturating_sub(before.cache_write),
        cost: after.cost.map(|cost| (cost - before.cost.unwrap_or(0.0)).max(0.0)),
        ..Usage::default()
    }
}
