//! Claude Code's plugins, whose agents and workflows are named `plugin:name`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::project::{Project, read_text};

const MANIFEST: &str = ".claude-plugin/plugin.json";

pub struct Plugin {
    pub name: String,
    root: PathBuf,
    manifest: Value,
}

impl Plugin {
    /// A plugin needs no manifest, and then goes by the name that it was found under.
    fn new(root: &Path, found_as: Option<&str>) -> Option<Self> {
        let manifest = read_json(&root.join(MANIFEST));
        let name = manifest["name"].as_str().or(found_as).or(root.file_name()?.to_str())?;
        Some(Self { name: name.to_owned(), root: root.to_owned(), manifest })
    }

    /// The folders and files that hold its `agents` or its `workflows`.
    pub fn places(&self, kind: &str) -> Vec<PathBuf> {
        let listed = &self.manifest[kind];
        let listed = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice);
        let paths = listed.iter().filter_map(Value::as_str).chain([kind]);
        paths.map(|path| self.root.join(path).components().collect()).collect()
    }
}

/// Claude Code reports its own broken files; here they only leave a plugin out.
fn read_json(path: &Path) -> Value {
    read_text(path).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

fn is_plugin(dir: &Path) -> bool {
    let is_listed = dir.parent().is_some_and(|parent| parent.ends_with("plugins"));
    dir.join(MANIFEST).is_file() || is_listed && dir.join("agents").is_dir()
}

/// The plugin that has this script among its workflows or skills.
pub fn holding(script: &Path) -> Option<Plugin> {
    let root = script.ancestors().skip(1).take(5).find(|dir| is_plugin(dir))?;
    let plugin = Plugin::new(root, None)?;
    let places = [plugin.places("workflows"), plugin.places("skills")].concat();
    places.iter().any(|place| script.starts_with(place)).then_some(plugin)
}

/// The running script's own plugin and its neighbours, the project's, then the installed ones.
pub fn all(project: &Project) -> Vec<Plugin> {
    let own = project.script.as_deref().and_then(holding).map(|plugin| plugin.root);
    let beside = own.iter().filter_map(|root| root.parent()).flat_map(subfolders);
    let beside: Vec<_> = beside.collect();
    let mut roots: Vec<PathBuf> = own.into_iter().chain(beside).collect();
    if project.is_used() {
        roots.push(project.cwd.clone());
        roots.extend(subfolders(&project.cwd.join("plugins")));
    }
    let nearby = roots.iter().filter(|dir| is_plugin(dir)).filter_map(|it| Plugin::new(it, None));
    let mut plugins: Vec<Plugin> = Vec::new();
    for plugin in nearby.chain(installed(project)) {
        if plugins.iter().all(|earlier| earlier.name != plugin.name) {
            plugins.push(plugin);
        }
    }
    plugins
}

fn subfolders(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Those that are installed for the person or for this project, and not turned off.
fn installed(project: &Project) -> Vec<Plugin> {
    let Some(user_dir) = super::user_dir() else { return Vec::new() };
    let record = read_json(&user_dir.join("plugins/installed_plugins.json"));
    let Some(installs) = record["plugins"].as_object() else { return Vec::new() };
    let dirs = super::project_dirs(project).into_iter();
    let files =
        dirs.flat_map(|dir| ["settings.local.json", "settings.json"].map(|it| dir.join(it)));
    let settings: Vec<_> =
        files.chain([user_dir.join("settings.json")]).map(|file| read_json(&file)).collect();
    let is_for_here = |install: &&Value| {
        install["projectPath"].as_str().is_none_or(|dir| project.start_dir.starts_with(dir))
    };
    let plugin = |(id, installs): (&String, &Value)| {
        if settings.iter().find_map(|it| it["enabledPlugins"][id].as_bool()) == Some(false) {
            return None;
        }
        let installs = installs.as_array().map_or(std::slice::from_ref(installs), Vec::as_slice);
        let root = installs.iter().find(is_for_here)?["installPath"].as_str()?;
        Plugin::new(Path::new(root), id.split('@').next())
    };
    installs.iter().filter_map(plugin).collect()
}
