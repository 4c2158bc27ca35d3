//! What the dashboard knows. A `want_` method has something read on another thread, unless it is
//! up to date, and the other methods give what has arrived so far.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use serde_json::Value;

use super::Tab;
use super::list::RunId;
use super::pages::{self, Sources};
use super::plan::Drawing;
use super::reader::{Cache, Pace, Reader};
use super::runs::Runs;
use super::sheet::Sheet;
use super::viewer::{Page, Subject};
use crate::catalog::describe::{self, Pattern};
use crate::catalog::{self, Scope, Workflow};
use crate::model::{Call, CallId, CallState, LogEntry, RunState};
use crate::project::Project;
use crate::store::Run;
use crate::store::heartbeats::{self, Session};
use crate::views::Reading;
use crate::views::exchange::Exchange;
use crate::views::picture::outline_of_run;

const TAIL_LENGTH: usize = 20;

/// How far a run had got when something was read from it.
#[derive(Clone, Copy, PartialEq)]
struct Progress {
    attempt: u32,
    revision: i64,
    state: RunState,
}

impl Progress {
    fn of(run: &Run) -> Self {
        Self { attempt: run.attempt, revision: run.revision, state: run.state }
    }
}

/// Counts the refreshes. It stamps what can change without a word to the store.
type Round = u64;

#[derive(PartialEq)]
struct SheetStamp {
    width: usize,
    progress: Option<Progress>,
    /// For a page that shows the time.
    round: Option<Round>,
}

/// The file of a run's workflow, as it is now.
pub struct WorkflowFile {
    pub exists: bool,
    pub warning: Option<&'static str>,
}

pub struct Feed {
    pub project: Project,
    pub now: i64,
    /// When the runs were last read.
    pub read_at: i64,
    /// The heartbeat id of the user's own session.
    session: Option<String>,
    reader: Reader<Self>,
    round: Round,
    runs: Arc<Runs>,
    runs_read: Cache<(), Round, Result<()>>,
    /// An error is kept too, so that one damaged run is neither read over and over nor fatal.
    readings: Cache<RunId, Progress, Result<Arc<Reading>>>,
    tails: Cache<RunId, Progress, Result<Vec<LogEntry>>>,
    workflow_files: Cache<RunId, Round, WorkflowFile>,
    /// With their widths.
    drawings: Cache<RunId, (Progress, usize), Drawing>,
    exchange: Cache<(), (RunId, CallId, CallState), Result<Exchange>>,
    /// By the number of their viewer.
    sheets: Cache<(u64, Page), SheetStamp, Arc<Sheet>>,
    sessions: Cache<(), Round, Vec<Session>>,
    workflows: Cache<(), Round, Result<Vec<Workflow>>>,
    /// By the workflow's place in that list.
    metas: Cache<usize, Round, Value>,
    patterns: Cache<(), (), Vec<Pattern>>,
}

/// Has `$read` done for the cache of that name, unless the cache is up to date.
macro_rules! want {
    ($feed:ident.$cache:ident[$key:expr], $stamp:expr, $pace:expr, $read:expr) => {{
        let (key, stamp) = ($key, $stamp);
        if $feed.$cache.begin(&key, &stamp) {
            $feed
                .reader
                .read($pace, $read, move |feed, value| feed.$cache.finish(key, stamp, value));
        }
    }};
}

impl Feed {
    pub fn new(project: Project, session: Option<String>, now: i64) -> Self {
        Self {
            reader: Reader::start(&project),
            project,
            now,
            read_at: now,
            session,
            round: 0,
            runs: Arc::default(),
            runs_read: Cache::default(),
            readings: Cache::default(),
            tails: Cache::default(),
            workflow_files: Cache::default(),
            drawings: Cache::default(),
            exchange: Cache::default(),
            sheets: Cache::default(),
            sessions: Cache::default(),
            workflows: Cache::default(),
            metas: Cache::default(),
            patterns: Cache::default(),
        }
    }

    /// Makes all that may have changed out of date.
    pub fn refresh(&mut self, now: i64) {
        self.now = now;
        self.round += 1;
    }

    /// Takes in what arrives before the deadline. Returns whether anything did.
    pub fn take_arrivals(&mut self, deadline: Instant) -> bool {
        let mut has_any = false;
        while let Some(arrival) = self.reader.next(deadline) {
            arrival(self);
            has_any = true;
        }
        has_any
    }

