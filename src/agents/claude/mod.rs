//! The `claude` back end: warm `claude --print` processes, cleared between calls.

mod conversation;
mod events;
mod flags;
mod sandbox;
mod session;

use std::path::PathBuf;

use async_trait::async_trait;

use self::conversation::Call;
use super::job::Job;
use super::program::{ModelVariables, TurnLog, read_json};
use super::{AgentError, Backend, Run, choice};
use crate::project::agent_settings::Settings;
use crate::project::variable;

const NAME: &str = "claude";
const CONTEXT_FILES: [&str; 4] = ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "CLAUDE.local.md"];
/// The switch of each cloud that serves Claude, and that cloud's variables.
const CLOUDS: [(&str, &str); 3] = [
    ("CLAUDE_CODE_USE_BEDROCK", " AWS_*"),
    ("CLAUDE_CODE_USE_VERTEX", " GOOGLE_* GCLOUD_* CLOUDSDK_* CLOUD_ML_REGION VERTEX_*"),
    ("CLAUDE_CODE_USE_FOUNDRY", " AZURE_*"),
];

#[derive(Default)]
pub struct Claude {
    settings: sandbox::SettingsCache,
}

#[async_trait]
impl Backend for Claude {
    fn name(&self) -> &str {
        NAME
    }

    fn locate(&self, settings: &Settings) -> Result<Option<PathBuf>, AgentError> {
        program(settings).map(Some)
    }

    async fn work(&self, job: &mut Job<'_>) -> Result<(), AgentError> {
        job.require_provider(NAME, &["anthropic"])?;
        job.refuse_pi_resources(NAME)?;
        let program = program(&job.run.options.settings)?;
        let model = self.model_for(job.run, job.request.model.as_deref());
        let mut flags = flags::of(job, model.as_deref())?;
        let (log, earlier) = TurnLog::open(job)?;
        let resumed = session::file_to_resume(job, earlier)?;
        flags.option("--resume", resumed.as_ref().map(|file| file.path()));

        let mut launch = job.launch(program, flags);
        variables().add_to(&mut launch.environment);
        sandbox::apply(job, &mut launch, &self.settings)?;
        // With this set, some versions refuse to start inside another Claude Code.
        launch.withheld.push("CLAUDECODE".into());
        let mut switch_off = |name: &str| launch.environment.set.insert(name.into(), "1".into());
        // Its memory would carry one call's history into the next.
        switch_off("CLAUDE_CODE_DISABLE_AUTO_MEMORY");
        if job.request.skip_context_files {
            switch_off("CLAUDE_CODE_DISABLE_CLAUDE_MDS");
        }
        job.recorder.reply.model = model;
        job.recorder.loads_context(&CONTEXT_FILES);
        // Without its commands it cannot be cleared, and no other call would resume the same file.
        let is_single_use = resumed.is_some() || job.request.access.include_skills == Some(false);
        job.run.pool.converse(job, launch, &mut Call::new(log, is_single_use)).await
    }

    fn reports_cost(&self) -> bool {
        true
    }

    fn provider(&self) -> Option<&str> {
        Some("anthropic")
    }

    fn model_for(&self, run: &Run, model: Option<&str>) -> Option<String> {
        let model = model.or(run.model_on(NAME))?;
        let model = model.strip_prefix("anthropic/").unwrap_or(model);
        Some(run.tiers.configured("claude", model).unwrap_or(model).into())
    }
}

fn program(settings: &Settings) -> Result<PathBuf, AgentError> {
    choice::program(NAME, settings.programs.claude.as_deref(), "@anthropic-ai/claude-code")
}

fn variables() -> ModelVariables {
    let folder = variable("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    let folder = folder.or_else(|| Some(std::env::home_dir()?.join(".claude")));
    let settings = folder.and_then(|it| read_json(&it.join("settings.json"))).unwrap_or_default();
    let mut patterns =
        String::from("ANTHROPIC_* CLAUDE_CONFIG_DIR CLAUDE_CODE_* API_TIMEOUT_MS DISABLE_*");
    for (switch, more) in CLOUDS {
        if variable(switch).is_some() || settings["env"].get(switch).is_some() {
            patterns += more;
        }
    }
    ModelVariables { patterns, settings: settings["apiKeyHelper"].to_string() }
}
