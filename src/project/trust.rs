//! The person's consent to a project, which is recorded outside it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::settings::{PI_SESSION, command_prefix};
use super::{Project, is_missing, read_optional_text, write_atomically};

/// Pi asks about a folder only if its `.pi` has one of these. Otherwise it says yes unasked.
const PI_ASKS_ABOUT: [&str; 7] =
    ["settings.json", "extensions", "skills", "prompts", "themes", "SYSTEM.md", "APPEND_SYSTEM.md"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// Its files are used. Whether it has the three further rights is up to [`Project::consent`].
    AsRecorded,
    /// Nothing under `.pi` is read or written.
    Untrusted,
}

/// To whom the person said that they trust a project.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    Moonflow,
    Pi,
}

impl Project {
    /// Whether its own workflows, personas and settings are read at all.
    pub fn is_used(&self) -> bool {
        self.trust == Trust::AsRecorded
    }

    /// Whether it may take a built-in's name, raise the person's limits, and have its agent
    /// extensions and hooks loaded.
    pub fn has_consent(&self) -> bool {
        self.consent().is_some()
    }

    /// Read afresh, since a dashboard or a server outlasts a `moonflow trust`.
    pub fn consent(&self) -> Option<Consent> {
        if !self.is_used() {
            None
        } else if self.consent_file().is_file() {
            Some(Consent::Moonflow)
        } else {
            (self.pi_remembers_yes() || self.pi_has_just_asked()).then_some(Consent::Pi)
        }
    }

    pub fn record_consent(&self) -> Result<()> {
        write_atomically(&self.consent_file(), self.cwd.as_os_str().as_encoded_bytes())
    }

    pub fn withdraw_consent(&self) -> Result<()> {
        match fs::remove_file(self.consent_file()) {
            Err(error) if is_missing(&error) => Ok(()),
            removed => removed.context("cannot remove the record of trust"),
        }
    }

    fn consent_file(&self) -> PathBuf {
        let hash = Sha256::digest(self.cwd.as_os_str().as_encoded_bytes());
        self.state_dir.join("trusted").join(hex::encode(&hash[..16]))
    }

    /// In Pi's record, the nearest folder with a decision decides.
    fn pi_remembers_yes(&self) -> bool {
        let text = read_optional_text(&self.agent_dir.join("trust.json")).ok().flatten();
        let decisions: Value =
            text.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
        let decision = |dir: &Path| decisions[dir.to_str()?].as_bool();
        self.cwd.ancestors().find_map(decision).unwrap_or(false)
    }

    /// After a no, Pi's extension passes `--untrusted`.
    fn pi_has_just_asked(&self) -> bool {
        env::var_os(PI_SESSION).is_some()
            && self.start_dir == self.cwd
            && PI_ASKS_ABOUT.iter().any(|name| self.cwd.join(".pi").join(name).exists())
    }
}

/// Ends a message about a right that a project lacks.
pub fn how_to_trust() -> String {
    format!("this project is not trusted yet (`{} trust`)", command_prefix())
}
