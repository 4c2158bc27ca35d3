//! Private files for text that a program cannot be given as an argument.

use std::io;
use std::path::PathBuf;
use std::sync::Mutex;

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::project::locked;

#[derive(Default)]
pub struct Scratch(Mutex<Option<TempDir>>);

impl Scratch {
    pub fn folder(&self) -> io::Result<PathBuf> {
        let mut slot = locked(&self.0);
        let folder = match &*slot {
            Some(folder) => folder,
            None => slot.insert(private_folder()?),
        };
        Ok(folder.path().into())
    }

    /// The same text gets the same path, so that warm workers can still be matched by their flags.
    pub fn file(&self, text: &str) -> io::Result<PathBuf> {
        self.file_ending("", text)
    }

    pub fn file_ending(&self, suffix: &str, text: &str) -> io::Result<PathBuf> {
        let path = self.folder()?.join(hex::encode(&Sha256::digest(text)[..16]) + suffix);
        // Another call must not find the file half written.
        let _writing = locked(&self.0);
        if !path.exists() {
            std::fs::write(&path, text)?;
        }
        Ok(path)
    }

    pub fn remove(&self) {
        locked(&self.0).take();
    }
}

fn private_folder() -> io::Result<TempDir> {
    let owner_only = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().prefix("moonflow-").permissions(owner_only).tempdir()
}
