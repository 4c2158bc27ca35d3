//! Why a run pauses.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub cause: PauseCause,
    pub words: String,
    /// What else came up while the run was stopping.
    pub more: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PauseCause {
    /// The run's own limit on tokens or cost. The figures grow until the turns in flight have ended.
    Spending,
    #[default]
    Other,
}

impl From<String> for Pause {
    fn from(words: String) -> Self {
        Self { words, ..Self::default() }
    }
}

impl std::fmt::Display for Pause {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}{}", self.words, self.more)
    }
}
