//! Edits that were made on another machine.

use anyhow::{Context, Result, bail};

use super::KnownFiles;
use crate::files::courier::{Blob, Courier};
use crate::files::names;
use crate::files::objects::content;
use crate::model::files::{Content, Contents, Edit, FilePath, Found};

impl KnownFiles {
    /// Fails for a name that another machine may not write to.
    pub fn path_of_arrival(&self, name: &str) -> Result<FilePath> {
        let file = self.absolute(&FilePath::project("")).join(names::to_path(name));
        let is_behind_a_link =
            file.parent().is_none_or(|dir| self.path_of(dir) != self.places.path_of(dir));
        let path = FilePath::project(name);
        if is_behind_a_link || self.places.path_of(&file).as_ref() != Some(&path) {
            bail!("{name} is not among the project's files");
        }
        Ok(path)
    }

    /// The file itself, or one in the folder, whether or not it is ignored.
    pub fn first_file_at(&self, path: &FilePath) -> Option<FilePath> {
        let entries = ignore::WalkBuilder::new(self.absolute(path)).standard_filters(false).build();
        let mut files =
            entries.flatten().filter(|it| it.file_type().is_some_and(|it| it.is_file()));
        files.find_map(|file| self.places.path_of(file.path()))
    }

    /// Keeps a copy of a file that the courier has.
    pub fn import(&self, courier: &Courier, name: &str, blob: &Blob) -> Result<Content> {
        let kept = self.keep_made(&blob.mode, &courier.bytes(name, blob)?, None);
        kept.ok().with_context(|| format!("cannot keep {name}"))
    }

    /// Whether the file is known to hold these very bytes, or to be absent.
    pub fn holds(&self, path: &FilePath, blob: Option<&Blob>) -> Result<bool> {
        Ok(self.known(path)?.flatten() == blob.map(|blob| content(&blob.mode, &blob.id)))
    }

    /// An edit that changes nothing, and so says what the file is known to hold.
    pub fn as_it_is(&self, path: &FilePath) -> Result<Found> {
        let content = self.known(path)?.flatten();
        let edit = Edit { path: path.clone(), before: content.clone(), after: content };
        Ok(Found { edit, is_tracked: self.is_tracked(path)? })
    }

    /// The same edits, made to the files as they are now. It fails if any of them conflicts with a
    /// content that it may not replace.
    pub fn plan_arrival(
        &self,
        edits: &[Edit],
        may_replace: impl Fn(&Edit, Option<&Content>) -> bool,
    ) -> Result<Vec<Edit>> {
        let (mut planned, mut conflicts) = (Vec::new(), Vec::new());
        for edit in edits {
            let (path, before) = (edit.path.clone(), self.known(&edit.path)?.flatten());
            match self.merge(edit, before.as_ref()) {
                Ok(after) => planned.push(Edit { path, before, after }),
                Err(_) if may_replace(edit, before.as_ref()) => {
                    planned.push(Edit { path, before, after: edit.after.clone() });
                }
                Err(_) => conflicts.push(path.to_string()),
            }
        }
        if !conflicts.is_empty() {
            bail!("they conflict with changes made meanwhile to {}", conflicts.join(", "));
        }
        Ok(planned)
    }
}
