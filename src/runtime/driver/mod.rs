//! One attempt at a run. Everything that happens reaches it as a message, in one order.
//!
//! A request is answered from a record (`requests`) or launched (`launching`). A live result is
//! committed, and only then handed to the script (`results`).

mod activity;
mod events;
mod launching;
mod requests;
mod results;
mod stopping;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use moonflow_graphs::plan::Plan;
use moonflow_vm::{Outcome, RequestId, Turn};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;

pub use self::stopping::Conclusion;
use super::ask::Questions;
use super::clock::Clock;
use super::ended::Ended;
use super::file_work::FileWork;
use super::ledger::{Committed, Ledger};
use super::script::Script;
use super::work::{Intent, Resolver};
use super::world::{News, World};
use crate::engine::failures::Failures;
use crate::engine::key::Keys;
use crate::engine::replay::{Rank, Reason, Replay};
use crate::engine::spinning::Spinning;
use crate::model::{Call, Launch, Record};
use crate::process::Secrets;
use crate::project::Project;

const TICK: Duration = Duration::from_millis(100);

pub enum Message {
    Turn(Turn),
    Agent(u32, News),
    Ended(u32, Ended),
    Committed(Box<Committed>),
    Signal,
}

#[derive(Clone)]
pub struct Outbox(UnboundedSender<Message>);

impl Outbox {
    pub fn open() -> (Self, UnboundedReceiver<Message>) {
        let (sender, inbox) = unbounded_channel();
        (Self(sender), inbox)
    }

    /// Once the run has ended, nobody needs to hear.
    pub fn send(&self, message: Message) {
        self.0.send(message).ok();
    }
}

/// What an attempt works with.
pub struct Parts<'a> {
    pub project: &'a Project,
    pub launch: &'a Launch,
    pub attempt: u32,
    pub plan: Arc<Plan>,
    pub script: Script,
    pub resolver: Resolver,
    pub keys: Keys,
    pub replay: Replay,
    pub ledger: Ledger<'a>,
    pub world: World,
    pub questions: Questions,
    pub secrets: Secrets,
}

pub struct Driver<'a> {
    pub parts: Parts<'a>,
    clock: Clock,
    earlier_elapsed_ms: u64,
    failures: Failures,
    spinning: Spinning,
    sub_workflows: HashMap<RequestId, SubWorkflow>,
    /// The requests that the script still waits for, and their calls once launched.
    awaited: HashMap<RequestId, Option<u32>>,
    /// Reused results. Nothing is launched until all are delivered.
    replayed: BTreeMap<Rank, Ready>,
    /// How to run the idle timers among those, should they turn out to guard a new call.
    idle_timers: HashMap<RequestId, Held>,
    /// The timer that began the script's current turn.
    fired: Option<Call>,
    held: VecDeque<Held>,
    open: BTreeMap<u32, Open>,
    /// The cancelled items of an `agents()` call. What handles its error must not overlap them.
    stopping_items: HashSet<u32>,
    /// File calls run one at a time, in the order in which they were made.
    file_lane: VecDeque<(u32, FileWork)>,
    file_in_hand: Option<u32>,
    /// Results on their way to the disk, and then to the script.
    committing: HashMap<u32, Ready>,
    committed: VecDeque<Ready>,
    /// Failed calls, on which a retry or a broken branch may yet leave a mark.
    failed: HashMap<u32, Call>,
    failed_requests: HashMap<RequestId, u32>,
    turns: u64,
    last_call: u32,
    last_agent: u32,
    agents_launched: u32,
    has_refused: bool,
    conclusion: Option<Conclusion>,
    signals: u32,
}

struct SubWorkflow {
    name: String,
    key: String,
    plan: Arc<Plan>,
}

/// A call that will be launched.
struct Held {
    request: RequestId,
    call: Call,
    intent: Intent,
    earlier: Option<Box<(Record, Reason)>>,
}

/// A call that has been launched.
struct Open {
    request: RequestId,
    call: Call,
    cancel: CancellationToken,
    timer: Option<Duration>,
    /// A sub-workflow's, which is loaded afresh and never stored.
    plan: Option<Arc<Plan>>,
    /// For a read, what its last try found, and since which attempt.
    found_before: Option<(serde_json::Value, u32)>,
    /// The latest attempt in which an earlier try at it may have edited files.
    edited_before: u32,
    activity: activity::Activity,
}

struct Ready {
    request: RequestId,
    call: Call,
    outcome: Outcome,
}

