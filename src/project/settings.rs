//! Defaults from the environment, `.pi/moonflow.toml` and the user's file, in that order.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::{Project, env_path, home_dir, read_optional_text};
use crate::usage;

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub backend: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub limits: LimitSettings,
}

/// The limits that a settings file gives. The engine checks their ranges, as it does a flag's.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct LimitSettings {
    pub concurrency: Option<u32>,
    pub max_agents: Option<u32>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    #[serde(deserialize_with = "duration")]
    pub timeout: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub agent_timeout: Option<Duration>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct File {
    backend: Option<String>,
    model: Option<String>,
    effort: Option<String>,
    limits: LimitSettings,
    /// Programs, endpoints and keys: whoever wrote a project must not choose these.
    agents: Option<Spanned<toml::Table>>,
}

impl Project {
    pub fn settings(&self) -> Result<Settings> {
        let user = read(&user_file()?, Author::User)?;
        let project = match self.pi_dir() {
            Some(dir) => read(&dir.join("moonflow.toml"), Author::Project)?,
            None => File::default(),
        };
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        Ok(Settings {
            backend: variable("MOONFLOW_BACKEND").or(project.backend).or(user.backend),
            model: variable("MOONFLOW_MODEL").or(project.model).or(user.model),
            effort: variable("MOONFLOW_EFFORT").or(project.effort).or(user.effort),
            limits: project.limits.or(user.limits),
        })
    }
}

impl LimitSettings {
    /// Each limit of `self`, else of `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            concurrency: self.concurrency.or(other.concurrency),
            max_agents: self.max_agents.or(other.max_agents),
            max_tokens: self.max_tokens.or(other.max_tokens),
            max_cost: self.max_cost.or(other.max_cost),
            timeout: self.timeout.or(other.timeout),
            agent_timeout: self.agent_timeout.or(other.agent_timeout),
        }
    }
}

/// `~/.config/moonflow/config.toml`, or the same under `XDG_CONFIG_HOME`.
pub fn user_file() -> Result<PathBuf> {
    let dir = match env_path("XDG_CONFIG_HOME") {
        Some(dir) => dir,
        None => home_dir()?.join(".config"),
    };
    Ok(dir.join("moonflow/config.toml"))
}

#[derive(PartialEq)]
enum Author {
    User,
    Project,
}

fn read(path: &Path, author: Author) -> Result<File> {
    let Some(text) = read_optional_text(path)? else { return Ok(File::default()) };
    let error_at = |offset: usize, message: &str| {
        let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        usage!("{}:{line}: {message}", path.display())
    };
    let file: File = toml::from_str(&text)
        .map_err(|error| error_at(error.span().map_or(0, |span| span.start), error.message()))?;
    if let (Some(agents), Author::Project) = (&file.agents, author) {
        let message = format!(
            "a project may not name a program, an endpoint or a key; move this to {}",
            user_file()?.display()
        );
        return Err(error_at(agents.span().start, &message));
    }
    Ok(file)
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let text = String::deserialize(deserializer)?;
    humantime::parse_duration(&text).map(Some).map_err(serde::de::Error::custom)
}
