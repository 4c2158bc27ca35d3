//! The dashboard in a real terminal, over 1,000 runs with 10,000 agents in the live one.

#[path = "../e2e/watching/fixture.rs"]
mod fixture;
#[path = "../e2e/watching/pty.rs"]
mod pty;

use std::time::{Duration, Instant};

use fixture::{ANSWER, Seed, Stage, finished_run};
use moonflow::model::{CallState, RunState};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use pty::Pty;

use crate::measure::{median, middle, row, time_ms};

const FRAME_MS: f64 = 1000.0 / 60.0;
const IDLE: Duration = Duration::from_secs(10);

/// A key, and what shows that it has been answered.
const TOUR: [(&str, &str); 15] = [
    ("j", "2 of 10000"),
    ("G", "10000 of 10000"),
    ("\r", "Summary"),
    ("3", "models"),
    ("4", "Findings"),
    ("q", "10000 of 10000"),
    ("/", "/ \u{a0}"),
    ("7", "/ 7"),
    ("\r", "clear filter"),
    ("R", "1 of 1000 "),
    ("A", "0 cached"),
    ("a", "WHEN"),
    ("w", "SCOPE"),
    ("p", "PATTERN"),
    ("m", "Parallel"),
];

fn stage() -> Stage {
    let mut wide = Seed::new("00010000", RunState::Running, 0);
    for n in 0..10_000 {
        let state = if n < 9984 { CallState::Completed } else { CallState::Running };
        wide.agent(&format!("review src/module_{n}.rs"), state, ANSWER);
    }
    Stage::with((1..1000).map(|n| finished_run(&format!("{n:08}"), n)).chain([wide]))
}

fn open(stage: &Stage) -> Pty {
    let mut pty = Pty::start(&stage.sandbox.command(&["dashboard"]), (200, 60));
    pty.sees("1 of 10000").sees("q quit");
    pty
}

/// Of a dashboard that is left open for so long.
fn cpu_ms(stage: &Stage, idle: Duration) -> f64 {
    let used = || {
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
        (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1000.0
    };
    let before = used();
    let mut pty = open(stage);
    std::thread::sleep(idle);
    pty.press("q").ends();
    used() - before
}

pub fn dashboard() {
    let stage = stage();
    let node = median(&stage.sandbox, 21, "node", &["-e", "0"]);
    let (mut openings, mut keys) = (Vec::new(), vec![Vec::new(); TOUR.len()]);
    for _ in 0..9 {
        let start = Instant::now();
        let mut pty = open(&stage);
        openings.push(start.elapsed().as_secs_f64() * 1000.0);
        for ((key, sign), samples) in TOUR.iter().zip(&mut keys) {
            samples.push(time_ms(|| _ = pty.press(key).sees(sign)));
        }
        pty.press("q").ends();
    }
    let (opening, opening_cpu) =
        (middle(openings), middle((0..5).map(|_| cpu_ms(&stage, Duration::ZERO)).collect()));
    let result = format!("{opening:.1} ms, {opening_cpu:.1} ms CPU");
    row(
        "Opening at 200x60: 1,000 runs, 10,000 agents",
        result,
        format!("`node -e 0`: {node}"),
        "100 ms",
        opening <= 100.0,
    );

    let keys: Vec<_> = keys.into_iter().map(middle).collect();
    let (slowest, (key, _)) = keys.iter().zip(TOUR).max_by(|a, b| a.0.total_cmp(b.0)).unwrap();
    let result = format!("{:.1} ms; the slowest, {key:?}, {slowest:.1} ms", middle(keys.clone()));
    row("From a key to the screen", result, "", "a frame at 60 Hz", *slowest <= FRAME_MS);

    let percent = (cpu_ms(&stage, IDLE) - opening_cpu) / IDLE.as_secs_f64() / 10.0;
    row("Idle", format!("{percent:.2}% of a core"), "", "1%", percent < 1.0);
}
