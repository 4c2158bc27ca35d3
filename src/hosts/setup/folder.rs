//! A folder of embedded files that `setup` owns.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, File};

use super::{NAME, PI_PACKAGE};
use crate::project::write_atomically;

/// Marks a folder as `setup`'s, and holds this program's path for Pi's adapter.
const MARKER: &str = ".moonflow-program";
const SKILL: &str = "skills/ultracode";

pub struct Folder {
    path: PathBuf,
    /// Each with its path in the folder.
    files: Vec<(&'static Path, String)>,
}

impl Folder {
    pub fn extension(path: PathBuf) -> Self {
        Self { path, files: embedded("") }
    }

    /// Under the product's name, since "ultracode" means something else in other agents.
    pub fn skill(path: PathBuf) -> Self {
        let rename = |(file, text): (_, String)| {
            (file, text.replacen("name: ultracode", &format!("name: {NAME}"), 1))
        };
        Self { path, files: embedded(SKILL).into_iter().map(rename).collect() }
    }

    pub fn check_ownership(&self) -> Result<()> {
        ensure!(
            !self.path.exists() || self.path.join(MARKER).exists(),
            "{} was not made by `moonflow setup`, so it was left as it is",
            self.path.display()
        );
        Ok(())
    }

    pub fn install(&self, program: &str) -> Result<String> {
        self.remove()?;
        write_atomically(&self.path.join(MARKER), program)?;
        for (file, text) in &self.files {
            write_atomically(&self.path.join(file), text)?;
        }
        Ok(format!("Installed {}", self.path.display()))
    }

    pub fn remove(&self) -> Result<Option<String>> {
        if !self.path.exists() {
            return Ok(None);
        }
        let shown = self.path.display();
        fs::remove_dir_all(&self.path).with_context(|| format!("cannot remove {shown}"))?;
        Ok(Some(format!("Removed {shown}")))
    }
}

fn embedded(prefix: &str) -> Vec<(&'static Path, String)> {
    let relative = |file: &'static File| {
        Some((file.path().strip_prefix(prefix).ok()?, file.contents_utf8()?.to_owned()))
    };
    descendants(&PI_PACKAGE).into_iter().filter_map(relative).collect()
}

fn descendants(dir: &'static Dir) -> Vec<&'static File<'static>> {
    dir.files().chain(dir.dirs().flat_map(descendants)).collect()
}
