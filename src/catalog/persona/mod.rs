//! Finds the persona that an `agentType` names.

mod builtin;
mod claude;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use moonflow_graphs::primitives::Primitive;
use moonflow_graphs::primitives::restrictions::{Refusal, respelt};
use moonflow_graphs::spelling::suggest;
use moonflow_vm::Options;

use super::agent_options::Settings;
use super::claude_code::{self, plugins};
use crate::model::options;
use crate::project::{Project, read_optional_text};

/// More directories of persona files, separated as in `PATH`.
const DIRECTORIES_VARIABLE: &str = "MOONFLOW_PERSONA_DIRS";

enum Source {
    Json(PathBuf),
    Claude(PathBuf),
    BuiltIn,
}

/// The user's own Claude Code agents come last, so that one of them named `reviewer` does not
/// change what every project's workflows mean by that name.
fn sources(project: &Project) -> Vec<Source> {
    let listed = env::var_os(DIRECTORIES_VARIABLE).unwrap_or_default();
    let listed = env::split_paths(&listed).filter(|dir| !dir.as_os_str().is_empty());
    let claude = |dir: PathBuf| Source::Claude(dir.join("agents"));
    (project.pi_dir().map(|dir| dir.join("personas")).into_iter().chain(listed).map(Source::Json))
        .chain(claude_code::project_dirs(project).into_iter().map(claude))
        .chain([Source::BuiltIn])
        .chain(claude_code::user_dir().map(claude))
        .collect()
}

/// The options that a persona sets, for a call.
pub fn find(name: &str, project: &Project, notes: &mut Vec<String>) -> Result<Options> {
    look_up(name, project, notes)?
        .ok_or_else(|| anyhow!("unknown agentType {name:?}: {}", advice(name, project)))
}

/// The same, for the check.
pub fn foresee(name: &str, project: &Project) -> Result<Options, Refusal> {
    let (message, help) = match look_up(name, project, &mut Vec::new()) {
        Ok(Some(options)) => return Ok(options),
        Ok(None) => (format!("there is no persona `{name}`"), advice(name, project)),
        Err(error) => (format!("the persona `{name}` cannot be used"), format!("{error:#}")),
    };
    Err(Refusal { message, help, meant: None })
}

fn look_up(name: &str, project: &Project, notes: &mut Vec<String>) -> Result<Option<Options>> {
    let is_path = name.contains(['/', '\\']) || name.contains(char::is_control);
    ensure!(!name.is_empty() && !is_path, "agentType {name:?} must be a name, not a path");
    let persona = match name.split_once(':') {
        Some((plugin, agent)) => in_plugin(plugin, agent, project, notes)?,
        None => in_sources(name, project, notes)?,
    };
    let Some(persona) = persona else { return Ok(None) };
    let mut options: Options = serde_json::from_value(serde_json::to_value(persona)?)?;
    options.retain(|_, value| !value.is_null() && value != "");
    Ok(Some(options))
}

fn in_sources(name: &str, project: &Project, notes: &mut Vec<String>) -> Result<Option<Settings>> {
    let built_in = builtin::find(name);
    // A file that replaces a read-only persona has to list tools to get more.
    let usual_tools = built_in.as_ref().and_then(|persona| persona.tools.as_ref());
    for source in sources(project) {
        let found = match &source {
            Source::Json(dir) => read_json(&dir.join(format!("{name}.json")), usual_tools)?,
            Source::Claude(dir) => claude::find(dir, name, usual_tools, notes)?,
            Source::BuiltIn => built_in.clone(),
        };
        let Some(persona) = found else { continue };
        if matches!(&source, Source::Json(dir) if *dir == project.cwd.join(".pi/personas")) {
            super::rights::check_persona(project, &persona, built_in.is_some())?;
        }
        return Ok(Some(persona));
    }
    Ok(None)
}

/// An agent in a subfolder is named `plugin:folder:agent`.
fn in_plugin(
    plugin: &str,
    agent: &str,
    project: &Project,
    notes: &mut Vec<String>,
) -> Result<Option<Settings>> {
    let (folders, name) = agent.rsplit_once(':').unwrap_or(("", agent));
    let folders = folders.split(':').filter(|folder| !matches!(*folder, "" | ".."));
    let plugin = plugins::all(project).into_iter().find(|it| it.name == plugin);
    for mut place in plugin.iter().flat_map(|plugin| plugin.places("agents")) {
        place.extend(folders.clone());
        if let Some(persona) = claude::find(&place, name, None, notes)? {
            return Ok(Some(persona));
        }
    }
    Ok(None)
}

fn advice(name: &str, project: &Project) -> String {
    let plugins = plugins::all(project);
    if let Some((plugin, _)) = name.split_once(':')
        && plugins.iter().all(|it| it.name != plugin)
    {
        return format!("install the plugin `{plugin}` in Claude Code, and turn it on");
    }
    let own = sources(project).into_iter().flat_map(|source| match source {
        Source::Json(dir) => json_names(&dir),
        Source::Claude(dir) => claude::names(&dir),
        Source::BuiltIn => builtin::names(),
    });
    let of_plugins = plugins.iter().flat_map(|plugin| {
        let names = plugin.places("agents").into_iter().flat_map(|place| claude::names(&place));
        names.map(|agent| format!("{}:{agent}", plugin.name))
    });
    let names: BTreeSet<_> = own.chain(of_plugins).collect();
    suggest(name, names.iter().map(String::as_str))
}

fn json_names(dir: &Path) -> Vec<String> {
    let files = fs::read_dir(dir).into_iter().flatten().flatten();
    files
        .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.into()))
        .collect()
}

fn read_json(path: &Path, usual_tools: Option<&Vec<String>>) -> Result<Option<Settings>> {
    let Some(text) = read_optional_text(path)? else { return Ok(None) };
    // A map, since serde would also fill a struct from an array. The struct gives an error its line.
    let given = serde_json::from_str::<Options>(&text);
    let given = given.and_then(|given| serde_json::from_str::<Settings>(&text).map(|_| given));
    let line = given.as_ref().map_or_else(serde_json::Error::line, |_| 0);
    let given =
        given.with_context(|| format!("{}:{line}: this persona is malformed", path.display()))?;
    let mut persona = settings(&given).with_context(|| path.display().to_string())?;
    persona.tools = persona.tools.or(usual_tools.cloned());
    Ok(Some(persona))
}

fn settings(given: &Options) -> Result<Settings> {
    options::parse(&*respelt(Primitive::Agent, given)?)
}
