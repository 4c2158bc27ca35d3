//! The VM on a thread of its own, so that cancelling and time limits work whatever a script does.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use moonflow_graphs::plan::Plan;
use moonflow_vm::{Delivery, Failure, Interrupter, STACK_BYTES, Setup, Turn, Vm};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::project::format;

/// How long an interrupted script has to stop.
const GRACE: Duration = Duration::from_secs(1);

pub struct Script {
    deliveries: Sender<Delivery>,
    interrupter: Arc<OnceLock<Interrupter>>,
    stretch: Option<Stretch>,
    limit: Duration,
}

/// A spell of synchronous work.
#[derive(Default)]
struct Stretch {
    /// The process's processor time when the stretch was first seen to last. Time on the wall
    /// would blame the script for a busy machine.
    first_seen: Option<Duration>,
    interrupted_at: Option<Instant>,
}

impl Script {
    /// Starts it. `on_turn` is called whenever it has to wait, and when it ends.
    pub fn start(
        plan: Arc<Plan>,
        setup: Setup,
        limit: Duration,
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
                // The process is about to end, and freeing a large heap piece by piece is slow.
                std::mem::forget(vm);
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

    pub fn interrupt(&self, reason: &str) {
        if let Some(interrupter) = self.interrupter.get() {
            interrupter.interrupt(reason);
        }
    }

    /// Interrupts a stretch that has passed the limit, and fails if even that does not end it.
    pub fn watch(&mut self) -> Result<()> {
        let Some(stretch) = &mut self.stretch else { return Ok(()) };
        let now = processor_time()?;
        if now.saturating_sub(*stretch.first_seen.get_or_insert(now)) < self.limit {
            return Ok(());
        }
        let limit = format::duration(self.limit.as_millis() as u64);
        let reason = format!("The script ran for {limit} without waiting for anything");
        anyhow::ensure!(
            stretch.interrupted_at.get_or_insert_with(Instant::now).elapsed() < GRACE,
            "{reason}, inside one built-in call. The usual cause is a regular expression that \
             backtracks without end, such as /(a+)+$/"
        );
        self.interrupt(&format!("{reason}. Is this loop endless?"));
        Ok(())
    }
}

fn processor_time() -> Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_SELF)?;
    Ok(Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64))
}
