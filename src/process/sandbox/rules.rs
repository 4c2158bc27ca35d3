//! What a confined process may read and write, whichever mechanism enforces it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::places::{self, GIT_CONTROLS, PROJECT_CONTROLS, under};
use crate::model::{Confinement, SandboxLevel};
use crate::project::paths::real_path;
use crate::project::repository::Repository;
use crate::project::sandbox_settings::SandboxSettings;
use crate::project::{home_dir, layout, state_dir};

/// Where a run takes place, and what the person allows there.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Site {
    pub project: Option<PathBuf>,
    pub run_dir: Option<PathBuf>,
    pub settings: SandboxSettings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    None,
    Read,
    Write,
}

#[derive(Debug, Clone)]
pub struct Rules {
    pub confinement: Confinement,
    /// By real path. The longest path that leads to a file decides, and sorts last.
    rights: BTreeMap<PathBuf, Right>,
    /// Read-only files and small folders inside writable ones. If a mechanism cannot protect one,
    /// it is put back.
    pub guarded: Vec<PathBuf>,
    /// The files that say where the repository's branches are.
    pub(super) branches: Vec<PathBuf>,
    pub scratch: PathBuf,
    /// What a process is told of the scratch folder, and of caches that were moved there.
    pub variables: Vec<(&'static str, OsString)>,
    /// What the agent may use besides its directory: the run's folders, and the person's additions.
    pub extras: Vec<PathBuf>,
}

impl Rules {
    pub fn new(confinement: Confinement, cwd: &Path, site: &Site, scratch: &Path) -> Self {
        let mut rules = Self {
            confinement,
            rights: BTreeMap::from([("/".into(), Right::Read)]),
            guarded: Vec::new(),
            branches: Vec::new(),
            scratch: scratch.into(),
            variables: Vec::new(),
            extras: site
                .run_dir
                .iter()
                .chain([&scratch.into()])
                .flat_map(|it| real_path(it))
                .collect(),
        };
        let project = site.project.as_deref().unwrap_or(cwd);
        let Confinement { level, repeat, .. } = confinement;
        if level == SandboxLevel::Off && repeat.is_none() {
            rules.set(Right::Write, ["/"]);
        } else {
            rules.allow_scratch_and_caches();
            rules.allow_work(cwd, project, site.run_dir.as_deref());
        }
        if level != SandboxLevel::Off {
            rules.protect_controls(cwd, project, site.run_dir.as_deref());
            rules.hide(home_dir().iter().flat_map(|home| places::credentials(home, project)));
            rules.hide(places::powerful_sockets());
            rules.allow_settings(&site.settings, project);
        }
        if !confinement.has_network() {
            rules.hide(places::listening_sockets());
            // Its look for a newer npm would count as a blocked connection.
            rules.variables.push(("npm_config_update_notifier", "false".into()));
        }
        rules
    }

    /// Gives a right to each path, and to all that was hidden inside it.
    pub fn allow(&mut self, paths: &[(PathBuf, Right)]) {
        for (path, right) in paths {
            let Ok(path) = real_path(path) else { continue };
            self.rights.retain(|below, old| *old != Right::None || !below.starts_with(&path));
            self.rights.insert(path, *right);
        }
    }

    /// `path` is a real path.
    pub fn right_to(&self, path: &Path) -> Right {
        path.ancestors().find_map(|it| self.rule_for(it)).unwrap_or(Right::Read)
    }

    fn rule_for(&self, path: &Path) -> Option<Right> {
        let exact = self.rights.get(path).copied();
        if exact.is_some() || !cfg!(target_os = "macos") {
            return exact;
        }
        // Names ignore case there, so creating `.MCP.json` would create `.mcp.json`.
        let mut limits = self.iter().filter(|(_, right)| *right != Right::Write);
        limits.find(|(it, _)| it.as_os_str().eq_ignore_ascii_case(path)).map(|(_, right)| right)
    }

    /// Parents come before what they hold.
    pub fn iter(&self) -> impl Iterator<Item = (&Path, Right)> {
        self.rights.iter().map(|(path, right)| (path.as_path(), *right))
    }

    /// The rules below `/` that a mount can express: each is for something that exists, and changes
    /// what would hold without it.
    pub fn exceptions(&self) -> impl Iterator<Item = (&Path, Right)> {
        self.iter().filter(|(path, right)| {
            let Some(parent) = path.parent() else { return false };
            // A writable folder is mounted even inside another, which keeps it from being renamed.
            (*right == Right::Write || self.right_to(parent) != *right) && path.exists()
        })
    }

    pub fn paths_with(&self, wanted: Right) -> impl Iterator<Item = &Path> {
        self.iter().filter(move |(_, right)| *right == wanted).map(|(path, _)| path)
    }

    /// Whether read-only mounts, which need something to cover, are enough to protect a path.
    pub fn is_mountable(&self, path: &Path) -> bool {
        let mut covering = path.ancestors().filter(|it| it.exists() && !it.is_symlink());
        covering.find_map(|it| self.rights.get(it)) != Some(&Right::Write)
    }

