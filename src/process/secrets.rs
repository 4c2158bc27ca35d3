//! The values that a run keeps out of its logs and reports.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use aho_corasick::{AhoCorasick, MatchKind};

use super::names_a_credential;

/// Masking `1` or `true` everywhere would ruin a log, and protect nothing.
const SHORTEST: usize = 4;
/// The same, for a value that is only guessed to be secret.
const SHORTEST_GUESSED: usize = 8;

/// Clones share one set.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    spellings: BTreeSet<String>,
    /// Built when first needed after a change.
    finder: Option<AhoCorasick>,
}

impl Secrets {
    pub const MASK: &str = "[secret]";

    /// Starts with this process's variables that are named like credentials.
    pub fn from_environment() -> Self {
        let secrets = Self::default();
        for (name, value) in std::env::vars_os() {
            if let (Some(name), Some(value)) = (name.to_str(), value.to_str())
                && value.len() >= SHORTEST_GUESSED
                && names_a_credential(name)
            {
                secrets.add(value);
            }
        }
        secrets
    }

    pub fn add(&self, value: &str) {
        // Logs are masked a line at a time, and hold JSON, which may itself quote JSON.
        let quoted = as_in_json(value);
        let twice = as_in_json(&quoted);
        let mut known = self.known();
        for spelling in value.lines().chain([value, &quoted, &twice]) {
            if spelling.len() >= SHORTEST && known.spellings.insert(spelling.into()) {
                known.finder = None;
            }
        }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.mask_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(masked) => String::from_utf8_lossy(&masked).into_owned().into(),
        }
    }

    pub fn mask_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(finder) = self.finder().filter(|finder| finder.is_match(bytes)) else {
            return bytes.into();
        };
        finder.replace_all_bytes(bytes, &vec![Self::MASK; finder.patterns_len()]).into()
    }

    fn finder(&self) -> Option<AhoCorasick> {
        let mut known = self.known();
        if known.finder.is_none() && !known.spellings.is_empty() {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest);
            known.finder = builder.build(&known.spellings).ok();
        }
        known.finder.clone()
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        crate::project::locked(&self.0)
    }
}

fn as_in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_raw_quoted_and_line_by_line() {
        let secrets = Secrets::default();
        secrets.add("first\"line\nsecond");
        secrets.add("1");
        assert_eq!(secrets.mask("a first\"line\nsecond 1"), "a [secret] 1");
        assert_eq!(secrets.mask(r#"{"k":"first\"line\nsecond"}"#), r#"{"k":"[secret]"}"#);
        assert_eq!(secrets.mask("the second"), "the [secret]");
    }
}
