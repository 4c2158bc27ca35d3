//! Sets Claude Code's own sandbox and permission rules as near to moonflow's rules as they go.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::agents::AgentError;
use crate::agents::job::Job;
use crate::model::{Confinement, SandboxLevel};
use crate::process::Launch;
use crate::process::sandbox::{Mechanism, Right, Rules, mechanism};
use crate::project::locked;

/// The rules name only paths that exist, and so drift during a run. Calls that are alike get the
/// settings of the first, or they could not share a warm process.
#[derive(Default)]
pub struct SettingsCache(Mutex<HashMap<String, String>>);

pub fn apply(
    job: &mut Job<'_>,
    launch: &mut Launch,
    cache: &SettingsCache,
) -> Result<(), AgentError> {
    let confinement = job.confinement();
    if confinement == Confinement::NONE {
        return Ok(());
    }
    let rules = job.run.supervisor.rules(confinement, &job.request.cwd)?;
    let mut denied = denied_tools(&rules);
    let mut settings = json!({});
    if has_sandbox() {
        settings["sandbox"] = sandbox(job, &rules);
        // It would still ask about a command that it cannot analyse, and nobody is there.
        settings["permissions"]["allow"] = json!(["Bash"]);
        for (name, value) in &rules.variables {
            launch.environment.set.insert((*name).into(), value.to_string_lossy().into());
        }
    } else if confinement.level == SandboxLevel::ReadOnly || !confinement.has_network() {
        // The person's own rules might let a command through.
        job.go_without_shell("Claude Code has no sandbox here: install bubblewrap and socat")?;
        denied.push("Bash".into());
    }
    settings["permissions"]["deny"] = denied.into();
    let withheld = job.withheld_credentials();
    let kind = format!("{confinement:?} {:?} {withheld:?}", job.request.cwd);
    let settings = locked(&cache.0).entry(kind).or_insert_with(|| settings.to_string()).clone();
    launch.withheld.extend(withheld);
    launch.arguments.extend(["--settings".into(), job.run.scratch.file(&settings)?.into()]);
    Ok(())
}

fn has_sandbox() -> bool {
    match mechanism() {
        Some(Mechanism::Bubblewrap(_)) => {
            ["bwrap", "socat"].iter().all(|it| which::which(it).is_ok())
        }
        Some(Mechanism::Seatbelt) => true,
        Some(Mechanism::Landlock { .. }) | None => false,
    }
}

fn sandbox(job: &Job<'_>, rules: &Rules) -> Value {
    let paths =
        |right| Vec::from_iter(rules.exceptions().filter(|it| it.1 == right).map(|it| it.0));
    let mut read_only = paths(Right::Read);
    // Claude Code lets commands write in its directory unless it is told otherwise.
    if rules.confinement.level == SandboxLevel::ReadOnly {
        read_only.push(&job.request.cwd);
    }
    let variables = job.withheld_credentials().into_iter();
    let variables: Vec<_> = variables.map(|name| json!({ "name": name, "mode": "deny" })).collect();
    let network = match rules.confinement.has_network() {
        true => json!({ "allowedDomains": ["*"], "allowLocalBinding": true }),
        false => json!({ "deniedDomains": ["*"] }),
    };
    json!({
        "enabled": true,
        "failIfUnavailable": true,
        "autoAllowBashIfSandboxed": true,
        "allowUnsandboxedCommands": false,
        "filesystem": {
            "allowWrite": paths(Right::Write),
            "denyWrite": read_only,
            "denyRead": paths(Right::None),
        },
        "credentials": { "envVars": variables },
        "network": network,
    })
}

/// Its file tools run outside its sandbox.
fn denied_tools(rules: &Rules) -> Vec<String> {
    let rule = |tool: &str, path: &Path| {
        format!("{tool}(/{}{})", path.display(), if path.is_dir() { "/**" } else { "" })
    };
    let mut denied: Vec<_> = rules.paths_with(Right::None).map(|path| rule("Read", path)).collect();
    // Claude Code puts an empty file in the place of a missing one, which git would trip over.
    let is_harmless = |path: &&PathBuf| path.exists() || rules.is_mountable(path);
    denied.extend(rules.guarded.iter().filter(is_harmless).map(|path| rule("Edit", path)));
    if rules.confinement.level == SandboxLevel::ReadOnly {
        denied.extend(["Edit", "Write", "NotebookEdit"].map(String::from));
    }
    if !rules.confinement.network {
        denied.extend(["WebFetch", "WebSearch"].map(String::from));
    }
    denied
}
