//! The `claude` back end: one `claude --print` process a call.

mod events;

use std::collections::BTreeSet;
use std::path::PathBuf;

use async_trait::async_trait;
use serde_json::json;

use self::events::Events;
use super::job::{Arguments, Job};
use super::program::run_once;
use super::{Backend, Failure, Run, choice};
use crate::model::Access;
use crate::model::tools::{EDITING, claude_names};
use crate::project::agent_settings::Settings;

const NAME: &str = "claude";

pub struct Claude;

#[async_trait]
impl Backend for Claude {
    fn name(&self) -> &str {
        NAME
    }

    fn locate(&self, settings: &Settings) -> Result<Option<PathBuf>, Failure> {
        program(settings).map(Some)
    }

    async fn work(&self, job: &mut Job<'_>) -> Result<(), Failure> {
        job.require_provider(NAME, &["anthropic"])?;
        job.refuse_pi_resources(NAME)?;
        let program = program(&job.run.options.settings)?;
        let model = self.model_for(job.run, job.request.model.as_deref());
        let mut launch = job.launch(program, flags(job, model.as_deref())?);
        // With this set, some versions refuse to start inside another Claude Code.
        launch.withheld.push("CLAUDECODE".into());
        let mut switch_off = |name: &str| launch.environment.set.insert(name.into(), "1".into());
        // Its memory would carry one call's history into the next.
        switch_off("CLAUDE_CODE_DISABLE_AUTO_MEMORY");
        if job.request.skip_context_files {
            switch_off("CLAUDE_CODE_DISABLE_CLAUDE_MDS");
        }
        job.recorder.reply.model = model;
        job.recorder.loads_context(&["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"]);
        // Without `client_composed`, `/name` would run a command and `@path` would send a file.
        let message = json!({ "role": "user", "content": job.request.prompt });
        let input = json!({ "type": "user", "client_composed": true, "message": message });
        run_once::<Events>(job, &launch, &format!("{input}\n")).await
    }

    fn model_for(&self, run: &Run, model: Option<&str>) -> Option<String> {
        let model = model.or(run.model_on(NAME))?;
        let model = model.strip_prefix("anthropic/").unwrap_or(model);
        Some(run.tiers.configured("claude", model).unwrap_or(model).into())
    }
}

fn flags(job: &Job<'_>, model: Option<&str>) -> Result<Arguments, Failure> {
    let request = job.request;
    let mut flags = Arguments::default();
    flags.add(["--print", "--verbose", "--no-session-persistence", "--include-partial-messages"]);
    flags.add(["--input-format", "stream-json", "--output-format", "stream-json"]);
    flags.option("--model", model);
    let effort = job.effort().map(|it| if matches!(it, "off" | "minimal") { "low" } else { it });
    flags.option("--effort", effort);
    flags.option("--setting-sources", (!job.trusts_project()).then_some("user"));
    flags.flag("--strict-mcp-config", request.access.include_extensions != Some(true));
    flags.flag("--disable-slash-commands", request.access.include_skills == Some(false));
    restrict(&mut flags, &request.access);
    let in_file =
        |text: &Option<String>| text.as_ref().map(|it| job.run.scratch.file(it)).transpose();
    flags.option("--system-prompt-file", in_file(&request.system_prompt)?);
    flags.option("--append-system-prompt-file", in_file(&request.append_system_prompt)?);
    Ok(flags)
}

/// Edits in the agent's directory are accepted. Commands stay subject to the user's own rules.
fn restrict(flags: &mut Arguments, access: &Access) {
    let may_edit = EDITING.iter().any(|tool| access.allows(tool));
    flags.add(["--permission-mode", if may_edit { "acceptEdits" } else { "dontAsk" }]);
    let mut denied = translated(&access.exclude_tools);
    if let Some(tools) = &access.tools {
        let listed = translated(tools);
        // `--tools` covers only the built-in ones.
        if !listed.iter().any(|tool| tool.starts_with("mcp__")) {
            denied.insert("mcp__*");
        }
        flags.option("--tools", [joined(&listed)]);
        // These ask at every use, and nobody is there: naming one is the answer.
        let web = &listed & &BTreeSet::from(["WebSearch", "WebFetch"]);
        flags.option("--allowedTools", (!web.is_empty()).then(|| joined(&web)));
    }
    flags.option("--disallowedTools", (!denied.is_empty()).then(|| joined(&denied)));
}

fn translated(tools: &[String]) -> BTreeSet<&str> {
    tools.iter().flat_map(|tool| claude_names(tool)).collect()
}

fn joined(tools: &BTreeSet<&str>) -> String {
    Vec::from_iter(tools.iter().copied()).join(",")
}

fn program(settings: &Settings) -> Result<PathBuf, Failure> {
    choice::program(NAME, settings.programs.claude.as_deref(), "@anthropic-ai/claude-code")
}
