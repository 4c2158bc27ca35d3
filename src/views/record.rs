//! A run as JSON, for `--json`, `result.json` and the hosts' tools.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::model::format::iso_time;
use crate::model::{Call, CallKind, CallState, LogKind, Spend};
use crate::store::{Run, Store};

/// A call or a branch that failed, and that the script did not make good.
#[derive(Debug, Clone, Serialize)]
pub struct Failure {
    /// The agent's name; `None` for a branch.
    pub agent: Option<String>,
    pub phase: Option<String>,
    pub line: Option<u32>,
    pub error: String,
}

/// The fields that need no query.
pub fn brief(run: &Run) -> Map<String, Value> {
    let (launch, totals) = (&run.launch, &run.totals);
    let fields = [
        ("runId", json!(run.id)),
        ("workflow", json!(run.workflow)),
        ("scope", json!(launch.scope)),
        ("file", json!(launch.file)),
        ("runDir", json!(run.dir.to_string_lossy())),
        ("state", json!(run.state)),
        ("ok", json!(run.is_ok())),
        ("active", json!(run.is_live())),
        ("resumable", json!(run.is_resumable())),
        ("background", json!(launch.background)),
        ("attempt", json!(run.attempt)),
        ("startedAt", json!(iso_time(run.started_at))),
        ("updatedAt", json!(iso_time(run.updated_at))),
        ("elapsedMs", json!(run.elapsed_ms())),
        ("backend", json!(launch.backend)),
        ("model", json!(launch.model)),
        ("agentCount", json!(totals.agent_count)),
        ("agentConcurrency", json!(launch.limits.concurrency)),
        ("maxAgents", json!(launch.limits.max_agents)),
        ("limits", json!(launch.limits)),
        ("parallelAgents", json!(totals.parallel_agents)),
        ("peakParallelAgents", json!(totals.peak_parallel_agents)),
        ("cachedCalls", json!(totals.cached_calls)),
        ("waitingQuestions", json!(totals.waiting_questions)),
        ("integrity", json!(totals.integrity)),
        ("verdict", json!(totals.verdict)),
        ("codeHash", json!(launch.code_hash)),
    ];
    let is_resumed = run.attempt > 1 && launch.forked_from.is_none();
    let optional = [
        ("endedAt", run.ended_at.map(iso_time)),
        ("error", run.error.clone()),
        ("resumedFrom", is_resumed.then(|| run.id.clone())),
        ("forkedFrom", launch.forked_from.clone()),
    ];
    let present = optional.into_iter().filter_map(|(name, value)| Some((name, value?.into())));
    let all = fields.into_iter().chain(spend_fields(&totals.spend)).chain(present);
    all.map(|(name, value)| (name.to_owned(), value)).collect()
}

/// `cost` is null unless all of it is known.
fn spend_fields(spend: &Spend) -> [(&'static str, Value); 3] {
    [
        ("tokens", json!(spend.tokens)),
        ("cost", json!(spend.cost())),
        ("knownCost", json!(spend.known_cost)),
    ]
}

/// What the agents of one phase cost, over all attempts.
pub struct PhaseSpend<'a> {
    pub phase: Option<&'a str>,
    pub agents: u32,
    pub spend: Spend,
}

/// In order of first use.
pub fn spend_by_phase(calls: &[Call]) -> Vec<PhaseSpend<'_>> {
    let mut phases = Vec::new();
    let mut positions = HashMap::new();
    for call in
        calls.iter().filter(|call| call.kind == CallKind::Agent && call.started_at.is_some())
    {
        let phase = call.phase.as_deref();
        let position = *positions.entry(phase).or_insert_with(|| {
            phases.push(PhaseSpend { phase, agents: 0, spend: Spend::default() });
            phases.len() - 1
        });
        phases[position].agents += 1;
        phases[position].spend += call.spend();
    }
    phases
}

