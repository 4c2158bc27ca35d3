//! Scripted replies, found by name.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use moonflow_vm::Options;
use regex::Regex;
use serde_json::Value;

use crate::catalog::agent_options::as_text;

#[derive(Default)]
pub struct Script {
    entries: Vec<Entry>,
    exact: HashMap<String, usize>,
    /// In the file's order.
    globs: Vec<(Regex, usize)>,
}

struct Entry {
    key: String,
    /// The last one repeats.
    replies: Vec<Reply>,
    uses: usize,
}

#[derive(Debug, PartialEq)]
pub enum Reply {
    Give(Value),
    Fail(String),
}

impl Script {
    pub fn of(entries: Options) -> Result<Self> {
        let mut script = Self::default();
        for (index, (key, value)) in entries.into_iter().enumerate() {
            if key.contains('*') {
                let parts: Vec<String> = key.split('*').map(regex::escape).collect();
                script.globs.push((Regex::new(&format!("(?s)^{}$", parts.join(".*")))?, index));
            }
            let replies = replies(&value).with_context(|| format!("the answer for {key:?}"))?;
            script.exact.insert(key.clone(), index);
            script.entries.push(Entry { key, replies, uses: 0 });
        }
        Ok(script)
    }

    pub fn next(&mut self, name: &str) -> Option<&Reply> {
        let by_glob = || self.globs.iter().find(|(glob, _)| glob.is_match(name)).map(|(_, at)| at);
        let entry = self.entries.get_mut(*self.exact.get(name).or_else(by_glob)?)?;
        entry.uses += 1;
        entry.replies.get(entry.uses - 1).or(entry.replies.last())
    }

    pub fn unused(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(|entry| entry.uses == 0).map(|entry| entry.key.as_str())
    }
}

fn replies(value: &Value) -> Result<Vec<Reply>> {
    match value.get("$sequence") {
        None => Ok(vec![reply(value)?]),
        Some(Value::Array(items)) if !items.is_empty() => items.iter().map(reply).collect(),
        Some(_) => bail!("$sequence must be a list that is not empty"),
    }
}

fn reply(value: &Value) -> Result<Reply> {
    let only_entry =
        value.as_object().filter(|map| map.len() == 1).and_then(|map| map.iter().next());
    match only_entry {
        Some((key, why)) if key == "$fail" => Ok(Reply::Fail(as_text(why))),
        Some((key, _)) if key.starts_with('$') => {
            bail!("{key} means nothing here: use $fail, or $sequence around a list of answers")
        }
        _ => Ok(Reply::Give(value.clone())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn script(entries: Value) -> Result<Script> {
        Script::of(serde_json::from_value(entries)?)
    }

    #[test]
    fn an_exact_key_beats_a_glob_and_a_sequence_ends_on_its_last_reply() {
        let sequence = json!({"$sequence": [{"$fail": "down"}, [1]]});
        let mut script = script(json!({"a[*]": sequence, "a[x]": "exact", "typo": 1})).unwrap();
        assert_eq!(script.next("a[x]"), Some(&Reply::Give(json!("exact"))));
        assert_eq!(script.next("a[b/c]"), Some(&Reply::Fail("down".into())));
        assert_eq!(script.next("a[]"), Some(&Reply::Give(json!([1]))));
        assert_eq!(script.next("a[]"), Some(&Reply::Give(json!([1]))));
        assert_eq!(script.next("ab"), None);
        assert_eq!(script.unused().collect::<Vec<_>>(), ["typo"]);
    }

    #[test]
    fn a_misspelt_directive_is_not_taken_for_an_answer() {
        assert!(script(json!({"a": {"$fails": "x"}})).is_err());
        assert!(script(json!({"a": {"$sequence": []}})).is_err());
    }
}
