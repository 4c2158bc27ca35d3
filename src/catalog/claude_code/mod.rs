//! The places where Claude Code keeps workflows and agents.

pub mod plugins;
pub mod workflows;

use std::path::{Path, PathBuf};

use moonflow_graphs::plan::Dialect;

use crate::project::{Project, env_path, home_dir};

const FOLDER: &str = ".claude";

/// The person's own folder, `~/.claude`.
pub fn user_dir() -> Option<PathBuf> {
    env_path("CLAUDE_CONFIG_DIR").or_else(|| Some(home_dir().ok()?.join(FOLDER)))
}

/// The project's folders, from where the person stands up to the root.
pub fn project_dirs(project: &Project) -> Vec<PathBuf> {
    let below = project.start_dir.ancestors().take_while(|dir| *dir != project.cwd);
    let inside = below.filter(|dir| dir.starts_with(&project.cwd)).chain([&*project.cwd]);
    let dirs = inside.map(|dir| dir.join(FOLDER)).filter(|dir| Some(dir) != user_dir().as_ref());
    if project.is_used() { dirs.collect() } else { Vec::new() }
}

/// A script was written for Claude Code if it lies in one of its folders, or among a plugin's
/// workflows. Claude Code keeps whole worktrees in its folder too, which do not count.
pub fn dialect(script: &Path) -> Dialect {
    let user_dir = user_dir();
    let mut around = script.ancestors().skip(1).take_while(|dir| {
        dir.file_name() != Some(".pi".as_ref()) && !dir.ends_with(".claude/worktrees")
    });
    let is_its_own = |dir: &Path| dir.ends_with(FOLDER) || Some(dir) == user_dir.as_deref();
    if around.any(is_its_own) || plugins::holding(script).is_some() {
        Dialect::ClaudeCode
    } else {
        Dialect::Pi
    }
}
