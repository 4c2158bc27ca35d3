//! Edits that were made on another machine.

use anyhow::{Context, Result, bail};

use super::KnownFiles;
use crate::files::courier::{Blob, Courier, Difference};
use crate::files::names;
use crate::model::files::{Contents, Edit, FilePath};

impl KnownFiles {
    /// Keeps both sides of a difference, and gives it as an edit.
    pub fn import(&self, courier: &Courier, difference: &Difference) -> Result<Edit> {
        let Difference { name, before, after } = difference;
        let file = self.absolute(&FilePath::project("")).join(names::to_path(name));
        let is_behind_a_link =
            file.parent().is_none_or(|dir| self.path_of(dir) != self.places.path_of(dir));
        let path = FilePath::project(name);
        if is_behind_a_link || self.places.path_of(&file).as_ref() != Some(&path) {
            bail!("{name} is not among the project's files");
        }
        let keep = |blob: &Blob| {
            let kept = self.keep_made(&blob.mode, &courier.bytes(name, blob)?, None);
            kept.ok().with_context(|| format!("cannot keep {name}"))
        };
        let before = before.as_ref().map(keep).transpose()?;
        Ok(Edit { path, before, after: after.as_ref().map(keep).transpose()? })
    }

    /// The same edits, made to the files as they are now. It fails if any of them conflicts.
    pub fn plan_arrival(&self, edits: &[Edit]) -> Result<Vec<Edit>> {
        let (mut planned, mut conflicts) = (Vec::new(), Vec::new());
        for edit in edits {
            let before = self.known(&edit.path)?.flatten();
            match self.merge(edit, before.as_ref()) {
                Ok(after) => planned.push(Edit { path: edit.path.clone(), before, after }),
                Err(_) => conflicts.push(edit.path.to_string()),
            }
        }
        if !conflicts.is_empty() {
            bail!("they conflict with changes made meanwhile to {}", conflicts.join(", "));
        }
        Ok(planned)
    }
}
