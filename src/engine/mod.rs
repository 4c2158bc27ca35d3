//! The rules of a run: keys, reuse, order, limits and failures. docs/resume.md explains them.
//!
//! [`Engine::step`] takes an event and gives commands. It has no files, SQL, tasks or clock, so the
//! same events always give the same commands.
//!
//! A call goes through the stages of [`Stage`]: it is asked for (`asking`), then either answered by
//! a record (`reusing`) or started (`launching`) and followed to its end (`running`), and its result
//! is committed and delivered (`delivering`).

#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod asking;
mod authors;
pub mod branches;
pub mod budget;
mod consent;
pub mod crash;
mod delivering;
mod disk;
pub mod estimate;
mod failures;
pub mod footprint;
pub mod forecast;
pub mod history;
pub mod key;
mod launching;
mod line_groups;
mod lookalikes;
pub mod looks;
pub mod person;
pub mod protocol;
pub mod records;
mod reusing;
mod running;
mod sharing;
mod spinning;
pub mod staging;
mod stopping;
pub mod tree;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use moonflow_vm::RequestId;

use self::asking::Sessions;
pub use self::consent::Commands;
use self::disk::DiskWork;
use self::failures::Failures;
use self::history::History;
pub use self::key::hash;
use self::person::Unmerged;
use self::protocol::{Answer, Command, CommitId, Conclusion, Ended, Entry, Event, Intent, Lookups};
use self::records::{LineId, Rank, Records};
use self::reusing::Reason;
use self::spinning::Spinning;
use self::tree::Tree;
use crate::model::facts::Fact;
use crate::model::files::{Contents, FilePath};
use crate::model::{Call, CallId, LogEntry, LogKind, Totals};

/// The most agents that a person may allow one attempt.
pub const MOST_AGENTS: u32 = 100_000;

/// What holds for the whole of an attempt.
#[derive(Debug, Clone, Default)]
pub struct Setup {
    pub attempt: u32,
    /// A hash of the script and its input.
    pub script: String,
    pub max_agents: u32,
    pub keep_failures: bool,
    pub keep_stale: bool,
    /// The person's word on the commands that the attempt before asked about.
    pub commands: Option<Commands>,
    /// Somebody can answer questions.
    pub can_ask: bool,
    pub is_at_terminal: bool,
    /// Its calls work on copies of the files, and tell what they read only as they end.
    pub is_remote: bool,
    /// The attempt before this one, if it failed.
    pub failed_attempt: Option<u32>,
    /// What the person types to resume this run.
    pub resume_command: String,
    /// The workflows and their settings: see [`looks::Comparison`].
    pub own_files: Vec<FilePath>,
}

pub struct Engine<'a> {
    setup: Setup,
    pub totals: Totals,
    lookups: &'a dyn Lookups,
    records: Records,
    tree: Tree<'a>,
    unmerged: Unmerged,
    disk: DiskWork,
    replay: Replay,
    calls: BTreeMap<RequestId, Open>,
    queues: Queues,
    sessions: Sessions,
    failures: Failures,
    /// Delivered failures, on which a retry or a broken branch may yet leave a mark.
    failed: HashMap<CallId, Call>,
    failed_requests: HashMap<RequestId, CallId>,
    spinning: Spinning,
    script: ScriptState,
    /// Agents that were reused for their edits, although other files have changed under their shells.
    outdated_testers: Vec<String>,
    counts: Counts,
    commits: Commits,
    phase: Phase,
    now_ms: i64,
    commands: Vec<Command>,
}

/// A call whose result the script does not have yet.
struct Open {
    call: Call,
    intent: Intent,
    /// The earlier tries at it.
    line: Option<Claim>,
    /// False once the script has stopped waiting for it.
    is_awaited: bool,
    stage: Stage,
}

#[derive(Clone, Copy)]
struct Claim {
    line: LineId,
    /// The same item made it.
    is_own: bool,
}

