//! What the dashboard knows. A run's calls are read when they are first shown, and after that only
//! as they change.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;

use super::Tab;
use super::list::RunId;
use super::plan::Drawing;
use crate::catalog::describe::{self, Pattern};
use crate::catalog::{self, Scope, Workflow};
use crate::model::{Call, CallId, CallState, LogEntry};
use crate::project::Project;
use crate::store::heartbeats::{self, Session};
use crate::store::{Run, Store};
use crate::views::Reading;
use crate::views::exchange::Exchange;
use crate::views::picture::outline_of_run;

const TAIL_LENGTH: usize = 20;

pub struct Feed {
    pub project: Project,
    pub store: Store,
    pub now: i64,
    /// When a refresh last worked, and why the latest did not.
    pub read_at: i64,
    pub error: Option<String>,
    pub sessions: Vec<Session>,
    pub workflows: Vec<Workflow>,
    pub patterns: Vec<Pattern>,
    /// The heartbeat id of the user's own session.
    session: Option<String>,
    /// Of the store when its runs were read.
    version: Option<i64>,
    runs: Vec<Run>,
    places: HashMap<RunId, usize>,
    /// An error is kept too, so that one damaged run is neither read over and over nor fatal.
    readings: HashMap<RunId, Result<Reading>>,
    tails: HashMap<RunId, Vec<LogEntry>>,
    drawings: HashMap<RunId, Drawing>,
    exchange: Option<((RunId, CallId, CallState), Exchange)>,
}

pub fn id_of(run: &Run) -> RunId {
    run.id.as_str().into()
}

impl Feed {
    pub fn open(project: Project, session: Option<String>, now: i64) -> Result<Self> {
        let mut feed = Self {
            store: Store::new(&project),
            project,
            now,
            read_at: now,
            error: None,
            sessions: Vec::new(),
            workflows: Vec::new(),
            patterns: Vec::new(),
            session,
            version: None,
            runs: Vec::new(),
            places: HashMap::new(),
            readings: HashMap::new(),
            tails: HashMap::new(),
            drawings: HashMap::new(),
            exchange: None,
        };
        feed.read_runs()?;
        Ok(feed)
    }

    /// Returns whether anything may have changed.
    pub fn refresh(&mut self, now: i64, tab: Tab) -> bool {
        self.now = now;
        let outcome = self.read_runs().and_then(|changed| Ok(self.read_files(tab)? || changed));
        self.error = outcome.as_ref().err().map(|error| format!("{error:#}"));
        if outcome.is_ok() {
            self.read_at = now;
        }
        outcome.unwrap_or(true)
    }

    fn read_runs(&mut self) -> Result<bool> {
        let version = Some(self.store.version()?);
        if version == self.version && !self.runs.iter().any(Run::has_died) {
            return Ok(false);
        }
        if self.runs.is_empty() {
            self.runs = self.store.all()?;
        } else {
            self.update_runs()?;
        }
        self.places = self.runs.iter().enumerate().map(|(at, run)| (id_of(run), at)).collect();
        self.version = version;
        Ok(true)
    }

    /// Reads only the runs that have changed, and forgets what that outdates.
    fn update_runs(&mut self) -> Result<()> {
        let revisions = self.store.revisions()?;
        let mut changed = Vec::new();
        for (id, revision) in &revisions {
            if self.run(id).is_none_or(|run| run.revision != *revision || run.has_died()) {
                changed.extend(self.store.get(id)?);
            }
        }
        let mut known: HashMap<_, _> = self.runs.drain(..).map(|run| (id_of(&run), run)).collect();
        for run in changed {
            let id = id_of(&run);
            self.tails.remove(&id);
            if known.get(&id).is_some_and(|old| old.attempt != run.attempt) {
                self.drawings.remove(&id);
            }
            let reading = self.readings.get_mut(&id).and_then(|reading| reading.as_mut().ok());
            if reading.is_none_or(|reading| reading.update(&self.store, &run).is_err()) {
                self.readings.remove(&id);
            }
            known.insert(id, run);
        }
        self.runs = revisions.iter().filter_map(|(id, _)| known.remove(id.as_str())).collect();
        self.runs.sort_by_key(|run| Reverse(run.started_at));
        for deleted in known.keys() {
            self.tails.remove(deleted);
            self.drawings.remove(deleted);
            self.readings.remove(deleted);
        }
        Ok(())
    }

