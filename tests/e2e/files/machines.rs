//! Temporal and its workers, which `tests/temporal/oracle_machines.py` keeps for all of the worlds.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use serde_json::{Value, json};

use crate::support::MOONFLOW;
use crate::support::mock::Request;

static KEEPER: LazyLock<Mutex<Keeper>> = LazyLock::new(|| Keeper::start().into());

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Mishap {
    KillWorker,
    FreezeWorker,
    CutOffWorker,
    RestartServer,
}

/// It ends, with all that it has started, when this process closes its stdin.
struct Keeper {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Keeper {
    fn start() -> Self {
        let mut command = Command::new("python3");
        command.arg("-B");
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/temporal/oracle_machines.py"));
        command.env("MOONFLOW", MOONFLOW).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let mut keeper = Self { answers: BufReader::new(process.stdout.take().unwrap()), process };
        keeper.answer();
        keeper
    }

    fn answer(&mut self) -> Value {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }
}

/// It also brings up the loopback, so it comes before any world.
pub fn start() {
    LazyLock::force(&KEEPER);
}

pub fn order(order: &Value) -> Value {
    let mut keeper = KEEPER.lock().unwrap();
    writeln!(keeper.process.stdin.as_mut().unwrap(), "{order}").unwrap();
    keeper.answer()
}

pub fn strike(mishap: Mishap, worker: &str) {
    order(&json!({ "do": mishap, "worker": worker }));
}

/// Each worker has a key of its own.
pub fn worker_of(request: &Request) -> Option<&str> {
    request.headers.get("authorization")?.strip_prefix("Bearer sk-key-of-worker-")
}
