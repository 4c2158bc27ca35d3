//! The values that a run keeps out of its logs, its stored files and what tools tell a model.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;

use super::credentials::{is_credential, names_a_credential, shaped_like_credentials};
use super::env_files;

/// Masking `1` or `true` everywhere would ruin a log, and protect nothing.
const SHORTEST: usize = 4;
/// The same, for a value that is only guessed to be secret.
const SHORTEST_GUESSED: usize = 8;
/// The search for `.env` files delays a run. A file beyond it is read when a tool names it.
const MOST_NAMES: usize = 100_000;
const MOST_NAMES_AT_FIRST: usize = 5000;
/// Passwords of local services, which are also words in the source.
const COMMON_WORDS: &str = "password postgres postgresql changeme localhost development \
    production database username rabbitmq keycloak minioadmin disabled required optional undefined";

/// The punctuation that stays as it is in `encodeURIComponent`, in a URL's query, and in both.
const KEPT_IN_URLS: [&str; 3] = ["-_.!~*()'", r"-_.!~*()$%&+,/:;=?@[]\^`{|}", "-_.!~*()"];

/// Clones share one set.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    /// Each spelling, and what is shown in its place.
    masks: BTreeMap<String, String>,
    /// Built when first needed after a change.
    finder: Option<Arc<(AhoCorasick, Vec<String>)>>,
    /// With the time at which each had last changed.
    files_read: HashMap<PathBuf, SystemTime>,
    has_searched: bool,
}

impl Secrets {
    pub const MASK: &str = "[secret]";
    pub const MASK_REFUSED: &str = "this holds `[secret]`, which only stands for a value that is \
        hidden, and would replace it: change the other lines, and leave that one as it is";

    pub fn from_environment() -> Self {
        let secrets = Self::default();
        for (name, value) in std::env::vars_os() {
            secrets.add_variable(&name.to_string_lossy(), "=", &value.to_string_lossy());
        }
        secrets
    }

    /// The credentials in this process's variables and in the project's `.env` files.
    pub fn of_project(root: &Path) -> Self {
        let secrets = Self::from_environment();
        secrets.search_project(root);
        secrets
    }

    /// As [`Self::of_project`], but in a large project only from the folders near its root.
    pub fn near_root(root: &Path) -> Self {
        let secrets = Self::from_environment();
        secrets.learn(root, env_files::find(root, MOST_NAMES_AT_FIRST));
        secrets
    }

    /// Searches only the first time.
    pub fn search_project(&self, root: &Path) {
        if !std::mem::replace(&mut self.known().has_searched, true) {
            self.learn(root, env_files::find(root, MOST_NAMES));
        }
    }

    /// For a file that a tool is about to use, which may be new or far from the project's root.
    pub fn learn_from_file(&self, path: &Path) {
        if env_files::is_env_file(path)
            && let Some(dir) = path.parent()
        {
            self.learn(dir, vec![path.into()]);
        }
    }

    pub fn learn_from_files_named(&self, command: &str, cwd: &Path) {
        let words = command.split(|c: char| c.is_whitespace() || "\"'<>|;&()=".contains(c));
        words.for_each(|word| self.learn_from_file(&cwd.join(word)));
    }

    fn learn(&self, dir: &Path, mut files: Vec<PathBuf>) {
        let changed_at = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
        files.retain(|file| changed_at(file) != self.known().files_read.get(file).copied());
        let read: Vec<_> =
            files.iter().flat_map(|it| Some((it.clone(), changed_at(it)?))).collect();
        for file in env_files::untracked(dir, files) {
            for [name, separator, value] in env_files::read(&file) {
                self.add_variable(&name, &separator, &value);
            }
        }
        self.known().files_read.extend(read);
    }

