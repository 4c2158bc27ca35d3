//! Finding and listing runs.
//!
//! The index has one small file for each run that has stopped, so that a listing opens no journal
//! but those of live runs. An entry that is missing or damaged is written again from the journal.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::folder::Folder;
use super::location::{Location, ids_in, is_run_id};
use super::{Run, Store, database, lock, repair};
use crate::model::RunState;
use crate::project::{is_missing, private};
use crate::usage;

pub(super) struct Index {
    pub location: Location,
    memory: RefCell<Memory>,
}

/// What has been read, which holds until a run starts, stops or is deleted.
#[derive(Default)]
struct Memory {
    /// When the home and its index last changed. `None` if a further change might not show.
    changed_at: Option<[Option<SystemTime>; 2]>,
    /// Newest first, since an id starts with its time.
    ids: Arc<[String]>,
    stopped: HashMap<String, Run>,
}

impl Index {
    pub fn new(location: Location) -> Self {
        Self { location, memory: RefCell::default() }
    }

    pub fn ids(&self) -> Result<Arc<[String]>> {
        let changed_at = [self.location.home.clone(), self.location.index_dir()]
            .map(|dir| dir.metadata().and_then(|found| found.modified()).ok());
        let mut memory = self.memory.borrow_mut();
        if memory.changed_at != Some(changed_at) {
            let is_settled = !changed_at.iter().flatten().any(is_within_one_tick);
            let mut ids = ids_in(&self.location.home)?;
            ids.sort_unstable_by(|a, b| b.cmp(a));
            let changed_at = is_settled.then_some(changed_at);
            *memory = Memory { changed_at, ids: ids.into(), stopped: HashMap::new() };
        }
        Ok(Arc::clone(&memory.ids))
    }

    /// What `view` makes of a run, if that has stopped and has an entry.
    fn look_up<T>(&self, id: &str, view: impl Fn(&Run) -> T) -> Option<T> {
        let stopped = &mut self.memory.borrow_mut().stopped;
        if !stopped.contains_key(id) {
            stopped.insert(id.into(), entry(&self.location, id)?);
        }
        stopped.get(id).map(view)
    }
}

/// Whether a file system's clock may still show this time.
fn is_within_one_tick(time: &SystemTime) -> bool {
    let has_fraction =
        time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|it| it.subsec_nanos() > 0);
    let tick = Duration::from_millis(if has_fraction { 50 } else { 2000 });
    !time.elapsed().is_ok_and(|age| age > tick)
}

pub(super) fn entry(location: &Location, id: &str) -> Option<Run> {
    let run = serde_json::from_slice(&fs::read(location.index_dir().join(id)).ok()?).ok()?;
    Some(Run {
        id: id.into(),
        dir: location.folder(id),
        private_dir: location.private_dir(id),
        ..run
    })
}

/// Adds the entry of a run that has stopped. Without one, it is only slower to list.
pub(super) fn note(location: &Location, run: &Run) {
    let write = || -> Result<()> {
        forget(location, &run.id)?;
        let json = serde_json::to_vec(run)?;
        Ok(private::append(&location.index_dir().join(&run.id))?.write_all(&json)?)
    };
    write().ok();
}

/// Comes before any change to a run's journal.
pub(super) fn forget(location: &Location, id: &str) -> Result<()> {
    match fs::remove_file(location.index_dir().join(id)) {
        Err(error) if !is_missing(&error) => Err(error).context("cannot change the index of runs"),
        _ => Ok(()),
    }
}

impl Store {
    /// The newest runs, newest first.
    pub fn newest(&self, limit: usize) -> Result<Vec<Run>> {
        self.select(limit, |_| true, |_| true)
    }

    /// Every run, newest first.
    pub fn all(&self) -> Result<Vec<Run>> {
        self.newest(usize::MAX)
    }

    /// A workflow's newest runs, newest first.
    pub fn newest_of(&self, workflow: &str, limit: usize) -> Result<Vec<Run>> {
        let slug = crate::project::names::slug(workflow);
        self.select(limit, |id| id.contains(&slug), |run| run.workflow == workflow)
    }

    /// Each run's id and revision, which tell a reader what to read again.
    pub fn revisions(&self) -> Result<Vec<(String, i64)>> {
        let mut all = Vec::new();
        for index in self.indexes()? {
            for id in index.ids()?.iter() {
                all.extend(self.listed(index, id, |run| (id.clone(), run.revision)));
            }
        }
        Ok(all)
    }

    /// A number that changes with every commit. A run that dies commits nothing, so a watcher
    /// also asks [`Run::has_died`].
    pub fn version(&self) -> Result<i64> {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(self.revisions()?);
        Ok(hash.cast_signed())
    }

    pub fn count(&self) -> Result<usize> {
        self.indexes()?.iter().map(|index| Ok(index.ids()?.len())).sum()
    }

