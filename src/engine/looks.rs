//! Whether what a call saw is what the files hold now.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::history::Change;
use super::reusing::Reason;
use super::tree::Tree;
use crate::model::facts::{Seen, Version};
use crate::model::files::{Content, FilePath, Look, Place};
use crate::model::{Call, CallKind};

pub struct Comparison<'a> {
    pub tree: &'a Tree<'a>,
    /// The workflows and their settings. Only a call that names one has read it, or each edit to a
    /// script would put all its commands out of date.
    pub own_files: &'a [FilePath],
}

/// A file as a call saw it, and as it is.
struct Difference<'a> {
    path: &'a FilePath,
    then: Option<&'a Content>,
    now: Option<&'a Content>,
}

impl Comparison<'_> {
    /// Something that the record has read, and that is no longer as it was.
    pub fn change(&self, record: &Call) -> Option<Reason> {
        let history = &self.tree.history;
        let own = history.of_call(record.id);
        let commit = own.clone().find(|change| change.edit.path.place() == Place::Head);
        let committed = commit.and_then(|it| self.tree.contents.files_committed(&it.edit));
        let is_edit =
            |change: &Change| !change.is_output() && change.edit.path.place() != Place::Head;
        let is_editing_agent = record.kind == CallKind::Agent && own.clone().any(is_edit);

        let changed =
            record.journal.saw.iter().find_map(|Seen(look, version)| match (look, &committed) {
                (Look::Everything, Some(files)) => self.changes_commit(record, *version, files),
                (Look::Everything, None) if is_editing_agent => None,
                _ => self.changes_look(record, look, *version),
            });
        let changed = changed.or_else(|| {
            // What its shell edited, it has read, even where `Everything` no longer counts.
            let mut edited = own.filter(|change| is_edit(change) && record.journal.ran_shell);
            edited.find_map(|change| {
                let difference = self.difference(record, &change.edit.path, change.version)?;
                Some(difference.path.clone())
            })
        });
        let is_git_newer = record.journal.asked_git
            && history.has_git_changed_since(record.id)
            && commit.is_none()
            && !is_editing_agent
            && record.journal.saw.iter().any(|Seen(look, _)| *look == Look::Everything);
        changed.map(Reason::FileChanged).or(is_git_newer.then_some(Reason::GitChanged))
    }

    /// Whether anything at all has changed for a shell that the record used.
    pub fn has_shell_seen_other_files(&self, record: &Call) -> bool {
        let mut looks = record.journal.saw.iter().filter(|Seen(look, _)| *look == Look::Everything);
        looks.any(|Seen(look, version)| self.changes_look(record, look, *version).is_some())
    }

    fn changes_look(&self, record: &Call, look: &Look, version: Version) -> Option<FilePath> {
        if let Look::File(path) = look {
            return self.difference(record, path, version).map(|_| path.clone());
        }
        let mut differences = self.differences(record, version).peekable();
        differences.peek()?;
        let scope = Scope::of(look);
        let shows = |difference: &Difference| {
            let Difference { path, then, now } = *difference;
            let is_added_or_removed = then.is_some() != now.is_some();
            let matches = |pattern, content: Option<&Content>| {
                content.is_some_and(|content| self.tree.contents.matches(path, content, pattern))
            };
            match look {
                Look::Names(folder) => {
                    is_added_or_removed && self.changes_names(record, version, folder, path)
                }
                Look::AllNames(_) => is_added_or_removed,
                Look::Search(search) => {
                    matches(&search.pattern, now) || matches(&search.pattern, then)
                }
                _ => true,
            }
        };
        let found = differences.find(|it| scope.covers(it.path) && shows(it));
        found.map(|difference| difference.path.clone())
    }

    /// A commit has read its files. It may also take in any other change that is not committed.
    fn changes_commit(&self, record: &Call, at: Version, files: &[FilePath]) -> Option<FilePath> {
        let head = self.tree.get(&FilePath::head());
        let is_uncommitted = |difference: &Difference| {
            let committed = head.and_then(|it| self.tree.contents.committed(it, difference.path));
            matches!(difference.path.place(), Place::Project(_))
                && committed.as_ref() != difference.now
        };
        let mut differences = self.differences(record, at);
        let found = differences.find(|it| files.contains(it.path) || is_uncommitted(it));
        found.map(|difference| difference.path.clone())
    }

    /// A file in a subfolder changes a listing only if the subfolder came or went with it.
    fn changes_names(
        &self,
        record: &Call,
        at: Version,
        folder: &FilePath,
        file: &FilePath,
    ) -> bool {
        let Some(subfolder) = file.entry_in(folder).filter(|entry| entry != file) else {
            return true;
        };
        let (history, contents) = (&self.tree.history, self.tree.contents);
        if contents.any_file_in(&subfolder, &|path| !history.has_changed(path)) {
            return false;
        }
        let changed = || history.paths().filter(|path| path.within(&subfolder).is_some());
        changed().any(|path| self.as_seen(record, path, at).is_some())
            != changed().any(|path| self.tree.get(path).is_some())
    }

    fn differences<'a>(
        &'a self,
        record: &'a Call,
        at: Version,
    ) -> impl Iterator<Item = Difference<'a>> {
        let history = &self.tree.history;
        let changes = history.since(at).iter().chain(history.of_call(record.id));
        let paths = changes.map(|change| &change.edit.path).chain(self.tree.unwritten_paths());
        paths
            .chain(record.journal.saw_instead.keys())
            .filter(|path| !self.own_files.iter().any(|own| path.within(own).is_some()))
            .filter_map(move |path| self.difference(record, path, at))
    }

    fn difference<'a>(
        &'a self,
        record: &'a Call,
        path: &'a FilePath,
        version: Version,
    ) -> Option<Difference<'a>> {
        let (then, now) = (self.as_seen(record, path, version), self.tree.get(path));
        (then != now).then_some(Difference { path, then, now })
    }

    /// Without the call's own edits, which its record brings with it.
    fn as_seen<'a>(
        &'a self,
        record: &'a Call,
        path: &FilePath,
        version: Version,
    ) -> Option<&'a Content> {
        if let Some(in_its_copy) = record.journal.saw_instead.get(path) {
            return in_its_copy.as_ref();
        }
        let history = &self.tree.history;
        let first_edit = history.of_call(record.id).find(|it| it.edit.path == *path);
        history.content_at(path, first_edit.map_or(version, |edit| edit.version.min(version)))
    }
}

