//! Taking back what a run has changed since a checkpoint.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::KnownFiles;
use super::write::net_edits;
use crate::model::files::{Contents, Edit, FilePath, Place};

impl KnownFiles {
    /// The files of these edits that a checkpoint covers: the project's, unless they are ignored.
    /// An ignored one is covered too if the edits created it and it is `named`.
    pub fn restorable(&self, edits: &[Edit], named: &[FilePath]) -> Result<BTreeSet<FilePath>> {
        let mut paths: BTreeSet<_> = edits.iter().map(|edit| edit.path.clone()).collect();
        paths.retain(|path| matches!(path.place(), Place::Project(_)));
        let mut untracked = Vec::new();
        for path in &paths {
            if !self.is_tracked(path)? {
                untracked.push(path);
            }
        }
        let ignored = self.ignored(&untracked)?;
        let is_new = |path: &FilePath| {
            edits.iter().find(|edit| edit.path == *path).is_some_and(|edit| edit.before.is_none())
        };
        paths.retain(|path| !ignored.contains(path) || (named.contains(path) && is_new(path)));
        Ok(paths)
    }

    /// The edits that take these back, and leave what else has changed in their files.
    pub fn plan_restore(&self, edits: &[Edit]) -> Result<Vec<Edit>> {
        let mut planned = BTreeMap::new();
        for Edit { path, before, after } in edits.iter().rev() {
            let now = self.known(path)?.flatten();
            let unchanged = Edit { path: path.clone(), before: now.clone(), after: now };
            let plan = planned.entry(path).or_insert(unchanged);
            let reverse = Edit { path: path.clone(), before: after.clone(), after: before.clone() };
            let Ok(restored) = self.merge(&reverse, plan.after.as_ref()) else {
                bail!("nothing was restored, since {path} has been changed outside the run too");
            };
            plan.after = restored;
        }
        Ok(net_edits(&planned.into_values().collect::<Vec<_>>()))
    }
}