    /// The live runs, newest first.
    pub fn live(&self) -> Result<Vec<Run>> {
        let mut stopped = HashSet::new();
        for index in self.indexes()? {
            stopped.extend(ids_in(&index.location.index_dir())?);
        }
        self.select(usize::MAX, |id| !stopped.contains(id), Run::is_live)
    }

    /// The runs of a host's session whose end it has not yet announced, newest first.
    pub fn unannounced(&self, owner: &str) -> Result<Vec<Run>> {
        let is_due =
            |run: &Run| run.owner.as_deref() == Some(owner) && run.announced() < run.attempt;
        self.select(usize::MAX, |_| true, is_due)
    }

    /// The run with exactly this id, as its journal has it.
    pub fn get(&self, id: &str) -> Result<Option<Run>> {
        if !is_run_id(id) {
            return Ok(None);
        }
        for index in self.indexes()? {
            if let Some(run) = self.load(&index.location, id)? {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    /// The same run, as it is now.
    pub fn refresh(&self, run: &Run) -> Result<Run> {
        self.get(&run.id)?.with_context(|| format!("run {} has been deleted", run.id))
    }

    /// The run that a person means: the newest (nothing, or `latest`), an id, a workflow's newest
    /// run, or the only run whose id contains the text. Its folder is made again if it has gone.
    pub fn find(&self, reference: Option<&str>) -> Result<Run> {
        let run = self.refresh(&self.find_listed(reference)?)?;
        if !run.dir.exists() {
            Folder::new(&Location::of_run(&self.project, &run.dir).0, &run.id).restore();
        }
        Ok(run)
    }

    fn find_listed(&self, reference: Option<&str>) -> Result<Run> {
        let Some(text) = reference.map(str::trim).filter(|text| *text != "latest") else {
            return self.newest(1)?.pop().ok_or_else(|| usage!("this project has no runs yet"));
        };
        if text.is_empty() {
            return Err(usage!("the run reference is empty; give an id, a workflow or `latest`"));
        }
        if let Some(run) = self.get(text)? {
            return Ok(run);
        }
        if let Some(run) = self.newest_of(text, 1)?.pop() {
            return Ok(run);
        }
        let mut runs = self.select(6, |id| id.contains(text), |_| true)?;
        if runs.len() > 1 {
            return Err(ambiguous(&format!("{text:?} matches several runs"), &runs));
        }
        runs.pop().ok_or_else(|| usage!("no run matches {text:?}; `runs` lists them"))
    }

    /// Only runs whose id may match are read.
    fn select(
        &self,
        limit: usize,
        may_match: impl Fn(&str) -> bool,
        matches: impl Fn(&Run) -> bool,
    ) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for index in self.indexes()? {
            let ids = index.ids()?;
            let if_matching = |run: &Run| matches(run).then(|| run.clone());
            let candidates = ids.iter().filter(|id| may_match(id));
            runs.extend(
                candidates.filter_map(|id| self.listed(index, id, if_matching)?).take(limit),
            );
        }
        runs.sort_by_key(|run| Reverse(run.started_at));
        runs.truncate(limit);
        Ok(runs)
    }

    /// One journal that cannot be read must not hide the other runs.
    fn listed<T>(&self, index: &Index, id: &str, view: impl Fn(&Run) -> T) -> Option<T> {
        index.look_up(id, &view).or_else(|| {
            let unreadable = |error| Some(Run::unreadable(&index.location, id, &error));
            self.load(&index.location, id).unwrap_or_else(unreadable).as_ref().map(view)
        })
    }

    fn load(&self, location: &Location, id: &str) -> Result<Option<Run>> {
        let private_dir = location.private_dir(id);
        let read = || {
            let stopped = lock::probe(&private_dir);
            let mut run =
                self.with_journal(&private_dir, |journal| Run::read(journal, location, id))?;
            if stopped.is_some() {
                if run.is_live() {
                    run.state = RunState::Stale;
                }
                run.totals.parallel_agents = 0;
                if entry(location, id).is_none_or(|entry| entry.revision != run.revision) {
                    note(location, &run);
                }
            }
            Ok(Some(run))
        };
        match read() {
            Err(_) if !location.journal(id).exists() => Ok(None),
            Err(error) if database::is_damage(&error) && !lock::is_live(&private_dir) => {
                self.journals.borrow_mut().clear();
                repair::journal(location, id, &error)?;
                read()
            }
            run => run,
        }
    }
}

/// Refuses to guess which of these runs is meant.
pub fn ambiguous(problem: &str, runs: &[Run]) -> anyhow::Error {
    let ids: Vec<_> = runs.iter().take(5).map(|run| format!("\n  {}", run.id)).collect();
    usage!("{problem}; name one:{}{}", ids.concat(), if runs.len() > 5 { "\n  …" } else { "" })
}
