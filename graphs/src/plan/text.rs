//! JavaScript strings, which Rust's cannot always hold.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Text {
    Unicode(Arc<str>),
    /// UTF-16 with at least one lone surrogate.
    Units(Vec<u16>),
}

impl Text {
    pub fn from_units(units: Vec<u16>) -> Self {
        String::from_utf16(&units).map_or(Self::Units(units), |text| Self::Unicode(text.into()))
    }

    /// The text, with U+FFFD for each lone surrogate.
    pub fn lossy(&self) -> Cow<'_, str> {
        match self {
            Self::Unicode(text) => Cow::Borrowed(text),
            Self::Units(units) => Cow::Owned(String::from_utf16_lossy(units)),
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::Unicode(text.into())
    }
}
