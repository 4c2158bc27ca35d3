//! What one try at an agent call asks for, and what it reports while it runs.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Inbox, Session};
use crate::model::{Access, Repeat, SandboxLevel, Usage};
use crate::process::{Environment, TimeLimits};

/// One try at an agent call. What is `None` is inherited from the run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentRequest {
    /// The next message of the conversation.
    pub prompt: String,
    /// How the prompt begins in this call's siblings too, for a provider to cache.
    pub shared_prefix: String,
    pub backend: Option<String>,
    pub provider: Option<String>,
    /// `provider/id`, a bare id, or a tier such as `haiku`.
    pub model: Option<String>,
    pub effort: Option<String>,
    pub access: Access,
    pub sandbox: Option<SandboxLevel>,
    /// Whether its tools may use the network.
    pub network: Option<bool>,
    pub repeat: Option<Repeat>,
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
    /// Without one, nothing of the conversation is kept.
    pub session: Option<Session>,
    #[serde(skip)]
    pub inbox: Inbox,
}

/// Files that are appended to, with secrets masked. Each is created at its first byte, in a
/// directory that exists.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LogPaths {
    pub stdout: PathBuf,
    pub stderr: PathBuf,
    pub transcript: PathBuf,
}

/// News from a running try. Its text is the agent's own: neither masked nor escaped.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// More of the answer.
    Text(&'a str),
    /// Files of instructions that the agent loads, or would if they existed. The paths are absolute.
    ContextFiles(&'a [PathBuf]),
    /// The program does not report its tools, so it may have read or changed anything.
    ToolsUnknown,
    /// `name` is the common one of `model::tools`, and `arguments` are as the model gave them.
    /// `detail` is the command, path or pattern among them.
    ToolStarted {
        name: &'a str,
        arguments: &'a Value,
        detail: &'a str,
        touches: &'a [crate::model::touch::Touch],
    },
    ToolEnded {
        name: &'a str,
        arguments: &'a Value,
        failed: bool,
    },
    /// The agent is about to use a tool or to ask for another turn, and is best stopped here.
    GoesOn,
    /// This try's totals so far.
    Usage(&'a Usage),
    /// The agent met an error and is trying again by itself.
    Retrying {
        message: &'a str,
        rate_limit: bool,
    },
}

/// Called on the try's own task, often: it must be quick.
pub type Observer<'a> = &'a (dyn Fn(Progress<'_>) + Send + Sync);
