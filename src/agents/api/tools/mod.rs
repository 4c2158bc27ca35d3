//! The built-in agent's tools, under Pi's names and with Pi's parameters.

mod definitions;
mod files;
mod root;
mod search;
mod shell;

use anyhow::{Context, anyhow};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::definitions::DEFINITIONS;
use self::root::Root;
use super::wire::Tool;
use crate::agents::Failure;
use crate::agents::confinement::ToolGuard;
use crate::agents::job::Job;
use crate::model::tools::common_name;

/// The most that one call gives the model.
const MOST_BYTES: usize = 50 << 10;

/// An error is for the model to read, and to put right.
type Output = anyhow::Result<String>;

pub struct Toolbox {
    names: Vec<&'static str>,
    root: Root,
    guard: ToolGuard,
}

impl Toolbox {
    pub fn new(job: &mut Job<'_>) -> Result<Self, Failure> {
        let (access, has_shell) = (&job.request.access, job.has_shell()?);
        let names = DEFINITIONS.iter().map(|tool| tool.name).filter(|name| access.allows(name));
        let names = names.filter(|name| has_shell || *name != "bash").collect();
        let toolbox = Self { names, root: Root::new(&job.request.cwd)?, guard: job.tool_guard() };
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
    ) -> Result<Output, Failure> {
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
            "edit" => off_thread(files::edit, root, arguments).await,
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
    A::deserialize(arguments).context("bad arguments")
}

/// Lines for the model, up to a count and a size.
struct Listing {
    text: String,
    room: usize,
    cut: bool,
}

impl Listing {
    fn new(most_lines: usize) -> Self {
        Self { text: String::new(), room: most_lines.max(1), cut: false }
    }

    /// Says whether the line fitted.
    fn add(&mut self, line: &str) -> bool {
        self.cut |= self.room == 0 || self.text.len() >= MOST_BYTES;
        if !self.cut {
            let kept = &line[..line.floor_char_boundary(MOST_BYTES)];
            self.text.extend([kept, if kept.len() < line.len() { " [line cut]\n" } else { "\n" }]);
            self.room -= 1;
        }
        !self.cut
    }

    fn finish(self, if_empty: &str, if_cut: &str) -> String {
        match self.text.as_str() {
            "" => if_empty.into(),
            text if self.cut => format!("{text}[There is more: {if_cut}]"),
            _ => self.text,
        }
    }
}
