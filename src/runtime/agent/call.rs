//! Works out what a call to `agent` asks for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use moonflow_graphs::primitives::restrictions::respelt;
use moonflow_graphs::primitives::{EFFORTS, Primitive, TIER_MODELS, TIERS};
use moonflow_vm::Options;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::result::Configuration;
use super::schema::Schema;
use super::sessions::Lineage;
use crate::agents::{AgentRequest, Inbox, backend_name};
use crate::catalog::agent_options::{Settings, as_text};
use crate::catalog::persona;
use crate::model::options;
use crate::model::{Limits, Repeat, Timing};
use crate::process::TimeLimits;
use crate::project::paths::absolute;
use crate::project::{Project, locked};

const SCHEMA_RETRIES: u32 = 2;
/// A script may build a new schema for every call.
const MOST_CACHED_SCHEMAS: usize = 256;

/// What all the calls of a run share.
pub struct CallContext {
    project: Project,
    limits: Limits,
    schemas: Mutex<HashMap<Value, Arc<Schema>>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AgentCall {
    /// Its `phase` option.
    pub phase: Option<String>,
    /// Lines for the run's log.
    pub notes: Vec<String>,
    /// For display. It holds no secret.
    pub configuration: Configuration,
    /// For the caller to set.
    pub lineage: Lineage,
    pub(super) has_named_session: bool,
    pub(super) request: AgentRequest,
    pub(super) structure: Option<Structure>,
    /// The values of variables that must be masked.
    pub(super) secrets: Vec<String>,
    label: Option<String>,
    keyed_options: Options,
    /// Its options over its persona's, but for the schema, which calls share.
    merged: Options,
}

/// The demand for an answer in JSON.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Structure {
    pub schema: Arc<Schema>,
    pub retries: u32,
    pub throws: bool,
}

/// The options that no persona sets.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallOptions {
    name: Option<Value>,
    label: Option<Value>,
    phase: Option<Value>,
    agent_type: Option<String>,
    backend: Option<String>,
    effort: Option<String>,
    tier: Option<String>,
    schema_retries: Option<f64>,
    schema_on_invalid: Option<String>,
    cwd: Option<String>,
    stall_ms: Option<f64>,
}

impl CallContext {
    pub fn new(project: Project, limits: Limits) -> Self {
        Self { project, limits, schemas: Mutex::default() }
    }

    /// A call that sets its own `timeoutMs` may be silent for that long.
    fn time_limits(&self, timeout_ms: Option<f64>, stall_ms: Option<f64>) -> TimeLimits {
        let of_run = self.limits.agent_timeout();
        let (total, idle) = match self.limits.agent_timing {
            Timing::Silence if timeout_ms.is_none_or(|ms| ms < 0.0) => (None, of_run),
            Timing::Silence | Timing::WholeTry => (of_run, None),
        };
        TimeLimits {
            total: options::time_limit(timeout_ms, total),
            idle: options::time_limit(stall_ms, idle),
        }
    }

    fn schema(&self, json: &Value) -> Result<Arc<Schema>> {
        let mut schemas = locked(&self.schemas);
        if let Some(schema) = schemas.get(json) {
            return Ok(Arc::clone(schema));
        }
        if schemas.len() == MOST_CACHED_SCHEMAS {
            schemas.clear();
        }
        let schema = Arc::new(Schema::compile(json.clone())?);
        schemas.insert(json.clone(), Arc::clone(&schema));
        Ok(schema)
    }
}

impl AgentCall {
    /// An error, shown with `{:#}`, is for the script to catch.
    pub fn resolve(prompt: String, given: &Options, context: &CallContext) -> Result<Self> {
        let given = &*respelt(Primitive::Agent, given)?;
        let call: CallOptions = options::parse(given)?;
        let mut notes = Vec::new();
        let merged = merge(given, &call, &context.project, &mut notes)?;
        let settings: Settings = options::parse(&merged)?;
        let schema = given.get("schema").filter(|json| !json.is_null());
        let schema = schema.map(|json| context.schema(json)).transpose()?;
        if let Some(effort) = settings.thinking.as_deref().filter(|it| !EFFORTS.contains(it)) {
            notes.push(format!("the effort {effort:?} is unknown, and is passed on as it is"));
        }
        let (environment, missing_keys) = settings.environment()?;
        let instruction = schema.as_ref().map(|schema| schema.instruction());
        let backend = call.backend.as_deref().map(backend_name);
        let request = AgentRequest {
            prompt,
            backend: backend.transpose().map_err(|why| anyhow!("`backend`: {why}"))?,
            provider: settings.provider.clone(),
            model: settings.model.clone(),
            effort: settings.thinking.clone(),
            access: settings.access(),
            sandbox: settings.sandbox,
            network: settings.network,
            repeat: None,
            system_prompt: settings.system_prompt.clone(),
            append_system_prompt: paragraphs(settings.append_system_prompt.clone(), instruction),
            approve: settings.approve,
            skip_context_files: settings.use_context_files == Some(false),
            cwd: absolute(&context.project.cwd, call.cwd.unwrap_or_default()),
            environment,
            schema: schema.as_ref().map(|schema| schema.shared_json()),
            limits: context.time_limits(settings.timeout_ms, call.stall_ms),
            ..AgentRequest::default()
        };
        Ok(Self {
            phase: words(call.phase),
            notes,
            lineage: Lineage::default(),
            has_named_session: merged.contains_key("session"),
            configuration: Configuration::of(&request, call.agent_type, missing_keys),
            secrets: settings.secrets_in(&request.environment),
            request,
            structure: schema.map(|schema| Structure {
                schema,
                retries: call.schema_retries.map_or(SCHEMA_RETRIES, |retries| retries as u32),
                throws: call.schema_on_invalid.as_deref() != Some("null"),
            }),
            label: words(call.name).or_else(|| words(call.label)),
            keyed_options: keyed(&merged, &settings),
            merged,
        })
    }

