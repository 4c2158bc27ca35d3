//! Runs a script to its end, on a clock that jumps from timer to timer.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use jiff::tz::TimeZone;
use moonflow_vm::{
    Call, Context, Delivery, Event, Interrupter, MEMORY_LIMIT, Outcome, RequestId, Setup, Vm,
};
use serde_json::Value;

/// New York's present rules, which need no time zone database.
const TIME_ZONE: &str = "EST5EDT,M3.2.0,M11.1.0";
const STARTED_AT_MS: i64 = 1_700_000_000_000;
/// Enough for an emulator, which is forty times slower.
const PATIENCE: Duration = Duration::from_secs(600);
const STACK_BYTES: usize = 64 << 20;

#[derive(Debug, PartialEq)]
pub enum Ending {
    Returned(Value),
    Failed(String),
    Panicked,
    Hung,
}

impl Ending {
    /// The returned text, or what happened in its place.
    pub fn into_text(self) -> String {
        match self {
            Self::Returned(Value::String(text)) => text,
            other => format!("{other:?}"),
        }
    }
}

pub fn run(source: &str) -> Ending {
    let (source, (started, interrupter), (ended, ending)) =
        (source.to_owned(), mpsc::channel(), mpsc::channel());
    let work = move || {
        ended.send(execute(&source, &started).map_or_else(Ending::Failed, Ending::Returned))
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap();
    match ending.recv_timeout(PATIENCE) {
        Ok(ending) => ending,
        Err(RecvTimeoutError::Disconnected) => Ending::Panicked,
        Err(RecvTimeoutError::Timeout) => {
            interrupter.try_iter().for_each(|interrupter| interrupter.interrupt("too slow"));
            Ending::Hung
        }
    }
}

fn execute(source: &str, started: &Sender<Interrupter>) -> Result<Value, String> {
    let plan = moonflow_compiler::compile("script.js", source)
        .map_err(|diagnostics| diagnostics[0].to_string())?;
    let mut vm = Vm::new(plan.into(), setup()).map_err(|error| format!("{error:?}"))?;
    started.send(vm.interrupter()).unwrap();
    let mut timers = BTreeSet::<(i64, RequestId)>::new();
    let (mut turn, mut now) = (vm.start(), STARTED_AT_MS);
    loop {
        if let Some(end) = turn.end {
            return end.map(Option::unwrap_or_default).map_err(|failure| failure.message);
        }
        for event in turn.events {
            match event {
                Event::Request(request) => match request.call {
                    Call::Timer { ms } => timers.extend([(now + ms as i64, request.id)]),
                    call => return Err(format!("unexpected {call:?}")),
                },
                Event::Cancel { id } => timers.retain(|(_, timer)| *timer != id),
                _ => {}
            }
        }
        let (time_ms, id) = timers.pop_first().ok_or("waiting for nothing")?;
        now = time_ms;
        let outcome = Outcome::Value(Value::Null);
        turn = vm.deliver(Delivery { id, outcome, epoch: 0, time_ms, tokens: 0 });
    }
}

fn setup() -> Setup {
    Setup {
        context: Context { limits: serde_json::json!({}), ..Context::default() },
        started_at_ms: STARTED_AT_MS,
        time_zone: TimeZone::posix(TIME_ZONE).unwrap(),
        seed: 1,
        memory_limit: MEMORY_LIMIT,
        read_stream: Box::new(|_, _| String::new()),
        is_isolated: Box::new(|_| false),
    }
}

/// Maps `items` on every core, keeping their order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], map: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(cores).max(1));
        let workers: Vec<_> = shares
            .map(|share| scope.spawn(|| share.iter().map(&map).collect::<Vec<_>>()))
            .collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}
