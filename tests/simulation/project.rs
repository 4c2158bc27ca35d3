//! What lasts from one attempt to the next: the disk, the journal and the world outside.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use fastrand::Rng;
use moonflow::engine::crash::{self, Heard};
use moonflow::engine::history::History;
use moonflow::engine::person::{self, Choice};
use moonflow::engine::protocol::{Conclusion, Entry, Lookups};
use moonflow::engine::records::Records;
use moonflow::engine::{Commands, Setup};
use moonflow::model::facts::{Fact, Rewrite};
use moonflow::model::files::FilePath;
use moonflow::model::{Call, CallId, CallKind, Standing, Totals};
use serde_json::Value;

use crate::files::{self, Disk, Texts, Tree, path};
use crate::jobs::{NOTE, Step, item_file};
use crate::script::{ITEMS, Task, Workflow};
use crate::{attempt, trace};

#[derive(Debug, Clone, Copy, Default)]
pub struct Faults {
    pub crash_at: Option<usize>,
    /// The guardian dies with the run.
    pub is_power_cut: bool,
    pub cancel_at: Option<usize>,
    pub failure_rate: f32,
    pub failures_pause: bool,
}

#[derive(Clone, Default)]
pub struct Journal {
    pub calls: BTreeMap<CallId, Call>,
    results: HashMap<CallId, Value>,
    facts: Vec<Fact>,
    /// What each agent had left to do when its session was last saved.
    pub sessions: HashMap<CallId, VecDeque<Step>>,
}

pub struct Stored {
    results: HashMap<CallId, Value>,
    sessions: HashSet<CallId>,
}

pub struct Past {
    pub records: Records,
    pub history: History,
    pub known: Tree,
}

#[derive(Clone)]
pub struct Project {
    pub workflow: Workflow,
    pub disk: Disk,
    pub first: Tree,
    pub journal: Journal,
    pub heard: Vec<Heard>,
    pub now: i64,
    pub step_ms: i64,
    /// How many steps the last attempt took.
    pub steps: usize,
    attempts: u32,
    crashed_at: i64,
    /// The effects outside the project, by site and item.
    pub published: Vec<(u32, usize)>,
    pub has_kept_a_command: bool,
    /// For a clean run: the person's notes, each after the site that last wrote its file.
    pub notes_to_add: Vec<(FilePath, u32)>,
    /// The agents that have finished, and how many had seen just what a stored answer had.
    pub paid: usize,
    pub paid_needlessly: usize,
    last_seen: HashMap<Task, (CallId, String)>,
}

impl Journal {
    pub fn add(&mut self, entry: Entry) {
        match entry {
            Entry::Shown(call) | Entry::Kept(call) => drop(self.calls.insert(call.id, *call)),
            Entry::Result(call, value) => drop(self.results.insert(call, value)),
            Entry::Fact(fact) => {
                trace(format_args!("    {}", serde_json::json!(fact)));
                self.facts.push(fact);
            }
            Entry::Log(entry) => trace(format_args!("    {}", entry.message)),
        }
    }

    fn add_facts(&mut self, history: &mut History) {
        history.take_unsaved().into_iter().for_each(|fact| self.add(Entry::Fact(fact)));
    }

    pub fn lookups(&self) -> Stored {
        Stored { results: self.results.clone(), sessions: self.sessions.keys().copied().collect() }
    }
}

impl Lookups for Stored {
    fn request(&self, _: CallId) -> Option<Value> {
        None
    }

    fn result(&self, call: CallId) -> Result<Option<Value>, String> {
        Ok(self.results.get(&call).cloned())
    }

    fn has_session(&self, call: CallId) -> bool {
        self.sessions.contains(&call)
    }

    fn has_sandbox(&self) -> bool {
        true
    }
}

pub fn first_files(rng: &mut Rng) -> Tree {
    let mut disk = Disk::default();
    for item in 0..ITEMS {
        let state = if rng.bool() { "bug" } else { "fine" };
        disk.write(&item_file(item), Some(format!("f\n{state}\nnotes\nend")), 0);
        disk.write(&path(&format!("src/g{item}")), Some("g\nend".into()), 0);
    }
    disk.write(&path("src/shared"), Some("line\n".repeat(ITEMS)), 0);
    disk.commit(0);
    disk.files
}

impl Project {
    pub fn new(workflow: Workflow, first: Tree, step_ms: i64) -> Self {
        let mut disk = Disk::default();
        disk.files = first.clone();
        Self {
            workflow,
            disk,
            first,
            journal: Journal::default(),
            heard: Vec::new(),
            now: 10_000,
            step_ms,
            steps: 0,
            attempts: 0,
            crashed_at: 0,
            published: Vec::new(),
            has_kept_a_command: false,
            notes_to_add: Vec::new(),
            paid: 0,
            paid_needlessly: 0,
            last_seen: HashMap::new(),
        }
    }

