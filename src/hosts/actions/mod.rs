//! What a model can do with the tool.

mod changes;
mod runs;
mod table;
mod workflows;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use table::{Action, Parameters};
pub use table::{TOOL, description, schema};

use super::Host;
use crate::ops::control::Directive;
use crate::project::terminal::safe;

#[derive(Serialize)]
pub struct ToolResult {
    /// For the model.
    pub text: String,
    /// For programs.
    pub details: Value,
}

impl ToolResult {
    fn new(text: impl Into<String>, details: Value) -> Self {
        Self { text: text.into(), details }
    }
}

pub fn perform(host: &Host, arguments: Value) -> Result<ToolResult> {
    let given = &Parameters::parse(arguments)?;
    let mut result = match given.action {
        Action::List => workflows::list(host, given),
        Action::Scaffold => workflows::scaffold(given),
        Action::Read => workflows::read(host, given),
        Action::Write => workflows::write(host, given),
        Action::Check => workflows::check(host, given),
        Action::Graph => workflows::graph(host, given),
        Action::Delete => workflows::delete(host, given),
        Action::Run | Action::Start => runs::run(host, given),
        Action::Resume => runs::resume(host, given),
        Action::Wait => runs::wait(host, given),
        Action::Pause => runs::direct(host, given, Directive::Pause),
        Action::Limits => runs::direct(
            host,
            given,
            Directive::Limits { limits: given.limits(), is_from_model: true },
        ),
        Action::Skip => {
            runs::direct(host, given, Directive::Skip { agent: given.required_agent()? })
        }
        Action::Retry => {
            runs::direct(host, given, Directive::Retry { agent: given.required_agent()? })
        }
        Action::Steer => {
            let text = given.text.clone().unwrap_or_default();
            runs::direct(host, given, Directive::Steer { agent: given.required_agent()?, text })
        }
        Action::Cancel => runs::cancel(host, given),
        Action::Runs => runs::list(host),
        Action::View => runs::view(host, given),
        Action::Diff => changes::diff(host, given),
        Action::Undo => changes::undo(host, given),
        Action::Report => runs::report(host, given),
    }?;
    result.details["action"] = json!(given.action);
    // Source comes back exactly, so that writing it again changes nothing.
    if given.action != Action::Read {
        result.text = safe(&result.text).into_owned();
    }
    Ok(result)
}
