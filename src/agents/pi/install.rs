//! The user's Pi: its program, its version, and its folder of settings and packages.

use std::path::{Path, PathBuf};

use crate::agents::choice::{self, PI_COMMAND};
use crate::agents::program::read_json;
use crate::agents::{AgentError, BackendOptions, Run};
use crate::project::agent_settings::Settings;
use crate::project::{agent_dir, variable};

type Version = [u32; 3];

pub struct Install {
    pub program: PathBuf,
    /// Unknown for a wrapper, which is never started just to ask.
    version: Option<Version>,
}

impl Install {
    pub(super) async fn find(run: &Run) -> Result<Self, AgentError> {
        let program = program(&run.options.settings)?;
        let version = match (variable(PI_COMMAND), packaged_version(&program)) {
            (Some(_), _) => None,
            (None, Some(version)) => Some(version),
            (None, None) => {
                choice::version(&program, &run.supervisor).await.as_deref().and_then(parse)
            }
        };
        Ok(Self { program, version })
    }

    /// Whether it says when a conversation is over, as a warm worker must.
    pub fn serves_many(&self) -> bool {
        self.version >= Some([0, 80, 4])
    }

    /// Whether it refuses a provider without a model.
    pub fn needs_model(&self) -> bool {
        self.version >= Some([1, 0, 0])
    }

    /// Whether its llama.cpp provider is an extension, which `--no-extensions` switches off.
    pub fn has_built_in_extensions(&self) -> bool {
        self.version >= Some([0, 99, 0])
    }

    pub fn is_wrapper(&self) -> bool {
        self.version.is_none()
    }

    pub fn lacks_max_effort(&self) -> bool {
        self.version.is_some_and(|version| version < [0, 80, 6])
    }
}

pub fn program(settings: &Settings) -> Result<PathBuf, AgentError> {
    let find = |given| choice::program(super::NAME, given, "@earendil-works/pi-coding-agent");
    let Some(command) = variable(PI_COMMAND) else { return find(settings.programs.pi.as_deref()) };
    find(Some(command.as_ref())).map_err(|_| {
        AgentError::not_started(format!(
            "{PI_COMMAND} is {command:?}, which is not a program. It takes one path, with no arguments"
        ))
    })
}

/// Saves starting Pi to ask.
fn packaged_version(program: &Path) -> Option<Version> {
    let real = program.canonicalize().ok()?;
    let manifest = real.ancestors().take(5).find_map(|it| read_json(&it.join("package.json")))?;
    manifest.get("piConfig").and_then(|_| parse(manifest["version"].as_str()?))
}

fn parse(version: &str) -> Option<Version> {
    let numbers = version.trim().split(['.', '-']).take(3).map(|part| part.parse().ok());
    numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()
}

/// Where Pi's resources are, and what it uses when told nothing.
pub struct Home {
    pub user: PathBuf,
    pub agent_dir: PathBuf,
    /// Only if it is trusted.
    pub project: Option<PathBuf>,
    pub default_provider: Option<String>,
    /// As `provider/id`.
    pub default_model: Option<String>,
}

impl Home {
    pub fn find(options: &BackendOptions) -> Self {
        let user = std::env::home_dir().unwrap_or_else(|| "/".into());
        let agent_dir = agent_dir(&options.project).unwrap_or_else(|_| user.clone());
        let project = options.trusted.then(|| options.project.clone());
        let folders = project.iter().map(|it| it.join(".pi")).chain([agent_dir.clone()]);
        let layers: Vec<_> =
            folders.filter_map(|it| read_json(&it.join("settings.json"))).collect();
        let setting = |key| layers.iter().find_map(|layer| layer[key].as_str());
        let (provider, id) = (setting("defaultProvider"), setting("defaultModel"));
        let default_model = provider.zip(id).map(|(provider, id)| format!("{provider}/{id}"));
        Self { user, agent_dir, project, default_provider: provider.map(Into::into), default_model }
    }
}
