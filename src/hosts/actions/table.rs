//! The `dynamic_workflow` tool: its actions and parameters, for Pi and MCP alike.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::{EnumMessage, IntoEnumIterator};

use crate::catalog::Scope;
use crate::ops::launch::Order;
use crate::project::settings::LimitSettings;
use crate::usage;

pub const TOOL: &str = "dynamic_workflow";

/// A model may not go as high as a person.
const CONCURRENCY: RangeInclusive<u64> = 1..=16;
const MAX_AGENTS: RangeInclusive<u64> = 1..=1000;
const LEAST_TIMEOUT_MS: u64 = 1000;

/// Each variant's comment is what the model reads.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
    strum::EnumMessage,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    /// saved and built-in workflows
    List,
    /// the catalog of patterns; with name, that pattern's input and source
    Scaffold,
    /// the source of name
    Read,
    /// check code and save it as the draft name
    Write,
    /// find the mistakes of name and say what it would do, given input
    Check,
    /// draw name
    Graph,
    /// run name with input
    Run,
    /// run name in the background
    Start,
    /// continue a run, reusing its finished calls
    Resume,
    /// stop a run, resumably
    Cancel,
    /// recent runs
    Runs,
    /// a run's state, agents, log and output
    View,
    /// write a run's HTML report
    Report,
    /// delete the workflow name, if the user confirms
    Delete,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Parameters {
    pub action: Action,
    name: Option<String>,
    pub scope: Option<Scope>,
    pub code: Option<String>,
    input: Option<Value>,
    pub force: Option<bool>,
    pub watch: Option<bool>,
    pub dry_run: Option<bool>,
    /// Accepted, since prompts written for the Pi extension pass it.
    #[serde(rename = "background")]
    _background: Option<bool>,
    concurrency: Option<u32>,
    pub max_agents: Option<u32>,
    timeout_ms: Option<u64>,
    agent_timeout_ms: Option<u64>,
    max_tokens: Option<u64>,
    max_cost: Option<f64>,
}

pub fn description() -> String {
    let line =
        |action: Action| format!("\n- {action}: {}", action.get_documentation().unwrap_or(""));
    let actions: String = Action::iter().map(line).collect();
    format!(
        "Writes, checks and runs JavaScript workflows that orchestrate many subagents. \
         Runs cost money, and survive crashes. Actions:{actions}"
    )
}

pub fn schema() -> Value {
    let within = |range: RangeInclusive<u64>, description: &str| {
        let (minimum, maximum) = range.into_inner();
        json!({ "type": "integer", "minimum": minimum, "maximum": maximum, "description": description })
    };
    let milliseconds = |description: &str| json!({ "type": "integer", "minimum": LEAST_TIMEOUT_MS, "description": description });
    let of = |kind: &str, description: &str| json!({ "type": kind, "description": description });
    json!({
        "type": "object",
        "required": ["action"],
        "properties": {
            "action": { "type": "string", "enum": Action::iter().collect::<Vec<_>>() },
            "name": of("string", "A workflow, a pattern, or a run's id (default: the latest run)"),
            "scope": { "type": "string", "enum": [Scope::Auto, Scope::Project, Scope::Global] },
            "code": of("string", "The whole source, for write"),
            "input": { "description": "The workflow's args: any JSON value, or text" },
            "dryRun": of("boolean", "Run the script with made-up answers, at no cost"),
            "force": of("boolean", "Resume even a completed run"),
            "watch": of("boolean", "view, report: wait until the run stops"),
            "background": of("boolean", "Ignored"),
            "concurrency": within(CONCURRENCY, "Agents at once (default 4)"),
            "maxAgents": within(MAX_AGENTS, "Agents in all (default 64)"),
            "timeoutMs": milliseconds("For the run (default 1 hour)"),
            "agentTimeoutMs": milliseconds("For each agent (default 10 minutes)"),
            "maxTokens": of("integer", "No agent starts after this many tokens"),
            "maxCost": of("number", "No agent starts after this many US dollars"),
        },
    })
}

impl Parameters {
    pub fn parse(arguments: Value) -> Result<Self> {
        serde_path_to_error::deserialize(arguments)
            .map_err(|error| usage!("bad parameters: {error}"))
    }

    /// Models often send an empty string for what they mean to leave out.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref().map(str::trim).filter(|name| !name.is_empty())
    }

    pub fn required_name(&self) -> Result<&str> {
        self.name().ok_or_else(|| usage!("{} needs name", self.action))
    }

    /// A string is read as the command line would read it.
    pub fn input(&self) -> Result<Option<Value>> {
        match &self.input {
            Some(Value::String(text)) => crate::project::input::parse(text).map(Some),
            other => Ok(other.clone()),
        }
    }

    pub fn order(&self) -> Result<Order> {
        let is_dry = self.dry_run == Some(true);
        Ok(Order {
            limits: self.limits()?,
            is_from_model: true,
            is_dry,
            is_background: self.action == Action::Start && !is_dry,
            ..Order::default()
        })
    }

    pub fn limits(&self) -> Result<LimitSettings> {
        let timeouts = LEAST_TIMEOUT_MS..=u64::MAX;
        let ranges = [
            ("concurrency", self.concurrency.map(u64::from), CONCURRENCY),
            ("maxAgents", self.max_agents.map(u64::from), MAX_AGENTS),
            ("timeoutMs", self.timeout_ms, timeouts.clone()),
            ("agentTimeoutMs", self.agent_timeout_ms, timeouts),
            ("maxTokens", self.max_tokens, 1..=u64::MAX),
        ];
        for (name, value, range) in ranges {
            match value {
                Some(low) if low < *range.start() => {
                    return Err(usage!("{name} must be at least {}", range.start()));
                }
                Some(high) if high > *range.end() => {
                    return Err(usage!("{name} must be at most {}", range.end()));
                }
                _ => {}
            }
        }
        Ok(LimitSettings {
            concurrency: self.concurrency,
            max_agents: self.max_agents,
            max_tokens: self.max_tokens,
            max_cost: self.max_cost,
            timeout: self.timeout_ms.map(Duration::from_millis),
            agent_timeout: self.agent_timeout_ms.map(Duration::from_millis),
            ..LimitSettings::default()
        })
    }
}

#[test]
fn every_parameter_of_the_schema_is_accepted() {
    let schema = schema();
    let samples = schema["properties"].as_object().unwrap().iter().map(|(name, property)| {
        let sample = match property["type"].as_str() {
            Some("string") => property["enum"].get(0).cloned().unwrap_or(json!("x")),
            Some("boolean") => json!(true),
            _ => property.get("minimum").cloned().unwrap_or(json!(1)),
        };
        (name.clone(), sample)
    });
    Parameters::parse(samples.collect()).unwrap().order().unwrap();
}
