//! The `codex` back end: one `codex exec` process a call.

mod events;
mod sandbox;
mod schema;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::Mutex;
use toml::Value as Toml;

use self::events::Events;
use self::sandbox::Sandbox;
use super::job::{Arguments, Job};
use super::program::{list, run_once};
use super::{Backend, Failure, Run, choice, tiers};
use crate::project::agent_settings::Settings;

const NAME: &str = "codex";
const PROVIDERS: [&str; 2] = ["openai", "openai-codex"];
/// Well under the system's limit on one argument, even when quoted.
const LONGEST_INSTRUCTIONS: usize = 48 << 10;

#[derive(Default)]
pub struct Codex {
    /// The names of the MCP servers configured for a directory.
    servers: Mutex<HashMap<PathBuf, Vec<String>>>,
}

#[async_trait]
impl Backend for Codex {
    fn name(&self) -> &str {
        NAME
    }

    fn locate(&self, settings: &Settings) -> Result<Option<PathBuf>, Failure> {
        program(settings).map(Some)
    }

    async fn work(&self, job: &mut Job<'_>) -> Result<(), Failure> {
        let (run, request) = (job.run, job.request);
        job.require_provider(NAME, &PROVIDERS)?;
        job.refuse_pi_resources(NAME)?;
        let sandbox = Sandbox::for_access(&request.access)?;
        let program = program(&run.options.settings)?;
        let model = self.model_for(run, request.model.as_deref());

        let mut flags = Arguments::default();
        flags.add(["exec", "--json", "--ephemeral", "--skip-git-repo-check"]);
        flags.option("--model", &model);
        let effort =
            job.effort().map(|it| if matches!(it, "off" | "minimal") { "low" } else { it });
        flags.option("-c", effort.map(|effort| setting("model_reasoning_effort", effort)));
        sandbox.apply(&mut flags);
        flags.option("-c", scope(job));
        if bars_extensions(job) {
            let names = self.servers(job, &program).await?;
            flags.option("-c", [setting("mcp_servers", each(names, "enabled", false.into()))]);
        }
        let prompt = instruct(job, &mut flags)?;
        flags.add(["-"]);

        job.recorder.reply.model = model.map(|id| format!("openai/{id}"));
        job.recorder.loads_context(&["AGENTS.override.md", "AGENTS.md"]);
        let launch = job.launch(program, flags);
        run_once::<Events>(job, &launch, &prompt).await?;
        // Codex looks at files through its shell, which a read-only sandbox keeps harmless.
        job.recorder.reply.activity.used_shell &= sandbox.writable || !bars_extensions(job);
        Ok(())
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

impl Codex {
    /// They run outside the sandbox, and Codex has no switch for all of them at once.
    async fn servers(&self, job: &Job<'_>, program: &Path) -> Result<Vec<String>, Failure> {
        let mut known = job.clock.race(self.servers.lock()).await?;
        if let Some(names) = known.get(&job.request.cwd).filter(|_| job.request.approve.is_none()) {
            return Ok(names.clone());
        }
        let mut flags = Arguments::default();
        flags.add(["mcp", "list", "--json"]);
        flags.option("-c", scope(job));
        let launch = job.launch(program.into(), flags);
        let listing =
            job.run.supervisor.capture(&launch, job.request.limits, job.clock.cancel).await?;
        if let Some(stop) = listing.ended.stop {
            return Err(job.clock.failure(stop));
        }
        let servers: Value = serde_json::from_slice(&listing.stdout).map_err(|_| {
            let errors = String::from_utf8_lossy(&listing.stderr);
            Failure::not_started(format!("codex could not list its MCP servers: {}", errors.trim()))
        })?;
        let names =
            list(&servers).iter().filter_map(|server| Some(server["name"].as_str()?.into()));
        let names: Vec<String> = names.collect();
        if job.request.approve.is_none() {
            known.insert(job.request.cwd.clone(), names.clone());
        }
        Ok(names)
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

/// Adds the system prompts and the schema, and gives the prompt.
fn instruct(job: &Job<'_>, flags: &mut Arguments) -> Result<String, Failure> {
    let (request, scratch) = (job.request, &job.run.scratch);
    if let Some(text) = &request.system_prompt {
        let path = scratch.file(text)?;
        flags.option("-c", [setting("model_instructions_file", &*path.to_string_lossy())]);
    }
    // Any other schema reaches the model through the instructions alone.
    if let Some(schema) = request.schema.as_deref().filter(|schema| schema::is_strict(schema)) {
        flags.option("--output-schema", [scratch.file(&schema.to_string())?]);
    }
    match request.append_system_prompt.as_deref() {
        Some(text) if text.len() > LONGEST_INSTRUCTIONS => {
            return Ok(format!("{text}\n\n{}", request.prompt));
        }
        text => flags.option("-c", text.map(|text| setting("developer_instructions", text))),
    }
    Ok(request.prompt.clone())
}

fn setting(key: &str, value: impl Into<Toml>) -> String {
    format!("{key}={}", value.into())
}

/// A table that gives one setting to each name.
fn each(names: impl IntoIterator<Item = String>, key: &str, value: Toml) -> toml::Table {
    let entry = Toml::Table(toml::Table::from_iter([(key.into(), value)]));
    names.into_iter().map(|name| (name, entry.clone())).collect()
}

fn program(settings: &Settings) -> Result<PathBuf, Failure> {
    choice::program(NAME, settings.programs.codex.as_deref(), "@openai/codex")
}
