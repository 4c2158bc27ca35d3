//! Which files of a folder count, where git is not asked.

use std::path::Path;

use ignore::WalkBuilder;

/// Where moonflow and Pi keep what changes while a run goes on.
pub(super) const OWN_FOLDERS: [&str; 4] =
    [".pi/workflows/runs", ".pi/worktrees", ".pi/live-sessions", ".pi/agent"];

/// Walks `dir`, which lies in `cwd`, through the entries that are `wanted`.
pub(super) fn walker(
    cwd: &Path,
    dir: &Path,
    gitignore: bool,
    wanted: impl Fn(&Path) -> bool + Send + Sync + 'static,
) -> WalkBuilder {
    let mut walker = WalkBuilder::new(dir);
    walker
        .standard_filters(gitignore)
        .hidden(false)
        .ignore(false)
        // In a repository this stops at its root the search for rules; outside one it would turn
        // the rules off.
        .require_git(cwd.ancestors().any(|dir| dir.join(".git").exists()))
        .current_dir(cwd)
        .filter_entry(move |entry| !is_never_walked(entry.path()) && wanted(entry.path()));
    walker
}

pub(super) fn is_never_walked(path: &Path) -> bool {
    ["node_modules", ".git", ".pi/worktrees"].iter().any(|end| path.ends_with(end))
}
