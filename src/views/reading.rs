//! A run with its calls and logs, from which every format is made. It is kept current
//! by reading only what has changed.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use super::phases::{Phase, Tally, phases};
use super::standing::{self, Standing};
use crate::model::{Call, CallId, CallKind, LogEntry};
use crate::store::{Run, Store};

#[derive(Clone)]
pub struct Reading {
    pub run: Run,
    /// `null` if the workflow has none.
    pub meta: Value,
    pub calls: BTreeMap<CallId, Call>,
    /// Of the latest attempt.
    pub logs: Vec<LogEntry>,
    pub tally: Tally,
    pub phases: Vec<Phase>,
    last_log: i64,
}

impl Reading {
    pub fn load(store: &Store, run: &Run) -> Result<Self> {
        Self::with_calls(store, run, store.calls(run)?)
    }

    /// Enough for a summary or a record, and quicker where a script made many other calls.
    pub fn load_agents(store: &Store, run: &Run) -> Result<Self> {
        Self::with_calls(store, run, store.calls_where(run, "kind = 'agent'")?)
    }

    fn with_calls(store: &Store, run: &Run, calls: Vec<Call>) -> Result<Self> {
        let mut reading = Self::in_memory(run.clone(), BTreeMap::new(), Vec::new());
        reading.meta = store.meta(run)?.unwrap_or_default();
        reading.take_in(store, run, calls)?;
        Ok(reading)
    }

    /// Of a run that is not in the store.
    pub fn in_memory(run: Run, calls: BTreeMap<CallId, Call>, logs: Vec<LogEntry>) -> Self {
        let (meta, tally, phases) = Default::default();
        let mut reading = Self { run, meta, calls, logs, tally, phases, last_log: 0 };
        reading.count();
        reading
    }

    /// Catches up with a later reading of its run.
    pub fn update(&mut self, store: &Store, run: &Run) -> Result<()> {
        if run.attempt != self.run.attempt {
            *self = Self::load(store, run)?;
        } else if (run.revision, run.state) != (self.run.revision, self.run.state) {
            self.take_in(store, run, store.calls_since(run, self.run.revision)?)?;
        }
        Ok(())
    }

    fn take_in(&mut self, store: &Store, run: &Run, calls: Vec<Call>) -> Result<()> {
        for log in store.last_logs(run, self.last_log, usize::MAX)? {
            self.last_log = log.id;
            self.logs.push(log.entry);
        }
        self.run = run.clone();
        self.calls.extend(calls.into_iter().map(|call| (call.id, call)));
        self.count();
        Ok(())
    }

    fn count(&mut self) {
        let (run, mut tally) = (&self.run, Tally::default());
        let agents = self.agents().inspect(|(call, standing)| tally.add(call, *standing));
        self.phases = phases(&self.meta, &self.logs, agents);
        if run.is_live() {
            let current = self
                .phases
                .iter_mut()
                .find(|phase| phase.name.is_some() && phase.name == run.totals.phase);
            for tally in current.map(|phase| &mut phase.tally).into_iter().chain([&mut tally]) {
                tally.add_queued(run.totals.waiting_items);
            }
        }
        self.tally = tally;
    }

    pub fn standing(&self, call: &Call) -> Standing {
        Standing::of(call, self.run.attempt, self.run.is_live())
    }

    pub fn agents(&self) -> impl Iterator<Item = (&Call, Standing)> {
        let agents = self.calls.values().filter(|call| call.kind == CallKind::Agent);
        agents.map(|call| (call, self.standing(call)))
    }

    /// The script's own commands, of the latest attempt.
    pub fn commands(&self) -> impl Iterator<Item = &Call> {
        let commands = self.calls.values().filter(|call| call.kind == CallKind::Bash);
        commands.filter(|call| self.standing(call) != Standing::Superseded)
    }

    /// Unknown for a call that a crash cut short.
    pub fn elapsed_ms(&self, call: &Call, now: i64) -> Option<u64> {
        let is_measurable = call.ended_at.is_some() || self.standing(call).is_pending();
        if is_measurable { standing::elapsed_ms(call, now) } else { None }
    }

    /// `meta.name`, or else the workflow's.
    pub fn title(&self) -> &str {
        self.meta["name"].as_str().unwrap_or(&self.run.workflow)
    }

    pub fn description(&self) -> Option<&str> {
        self.meta["description"].as_str()
    }
}
