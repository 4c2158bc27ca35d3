//! Runs written straight into a store, so that every figure on a screen is known.
#![allow(dead_code)]

use std::collections::HashMap;

use moonflow::model::*;
use moonflow::project::{Project, names};
use moonflow::store::journal::{Batch, Closing, Journal, NewRun, Opening};
use moonflow::store::lock::RunLock;
use moonflow::store::{Part, Store};
use moonflow_graphs::plan::Step;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::Sandbox;

/// Far enough ahead that the real clock adds nothing to a live run's time.
pub const NOW: i64 = 4_102_444_800_000;
pub const SOURCE: &str = include_str!("review.js");
const SCOUT_LINE: u32 = 9;
const REVIEW_LINE: u32 = 12;
const ASK_LINE: u32 = 13;

pub struct Stage {
    pub sandbox: Sandbox,
    journals: HashMap<String, Journal>,
    /// These name no process, so a cancel signals nobody.
    pub locks: Vec<RunLock>,
    meta: Value,
    /// The line and id of each effect of the script.
    nodes: Vec<(u32, u32)>,
}

#[derive(Clone)]
pub struct Seed {
    pub id: String,
    pub state: RunState,
    pub attempt: u32,
    pub started_at: i64,
    pub error: Option<String>,
    pub output: Option<Value>,
    /// Each with its answer.
    pub calls: Vec<(Call, String)>,
    pub logs: Vec<(LogKind, String)>,
}

impl Seed {
    pub fn new(id: &str, state: RunState, minutes_ago: i64) -> Self {
        let started_at = NOW - minutes_ago * 60_000;
        let random_id = names::run_id("review", started_at);
        Self {
            id: format!("{}-{id}", random_id.rsplit_once('-').unwrap().0),
            state,
            attempt: 1,
            started_at,
            error: None,
            output: None,
            calls: Vec::new(),
            logs: vec![(LogKind::Phase, "Scout".into())],
        }
    }

    pub fn agent(&mut self, label: &str, state: CallState, answer: &str) -> &mut Call {
        let id = self.calls.len() as u32 + 1;
        let is_scout = id == 1;
        let start = self.started_at + i64::from(id - 1) * 9000;
        let has_started = !matches!(state, CallState::Queued | CallState::Skipped);
        let has_ended = has_started && state != CallState::Running;
        let input = if has_started { 4000 * u64::from(id) } else { 0 };
        let usage = Usage {
            input,
            output: input / 10,
            cost: Some(input as f64 * 3e-5),
            ..Usage::default()
        };
        let agent = Agent {
            id,
            backend: Some("pi".into()),
            model: Some(if is_scout { "anthropic/haiku" } else { "anthropic/sonnet" }.into()),
            effort: Some("medium".into()),
            configuration: Unparsed::of(&json!({ "tools": ["read", "grep"] })),
            usage: usage.as_one_turn(),
            exit_code: has_ended.then_some(i32::from(state == CallState::Failed)),
            ..Agent::default()
        };
        let call = Call {
            id: CallId(id),
            state,
            label: label.into(),
            phase: Some(if is_scout { "Scout" } else { "Review" }.into()),
            line: Some(if is_scout { SCOUT_LINE } else { REVIEW_LINE }),
            attempt: self.attempt,
            asked_in: self.attempt,
            created_at: start,
            started_at: has_started.then_some(start),
            ended_at: has_ended.then_some(start + 8000 + i64::from(id % 5) * 4100),
            error: (state == CallState::Failed)
                .then(|| "the provider refused: 400 prompt too long".into()),
            agent: Some(agent.into()),
            ..Call::default()
        };
        self.calls.push((call, answer.into()));
        &mut self.calls.last_mut().unwrap().0
    }

    pub fn question(&mut self, question: Question) {
        let call = Call {
            id: CallId(self.calls.len() as u32 + 1),
            kind: CallKind::Ask,
            state: CallState::Waiting,
            label: question.text.clone(),
            line: Some(ASK_LINE),
            attempt: self.attempt,
            asked_in: self.attempt,
            question: Some(question.into()),
            ..Call::default()
        };
        self.calls.push((call, String::new()));
    }

