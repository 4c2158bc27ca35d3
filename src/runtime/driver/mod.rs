//! The loop of one attempt. Everything that happens reaches it as a message, in one order. It hands
//! each to the engine, and carries out the commands that come back.

mod activity;
mod commands;
mod directives;
mod turns;
mod worktrees;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use moonflow_vm::{RequestId, Site, Turn};
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::MissedTickBehavior;

use self::activity::Streamed;
use self::commands::{OWN_QUESTION, Stopper};
use self::turns::SubWorkflow;
use super::ask::Questions;
use super::checkpoints::Checkpoints;
use super::clock::Clock;
use super::control::Mailbox;
use super::disk::Disk;
use super::executor::{Executor, News};
use super::ledger::{Committed, Ledger};
use super::past::Stored;
use super::prepare::Prepared;
use super::script::Script;
use super::trace::Tracer;
use super::work::{Resolver, Work};
use crate::engine::Engine;
use crate::engine::protocol::{Conclusion, Ended, Entry, Event};
use crate::model::{CallId, Launch, LogKind, PauseCause, Totals, format};

const TICK: Duration = Duration::from_millis(100);
/// Nobody watches such a run, and one machine may have hundreds.
const TICK_ON_A_WORKER: Duration = Duration::from_millis(500);

pub enum Message {
    Engine(Event),
    Turn(Turn),
    News(RequestId, News),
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

    pub fn tell(&self, event: Event) {
        self.send(Message::Engine(event));
    }
}

/// What an attempt works with.
pub struct Parts<'a> {
    pub prepared: &'a Prepared,
    pub engine: Engine<'a>,
    pub stored: &'a Stored,
    pub script: Script,
    pub executor: Box<dyn Executor>,
    pub disk: Arc<Disk>,
    pub ledger: Ledger<'a>,
    pub outbox: Outbox,
    /// A dry run has none.
    pub mailbox: Option<Mailbox>,
}

pub struct Driver<'a> {
    prepared: &'a Prepared,
    engine: Engine<'a>,
    stored: &'a Stored,
    script: Script,
    executor: Box<dyn Executor>,
    disk: Arc<Disk>,
    ledger: Ledger<'a>,
    outbox: Outbox,
    mailbox: Option<Mailbox>,
    /// With the limits as they are now.
    launch: Launch,
    resolver: Resolver<'a>,
    checkpoints: Checkpoints,
    questions: Questions,
    clock: Clock,
    sub_workflows: HashMap<RequestId, SubWorkflow>,
    /// For [`Intent::script_sites`](crate::engine::protocol::Intent), by the name of the workflow.
    script_sites: HashMap<Option<String>, Arc<BTreeSet<String>>>,
    /// What each request asks for, until it has started.
    work: HashMap<RequestId, Work>,
    stoppers: HashMap<RequestId, Stopper>,
    streamed: HashMap<RequestId, Streamed>,
    has_been_signalled: bool,
    conclusion: Option<Conclusion>,
}

impl<'a> Driver<'a> {
    pub fn new(parts: Parts<'a>) -> Self {
        let Parts { prepared, engine, stored, script, executor, disk, ledger, outbox, mailbox } =
            parts;
        let Prepared { order, project, run_id, run_dir, .. } = prepared;
        Self {
            resolver: Resolver::new(prepared, Arc::clone(&disk)),
            checkpoints: Checkpoints::default(),
            questions: Questions::new(order.audience, project, run_id, run_dir),
            clock: Clock::start(),
            sub_workflows: HashMap::new(),
            script_sites: HashMap::new(),
            work: HashMap::new(),
            stoppers: HashMap::new(),
            streamed: HashMap::new(),
            has_been_signalled: false,
            conclusion: None,
            launch: prepared.launch.clone(),
            mailbox,
            prepared,
            engine,
            stored,
            script,
            executor,
            disk,
            ledger,
            outbox,
        }
    }

