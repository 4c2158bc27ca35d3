//! How far a process is confined, and whether that got in its way.

use serde::{Deserialize, Serialize};

/// From the loosest to the strictest.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SandboxLevel {
    Off,
    #[default]
    Workspace,
    ReadOnly,
}

/// Marks a call that may have run before. It is confined so that nothing happens twice outside the
/// project.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Repeat {
    /// Whether it may write in `.git`.
    pub may_commit: bool,
}

/// What a call asks of the sandbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confinement {
    pub level: SandboxLevel,
    pub network: bool,
    pub repeat: Option<Repeat>,
}

impl Confinement {
    pub const NONE: Self = Self { level: SandboxLevel::Off, network: true, repeat: None };

    pub fn has_network(self) -> bool {
        self.network && self.repeat.is_none()
    }
}

impl Default for Confinement {
    fn default() -> Self {
        Self::NONE
    }
}

/// What the sandbox stopped. The worse of two is their `max`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Blocked {
    #[default]
    Nothing,
    CannotTell,
    /// A phrase such as "a connection to the network".
    Something(String),
}