    fn totals(&self) -> Totals {
        let count = |holds: &dyn Fn(&Call) -> bool| {
            self.calls.iter().filter(|(call, _)| holds(call)).count() as u32
        };
        let in_state = |state| count(&|call| call.state == state);
        let mut spend = Spend::default();
        self.calls.iter().for_each(|(call, _)| spend += call.spend());
        Totals {
            elapsed_ms: 120_000,
            agent_count: count(&|call| call.started_at.is_some()),
            peak_parallel_agents: 3,
            spend,
            cached_calls: count(&|call| call.asked_in > call.attempt),
            agents_asked: count(&|call| call.agent.is_some()),
            agents_ended: count(&|call| call.ended_at.is_some()),
            parallel_agents: in_state(CallState::Running),
            waiting_questions: in_state(CallState::Waiting),
            integrity: Integrity {
                failed_agents: in_state(CallState::Failed),
                ..Integrity::default()
            },
            phase: Some("Review".into()),
            ..Totals::default()
        }
    }
}

pub const ANSWER: &str = "## Findings\n\n1. **Unchecked length** in `parse`\n2. A lock is held across an await\n\n\
                          | Line | Severity |\n|---|---|\n| 41 | high |\n| 97 | low |\n";

/// A resumed run in mid-flight, with an agent in each state.
pub fn busy_run() -> Seed {
    let mut run = Seed { attempt: 2, ..Seed::new("b05e0001", RunState::Running, 2) };
    run.agent("scout", CallState::Completed, "parser.rs\nlexer.rs").attempt = 1;
    run.agent("review parser.rs", CallState::Completed, ANSWER);
    run.agent("review lexer.rs", CallState::Failed, "");
    run.agent("review 日本語の設定.rs", CallState::Running, "").agent.as_mut().unwrap().tool =
        Some("read src/設定.rs".into());
    run.agent("review store.rs", CallState::Running, "").agent.as_mut().unwrap().streamed =
        Some("The journal is flushed after the reply is sent, so a crash loses it".into());
    run.agent("review main.rs", CallState::Queued, "");
    run.logs
        .extend([(LogKind::Phase, "Review".into()), (LogKind::Script, "5 files changed".into())]);
    run
}

pub fn finished_run(id: &str, minutes_ago: i64) -> Seed {
    let mut run = Seed::new(id, RunState::Completed, minutes_ago);
    run.agent("scout", CallState::Completed, "parser.rs");
    run.agent("review parser.rs", CallState::Completed, ANSWER);
    Seed { output: Some(ANSWER.into()), ..run }
}

pub fn failed_run() -> Seed {
    let mut run = Seed::new("fa11ed00", RunState::Failed, 90);
    run.agent("scout", CallState::Failed, "");
    Seed {
        error: Some("TypeError: Cannot read properties of null (reading 'split')".into()),
        ..run
    }
}

/// The text stands wherever a script or an agent can put one.
pub fn run_full_of(text: &str, state: RunState) -> Seed {
    let mut run = Seed::new("e0110000", state, 1);
    for state in [CallState::Completed, CallState::Failed, CallState::Running] {
        let call = run.agent(text, state, text);
        (call.phase, call.error) = (Some(text.into()), call.error.as_ref().map(|_| text.into()));
        let agent = call.agent.as_mut().unwrap();
        (agent.model, agent.tool, agent.streamed) =
            (Some(text.into()), Some(text.into()), Some(text.into()));
        agent.configuration = Unparsed::of(&json!({ "tools": [text], text: text }));
    }
    let choices = vec![text.into()];
    run.question(Question {
        text: text.into(),
        kind: QuestionKind::Select,
        choices,
        ..Question::default()
    });
    run.logs = [LogKind::Phase, LogKind::BranchFailed, LogKind::Script]
        .map(|kind| (kind, text.into()))
        .into();
    Seed {
        error: Some(text.into()),
        output: Some(json!({ text: format!("{text}\n"), "also": text })),
        ..run
    }
}

