//! Sends a run to an OpenTelemetry collector, as one trace over all its attempts.

mod conventions;
mod exporter;
mod otlp;
mod settings;
mod steps;

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde_json::Value;

use self::exporter::Exporter;
use self::otlp::{Encoder, Span};
use self::settings::Settings;
pub use self::steps::{Step, StepKind, Steps};
use super::prepare::{Origin, Prepared};
use crate::engine::hash;
use crate::engine::protocol::Entry;
use crate::model::{Call, CallId, RunState, Totals};
use crate::process::Secrets;
use crate::project::now_ms;
use crate::store::{Run, Store};

pub struct Tracer {
    encoder: Encoder,
    exporter: Exporter,
    attempt: Attempt,
    /// The live calls whose spans have not been sent.
    calls: HashMap<CallId, TracedCall>,
    /// Those of them that have ended. They wait for the next tick, as a result may follow.
    ended: Vec<CallId>,
    /// From the start of each phase's first call to the end of its last.
    phases: BTreeMap<String, Period>,
}

#[derive(Clone)]
struct Attempt {
    run_id: String,
    workflow: String,
    number: u32,
    start_ms: i64,
}

#[derive(Default)]
struct TracedCall {
    call: Call,
    prompt: Option<String>,
    answer: Option<String>,
    steps: Vec<Step>,
}

#[derive(Clone, Copy)]
struct Period {
    start_ms: i64,
    end_ms: i64,
}

impl Tracer {
    /// `None` unless the environment names a collector.
    pub fn start(prepared: &Prepared, secrets: &Secrets) -> Result<Option<Self>> {
        let Some(settings) = Settings::from_environment()? else { return Ok(None) };
        let Prepared { run_id, started_at, .. } = prepared;
        let mut tracer = Self {
            encoder: Encoder {
                trace_id: hash(&format!("{run_id} {started_at}"))[..32].into(),
                secrets: secrets.clone(),
                sends_content: settings.sends_content,
            },
            exporter: Exporter::start(settings.collector, settings.resource)?,
            attempt: Attempt {
                run_id: run_id.clone(),
                workflow: prepared.workflow.name.clone(),
                number: prepared.attempt,
                start_ms: now_ms(),
            },
            calls: HashMap::new(),
            ended: Vec::new(),
            phases: BTreeMap::new(),
        };
        if let Origin::Resume { run, .. } = &prepared.origin
            && matches!(run.state, RunState::Running | RunState::Stale)
        {
            tracer.finish_killed_attempt(run, Store::new(&prepared.project).calls(run)?);
        }
        Ok(Some(tracer))
    }

    pub fn trace_id(&self) -> &str {
        &self.encoder.trace_id
    }

    /// For a live call. One that is reused already has its span, in the attempt that paid for it.
    pub fn asked(&mut self, call: &Call, fields: &Value) {
        if call.kind.is_notable() && !call.inherited {
            let prompt = self.content(&fields["prompt"]);
            let traced = TracedCall { call: call.clone(), prompt, ..TracedCall::default() };
            self.calls.insert(call.id, traced);
        }
    }

    pub fn follow(&mut self, entry: &Entry) {
        match entry {
            Entry::Shown(call) | Entry::Kept(call) => {
                let Some(traced) = self.calls.get_mut(&call.id) else { return };
                traced.call.clone_from(call);
                if call.ended_at.is_some() {
                    self.ended.push(call.id);
                }
            }
            Entry::Result(call, result) => {
                let answer = self.content(&result["output"]);
                if let Some(traced) = self.calls.get_mut(call) {
                    traced.answer = answer;
                }
            }
            Entry::Log(_) | Entry::Fact(_) => {}
        }
    }

    /// It is sent with its call, since only the call's end says which model answered.
    pub fn step(&mut self, call: CallId, step: Step) {
        if let Some(traced) = self.calls.get_mut(&call) {
            traced.steps.push(step);
        }
    }

    pub fn tick(&mut self) {
        for call in std::mem::take(&mut self.ended) {
            if let Some(traced) = self.calls.remove(&call) {
                self.send_call(traced, now_ms());
            }
        }
    }

    /// Gives a warning if spans were lost.
    pub fn close(
        mut self,
        state: RunState,
        error: Option<String>,
        totals: &Totals,
    ) -> Option<String> {
        let end_ms = now_ms();
        for (_, traced) in std::mem::take(&mut self.calls) {
            self.send_call(traced, end_ms);
        }
        self.send_phases(self.attempt.number);
        self.send(conventions::attempt(&self.attempt, end_ms, state, error, totals));
        self.exporter.close()
    }

    /// A process that is killed leaves the spans that it has sent without their parents.
    fn finish_killed_attempt(&mut self, run: &Run, mut calls: Vec<Call>) {
        calls.retain(|call| call.attempt == run.attempt && !call.inherited);
        let first_call_ms = calls.iter().map(|call| call.created_at).min();
        for call in calls.into_iter().filter(|call| call.kind.is_notable()) {
            if call.ended_at.is_some() {
                self.note_period(&call, run.updated_at);
            } else {
                self.send_call(TracedCall { call, ..TracedCall::default() }, run.updated_at);
            }
        }
        self.send_phases(run.attempt);
        let start_ms = match run.attempt {
            1 => run.started_at,
            _ => first_call_ms.unwrap_or(run.updated_at),
        };
        let killed = Attempt { number: run.attempt, start_ms, ..self.attempt.clone() };
        self.send(conventions::attempt(
            &killed,
            run.updated_at,
            RunState::Stale,
            None,
            &run.totals,
        ));
    }

    fn send_call(&mut self, mut traced: TracedCall, cut_off_ms: i64) {
        // A run hears of a worker's call only after it has begun.
        let first_step_ms = traced.steps.iter().map(|step| step.start_ms).min();
        traced.call.started_at = traced.call.started_at.into_iter().chain(first_step_ms).min();
        let period = self.note_period(&traced.call, cut_off_ms);
        conventions::call(traced, &period).into_iter().for_each(|span| self.send(span));
    }

    /// Gives a call's period, and widens its phase to hold it.
    fn note_period(&mut self, call: &Call, cut_off_ms: i64) -> Period {
        let period = Period {
            start_ms: call.started_at.unwrap_or(call.created_at),
            end_ms: call.ended_at.unwrap_or(cut_off_ms),
        };
        if let Some(name) = &call.phase {
            let phase = self.phases.entry(name.clone()).or_insert(period);
            phase.start_ms = phase.start_ms.min(period.start_ms);
            phase.end_ms = phase.end_ms.max(period.end_ms);
        }
        period
    }

    fn send_phases(&mut self, attempt: u32) {
        for (name, period) in std::mem::take(&mut self.phases) {
            self.send(conventions::phase(attempt, &name, &period));
        }
    }

    fn send(&self, span: Span) {
        self.exporter.send(self.encoder.encode(span));
    }

    fn content(&self, text: &Value) -> Option<String> {
        if self.encoder.sends_content { text.as_str().map(Into::into) } else { None }
    }
}
