//! Pi's command line.

use std::ffi::OsString;
use std::path::Path;

use super::install::Install;
use super::model::Model;
use crate::agents::AgentError;
use crate::agents::job::{Arguments, Job};
use crate::model::Access;

/// Well under the system's limit on one argument.
const LONGEST_ARGUMENT: usize = 32 << 10;

pub fn of(
    job: &Job<'_>,
    install: &Install,
    model: &Model,
    access: &Access,
    warm: bool,
    session: Option<&Path>,
) -> Result<Arguments, AgentError> {
    if let (Some(provider), None, true) = (&model.provider, &model.id, install.needs_model()) {
        return Err(AgentError::not_started(format!(
            "name a model to go with provider {provider:?}"
        )));
    }
    let mut flags = Arguments::default();
    flags.flag("-p", !warm);
    match session {
        None => flags.add(["--no-session"]),
        // A worker is told each call's file. The session that it starts with stays empty.
        Some(_) if warm => flags.option("--session-dir", [job.run.scratch.folder()?]),
        Some(file) => flags.option("--session", [file]),
    }
    flags.add(["--mode", if warm { "rpc" } else { "json" }]);
    flags.flag("--no-extensions", access.include_extensions != Some(true));
    flags.option("--extension", &access.extensions);
    let may_be_llama = model.provider.as_deref().is_none_or(|provider| provider == "llama.cpp");
    if may_be_llama && install.has_built_in_extensions() && access.include_extensions != Some(true)
    {
        flags.option("--extension", ["builtin:llama.cpp"]);
    }
    flags.flag("--no-skills", !access.include_skills.unwrap_or(access.skills.is_empty()));
    flags.option("--skill", &access.skills);
    flags.add(["--no-prompt-templates"]);
    flags.add([if job.trusts_project() { "--approve" } else { "--no-approve" }]);
    flags.flag("--no-context-files", job.request.skip_context_files);
    flags.option("--provider", &model.provider);
    flags.option("--model", &model.id);
    let effort =
        job.effort().map(|it| if it == "max" && install.lacks_max_effort() { "xhigh" } else { it });
    flags.option("--thinking", effort);
    flags.flag("--no-tools", access.tools.as_ref().is_some_and(Vec::is_empty));
    flags.option("--tools", access.tools.as_deref().and_then(joined));
    flags.option("--exclude-tools", joined(&access.exclude_tools));
    flags.option("--system-prompt", instructions(job, &job.request.system_prompt)?);
    flags.option("--append-system-prompt", instructions(job, &job.request.append_system_prompt)?);
    Ok(flags)
}

fn joined(names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| names.join(","))
}

/// Pi reads the file if the text happens to name one, so such text goes in a file of its own.
fn instructions(job: &Job<'_>, text: &Option<String>) -> Result<Option<OsString>, AgentError> {
    let Some(text) = text.as_deref().filter(|text| !text.is_empty()) else { return Ok(None) };
    let needs_file =
        text.len() > LONGEST_ARGUMENT || text.contains('\0') || job.request.cwd.join(text).exists();
    Ok(Some(if needs_file { job.run.scratch.file(text)?.into() } else { text.into() }))
}
