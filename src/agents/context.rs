//! A project's files of instructions, such as `AGENTS.md`.

use std::path::Path;

use super::job::Job;
use super::{AgentError, AgentRequest};
use crate::project::read_text;

impl Job<'_> {
    /// What to add to a program's system prompt. A program that is told not to trust the project
    /// ignores its context files along with its code, so they are given to it here.
    pub fn added_instructions(&self, context_files: &[&str]) -> Result<Option<String>, AgentError> {
        let mut parts =
            if self.trusts_project() { Vec::new() } else { read(self.request, context_files)? };
        parts.extend(self.request.append_system_prompt.clone());
        Ok((!parts.is_empty()).then(|| parts.join("\n\n")))
    }
}

/// Of each folder, the first of `names` that exists.
pub fn read(request: &AgentRequest, names: &[&str]) -> Result<Vec<String>, AgentError> {
    folders(request).filter_map(|folder| read_in(folder, names).transpose()).collect()
}

/// From the root of the repository, if there is one, down to the agent's directory.
pub fn folders(request: &AgentRequest) -> impl Iterator<Item = &Path> {
    let upward = request.cwd.ancestors();
    let above = upward.clone().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    let count = if request.skip_context_files { 0 } else { above + 1 };
    Vec::from_iter(upward.take(count)).into_iter().rev()
}

fn read_in(folder: &Path, names: &[&str]) -> Result<Option<String>, AgentError> {
    let found = names.iter().find_map(|it| folder.join(it).canonicalize().ok());
    // A link must not send the provider a file from elsewhere.
    let is_inside =
        |path: &Path| folder.canonicalize().is_ok_and(|folder| path.starts_with(folder));
    let Some(path) = found.filter(|path| path.is_file() && is_inside(path)) else {
        return Ok(None);
    };
    let text = read_text(&path).map_err(|error| AgentError::not_started(format!("{error:#}")))?;
    Ok(Some(format!("The project's instructions, from {}:\n\n{text}", path.display())))
}
