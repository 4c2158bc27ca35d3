//! The key of a call in the journal.

use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::model::CallKind;

/// Makes keys that hold in a fork and in a moved project too, where these names differ.
#[derive(Clone)]
pub struct Keys {
    /// Each name as JSON spells it, with its placeholder. It comes before those that are parts of it.
    names: Vec<(String, &'static str)>,
    run_id: String,
}

/// The names that differ from one run, or one copy of a project, to another.
pub struct Names<'a> {
    pub run_id: &'a str,
    pub run_dir: &'a Path,
    pub root: &'a Path,
    /// The folder of the run's worktrees, and what the names of their branches start with.
    pub worktrees: (&'a Path, &'a str),
}

impl Keys {
    pub fn new(Names { run_id, run_dir, root, worktrees: (folder, branches) }: Names) -> Self {
        let mut names = vec![
            (as_in_json(folder), "\0worktrees"),
            (branches.to_owned(), "\0branches"),
            (as_in_json(run_dir), "\0dir"),
            (as_in_json(root), "\0root"),
            (run_id.to_owned(), "\0id"),
        ];
        names.retain(|(name, _)| name.len() > "/".len());
        Self { names, run_id: run_id.to_owned() }
    }

    /// `workflow` names the sub-workflow that makes the call.
    pub fn of(&self, kind: CallKind, workflow: Option<&str>, fields: &mut Value) -> String {
        fields.sort_all_objects();
        let json = self.with_placeholders(&fields.to_string());
        hash(&format!("{kind}\n{}\n{json}", workflow.unwrap_or_default()))
    }

    /// JSON from another run or place, as this run would have written it.
    pub fn adopt(&self, json: &str, from: &Self) -> String {
        let fill =
            |json: String, (name, placeholder): (&str, &str)| json.replace(placeholder, name);
        self.names().fold(from.with_placeholders(json), fill)
    }

    /// Whether the JSON holds the run's id, as the paths of its artifacts do.
    pub fn names_run(&self, json: &str) -> bool {
        json.contains(&self.run_id)
    }

    fn with_placeholders(&self, json: &str) -> String {
        self.names().fold(json.to_owned(), |json, (name, placeholder)| {
            if json.contains(name) { json.replace(name, placeholder) } else { json }
        })
    }

    fn names(&self) -> impl Iterator<Item = (&str, &str)> {
        self.names.iter().map(|(name, placeholder)| (name.as_str(), *placeholder))
    }
}

fn as_in_json(path: &Path) -> String {
    let quoted = Value::from(path.to_string_lossy()).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

pub fn hash(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