enum Stage {
    /// For the call before it in its session.
    Parked,
    /// For a record or a launch, with the reason why its record would not do.
    Waiting(Option<Reason>),
    /// For the disk to match, and for the journal to have it.
    Starting {
        plan: launching::Plan,
        commit: CommitId,
    },
    Running(running::Running),
    /// It has ended, and waits until its changes to the disk are known.
    Checking {
        running: running::Running,
        ended: Box<Ended>,
    },
    /// For the journal to have its result, and then for its turn.
    Ready {
        answer: Answer,
        commit: CommitId,
    },
}

/// The order in which calls leave their stages. A request here may have left by another way.
#[derive(Default)]
struct Queues {
    with_record: BTreeSet<(Rank, RequestId)>,
    /// Their records did not hold at this revision of the tree, but may after more are reused.
    outdated: (u64, Vec<(Rank, RequestId)>),
    to_launch: BTreeSet<RequestId>,
    over_limit: BTreeSet<RequestId>,
    starting: VecDeque<RequestId>,
    in_flight: BTreeSet<RequestId>,
    checking: Vec<RequestId>,
    ready: VecDeque<RequestId>,
    /// The reused result in `ready`. What it leads to comes before any other reuse or launch.
    reused: Option<RequestId>,
    /// Cancelled items of an `agents()` call. What handles its error must not overlap them.
    stopping_items: BTreeSet<RequestId>,
}

struct Replay {
    /// Nothing is new yet, so the last attempt's results need no checking.
    is_retracing: bool,
    /// The results of this attempt and of later ones belong to the last attempt's line of events.
    last_divergence: u32,
    is_script_the_same: bool,
}

enum ScriptState {
    /// With the timer that began its turn, if one did.
    Busy(Option<Box<Call>>),
    Waiting,
}

#[derive(Default)]
struct Counts {
    last_call: CallId,
    last_agent: u32,
    agents_launched: u32,
    calls_launched: u32,
    turns: u64,
}

#[derive(Default)]
struct Commits {
    asked: CommitId,
    done: CommitId,
}

enum Phase {
    Going,
    /// Waiting for what is in flight.
    Stopping(Conclusion),
    /// Putting the disk in order.
    Settling(Conclusion),
    /// Only waiting for what is in flight, since nothing can be recorded.
    Broken(String),
    Finished,
}

impl<'a> Engine<'a> {
    /// The script is taken to have been started. `history` has the disk as it is.
    pub fn new(
        setup: Setup,
        totals: Totals,
        records: Records,
        mut history: History,
        lookups: &'a dyn Lookups,
        contents: &'a dyn Contents,
    ) -> Self {
        let is_script_the_same = history.is_script_the_same(&setup.script) != Some(false);
        let is_unchanged = is_script_the_same && !history.has_news_from_the_person();
        let last_divergence = history.last_divergence();
        history.add(Fact::Began { attempt: setup.attempt, script: setup.script.clone() });
        let counts = Counts {
            last_call: records.all().map(|call| call.id).fold(history.last_call(), CallId::max),
            last_agent: records
                .all()
                .filter_map(|it| Some(it.agent.as_ref()?.id))
                .max()
                .unwrap_or(0),
            ..Counts::default()
        };
        let mut engine = Self {
            unmerged: Unmerged::of(&history, &records),
            disk: DiskWork::default(),
            replay: Replay { is_retracing: true, last_divergence, is_script_the_same },
            tree: Tree::new(history, contents),
            calls: BTreeMap::new(),
            queues: Queues::default(),
            sessions: Sessions::default(),
            failures: Failures::default(),
            failed: HashMap::new(),
            failed_requests: HashMap::new(),
            spinning: Spinning::default(),
            outdated_testers: Vec::new(),
            script: ScriptState::Busy(None),
            commits: Commits::default(),
            phase: Phase::Going,
            now_ms: 0,
            commands: Vec::new(),
            setup,
            totals,
            lookups,
            records,
            counts,
        };
        if !is_unchanged {
            engine.diverge();
        }
        if !person::rewind(&mut engine.tree, &mut engine.unmerged) {
            engine.pause_for_conflict();
        }
        engine
    }

