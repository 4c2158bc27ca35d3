//! The built-in agent's system prompt.

use crate::agents::{AgentError, AgentRequest, context};

/// Of each folder, the first that exists is read.
pub const CONTEXT_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const ROLE: &str = "You are one agent in an automated workflow. Do the task, using your tools where \
    they help. Nobody can answer questions. Your last message is passed on as the result, so make \
    it complete, and put nothing in it but the result.";

pub fn system_prompt(request: &AgentRequest) -> Result<String, AgentError> {
    let mut parts = vec![request.system_prompt.as_deref().unwrap_or(ROLE).to_owned()];
    parts.push(format!("Your working directory is {}.", request.cwd.display()));
    parts.extend(context::read(request, &CONTEXT_FILES)?);
    parts.extend(request.append_system_prompt.clone());
    Ok(parts.join("\n\n"))
}
