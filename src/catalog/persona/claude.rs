//! Claude Code's agent files: Markdown under YAML front matter.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use yaml_rust2::{Yaml, YamlLoader};

use crate::catalog::agent_options::{Isolation, Settings};
use crate::project::read_text;

pub fn find(dir: &Path, name: &str, notes: &mut Vec<String>) -> Result<Option<Settings>> {
    let files = files(dir);
    let by_name = files.iter().find(|path| declared_name(path).as_deref() == Some(name));
    let by_stem = || files.iter().find(|path| path.file_stem() == Some(name.as_ref()));
    let Some(path) = by_name.or_else(by_stem) else { return Ok(None) };
    AgentFile::parse(path, &read_text(path)?)?.settings(notes).map(Some)
}

pub fn names(dir: &Path) -> Vec<String> {
    let stem = |path: &Path| Some(path.file_stem()?.to_str()?.to_owned());
    files(dir).iter().flat_map(|path| [declared_name(path), stem(path)]).flatten().collect()
}

fn files(dir: &Path) -> Vec<PathBuf> {
    let mut walker = ignore::WalkBuilder::new(dir);
    walker.standard_filters(false).follow_links(true).sort_by_file_name(OsStr::cmp);
    let paths = walker.build().flatten().map(ignore::DirEntry::into_path);
    paths.filter(|path| path.extension() == Some("md".as_ref())).collect()
}

/// A broken file matters only to those who ask for it.
fn declared_name(path: &Path) -> Option<String> {
    AgentFile::parse(path, &read_text(path).ok()?).ok()?.text("name").ok()?
}

struct AgentFile<'a> {
    path: &'a Path,
    /// Each top-level entry with the number of its first line. They are parsed one by one, as
    /// needed, since the descriptions in real files are often not valid YAML.
    entries: Vec<(usize, String)>,
    body: String,
}

impl<'a> AgentFile<'a> {
    fn parse(path: &'a Path, text: &str) -> Result<Self> {
        let mut lines = (1..).zip(text.lines()).skip_while(|(_, line)| line.trim().is_empty());
        if lines.next().is_none_or(|(_, line)| line.trim_end() != "---") {
            bail!("{}:1: an agent file starts with front matter between --- lines", path.display());
        }
        let mut entries: Vec<(usize, String)> = Vec::new();
        while let Some((number, line)) = lines.next() {
            if line.trim_end() == "---" {
                let body = lines.map(|(_, line)| line).collect::<Vec<_>>().join("\n");
                return Ok(Self { path, entries, body: body.trim().into() });
            }
            let starts_entry = line.starts_with(|c: char| c.is_alphabetic() || "\"'".contains(c));
            match entries.last_mut() {
                Some((_, entry)) if !starts_entry => *entry += &format!("\n{line}"),
                _ => entries.push((number, line.into())),
            }
        }
        bail!("{}:1: the front matter has no closing --- line", path.display())
    }

    fn settings(&self, notes: &mut Vec<String>) -> Result<Settings> {
        let allowed = self.list("tools")?.filter(|tools| tools != &["*"]);
        let denied = self.list("disallowedTools")?;
        let excluded = |tool: String| pi_tool(&tool).map_or(tool, String::from);
        Ok(Settings {
            tools: allowed.map(|tools| self.allowed_tools(&tools, notes)).transpose()?,
            exclude_tools: denied.map(|tools| tools.into_iter().map(excluded).collect()),
            model: self.text("model")?.filter(|model| model != "inherit"),
            thinking: self.text("effort")?,
            isolation: self
                .text("isolation")?
                .filter(|kind| kind == "worktree")
                .map(|_| Isolation::Worktree),
            system_prompt: Some(self.body.clone()),
            ..Settings::default()
        })
    }

    fn allowed_tools(&self, tools: &[String], notes: &mut Vec<String>) -> Result<Vec<String>> {
        let mut allowed: Vec<String> = Vec::new();
        for tool in tools {
            match pi_tool(tool) {
                Some(_) if tool.contains('(') => {
                    let cause =
                        format!("{tool} cannot be enforced: allow the whole tool or none of it");
                    return Err(self.error("tools", &cause));
                }
                Some(name) if allowed.iter().any(|earlier| earlier == name) => {}
                Some(name) => allowed.push(name.into()),
                None => {
                    notes.push(format!("{}: there is no tool {tool} here", self.path.display()))
                }
            }
        }
        Ok(allowed)
    }

    fn entry(&self, key: &str) -> Option<&(usize, String)> {
        let is_key = |name: &str| name.trim().trim_matches(['"', '\'']) == key;
        self.entries.iter().find(|(_, entry)| entry.split(':').next().is_some_and(is_key))
    }

    fn value(&self, key: &str) -> Result<Yaml> {
        let Some((_, entry)) = self.entry(key) else { return Ok(Yaml::Null) };
        // A bare star, for all tools, is an alias in YAML.
        let entry =
            entry.trim_end().strip_suffix(": *").map_or(entry.clone(), |key| format!("{key}: '*'"));
        let documents =
            YamlLoader::load_from_str(&entry).map_err(|error| self.error(key, error.info()))?;
        Ok(documents.first().map_or(Yaml::Null, |document| document[key].clone()))
    }

    fn text(&self, key: &str) -> Result<Option<String>> {
        match self.value(key)? {
            Yaml::Null => Ok(None),
            value => {
                value.into_string().map(Some).with_context(|| self.error(key, "expected text"))
            }
        }
    }

    fn list(&self, key: &str) -> Result<Option<Vec<String>>> {
        let names = match self.value(key)? {
            Yaml::Null => return Ok(None),
            Yaml::String(text) => Some(text.split([',', '\n']).map(String::from).collect()),
            Yaml::Array(items) => items.into_iter().map(Yaml::into_string).collect(),
            _ => None,
        };
        let names: Vec<String> =
            names.with_context(|| self.error(key, "expected a list of names"))?;
        Ok(Some(
            names
                .iter()
                .map(|name| name.trim())
                .filter(|name| !name.is_empty())
                .map(String::from)
                .collect(),
        ))
    }

    fn error(&self, key: &str, cause: &str) -> anyhow::Error {
        let line = self.entry(key).map_or(1, |(line, _)| *line);
        anyhow!("{}:{line}: {key}: {cause}", self.path.display())
    }
}

/// Pi's name for a tool of Claude Code, which may carry a scope, as `Bash(git *)` does.
fn pi_tool(tool: &str) -> Option<&'static str> {
    Some(match tool.split('(').next()?.to_ascii_lowercase().as_str() {
        "read" | "notebookread" => "read",
        "grep" => "grep",
        "glob" | "find" => "find",
        "ls" => "ls",
        "bash" => "bash",
        "edit" | "multiedit" | "notebookedit" => "edit",
        "write" => "write",
        "websearch" | "webfetch" | "web_search" => "web_search",
        _ => return None,
    })
}