    /// What a tab lists from outside the store. Returns whether there is any such thing.
    pub fn read_files(&mut self, tab: Tab) -> Result<bool> {
        match tab {
            Tab::Sessions => {
                self.sessions = heartbeats::sessions(&self.project, self.session.as_deref())
            }
            Tab::Workflows => self.workflows = catalog::list(&self.project, Scope::Auto)?,
            Tab::Patterns if self.patterns.is_empty() => self.patterns = describe::patterns(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Newest first.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    pub fn active(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(|run| run.is_live())
    }

    pub fn run(&self, id: &str) -> Option<&Run> {
        self.runs.get(*self.places.get(id)?)
    }

    pub fn session(&self, id: &str) -> Option<&Session> {
        self.sessions.iter().find(|session| session.heartbeat.id == id)
    }

    pub fn is_loaded(&self, id: &str) -> bool {
        self.readings.contains_key(id)
    }

    /// Reads a run's calls, unless that has been done. Returns whether it did.
    pub fn load(&mut self, id: &RunId) -> bool {
        let Some(run) = self.run(id).filter(|_| !self.is_loaded(id)) else { return false };
        self.readings.insert(id.clone(), Reading::load(&self.store, run));
        true
    }

    pub fn reading(&self, id: &str) -> Option<&Reading> {
        self.readings.get(id)?.as_ref().ok()
    }

    /// Why some run's calls could not be read.
    pub fn damage(&self) -> Option<String> {
        self.readings.values().find_map(|reading| Some(format!("{:#}", reading.as_ref().err()?)))
    }

    pub fn call(&self, run: &str, id: CallId) -> Option<(&Reading, &Call)> {
        let reading = self.reading(run)?;
        Some((reading, reading.calls.get(&id)?))
    }

    pub fn load_tail(&mut self, id: &RunId) -> Result<()> {
        if let Some(run) = self.run(id).filter(|_| !self.tails.contains_key(id)) {
            let logs = self.store.last_logs(run, 0, TAIL_LENGTH)?;
            self.tails.insert(id.clone(), logs.into_iter().map(|log| log.entry).collect());
        }
        Ok(())
    }

    /// A run's last log entries, oldest first, once loaded.
    pub fn tail(&self, id: &str) -> &[LogEntry] {
        self.tails.get(id).map_or(&[], Vec::as_slice)
    }

    /// Reads a call's prompt and answer, unless they are those last read.
    pub fn load_exchange(&mut self, run: &RunId, id: CallId) -> Result<()> {
        let Some((reading, call)) = self.call(run, id) else { return Ok(()) };
        let key = (run.clone(), id, call.state);
        if self.exchange.as_ref().is_none_or(|(loaded, _)| *loaded != key) {
            self.exchange = Some((key, Exchange::load(&self.store, &reading.run, call)?));
        }
        Ok(())
    }

    pub fn exchange(&self, run: &str, id: CallId) -> Option<&Exchange> {
        let ((loaded_run, loaded_id, _), exchange) = self.exchange.as_ref()?;
        (**loaded_run == *run && *loaded_id == id).then_some(exchange)
    }

    /// A run's plan with what has happened laid over it, once its calls are loaded.
    pub fn drawing(&mut self, id: &RunId) -> Option<&mut Drawing> {
        let reading = self.readings.get(id)?.as_ref().ok()?;
        let drawing = self.drawings.entry(id.clone()).or_insert_with(|| {
            Drawing::new(outline_of_run(&self.project, &self.store, &reading.run))
        });
        drawing.lay_over(reading, self.now);
        Some(drawing)
    }

    pub fn has_source(&self, run: &Run) -> bool {
        run.launch.file.is_none() || run.current_workflow(&self.project).is_ok()
    }
}
