//! The back ends' part of the settings.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;
use moonflow_graphs::primitives::EFFORTS;
use serde::{Deserialize, Serialize};

use super::sandbox_settings::SandboxSettings;
use crate::model::Usage;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub backend: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The most replies that one `api` agent may take.
    pub max_turns: Option<u32>,
    pub programs: Programs,
    /// The commands of agents that speak the Agent Client Protocol, by the name after `acp:`.
    pub acp: BTreeMap<String, Vec<String>>,
    pub sandbox: SandboxSettings,
    /// The endpoints of `api`, by the name that stands before the `/` of a model.
    pub providers: BTreeMap<String, Provider>,
    /// Provider, then tier, to model id.
    pub tiers: BTreeMap<String, BTreeMap<String, String>>,
    /// By `provider/id`.
    pub prices: BTreeMap<String, Price>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Programs {
    pub pi: Option<PathBuf>,
    pub claude: Option<PathBuf>,
    pub codex: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub protocol: Option<Protocol>,
    pub base_url: Option<String>,
    #[serde(skip_serializing)]
    pub api_key: Option<String>,
    /// The variable that holds the key.
    pub api_key_env: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// Chat completions.
    OpenAi,
    /// OpenAI's responses.
    Responses,
    Anthropic,
    Gemini,
}

/// US dollars for a million tokens. Cached tokens cost as much as input, unless priced.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Price {
    pub fn of(&self, usage: &Usage) -> f64 {
        let millionths = usage.input as f64 * self.input
            + usage.output as f64 * self.output
            + usage.cache_read as f64 * self.cache_read.unwrap_or(self.input)
            + usage.cache_write as f64 * self.cache_write.unwrap_or(self.input);
        millionths / 1e6
    }
}

impl Settings {
    /// The layer that `MOONFLOW_*` variables make.
    pub fn from_environment() -> anyhow::Result<Self> {
        use super::variable;
        let layer = Self {
            backend: variable("MOONFLOW_BACKEND"),
            model: variable("MOONFLOW_MODEL"),
            effort: variable("MOONFLOW_EFFORT"),
            programs: Programs {
                pi: variable("MOONFLOW_PI_PROGRAM").map(PathBuf::from),
                ..Programs::default()
            },
            ..Self::default()
        };
        layer.check_effort().context("MOONFLOW_EFFORT")?;
        Ok(layer)
    }

    pub fn check_effort(&self) -> anyhow::Result<()> {
        match self.effort.as_deref().filter(|effort| !EFFORTS.contains(effort)) {
            Some(effort) => anyhow::bail!("effort {effort:?} is not one of {}", EFFORTS.join(", ")),
            None => Ok(()),
        }
    }

    /// These settings, with `lower` filling in what they leave out.
    pub fn over(self, mut lower: Self) -> Self {
        // A model chosen beside one back end means nothing to another.
        if self
            .backend
            .as_ref()
            .zip(lower.backend.as_ref())
            .is_some_and(|(upper, lower)| upper != lower)
        {
            lower.model = None;
        }
        lower.providers.extend(self.providers);
        lower.acp.extend(self.acp);
        lower.prices.extend(self.prices);
        for (provider, tiers) in self.tiers {
            lower.tiers.entry(provider).or_default().extend(tiers);
        }
        Self {
            backend: self.backend.or(lower.backend),
            model: self.model.or(lower.model),
            effort: self.effort.or(lower.effort),
            max_turns: self.max_turns.or(lower.max_turns),
            programs: Programs {
                pi: self.programs.pi.or(lower.programs.pi),
                claude: self.programs.claude.or(lower.programs.claude),
                codex: self.programs.codex.or(lower.programs.codex),
            },
            sandbox: self.sandbox.over(lower.sandbox),
            ..lower
        }
    }

    /// A table here that a project's file may not have, as only the person may choose it.
    pub fn forbidden_in_project(&self) -> Option<&'static str> {
        if self.programs != Programs::default() {
            Some("programs")
        } else if !self.acp.is_empty() {
            Some("acp")
        } else if self.sandbox.can_widen() {
            Some("sandbox")
        } else {
            (!self.providers.is_empty()).then_some("providers")
        }
    }
}
