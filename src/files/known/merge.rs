//! What the engine asks about contents.

use std::collections::HashSet;

use regex::bytes::RegexBuilder;

use super::KnownFiles;
use crate::files::objects::{LINK, PLAIN, content, id_of, mode_of};
use crate::model::files::{Conflict, Content, Contents, Edit, FilePath};
use crate::project::locked;

/// Comparing takes time by the square of this.
const MOST_DIFFERENT_LINES: usize = 20_000;

impl Contents for KnownFiles {
    fn merge(&self, edit: &Edit, onto: Option<&Content>) -> Result<Option<Content>, Conflict> {
        let (before, after) = (edit.before.as_ref(), edit.after.as_ref());
        if let Ok(merged) = choose(before, after, onto) {
            return Ok(merged.cloned());
        }
        let (Some(before), Some(after), Some(onto)) = (before, after, onto) else {
            return Err(Conflict);
        };
        if [before, after, onto].iter().any(|it| [LINK, ""].contains(&mode_of(it))) {
            return Err(Conflict);
        }
        let mode = choose(mode_of(before), mode_of(after), mode_of(onto))?;
        if let Ok(id) = choose(id_of(before), id_of(after), id_of(onto)) {
            return Ok(Some(content(mode, id)));
        }
        let [old, ours, theirs] =
            [before, onto, after].map(|it| self.bytes_or_none(edit, Some(it)));
        let (old, ours, theirs) = (old?, ours?, theirs?);
        let is_binary = [&old, &ours, &theirs].iter().any(|bytes| bytes.contains(&0));
        if is_binary || is_rewritten(&old, &ours) || is_rewritten(&old, &theirs) {
            return Err(Conflict);
        }
        let merged = diffy::merge_bytes(&old, &ours, &theirs).map_err(|_| Conflict)?;
        self.keep_made(mode, &merged, Some(onto)).map(Some)
    }

    fn append(&self, edit: &Edit, onto: Option<&Content>) -> Result<Content, Conflict> {
        if onto == edit.before.as_ref() {
            return edit.after.clone().ok_or(Conflict);
        }
        let before = self.bytes_or_none(edit, edit.before.as_ref())?;
        let after = self.bytes_or_none(edit, edit.after.as_ref())?;
        let mut joined = self.bytes_or_none(edit, onto)?;
        joined.extend(after.strip_prefix(&*before).ok_or(Conflict)?);
        self.keep_made(onto.map_or(PLAIN, mode_of), &joined, onto)
    }

    fn matches(&self, path: &FilePath, content: &Content, pattern: &str) -> bool {
        let compile = || RegexBuilder::new(pattern).multi_line(true).crlf(true).build().ok();
        let regex = locked(&self.patterns).entry(pattern.into()).or_insert_with(compile).clone();
        match (regex, self.bytes(path, content)) {
            // Some searching tools decode UTF-16, and some skip a byte order mark.
            (Some(regex), Ok(bytes)) => {
                regex.is_match(&bytes)
                    || regex.is_match(encoding_rs::UTF_8.decode(&bytes).0.as_bytes())
            }
            _ => true,
        }
    }

    fn any_file_in(&self, folder: &FilePath, counts: &dyn Fn(&FilePath) -> bool) -> bool {
        let exists = |path: &FilePath| matches!(self.known(path), Ok(Some(Some(_))));
        let counts = |path: &FilePath| exists(path) && counts(path);
        let is_inside = |path: &&FilePath| path.within(folder).is_some();
        let first = self.snapshot.get().into_iter().flat_map(|snapshot| snapshot.files.keys());
        let logged =
            || -> Vec<_> { locked(&self.state).latest.keys().filter(is_inside).cloned().collect() };
        self.any_committed_in(folder, &counts).unwrap_or(false)
            || first.filter(is_inside).any(counts)
            || logged().iter().any(counts)
    }

    fn committed(&self, commit: &Content, path: &FilePath) -> Option<Content> {
        self.as_checked_out(commit, path).ok()?
    }

    fn files_committed(&self, commits: &Edit) -> Option<Vec<FilePath>> {
        self.new_commits(commits).ok()?;
        self.files_between(commits.before.as_ref(), commits.after.as_ref()).ok()
    }

    fn commit_again(&self, commits: &Edit, onto: Option<&Content>) -> Result<Content, Conflict> {
        if onto == commits.before.as_ref() {
            return commits.after.clone().ok_or(Conflict);
        }
        self.make_commits_again(commits, onto).map_err(|_| Conflict)
    }

    fn is_pushed(&self, commit: &Content) -> bool {
        let contains = format!("--contains={}", commit.0);
        let remote_branches = ["for-each-ref", "--count=1", &contains, "refs/remotes"];
        let found = self.objects.repository().map(|it| it.ask(&remote_branches, &[]));
        !matches!(found, Some(Ok(branches)) if branches.is_empty())
    }
}

impl KnownFiles {
    fn bytes_or_none(&self, edit: &Edit, content: Option<&Content>) -> Result<Vec<u8>, Conflict> {
        content.map_or(Ok(Vec::new()), |it| self.bytes(&edit.path, it).map_err(|_| Conflict))
    }

    pub(super) fn keep_made(
        &self,
        mode: &str,
        bytes: &[u8],
        from: Option<&Content>,
    ) -> Result<Content, Conflict> {
        let id = self.objects.id(bytes);
        let kept = self.objects.keep(&id, bytes, from).and_then(|()| self.objects.sync());
        kept.map(|()| content(mode, &id)).map_err(|_| Conflict)
    }
}

/// The side that changed, unless both did, in different ways.
fn choose<T: PartialEq>(before: T, after: T, onto: T) -> Result<T, Conflict> {
    if onto == before || onto == after {
        Ok(after)
    } else if after == before {
        Ok(onto)
    } else {
        Err(Conflict)
    }
}

/// Whether two texts have too little in common to be compared line by line.
pub(super) fn is_rewritten(old: &[u8], new: &[u8]) -> bool {
    fn line_pairs(text: &[u8]) -> HashSet<(&[u8], &[u8])> {
        let lines = || text.split(|byte| *byte == b'\n');
        lines().zip(lines().skip(1)).collect()
    }
    let (old, new) = (line_pairs(old), line_pairs(new));
    old.difference(&new).count().min(new.difference(&old).count()) > MOST_DIFFERENT_LINES / 2
}
