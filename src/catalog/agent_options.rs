//! The options that a persona may set as well as a call.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use moonflow_graphs::primitives::restrictions::is_variable_name;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::tools::EDITING;
use crate::model::{Access, SandboxLevel};
use crate::process::{Environment, names_a_credential};

/// Shorter values of `env`, such as `production`, are settings, and masking them would ruin the logs.
const SHORTEST_UNNAMED_SECRET: usize = 12;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub struct Settings {
    pub tools: Option<Vec<String>>,
    pub exclude_tools: Option<Vec<String>>,
    pub skills: Option<Vec<String>>,
    pub include_skills: Option<bool>,
    pub extensions: Option<Vec<String>>,
    pub include_extensions: Option<bool>,
    pub model: Option<String>,
    pub provider: Option<String>,
    pub thinking: Option<String>,
    pub approve: Option<bool>,
    pub use_context_files: Option<bool>,
    pub system_prompt: Option<String>,
    pub append_system_prompt: Option<String>,
    pub timeout_ms: Option<f64>,
    pub keys: Option<Vec<String>>,
    pub env: Option<BTreeMap<String, Value>>,
    pub inherit_env: Option<bool>,
    pub isolation: Option<Isolation>,
    pub sandbox: Option<SandboxLevel>,
    pub network: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    Worktree,
}

impl Settings {
    pub fn access(&self) -> Access {
        let mut exclude_tools = self.exclude_tools.clone().unwrap_or_default();
        if self.sandbox == Some(SandboxLevel::ReadOnly) {
            exclude_tools.extend(EDITING.map(String::from));
        }
        Access {
            tools: self.tools.clone(),
            exclude_tools,
            skills: self.skills.clone().unwrap_or_default(),
            include_skills: self.include_skills,
            extensions: self.extensions.clone().unwrap_or_default(),
            include_extensions: self.include_extensions,
        }
    }

    /// The child's variables, and those of `keys` that are not set here.
    pub fn environment(&self) -> Result<(Environment, Vec<String>)> {
        let keys = self.keys.as_deref().unwrap_or_default();
        let mut set: BTreeMap<String, String> = self.env_as_text().collect();
        for name in keys.iter().chain(set.keys()) {
            ensure!(is_variable_name(name), "{name:?} cannot name an environment variable");
        }
        let selects = self.keys.is_some() || !set.is_empty();
        let mut missing = Vec::new();
        for name in keys {
            match std::env::var(name) {
                _ if set.contains_key(name) => {}
                Ok(value) => set.extend([(name.clone(), value)]),
                Err(_) => missing.push(name.clone()),
            }
        }
        Ok((Environment { isolated: !self.inherit_env.unwrap_or(!selects), set }, missing))
    }

    pub fn secrets_in(&self, environment: &Environment) -> Vec<String> {
        let secrets = environment.set.iter().filter(|(name, value)| {
            self.keys.as_ref().is_some_and(|keys| keys.contains(name))
                || names_a_credential(name)
                || value.len() >= SHORTEST_UNNAMED_SECRET
        });
        secrets.map(|(_, value)| value.clone()).collect()
    }

    pub fn env_as_text(&self) -> impl Iterator<Item = (String, String)> {
        self.env.iter().flatten().map(|(name, value)| (name.clone(), as_text(value)))
    }
}

/// A string as it is, and anything else as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
