//! Files, trees and commits by their git ids, whether the run keeps them or the repository does.
//! A file's id is that of its bytes on the disk, with none of git's conversions.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};
use sha1::digest::DynDigest;

use super::git::Git;
use super::names;
use super::packs::Packs;
use crate::model::files::Content;
use crate::project::locked;

pub const PLAIN: &str = "100644";
pub const EXECUTABLE: &str = "100755";
pub const LINK: &str = "120000";
const FOLDER: &str = "40000";
pub const SUBMODULE: &str = "160000";

const WORTH_REMEMBERING: std::ops::Range<usize> = (64 << 10)..(8 << 20);

pub fn content(mode: &str, id: &str) -> Content {
    Content(format!("{mode}:{id}").into())
}

pub fn mode_of(content: &Content) -> &str {
    content.0.split_once(':').map_or("", |(mode, _)| mode)
}

pub fn id_of(content: &Content) -> &str {
    content.0.split_once(':').map_or(&content.0, |(_, id)| id)
}

pub struct Objects {
    root: PathBuf,
    repository: OnceLock<Option<Git>>,
    packs: Mutex<Packs>,
    /// By the id of a tree, or of a commit that has it.
    trees: Mutex<HashMap<String, Arc<Tree>>>,
    /// Files with their ids. One that is appended to is named three times for each append.
    recent: Mutex<VecDeque<(Vec<u8>, String)>>,
}

type Tree = BTreeMap<String, Content>;

/// A file that differs between two commits, with what the second has.
pub type Change = (String, Option<Content>);

impl Objects {
    pub fn open(root: &Path, dir: &Path) -> Result<Self> {
        let packs = Mutex::new(Packs::open(dir)?);
        let (repository, trees, recent) = Default::default();
        Ok(Self { root: root.into(), repository, packs, trees, recent })
    }

    pub fn keep_in_memory(&self) {
        locked(&self.packs).keep_in_memory();
    }

    pub fn repository(&self) -> Option<&Git> {
        self.repository.get_or_init(|| Git::find(&self.root)).as_ref()
    }

    pub fn id(&self, bytes: &[u8]) -> String {
        if !WORTH_REMEMBERING.contains(&bytes.len()) {
            return self.id_as("blob", bytes);
        }
        if let Some((_, id)) = locked(&self.recent).iter().find(|(recent, _)| recent == bytes) {
            return id.clone();
        }
        let id = self.id_as("blob", bytes);
        let mut recent = locked(&self.recent);
        recent.truncate(3);
        recent.push_front((bytes.into(), id.clone()));
        id
    }

    pub fn id_of_stream(&self, length: u64, mut stream: impl Read) -> io::Result<String> {
        let mut hasher = self.hasher("blob", length);
        let mut buffer = vec![0; 1 << 16];
        while let count @ 1.. = stream.read(&mut buffer)? {
            hasher.update(&buffer[..count]);
        }
        Ok(hex::encode(hasher.finalize()))
    }

    pub fn is_kept(&self, id: &str) -> bool {
        locked(&self.packs).length(id).is_some()
    }

    /// If the bytes begin with those of `previous`, only the rest takes room.
    pub fn keep(&self, id: &str, bytes: &[u8], previous: Option<&Content>) -> Result<()> {
        let start = previous.map(id_of).filter(|previous| {
            let length = locked(&self.packs).length(previous);
            let start = length.and_then(|length| bytes.get(..length));
            start.is_some_and(|start| self.id(start) == *previous)
        });
        locked(&self.packs).add(id, start, bytes).context("cannot keep a copy of a file")
    }

    /// Makes all that was kept outlast a loss of power.
    pub fn sync(&self) -> Result<()> {
        locked(&self.packs).sync().context("cannot keep a copy of a file")
    }

    pub fn read(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let kept = locked(&self.packs).read(id)?;
        let is_whole =
            |bytes: &Vec<u8>| ["blob", "tree", "commit"].iter().any(|k| self.id_as(k, bytes) == id);
        match (kept.filter(is_whole), self.repository()) {
            (None, Some(repository)) => repository.object(id),
            (kept, _) => Ok(kept),
        }
    }

    /// Keeps an object that only the repository had, if it still does.
    pub fn copy(&self, id: &str) -> Result<()> {
        if self.is_kept(id) {
            return Ok(());
        }
        self.read(id)?.map_or(Ok(()), |bytes| self.keep(id, &bytes, None))
    }

    /// Keeps the names and ids of a commit's files, without their bytes.
    pub fn copy_listing(&self, commit: &str) -> Result<()> {
        self.copy(commit)?;
        let mut waiting = vec![self.tree_id(commit)?];
        while let Some(id) = waiting.pop() {
            if !self.is_kept(&id) {
                self.copy(&id)?;
                let tree = self.tree(&id)?;
                let folders = tree.values().filter(|entry| mode_of(entry) == FOLDER);
                waiting.extend(folders.map(|folder| id_of(folder).to_owned()));
            }
        }
        Ok(())
    }