    pub fn add_notes_after(&mut self, task: &Task, file: &FilePath) {
        if self.notes_to_add.contains(&(file.clone(), task.site)) {
            self.disk.change_line(file, NOTE, " mine", self.now);
        }
    }

    pub fn note_finished(&mut self, task: &Task, call: CallId, seen: String) {
        if task.kind().0 == CallKind::Agent {
            self.paid += 1;
            let last = self.last_seen.insert(task.clone(), (call, seen.clone()));
            let was_stored = |(id, last): (CallId, String)| {
                let record = self.journal.calls.get(&id);
                last == seen && record.is_some_and(|it| it.is_done() && it.attempt < self.attempts)
            };
            if last.is_some_and(was_stored) {
                trace(format_args!("  call {call} was needless"));
                self.paid_needlessly += 1;
            }
        }
    }

    /// Runs or resumes. `choice` is for edits that have been undone; the files that it was made
    /// for come back.
    pub fn attempt(
        &mut self,
        rng: &mut Rng,
        faults: Faults,
        choice: Choice,
    ) -> (Option<(Conclusion, Totals)>, Vec<FilePath>) {
        self.now += 10_000;
        let mut past = self.compare_with_disk();
        let doubt = person::take_in(&mut past.history, &past.records, &Texts);
        assert!(doubt.conflicting.is_empty(), "the person's changes never conflict here");
        let undone = doubt.undone.iter().map(|change| change.edit.path.clone()).collect();
        doubt.choose(choice, &mut past.history);
        self.journal.add_facts(&mut past.history);
        self.heard.clear();
        self.attempts += 1;
        let setup = Setup {
            attempt: self.attempts,
            script: format!("{:?}", self.workflow),
            max_agents: 1000,
            commands: self.word_on_commands(),
            ..Setup::default()
        };
        let ended = attempt::run(self, rng, setup, past, faults);
        self.crashed_at = self.now;
        if ended.is_none() && !faults.is_power_cut {
            self.settle_as_guardian();
        }
        self.now += 10_000;
        (ended, undone)
    }

    /// A person looks at the world outside, and lets those run again that have not happened.
    fn word_on_commands(&mut self) -> Option<Commands> {
        let records = Records::new(self.journal.calls.values().cloned().collect());
        let asked = records.unasked().filter(|it| it.journal.standing == Standing::AwaitsConsent);
        let has_happened = |call: &Call| {
            self.published.iter().any(|(site, item)| call.label == format!("Publish {site} {item}"))
        };
        let must_keep = Vec::from_iter(asked.map(has_happened)).into_iter().max()?;
        self.has_kept_a_command |= must_keep;
        Some(if must_keep { Commands::Keep } else { Commands::Again })
    }

    fn compare_with_disk(&mut self) -> Past {
        let mut history = History::new(self.journal.facts.clone());
        let heard = if history.is_unsettled() { &self.heard[..] } else { &[] };
        let mut calls: Vec<Call> = self.journal.calls.values().cloned().collect();
        for call in crash::complete_records(&mut calls, heard, history.version()) {
            self.journal.add(Entry::Kept(call.into()));
        }
        let (records, mut known) = (Records::new(calls), files::known(&self.first, &history));
        let sightings = self.disk.look(&mut known, None);
        crash::note_changes(&mut history, &records, heard, sightings, self.crashed_at);
        Past { records, history, known }
    }

    fn settle_as_guardian(&mut self) {
        let Past { records, history, .. } = self.compare_with_disk();
        if !history.is_unsettled() {
            return;
        }
        let mut tree = crash::put_back(history, &records, self.attempts, &Texts);
        for write in Vec::<Rewrite>::from_iter(tree.writes()) {
            let text = write.edit.after.as_ref().map(|content| content.0.to_string());
            self.disk.write(&write.edit.path, text, self.now);
            tree.written(write);
        }
        tree.history.add(Fact::Settled);
        self.journal.add_facts(&mut tree.history);
    }

    /// Whether a call has changed the file, and a power cut has kept that out of the journal.
    pub fn has_unrecorded_change(&self, file: &FilePath) -> bool {
        let known = files::known(&self.first, &History::new(self.journal.facts.clone()));
        known.get(file) != self.disk.files.get(file)
    }

    /// The site of the finished call whose edit a file holds last, as a resume will see it.
    pub fn last_finished_writer(&self, file: &FilePath) -> Option<u32> {
        let Past { records, history, .. } = self.clone().compare_with_disk();
        let last = history.last_writer(file, history.version())?;
        let earlier = history.of_path(file).rev().flat_map(|change| change.calls()).copied();
        let writers = [last].into_iter().chain(earlier.filter(|&id| records.is_current(id)));
        writers.filter_map(|id| records.get(id)).find(|writer| writer.is_done())?.node
    }
}
