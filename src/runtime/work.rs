//! Turns a script's call into the work that it asks for, and into its identity in the journal.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use moonflow_graphs::plan::Plan;
use moonflow_vm::{Batch, Call, Data, Options};
use serde_json::{Value, json};

use super::agent::{AgentCall, CallContext};
use super::ask::question;
use super::bash::BashCall;
use super::file_work::{FileAction, FileWork};
use crate::catalog::{self, Workflow, preflight};
use crate::engine::replay::Reuse;
use crate::files::{Files, Target};
use crate::model::{CallKind, Question};
use crate::project::Project;

pub enum Work {
    Agent(Box<AgentCall>, Option<Batch>),
    Ask(Box<Question>),
    Bash(Box<BashCall>),
    Workflow(Arc<Plan>),
    File(FileWork),
    ListWorkflows,
    CheckWorkflow(String),
    Fetch(Fetch),
    Timer(Duration),
}

pub struct Fetch {
    pub url: String,
    pub method: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Data>,
}

pub struct Intent {
    pub kind: CallKind,
    pub label: String,
    /// The arguments that affect the answer, as an object.
    pub fields: Value,
    pub reuse: Reuse,
    /// The error is for the script to catch.
    pub work: Result<Work>,
}

pub struct Resolver {
    project: Project,
    workflow: Workflow,
    files: Arc<Files>,
    agents: CallContext,
    command_timeout: Option<Duration>,
}

impl Intent {
    fn new(kind: CallKind, label: &str, fields: Value, work: Result<Work>) -> Self {
        Self { kind, label: label.to_owned(), fields, reuse: Reuse::Retrace, work }
    }

    fn reused(self, reuse: Reuse) -> Self {
        Self { reuse, ..self }
    }

    pub fn file(&self) -> Option<&FileWork> {
        match &self.work {
            Ok(Work::File(file)) => Some(file),
            _ => None,
        }
    }
}

impl Resolver {
    pub fn new(
        project: &Project,
        workflow: &Workflow,
        files: Arc<Files>,
        limits: crate::model::Limits,
    ) -> Self {
        Self {
            agents: CallContext::new(project.clone(), limits),
            project: project.clone(),
            workflow: workflow.clone(),
            files,
            command_timeout: limits.command_timeout(),
        }
    }

    pub fn resolve(&self, call: Call) -> Intent {
        use CallKind as Kind;
        use FileAction::{Append, List, Read, Write};
        match call {
            Call::Agent { prompt, options, batch } => self.agent(prompt, &options, batch),
            Call::Ask { question, options } => ask(&question, &options),
            Call::Bash { command, options } => self.bash(&command, &options),
            Call::Workflow { name, is_path, input } => {
                let work = self.load(&name, is_path).map(Work::Workflow);
                Intent::new(Kind::Workflow, &name, json!({"name": name, "input": input}), work)
            }
            Call::ReadFile { path, as_text } => self.file(Kind::ReadFile, &path, Read { as_text }),
            Call::ListFiles { dir, options } => self.file(Kind::ListFiles, &dir, List { options }),
            Call::WriteFile { path, data } => self.file(Kind::WriteFile, &path, Write { data }),
            Call::AppendFile { path, data } => self.file(Kind::AppendFile, &path, Append { data }),
            Call::WriteArtifact { name, data } => {
                self.file(Kind::WriteArtifact, &name, Write { data })
            }
            Call::AppendArtifact { name, data } => {
                self.file(Kind::AppendArtifact, &name, Append { data })
            }
            Call::ListWorkflows => {
                Intent::new(Kind::ListWorkflows, "", json!({}), Ok(Work::ListWorkflows))
            }
            Call::CheckWorkflow { source } => {
                let fields = json!({"source": source});
                Intent::new(Kind::CheckWorkflow, "", fields, Ok(Work::CheckWorkflow(source)))
            }
            Call::Fetch { url, method, headers, body, .. } => {
                fetch(Fetch { url, method, headers, body })
            }
            Call::Worktree { name, .. } | Call::Checkpoint { name, .. } => {
                Intent::new(Kind::WriteFile, &name, json!({}), Err(anyhow!("it is not available")))
            }
            Call::Timer { ms } => {
                let work = Work::Timer(Duration::from_millis(ms as u64));
                Intent::new(Kind::Timer, &format!("{ms} ms"), json!({"ms": ms}), Ok(work))
            }
        }
    }

