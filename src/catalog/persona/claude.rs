//! Claude Code's agent files: Markdown under YAML front matter.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use moonflow_graphs::primitives::restrictions::{Options, translate};
use moonflow_graphs::primitives::{Primitive, tools};
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use crate::catalog::agent_options::Settings;
use crate::project::read_text;

/// `usual_tools` are those of a file that does not say.
pub fn find(
    dir: &Path,
    name: &str,
    usual_tools: Option<&Vec<String>>,
    notes: &mut Vec<String>,
) -> Result<Option<Settings>> {
    let files = files(dir);
    let by_name = files.iter().find(|path| declared_name(path).as_deref() == Some(name));
    let by_stem = || files.iter().find(|path| path.file_stem() == Some(name.as_ref()));
    let Some(path) = by_name.or_else(by_stem) else { return Ok(None) };
    AgentFile::parse(path, &read_text(path)?)?.settings(usual_tools, notes).map(Some)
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
        // YAML takes a lone CR for a line end too.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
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

    fn settings(
        &self,
        usual_tools: Option<&Vec<String>>,
        notes: &mut Vec<String>,
    ) -> Result<Settings> {
        let restricted = super::settings(&self.restrictions()?);
        let restricted = restricted.with_context(|| self.path.display().to_string())?;
        let tools = match &restricted.tools {
            None => usual_tools.cloned(),
            Some(all) if all == &["*"] => None,
            Some(listed) => Some(self.allowed_tools(listed, notes)?),
        };
        let common = |tool: &String| tools::common_name(tool).to_owned();
        Ok(Settings {
            tools,
            exclude_tools: restricted
                .exclude_tools
                .as_ref()
                .map(|it| it.iter().map(common).collect()),
            model: self.text("model")?.filter(|model| model != "inherit"),
            thinking: self.text("effort")?,
            system_prompt: Some(self.body.clone()),
            ..restricted
        })
    }

    /// The entries that restrict the agent, in whatever spelling.
    fn restrictions(&self) -> Result<Options> {
        let mut options = Options::new();
        for (_, entry) in &self.entries {
            let key = key_of(entry);
            self.refuse_indented_restriction(key, entry)?;
            let meant = translate(Primitive::Agent, key, None);
            let value = match meant.map_err(|it| self.error(key, &it.to_string()))?.map(|it| it.0) {
                Some("tools" | "excludeTools") => self.list(key)?.into(),
                Some("sandbox" | "network" | "isolation") => match self.value(key)? {
                    Yaml::Boolean(truth) => truth.into(),
                    _ => Value::from(self.text(key)?),
                },
                None if key == "hooks" && entry.contains("PreToolUse") => {
                    return Err(self.error(key, "these cannot be enforced: use `tools` instead"));
                }
                None | Some("agentType") => continue,
                Some(_) => {
                    return Err(self.error(key, "only a call or a JSON persona can set this"));
                }
            };
            options.insert(key.into(), value);
        }
        Ok(options)
    }

    /// After a plain value, an indented line would count as more of that value.
    fn refuse_indented_restriction(&self, key: &str, entry: &str) -> Result<()> {
        let mut lines = entry.lines();
        let value =
            lines.next().and_then(|first| first.split_once(':')).map_or("", |it| it.1.trim());
        let is_plain = !value.is_empty() && !value.starts_with(['|', '>', '"', '\'']);
        let restricts = |key: &&str| {
            let meant = translate(Primitive::Agent, key, None).ok().flatten().map(|it| it.0);
            matches!(meant, Some("tools" | "excludeTools" | "sandbox" | "network"))
        };
        match lines.filter(|line| line.contains(':')).map(key_of).find(restricts) {
            Some(hidden) if is_plain => {
                Err(self
                    .error(key, &format!("the line of `{hidden}` after it must not be indented")))
            }
            _ => Ok(()),
        }
    }

    fn allowed_tools(&self, tools: &[String], notes: &mut Vec<String>) -> Result<Vec<String>> {
        let mut allowed: Vec<String> = Vec::new();
        for tool in tools {
            match pi_tool(tool) {
                Some(_) if tool.contains('(') => {
                    let cause =
                        format!("{tool} cannot be enforced: allow the whole tool or none of it");
                    let keys = self.entries.iter().filter(|(_, entry)| entry.contains(tool));
                    let key = keys.map(|(_, entry)| key_of(entry)).next_back().unwrap_or("tools");
                    return Err(self.error(key, &cause));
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
        self.entries.iter().find(|(_, entry)| key_of(entry) == key)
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

    /// As in Claude Code, an entry with no value lists nothing.
    fn list(&self, key: &str) -> Result<Vec<String>> {
        let texts = match self.value(key)? {
            Yaml::Null => Some(Vec::new()),
            Yaml::String(text) => Some(vec![text]),
            Yaml::Array(items) => items.into_iter().map(Yaml::into_string).collect(),
            _ => None,
        };
        let texts = texts.with_context(|| self.error(key, "expected a list of names"))?;
        Ok(texts.iter().flat_map(|text| tool_names(text)).collect())
    }

    fn error(&self, key: &str, cause: &str) -> anyhow::Error {
        let line = self.entry(key).map_or(1, |(line, _)| *line);
        anyhow!("{}:{line}: {key}: {cause}", self.path.display())
    }
}

fn key_of(entry: &str) -> &str {
    entry.split(':').next().unwrap_or_default().trim().trim_matches(['"', '\''])
}

/// Commas and blanks part the names, except inside a scope such as that of `Bash(git add, git rm)`.
fn tool_names(text: &str) -> Vec<String> {
    let mut depth = 0;
    let names = text.split(|c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth <= 0 && (c == ',' || c.is_whitespace())
    });
    names.filter(|name| !name.is_empty()).map(String::from).collect()
}

/// Our name for a tool of Claude Code, which may carry a scope.
fn pi_tool(tool: &str) -> Option<&'static str> {
    let bare = tool.split('(').next()?;
    let is_it = |known: &&str| {
        let mut spellings = tools::claude_names(known).into_iter().chain([*known]);
        tools::common_name(bare) == *known || spellings.any(|it| it.eq_ignore_ascii_case(bare))
    };
    // Most back ends reach the web only by searching it.
    tools::names().find(is_it).map(|name| if name == "web_fetch" { "web_search" } else { name })
}