    pub fn step(&mut self, event: Event, now_ms: i64) -> Vec<Command> {
        self.now_ms = now_ms;
        match event {
            Event::Turn(turn) => self.on_turn(turn),
            Event::Activity { request, activity, at_ms } => {
                self.on_activity(request, activity, at_ms)
            }
            Event::Used(request, uses) => self.on_uses(request, uses),
            Event::Spent(request, usage) => self.on_spent(request, usage),
            Event::Ended(request, ended) => self.on_ended(request, ended),
            Event::Noticed { paths, sightings } => {
                self.note_sightings(sightings);
                paths.iter().for_each(|path| self.disk.authors.checked(path));
            }
            Event::Checked { snapshot, sightings } => self.on_checked(snapshot, sightings),
            Event::Staging(seen) => staging::note(&mut self.tree.history, &seen),
            Event::Written { made, sightings } => self.on_written(made, sightings),
            Event::Committed(commit) => self.commits.done = commit.max(self.commits.done),
            Event::MayTakeCommitsOff(may) => self.on_commits_answer(may),
            Event::Control(control) => self.on_control(control),
            Event::Stop(conclusion) => self.stop(conclusion),
            Event::Broke(cause) => self.on_broke(cause),
        }
        self.advance();
        self.save_facts();
        self.totals.integrity = self.failures.integrity();
        std::mem::take(&mut self.commands)
    }

    fn advance(&mut self) {
        if matches!((&self.phase, &self.script), (Phase::Going, ScriptState::Waiting)) {
            if self.queues.reused.is_none() && !self.disk.is_writing() && !self.reuse_next() {
                self.launch_waiting();
            }
            self.deliver_next();
        }
        self.start_launched();
        self.pause_at_limit();
        self.settle_when_idle();
        self.check_disk();
    }

    /// A call that is in flight or waits for its start.
    pub fn call(&self, request: RequestId) -> Option<&Call> {
        self.calls.get(&request).map(|open| &open.call)
    }

    /// What the attempt's calls have changed in the project so far, in order.
    pub fn edits_made(&self) -> &[crate::model::files::Edit] {
        &self.tree.made
    }

    /// The request of an agent that is queued or at work.
    pub fn live_agent(&self, number: u32) -> Option<RequestId> {
        let is_it = |request: &RequestId| {
            self.calls.get(request).is_some_and(|open| {
                matches!(open.stage, Stage::Running(_))
                    && open.call.agent.as_ref().is_some_and(|agent| agent.id == number)
            })
        };
        self.queues.in_flight.iter().copied().find(is_it)
    }

    /// Something is new, so records are checked from here on.
    fn diverge(&mut self) {
        if std::mem::take(&mut self.replay.is_retracing) {
            self.tree.history.add(Fact::Diverged { attempt: self.setup.attempt });
        }
    }

    fn save_facts(&mut self) {
        let facts = self.tree.history.take_unsaved();
        self.commands.extend(facts.into_iter().map(|fact| Command::Journal(Entry::Fact(fact))));
    }

    /// Asks for a commit of everything so far.
    fn commit(&mut self, is_durable: bool) -> CommitId {
        self.save_facts();
        self.commits.asked.0 += 1;
        self.commands.push(Command::Commit { id: self.commits.asked, is_durable });
        self.commits.asked
    }

    fn show(&mut self, call: Call) {
        self.commands.push(Command::Journal(Entry::Shown(call.into())));
    }

    fn keep(&mut self, call: Call) {
        self.commands.push(Command::Journal(Entry::Kept(call.into())));
    }

    fn log(&mut self, kind: LogKind, message: String) {
        let entry = LogEntry { time: self.now_ms, kind, message, ..LogEntry::default() };
        self.commands.push(Command::Journal(Entry::Log(entry)));
    }
}
