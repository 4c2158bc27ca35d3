//! What one try at an agent call asks for, and what it reports while it runs.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::model::{Access, BackendKind, Usage};
use crate::process::{Environment, TimeLimits};

/// One try at an agent call. What is `None` is inherited from the run.
#[derive(Debug, Clone, Default)]
pub struct Attempt {
    pub prompt: String,
    pub backend: Option<BackendKind>,
    pub provider: Option<String>,
    /// `provider/id`, a bare id, or a tier such as `haiku`.
    pub model: Option<String>,
    pub effort: Option<String>,
    pub access: Access,
    pub system_prompt: Option<String>,
    /// With a schema, this already holds the instruction to answer in JSON.
    pub append_system_prompt: Option<String>,
    /// Whether the agent trusts the project.
    pub approve: Option<bool>,
    pub skip_context_files: bool,
    /// Absolute.
    pub cwd: PathBuf,
    pub environment: Environment,
    /// A back end may hold the model to it. The answer is still text, for the caller to validate.
    pub schema: Option<Arc<Value>>,
    pub limits: TimeLimits,
    pub logs: Option<LogPaths>,
}

/// Files that the raw streams are appended to, with secrets masked. Each is created at its first
/// byte, in a directory that exists.
#[derive(Debug, Clone)]
pub struct LogPaths {
    pub stdout: PathBuf,
    pub stderr: PathBuf,
}

/// News from a running attempt. Its text is the agent's own: neither masked nor escaped.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// More of the answer.
    Text(&'a str),
    /// `detail` is the command, path or pattern.
    ToolStarted {
        name: &'a str,
        detail: &'a str,
    },
    ToolEnded,
    /// This attempt's totals so far.
    Usage(&'a Usage),
    /// The agent met an error and is trying again by itself.
    Retrying {
        message: &'a str,
        rate_limit: bool,
    },
}

/// Called on the attempt's own task, often: it must be quick.
pub type Observer<'a> = &'a (dyn Fn(Progress<'_>) + Send + Sync);