    pub fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }

    /// Confines its shell, if it may repeat an earlier call.
    pub fn confine(&mut self, repeat: Option<Repeat>) {
        self.request.repeat = repeat;
    }

    pub fn is_confined(&self) -> bool {
        self.request.repeat.is_some()
    }

    /// It shares a conversation with other calls.
    pub fn needs_session(&self) -> bool {
        self.has_named_session || self.lineage.continues.is_some()
    }

    /// With its persona's, for a worker to work the call out afresh.
    pub fn options(&self) -> Options {
        let mut options = self.merged.clone();
        options.extend(self.request.schema.as_deref().map(|json| ("schema".into(), json.clone())));
        options
    }

    pub fn name(&self, id: u32) -> String {
        self.label.clone().unwrap_or_else(|| format!("agent-{id}"))
    }

    /// Where to send text that steers it.
    pub fn inbox(&self) -> &Inbox {
        &self.request.inbox
    }

    pub fn open_inbox(&mut self) {
        self.request.inbox = Inbox::default();
    }

    pub fn cwd(&self) -> &std::path::Path {
        &self.request.cwd
    }

    pub fn prompt(&self) -> &str {
        &self.request.prompt
    }

    /// The prompt, and the options that affect the answer.
    pub fn key_fields(&self) -> Options {
        let mut fields = self.keyed_options.clone();
        fields.extend(self.request.schema.as_deref().map(|json| ("schema".into(), json.clone())));
        fields.insert("prompt".into(), self.prompt().into());
        fields
    }
}

/// The call's options over its persona's, each in one spelling, and none of them null. The schema
/// is left out, since calls share one copy of it.
fn merge(
    given: &Options,
    call: &CallOptions,
    project: &Project,
    notes: &mut Vec<String>,
) -> Result<Options> {
    let mut merged = Options::new();
    let mut lay = |name: &str, value: Value| {
        if !value.is_null() && value != "" {
            merged.insert(name.into(), value);
        }
    };
    let mut appended = None;
    if let Some(name) = &call.agent_type {
        let persona = persona::find(name.trim(), project, notes)?;
        appended = persona.get("appendSystemPrompt").map(as_text);
        persona.into_iter().for_each(|(name, value)| lay(&name, value));
    }
    lay("thinking", call.effort.as_deref().into());
    lay("model", call.tier.as_deref().and_then(|tier| tier_model(tier, notes)).into());
    for (name, value) in given {
        match (name.as_str(), value) {
            ("agentType" | "effort" | "tier" | "schema", _) => {}
            ("appendSystemPrompt", Value::String(text)) => {
                lay(name, paragraphs(appended.take(), Some(text.clone())).into());
            }
            _ => lay(name, value.clone()),
        }
    }
    Ok(merged)
}

fn tier_model(tier: &str, notes: &mut Vec<String>) -> Option<&'static str> {
    let model = TIERS.iter().zip(TIER_MODELS).find(|(name, _)| **name == tier);
    if model.is_none() {
        notes.push(format!("the tier {tier:?} is ignored: the tiers are {}", TIERS.join(", ")));
    }
    model.map(|(_, model)| *model)
}

fn keyed(merged: &Options, settings: &Settings) -> Options {
    let mut keyed = options::affecting_answer(Primitive::Agent, merged);
    if let Some(env) = keyed.get_mut("env") {
        let hashed = |value: String| format!("sha256:{}", hex::encode(Sha256::digest(value)));
        *env = settings.env_as_text().map(|(name, value)| (name, hashed(value))).collect();
    }
    keyed
}

fn paragraphs(first: Option<String>, second: Option<String>) -> Option<String> {
    first.into_iter().chain(second).reduce(|first, second| format!("{first}\n\n{second}"))
}

fn words(value: Option<Value>) -> Option<String> {
    value.map(|value| as_text(&value).trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests;
