//! The VM on a thread of its own, so that cancelling and time limits work whatever a script does.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use moonflow_graphs::plan::Plan;
use moonflow_vm::{Delivery, Failure, Interrupter, MEMORY_LIMIT, STACK_BYTES, Setup, Turn, Vm};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::model::format;
use crate::process::awake;

/// How long an interrupted script has to stop.
const GRACE: Duration = Duration::from_secs(1);
/// A stretch that lasts this long is noted in the log.
const SLOW: Duration = Duration::from_secs(5);
/// The VM limits its own heap, but not what a built-in takes beside it. A stretch that makes the
/// process this much larger has passed the limit, even allowing for the allocator's waste.
const MAX_GROWTH: u64 = MEMORY_LIMIT as u64 * 3 / 2;

pub struct Script {
    deliveries: Sender<Delivery>,
    interrupter: Arc<OnceLock<Interrupter>>,
    stretch: Option<Stretch>,
    limit: Option<Duration>,
}

/// A spell of synchronous work.
#[derive(Default)]
struct Stretch {
    /// What the process had used when the stretch was first seen to last.
    first_seen: Option<Usage>,
    was_asked_its_place: bool,
    interrupted_at: Option<Duration>,
}

impl Script {
    /// Starts it. `on_turn` is called whenever it has to wait, and when it ends.
    pub fn start(
        plan: Arc<Plan>,
        setup: Setup,
        limit: Option<Duration>,
        on_turn: impl Fn(Turn) + Send + 'static,
    ) -> Result<Self> {
        let (deliveries, inbox) = channel();
        let interrupter = Arc::new(OnceLock::new());
        let shared = Arc::clone(&interrupter);
        let run = move || {
            let serve = || {
                let mut vm = Vm::new(plan, setup)?;
                shared.get_or_init(|| vm.interrupter());
                on_turn(vm.start());
                inbox.into_iter().for_each(|delivery| on_turn(vm.deliver(delivery)));
                Ok(())
            };
            // A thread that died in silence would leave the run waiting for its turn to end.
            let died =
                |_| Err(Failure { message: "Internal error in moonflow".into(), stack: vec![] });
            if let Err(failure) = catch_unwind(AssertUnwindSafe(serve)).unwrap_or_else(died) {
                on_turn(Turn { events: Vec::new(), end: Some(Err(failure)) });
            }
        };
        let thread = std::thread::Builder::new().name("script".into()).stack_size(STACK_BYTES);
        thread.spawn(run).context("cannot start the script's thread")?;
        Ok(Self { deliveries, interrupter, stretch: Some(Stretch::default()), limit })
    }

    pub fn is_busy(&self) -> bool {
        self.stretch.is_some()
    }

    pub fn deliver(&mut self, delivery: Delivery) -> Result<()> {
        self.stretch = Some(Stretch::default());
        self.deliveries.send(delivery).ok().context("the script's thread has died")
    }

    pub fn turn_ended(&mut self) {
        self.stretch = None;
    }

    /// Fan-outs that are as wide as the run allows follow it, from when their next item ends.
    pub fn set_concurrency(&self, concurrency: u32) {
        if let Some(interrupter) = self.interrupter.get() {
            interrupter.set_concurrency(concurrency);
        }
    }

    pub fn interrupt(&self, reason: &str) {
        if let Some(interrupter) = self.interrupter.get() {
            interrupter.interrupt(reason);
        }
    }

    /// Interrupts a stretch that has passed the limit, and fails if even that does not end it, or if
    /// it takes too much memory. Gives a line for the log once a stretch is slow.
    pub fn watch(&mut self) -> Result<Option<String>> {
        let Some(interrupter) = self.interrupter.get() else { return Ok(None) };
        let slow = format::duration(SLOW.as_millis() as u64);
        let note = interrupter.take_place().map(|place| {
            format!(
                "The script has computed for {slow} without waiting for anything, and is at {place}"
            )
        });
        let Some(stretch) = &mut self.stretch else { return Ok(note) };
        let now = Usage::of_process()?;
        let before = *stretch.first_seen.get_or_insert(now);
        anyhow::ensure!(
            now.peak_bytes.saturating_sub(before.peak_bytes) < MAX_GROWTH,
            "The script ran out of memory: the limit is {} MiB. The usual cause is a regular \
             expression that repeats a group over a very long text, such as /(a|b)*/",
            MEMORY_LIMIT >> 20
        );
        let used = now.time.saturating_sub(before.time);
        if used >= SLOW && !std::mem::replace(&mut stretch.was_asked_its_place, true) {
            interrupter.ask_place();
        }
        let Some(limit) = self.limit.filter(|limit| used >= *limit) else { return Ok(note) };
        let limit = format::duration(limit.as_millis() as u64);
        let reason = format!("The script ran for {limit} without waiting for anything");
        anyhow::ensure!(
            awake().saturating_sub(*stretch.interrupted_at.get_or_insert_with(awake)) < GRACE,
            "{reason}, inside one built-in call. The usual cause is a regular expression that \
             backtracks without end, such as /(a+)+$/"
        );
        self.interrupt(&format!("{reason}. Is this loop endless? If not, raise --sync-timeout"));
        Ok(note)
    }
}

#[derive(Clone, Copy)]
struct Usage {
    /// On the processor. Time on the wall would blame the script for a busy machine.
    time: Duration,
    peak_bytes: u64,
}

impl Usage {
    fn of_process() -> Result<Self> {
        let usage = getrusage(UsageWho::RUSAGE_SELF)?;
        let micros = (usage.user_time() + usage.system_time()).num_microseconds();
        let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
        let peak_bytes = usage.max_rss() as u64 * unit;
        Ok(Self { time: Duration::from_micros(micros as u64), peak_bytes })
    }
}
