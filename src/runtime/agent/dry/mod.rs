//! The answers of a dry run: scripted by `--answers`, or else made up.

mod pattern;
mod sample;
mod script;

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use moonflow_vm::Options;
use serde_json::Value;

use self::script::{Reply, Script};
use super::call::AgentCall;
use super::files::page_path;
use super::result::{AgentResult, Ending, Finished, Judged};
use crate::agents::{AgentError, AgentReply, Cause};
use crate::catalog::agent_options::as_text;
use crate::model::Blocked;
use crate::model::Usage;
use crate::project::read_text;
use crate::runtime::bash::BashResult;
use crate::usage;

/// The default scripts nothing.
#[derive(Default)]
pub struct Answers {
    agents: Script,
    commands: Script,
    questions: Script,
}

impl Answers {
    /// Reads an object of answers by label. `$bash` and `$ask` hold those for commands and
    /// questions. A key may use `*`, and an answer may be `{"$fail": why}` or `{"$sequence": [...]}`.
    pub fn load(path: &Path) -> Result<Self> {
        let text = read_text(path).map_err(|error| usage!("{error:#}"))?;
        let file = path.display();
        let entries = serde_json::from_str(&text).map_err(|error| {
            usage!("{file}:{}: expected an object of answers: {error}", error.line())
        })?;
        Self::of(entries).map_err(|error| usage!("{file}: {error:#}"))
    }

    fn of(mut entries: Options) -> Result<Self> {
        let mut section = |name| match entries.shift_remove(name) {
            None => Ok(Script::default()),
            Some(Value::Object(section)) => Script::of(section).context(name),
            Some(_) => Err(anyhow!("{name} must be an object")),
        };
        let (commands, questions) = (section("$bash")?, section("$ask")?);
        Ok(Self { agents: Script::of(entries)?, commands, questions })
    }

    /// Stands in for `Runner::run`.
    pub fn agent(&mut self, call: &AgentCall, id: u32, run_dir: &Path) -> Finished {
        let name = call.name(id);
        let ending = match self.reply(call, &name) {
            Some(mut reply) => {
                reply.access = call.request.access.clone();
                let artifact_path = page_path(run_dir, id, &name).display().to_string();
                let result = Judged::new(call, reply).into_result(call, id);
                Ending::of(call, AgentResult { artifact_path, ..result })
            }
            None => Ending::Thrown {
                message: format!(
                    "a dry run cannot make up an answer that meets the schema of agent {name:?}: \
                     give one with --answers"
                ),
                result: None,
            },
        };
        Finished { ending, usage: Usage::default(), blocked: Blocked::Nothing }
    }

    fn reply(&mut self, call: &AgentCall, name: &str) -> Option<AgentReply> {
        let text = match (self.agents.next(name), &call.structure) {
            (Some(Reply::Fail(why)), _) => {
                return Some(AgentReply::failed(AgentError::new(Cause::Program, why)));
            }
            (Some(Reply::Give(value)), Some(wanted)) if wanted.schema.accepts(value) => {
                value.to_string()
            }
            (Some(Reply::Give(value)), _) => as_text(value),
            (None, Some(wanted)) => sample::sample(&wanted.schema)?.to_string(),
            (None, None) => format!("[dry run: a made-up answer from {name}]"),
        };
        Some(AgentReply { text, ..AgentReply::default() })
    }

    /// A scripted result is its stdout, or `{code, stdout, stderr}`. Others are empty successes.
    pub fn bash(&mut self, command: &str) -> BashResult {
        let text = |value: &Value| if value.is_null() { String::new() } else { as_text(value) };
        let (code, stdout, stderr) = match self.commands.next(command) {
            None => (0, String::new(), String::new()),
            Some(Reply::Fail(why)) => (1, String::new(), why.clone()),
            Some(Reply::Give(result)) if result.is_object() => {
                let code = result["code"].as_i64().unwrap_or(0) as i32;
                (code, text(&result["stdout"]), text(&result["stderr"]))
            }
            Some(Reply::Give(stdout)) => (0, text(stdout), String::new()),
        };
        BashResult { ok: code == 0, code, stdout, stderr, ..BashResult::default() }
    }

    /// The scripted answer to a question, or the scripted error.
    pub fn ask(&mut self, question: &str) -> Option<Result<Value, String>> {
        Some(match self.questions.next(question)? {
            Reply::Give(answer) => Ok(answer.clone()),
            Reply::Fail(why) => Err(why.clone()),
        })
    }

    /// The keys that matched nothing. They are likely to be slips.
    pub fn unused(&self) -> Vec<&str> {
        [&self.agents, &self.commands, &self.questions]
            .into_iter()
            .flat_map(Script::unused)
            .collect()
    }
}
