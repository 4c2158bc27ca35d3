//! The built-in agent's tools, under Pi's names and with Pi's parameters.

mod definitions;
mod edit;
mod files;
mod long_output;
mod root;
mod search;
pub mod shell;

use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::definitions::DEFINITIONS;
use self::long_output::OutputFiles;
use self::root::Root;
use super::wire::Tool;
use crate::agents::AgentError;
use crate::agents::confinement::ToolGuard;
use crate::agents::job::Job;
use crate::model::tools::common_name;

/// An error is for the model to read, and to put right.
type Output = anyhow::Result<String>;

pub struct Toolbox {
    names: Vec<&'static str>,
    root: Root,
    guard: Arc<ToolGuard>,
}

impl Toolbox {
    pub fn new(job: &mut Job<'_>) -> Result<Self, AgentError> {
        let (access, has_shell) = (&job.request.access, job.has_shell()?);
        let names = DEFINITIONS.iter().map(|tool| tool.name).filter(|name| access.allows(name));
        let names = names.filter(|name| has_shell || *name != "bash").collect();
        let guard = Arc::new(job.tool_guard());
        let log = job.request.logs.as_ref().map(|logs| logs.stdout.as_path());
        let outputs = OutputFiles::beside(log, guard.secrets.clone());
        let root = Root::new(&job.request.cwd, outputs)?.guarded_by(Arc::clone(&guard));
        let toolbox = Self { names, root, guard };
        for name in access.tools.iter().flatten().map(|name| common_name(name)) {
            if !toolbox.has(name) && !access.excludes(name) && !name.contains('*') {
                job.recorder.note(format!("the api back end has no tool named {name}"));
            }
        }
        Ok(toolbox)
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(&name)
    }

    pub fn definitions(&self) -> Vec<Tool> {
        DEFINITIONS.iter().filter(|tool| self.has(tool.name)).map(|tool| tool.for_model()).collect()
    }

    /// Fails only if the job's clock runs out.
    pub async fn call(
        &self,
        job: &Job<'_>,
        name: &str,
        arguments: &Value,
    ) -> Result<Output, AgentError> {
        let stop = CancellationToken::new();
        let output = job.clock.watch(&stop, self.run(name, arguments, &stop)).await?;
        let mask = |text: String| self.guard.secrets.mask(&text).into_owned();
        Ok(output.map(mask).map_err(|error| anyhow!(mask(format!("{error:#}")))))
    }

    async fn run(&self, name: &str, arguments: &Value, stop: &CancellationToken) -> Output {
        self.guard.check(name, arguments)?;
        let root = self.root.clone().until(stop);
        match name {
            _ if !self.has(name) => Err(anyhow!("you have no tool named {name}")),
            "read" => off_thread(files::read, root, arguments).await,
            "edit" => off_thread(edit::edit, root, arguments).await,
            "write" => off_thread(files::write, root, arguments).await,
            "grep" => off_thread(search::grep, root, arguments).await,
            "find" => off_thread(search::find, root, arguments).await,
            "ls" => off_thread(search::list, root, arguments).await,
            _ => shell::run(&self.guard, parse(arguments)?, stop).await,
        }
    }
}

async fn off_thread<A: DeserializeOwned + Send + 'static>(
    tool: fn(&Root, A) -> Output,
    root: Root,
    arguments: &Value,
) -> Output {
    let arguments = parse(arguments)?;
    tokio::task::spawn_blocking(move || tool(&root, arguments)).await?
}

fn parse<A: DeserializeOwned>(arguments: &Value) -> anyhow::Result<A> {
    ensure!(arguments.is_object(), "the arguments are not a JSON object");
    A::deserialize(arguments).context("bad arguments")
}

/// Some models fill an optional number with 0 when they mean to leave it out.
fn given(number: Option<usize>) -> Option<usize> {
    number.filter(|number| *number > 0)
}