    fn allow_scratch_and_caches(&mut self) {
        let scratch = self.scratch.clone();
        self.variables.extend(["TMPDIR", "TMP", "TEMP"].map(|name| (name, scratch.clone().into())));
        if let Ok(home) = home_dir() {
            self.set(Right::Write, places::caches(&home).iter().filter(|path| path.exists()));
            let moved = places::missing_caches(&home).map(|name| (name, scratch.join(name).into()));
            self.variables.extend(moved);
        }
        self.set(Right::Write, [scratch]);
    }

    fn allow_work(&mut self, cwd: &Path, project: &Path, run_dir: Option<&Path>) {
        let Confinement { level, repeat, .. } = self.confinement;
        if level == SandboxLevel::ReadOnly {
            // The project may lie inside a cache.
            return self.set(Right::Read, [cwd, project]);
        }
        let (own, here) = (Repository::around(project), Repository::around(cwd));
        // A worktree of the project counts as the project. Another repository does not.
        let here =
            here.filter(|it| own.as_ref().is_some_and(|own| own.common_dir == it.common_dir));
        if level == SandboxLevel::Off {
            self.set(Right::Write, [project]);
            self.set(Right::Write, here.iter().map(|it| &it.top));
        } else if repeat.is_none() || cwd.starts_with(project) || here.is_some() {
            self.set(Right::Write, [cwd]);
        }
        self.set(Right::Write, run_dir);
        let may_commit = repeat.is_none_or(|repeat| repeat.may_commit);
        for Repository { git_dir, common_dir, .. } in here.iter().chain(&own) {
            self.set(if may_commit { Right::Write } else { Right::Read }, [git_dir, common_dir]);
            self.branches.extend(under(common_dir, "refs/heads refs/tags refs/stash packed-refs"));
            self.branches.push(git_dir.join("HEAD"));
        }
    }

    fn protect_controls(&mut self, cwd: &Path, project: &Path, run_dir: Option<&Path>) {
        let mut controls: Vec<_> = under(project, PROJECT_CONTROLS).collect();
        controls.extend(under(cwd, PROJECT_CONTROLS));
        for repository in [cwd, project].into_iter().filter_map(Repository::around) {
            controls.extend(under(&repository.common_dir, GIT_CONTROLS));
            controls.extend(places::moved_hooks(&repository.top, &repository.common_dir));
            controls.extend(under(&repository.git_dir, "config.worktree commondir"));
            controls.extend(Some(repository.top.join(".git")).filter(|it| it.is_file()));
            let submodules = repository.common_dir.join("modules").read_dir();
            for submodule in submodules.into_iter().flatten().flatten() {
                controls.extend(under(&submodule.path(), GIT_CONTROLS));
            }
        }
        controls.sort();
        controls.dedup();
        controls.retain(|path| self.may_write(path));
        // These change while the run goes on, so they cannot be put back.
        let mut store = vec![project.join(".pi"), cwd.join(".pi")];
        store.extend(run_dir.iter().flat_map(|dir| layout::reserved().map(|name| dir.join(name))));
        store.extend(state_dir().ok().filter(|dir| !cwd.starts_with(dir)));
        store.retain(|path| self.may_write(path));
        let temporary =
            Some(project.join(".pi/tmp")).filter(|dir| !dir.is_symlink() && self.may_write(dir));
        self.set(Right::Read, controls.iter().chain(&store));
        self.set(Right::Write, temporary.filter(|dir| dir.is_dir()));
        self.guarded = controls;
    }

    fn allow_settings(&mut self, settings: &SandboxSettings, project: &Path) {
        let writes =
            self.confinement.level == SandboxLevel::Workspace && self.confinement.repeat.is_none();
        let reads = settings.read.iter().map(|path| (path, Right::Read));
        let writable = settings.write.iter();
        let writable = writable.map(|path| (path, if writes { Right::Write } else { Right::Read }));
        for (path, right) in reads.chain(writable) {
            let path = match (path.strip_prefix("~"), home_dir()) {
                (Ok(rest), Ok(home)) => home.join(rest),
                _ => project.join(path),
            };
            let Ok(path) = real_path(&path) else { continue };
            if right == Right::Write {
                self.guarded.retain(|guarded| !path.starts_with(guarded));
            }
            self.rights.insert(path.clone(), right.max(self.right_to(&path)));
            self.extras.push(path);
        }
    }

    fn may_write(&self, path: &Path) -> bool {
        real_path(path).is_ok_and(|path| self.right_to(&path) == Right::Write)
    }

    fn hide(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let present = paths.into_iter().filter(|path| path.is_absolute() && path.exists());
        self.set(Right::None, present);
    }

    fn set(&mut self, right: Right, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        let real = paths.into_iter().filter_map(|path| real_path(path.as_ref()).ok());
        self.rights.extend(real.map(|path| (path, right)));
    }
}
