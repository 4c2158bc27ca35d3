//! The folder in which a back end keeps a conversation, so that it can go on later.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::project::private;

/// Names the back end whose conversation the folder holds.
const OWNER: &str = "backend";
/// Is there once the model has finished a turn on the prompt of the folder's own call.
const UNDER_WAY: &str = "under-way";

/// A folder that belongs to the run. A back end continues what is there, and otherwise starts.
/// It holds no path to itself, so that a copy is a session too.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session(PathBuf);

impl Session {
    /// The folder need not exist yet.
    pub fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// The back end that has finished a turn in it, if any has.
    pub fn backend(&self) -> Option<String> {
        fs::read_to_string(self.0.join(OWNER)).ok().filter(|name| !name.is_empty())
    }

    /// Whether a turn on this call's prompt has finished, so that there is something to go on from.
    pub fn is_under_way(&self) -> bool {
        self.0.join(UNDER_WAY).exists()
    }

    /// Makes it ready for the prompt of another call.
    pub fn expect_new_prompt(&self) -> io::Result<()> {
        if self.is_under_way() { fs::remove_file(self.0.join(UNDER_WAY)) } else { Ok(()) }
    }

    pub(super) fn note_turn(&self, backend: &str) -> io::Result<()> {
        if self.backend().is_none() {
            private::append(&self.0.join(OWNER))?.write_all(backend.as_bytes())?;
        }
        private::append(&self.0.join(UNDER_WAY)).map(drop)
    }
}