    fn agent(&self, prompt: String, options: &Options, batch: Option<Batch>) -> Intent {
        let label = ["name", "label"].iter().find_map(|name| options.get(*name)?.as_str());
        let label = label.unwrap_or("(unlabelled)");
        match AgentCall::resolve(prompt.clone(), options, &self.agents) {
            Ok(call) => {
                let (fields, reuse) = (call.key_fields().into(), cached(call.cache));
                Intent::new(CallKind::Agent, label, fields, Ok(Work::Agent(call.into(), batch)))
                    .reused(reuse)
            }
            Err(error) => {
                Intent::new(CallKind::Agent, label, json!({"prompt": prompt}), Err(error))
            }
        }
    }

    fn bash(&self, command: &str, options: &Options) -> Intent {
        match BashCall::resolve(command, options, &self.project.cwd, self.command_timeout) {
            Ok(call) => {
                let reuse = if call.cache { Reuse::Answer } else { Reuse::Retrace };
                let fields = call.key_fields().into();
                Intent::new(CallKind::Bash, command, fields, Ok(Work::Bash(call.into())))
                    .reused(reuse)
            }
            Err(error) => {
                Intent::new(CallKind::Bash, command, json!({"command": command}), Err(error))
            }
        }
    }

    fn file(&self, kind: CallKind, place: &str, action: FileAction) -> Intent {
        let target: Result<Target> = if kind.writes_artifact() {
            self.files.artifact(place)
        } else {
            self.files.file(place)
        };
        let mut fields = json!(action);
        fields["path"] = place.into();
        let is_append = matches!(action, FileAction::Append { .. });
        let work = target.map(|target| Work::File(FileWork { target, action, offset: None }));
        Intent::new(kind, place, fields, work).reused(if is_append {
            Reuse::Append
        } else {
            Reuse::Retrace
        })
    }

    fn load(&self, name: &str, is_path: bool) -> Result<Arc<Plan>> {
        let workflow = match is_path {
            true => Workflow::at(&self.project, name.as_ref())?,
            false => catalog::find_called(&self.project, Some(&self.workflow), name)?,
        };
        ensure!(
            !workflow.is_same(&self.workflow),
            "refused recursive call: {name} is the caller itself"
        );
        let compiled =
            moonflow_compiler::compile(&workflow.file_label(&self.project), &workflow.source()?);
        compiled
            .map(Arc::new)
            .map_err(|found| anyhow!(preflight::render(&found, preflight::Style::Plain)))
    }
}

fn ask(text: &str, options: &Options) -> Intent {
    match question::read(text, options) {
        Ok(question) => {
            let reuse = cached(!question.secret && options.get("cache") != Some(&false.into()));
            let fields = question::key_fields(&question);
            Intent::new(CallKind::Ask, text, fields, Ok(Work::Ask(question.into()))).reused(reuse)
        }
        Err(error) => Intent::new(CallKind::Ask, text, json!({"question": text}), Err(error)),
    }
}

/// Headers and bodies often hold credentials, so the journal keeps only their hash.
fn fetch(fetch: Fetch) -> Intent {
    let Fetch { url, method, headers, body } = &fetch;
    let sent = crate::engine::key::hash(&json!([headers, body]).to_string());
    let fields = json!({"url": url, "method": method, "sent": sent});
    Intent::new(CallKind::Fetch, &format!("{method} {url}"), fields, Ok(Work::Fetch(fetch)))
}

fn cached(is_cached: bool) -> Reuse {
    if is_cached { Reuse::Answer } else { Reuse::Never }
}
