//! How an agent call ends.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::call::AgentCall;
use crate::agents::{AgentError, AgentReply, AgentRequest, Cause};
use crate::model::Blocked;
use crate::model::{Access, Pause, Usage};

#[derive(Debug, Clone)]
pub struct Finished {
    pub ending: Ending,
    /// Of all its tries.
    pub usage: Usage,
    /// The worst that the sandbox did to a possible repeat.
    pub blocked: Blocked,
}

#[derive(Debug, Clone)]
pub enum Ending {
    /// The script gets this, whether or not it is `ok`.
    Result(Box<AgentResult>),
    /// The script gets an error. `result` is the failed result, if an agent ran.
    Thrown {
        message: String,
        result: Option<Box<AgentResult>>,
    },
    /// No call can work until a person acts.
    Paused(Pause),
    Cancelled,
}

/// What a script sees of a call, apart from the prompt and the raw streams.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AgentResult {
    pub id: u32,
    pub name: String,
    pub ok: bool,
    /// Why it is not `ok`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub output: String,
    /// In UTF-16 units, as JavaScript counts.
    pub output_chars: usize,
    /// With a schema: the value, or null.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema_ok: Option<bool>,
    pub code: i32,
    pub killed: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub timed_out: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub output_empty: bool,
    /// The model stopped at its token limit.
    #[serde(skip_serializing_if = "Not::not")]
    pub output_truncated: bool,
    /// It answered, but never with what the schema asks for.
    #[serde(skip)]
    pub schema_failed: bool,
    pub elapsed_ms: u64,
    pub queued_ms: u64,
    pub artifact_path: String,
    pub usage: Usage,
    /// The uses of tools that it was refused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<String>,
    #[serde(flatten)]
    pub configuration: Configuration,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Configuration {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclude_tools: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub include_skills: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub include_extensions: Option<bool>,
    /// Names only.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_keys: Vec<String>,
    pub isolated_env: bool,
    /// It must answer in JSON.
    #[serde(skip_serializing_if = "Not::not")]
    pub schema: bool,
}

impl Configuration {
    pub fn is_read_only(&self) -> bool {
        let access = Access {
            tools: self.tools.clone(),
            exclude_tools: self.exclude_tools.clone(),
            extensions: self.extensions.clone(),
            include_extensions: self.include_extensions,
            ..Access::default()
        };
        access.is_read_only()
    }

    pub(super) fn of(
        request: &AgentRequest,
        agent_type: Option<String>,
        missing: Vec<String>,
    ) -> Self {
        let configuration = Self {
            backend: request.backend.clone(),
            model: request.model.clone(),
            thinking: request.effort.clone(),
            agent_type,
            keys: request.environment.set.keys().chain(&missing).cloned().collect(),
            missing_keys: missing,
            isolated_env: request.environment.isolated,
            schema: request.schema.is_some(),
            ..Self::default()
        };
        configuration.with_access(request.access.clone())
    }

    fn with_access(self, access: Access) -> Self {
        let Access { tools, exclude_tools, skills, include_skills, extensions, include_extensions } =
            access;
        Self {
            tools,
            exclude_tools,
            skills,
            include_skills,
            extensions,
            include_extensions,
            ..self
        }
    }
}

/// A try, and what the schema made of its answer.
pub(super) struct Judged {
    pub reply: AgentReply,
    /// `None` without a schema, or without an answer.
    pub data: Option<Result<Value, String>>,
}

impl Judged {
    pub fn new(call: &AgentCall, reply: AgentReply) -> Self {
        let structure = if reply.failure.is_none() { call.structure.as_ref() } else { None };
        Self { data: structure.map(|structure| structure.schema.extract(&reply.text)), reply }
    }

    pub fn schema_errors(&self) -> Option<&String> {
        self.data.as_ref()?.as_ref().err()
    }

    pub fn error(&self) -> Option<String> {
        let unmet = |errors| format!("the answer does not meet the schema:\n{errors}");
        let failure = self.reply.failure.as_ref().map(AgentError::to_string);
        failure.or_else(|| self.schema_errors().map(unmet))
    }

    /// The result of a call that ended with this try.
    pub fn into_result(self, call: &AgentCall, id: u32) -> AgentResult {
        let (error, schema_failed) = (self.error(), self.schema_errors().is_some());
        let Self { reply, data } = self;
        let asked = call.configuration.clone();
        AgentResult {
            id,
            name: call.name(id),
            ok: error.is_none(),
            data: call.structure.as_ref().map(|_| data.and_then(Result::ok).into()),
            schema_ok: call.structure.as_ref().map(|_| error.is_none()),
            error,
            code: reply.code,
            killed: reply.killed(),
            timed_out: reply.timed_out(),
            output_empty: reply.text.trim().is_empty(),
            output_truncated: reply.cause() == Some(Cause::TokenLimit),
            schema_failed,
            output_chars: reply.text.encode_utf16().count(),
            output: reply.text,
            configuration: Configuration {
                model: reply.model.or(asked.model),
                thinking: reply.effort.or(asked.thinking),
                ..call.configuration.clone().with_access(reply.access)
            },
            ..AgentResult::default()
        }
    }
}

impl Ending {
    pub(super) fn of(call: &AgentCall, result: AgentResult) -> Self {
        let throws = call.structure.as_ref().is_some_and(|structure| structure.throws);
        match result.error.clone() {
            Some(error) if throws => Self::Thrown {
                message: format!("agent {:?} failed: {error}", result.name),
                result: Some(result.into()),
            },
            _ => Self::Result(result.into()),
        }
    }
}