    pub fn is_reading(&self) -> bool {
        self.reader.is_busy()
    }

    pub fn want_runs(&mut self) {
        let (round, now, known) = (self.round, self.now, self.runs.clone());
        if !self.runs_read.begin(&(), &round) {
            return;
        }
        let keep = move |feed: &mut Self, newer: Result<Option<Runs>>| {
            let read = newer.map(|newer| {
                feed.read_at = now;
                newer.into_iter().for_each(|runs| feed.replace_runs(runs));
            });
            feed.runs_read.finish((), round, read);
        };
        self.reader.read(Pace::Quick, move |_, store| known.newer(store), keep);
    }

    fn replace_runs(&mut self, runs: Runs) {
        let exists = |id: &RunId| runs.get(id).is_some();
        self.readings.retain(exists);
        self.tails.retain(exists);
        self.workflow_files.retain(exists);
        self.drawings.retain(exists);
        self.runs = runs.into();
    }

    pub fn snapshot(&self) -> Arc<Runs> {
        self.runs.clone()
    }

    /// Newest first.
    pub fn runs(&self) -> &[Run] {
        &self.runs.all
    }

    pub fn active(&self) -> impl Iterator<Item = &Run> {
        self.runs().iter().filter(|run| run.is_live())
    }

    pub fn run(&self, id: &str) -> Option<&Run> {
        self.runs.get(id)
    }

    /// Why the latest refresh did not work.
    pub fn error(&self) -> Option<&anyhow::Error> {
        self.runs_read.get(&())?.as_ref().err()
    }

    /// Why some part could not be read.
    pub fn damage(&self) -> Option<&anyhow::Error> {
        let of_readings = self.readings.iter().filter_map(|(_, read)| read.as_ref().err());
        let of_tails = self.tails.iter().filter_map(|(_, read)| read.as_ref().err());
        let of_workflows = self.workflows.iter().filter_map(|(_, read)| read.as_ref().err());
        of_readings.chain(of_tails).chain(of_workflows).next()
    }

    /// What a tab lists from outside the store.
    pub fn want_files(&mut self, tab: Tab) {
        match tab {
            Tab::Sessions => {
                let own = self.session.clone();
                want!(self.sessions[()], self.round, Pace::Quick, move |project, _| {
                    heartbeats::sessions(project, own.as_deref())
                });
            }
            Tab::Workflows => want!(self.workflows[()], self.round, Pace::Quick, |project, _| {
                catalog::list(project, Scope::Auto)
            }),
            Tab::Patterns => want!(self.patterns[()], (), Pace::Quick, |_, _| describe::patterns()),
            _ => {}
        }
    }

    pub fn sessions(&self) -> &[Session] {
        self.sessions.get(&()).map_or(&[], Vec::as_slice)
    }

    pub fn session(&self, id: &str) -> Option<&Session> {
        self.sessions().iter().find(|session| session.heartbeat.id == id)
    }

    pub fn workflows(&self) -> &[Workflow] {
        self.workflows.get(&()).and_then(|read| read.as_deref().ok()).unwrap_or_default()
    }

    pub fn patterns(&self) -> &[Pattern] {
        self.patterns.get(&()).map_or(&[], Vec::as_slice)
    }

    pub fn want_meta(&mut self, place: usize) {
        let Some(workflow) = self.workflows().get(place).cloned() else { return };
        let Some(&listed) = self.workflows.stamp(&()) else { return };
        want!(self.metas[place], listed, Pace::Quick, move |_, _| workflow.meta());
    }

    pub fn meta(&self, place: usize) -> Option<&Value> {
        self.metas.get(&place)
    }

    /// A run's calls. After the first time, only those that have changed are read.
    pub fn want_reading(&mut self, id: &RunId) {
        let Some(run) = self.run(id).cloned() else { return };
        let known = self.shared_reading(id);
        want!(self.readings[id.clone()], Progress::of(&run), Pace::Quick, move |_, store| {
            let updated = known.map(Arc::unwrap_or_clone).and_then(|mut reading| {
                reading.update(store, &run).ok()?;
                Some(reading)
            });
            updated.map_or_else(|| Reading::load(store, &run), Ok).map(Arc::new)
        });
    }

    pub fn is_up_to_date(&self, run: &Run) -> bool {
        self.readings.stamp(run.id.as_str()) == Some(&Progress::of(run))
    }

    pub fn is_loaded(&self, id: &str) -> bool {
        self.readings.get(id).is_some()
    }

