//! `setup`: puts moonflow into an agent, or takes it out again.

mod folder;
mod predecessor;
mod servers;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use folder::Folder;
use include_dir::{Dir, include_dir};

use crate::project::console::Console;
use crate::project::{Project, env_path, home_dir, read_optional_text, write_atomically};

static PI_PACKAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/hosts/pi/package");

/// The name of the extension, the server and the skill.
const NAME: &str = "moonflow";

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Agent {
    /// The extension: /workflow, the tool, routing and the skills
    Pi,
    /// Claude Code: the MCP server and the skill
    Claude,
    /// The MCP server and the skill
    Codex,
}

#[derive(clap::Args)]
pub struct Setup {
    agent: Agent,
    /// For this project only
    #[arg(long, short)]
    local: bool,
    /// Undo it
    #[arg(long)]
    remove: bool,
    /// For Pi: turn off the extension that moonflow replaces, without asking
    #[arg(long, short)]
    yes: bool,
}

/// Edits a configuration's text so that it names this program, or with `None` so that it does not.
type Register = fn(&str, Option<&str>) -> Result<String>;

impl Setup {
    /// Returns what was done, a line each.
    pub fn perform(&self, project: &Project, console: &mut dyn Console) -> Result<Vec<String>> {
        let program = std::env::current_exe()?;
        let program = program.to_str().context("this program's path is not valid UTF-8")?;
        let program = (!self.remove).then_some(program);
        let (folder, server) = self.places(project)?;
        folder.check_ownership()?;
        let mut done = Vec::new();
        if let Some((file, register)) = server {
            done.extend(edit(&file, register, program)?);
        }
        match program {
            Some(program) => {
                done.push(folder.install(program)?);
                if let Agent::Pi = self.agent {
                    done.extend(predecessor::turn_off(project, console, self.yes)?);
                }
                done.push(self.next_step().to_owned());
            }
            None => done.extend(folder.remove()?),
        }
        if done.is_empty() {
            done.push("There was nothing to remove.".to_owned());
        }
        Ok(done)
    }

    fn places(&self, project: &Project) -> Result<(Folder, Option<(PathBuf, Register)>)> {
        let root = |variable: &str, name: &str| match (self.local, env_path(variable)) {
            (true, _) => Ok(project.cwd.join(name)),
            (false, Some(dir)) => Ok(dir),
            (false, None) => home_dir().map(|home| home.join(name)),
        };
        let skill = |root: &Path| Folder::skill(root.join("skills").join(NAME));
        Ok(match self.agent {
            Agent::Pi => {
                let root =
                    if self.local { project.cwd.join(".pi") } else { project.agent_dir.clone() };
                (Folder::extension(root.join("extensions").join(NAME)), None)
            }
            Agent::Claude => {
                let file = match self.local {
                    true => project.cwd.join(".mcp.json"),
                    false => root("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"),
                };
                (skill(&root("CLAUDE_CONFIG_DIR", ".claude")?), Some((file, servers::claude)))
            }
            Agent::Codex => {
                let root = root("CODEX_HOME", ".codex")?;
                (skill(&root), Some((root.join("config.toml"), servers::codex)))
            }
        })
    }

    fn next_step(&self) -> &'static str {
        match self.agent {
            Agent::Pi => "Restart Pi or type /reload, then try: /workflow run hello --dry-run",
            Agent::Claude => "New sessions have the dynamic_workflow tool.",
            Agent::Codex => {
                "New sessions have the dynamic_workflow tool. Codex calls it without asking, and a \
                 workflow's commands run outside its sandbox; to be asked, set \
                 default_tools_approval_mode to \"prompt\" in that entry."
            }
        }
    }
}

fn edit(file: &Path, register: Register, program: Option<&str>) -> Result<Option<String>> {
    let saved = read_optional_text(file)?.unwrap_or_default();
    let old = saved.replace("\r\n", "\n");
    let new =
        register(&old, program).with_context(|| format!("{} was left as it is", file.display()))?;
    if new != old {
        write_atomically(file, new.replace('\n', if saved == old { "\n" } else { "\r\n" }))?;
    }
    Ok(match program {
        Some(_) => Some(format!("Registered the MCP server in {}", file.display())),
        None => (new != old).then(|| format!("Removed the MCP server from {}", file.display())),
    })
}
