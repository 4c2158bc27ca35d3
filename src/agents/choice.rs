//! Which back end a run uses, and where its program is.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Failure, api};
use crate::model::BackendKind;
use crate::process::{Launch, Supervisor, TimeLimits};
use crate::project::agent_settings::Settings;
use crate::project::variable;

pub const PI_COMMAND: &str = "PI_DYNAMIC_WORKFLOWS_PI_COMMAND";

const NONE_FOUND: &str = "no agent was found. Do one of these:
  install Pi:           npm install -g @earendil-works/pi-coding-agent
  install Claude Code:  npm install -g @anthropic-ai/claude-code
  install Codex:        npm install -g @openai/codex
  use a key:            set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY
  use a local model:    set OPENAI_BASE_URL, and pass --model openai/<id>
  use no agent at all:  pass --dry-run";

#[derive(Debug, Clone)]
pub struct Choice {
    pub kind: BackendKind,
    pub reason: String,
}

/// Fails, saying what to install or set, if there is no back end or the one asked for is missing.
pub fn choose(settings: &Settings) -> Result<Choice, Failure> {
    let programs = [BackendKind::Pi, BackendKind::Claude, BackendKind::Codex];
    let (kind, reason) = if let Some(kind) = settings.backend {
        (kind, "it was asked for".into())
    } else if variable(PI_COMMAND).is_some() {
        (BackendKind::Pi, format!("{PI_COMMAND} is set"))
    } else if variable("PI_CODING_AGENT").is_some() {
        (BackendKind::Pi, "this is running inside Pi".into())
    } else if let Some(kind) = programs.into_iter().find(|kind| program(*kind, settings).is_ok()) {
        (kind, "it is the first found of pi, claude and codex".into())
    } else if api::is_configured(settings) {
        (BackendKind::Api, "no agent program was found, and a provider is configured".into())
    } else {
        return Err(Failure::not_started(NONE_FOUND));
    };
    match kind {
        BackendKind::Api => api::check(settings, settings.model.as_deref())?,
        _ => _ = program(kind, settings)?,
    }
    Ok(Choice { kind, reason })
}

/// The whole path of a back end's program.
pub fn program(kind: BackendKind, settings: &Settings) -> Result<PathBuf, Failure> {
    let programs = &settings.programs;
    let (named, package) = match kind {
        BackendKind::Pi => {
            let command = variable(PI_COMMAND).map(PathBuf::from);
            (command.or_else(|| programs.pi.clone()), "@earendil-works/pi-coding-agent")
        }
        BackendKind::Claude => (programs.claude.clone(), "@anthropic-ai/claude-code"),
        BackendKind::Codex => (programs.codex.clone(), "@openai/codex"),
        BackendKind::Api => return Err(Failure::not_started("the api back end has no program")),
    };
    let found = which::which(named.clone().unwrap_or_else(|| kind.to_string().into()));
    let found = found.map_err(|_| {
        Failure::not_started(match named {
            Some(path) if kind == BackendKind::Pi && variable(PI_COMMAND).is_some() => format!(
                "{PI_COMMAND} is {path:?}, which is not a program. It takes one path, with no arguments"
            ),
            Some(path) => format!("the settings give {path:?} for {kind}, which is not a program"),
            None => format!("{kind} is not on PATH. Install it with: npm install -g {package}"),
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
    let said = String::from_utf8_lossy(&captured.stdout);
    Some(said.lines().next().filter(|_| captured.ended.code == 0)?.trim().into())
}