    pub fn reading(&self, id: &str) -> Option<&Reading> {
        self.readings.get(id)?.as_deref().ok()
    }

    fn shared_reading(&self, id: &str) -> Option<Arc<Reading>> {
        self.readings.get(id)?.as_ref().ok().cloned()
    }

    pub fn call(&self, run: &str, id: CallId) -> Option<(&Reading, &Call)> {
        let reading = self.reading(run)?;
        Some((reading, reading.calls.get(&id)?))
    }

    pub fn want_tail(&mut self, id: &RunId) {
        let Some(run) = self.run(id).cloned() else { return };
        want!(self.tails[id.clone()], Progress::of(&run), Pace::Quick, move |_, store| {
            let logs = store.last_logs(&run, 0, TAIL_LENGTH)?;
            Ok(logs.into_iter().map(|log| log.entry).collect())
        });
    }

    /// A run's last log entries, oldest first.
    pub fn tail(&self, id: &str) -> &[LogEntry] {
        self.tails.get(id).and_then(|read| read.as_deref().ok()).unwrap_or_default()
    }

    /// A call's prompt and answer.
    pub fn want_exchange(&mut self, run: &RunId, id: CallId) {
        let Some(reading) = self.shared_reading(run) else { return };
        let Some(call) = reading.calls.get(&id).cloned() else { return };
        want!(self.exchange[()], (run.clone(), id, call.state), Pace::Quick, move |_, store| {
            Exchange::load(store, &reading.run, &call)
        });
    }

    pub fn exchange(&self, run: &str, id: CallId) -> Option<&Result<Exchange>> {
        let (read_run, read_id, _) = self.exchange.stamp(&())?;
        if **read_run == *run && *read_id == id { self.exchange.get(&()) } else { None }
    }

    pub fn want_workflow_file(&mut self, id: &RunId) {
        let Some(run) = self.run(id).cloned() else { return };
        want!(self.workflow_files[id.clone()], self.round, Pace::Quick, move |project, _| {
            WorkflowFile {
                exists: run.launch.file.is_none() || run.current_workflow(project).is_ok(),
                warning: run.source_warning(project),
            }
        });
    }

    pub fn workflow_file(&self, id: &str) -> Option<&WorkflowFile> {
        self.workflow_files.get(id)
    }

    /// A run's plan, with what has happened laid over it.
    pub fn want_drawing(&mut self, id: &RunId, width: usize) {
        let Some(reading) = self.shared_reading(id) else { return };
        let (progress, now) = (Progress::of(&reading.run), self.now);
        let outline = match self.drawings.stamp(id).zip(self.drawings.get(id)) {
            Some(((drawn, _), drawing)) if drawn.attempt == progress.attempt => {
                Some(drawing.outline.clone())
            }
            _ => None,
        };
        want!(self.drawings[id.clone()], (progress, width), Pace::Slow, move |project, store| {
            let made = || outline_of_run(project, store, &reading.run).into();
            Drawing::of_run(outline.unwrap_or_else(made), &reading, now, width)
        });
    }

    pub fn drawing(&self, id: &str) -> Option<&Drawing> {
        self.drawings.get(id)
    }

    /// A page of the viewer with that number. Those of other viewers are forgotten.
    pub fn want_sheet(&mut self, viewer: u64, subject: &Subject, page: Page, width: usize) {
        self.sheets.retain(|(owner, _)| *owner == viewer);
        let run = subject.run().and_then(|id| self.run(id));
        if run.is_some_and(|run| !self.is_loaded(&run.id)) {
            return;
        }
        let reading = run.and_then(|run| self.shared_reading(&run.id));
        let run = reading.as_ref().map(|reading| &reading.run).or(run).cloned();
        let is_ticking = run.as_ref().is_some_and(Run::is_live) && page.shows_the_time();
        let progress = run.as_ref().map(Progress::of);
        let stamp = SheetStamp { width, progress, round: is_ticking.then_some(self.round) };
        let (subject, now) = (subject.clone(), self.now);
        want!(self.sheets[(viewer, page)], stamp, Pace::Slow, move |project, store| {
            let (run, reading) = (run.as_ref(), reading.as_deref());
            pages::make(&Sources { project, store, run, reading, now }, &subject, page, width)
                .into()
        });
    }

    pub fn sheet(&self, viewer: u64, page: Page) -> Option<&Arc<Sheet>> {
        self.sheets.get(&(viewer, page))
    }
}
