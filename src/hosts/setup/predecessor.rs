//! The Pi extension that moonflow replaces. Pi refuses to start with both, since they register
//! the same tool.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::project::console::Console;
use crate::project::{Project, read_optional_text, write_atomically};

const EXTENSION: &str = "pandi-dynamic-workflows";
/// A package that holds it among many others.
const SUITE: &str = "pandi-extensions";
const FILTER: &str = "!extensions/pandi-dynamic-workflows/**";

struct SettingsFile {
    path: PathBuf,
    settings: Value,
}

impl SettingsFile {
    /// One that cannot be read is Pi's to complain of.
    fn read(path: PathBuf) -> Option<Self> {
        let settings = serde_json::from_str(&read_optional_text(&path).ok()??).ok()?;
        Some(Self { path, settings })
    }

    fn packages(&mut self) -> impl Iterator<Item = &mut Value> {
        self.settings.get_mut("packages").and_then(Value::as_array_mut).into_iter().flatten()
    }

    fn save(&self) -> Result<()> {
        write_atomically(&self.path, format!("{:#}\n", self.settings))
    }
}

fn source(package: &Value) -> &str {
    package.as_str().or(package["source"].as_str()).unwrap_or_default()
}

fn is_active_suite(package: &Value, folder: &Path) -> bool {
    let source = source(package);
    let is_suite = (source.contains(SUITE) && !source.contains(&format!("{SUITE}/extensions/")))
        || folder.join(source).join("extensions").join(EXTENSION).is_dir();
    let excludes = |filter: &Value| {
        filter.as_str().is_some_and(|it| it.starts_with(['!', '-']) && it.contains(EXTENSION))
    };
    let filters = package["extensions"].as_array();
    is_suite && !filters.is_some_and(|all| all.is_empty() || all.iter().any(excludes))
}

/// Offers to turn it off where it came with its suite. Returns what the person is to be told.
pub fn turn_off(project: &Project, console: &mut dyn Console, yes: bool) -> Result<Vec<String>> {
    let mut said = Vec::new();
    for folder in [project.agent_dir.clone(), project.cwd.join(".pi")] {
        let Some(mut file) = SettingsFile::read(folder.join("settings.json")) else { continue };
        let shown = file.path.display().to_string();
        let mut is_changed = false;
        for package in file.packages() {
            if is_active_suite(package, &folder) {
                let problem = format!(
                    "{shown} loads {EXTENSION} with its suite, and Pi will not start with both."
                );
                let offer = format!("{problem}\nTurn off just that extension?");
                if yes || (console.is_attended() && console.confirm(&offer)?) {
                    add_filter(package);
                    is_changed = true;
                    said.push(format!(
                        "Turned off {EXTENSION} in {shown}; the rest of its suite stays."
                    ));
                } else {
                    said.push(format!(
                        "{problem} To turn off just that extension, run this again with --yes."
                    ));
                }
            } else if source(package).contains(EXTENSION) {
                said.push(format!(
                    "{shown} still names {EXTENSION}, and Pi will not start with both. \
                     Find it with `pi list`, and take it out with `pi remove`."
                ));
            }
        }
        if is_changed {
            file.save()?;
        }
    }
    Ok(said)
}

fn add_filter(package: &mut Value) {
    if package.is_string() {
        *package = json!({ "source": package.take() });
    }
    match package["extensions"].as_array_mut() {
        Some(filters) => filters.push(FILTER.into()),
        None => package["extensions"] = json!([FILTER]),
    }
}
