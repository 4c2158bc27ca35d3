//! `moonflow doctor`: what a run here would use, and why.

use std::ffi::OsString;
use std::path::PathBuf;

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{Exit, Global};
use crate::agents::{self, AgentError, BackendOptions, Choice, Finding};
use crate::model::{Limits, SandboxLevel};
use crate::process::sandbox::mechanism;
use crate::project::settings::{timeout_of, timeout_text, user_file};
use crate::project::trust::{Consent, how_to_trust};
use crate::project::{Project, agent_settings, terminal};
use crate::runtime::prepare::limits;
use crate::runtime::recovery;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the project, its trust, the sandbox, the back ends, and the settings in force
    Doctor {
        /// Print one JSON value
        #[arg(long)]
        json: bool,
    },
    /// Ends a run's processes if the run dies. Runs start it themselves
    #[command(hide = true)]
    Guardian {
        run_mark: String,
        #[arg(last = true)]
        after_crash: Vec<OsString>,
    },
    /// Puts the files in order after a run has died. Its guardian starts it
    #[command(hide = true)]
    Settle { root: PathBuf, run_id: String, ended_ms: i64 },
}

impl Command {
    pub fn run(self, global: &Global) -> anyhow::Result<Exit> {
        match self {
            Self::Doctor { json } => doctor(global, json),
            Self::Guardian { run_mark, after_crash } => {
                crate::process::run_guardian(&run_mark, &after_crash).map(|()| Exit::Success)
            }
            Self::Settle { root, run_id, ended_ms } => {
                std::env::set_current_dir(root)?;
                recovery::settle(&global.project()?, &run_id, ended_ms).map(|()| Exit::Success)
            }
        }
    }
}

fn doctor(global: &Global, as_json: bool) -> anyhow::Result<Exit> {
    let project = global.project()?;
    let mut settings = project.settings()?;
    settings.agents = agents::prices::settings_under(&settings, settings.limits.max_cost);
    let choice = agents::choose(&settings.agents);
    let in_force = in_force(&settings.agents, limits::over(settings.limits, Limits::default())?)?;
    let files = [project.pi_dir().map(|dir| dir.join("moonflow.toml")), Some(user_file()?)];
    let files = files.into_iter().flatten();
    let files: Vec<_> = files.map(|path| (project.display_path(&path), path.exists())).collect();
    let level = settings.agents.sandbox.level.unwrap_or_default();
    let options = BackendOptions {
        settings: settings.agents,
        project: project.cwd.clone(),
        trusted: project.has_consent(),
        concurrency: 1,
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let findings = runtime.block_on(agents::survey(options));
    let damage =
        crate::store::Store::new(&project).examine().unwrap_or_else(|it| vec![format!("{it:#}")]);

    if as_json {
        let files: Vec<_> =
            files.iter().map(|(path, found)| json!({ "path": path, "exists": found })).collect();
        terminal::print_json(&json!({
            "default": choice.as_ref().ok().map(|choice| &choice.name),
            "reason": choice.as_ref().map_or_else(|failure| &failure.message, |choice| &choice.reason),
            "root": project.cwd,
            "trusted": project.has_consent(),
            "sandbox": { "level": level, "mechanism": mechanism().map(ToString::to_string) },
            "backends": findings,
            "settingsFiles": files,
            "settings": in_force,
            "storeDamage": damage,
        }))?;
    } else {
        let mut lines = vec![headline(&choice), String::new()];
        lines.push(format!("root    {}", project.cwd.display()));
        lines.push(format!("trust   {}", trust_words(&project)));
        lines.push(format!("sandbox {}\n", sandbox_words(level)));
        lines.extend(findings.iter().flat_map(finding_lines));
        lines.push("\nSettings come from the environment, and then:".into());
        lines.extend(
            files
                .iter()
                .map(|(path, found)| format!("  {path}{}", if *found { "" } else { " (none)" })),
        );
        lines.push("\nIn force:".into());
        lines.extend(in_force.iter().map(|(key, value)| format!("  {key} = {value}")));
        lines.extend(damage.iter().map(|finding| format!("\n{finding}")));
        terminal::print(terminal::safe(&lines.join("\n")))?;
    }
    Ok(if choice.is_ok() && damage.is_empty() { Exit::Success } else { Exit::Failed })
}

fn headline(choice: &Result<Choice, AgentError>) -> String {
    match choice {
        Ok(Choice { name, reason }) => format!("A run would use {name}: {reason}."),
        Err(failure) => format!("A run could not start: {}", failure.message),
    }
}

fn trust_words(project: &Project) -> String {
    match project.consent() {
        Some(Consent::Moonflow) => "trusted".into(),
        Some(Consent::Pi) => "trusted, as you told Pi".into(),
        None if project.is_used() => how_to_trust(),
        None => "untrusted: its workflows, personas and settings are ignored".into(),
    }
}

fn sandbox_words(level: SandboxLevel) -> String {
    match (level, mechanism()) {
        (SandboxLevel::Off, _) => "off: agents are not confined".into(),
        (_, Some(mechanism)) => format!("{level}, with {mechanism}"),
        (_, None) => "none on this machine, so agents get no shell: install bubblewrap".into(),
    }
}

fn finding_lines(finding: &Finding) -> Vec<String> {
    let name = format!("{} ", finding.backend);
    if let Some(problem) = &finding.problem {
        return vec![format!("{name:8}{problem}")];
    }
    let version = finding.version.as_deref().unwrap_or("unknown version");
    let program = finding.program.as_ref().map(|path| format!("{version}, at {}", path.display()));
    let mut lines = vec![
        format!("{name:8}{}", program.unwrap_or_else(|| finding.providers.join(", "))),
        format!("{:8}{:8}{}", "", "model", finding.model.as_deref().unwrap_or("its own default")),
    ];
    let tier = |(tier, model): (&String, &Value)| {
        format!("{:8}{tier:8}{}", "", model.as_str().unwrap_or_default())
    };
    lines.extend(finding.tiers.iter().map(tier));
    lines
}

/// Every setting that has a value, by its dotted key. Keys are never serialised.
fn in_force(
    agents: &agent_settings::Settings,
    limits: Limits,
) -> anyhow::Result<Map<String, Value>> {
    let words = |ms| timeout_text(timeout_of(Duration::from_millis(ms)));
    let mut all = serde_json::to_value(agents)?;
    all["limits"] = json!({
        "concurrency": limits.concurrency,
        "max_agents": limits.max_agents,
        "max_tokens": limits.max_tokens,
        "max_cost": limits.max_cost,
        "timeout": words(limits.timeout_ms),
        "agent_timeout": words(limits.agent_timeout_ms),
        "sync_timeout": words(limits.sync_timeout_ms),
    });
    Ok(flatten("", all).into_iter().collect())
}

fn flatten(key: &str, value: Value) -> Vec<(String, Value)> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) if items.is_empty() => Vec::new(),
        Value::Object(members) => {
            let dot = if key.is_empty() { "" } else { "." };
            members
                .into_iter()
                .flat_map(|(name, value)| flatten(&format!("{key}{dot}{name}"), value))
                .collect()
        }
        Value::String(address) if key.ends_with(".base_url") => {
            let shown = reqwest::Url::parse(&address).map(|url| agents::shown_address(&url));
            vec![(key.into(), shown.unwrap_or_else(|_| "(not a URL)".into()).into())]
        }
        value => vec![(key.into(), value)],
    }
}