impl<'a> Driver<'a> {
    pub fn new(parts: Parts<'a>) -> Self {
        Self {
            earlier_elapsed_ms: parts.ledger.totals.elapsed_ms,
            last_call: parts.replay.last_call,
            last_agent: parts.replay.last_agent,
            parts,
            clock: Clock::start(),
            failures: Failures::default(),
            spinning: Spinning::default(),
            sub_workflows: HashMap::new(),
            awaited: HashMap::new(),
            replayed: BTreeMap::new(),
            idle_timers: HashMap::new(),
            fired: None,
            held: VecDeque::new(),
            open: BTreeMap::new(),
            stopping_items: HashSet::new(),
            file_lane: VecDeque::new(),
            file_in_hand: None,
            committing: HashMap::new(),
            committed: VecDeque::new(),
            failed: HashMap::new(),
            failed_requests: HashMap::new(),
            turns: 0,
            agents_launched: 0,
            has_refused: false,
            conclusion: None,
            signals: 0,
        }
    }

    /// Runs until the attempt has ended and all that it launched has stopped.
    pub async fn run(&mut self, inbox: &mut UnboundedReceiver<Message>) -> Conclusion {
        let mut ticks = tokio::time::interval_at(tokio::time::Instant::now() + TICK, TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            self.advance();
            let is_quiet = self.open.is_empty() && self.parts.ledger.is_settled();
            if let Some(conclusion) = self.conclusion.take_if(|_| is_quiet) {
                self.refresh_totals();
                return self.unless_a_write_failed(conclusion);
            }
            let due = self.next_timer(inbox.is_empty());
            tokio::select! {
                biased;
                _ = ticks.tick() => self.tick(),
                Some(message) = inbox.recv() => {
                    self.handle(message);
                    while let Ok(message) = inbox.try_recv() {
                        self.handle(message);
                    }
                }
                () = sleep_until(due) => self.fire_timer(),
            }
        }
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Turn(turn) => self.on_turn(turn),
            Message::Agent(id, news) => self.on_news(id, news),
            Message::Ended(id, ended) => self.on_ended(id, ended),
            Message::Committed(committed) => self.on_committed(*committed),
            Message::Signal => self.on_signal(),
        }
    }

    fn advance(&mut self) {
        while self.conclusion.is_none() && !self.parts.script.is_busy() {
            if let Some((_, ready)) = self.replayed.pop_first() {
                self.retrace(ready);
            } else if let Some(held) = self.held.pop_front_if(|_| self.stopping_items.is_empty()) {
                self.launch(held);
            } else if let Some(ready) = self.committed.pop_front() {
                self.deliver(ready);
            } else {
                break;
            }
        }
        self.advance_file_lane();
        self.commit(false);
    }

    /// A dry run does not wait: once nothing else can happen, it is time.
    fn next_timer(&self, has_no_mail: bool) -> Option<tokio::time::Instant> {
        let due = self.clock.next_due()?;
        if self.parts.world.real().is_some() {
            return Some(due);
        }
        let is_idle = has_no_mail && !self.parts.script.is_busy();
        is_idle.then(|| due.min(tokio::time::Instant::now()))
    }

    fn fire_timer(&mut self) {
        if let Some(id) = self.clock.fire() {
            self.on_ended(id, Ended::value(serde_json::Value::Null));
        }
        self.enforce_timeout();
    }

    fn tick(&mut self) {
        for (id, ended) in self.parts.questions.poll(&mut *self.parts.ledger.watcher) {
            self.on_ended(id, ended);
        }
        self.enforce_timeout();
        match self.parts.script.watch() {
            Ok(None) => {}
            Ok(Some(note)) => self.log(crate::model::LogKind::Note, &note),
            Err(error) => self.stop(Conclusion::Failed(format!("{error:#}"))),
        }
        self.show_activity();
        self.refresh_totals();
        self.parts.ledger.watcher.tick(&self.parts.ledger.totals);
        self.commit(true);
    }

    fn refresh_totals(&mut self) {
        let totals = &mut self.parts.ledger.totals;
        totals.elapsed_ms = self.earlier_elapsed_ms + self.clock.elapsed().as_millis() as u64;
        totals.integrity = self.failures.integrity();
        totals.waiting_questions = self.parts.questions.len() as u32;
        if let Some(runner) = self.parts.world.real().and_then(|real| real.runner()) {
            totals.spend = runner.spend();
        }
    }

    fn commit(&mut self, is_tick: bool) {
        self.refresh_totals();
        let Some(commit) = self.parts.ledger.due(is_tick) else { return };
        let (outbox, blocks) = (self.parts.world.outbox.clone(), commit.blocks());
        let run = move || outbox.send(Message::Committed(commit.run().into()));
        if blocks {
            tokio::task::spawn_blocking(run);
        } else {
            run();
        }
    }
}

async fn sleep_until(due: Option<tokio::time::Instant>) {
    match due {
        Some(due) if due > tokio::time::Instant::now() => tokio::time::sleep_until(due).await,
        Some(_) => {}
        None => std::future::pending().await,
    }
}
