//! The `claude` back end: one `claude --print` process a call.

mod events;

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde_json::json;

use self::events::Events;
use super::job::{Arguments, Job};
use super::program::run_once;
use super::{Backend, Failure, Run, choice};
use crate::model::tools::{EDITING, claude_names};
use crate::model::{Access, BackendKind};

const KIND: BackendKind = BackendKind::Claude;

pub struct Claude;

#[async_trait]
impl Backend for Claude {
    async fn work(&self, job: &mut Job<'_>) -> Result<(), Failure> {
        job.require_provider(KIND, &["anthropic"])?;
        job.refuse_pi_resources(KIND)?;
        let program = choice::program(KIND, &job.run.options.settings)?;
        let model = self.model_for(job.run, job.attempt.model.as_deref());
        let mut launch = job.launch(program, flags(job, model.as_deref())?);
        // With this set, some versions refuse to start inside another Claude Code.
        launch.withheld.push("CLAUDECODE".into());
        let mut switch_off = |name: &str| launch.environment.set.insert(name.into(), "1".into());
        // Its memory would carry one call's history into the next.
        switch_off("CLAUDE_CODE_DISABLE_AUTO_MEMORY");
        if job.attempt.skip_context_files {
            switch_off("CLAUDE_CODE_DISABLE_CLAUDE_MDS");
        }
        job.recorder.outcome.model = model;
        // Without `client_composed`, `/name` would run a command and `@path` would send a file.
        let message = json!({ "role": "user", "content": job.attempt.prompt });
        let input = json!({ "type": "user", "client_composed": true, "message": message });
        run_once::<Events>(job, &launch, &format!("{input}\n")).await
    }

    fn model_for(&self, run: &Run, model: Option<&str>) -> Option<String> {
        let model = model.or(run.model_on(KIND))?;
        let model = model.strip_prefix("anthropic/").unwrap_or(model);
        Some(run.tiers.configured("claude", model).unwrap_or(model).into())
    }
}

fn flags(job: &Job<'_>, model: Option<&str>) -> Result<Arguments, Failure> {
    let attempt = job.attempt;
    let mut flags = Arguments::default();
    flags.add(["--print", "--verbose", "--no-session-persistence", "--include-partial-messages"]);
    flags.add(["--input-format", "stream-json", "--output-format", "stream-json"]);
    flags.option("--model", model);
    let effort = job.effort().map(|it| if matches!(it, "off" | "minimal") { "low" } else { it });
    flags.option("--effort", effort);
    flags.option("--setting-sources", (!job.trusts_project()).then_some("user"));
    flags.flag("--strict-mcp-config", attempt.access.include_extensions != Some(true));
    flags.flag("--disable-slash-commands", attempt.access.include_skills == Some(false));
    restrict(&mut flags, &attempt.access);
    let in_file =
        |text: &Option<String>| text.as_ref().map(|it| job.run.scratch.file(it)).transpose();
    flags.option("--system-prompt-file", in_file(&attempt.system_prompt)?);
    flags.option("--append-system-prompt-file", in_file(&attempt.append_system_prompt)?);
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
