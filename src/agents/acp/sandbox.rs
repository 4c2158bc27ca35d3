//! Confines an agent whose tools run inside its own process: all of it goes in the sandbox.

use std::path::{Path, PathBuf};

use super::home;
use crate::agents::job::Job;
use crate::agents::{AgentError, confinement};
use crate::model::{Access, Confinement};
use crate::process::Launch;
use crate::process::sandbox::{Originals, Right, can_enforce};
use crate::project::env_path;

/// Each variable that moves a kind of folder, and where that kind is otherwise.
const FOLDER_KINDS: [(&str, &str); 3] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];

/// The call's tools, less those that the sandbox cannot hold to what the call asks.
pub fn access(job: &mut Job<'_>, backend: &str) -> Result<Access, AgentError> {
    let mut access = job.request.access.clone();
    let has_shell = if job.confinement().has_network() {
        job.has_shell()?
    } else {
        job.go_without_shell(&format!("{backend} cannot keep its commands off the network"))?;
        false
    };
    if !has_shell && access.allows("bash") {
        access.exclude_tools.push("bash".into());
    }
    if !job.confinement().network {
        access.exclude_tools.extend(confinement::WEB_TOOLS.map(String::from));
    }
    Ok(access)
}

/// What it gives is to be kept for the length of the call.
pub fn confine(
    job: &Job<'_>,
    name: &str,
    folder: &Path,
    launch: &mut Launch,
) -> Result<Originals, AgentError> {
    // It needs the network to reach its model.
    let confinement = Confinement { level: job.confinement().level, ..Confinement::NONE };
    if confinement == Confinement::NONE || !can_enforce(confinement) {
        return Ok(Originals::default());
    }
    launch.sandbox = confinement;
    let mut writable = own_folders(name);
    writable.push(folder.into());
    launch.own_files.extend(writable.into_iter().map(|path| (path, Right::Write)));
    let other_login = match name {
        "copilot" => Some(".config/gh"),
        "gemini" => Some(".config/gcloud"),
        _ => None,
    };
    launch.own_files.extend(other_login.map(|path| (home::usual().join(path), Right::Read)));
    Ok(Originals::of(&job.run.supervisor.rules(confinement, &launch.cwd)?))
}

/// Where programs keep their settings and state, by custom.
fn own_folders(name: &str) -> Vec<PathBuf> {
    let place = |(variable, usual)| env_path(variable).unwrap_or_else(|| home::usual().join(usual));
    let by_kind = FOLDER_KINDS.map(|kind| place(kind).join(name));
    let dotted = home::usual().join(format!(".{name}"));
    // Only what exists can be made writable, and these make theirs when they first start.
    let needed = match name {
        "opencode" => by_kind.as_slice(),
        "qwen" => std::slice::from_ref(&dotted),
        _ => &[],
    };
    needed.iter().for_each(|folder| drop(crate::project::private::create_dir(folder)));
    let moved = env_path(&format!("{}_HOME", name.to_uppercase()));
    by_kind.into_iter().chain([dotted]).chain(moved).collect()
}