    /// Runs until the attempt has ended and all that it launched has stopped.
    pub async fn run(
        mut self,
        inbox: &mut UnboundedReceiver<Message>,
    ) -> (Conclusion, Totals, Ledger<'a>) {
        let is_on_a_worker = self.prepared.order.assignment.is_for_a_worker();
        let tick = if is_on_a_worker { TICK_ON_A_WORKER } else { TICK };
        let mut ticks = tokio::time::interval_at(tokio::time::Instant::now() + tick, tick);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut conclusion = loop {
            if let Some(conclusion) = self.conclusion.take_if(|_| !self.ledger.is_busy()) {
                break conclusion;
            }
            let gathered = self.ledger.gathers_until(&self.engine.totals);
            if gathered.is_none() {
                self.commit(false);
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
                () = sleep_until(gathered) => {}
            }
        };
        if matches!(conclusion, Conclusion::Completed(_)) {
            self.executor.note_completion();
        }
        for warning in self.executor.shutdown().await {
            self.log(LogKind::Warning, warning);
        }
        match super::worktrees::tidy(&self.disk) {
            Ok(kept) => kept.into_iter().for_each(|line| self.log(LogKind::Note, line)),
            Err(error) => {
                self.log(LogKind::Warning, format!("cannot tidy the worktrees: {error:#}"))
            }
        }
        self.refresh_totals();
        if let Conclusion::Paused(pause) = &mut conclusion
            && pause.cause == PauseCause::Spending
        {
            // With the final figures, so that the command which it gives gets past them.
            let resume = crate::project::settings::resume_command(&self.prepared.run_id);
            let (limits, spend) = (&self.launch.limits, self.engine.totals.spend);
            if let Some(latest) = super::agent::pause_at_limit(limits, spend, &resume) {
                pause.words = latest.words;
            }
        }
        (conclusion, self.engine.totals, self.ledger)
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Engine(event) => self.step(event),
            Message::Turn(turn) => {
                self.script.turn_ended();
                self.clock.begin_turn();
                let turn = self.translate(turn);
                self.step(Event::Turn(turn));
            }
            Message::News(request, news) => self.on_news(request, news),
            Message::Committed(committed) => match self.ledger.committed(*committed) {
                Ok(commit) => commit.into_iter().for_each(|id| self.step(Event::Committed(id))),
                Err(error) => self.step(Event::Broke(format!("{error:#}"))),
            },
            Message::Signal => {
                if std::mem::replace(&mut self.has_been_signalled, true) {
                    self.executor.kill_at_once();
                }
                self.step(Event::Stop(Conclusion::Cancelled));
            }
        }
    }

    fn step(&mut self, event: Event) {
        match &event {
            Event::Spent(request, _) => {
                self.streamed.entry(*request).or_default().has_changed = true
            }
            Event::Ended(request, ended) => self.note_end(*request, ended),
            _ => {}
        }
        for command in self.engine.step(event, self.clock.now_ms()) {
            self.carry_out(command);
        }
    }

    fn note_end(&mut self, request: RequestId, ended: &Ended) {
        self.stoppers.remove(&request);
        self.streamed.remove(&request);
        if let Some(Value::String(answer)) = &ended.result
            && self.engine.call(request).is_some_and(|call| call.is_secret())
        {
            self.ledger.secrets.add(answer);
        }
    }

    /// A collector that is set up wrongly costs the run its trace, and nothing more.
    pub fn start_trace(&mut self) {
        match Tracer::start(self.prepared, &self.ledger.secrets) {
            Ok(None) => {}
            Ok(Some(tracer)) => {
                self.log(LogKind::Note, format!("Its trace is {}.", tracer.trace_id()));
                self.ledger.tracer = Some(tracer);
            }
            Err(error) => self.log(LogKind::Warning, format!("No trace is sent: {error:#}")),
        }
    }

    pub fn log(&mut self, kind: LogKind, message: String) {
        self.ledger.add(Entry::Log(self.entry(Site::default(), kind, message, None)));
    }

    /// A dry run does not wait: once nothing else can happen, it is time.
    fn next_timer(&self, has_no_mail: bool) -> Option<tokio::time::Instant> {
        let due = self.clock.next_due()?;
        if !self.disk.is_dry {
            return Some(due);
        }
        let is_idle = has_no_mail && !self.script.is_busy();
        is_idle.then(|| due.min(tokio::time::Instant::now()))
    }

    fn fire_timer(&mut self) {
        if let Some(request) = self.clock.fire() {
            self.step(Event::Ended(request, Ended::value(Value::Null).into()));
        }
        self.enforce_timeout();
    }

    fn tick(&mut self) {
        self.take_directives();
        for (call, ended) in self.questions.poll(self.ledger.watcher) {
            self.on_answer(call, ended);
        }
        self.enforce_timeout();
        match self.script.watch() {
            Ok(note) => note.into_iter().for_each(|note| self.log(LogKind::Note, note)),
            Err(error) => self.step(Event::Stop(Conclusion::Failed(format!("{error:#}")))),
        }
        self.show_activity();
        self.refresh_totals();
        self.ledger.watcher.tick(&self.engine.totals);
        self.ledger.tracer.iter_mut().for_each(Tracer::tick);
        self.commit(true);
    }

    fn on_answer(&mut self, call: CallId, ended: Ended) {
        if call == OWN_QUESTION {
            return self.step(Event::MayTakeCommitsOff(ended.result == Some(true.into())));
        }
        let asks = |stopper: &Stopper| matches!(stopper, Stopper::Question(id) if *id == call);
        if let Some((&request, _)) = self.stoppers.iter().find(|(_, stopper)| asks(stopper)) {
            self.step(Event::Ended(request, ended.into()));
        }
    }

    fn enforce_timeout(&mut self) {
        let is_excused = self.questions.len() > 0 || self.executor.is_waiting_for_quota();
        let counted = self.clock.tick(is_excused);
        if let Some(limit) = self.launch.limits.timeout().filter(|&limit| counted >= limit) {
            let limit = format::duration(limit.as_millis() as u64);
            let cause = format!("The run timed out after {limit}: raise --timeout");
            self.step(Event::Stop(Conclusion::Failed(cause)));
        }
    }

    fn refresh_totals(&mut self) {
        let totals = &mut self.engine.totals;
        totals.elapsed_ms =
            self.prepared.totals.elapsed_ms + self.clock.elapsed().as_millis() as u64;
        totals.waiting_questions = self.questions.len() as u32;
        totals.spend = self.executor.spend().unwrap_or(totals.spend);
    }

    fn commit(&mut self, is_tick: bool) {
        if !is_tick && !self.ledger.is_awaited() {
            return;
        }
        self.refresh_totals();
        let Some(commit) = self.ledger.due(&self.engine.totals, is_tick) else { return };
        let (outbox, blocks) = (self.outbox.clone(), commit.blocks());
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
