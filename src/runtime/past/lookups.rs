//! The requests and results of earlier attempts, read from the store as they are needed.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::engine::key::{Keys, Names};
use crate::engine::protocol::Lookups;
use crate::files::worktree::Worktrees;
use crate::model::CallId;
use crate::process::sandbox;
use crate::runtime::agent::Sessions;
use crate::runtime::prepare::Prepared;
use crate::store::{Part, Run, Store};

pub struct Stored {
    store: Store,
    /// The run that has the values: this one, or the one that it is about to inherit them from.
    run: Option<Run>,
    /// This attempt's.
    pub keys: Keys,
    /// Those of the attempts that ran under another id or in another place, each with the last such
    /// attempt, oldest first.
    earlier_keys: Vec<(u32, Keys)>,
    /// The attempt that made each call, where that matters.
    attempts: HashMap<CallId, u32>,
    sessions: Sessions,
}

impl Stored {
    pub fn new(store: Store, prepared: &Prepared, run: Option<Run>, private_dir: &Path) -> Self {
        let root = &prepared.project.cwd;
        let keys_in = |root: &Path, worktrees: &str, run_id: &str, run_dir: &Path| {
            let trees = Worktrees { home: worktrees.into() };
            Keys::new(Names { run_id, run_dir, root, worktrees: (&trees.home, &trees.branch("")) })
        };
        let mut earlier_keys = Vec::new();
        if let Some(run) = &run {
            let latest = run.launch.dirs().map(|dirs| (u32::MAX, dirs));
            for (attempt, dirs) in run.launch.earlier_dirs.iter().chain(&latest) {
                let dir = Path::new(&dirs.project);
                let run_dir = dir.join(run.dir.strip_prefix(root).unwrap_or(&run.dir));
                if Some(dirs) != prepared.launch.dirs().as_ref() {
                    earlier_keys.push((*attempt, keys_in(dir, &dirs.worktrees, &run.id, &run_dir)));
                }
            }
        }
        let moved = run.as_ref().filter(|run| !run.launch.earlier_dirs.is_empty());
        let calls = moved.and_then(|run| store.calls(run).ok()).unwrap_or_default();
        Self {
            keys: keys_in(
                root,
                &prepared.launch.worktrees_dir,
                &prepared.run_id,
                &prepared.run_dir,
            ),
            attempts: calls.iter().map(|call| (call.id, call.attempt)).collect(),
            sessions: Sessions::of_run(private_dir),
            earlier_keys,
            store,
            run,
        }
    }

    /// The inherited values have been copied, so the original is not needed any more.
    pub fn read_from_copy(&mut self, run_id: &str) -> Result<()> {
        self.run = self.store.get(run_id)?;
        self.earlier_keys.clear();
        Ok(())
    }

    /// As this attempt would have written it.
    pub fn json(&self, call: CallId, part: Part) -> Result<Option<String>> {
        let Some(run) = &self.run else { return Ok(None) };
        let attempt = self.attempts.get(&call).copied().unwrap_or(0);
        let then = self.earlier_keys.iter().find(|(last, _)| attempt <= *last);
        let json = self.store.call_json(run, call, part)?;
        Ok(json.map(|json| match then {
            Some((_, keys)) => self.keys.adopt(&json, keys),
            None => json,
        }))
    }

    pub fn value(&self, call: CallId, part: Part) -> Result<Option<Value>> {
        Ok(self.json(call, part)?.map(|json| serde_json::from_str(&json)).transpose()?)
    }
}

impl Lookups for Stored {
    fn request(&self, call: CallId) -> Option<Value> {
        self.value(call, Part::Request).ok()?
    }

    fn result(&self, call: CallId) -> Result<Option<Value>, String> {
        self.value(call, Part::Result).map_err(|error| format!("{error:#}"))
    }

    fn has_session(&self, call: CallId) -> bool {
        self.sessions.of_call(call).is_under_way()
    }

    fn has_sandbox(&self) -> bool {
        sandbox::can_confine_repeats()
    }
}