    pub fn add_variable(&self, name: &str, separator: &str, value: &str) {
        if !is_credential(name, value) {
            return;
        }
        for part in shaped_like_credentials(value) {
            self.add_guessed(part, ":", "@");
        }
        let refers_elsewhere = value.starts_with("${")
            || value.starts_with("$(")
            || value.starts_with('/') && Path::new(value).exists();
        if names_a_credential(name) && !refers_elsewhere {
            self.add_guessed(value, &format!("{name}{separator}"), "");
        }
    }

    /// A value that could be an ordinary word is masked only between `before` and `after`.
    fn add_guessed(&self, value: &str, before: &str, after: &str) {
        let is_word = COMMON_WORDS.split_whitespace().any(|word| word.eq_ignore_ascii_case(value));
        if value.len() >= SHORTEST_GUESSED && !is_word {
            self.add(value);
        } else if value.len() >= SHORTEST {
            self.insert(
                format!("{before}{value}{after}"),
                format!("{before}{}{after}", Self::MASK),
            );
        }
    }

    pub fn add(&self, value: &str) {
        if value.len() < SHORTEST {
            return;
        }
        let in_urls = KEPT_IN_URLS.map(|kept| escaped(value, kept.as_bytes()));
        let in_form = escaped(value, b"-_.*").replace("%20", "+");
        let spellings = in_urls.iter().map(String::as_str).chain([value, &in_form]);
        // Logs are masked a line at a time. The frame of a key is the same in all keys.
        let lines = value.lines().flat_map(|line| line.split("\\n")).map(str::trim);
        let lines = lines.filter(|line| line.len() >= SHORTEST && !line.starts_with("-----"));
        for spelling in lines.chain(spellings) {
            self.insert(spelling.into(), Self::MASK.into());
        }
    }

    fn insert(&self, mut spelling: String, mut mask: String) {
        let mut known = self.known();
        // Logs hold JSON, which may itself quote JSON.
        for _ in 0..3 {
            let quoted = (as_in_json(&spelling), as_in_json(&mask));
            if known.masks.insert(spelling, mask).is_none() {
                known.finder = None;
            }
            (spelling, mask) = quoted;
        }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.mask_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(masked) => String::from_utf8_lossy(&masked).into_owned().into(),
        }
    }

    pub fn mask_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        match self.finder().as_deref() {
            Some((finder, masks)) if finder.is_match(bytes) => {
                finder.replace_all_bytes(bytes, masks).into()
            }
            _ => bytes.into(),
        }
    }

    pub fn is_any_in(&self, bytes: &[u8]) -> bool {
        self.finder().is_some_and(|finder| finder.0.is_match(bytes))
    }

    /// Masks every string in a value.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.mask(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(members) => members.values_mut().for_each(|it| self.mask_json(it)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Refuses to put a mask where a secret was. A file that has the mask's text of its own, and no
    /// secret, may keep it.
    pub fn check_write(&self, path: &Path, new: &[u8]) -> anyhow::Result<()> {
        let holds_mask = |bytes| memchr::memmem::find(bytes, Self::MASK.as_bytes()).is_some();
        if !holds_mask(new) {
            return Ok(());
        }
        let old = if path.is_file() { std::fs::read(path)? } else { Vec::new() };
        anyhow::ensure!(holds_mask(&old) && self.mask_bytes(&old) == old, Self::MASK_REFUSED);
        Ok(())
    }

    fn finder(&self) -> Option<Arc<(AhoCorasick, Vec<String>)>> {
        let mut known = self.known();
        if known.finder.is_none() && !known.masks.is_empty() {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest);
            let finder = builder.build(known.masks.keys()).ok()?;
            known.finder = Some(Arc::new((finder, known.masks.values().cloned().collect())));
        }
        known.finder.clone()
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        crate::project::locked(&self.0)
    }
}

fn as_in_json(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

/// As in a URL, whose parts differ in the punctuation that they keep.
fn escaped(text: &str, kept: &[u8]) -> String {
    let spell = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || kept.contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(spell).collect()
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