    /// `name` is from the repository's top.
    pub fn file_in(&self, commit: &str, name: &str) -> Result<Option<Content>> {
        let (folder, name) = name.rsplit_once('/').unwrap_or(("", name));
        let tree = self.folder_in(commit, folder)?;
        Ok(tree.get(name).filter(|entry| ![FOLDER, SUBMODULE].contains(&mode_of(entry))).cloned())
    }

    pub fn any_file_in(
        &self,
        commit: &str,
        folder: &str,
        counts: &dyn Fn(&str) -> bool,
    ) -> Result<bool> {
        let mut waiting = vec![folder.trim_end_matches('/').to_owned()];
        while let Some(folder) = waiting.pop() {
            for (name, entry) in self.folder_in(commit, &folder)?.iter() {
                let name = format!("{folder}/{name}").trim_start_matches('/').to_owned();
                if mode_of(entry) == FOLDER {
                    waiting.push(name);
                } else if counts(&name) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    pub fn changes(&self, from: Option<&str>, to: Option<&str>) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        if from == to {
            return Ok(changes);
        }
        let top = |commit: Option<&str>| commit.map_or(Ok(Arc::default()), |id| self.top_tree(id));
        let as_file = |entry: Option<&Content>| entry.filter(|it| mode_of(it) != FOLDER).cloned();
        let mut waiting = vec![(String::new(), top(from)?, top(to)?)];
        while let Some((folder, old, new)) = waiting.pop() {
            for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                let (old, new) = (old.get(name), new.get(name));
                if old == new {
                    continue;
                }
                if as_file(old) != as_file(new) {
                    changes.push((format!("{folder}{name}"), as_file(new)));
                }
                waiting.push((format!("{folder}{name}/"), self.inside(old)?, self.inside(new)?));
            }
        }
        Ok(changes)
    }

    pub fn commit(&self, id: &str) -> Result<String> {
        let commit = self.read(id)?;
        let commit = commit.with_context(|| format!("the repository has no commit {id}"))?;
        Ok(names::from_bytes(&commit))
    }

    /// Empty if the commit has no such folder.
    fn folder_in(&self, commit: &str, folder: &str) -> Result<Arc<Tree>> {
        let mut names = folder.split('/').filter(|name| !name.is_empty());
        names.try_fold(self.top_tree(commit)?, |tree, name| self.inside(tree.get(name)))
    }

    fn inside(&self, entry: Option<&Content>) -> Result<Arc<Tree>> {
        match entry {
            Some(entry) if mode_of(entry) == FOLDER => self.tree(id_of(entry)),
            _ => Ok(Arc::default()),
        }
    }

    fn tree_id(&self, commit: &str) -> Result<String> {
        let text = self.commit(commit)?;
        let id = text.lines().next().and_then(|line| line.strip_prefix("tree "));
        Ok(id.with_context(|| format!("{commit} is not a commit"))?.to_owned())
    }

    fn top_tree(&self, commit: &str) -> Result<Arc<Tree>> {
        self.cached_tree(commit, || self.tree(&self.tree_id(commit)?))
    }

    fn tree(&self, id: &str) -> Result<Arc<Tree>> {
        self.cached_tree(id, || {
            let tree = self.read(id)?.and_then(|bytes| parse_tree(&bytes, id.len() / 2));
            Ok(Arc::new(tree.with_context(|| format!("the repository has no tree {id}"))?))
        })
    }

    fn cached_tree(&self, id: &str, read: impl Fn() -> Result<Arc<Tree>>) -> Result<Arc<Tree>> {
        if let Some(tree) = locked(&self.trees).get(id) {
            return Ok(Arc::clone(tree));
        }
        let tree = read()?;
        locked(&self.trees).insert(id.into(), Arc::clone(&tree));
        Ok(tree)
    }

    fn id_as(&self, kind: &str, bytes: &[u8]) -> String {
        let mut hasher = self.hasher(kind, bytes.len() as u64);
        hasher.update(bytes);
        hex::encode(hasher.finalize())
    }

    fn hasher(&self, kind: &str, length: u64) -> Box<dyn DynDigest> {
        let mut hasher: Box<dyn DynDigest> = match self.repository() {
            Some(repository) if repository.is_sha256 => Box::new(sha2::Sha256::default()),
            _ => Box::new(sha1::Sha1::default()),
        };
        hasher.update(format!("{kind} {length}\0").as_bytes());
        hasher
    }
}

/// Each entry is `mode name`, a zero byte, and an id that is not in hex.
fn parse_tree(mut bytes: &[u8], id_length: usize) -> Option<Tree> {
    let mut tree = Tree::new();
    while !bytes.is_empty() {
        let (label, rest) = bytes.split_at(memchr::memchr(0, bytes)?);
        let (id, rest) = rest.get(1..)?.split_at_checked(id_length)?;
        let label = names::from_bytes(label);
        let (mode, name) = label.split_once(' ')?;
        // Early versions of git wrote modes in other ways.
        let mode = if mode == "100664" { PLAIN } else { mode.trim_start_matches('0') };
        tree.insert(name.into(), content(mode, &hex::encode(id)));
        bytes = rest;
    }
    Some(tree)
}
