//! Claude Code's command line.

use std::collections::BTreeSet;

use crate::agents::AgentError;
use crate::agents::job::{Arguments, Job};
use crate::agents::program::{list, read_json};
use crate::model::Access;
use crate::model::tools::{EDITING, claude_names};

/// These start agents that the run's limits do not count, reach other sessions, or outlast the
/// call. An agent gets one only by listing it.
const BEYOND_THE_CALL: [&str; 11] = [
    "Agent",
    "Workflow",
    "ScheduleWakeup",
    "CronCreate",
    "CronDelete",
    "CronList",
    "RemoteTrigger",
    "ListAgents",
    "SendMessage",
    "EnterWorktree",
    "ExitWorktree",
];

pub fn of(job: &Job<'_>, model: Option<&str>) -> Result<Arguments, AgentError> {
    let request = job.request;
    let mut flags = Arguments::default();
    flags.add(["--print", "--verbose", "--no-session-persistence", "--include-partial-messages"]);
    flags.add(["--input-format", "stream-json", "--output-format", "stream-json"]);
    flags.add(["--replay-user-messages"]);
    flags.option("--model", model);
    flags.option("--effort", job.effort_from_low());
    flags.option("--setting-sources", (!job.trusts_project()).then_some("user"));
    flags.flag("--strict-mcp-config", request.access.include_extensions != Some(true));
    flags.flag("--disable-slash-commands", request.access.include_skills == Some(false));
    restrict(&mut flags, &request.access);
    flags.option("--allowedTools", project_rules(job));
    let in_file =
        |text: &Option<String>| text.as_ref().map(|it| job.run.scratch.file(it)).transpose();
    flags.option("--system-prompt-file", in_file(&request.system_prompt)?);
    flags.option(
        "--append-system-prompt-file",
        in_file(&job.added_instructions(&super::CONTEXT_FILES)?)?,
    );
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
    } else {
        denied.extend(BEYOND_THE_CALL);
    }
    flags.option("--disallowedTools", (!denied.is_empty()).then(|| joined(&denied)));
}

/// Claude Code ignores what a project allows until the person has opened it there by hand.
fn project_rules(job: &Job<'_>) -> Vec<String> {
    let mut rules = Vec::new();
    if job.trusts_project() {
        for name in [".claude/settings.json", ".claude/settings.local.json"] {
            let settings = read_json(&job.request.cwd.join(name)).unwrap_or_default();
            let allowed = list(&settings["permissions"]["allow"]).iter();
            rules.extend(allowed.filter_map(|rule| rule.as_str().map(String::from)));
        }
    }
    rules
}

fn translated(tools: &[String]) -> BTreeSet<&str> {
    tools.iter().flat_map(|tool| claude_names(tool)).collect()
}

fn joined(tools: &BTreeSet<&str>) -> String {
    Vec::from_iter(tools.iter().copied()).join(",")
}