impl Store {
    /// The whole record, without its logs.
    pub fn record(&self, run: &Run) -> Result<Map<String, Value>> {
        self.record_with(run, &self.agents(run)?)
    }

    /// The same, for a caller that has read the run's agents already.
    pub fn record_with(&self, run: &Run, agents: &[Call]) -> Result<Map<String, Value>> {
        let phases = spend_by_phase(agents).into_iter().map(|phase| {
            let own = [("phase", json!(phase.phase)), ("agents", json!(phase.agents))];
            Value::from_iter(own.into_iter().chain(spend_fields(&phase.spend)))
        });
        let mut record = brief(run);
        record.insert("phases".into(), phases.collect());
        record.insert("failures".into(), json!(self.failures(run)?));
        record.extend(self.output(run)?.map(|output| ("output".into(), output)));
        Ok(record)
    }

    /// The record with its input, logs, agents and open questions.
    pub fn detailed_record(&self, run: &Run) -> Result<Map<String, Value>> {
        let logs = self.logs(run)?.into_iter().map(|log| {
            let entry = log.entry;
            let time = iso_time(entry.time);
            let own = [
                ("time", json!(time)),
                ("kind", json!(entry.kind)),
                ("message", json!(entry.message)),
            ];
            Value::from_iter(
                own.into_iter().chain(entry.details.map(|details| ("details", details))),
            )
        });
        let agents = self.agents(run)?;
        let mut record = self.record_with(run, &agents)?;
        let agents = agents.into_iter().filter(|call| call.asked_in == run.attempt);
        record.insert("input".into(), self.input(run)?);
        record.insert("logs".into(), logs.collect());
        record.insert("agents".into(), agents.map(|call| agent_record(&call)).collect());
        record.insert("questions".into(), self.question_records(run)?.into());
        Ok(record)
    }

    pub fn question_records(&self, run: &Run) -> Result<Vec<Value>> {
        let records = self.questions(run)?.into_iter().map(|(id, question)| {
            let mut record = json!(question);
            record["runId"] = json!(run.id);
            record["workflow"] = json!(run.workflow);
            record["id"] = json!(id);
            record
        });
        Ok(records.collect())
    }

    /// The agent calls of every attempt.
    pub fn agents(&self, run: &Run) -> Result<Vec<Call>> {
        self.calls_where(run, "kind = 'agent'")
    }

    /// What failed in the latest attempt.
    pub fn failures(&self, run: &Run) -> Result<Vec<Failure>> {
        if run.totals.integrity.is_whole() {
            return Ok(Vec::new());
        }
        let calls = self.calls_where(run, "kind = 'agent' AND state IN ('failed', 'skipped')")?;
        let agents = calls.into_iter().filter(|call| call.asked_in == run.attempt && !call.retried);
        let agents = agents.map(|call| Failure {
            error: call.error.unwrap_or_else(|| CallState::Failed.to_string()),
            agent: Some(call.label),
            phase: call.phase,
            line: call.line,
        });
        let logs = self.logs(run)?.into_iter().map(|log| log.entry);
        let branches = logs
            .filter(|entry| entry.kind == LogKind::BranchFailed)
            .map(|entry| Failure { agent: None, phase: None, line: None, error: entry.message });
        Ok(agents.chain(branches).collect())
    }
}

fn agent_record(call: &Call) -> Value {
    let agent = call.agent.as_deref();
    let elapsed = call.ended_at.zip(call.started_at).map(|(end, start)| end - start);
    let own = [
        ("id", json!(agent.map(|agent| agent.id))),
        ("name", json!(call.label)),
        ("state", json!(call.state)),
        ("phase", json!(call.phase)),
        ("model", json!(agent.and_then(|agent| agent.model.as_ref()))),
        ("cached", json!(call.asked_in > call.attempt || call.inherited)),
        ("elapsedMs", json!(elapsed)),
        ("error", json!(call.error)),
    ];
    own.into_iter().chain(spend_fields(&call.spend())).collect()
}
