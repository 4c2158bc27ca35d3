//! A run's limits, from the layers that may set them.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use crate::model::{Limits, Timing};
use crate::project::settings::{LimitSettings, NO_TIMEOUT, timeout_of};
use crate::usage;

struct Ceilings {
    concurrency: u32,
    agents: u32,
}

const FOR_A_PERSON: Ceilings = Ceilings { concurrency: 1024, agents: 100_000 };
/// A model's tool call, and a workflow's input, which a model may have written.
const FOR_A_MODEL: Ceilings = Ceilings { concurrency: 16, agents: 1000 };
const SHORTEST_MS: u64 = 1000;
/// A year, which any clock can add.
const LONGEST_MS: u64 = 365 * 86_400_000;

/// The numbers at the top of an input.
pub fn in_input(input: &Value) -> LimitSettings {
    let number = |name| input.get(name).and_then(Value::as_f64);
    let time = |name| number(name).map(|ms| Duration::from_millis(ms as u64));
    for_a_model(LimitSettings {
        concurrency: number("concurrency").map(|count| count as u32),
        max_agents: number("maxAgents").map(|count| count as u32),
        timeout: time("timeoutMs"),
        agent_timeout: time("agentTimeoutMs"),
        ..LimitSettings::default()
    })
}

/// Clamps where a person would be refused.
pub fn for_a_model(given: LimitSettings) -> LimitSettings {
    LimitSettings {
        concurrency: given.concurrency.map(|count| count.clamp(1, FOR_A_MODEL.concurrency)),
        max_agents: given.max_agents.map(|count| count.clamp(1, FOR_A_MODEL.agents)),
        timeout: given.timeout.map(timeout_of),
        agent_timeout: given.agent_timeout.map(timeout_of),
        ..given
    }
}

/// The limits of an existing run, after a change. A model may only lower them.
pub fn changed(current: Limits, given: LimitSettings, is_from_model: bool) -> Result<Limits> {
    if !is_from_model {
        return over(given, current);
    }
    let given = for_a_model(given);
    let agent_timeout = Some(current.agent_timeout().unwrap_or(NO_TIMEOUT));
    if given.at_most(LimitSettings { agent_timeout, ..current.into() }) != given {
        return Err(usage!("only a person can raise a run's limits, with `moonflow limits`"));
    }
    over(given, current)
}

pub fn over(given: LimitSettings, base: Limits) -> Result<Limits> {
    let within = |name: &str, count: u32, most: u32| match count {
        1.. if count <= most => Ok(count),
        _ => Err(usage!("{name} must be from 1 to {most}, not {count}")),
    };
    if let Some(cost) = given.max_cost.filter(|cost| cost.is_nan() || *cost < 0.0) {
        return Err(usage!("max-cost must be an amount in US dollars, not {cost}"));
    }
    let ms = |time: Duration| match timeout_of(time) {
        NO_TIMEOUT => 0,
        _ => u64::try_from(time.as_millis()).unwrap_or(u64::MAX).clamp(SHORTEST_MS, LONGEST_MS),
    };
    Ok(Limits {
        concurrency: within(
            "concurrency",
            given.concurrency.unwrap_or(base.concurrency),
            FOR_A_PERSON.concurrency,
        )?,
        max_agents: within(
            "max-agents",
            given.max_agents.unwrap_or(base.max_agents),
            FOR_A_PERSON.agents,
        )?,
        timeout_ms: given.timeout.map_or(base.timeout_ms, ms),
        agent_timeout_ms: given.agent_timeout.map_or(base.agent_timeout_ms, ms),
        agent_timing: given.agent_timeout.map_or(base.agent_timing, |_| Timing::WholeTry),
        sync_timeout_ms: given.sync_timeout.map_or(base.sync_timeout_ms, ms),
        outage_timeout_ms: given.outage_timeout.map(ms).or(base.outage_timeout_ms),
        max_tokens: given.max_tokens.or(base.max_tokens).filter(|&tokens| tokens < u64::MAX),
        max_cost: given.max_cost.or(base.max_cost).filter(|cost| cost.is_finite()),
    })
}
