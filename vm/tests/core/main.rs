//! The core of the VM: scripts at and past its limits, and what it says when they fail.

// Only test functions are exempt by themselves, and their helpers fail in the same way.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod errors;
mod generated;
mod limits;
mod size;
mod values;

use std::thread;

use moonflow_vm::{Context, Event, Failure, MEMORY_LIMIT, Request, STACK_BYTES, Setup, Turn, Vm};
use serde_json::{Value, json};

fn vm_within(memory_limit: usize, source: &str) -> Result<Vm, Failure> {
    let plan = moonflow_compiler::compile("script.js", source).unwrap();
    let setup = Setup {
        context: Context { limits: json!({"concurrency": 4}), ..Context::default() },
        started_at_ms: 0,
        time_zone: jiff::tz::TimeZone::UTC,
        seed: 1,
        memory_limit,
        read_stream: Box::new(|_, _| String::new()),
        is_isolated: Box::new(|_| false),
    };
    Vm::new(plan.into(), setup)
}

fn vm(source: &str) -> Vm {
    vm_within(MEMORY_LIMIT, source).unwrap()
}

/// Runs a script that makes no request, on the stack that a host has to give it.
fn run_within(memory_limit: usize, source: &str) -> Result<Option<Value>, Failure> {
    let work = || vm_within(memory_limit, source)?.start().end.expect("the script waits");
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        builder.spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

fn output(source: &str) -> Value {
    run_within(MEMORY_LIMIT, source).unwrap().unwrap()
}

fn failure(source: &str) -> Failure {
    run_within(MEMORY_LIMIT, source).unwrap_err()
}

/// The name and line of each frame.
fn places(failure: &Failure) -> Vec<(&str, u32)> {
    failure.stack.iter().map(|frame| (frame.function.as_str(), frame.position.line)).collect()
}

fn requests(turn: Turn) -> Vec<Request> {
    let as_request = |event| if let Event::Request(request) = event { Some(request) } else { None };
    turn.events.into_iter().filter_map(as_request).collect()
}
