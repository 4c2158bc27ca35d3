//! A project in memory. A content is the text itself, and a commit is the list of all trees so far.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use moonflow::engine::history::History;
use moonflow::engine::protocol::Sighting;
use moonflow::model::files::{
    Conflict, Content, Contents, Coverage, Edit, FilePath, Found, Place, Snapshot,
};

pub type Tree = BTreeMap<FilePath, String>;

#[derive(Clone, Default)]
pub struct Disk {
    pub files: Tree,
    changed_at: BTreeMap<FilePath, i64>,
}

pub fn path(name: &str) -> FilePath {
    FilePath::project(name)
}

pub fn content(text: &str) -> Content {
    Content(text.into())
}

impl Disk {
    pub fn read(&self, path: &FilePath) -> String {
        self.files.get(path).cloned().unwrap_or_default()
    }

    pub fn write(&mut self, path: &FilePath, text: Option<String>, now: i64) {
        match text {
            Some(text) => self.files.insert(path.clone(), text),
            None => self.files.remove(path),
        };
        self.changed_at.insert(path.clone(), now);
    }

    pub fn change_line(&mut self, path: &FilePath, line: usize, added: &str, now: i64) {
        let mut lines: Vec<String> = self.read(path).split('\n').map(String::from).collect();
        lines[line] += added;
        self.write(path, Some(lines.join("\n")), now);
    }

    pub fn sources(&self) -> Tree {
        let is_source = |(path, _): &(&FilePath, &String)| path.to_string().starts_with("src/");
        self.files
            .iter()
            .filter(is_source)
            .map(|(path, text)| (path.clone(), text.clone()))
            .collect()
    }

    pub fn commit(&mut self, now: i64) {
        let mut trees =
            self.files.get(&FilePath::head()).map(|it| trees_of(it)).unwrap_or_default();
        if trees.last() != Some(&self.sources()) {
            trees.push(self.sources());
            self.write(&FilePath::head(), Some(serde_json::to_string(&trees).unwrap()), now);
        }
    }

    /// How these paths, or all, differ from `known`, which is brought up to date.
    pub fn look(&self, known: &mut Tree, only: Option<Vec<FilePath>>) -> Vec<Sighting> {
        let all = || self.files.keys().chain(known.keys()).cloned().collect();
        let mut sightings = Vec::new();
        for path in only.unwrap_or_else(all) {
            let after = self.files.get(&path);
            let before = match after {
                Some(text) => known.insert(path.clone(), text.clone()),
                None => known.remove(&path),
            };
            if before.as_ref() != after {
                let at_ms =
                    self.changed_at.get(&path).copied().filter(|_| path.place() != Place::Head);
                let is_tracked = path.to_string().starts_with("src/");
                let (before, after) = (before.as_deref().map(content), after.map(|it| content(it)));
                let found = Found { edit: Edit { path, before, after }, is_tracked };
                sightings.push(Sighting { found, at_ms });
            }
        }
        sightings
    }
}

/// The engine never looks inside it.
pub fn first_snapshot() -> Snapshot {
    Snapshot {
        coverage: Coverage::Folder,
        head: None,
        files: BTreeMap::new(),
        taken_at: UNIX_EPOCH,
    }
}

/// What the journal says the disk holds.
pub fn known(first: &Tree, history: &History) -> Tree {
    let mut tree = first.clone();
    for Edit { path, after, .. } in history.edits() {
        match after {
            Some(after) => tree.insert(path.clone(), after.0.to_string()),
            None => tree.remove(path),
        };
    }
    tree
}

fn trees_of(commit: &str) -> Vec<Tree> {
    serde_json::from_str(commit).unwrap()
}

fn tree_of(commit: Option<&Content>) -> Tree {
    commit.and_then(|commit| trees_of(&commit.0).pop()).unwrap_or_default()
}

pub struct Texts;

impl Contents for Texts {
    fn merge(&self, edit: &Edit, onto: Option<&Content>) -> Result<Option<Content>, Conflict> {
        let lines = |text: Option<&Content>| {
            text.map(|text| Vec::from_iter(text.0.split('\n').map(String::from))).ok_or(Conflict)
        };
        let (base, theirs, ours) =
            (lines(edit.before.as_ref())?, lines(edit.after.as_ref())?, lines(onto)?);
        if base.len() != theirs.len() || base.len() != ours.len() {
            return Err(Conflict);
        }
        let merged = base.into_iter().zip(theirs).zip(ours).map(|((base, theirs), ours)| {
            match (theirs == base || theirs == ours, ours == base) {
                (true, _) => Ok(ours),
                (_, true) => Ok(theirs),
                _ => Err(Conflict),
            }
        });
        Ok(Some(content(&merged.collect::<Result<Vec<_>, _>>()?.join("\n"))))
    }

    fn append(&self, edit: &Edit, onto: Option<&Content>) -> Result<Content, Conflict> {
        let text = |content: Option<&Content>| content.map_or(String::new(), |it| it.0.to_string());
        let (before, after) = (text(edit.before.as_ref()), text(edit.after.as_ref()));
        Ok(content(&(text(onto) + after.strip_prefix(&before).ok_or(Conflict)?)))
    }

    fn matches(&self, _: &FilePath, content: &Content, pattern: &str) -> bool {
        content.0.contains(pattern)
    }

    fn committed(&self, commit: &Content, path: &FilePath) -> Option<Content> {
        tree_of(Some(commit)).get(path).map(|text| content(text))
    }

    fn files_committed(&self, commits: &Edit) -> Option<Vec<FilePath>> {
        let (before, after) = (tree_of(commits.before.as_ref()), tree_of(commits.after.as_ref()));
        Some(after.keys().filter(|path| before.get(path) != after.get(path)).cloned().collect())
    }

    fn commit_again(&self, commits: &Edit, onto: Option<&Content>) -> Result<Content, Conflict> {
        let (mut tree, made) = (tree_of(onto), tree_of(commits.after.as_ref()));
        for path in self.files_committed(commits).ok_or(Conflict)? {
            tree.insert(path.clone(), made[&path].clone());
        }
        let mut trees = trees_of(&onto.ok_or(Conflict)?.0);
        trees.push(tree);
        Ok(content(&serde_json::to_string(&trees).unwrap()))
    }

    fn is_pushed(&self, _: &Content) -> bool {
        false
    }

    fn any_file_in(&self, _: &FilePath, _: &dyn Fn(&FilePath) -> bool) -> bool {
        false
    }
}
