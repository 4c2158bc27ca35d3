//! A script handed the results of a journal, in its order, retraces what it did the first time.

// Only test functions are exempt by themselves, and their helpers fail in the same way.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

use std::sync::Arc;

use fastrand::Rng;
use moonflow_graphs::plan::Plan;
use moonflow_vm::{
    Call, Context, Delivery, Event, MEMORY_LIMIT, Outcome, Request, Setup, Turn, Vm,
};
use serde_json::{Value, json};

/// What a script did in each turn, and the results that it was handed in between.
#[derive(Default)]
struct History {
    turns: Vec<String>,
    journal: Vec<Delivery>,
    output: Option<Value>,
}

fn plan(source: &str) -> Arc<Plan> {
    moonflow_compiler::compile("script.js", source).unwrap().into()
}

/// Replays `journal`, then answers the waiting calls in a random order, failing some.
fn play(plan: &Arc<Plan>, journal: &[Delivery], random: &mut Rng) -> History {
    let mut vm = Vm::new(Arc::clone(plan), setup()).unwrap();
    let (mut history, mut waiting) = (History::default(), Vec::<Request>::new());
    let mut turn = vm.start();
    loop {
        history.turns.push(format!("{turn:?}"));
        let Turn { events, end } = turn;
        if let Some(end) = end {
            return History { output: end.unwrap(), ..history };
        }
        for event in events {
            match event {
                Event::Request(request) => waiting.push(request),
                Event::Cancel { id } => waiting.retain(|request| request.id != id),
                _ => {}
            }
        }
        let at = history.journal.len();
        let delivery = journal
            .get(at)
            .cloned()
            .unwrap_or_else(|| answer(&waiting[random.usize(..waiting.len())], at as i64, random));
        waiting.retain(|request| request.id != delivery.id);
        history.journal.push(delivery.clone());
        turn = vm.deliver(delivery);
    }
}

fn answer(request: &Request, turn: i64, random: &mut Rng) -> Delivery {
    let outcome = match (&request.call, random.u8(..8)) {
        (Call::Workflow { .. }, _) => Outcome::Workflow(plan(
            "return parallel([1, 2].map((n) => () => agent(`${args} ${n}`)))",
        )),
        (Call::Agent { .. }, 0) => Outcome::Error("refused".into()),
        (Call::Agent { .. }, luck) => Outcome::Value(
            json!({"name": "a", "ok": luck > 1, "error": "no", "output": random.u32(..).to_string()}),
        ),
        _ => Outcome::Value(Value::Null),
    };
    Delivery {
        id: request.id,
        outcome,
        epoch: 1,
        time_ms: turn * 10 + random.i64(0..30),
        tokens: random.u64(..9),
    }
}

fn setup() -> Setup {
    Setup {
        context: Context {
            limits: json!({"concurrency": 3, "maxAgents": 64}),
            ..Context::default()
        },
        started_at_ms: 0,
        time_zone: jiff::tz::TimeZone::UTC,
        seed: 5,
        memory_limit: MEMORY_LIMIT,
        read_stream: Box::new(|_, _| String::new()),
        is_isolated: Box::new(|_| false),
    }
}

#[test]
fn every_prefix_of_a_journal_retraces_the_original() {
    let plan = plan(include_str!("script.js"));
    let mut outputs = Vec::new();
    for seed in 0..6 {
        let mut random = Rng::with_seed(seed);
        let original = play(&plan, &[], &mut random);
        for length in 0..=original.journal.len() {
            let resumed = play(&plan, &original.journal[..length], &mut random);
            assert_eq!(resumed.turns[..=length], original.turns[..=length], "seed {seed}");
        }
        assert!(!outputs.contains(&original.output), "the order of results must matter");
        outputs.push(original.output);
    }
}
