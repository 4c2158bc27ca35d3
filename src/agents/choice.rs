//! Which back end a run uses, and where its program is.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{AgentError, Backend, acp, all, api};
use crate::process::{Launch, Supervisor, TimeLimits};
use crate::project::agent_settings::Settings;
use crate::project::variable;

pub const PI_COMMAND: &str = "PI_DYNAMIC_WORKFLOWS_PI_COMMAND";

const NONE_FOUND: &str = "no agent was found. Do one of these:
  install Pi:           npm install -g @earendil-works/pi-coding-agent
  install Claude Code:  npm install -g @anthropic-ai/claude-code
  install Codex:        npm install -g @openai/codex
  use another agent:    pass --backend acp:gemini, acp:opencode, acp:copilot or acp:qwen
  use a key:            set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY
  use a local model:    set OPENAI_BASE_URL, and pass --model openai/<id>
  use no agent at all:  pass --dry-run";

#[derive(Debug, Clone)]
pub struct Choice {
    pub name: String,
    pub reason: String,
}

/// Fails, saying what to install or set, if there is no back end or the one asked for is missing.
pub fn choose(settings: &Settings) -> Result<Choice, AgentError> {
    let all = all(settings);
    let installed = || {
        let mut usual = all.iter().filter(|backend| !backend.name().starts_with(acp::PREFIX));
        usual.find(|backend| matches!(backend.locate(settings), Ok(Some(_))))
    };
    let (name, reason) = if let Some(name) = &settings.backend {
        (name.as_str(), "it was asked for".into())
    } else if variable(PI_COMMAND).is_some() {
        ("pi", format!("{PI_COMMAND} is set"))
    } else if variable("PI_CODING_AGENT").is_some() {
        ("pi", "this is running inside Pi".into())
    } else if let Some(backend) = installed() {
        (backend.name(), "it is the first agent program found".into())
    } else if api::is_configured(settings) {
        ("api", "no agent program was found, and a provider is configured".into())
    } else {
        return Err(AgentError::not_started(NONE_FOUND));
    };
    named(&all, name)?.locate(settings)?;
    Ok(Choice { name: name.into(), reason })
}

/// Accepts the name of a back end, whether or not it is installed.
pub fn backend_name(name: &str) -> Result<String, String> {
    // The settings may name more of these.
    if !name.starts_with(acp::PREFIX) {
        named(&all(&Settings::default()), name).map_err(|failure| failure.message)?;
    }
    Ok(name.into())
}

pub(super) fn named<'a>(
    all: &'a [Box<dyn Backend>],
    name: &str,
) -> Result<&'a dyn Backend, AgentError> {
    let found = all.iter().find(|backend| backend.name() == name);
    found.map(Box::as_ref).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|backend| backend.name()).collect();
        AgentError::not_started(format!("there is no back end {name:?}: use {}", names.join(", ")))
    })
}

/// The whole path of a program: the one that the settings give, or else the one on `PATH`.
pub fn program(name: &str, given: Option<&Path>, package: &str) -> Result<PathBuf, AgentError> {
    let found = which::which(given.unwrap_or(name.as_ref())).map_err(|_| {
        AgentError::not_started(match given {
            Some(path) => format!("the settings give {path:?} for {name}, which is not a program"),
            None => format!("{name} is not on PATH. Install it with: npm install -g {package}"),
        })
    })?;
    Ok(std::path::absolute(found)?)
}

/// The first line of what a program says to `--version`.
pub async fn version(program: &Path, supervisor: &Supervisor) -> Option<String> {
    let launch = Launch {
        program: program.into(),
        arguments: vec!["--version".into()],
        cwd: "/".into(),
        ..Launch::default()
    };
    let limits = TimeLimits { total: Some(Duration::from_secs(20)), idle: None };
    let captured = supervisor.capture(&launch, limits, &CancellationToken::new()).await.ok()?;
    if captured.ended.code != 0 {
        return None;
    }
    let said = String::from_utf8_lossy(&captured.stdout);
    Some(said.lines().next()?.trim().into())
}
