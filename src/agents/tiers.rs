//! Tiers: names for a cheap, a balanced and a deep model, whoever provides it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::project::agent_settings::Settings;
use crate::project::variable;

pub const TIERS: [&str; 4] = ["haiku", "sonnet", "opus", "fable"];
const VARIABLE: &str = "PI_DYNAMIC_WORKFLOWS_TIER_MODELS";

pub struct Tiers {
    configured: BTreeMap<String, BTreeMap<String, String>>,
    /// What was wrong with the variable.
    pub complaint: Option<String>,
}

impl Tiers {
    pub fn new(settings: &Settings) -> Self {
        let mut tiers = Self { configured: settings.tiers.clone(), complaint: None };
        match variable(VARIABLE).map(|json| serde_json::from_str(&json)) {
            Some(Ok(Value::Object(providers))) => {
                providers.iter().for_each(|(provider, models)| tiers.set(provider, models));
            }
            Some(_) => tiers.complaint = Some(format!("{VARIABLE} is ignored: not a JSON object")),
            None => {}
        }
        tiers
    }

    fn set(&mut self, provider: &str, models: &Value) {
        for (tier, id) in models.as_object().into_iter().flatten() {
            if let Some(id) = id.as_str().map(str::trim).filter(|id| !id.is_empty()) {
                self.configured.entry(provider.into()).or_default().insert(tier.clone(), id.into());
            }
        }
    }

    pub fn configured(&self, provider: &str, tier: &str) -> Option<&str> {
        Some(self.configured.get(provider)?.get(tier)?)
    }
}

/// A tier's model at a provider's own endpoint.
pub fn built_in(provider: &str, tier: &str) -> Option<&'static str> {
    let models = match provider {
        "openai" | "openai-codex" => "gpt-6-luna gpt-6.1-terra gpt-6.2-sol gpt-6.2-sol",
        "anthropic" => "claude-haiku-5-5 claude-sonnet-5-6 claude-opus-5-6 claude-fable-5-2",
        "google" => {
            "gemini-flash-lite-latest gemini-flash-latest gemini-pro-latest gemini-pro-latest"
        }
        _ => return None,
    };
    models.split(' ').nth(TIERS.iter().position(|name| *name == tier)?)
}
