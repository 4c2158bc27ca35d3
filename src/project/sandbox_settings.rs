//! `[sandbox]` in the settings.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::SandboxLevel;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub level: Option<SandboxLevel>,
    /// Hidden paths that may be read after all. A path starts at `/`, `~` or the project's root.
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// Credentials in the environment that every agent gets.
    pub keys: Vec<String>,
}

impl SandboxSettings {
    pub fn at(level: Option<SandboxLevel>) -> Self {
        Self { level, ..Self::default() }
    }

    pub fn over(self, lower: Self) -> Self {
        Self {
            level: self.level.or(lower.level),
            read: [lower.read, self.read].concat(),
            write: [lower.write, self.write].concat(),
            keys: [lower.keys, self.keys].concat(),
        }
    }

    /// Whether these could allow anything, which a project's settings may not.
    pub fn can_widen(&self) -> bool {
        *self != Self::default() && *self != Self::at(Some(SandboxLevel::ReadOnly))
    }
}
