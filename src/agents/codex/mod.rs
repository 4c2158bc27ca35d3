//! The `codex` back end: warm `codex app-server` processes, with a new thread for each call.

mod events;
mod sandbox;
mod schema;
mod thread;
mod tools;

use std::path::PathBuf;

use async_trait::async_trait;
use toml::Value as Toml;

use self::sandbox::Sandbox;
use self::thread::Thread;
use super::job::{Arguments, Job};
use super::program::ModelVariables;
use super::{AgentError, Backend, Run, choice, tiers};
use crate::project::agent_settings::Settings;
use crate::project::variable;

const NAME: &str = "codex";
const CONTEXT_FILES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];
const PROVIDERS: [&str; 2] = ["openai", "openai-codex"];

pub struct Codex;

#[async_trait]
impl Backend for Codex {
    fn name(&self) -> &str {
        NAME
    }

    fn locate(&self, settings: &Settings) -> Result<Option<PathBuf>, AgentError> {
        program(settings).map(Some)
    }

    async fn work(&self, job: &mut Job<'_>) -> Result<(), AgentError> {
        let (run, request) = (job.run, job.request);
        job.require_provider(NAME, &PROVIDERS)?;
        job.refuse_pi_resources(NAME)?;
        let sandbox = Sandbox::for_access(&request.access)?.confined(job)?;
        let program = program(&run.options.settings)?;
        let model = self.model_for(run, request.model.as_deref());

        let mut flags = Arguments::default();
        flags.add(["app-server"]);
        sandbox.apply(&mut flags);
        flags.option("-c", scope(job));
        // The key must not take the place of the person's stored login.
        flags.option("-c", key(job).map(|_| setting("cli_auth_credentials_store", "ephemeral")));
        let mut launch = job.launch(program, flags);
        variables().add_to(&mut launch.environment);
        launch.withheld.extend(job.withheld_credentials());
        job.recorder.loads_context(&CONTEXT_FILES);
        let mut thread = Thread::new(job, model, &sandbox)?;
        run.pool.converse(job, launch, &mut thread).await?;
        // Codex looks at files through its shell, which a read-only sandbox keeps harmless.
        job.recorder.reply.activity.used_shell &= sandbox.writable || !bars_extensions(job);
        Ok(())
    }

    fn provider(&self) -> Option<&str> {
        Some("openai")
    }

    fn model_for(&self, run: &Run, model: Option<&str>) -> Option<String> {
        let model = model.or(run.model_on(NAME))?;
        let model =
            model.split_once('/').filter(|it| PROVIDERS.contains(&it.0)).map_or(model, |it| it.1);
        let configured =
            ["codex", "openai-codex"].iter().find_map(|it| run.tiers.configured(it, model));
        Some(configured.or(tiers::built_in("openai-codex", model)).unwrap_or(model).into())
    }
}

/// Whether MCP servers, plugins and apps are switched off.
fn bars_extensions(job: &Job<'_>) -> bool {
    let access = &job.request.access;
    access.tools.is_some() || access.is_read_only() || access.include_extensions != Some(true)
}

/// The settings that say what Codex loads.
fn scope(job: &Job<'_>) -> Vec<String> {
    let mut settings = Vec::new();
    if bars_extensions(job) {
        settings.extend(["features.plugins", "features.apps"].map(|key| setting(key, false)));
    }
    if !job.trusts_project() {
        let folders = job.request.cwd.ancestors().map(|folder| folder.to_string_lossy().into());
        settings.push(setting("projects", each(folders, "trust_level", "untrusted".into())));
    }
    if job.request.skip_context_files {
        settings.push(setting("project_doc_max_bytes", 0));
    }
    if job.request.access.include_skills == Some(false) {
        settings.push(setting("skills.include_instructions", false));
    }
    settings
}

/// Where Codex keeps its settings and its login.
fn home() -> PathBuf {
    let usual = || std::env::home_dir().unwrap_or_else(|| "/".into()).join(".codex");
    variable("CODEX_HOME").map_or_else(usual, PathBuf::from)
}

/// Unlike `codex exec`, the app server must be handed this.
fn key(job: &Job<'_>) -> Option<String> {
    let name = "CODEX_API_KEY";
    job.request.environment.set.get(name).cloned().or_else(|| variable(name))
}

fn variables() -> ModelVariables {
    let settings = std::fs::read_to_string(home().join("config.toml")).unwrap_or_default();
    let settings: toml::Table = settings.parse().unwrap_or_default();
    let mut patterns = String::from("OPENAI_* CODEX_*");
    if settings.get("model_provider").and_then(Toml::as_str) == Some("amazon-bedrock") {
        patterns += " AWS_*";
    }
    let providers = settings.get("model_providers").map(Toml::to_string);
    ModelVariables { patterns, settings: providers.unwrap_or_default() }
}

fn setting(key: &str, value: impl Into<Toml>) -> String {
    format!("{key}={}", value.into())
}

/// A table that gives one setting to each name.
fn each(names: impl IntoIterator<Item = String>, key: &str, value: Toml) -> toml::Table {
    let entry = Toml::Table(toml::Table::from_iter([(key.into(), value)]));
    names.into_iter().map(|name| (name, entry.clone())).collect()
}

fn program(settings: &Settings) -> Result<PathBuf, AgentError> {
    choice::program(NAME, settings.programs.codex.as_deref(), "@openai/codex")
}
