//! A run as JSON, for `--json`, `result.json` and the hosts' tools.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::Reading;
use super::phases::Tally;
use super::standing::is_reused;
use crate::model::format::iso_time;
use crate::model::{Call, Spend};
use crate::store::{Run, Store};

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
        ("nestedAgents", json!(totals.spend.nested_agents)),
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

/// The whole record, without its logs.
pub fn whole(store: &Store, reading: &Reading) -> Result<Map<String, Value>> {
    let mut record = brief(&reading.run);
    record.insert("phases".into(), phase_records(reading));
    record.insert("failures".into(), json!(Vec::from_iter(reading.failures())));
    record.insert("denials".into(), json!(reading.denials()));
    record.extend(store.output(&reading.run)?.map(|output| ("output".into(), output)));
    Ok(record)
}

/// The record with its input, logs, agents and open questions.
pub fn detailed(store: &Store, reading: &Reading) -> Result<Map<String, Value>> {
    let run = &reading.run;
    let logs = reading.logs.iter().map(|entry| {
        let mut log =
            json!({ "time": iso_time(entry.time), "kind": entry.kind, "message": entry.message });
        if let Some(details) = &entry.details {
            log["details"] = details.clone();
        }
        log
    });
    let agents = reading.agents().filter(|(call, _)| call.asked_in == run.attempt);
    let mut record = whole(store, reading)?;
    record.insert("input".into(), store.input(run)?);
    record.insert("logs".into(), logs.collect());
    record.insert("agents".into(), agents.map(|(call, _)| agent_record(call)).collect());
    record.insert("questions".into(), questions(store, run)?.into());
    Ok(record)
}

pub fn questions(store: &Store, run: &Run) -> Result<Vec<Value>> {
    let records = store.questions(run)?.into_iter().map(|(id, question)| {
        let mut record = json!(question);
        record["runId"] = json!(run.id);
        record["workflow"] = json!(run.workflow);
        record["id"] = json!(id);
        record
    });
    Ok(records.collect())
}

/// What the agents of each phase cost, over all attempts.
fn phase_records(reading: &Reading) -> Value {
    let mut tallies: Vec<(Option<&str>, &Tally)> =
        reading.phases.iter().map(|phase| (phase.name.as_deref(), &phase.tally)).collect();
    if tallies.is_empty() {
        tallies.push((None, &reading.tally));
    }
    tallies.retain(|(_, tally)| tally.started > 0);
    let record = |(phase, tally): (_, &Tally)| {
        let own = [("phase", json!(phase)), ("agents", json!(tally.started))];
        Value::from_iter(own.into_iter().chain(spend_fields(&tally.spend)))
    };
    tallies.into_iter().map(record).collect()
}

pub(super) fn agent_record(call: &Call) -> Value {
    let agent = call.agent.as_deref();
    let elapsed = call.ended_at.zip(call.started_at).map(|(end, start)| end - start);
    let own = [
        ("id", json!(agent.map(|agent| agent.id))),
        ("name", json!(call.label)),
        ("state", json!(call.state)),
        ("phase", json!(call.phase)),
        ("model", json!(agent.and_then(|agent| agent.model.as_ref()))),
        ("cached", json!(is_reused(call))),
        ("elapsedMs", json!(elapsed)),
        ("error", json!(call.error)),
    ];
    own.into_iter().chain(spend_fields(&call.spend())).collect()
}
