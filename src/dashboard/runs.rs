//! The list of runs, as it was at one moment.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;

use super::list::RunId;
use crate::store::{Run, Store};

#[derive(Default)]
pub struct Runs {
    /// Newest first.
    pub all: Vec<Run>,
    places: HashMap<RunId, usize>,
    /// Of the store when they were read.
    version: Option<i64>,
}

pub fn id_of(run: &Run) -> RunId {
    run.id.as_str().into()
}

impl Runs {
    pub fn get(&self, id: &str) -> Option<&Run> {
        self.all.get(*self.places.get(id)?)
    }

    /// The list as it is now, unless nothing has changed.
    pub fn newer(&self, store: &Store) -> Result<Option<Self>> {
        let version = Some(store.version()?);
        if version == self.version && !self.all.iter().any(Run::has_died) {
            return Ok(None);
        }
        let all = if self.all.is_empty() { store.all()? } else { self.updated(store)? };
        let places = all.iter().enumerate().map(|(at, run)| (id_of(run), at)).collect();
        Ok(Some(Self { all, places, version }))
    }

    /// Reads only the runs that have changed.
    fn updated(&self, store: &Store) -> Result<Vec<Run>> {
        let mut all = Vec::new();
        for (id, revision) in store.revisions()? {
            match self.get(&id) {
                Some(run) if run.revision == revision && !run.has_died() => all.push(run.clone()),
                _ => all.extend(store.get(&id)?),
            }
        }
        all.sort_by_key(|run| Reverse(run.started_at));
        Ok(all)
    }
}
