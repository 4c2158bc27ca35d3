//! Carries files and messages between machines, as commits on a git remote. It blocks.
//!
//! A parcel is a commit with a message of ours. Parcels are named `folder/name`.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::git::{as_moonflow, git, line, run};
use super::names;
use super::objects::{LINK, SUBMODULE};
use super::walk::OWN_FOLDERS;
use crate::process::{Secrets, is_env_file};

const REFS: &str = "refs/moonflow/remote";
const NO_FILE: &str = "000000";
/// How many files one git command is asked about.
const FILES_AT_ONCE: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree(String);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit(String);

/// What git says of a repository, beside its working files.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct GitState {
    pub head: Commit,
    pub branch: Option<String>,
    pub staged: Tree,
}

pub struct Parcel {
    pub files: Tree,
    pub parent: Commit,
    pub message: String,
}

/// A file that differs between two trees.
pub struct Difference {
    pub name: String,
    pub before: Option<Blob>,
    pub after: Option<Blob>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Blob {
    pub mode: String,
    pub id: String,
}

/// A parcel that takes the place of another, unless that has gone or been replaced.
#[derive(Clone)]
pub struct Replacement {
    pub name: String,
    pub old: Commit,
    pub new: Commit,
}

#[derive(Clone)]
pub struct Courier {
    /// Where the working files are.
    pub dir: PathBuf,
    git_dir: PathBuf,
    /// Says which files are tracked. It is never written.
    index: PathBuf,
    /// A remote's name or address.
    remote: String,
}

impl Courier {
    /// `dir` is the top of a repository.
    pub fn of_project(dir: &Path, remote: String) -> Result<Self> {
        let git_dir = run(git(dir).args(["rev-parse", "--absolute-git-dir"]), &[])?;
        let git_dir = names::to_path(names::from_bytes(&git_dir).trim_end_matches('\n'));
        Ok(Self { dir: dir.into(), index: git_dir.join("index"), git_dir, remote })
    }

    /// Makes `dir` a repository with no working files.
    pub fn with_new_cache(dir: &Path, remote: String) -> Result<Self> {
        run(git(dir).args(["init", "--quiet", "--bare", "--template="]), &[])?;
        drop_personal_ignores(dir)?;
        Ok(Self { dir: dir.into(), git_dir: dir.into(), index: dir.join("index"), remote })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = git(&self.dir);
        command.args(arguments.iter().map(|argument| names::to_path(argument)));
        command.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.dir);
        command.env("GIT_TERMINAL_PROMPT", "0");
        command
    }

    fn with_index(&self, index: &Path, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.env("GIT_INDEX_FILE", index);
        command
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        line(&mut self.command(arguments), &[])
    }

