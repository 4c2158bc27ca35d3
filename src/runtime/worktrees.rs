//! A script's calls on worktrees. To the journal a worktree is one file, which these calls make,
//! read and remove, and which every call that works in it reads and edits.

use std::path::Path;

use anyhow::Result;
use moonflow_graphs::primitives::Primitive;
use moonflow_graphs::primitives::restrictions::respelt;
use moonflow_vm::{Options, WorktreeAction};
use serde_json::{Value, json};

use super::disk::Disk;
use crate::catalog::persona;
use crate::engine::protocol::{Ended, Use};
use crate::files::KnownFiles;
use crate::files::worktree::{Holds, WorktreeOptions};
use crate::model::CallId;
use crate::model::files::{FilePath, Look};
use crate::model::touch::Touch;
use crate::project::Project;
use crate::project::paths::real_path;

const MADE_UP_DIFF: &str = "A dry run makes no edits, so this stands for them.\n";

pub struct WorktreeWork {
    pub name: String,
    pub action: WorktreeAction,
    /// What `Open` gives.
    pub handle: Value,
}

impl WorktreeWork {
    /// It blocks. An error means that the files can no longer be followed.
    pub fn perform(&self, disk: &Disk, call: CallId) -> Result<Ended> {
        if disk.is_dry {
            return Ok(Ended::value(self.made_up()));
        }
        let path = FilePath::worktree(&self.name);
        disk.notice(std::slice::from_ref(&path), false)?;
        let mut ended = Ended::of(self.act(disk, call));
        if !matches!(self.action, WorktreeAction::Open { .. }) {
            ended.looks.push(Look::File(path));
        }
        Ok(ended)
    }

    fn act(&self, disk: &Disk, call: CallId) -> Result<Ended> {
        let (known, name) = (&disk.known, &self.name);
        let change = |after, result: Value| {
            disk.change(call, || {
                Ok((result.clone(), vec![known.change_worktree(name, Option::clone(after))?]))
            })
        };
        match &self.action {
            WorktreeAction::Open { setup, ignore, .. } => {
                let options = WorktreeOptions { setup: setup.clone(), ignore: ignore.clone() };
                change(&Some(known.empty_worktree(options)?), self.handle.clone())
            }
            WorktreeAction::Diff => Ok(Ended::value(known.worktree_diff(name)?.into())),
            WorktreeAction::Release if known.worktree_has_edits(name)? => {
                Ok(Ended::value(true.into()))
            }
            WorktreeAction::Release => change(&None, false.into()),
            WorktreeAction::Discard => change(&None, Value::Null),
            WorktreeAction::Merge { keep } => {
                let files = known.worktree_files(name)?;
                disk.notice(&files, false)?;
                let merged = disk.change(call, || {
                    known.plan_merge(name, *keep).map(|(merged, edits)| (json!(merged), edits))
                });
                Ok(Ended {
                    looks: files.into_iter().map(Look::File).collect(),
                    ..Ended::of(merged)
                })
            }
        }
    }

    fn made_up(&self) -> Value {
        match self.action {
            WorktreeAction::Open { .. } => self.handle.clone(),
            WorktreeAction::Diff => MADE_UP_DIFF.into(),
            WorktreeAction::Merge { .. } => {
                json!({"ok": true, "conflicts": [], "files": [], "setAside": []})
            }
            WorktreeAction::Release => true.into(),
            WorktreeAction::Discard => Value::Null,
        }
    }
}

/// Whether an agent's options ask for a worktree, in another runtime's words or through a persona.
pub fn is_isolated(given: &Options, project: &Project) -> bool {
    let Ok(options) = respelt(Primitive::Agent, given) else { return false };
    let asks = |options: &Options| options.get("isolation").is_some_and(|it| it == "worktree");
    let persona = options.get("agentType").and_then(Value::as_str);
    let persona = persona.and_then(|name| persona::find(name, project, &mut Vec::new()).ok());
    asks(&options) || persona.as_ref().is_some_and(asks)
}

/// The worktrees that an agent or a command has to do with.
#[derive(Clone, Default)]
pub struct Workplaces {
    pub names: Vec<String>,
    /// Its directory is in one of them.
    is_inside: bool,
}

impl Workplaces {
    pub fn only(name: &str) -> Self {
        Self { names: vec![name.into()], is_inside: true }
    }

    /// `words` are its prompt or its command, which may name a worktree's folder.
    pub fn of(known: &KnownFiles, cwd: &Path, words: &str) -> Self {
        let own = known.worktree_of(cwd).map(|(name, _)| name);
        let is_inside = own.is_some();
        let mut named = known.worktrees().map(|it| it.named_in(words)).unwrap_or_default();
        named.retain(|name| known.worktree_has_edits(name).is_ok());
        let mut names: Vec<_> = own.into_iter().chain(named).collect();
        names.sort();
        names.dedup();
        Self { names, is_inside }
    }

    pub fn paths(&self) -> impl Iterator<Item = FilePath> {
        self.names.iter().map(|name| FilePath::worktree(name))
    }

    /// Whether what it runs can be taken to leave the project and the artifacts alone.
    pub fn stays_inside(&self, known: &KnownFiles, words: &str) -> bool {
        let outside = [FilePath::project(""), FilePath::artifact("")].map(|it| known.absolute(&it));
        self.is_inside && !outside.iter().any(|dir| words.contains(&*dir.to_string_lossy()))
    }

    /// What is read in a worktree counts as read in the project, of which it is a copy.
    pub fn uses(&self, disk: &Disk, touch: &Touch, words: &str) -> Vec<Use> {
        if matches!(touch, Touch::Anything) {
            let is_inside = self.stays_inside(&disk.known, words);
            let shell = if is_inside { Use::ShellInWorktree } else { Use::Shell(words.into()) };
            return self.paths().map(Use::Edit).chain([shell]).collect();
        }
        let Some((path, (name, original))) =
            touch.path().and_then(|path| Some((path, disk.known.worktree_of(path)?)))
        else {
            return disk.uses_of(touch, words);
        };
        let worktree = FilePath::worktree(&name);
        let (own, in_project) = match touch {
            Touch::Edit(_) => (Use::Edit(worktree), Touch::Read(original.clone())),
            _ => (Use::Look(Look::File(worktree)), touch.clone()),
        };
        // A link that only the worktree has may lead to another of the project's files.
        let real = real_path(path).ok().filter(|real| real != path);
        let target = real.map(|real| disk.known.worktree_of(&real).map_or(real, |(_, it)| it));
        let places = std::iter::once(original).chain(target);
        places.flat_map(|place| disk.uses_of(&in_project.at(place), words)).chain([own]).collect()
    }
}

/// Removes the worktrees that an attempt has left empty, and gives a line for each of the others.
pub fn tidy(Disk { known, is_dry, .. }: &Disk) -> Result<Vec<String>> {
    if *is_dry {
        return Ok(Vec::new());
    }
    let (worktrees, mut lines) = (known.worktrees()?, Vec::new());
    for worktree in worktrees.list() {
        let has_edits = known.worktree_has_edits(&worktree.name).unwrap_or(true);
        match worktree.holds {
            Holds::Work => lines.push(format!("Unmerged work is kept in {worktree}")),
            Holds::Merged if has_edits => {}
            Holds::Merged | Holds::Nothing => worktrees.remove(&worktree.name)?,
        }
    }
    worktrees.remove_leftovers()?;
    Ok(lines)
}
