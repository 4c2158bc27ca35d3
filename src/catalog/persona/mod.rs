//! Finds the persona that an `agentType` names.

mod builtin;
mod claude;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use moonflow_vm::Options;

use super::agent_options::Settings;
use crate::project::names::closest;
use crate::project::{Project, home_dir, read_optional_text};

/// More directories of persona files, separated as in `PATH`.
const DIRECTORIES_VARIABLE: &str = "MOONFLOW_PERSONA_DIRS";

enum Source {
    Json(PathBuf),
    Claude(PathBuf),
    BuiltIn,
}

/// The user's own Claude Code agents come last, so that one of them named `reviewer` does not
/// change, and widen, what every project's workflows mean by that name.
fn sources(project: &Project) -> Vec<Source> {
    let listed = env::var_os(DIRECTORIES_VARIABLE).unwrap_or_default();
    let listed = env::split_paths(&listed).filter(|dir| !dir.as_os_str().is_empty());
    let claude = |root: &Path| Source::Claude(root.join(".claude/agents"));
    (project.pi_dir().map(|dir| dir.join("personas")).into_iter().chain(listed).map(Source::Json))
        .chain(project.is_used().then(|| claude(&project.cwd)))
        .chain([Source::BuiltIn])
        .chain(home_dir().ok().map(|home| claude(&home)))
        .collect()
}

pub fn find(name: &str, project: &Project, notes: &mut Vec<String>) -> Result<Settings> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    ensure!(
        !name.is_empty() && name.chars().all(is_plain),
        "agentType {name:?} may hold only letters, digits, \".\", \"_\" and \"-\""
    );
    for source in sources(project) {
        let is_the_projects =
            matches!(&source, Source::Json(dir) if *dir == project.cwd.join(".pi/personas"));
        let found = match source {
            Source::Json(dir) => read_json(&dir.join(format!("{name}.json")))?,
            Source::Claude(dir) => claude::find(&dir, name, notes)?,
            Source::BuiltIn => builtin::find(name),
        };
        if let Some(persona) = found {
            if is_the_projects {
                super::rights::check_persona(project, &persona, builtin::find(name).is_some())?;
            }
            return Ok(persona);
        }
    }
    let names = persona_names(project);
    Err(match closest(name, names.iter().map(String::as_str)) {
        Some(near) => anyhow!("unknown agentType {name:?}: did you mean {near:?}?"),
        None => anyhow!("unknown agentType {name:?}: the personas are {}", names.join(", ")),
    })
}

/// Every name that `agentType` may take. The built-in ones are in lower case, and match any case.
pub fn persona_names(project: &Project) -> Vec<String> {
    let names = sources(project).into_iter().flat_map(|source| match source {
        Source::Json(dir) => json_names(&dir),
        Source::Claude(dir) => claude::names(&dir),
        Source::BuiltIn => builtin::names(),
    });
    names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

fn json_names(dir: &Path) -> Vec<String> {
    let files = fs::read_dir(dir).into_iter().flatten().flatten();
    files
        .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.into()))
        .collect()
}

fn read_json(path: &Path) -> Result<Option<Settings>> {
    let Some(text) = read_optional_text(path)? else { return Ok(None) };
    // Read as a map first, since serde would also fill a struct from an array.
    let persona = serde_json::from_str::<Options>(&text).and_then(|_| serde_json::from_str(&text));
    let line = persona.as_ref().map_or_else(serde_json::Error::line, |_| 0);
    persona.with_context(|| format!("{}:{line}: this persona is malformed", path.display()))
}