    pub fn state(&self) -> Result<GitState> {
        let head = self.ask(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])?;
        let (head, name) = head.split_once('\n').context("there is no current commit")?;
        let (_scratch, index) = self.scratch_index()?;
        // An index with conflicts makes no tree.
        let staged = line(&mut self.with_index(&index, &["write-tree"]), &[])
            .or_else(|_| self.ask(&["rev-parse", "HEAD^{tree}"]))?;
        let branch = name.strip_prefix("refs/heads/").map(str::to_owned);
        Ok(GitState { head: Commit(head.into()), branch, staged: Tree(staged) })
    }

    fn scratch_index(&self) -> Result<(TempDir, PathBuf)> {
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        copy_index(&self.index, &index)?;
        Ok((scratch, index))
    }

    /// The working files, but for those that are ignored and the untracked ones that hold keys.
    pub fn snapshot(&self) -> Result<Tree> {
        let (_scratch, index) = self.scratch_index()?;
        self.snapshot_in(&index)
    }

    /// A snapshot, and the files that it leaves out although they were written after a time.
    pub fn snapshot_and_left_out(&self, since: SystemTime) -> Result<(Tree, Vec<String>)> {
        let (_scratch, index) = self.scratch_index()?;
        let files = self.snapshot_in(&index)?;
        let mut list = self.with_index(&index, &["ls-files", "-z", "--others"]);
        let listed = names::from_bytes(&run(&mut list, &[])?);
        let is_written = |name: &&str| {
            let is_own = OWN_FOLDERS.iter().any(|own| Path::new(name).starts_with(own));
            let file = self.dir.join(names::to_path(name)).symlink_metadata();
            !is_own && file.and_then(|it| it.modified()).is_ok_and(|time| time > since)
        };
        Ok((files, listed.split_terminator('\0').filter(is_written).map(str::to_owned).collect()))
    }

    fn snapshot_in(&self, index: &Path) -> Result<Tree> {
        let in_scratch =
            |arguments: &[&str], input: &[u8]| run(&mut self.with_index(index, arguments), input);
        let unlike_index = ["ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard"];
        let listed = in_scratch(&unlike_index, &[])?;
        let (mut is_any_changed, mut untracked) = (false, Vec::new());
        for record in listed.split_inclusive(|byte| *byte == 0) {
            match record.strip_prefix(b"? ") {
                Some(name) if travels(name) => untracked.extend(name),
                Some(_) => {}
                None => is_any_changed = true,
            }
        }
        if is_any_changed {
            in_scratch(&["add", "--update"], &[])?;
        }
        if !untracked.is_empty() {
            in_scratch(&["update-index", "--add", "--remove", "-z", "--stdin"], &untracked)?;
        }
        Ok(Tree(String::from_utf8(in_scratch(&["write-tree"], &[])?)?.trim().into()))
    }

    /// `files`, with some of them as they are in `before`.
    pub fn put_back(&self, files: &Tree, before: &Tree, some: &[String]) -> Result<Tree> {
        let (_scratch, index) = self.scratch_index()?;
        let in_scratch = |arguments: &[&str], input: &[u8]| {
            line(self.with_index(&index, arguments).env("GIT_LITERAL_PATHSPECS", "1"), input)
        };
        in_scratch(&["read-tree", &files.0], &[])?;
        let reset =
            ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", &before.0];
        in_scratch(&reset, &names::to_bytes(&some.join("\0")))?;
        in_scratch(&["write-tree"], &[]).map(Tree)
    }

    pub fn files_of(&self, commit: &Commit) -> Result<Tree> {
        self.ask(&["rev-parse", &format!("{}^{{tree}}", commit.0)]).map(Tree)
    }

    /// What the tree has of these files and folders.
    pub fn entries(&self, files: &Tree, wanted: &[&str]) -> Result<HashMap<String, Blob>> {
        let mut entries = HashMap::new();
        for wanted in wanted.chunks(FILES_AT_ONCE) {
            let mut list =
                self.command(&[&["ls-tree", "-z", "-t", &files.0, "--"], wanted].concat());
            let listed = names::from_bytes(&run(list.env("GIT_LITERAL_PATHSPECS", "1"), &[])?);
            entries.extend(listed.split('\0').filter_map(|record| {
                let (facts, name) = record.split_once('\t')?;
                let (mode, id) =
                    (facts.split(' ').next()?.into(), facts.rsplit(' ').next()?.into());
                Some((name.to_owned(), Blob { mode, id }))
            }));
        }
        Ok(entries)
    }

    /// The files with a secret in their names or contents, of those that differ from each of the
    /// `cleared` trees.
    pub fn secret_files(
        &self,
        files: &Tree,
        cleared: &[&Tree],
        secrets: &Secrets,
    ) -> Result<Vec<String>> {
        let mut changed = Vec::new();
        for (place, tree) in cleared.iter().enumerate() {
            let differences = self.differences(tree, files)?.into_iter();
            let blobs = differences.filter_map(|it| Some((it.name, it.after?.id)));
            if place == 0 {
                changed.extend(blobs);
            } else {
                let also: HashSet<_> = blobs.collect();
                changed.retain(|file| also.contains(file));
            }
        }
        let hold_a_secret = |files: &[(String, String)]| {
            let ids: String = files.iter().map(|(_, id)| format!("{id}\n")).collect();
            let bytes = run(&mut self.command(&["cat-file", "--batch="]), ids.as_bytes())?;
            let is_in_a_name = files.iter().any(|(name, _)| secrets.is_any_in(name.as_bytes()));
            anyhow::Ok(is_in_a_name || secrets.is_any_in(&bytes))
        };
        let mut found = Vec::new();
        for some in changed.chunks(FILES_AT_ONCE) {
            if hold_a_secret(some)? {
                for one in some.chunks(1) {
                    if hold_a_secret(one)? {
                        found.push(one[0].0.clone());
                    }
                }
            }
        }
        Ok(found)
    }

    /// For [`Self::check_out`]. Its parents are the current commit, one of the index, and the
    /// snapshot before, so that git sends only what has changed since that.
    pub fn commit_snapshot(
        &self,
        files: &Tree,
        state: &GitState,
        before: Option<&Commit>,
    ) -> Result<Commit> {
        let staged = self.commit(&state.staged, &[&state.head], "index")?;
        let parents: Vec<_> = [&state.head, &staged].into_iter().chain(before).collect();
        self.commit(files, &parents, "files")
    }

    pub fn commit(&self, files: &Tree, parents: &[&Commit], message: &str) -> Result<Commit> {
        // Git would take a message with certain rare characters for Latin-1, and convert it.
        let mut commit = self.command(&["-c", "i18n.commitEncoding=binary", "commit-tree"]);
        commit.args(parents.iter().flat_map(|parent| ["-p", &parent.0]));
        line(as_moonflow(&mut commit).args(["--no-gpg-sign", &files.0]), message.as_bytes())
            .map(Commit)
    }

    pub fn read(&self, parcel: &Commit) -> Result<Parcel> {
        let commit = self.ask(&["cat-file", "commit", &parcel.0])?;
        let (head, message) = commit.split_once("\n\n").context("the parcel is empty")?;
        let field = |name: &str| {
            let value = head.lines().find_map(|line| line.strip_prefix(name));
            value.map(str::to_owned).context("the commit is no parcel")
        };
        let (files, parent) = (Tree(field("tree ")?), Commit(field("parent ")?));
        Ok(Parcel { files, parent, message: message.into() })
    }

    /// Puts some parcels on the remote and takes others off, in one exchange.
    pub fn push(&self, added: &[(String, Commit)], removed: &[String]) -> Result<()> {
        let added = added.iter().map(|(name, Commit(id))| format!("+{id}:{REFS}/{name}"));
        let removed = removed.iter().map(|name| format!(":{REFS}/{name}"));
        let changes: Vec<_> = added.chain(removed).collect();
        changes.chunks(1000).try_for_each(|changes| self.push_with(&[], changes))
    }

    /// After an error, some of them may have been made.
    pub fn replace(&self, replacements: &[Replacement]) -> Result<()> {
        let words = |Replacement { name, old, new }: &Replacement| {
            let condition = format!("--force-with-lease={REFS}/{name}:{}", old.0);
            (condition, format!("{}:{REFS}/{name}", new.0))
        };
        let (conditions, changes): (Vec<_>, Vec<_>) = replacements.iter().map(words).unzip();
        self.push_with(&conditions, &changes)
    }

    fn push_with(&self, options: &[String], changes: &[String]) -> Result<()> {
        let only_these = ["--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
        let mut push = self.command(&["push", "--quiet"]);
        push.args(only_these).args(options).args(["--", &self.remote]).args(changes);
        run(&mut push, &[]).map(drop)
    }

    /// A local ref keeps the last parcel of each folder, so that the next fetch brings only what
    /// is new. [`Self::forget`] drops it.
    pub fn fetch(&self, parcels: &[&str]) -> Result<()> {
        let last: HashMap<_, _> = parcels.iter().map(|name| (folder_of(name), name)).collect();
        let kept = last.iter().map(|(folder, name)| format!("+{REFS}/{name}:{REFS}/{folder}"));
        let mut fetch = self.command(&["fetch", "--quiet", "--refmap=", "--no-tags", "--no-prune"]);
        fetch.args(["--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"]);
        fetch.args(["--", &self.remote]).args(kept);
        run(fetch.args(parcels.iter().map(|name| format!("{REFS}/{name}"))), &[]).map(drop)
    }

    pub fn forget(&self, folder: &str) -> Result<()> {
        self.ask(&["update-ref", "-d", &format!("{REFS}/{folder}")]).map(drop)
    }

    /// The remote's parcels whose names match a glob.
    pub fn list(&self, glob: &str) -> Result<HashMap<String, Commit>> {
        let listed = self.ask(&["ls-remote", "--", &self.remote, &format!("{REFS}/{glob}")])?;
        let separator = format!("\t{REFS}/");
        let parcels = listed.lines().filter_map(|line| line.split_once(&separator));
        Ok(parcels.map(|(id, name)| (name.into(), Commit(id.into()))).collect())
    }

    /// Makes `dir` a repository like the one of which the snapshot was taken. The courier for it has
    /// an index of its own, beside `dir`, and keeps its objects here, so nothing that is done to
    /// that repository misleads it.
    pub fn check_out(&self, snapshot: &Commit, branch: Option<&str>, dir: &Path) -> Result<Self> {
        let mut init = git(&self.dir);
        init.args(["init", "--quiet", "--template="]);
        run(init.args(branch.map(|name| format!("--initial-branch={name}"))).arg(dir), &[])?;
        drop_personal_ignores(&dir.join(".git"))?;
        let copy = Self { dir: dir.into(), index: dir.with_extension("index"), ..self.clone() };
        run(&mut copy.with_index(&copy.index, &["read-tree", "--reset", "-u", &snapshot.0]), &[])?;

        let (its_own, objects) = (dir.join(".git"), self.git_dir.join("objects"));
        fs::write(its_own.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        copy_index(&copy.index, &its_own.join("index"))?;
        let [head, staged] = [1, 2].map(|parent| format!("{}^{parent}", snapshot.0));
        let detached = branch.is_none().then_some("--no-deref");
        run(git(dir).arg("update-ref").args(detached).args(["HEAD", &head]), &[])?;
        run(git(dir).args(["read-tree", "--reset", &staged]), &[])?;
        Ok(copy)
    }

    /// Submodules are left out.
    pub fn differences(&self, from: &Tree, to: &Tree) -> Result<Vec<Difference>> {
        if from == to {
            return Ok(Vec::new());
        }
        let mut compare = self.command(&["diff-tree", "-r", "-z", "--no-renames", &from.0, &to.0]);
        let listed = names::from_bytes(&run(&mut compare, &[])?);
        let fields: Vec<_> = listed.split_terminator('\0').collect();
        let blob = |mode: &str, id: &str| {
            let is_file = mode != NO_FILE && mode != SUBMODULE;
            is_file.then(|| Blob { mode: mode.into(), id: id.into() })
        };
        let read = |pair: &[&str]| match pair[0][1..].split(' ').collect::<Vec<_>>()[..] {
            [old_mode, new_mode, old, new, _] => Some(Difference {
                name: pair[1].into(),
                before: blob(old_mode, old),
                after: blob(new_mode, new),
            }),
            _ => None,
        };
        let differences: Option<Vec<_>> = fields.chunks_exact(2).map(read).collect();
        let mut differences = differences.context("git's diff is unreadable")?;
        differences.retain(|difference| difference.before != difference.after);
        Ok(differences)
    }

    /// As a checkout here would write it.
    pub(super) fn bytes(&self, name: &str, blob: &Blob) -> Result<Vec<u8>> {
        let path = format!("--path={name}");
        let how: &[&str] = if blob.mode == LINK { &["blob"] } else { &["--filters", &path] };
        run(self.command(&["cat-file"]).args(how).arg(&blob.id), &[])
    }
}

/// The ignore rules of a worker's user say nothing about another person's project.
fn drop_personal_ignores(git_dir: &Path) -> Result<()> {
    let mut settings = File::options().append(true).open(git_dir.join("config"))?;
    Ok(settings.write_all(b"[core]\n\texcludesFile = /dev/null\n")?)
}

fn folder_of(parcel: &str) -> &str {
    parcel.split_once('/').map_or(parcel, |(folder, _)| folder)
}

/// `name` is an untracked file's, with a NUL after it. One that ends with a slash is a repository.
fn travels(name: &[u8]) -> bool {
    let name = names::from_bytes(name);
    !name.ends_with("/\0") && !is_env_file(Path::new(name.trim_end_matches('\0')))
}

fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let Ok(metadata) = from.metadata() else { return Ok(()) };
    fs::copy(from, to)?;
    // Git tells by this time which entries it cannot take on trust.
    Ok(File::options().write(true).open(to)?.set_modified(metadata.modified()?)?)
}
