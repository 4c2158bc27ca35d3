//! Carries files and messages between machines, as commits on a git remote. It blocks.
//!
//! A parcel is a commit that holds one message. Its parent holds the files that go with it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::git::{git, line, run};
use super::names;

const REFS: &str = "refs/moonflow/remote";
const MESSAGE: &str = "message.json";

#[derive(Clone)]
pub struct Courier {
    /// The top of a repository.
    pub dir: PathBuf,
    /// A remote's name or address.
    pub remote: String,
}

/// A file that differs between two commits.
pub struct Difference {
    pub name: String,
    pub before: Option<Blob>,
    pub after: Option<Blob>,
}

pub struct Blob {
    pub mode: String,
    pub id: String,
}

impl Courier {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = git(&self.dir);
        command.args(arguments.iter().map(|argument| names::to_path(argument)));
        command.env("GIT_TERMINAL_PROMPT", "0");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "moonflow");
            command.env(format!("GIT_{role}_EMAIL"), "moonflow@localhost");
        }
        command
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        line(&mut self.command(arguments), &[])
    }

    /// Makes `dir` a repository with no working files.
    pub fn create_cache(&self) -> Result<()> {
        self.ask(&["init", "--quiet", "--bare"]).map(drop)
    }

    pub fn check(&self) -> Result<()> {
        self.ask(&["rev-parse", "--git-dir"])?;
        self.ask(&["ls-remote", "--", &self.remote, "HEAD"]).map(drop)
    }

    /// A commit of the working files on top of `parent`, without the untracked ones that
    /// `stays_behind` picks. The index and the branch stay as they are.
    pub fn snapshot(&self, parent: &str, stays_behind: fn(&Path) -> bool) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        let own_index = self.dir.join(self.ask(&["rev-parse", "--git-path", "index"])?);
        if let Ok(metadata) = own_index.metadata() {
            fs::copy(&own_index, &index)?;
            // Git tells by this time which entries it cannot take on trust.
            File::options().write(true).open(&index)?.set_modified(metadata.modified()?)?;
        }
        let in_scratch = |arguments: &[&str], input: &[u8]| {
            run(self.command(arguments).env("GIT_INDEX_FILE", &index), input)
        };
        in_scratch(&["add", "--update"], &[])?;
        let untracked = in_scratch(&["ls-files", "-z", "--others", "--exclude-standard"], &[])?;
        let travels = |name: &&[u8]| {
            let name = names::from_bytes(name);
            !name.ends_with("/\0") && !stays_behind(Path::new(name.trim_end_matches('\0')))
        };
        let added: Vec<_> = untracked.split_inclusive(|byte| *byte == 0).filter(travels).collect();
        if !added.is_empty() {
            in_scratch(&["update-index", "--add", "--remove", "-z", "--stdin"], &added.concat())?;
        }
        let tree = String::from_utf8(in_scratch(&["write-tree"], &[])?)?;
        self.commit(tree.trim(), parent)
    }

    fn commit(&self, tree: &str, parent: &str) -> Result<String> {
        self.ask(&["commit-tree", "--no-gpg-sign", "-m", "moonflow", "-p", parent, tree])
    }

    pub fn send(&self, name: &str, files: &str, message: &str) -> Result<()> {
        let blob = line(&mut self.command(&["hash-object", "-w", "--stdin"]), message.as_bytes())?;
        let entry = format!("100644 blob {blob}\t{MESSAGE}\n");
        let parcel =
            self.commit(&line(&mut self.command(&["mktree"]), entry.as_bytes())?, files)?;
        self.push(&[format!("+{parcel}:{REFS}/{name}")])
    }

    fn push(&self, changes: &[String]) -> Result<()> {
        let only_these = ["--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
        let mut push = self.command(&["push", "--quiet"]);
        line(push.args(only_these).args(["--", &self.remote]).args(changes), &[]).map(drop)
    }

    /// Gives a parcel's files, as a commit, and its message. [`Self::release`] drops its local ref.
    pub fn receive(&self, name: &str) -> Result<(String, String)> {
        let parcel = format!("{REFS}/{name}");
        let only_this =
            ["--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"];
        let mut fetch = self.command(&["fetch", "--quiet"]);
        line(
            fetch.args(only_this).args(["--", &self.remote, &format!("+{parcel}:{parcel}")]),
            &[],
        )?;
        let files = self.ask(&["rev-parse", &format!("{parcel}^")])?;
        Ok((files, self.ask(&["cat-file", "blob", &format!("{parcel}:{MESSAGE}")])?))
    }

    pub fn release(&self, name: &str) -> Result<()> {
        self.ask(&["update-ref", "-d", &format!("{REFS}/{name}")]).map(drop)
    }

    /// The names of the remote's parcels in a folder.
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        let listed = self.ask(&["ls-remote", "--", &self.remote, &format!("{REFS}/{folder}/*")])?;
        let prefix = format!("\t{REFS}/");
        Ok(listed.lines().filter_map(|it| Some(it.split_once(&prefix)?.1.to_owned())).collect())
    }

    pub fn remove(&self, parcels: &[String]) -> Result<()> {
        let removals: Vec<_> = parcels.iter().map(|name| format!(":{REFS}/{name}")).collect();
        removals.chunks(1000).try_for_each(|removals| self.push(removals))
    }

    /// Gives `dir` a snapshot's files, with what was not committed still not committed.
    pub fn check_out(&self, snapshot: &str, dir: &Path) -> Result<Self> {
        let mut clone = self.command(&["clone", "--quiet", "--shared", "--no-checkout", "."]);
        line(clone.arg(dir), &[])?;
        let copy = Self { dir: dir.into(), remote: self.remote.clone() };
        copy.ask(&["checkout", "--quiet", "--detach", snapshot])?;
        copy.ask(&["reset", "--quiet", "HEAD^"])?;
        // Later fetches need only what is new since this.
        self.ask(&["update-ref", "refs/moonflow/latest", snapshot]).ok();
        Ok(copy)
    }

    pub fn differences(&self, from: &str, to: &str) -> Result<Vec<Difference>> {
        let mut compare = self.command(&["diff-tree", "-r", "-z", "--no-renames", from, to]);
        let listed = names::from_bytes(&run(&mut compare, &[])?);
        let fields: Vec<_> = listed.split_terminator('\0').collect();
        let blob = |mode: &str, id: &str| {
            (mode != "000000").then(|| Blob { mode: mode.into(), id: id.into() })
        };
        let read = |pair: &[&str]| match pair[0][1..].split(' ').collect::<Vec<_>>()[..] {
            [old_mode, new_mode, old, new, _] => Some(Difference {
                name: pair[1].into(),
                before: blob(old_mode, old),
                after: blob(new_mode, new),
            }),
            _ => None,
        };
        fields.chunks_exact(2).map(read).collect::<Option<_>>().context("git's diff is unreadable")
    }

    /// As a checkout here would write it.
    pub(super) fn bytes(&self, name: &str, blob: &Blob) -> Result<Vec<u8>> {
        let path = format!("--path={name}");
        let how: &[&str] =
            if blob.mode == super::objects::LINK { &["blob"] } else { &["--filters", &path] };
        run(self.command(&["cat-file"]).args(how).arg(&blob.id), &[])
    }
}
