//! The key of a call in the journal.

use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::model::CallKind;

/// Makes keys that hold in a fork too, where the run's id and directory differ.
pub struct Keys {
    run_id: String,
    /// As JSON spells it.
    run_dir: String,
}

impl Keys {
    pub fn new(run_id: &str, run_dir: &Path) -> Self {
        let quoted = Value::from(run_dir.to_string_lossy()).to_string();
        Self { run_id: run_id.to_owned(), run_dir: quoted[1..quoted.len() - 1].to_owned() }
    }

    /// `namespace` is the key of the `workflow()` call that the call is made within.
    pub fn of(&self, kind: CallKind, namespace: &str, fields: &mut Value) -> String {
        fields.sort_all_objects();
        let json = fields.to_string().replace(&self.run_dir, "\0dir").replace(&self.run_id, "\0id");
        hash(&format!("{kind}\n{namespace}\n{json}"))
    }

    /// JSON from another run, as this run would have written it.
    pub fn adopt(&self, json: &str, from: &Self) -> String {
        json.replace(&from.run_dir, &self.run_dir).replace(&from.run_id, &self.run_id)
    }
}

pub fn hash(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
