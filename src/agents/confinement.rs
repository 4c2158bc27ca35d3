//! What an agent's tools may do, on the back ends whose tools moonflow runs or is asked about.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::job::{Arguments, Job};
use super::{AgentError, AgentReply, api};
use crate::model::tools::{EDITING, READING};
use crate::model::{Blocked, Confinement, SandboxLevel};
use crate::process::sandbox::{self, Denial, Right, Rules};
use crate::process::{Ended, Launch, Secrets, Supervisor};
use crate::project::locked;
use crate::project::paths::real_path;

pub const WEB_TOOLS: [&str; 2] = ["web_search", "web_fetch"];

impl Job<'_> {
    /// A call can narrow the level that the person set, and never widen it.
    pub fn confinement(&self) -> Confinement {
        let allowed = self.run.options.settings.sandbox.level.unwrap_or_default();
        Confinement {
            level: self.request.sandbox.map_or(allowed, |asked| asked.max(allowed)),
            network: self.request.network.unwrap_or(true),
            repeat: self.request.repeat,
        }
    }

    /// Whether the agent gets a shell. One that lists `bash` and cannot have it is refused.
    pub fn has_shell(&mut self) -> Result<bool, AgentError> {
        let is_allowed = self.request.access.allows("bash");
        if !is_allowed || sandbox::can_enforce(self.confinement()) {
            return Ok(is_allowed);
        }
        let remedy = match self.confinement() {
            Confinement { network: true, repeat: None, .. } => ", or run with `--sandbox off`",
            _ => "",
        };
        self.go_without_shell(&format!("this machine has no sandbox: install bubblewrap{remedy}"))?;
        Ok(false)
    }

    pub fn go_without_shell(&mut self, problem: &str) -> Result<(), AgentError> {
        let access = &self.request.access;
        if !access.allows("bash") {
            return Ok(());
        }
        if self.request.repeat.is_some() {
            // It had a shell the first time, so its answer without one is not the same work.
            self.recorder.reply.blocked = Blocked::Something(format!("its shell, as {problem}"));
        } else if access.tools.is_some() {
            return Err(AgentError::not_started(format!("it lists `bash`, but {problem}")));
        }
        self.recorder.note(format!("agents run without a shell, as {problem}"));
        Ok(())
    }

    /// The variables to keep from a program that has a sandbox of its own, and from its commands.
    pub fn withheld_credentials(&self) -> Vec<String> {
        match self.confinement().level {
            SandboxLevel::Off => Vec::new(),
            _ => self.run.supervisor.unnamed_credentials(&self.request.environment),
        }
    }

    pub fn tool_guard(&self) -> ToolGuard {
        let mut shell = self.launch("bash".into(), Arguments::default());
        shell.sandbox = self.confinement();
        // Even with the sandbox off, a shell has no use for the models' keys.
        shell.withheld.extend(api::key_variables(&self.run.options.settings).map(String::from));
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let is_key = |name: &String| name.ends_with("_API_KEY") || name == "ANTHROPIC_AUTH_TOKEN";
        shell.withheld.extend(names.filter(is_key));
        ToolGuard {
            shell,
            supervisor: self.run.supervisor.clone(),
            secrets: self.recorder.secrets.clone(),
            rules: OnceLock::new(),
            log: self.request.logs.as_ref().map(|logs| logs.stdout.clone()),
            report: Arc::clone(&self.recorder.sandbox_report),
        }
    }
}

/// What the sandbox did during one try.
#[derive(Default)]
pub struct SandboxReport {
    blocked: Blocked,
    /// Whether the agent's commands ran where moonflow could see them.
    saw_commands: bool,
    explanations: Vec<String>,
}

impl SandboxReport {
    /// For a possible repeat whose commands some other program's sandbox confines.
    pub fn hear(&mut self, output: &str) {
        if !self.saw_commands
            && let Some(line) = sandbox::complaint_in(output)
        {
            self.blocked = Blocked::Something(format!("a command ({line})"));
        }
    }

    pub fn add_to(&mut self, reply: &mut AgentReply) {
        if reply.activity.used_shell && !self.saw_commands {
            reply.blocked = Blocked::CannotTell.max(std::mem::take(&mut reply.blocked));
        }
        reply.blocked = std::mem::take(&mut self.blocked).max(std::mem::take(&mut reply.blocked));
        // The log gets one, and the result gets them all.
        reply.notes.extend(self.explanations.first().cloned());
        reply.denials.append(&mut self.explanations);
    }
}