/// The files that a look may have covered.
pub enum Scope<'a> {
    Within(&'a FilePath),
    Globs(GlobSet),
    Project,
}

impl<'a> Scope<'a> {
    pub fn of(look: &'a Look) -> Self {
        match look {
            Look::File(path) | Look::Names(path) | Look::AllNames(path) | Look::Folder(path) => {
                Self::Within(path)
            }
            Look::Search(search) => Self::Within(&search.scope),
            Look::Globs(globs) => glob_set(globs).map_or(Self::Project, Self::Globs),
            Look::Everything => Self::Project,
        }
    }

    pub fn covers(&self, path: &FilePath) -> bool {
        match (self, path.place()) {
            (Self::Within(folder), _) => path.within(folder).is_some(),
            (Self::Globs(globs), Place::Project(name)) => globs.is_match(name),
            (Self::Project, Place::Project(_)) => true,
            _ => false,
        }
    }
}

/// A glob that names a folder covers all that is in it.
pub fn glob_set(globs: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let glob = glob.trim_start_matches("./").trim_end_matches('/');
        let inside = if glob == "." { "**".into() } else { format!("{glob}/**") };
        set.add(GlobBuilder::new(glob).literal_separator(true).build()?);
        set.add(GlobBuilder::new(&inside).literal_separator(true).build()?);
    }
    set.build()
}
