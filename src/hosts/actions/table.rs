//! The `dynamic_workflow` tool: its actions and parameters, for Pi and MCP alike.

use std::time::Duration;

use anyhow::Result;
use schemars::{JsonSchema, schema_for};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::{EnumMessage, IntoEnumIterator};

use crate::catalog::Scope;
use crate::engine::Commands;
use crate::ops::launch::{Order, ResumeOptions};
use crate::project::input::{self, Input};
use crate::project::settings::LimitSettings;
use crate::usage;

pub const TOOL: &str = "dynamic_workflow";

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
    /// wait for a run's end, and give its result
    Wait,
    /// pause a run after its agents' turns
    Pause,
    /// show or lower a run's limits
    Limits,
    /// give up on one agent of a live run
    Skip,
    /// start one agent of a live run over
    Retry,
    /// send text to one agent of a live run
    Steer,
    /// stop a run, resumably
    Cancel,
    /// recent runs
    Runs,
    /// a run's state, agents, log and output; with agent or command, that one's transcript
    View,
    /// what a run, or one agent, changed in the project
    Diff,
    /// take a run's edits back, if the user confirms
    Undo,
    /// write a run's HTML report
    Report,
    /// delete the workflow name, if the user confirms
    Delete,
}

/// The flags of `resume` that decide what becomes of the user's files, or of what lies outside.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::EnumIter, strum::EnumMessage,
)]
#[serde(rename_all = "kebab-case")]
pub enum Consent {
    /// Put back the run's edits that you undid?
    Reapply,
    /// Pay again for the calls whose edits you undid?
    Redo,
    /// Reuse answers although what they read has changed?
    KeepStale,
    /// Run the calls that it asked about again, unconfined?
    CommandsAgain,
    /// Keep the earlier results of the calls that it asked about?
    CommandsKeep,
}

impl Consent {
    pub fn question(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }

    fn options(self) -> ResumeOptions {
        let mut options = ResumeOptions::default();
        match self {
            Self::Reapply => options.reapply = true,
            Self::Redo => options.redo = true,
            Self::KeepStale => options.keep_stale = true,
            Self::CommandsAgain => options.commands = Some(Commands::Again),
            Self::CommandsKeep => options.commands = Some(Commands::Keep),
        }
        options
    }
}

// Each field's comment is what the model reads.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Parameters {
    #[schemars(with = "String", extend("enum" = Vec::from_iter(Action::iter())))]
    pub action: Action,
    /// A workflow, a pattern, or a run's id (default: the latest run)
    name: Option<String>,
    #[schemars(with = "Option<String>", extend("enum" = [Scope::Auto, Scope::Project, Scope::Global]))]
    pub scope: Option<Scope>,
    /// The whole source, for write
    pub code: Option<String>,
    /// The workflow's args: any JSON value, or text
    input: Option<Value>,
    /// Run the script with made-up answers, at no cost
    dry_run: Option<bool>,
    /// Resume even a completed run
    pub force: Option<bool>,
    /// run: reuse the last run's answers where what they read is unchanged
    incremental: Option<bool>,
    /// resume: the flag that a pause or refusal named, if the user confirms
    #[schemars(with = "Option<String>", extend("enum" = Vec::from_iter(Consent::iter())))]
    pub consent: Option<Consent>,
    /// view, report: wait until the run stops
    pub watch: Option<bool>,
    /// An agent's number
    pub agent: Option<u32>,
    /// For steer
    pub text: Option<String>,
    /// A command's number
    pub command: Option<u32>,
    // Prompts written for the Pi extension pass it.
    /// Ignored
    #[serde(rename = "background")]
    _background: Option<bool>,
    /// Agents at once (default 4)
    #[schemars(range(min = 1, max = 16))]
    concurrency: Option<u32>,
    /// Agents in all (default 64)
    #[schemars(range(min = 1, max = 1000))]
    pub max_agents: Option<u32>,
    /// For the run (default 1 hour)
    #[schemars(range(min = 1000))]
    timeout_ms: Option<u64>,
    /// For each agent (default 10 minutes)
    #[schemars(range(min = 1000))]
    agent_timeout_ms: Option<u64>,
    /// No agent starts after this many tokens
    #[schemars(range(min = 1))]
    max_tokens: Option<u64>,
    /// No agent starts after this many US dollars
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

/// In the small part of JSON Schema that every provider accepts.
pub fn schema() -> Value {
    let mut properties = schema_for!(Parameters).to_value()["properties"].take();
    for property in properties.as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
        let Some(property) = property.as_object_mut() else { continue };
        property.shift_remove("format");
        if let Some(Value::Array(type_or_null)) = property.get("type") {
            property["type"] = type_or_null[0].clone();
        }
    }
    json!({ "type": "object", "required": ["action"], "properties": properties })
}

impl Parameters {
    pub fn parse(arguments: Value) -> Result<Self> {
        let properties = &schema()["properties"];
        for (name, value) in arguments.as_object().into_iter().flatten() {
            let Some(value) = value.as_f64() else { continue };
            let bound = |which: &str| properties[name][which].as_f64();
            if let Some(least) = bound("minimum").filter(|least| value < *least) {
                return Err(usage!("{name} must be at least {least}"));
            }
            if let Some(most) = bound("maximum").filter(|most| value > *most) {
                return Err(usage!("{name} must be at most {most}"));
            }
        }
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

    pub fn required_agent(&self) -> Result<u32> {
        self.agent.ok_or_else(|| usage!("{} needs agent", self.action))
    }

    /// A string is read as the command line would read it.
    pub fn input(&self) -> Result<Option<Input>> {
        match &self.input {
            Some(Value::String(text)) => input::parse(text).map(Some),
            other => Ok(other.clone().map(Input::Json)),
        }
    }

    pub fn order(&self) -> Order {
        let is_dry = self.dry_run == Some(true);
        Order {
            limits: self.limits(),
            is_from_model: true,
            is_dry,
            is_incremental: self.incremental == Some(true) && self.action != Action::Resume,
            resume: match (self.action, self.consent) {
                (Action::Resume, Some(consent)) => consent.options(),
                _ => Default::default(),
            },
            is_background: self.action == Action::Start && !is_dry,
            ..Order::default()
        }
    }

    pub fn limits(&self) -> LimitSettings {
        LimitSettings {
            concurrency: self.concurrency,
            max_agents: self.max_agents,
            max_tokens: self.max_tokens,
            max_cost: self.max_cost,
            timeout: self.timeout_ms.map(Duration::from_millis),
            agent_timeout: self.agent_timeout_ms.map(Duration::from_millis),
            ..LimitSettings::default()
        }
    }
}
