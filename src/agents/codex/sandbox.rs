//! Codex has no list of tools, only a shell and a sandbox around it.

use serde_json::{Value, json};

use super::{home, setting};
use crate::agents::AgentError;
use crate::agents::job::{Arguments, Job};
use crate::model::tools::{EDITING, READING};
use crate::model::{Access, Confinement, SandboxLevel};
use crate::process::sandbox::Right;

#[derive(Debug, PartialEq, Eq)]
pub struct Sandbox {
    pub writable: bool,
    shell: bool,
    /// `None` leaves it to the user's configuration.
    web_search: Option<bool>,
    /// What a thread is told, unless moonflow's sandbox is off.
    config: Option<Value>,
}

impl Sandbox {
    pub fn for_access(access: &Access) -> Result<Self, AgentError> {
        let writable = EDITING.iter().any(|tool| access.allows(tool));
        let shell = access.allows("bash") || READING.iter().any(|tool| access.allows(tool));
        if writable && !access.allows("bash") {
            return Err(AgentError::not_started(
                "codex cannot allow edits and forbid the shell: allow bash too, or use another back end",
            ));
        }
        let leaks = |tool: &&&str| if READING.contains(tool) { shell } else { writable };
        if let Some(tool) =
            READING.iter().chain(&EDITING).filter(leaks).find(|it| access.excludes(it))
        {
            return Err(AgentError::not_started(format!(
                "codex cannot exclude {tool} and keep the tools like it: use another back end"
            )));
        }
        let chosen = access.tools.is_some() || access.excludes("web_search");
        Ok(Self {
            writable,
            shell,
            web_search: chosen.then(|| access.allows("web_search")),
            config: None,
        })
    }

    /// Comes as near to moonflow's rules as Codex allows.
    pub fn confined(mut self, job: &Job<'_>) -> Result<Self, AgentError> {
        let mut confinement = job.confinement();
        if confinement == Confinement::NONE {
            return Ok(self);
        }
        // Codex has always confined its commands, and a restriction must not undo that.
        let least = if self.writable { SandboxLevel::Workspace } else { SandboxLevel::ReadOnly };
        confinement.level = confinement.level.max(least);
        self.writable = confinement.level == SandboxLevel::Workspace;
        if !confinement.network {
            self.web_search = Some(false);
        }
        let rules = job.run.supervisor.rules(confinement, &job.request.cwd)?;
        let mut filesystem = hidden_login();
        for (path, right) in rules.exceptions() {
            filesystem[path.to_string_lossy().as_ref()] = match right {
                Right::None => "deny".into(),
                Right::Read => "read".into(),
                Right::Write => "write".into(),
            };
        }
        // Without `bash`, its shell only stands in for the reading tools.
        let has_network = confinement.has_network() && job.request.access.allows("bash");
        let profile = json!({
            "extends": ":read-only",
            "filesystem": filesystem,
            "network": { "enabled": has_network },
        });
        let moved = rules.variables.iter().map(|(name, value)| (*name, value.to_string_lossy()));
        let variables =
            json!({ "exclude": job.withheld_credentials(), "set": Value::from_iter(moved) });
        self.config = Some(
            json!({ "permissions": { "moonflow": profile }, "shell_environment_policy": variables }),
        );
        Ok(self)
    }

    /// Chooses it in the parameters that start a thread.
    pub fn choose(&self, thread: &mut Value) {
        if let Some(Value::Object(config)) = &self.config {
            config.iter().for_each(|(key, value)| thread["config"][key] = value.clone());
        } else if self.writable {
            thread["sandbox"] = "workspace-write".into();
            return;
        } else {
            let profile = json!({ "extends": ":read-only", "filesystem": hidden_login() });
            thread["config"]["permissions"] = json!({ "moonflow": profile });
        }
        thread["permissions"] = "moonflow".into();
    }

    pub fn apply(&self, flags: &mut Arguments) {
        if !self.shell {
            let keys = ["features.shell_tool", "features.view_image", "agents.enabled"];
            flags.option("-c", keys.map(|key| setting(key, false)));
        }
        let mode = self.web_search.map(|allowed| if allowed { "live" } else { "disabled" });
        flags.option("-c", mode.map(|mode| setting("web_search", mode)));
    }
}

/// A saved rule lets a command out of the sandbox, unless some file is hidden by it.
fn hidden_login() -> Value {
    json!({ home().join("auth.json").to_string_lossy(): "deny" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sandbox(tools: Option<&str>, excluded: &str) -> Option<(bool, bool)> {
        let names = |list: &str| list.split_whitespace().map(String::from).collect();
        let access =
            Access { tools: tools.map(names), exclude_tools: names(excluded), ..Access::default() };
        Sandbox::for_access(&access).ok().map(|sandbox| (sandbox.writable, sandbox.shell))
    }

    #[test]
    fn a_restriction_is_enforced_or_refused() {
        assert_eq!(sandbox(None, ""), Some((true, true)));
        assert_eq!(sandbox(Some("read grep find ls"), ""), Some((false, true)));
        assert_eq!(sandbox(Some("Read Grep"), ""), Some((false, true)));
        assert_eq!(sandbox(None, "edit write"), Some((false, true)));
        assert_eq!(sandbox(Some(""), ""), Some((false, false)));
        assert_eq!(sandbox(None, "*"), Some((false, false)));
        assert_eq!(sandbox(Some("read edit"), ""), None);
        assert_eq!(sandbox(None, "bash"), None);
        assert_eq!(sandbox(None, "read"), None);
        assert_eq!(sandbox(None, "write"), None);
    }
}
