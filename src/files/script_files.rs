//! The file and artifact helpers. Everything here blocks.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use moonflow_vm::{Data, Options};

use super::disk;
use super::listing::{Listing, Query};
use super::text::to_text;
use crate::project::paths::{absolute, real_path};
use crate::project::{layout, locked};

/// Decoding takes a script about nine times as much memory.
const LARGEST_ENCODED: usize = 64 << 20;

/// A run's view of its project and its artifacts.
pub struct Files {
    cwd: Root,
    run_dir: Root,
    /// What a dry run has written, by real path.
    overlay: Option<Mutex<Overlay>>,
}

type Overlay = BTreeMap<PathBuf, Vec<u8>>;

struct Root {
    path: PathBuf,
    real: PathBuf,
}

/// A path that a script may use.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Target {
    /// Absolute, as the script spelled it: the `path` of a write's result.
    pub path: PathBuf,
    /// The same for every spelling of one file.
    pub real: PathBuf,
}

impl Root {
    fn new(path: &Path) -> Self {
        Self { path: path.into(), real: real_path(path).unwrap_or_else(|_| path.into()) }
    }

    fn target(&self, path: &str) -> Result<Option<Target>> {
        let path = absolute(&self.path, path);
        if !path.starts_with(&self.path) && !path.starts_with(&self.real) {
            return Ok(None);
        }
        let real = real_path(&path).with_context(|| format!("cannot use {}", path.display()))?;
        Ok(real.starts_with(&self.real).then_some(Target { path, real }))
    }
}

impl Files {
    pub fn new(cwd: &Path, run_dir: &Path) -> Self {
        let (cwd, run_dir) = (Root::new(cwd), Root::new(run_dir));
        Self { cwd, run_dir, overlay: None }
    }

    /// Reads are real. Writes stay in memory, where later reads and listings see them.
    pub fn dry(cwd: &Path, run_dir: &Path) -> Self {
        Self { overlay: Some(Mutex::default()), ..Self::new(cwd, run_dir) }
    }

    pub fn file(&self, path: &str) -> Result<Target> {
        let target = self.cwd.target(path)?;
        let target = target.with_context(|| format!("Path escapes workflow cwd: {path}"))?;
        ensure!(!layout::is_journal(&target.real), "{path} is moonflow's own store");
        Ok(target)
    }

    pub fn artifact(&self, name: &str) -> Result<Target> {
        let name = name.trim().replace('\\', "/");
        let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        ensure!(
            Path::new(&name).components().all(is_plain),
            "An artifact's name must be relative and have no \"..\" in it: {name}"
        );
        let target =
            self.run_dir.target(&layout::artifact_path(name.as_ref()).to_string_lossy())?;
        let target =
            target.with_context(|| format!("Artifact escapes the run's directory: {name}"))?;
        let top = target.real.strip_prefix(&self.run_dir.real)?.iter().next();
        let top = top.context("An artifact's name cannot be empty")?.to_string_lossy();
        ensure!(
            !layout::is_reserved(&top),
            "The artifact name {name} is taken: the run keeps its own \"{top}\". Choose another"
        );
        Ok(target)
    }

    pub fn read(&self, target: &Target, as_text: bool) -> Result<Data> {
        let written = self.overlay().and_then(|overlay| overlay.get(&target.real).cloned());
        let bytes = target.attempt("read", |path| written.map_or_else(|| disk::read(path), Ok))?;
        let path = target.path.display();
        if as_text {
            let advice = || format!("cannot read {path} as text; ask for \"base64\"");
            return Ok(Data::Text(to_text(&bytes).with_context(advice)?));
        }
        ensure!(
            bytes.len() <= LARGEST_ENCODED,
            "cannot read {path}: over {} MiB can only be read as UTF-8",
            LARGEST_ENCODED >> 20
        );
        Ok(encode(&bytes))
    }

    pub fn write(&self, target: &Target, bytes: &[u8]) -> Result<()> {
        target.attempt("write", |path| match self.overlay() {
            Some(mut overlay) => copy_up(&mut overlay, path).map(|content| *content = bytes.into()),
            None => disk::replace(path, bytes),
        })
    }

    pub fn append(&self, target: &Target, bytes: &[u8]) -> Result<()> {
        target.attempt("append to", |path| match self.overlay() {
            Some(mut overlay) => copy_up(&mut overlay, path).map(|content| content.extend(bytes)),
            None => disk::append(path, bytes),
        })
    }

    /// Lets a dry run read a file as its replay has it.
    pub fn pretend(&self, real_path: PathBuf, bytes: Vec<u8>) {
        self.overlay().map(|mut overlay| overlay.insert(real_path, bytes));
    }

    pub fn list(&self, dir: &str, options: &Options) -> Result<Listing> {
        let target = self.file(dir)?;
        let written = self.overlay().map(|overlay| overlay.keys().cloned().collect());
        let query = Query {
            cwd: &self.cwd.real,
            dir: &target.real,
            run_dir: &self.run_dir.real,
            written: written.unwrap_or_default(),
        };
        query.run(options).with_context(|| format!("cannot list {}", target.path.display()))
    }

    /// The artifacts that a dry run wrote, by name.
    pub fn dry_artifacts(&self) -> BTreeMap<String, String> {
        self.dry_writes(|path| path.strip_prefix(&self.run_dir.real).ok())
    }

    /// The project files that a dry run wrote, by relative path.
    pub fn dry_files(&self) -> BTreeMap<String, String> {
        self.dry_writes(|path| {
            if path.starts_with(&self.run_dir.real) {
                None
            } else {
                path.strip_prefix(&self.cwd.real).ok()
            }
        })
    }

    fn dry_writes(&self, name: impl Fn(&Path) -> Option<&Path>) -> BTreeMap<String, String> {
        let Some(overlay) = self.overlay() else { return BTreeMap::new() };
        let named = |(path, bytes): (&PathBuf, &Vec<u8>)| {
            Some((name(path)?.display().to_string(), String::from_utf8_lossy(bytes).into_owned()))
        };
        overlay.iter().filter_map(named).collect()
    }

    fn overlay(&self) -> Option<MutexGuard<'_, Overlay>> {
        self.overlay.as_ref().map(locked)
    }
}

impl Target {
    fn attempt<T>(&self, verb: &str, action: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        action(&self.real).with_context(|| format!("cannot {verb} {}", self.path.display()))
    }
}

/// The overlay's copy of a file, made from the real one on first use.
fn copy_up<'a>(overlay: &'a mut Overlay, path: &Path) -> io::Result<&'a mut Vec<u8>> {
    if !overlay.contains_key(path) && path.exists() {
        overlay.insert(path.into(), disk::read(path)?);
    }
    Ok(overlay.entry(path.into()).or_default())
}

pub fn to_bytes(data: &Data) -> Result<Cow<'_, [u8]>> {
    Ok(match data {
        Data::Text(text) => Cow::Borrowed(text.as_bytes()),
        Data::Base64(encoded) => Cow::Owned(BASE64_STANDARD.decode(encoded)?),
    })
}

/// Text if that loses nothing, and else base 64.
pub fn to_data(bytes: &[u8]) -> Data {
    let text = str::from_utf8(bytes).ok().and_then(|_| to_text(bytes).ok());
    text.map_or_else(|| encode(bytes), Data::Text)
}

fn encode(bytes: &[u8]) -> Data {
    Data::Base64(BASE64_STANDARD.encode(bytes))
}
