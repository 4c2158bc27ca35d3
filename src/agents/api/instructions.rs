//! The built-in agent's system prompt.

use std::path::Path;

use crate::agents::{AgentRequest, Failure};
use crate::project::read_text;

/// Of each folder, the first that exists is read.
pub const CONTEXT_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const ROLE: &str = "You are one agent in an automated workflow. Do the task, using your tools where \
    they help. Nobody can answer questions. Your last message is passed on as the result, so make \
    it complete, and put nothing in it but the result.";

pub fn system_prompt(request: &AgentRequest) -> Result<String, Failure> {
    let mut parts = vec![request.system_prompt.as_deref().unwrap_or(ROLE).to_owned()];
    parts.push(format!("Your working directory is {}.", request.cwd.display()));
    if !request.skip_context_files {
        for folder in context_folders(&request.cwd) {
            parts.extend(context_in(folder)?);
        }
    }
    parts.extend(request.append_system_prompt.clone());
    Ok(parts.join("\n\n"))
}

/// From the root of the repository, if there is one, down to the agent's directory.
fn context_folders(cwd: &Path) -> impl Iterator<Item = &Path> {
    let above = cwd.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    Vec::from_iter(cwd.ancestors().take(above + 1)).into_iter().rev()
}

fn context_in(folder: &Path) -> Result<Option<String>, Failure> {
    let found = CONTEXT_FILES.iter().find_map(|it| folder.join(it).canonicalize().ok());
    // A link must not send the provider a file from elsewhere.
    let is_inside =
        |path: &Path| folder.canonicalize().is_ok_and(|folder| path.starts_with(folder));
    let Some(path) = found.filter(|path| path.is_file() && is_inside(path)) else {
        return Ok(None);
    };
    let text = read_text(&path).map_err(|error| Failure::not_started(format!("{error:#}")))?;
    Ok(Some(format!("The project's instructions, from {}:\n\n{text}", path.display())))
}
