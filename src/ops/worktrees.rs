//! The worktrees that runs have left.

use anyhow::Result;

use crate::files::worktree::{Holds, Worktree, Worktrees};
use crate::project::Project;
use crate::store::{Run, Store};

#[derive(Debug, Clone)]
pub struct Left {
    pub worktree: Worktree,
    /// Whether its run is.
    is_resumable: bool,
    run_id: String,
    home: Worktrees,
}

impl Left {
    /// A resume makes an empty one again, but would take any other for undone work.
    pub fn can_go(&self) -> bool {
        match self.worktree.holds {
            Holds::Nothing => true,
            Holds::Merged => !self.is_resumable,
            Holds::Work => false,
        }
    }

    pub fn remove(&self, store: &Store) -> Result<()> {
        let is_live = store.get(&self.run_id)?.is_some_and(|run| run.is_live());
        anyhow::ensure!(!is_live, "run {} has been resumed meanwhile", self.run_id);
        self.home.remove(&self.worktree.name)?;
        self.home.remove_leftovers()
    }
}

/// Those of the project's runs that are not live, deleted runs included.
pub fn all(project: &Project, store: &Store) -> Result<Vec<Left>> {
    let mut left = Vec::new();
    for run_id in Worktrees::runs(project) {
        let run = store.get(&run_id)?;
        if !run.as_ref().is_some_and(Run::is_live) {
            left.extend(of_run(project, &run_id, run.is_some_and(|run| run.is_resumable())));
        }
    }
    Ok(left)
}

/// Deletes a run, and those of its worktrees that hold no work. Gives the others.
pub fn delete_run(project: &Project, store: &Store, run: &Run) -> Result<Vec<Worktree>> {
    store.delete(run)?;
    let (empty, kept): (Vec<_>, _) = of_run(project, &run.id, false).partition(Left::can_go);
    empty.iter().try_for_each(|left| left.remove(store))?;
    Worktrees::of_run(project, &run.id).remove_leftovers()?;
    Ok(kept.into_iter().map(|left| left.worktree).collect())
}

fn of_run(project: &Project, run_id: &str, is_resumable: bool) -> impl Iterator<Item = Left> {
    let home = Worktrees::of_run(project, run_id);
    home.list().into_iter().map(move |worktree| Left {
        worktree,
        is_resumable,
        run_id: run_id.to_owned(),
        home: home.clone(),
    })
}