/// Stands between one agent and its tools.
pub struct ToolGuard {
    shell: Launch,
    pub supervisor: Supervisor,
    pub secrets: Secrets,
    /// Long outputs are kept beside it.
    pub log: Option<PathBuf>,
    rules: OnceLock<Rules>,
    report: Arc<Mutex<SandboxReport>>,
}

impl ToolGuard {
    pub fn cwd(&self) -> &Path {
        &self.shell.cwd
    }

    /// The error is for the model to read.
    pub fn check(&self, tool: &str, arguments: &Value) -> Result<()> {
        if READING.contains(&tool) || EDITING.contains(&tool) {
            let given = self.cwd().join(arguments["path"].as_str().unwrap_or_default());
            self.check_file(tool, &real_path(&given)?, arguments)
        } else if tool == "bash" {
            let command = arguments["command"].as_str().unwrap_or_default();
            self.secrets.learn_from_files_named(command, self.cwd());
            ensure!(!command.contains(Secrets::MASK), Secrets::MASK_REFUSED);
            Ok(())
        } else if WEB_TOOLS.contains(&tool) && !self.shell.sandbox.network {
            bail!(self.deny(&Denial::Network))
        } else {
            Ok(())
        }
    }

    fn check_file(&self, tool: &str, path: &Path, arguments: &Value) -> Result<()> {
        self.secrets.learn_from_file(path);
        let writes = EDITING.contains(&tool);
        if writes {
            self.secrets.check_write(path, arguments.to_string().as_bytes())?;
        }
        if self.shell.sandbox == Confinement::NONE {
            return Ok(());
        }
        let rules = self.rules()?;
        // These tools run in a process whose own environment holds keys.
        let is_system = |path: &Path| path.starts_with("/proc") || path.starts_with("/dev");
        let is_confined = self.shell.sandbox.level != SandboxLevel::Off;
        let right = if is_confined && is_system(path) { Right::None } else { rules.right_to(path) };
        if writes && right != Right::Write {
            let denial = Denial::Write(path.display().to_string());
            self.blocked(Blocked::Something(denial.to_string()));
            let is_inside = path.starts_with(real_path(self.cwd())?);
            let reason = if is_inside { "" } else { "That is outside your working directory. " };
            bail!("{reason}{}", self.deny(&denial));
        }
        let searched = |hidden: &&Path| tool == "grep" && hidden.starts_with(path);
        let hidden: Option<PathBuf> = match right {
            Right::None => Some(path.into()),
            _ => rules.paths_with(Right::None).find(searched).map(Into::into),
        };
        hidden.map_or(Ok(()), |path| bail!(self.deny(&Denial::Hidden(path))))
    }

    /// Whether a real path lies in the run's folders, or in one that the person has added.
    pub fn has_extra(&self, path: &Path) -> bool {
        self.rules().is_ok_and(|rules| rules.extras.iter().any(|extra| path.starts_with(extra)))
    }

    fn rules(&self) -> Result<&Rules> {
        if let Some(rules) = self.rules.get() {
            return Ok(rules);
        }
        let rules = self.supervisor.rules(self.shell.sandbox, self.cwd())?;
        Ok(self.rules.get_or_init(|| rules))
    }

    pub fn shell(&self, command: &str) -> Result<Launch> {
        // Otherwise a shell with no sandbox could read the keys from this process's entry in /proc.
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_dumpable(false)?;
        let arguments = vec!["-c".into(), "--".into(), command.into()];
        Ok(Launch { arguments, ..self.shell.clone() })
    }

    /// What to add to a command's output.
    pub fn shell_ended(&self, ended: &Ended) -> String {
        locked(&self.report).saw_commands = true;
        self.blocked(ended.blocked.clone());
        ended.denial.as_ref().map(|it| format!("\n[{}]", self.deny(it))).unwrap_or_default()
    }

    fn blocked(&self, blocked: Blocked) {
        let mut report = locked(&self.report);
        report.blocked = blocked.max(std::mem::take(&mut report.blocked));
    }

    /// Records it, and gives the words for the model.
    pub fn deny(&self, denial: &Denial) -> String {
        let explanation = self.secrets.mask(&denial.explain(self.shell.sandbox)).into_owned();
        locked(&self.report).explanations.push(explanation.clone());
        explanation
    }
}