impl Stage {
    pub fn new() -> Self {
        let sandbox = Sandbox::bare();
        sandbox.workflow("review", SOURCE);
        let plan = moonflow_compiler::compile("review.js", SOURCE).unwrap();
        let effects = plan
            .graph
            .node_indices()
            .filter(|id| matches!(plan.node(*id).step, Step::Effect { .. }));
        let nodes = effects
            .map(|id| (plan.source.line(plan.node(id).span.start), id.index() as u32))
            .collect();
        Self {
            sandbox,
            journals: HashMap::new(),
            locks: Vec::new(),
            meta: plan.meta.unwrap(),
            nodes,
        }
    }

    /// One busy run, one that completed and one that failed.
    pub fn typical() -> Self {
        Self::with([busy_run(), finished_run("d09e0000", 30), failed_run()])
    }

    pub fn with(runs: impl IntoIterator<Item = Seed>) -> Self {
        let mut stage = Self::new();
        runs.into_iter().for_each(|run| stage.save(&run));
        stage
    }

    pub fn project(&self) -> Project {
        self.sandbox.project()
    }

    /// Changes the journal of the run whose id ends so, behind the program's back.
    pub fn tamper(&self, short_id: &str, sql: &str) {
        let run = Store::new(&self.project()).find(Some(short_id)).unwrap();
        Connection::open(self.sandbox.journal(&run.id)).unwrap().execute_batch(sql).unwrap();
    }

    pub fn file(run: &Seed, name: &str) -> String {
        format!(".pi/workflows/runs/{}/{name}", run.id)
    }

    /// Adds the run, or commits its next revision.
    pub fn save(&mut self, run: &Seed) {
        let mut batch =
            Batch { totals: run.totals(), time: run.started_at + 120_000, ..Batch::default() };
        run.calls.iter().for_each(|(call, answer)| self.add_call(&mut batch, call, answer));
        if !self.journals.contains_key(&run.id) {
            self.create(run);
            let entry = |(place, (kind, message)): (usize, &(LogKind, String))| LogEntry {
                time: run.started_at + 9000 * place as i64,
                kind: *kind,
                message: message.clone(),
                ..LogEntry::default()
            };
            batch.logs = run.logs.iter().enumerate().map(entry).collect();
        }
        if run.state != RunState::Running {
            let (error, output) = (run.error.clone(), run.output.clone());
            batch.closing = Some(Closing { state: run.state, error, output });
        }
        self.journals.get_mut(&run.id).unwrap().commit(&batch).unwrap();
        if batch.closing.is_some() {
            self.journals.remove(&run.id);
        }
    }

    fn create(&mut self, run: &Seed) {
        let dir = self.sandbox.path(".pi/workflows/runs").join(&run.id);
        let lock = RunLock::reserve(&self.project(), &dir).unwrap();
        let launch = Launch {
            file: self.sandbox.path(".pi/workflows/review.js").to_str().map(String::from),
            scope: "project".into(),
            code_hash: "c0de".into(),
            backend: Some("pi".into()),
            ..Launch::default()
        };
        let input = json!({ "base": "main" });
        let new = NewRun {
            run_id: &run.id,
            workflow: "review",
            started_at: run.started_at,
            input: &input,
        };
        let opening = Opening {
            attempt: run.attempt,
            launch: &launch,
            totals: &run.totals(),
            meta: Some(&self.meta),
            owner: None,
            source: SOURCE,
        };
        let journal = Journal::create(&lock, &new, &opening, Batch::default()).unwrap();
        self.journals.insert(run.id.clone(), journal);
        if run.state == RunState::Running {
            self.locks.push(lock);
        }
    }

    fn add_call(&self, batch: &mut Batch, call: &Call, answer: &str) {
        let node = self.nodes.iter().find(|(line, _)| Some(*line) == call.line).map(|(_, id)| *id);
        batch.calls.insert(call.id, Call { node, ..call.clone() });
        let request = (Part::Request, json!({ "prompt": format!("Please {}.", call.label) }));
        let result = call.ended_at.map(|_| (Part::Result, json!({ "output": answer })));
        for (part, value) in [request].into_iter().chain(result) {
            batch.values.push((call.id, part, value.to_string()));
        }
    }
}
